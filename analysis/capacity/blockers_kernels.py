"""The inner loops of judging which nodes could go. Here a node is a position among those alive."""

from typing import NamedTuple

import numpy as np

from hindsight.analysis.capacity.cluster_history import CPU, MEMORY, RESOURCES, SLOTS, Flags, Ints
from hindsight.analysis.capacity.drain_rules import Rule
from hindsight.analysis.capacity.packing_kernels import clashes_with, fits
from hindsight.analysis.kernel import inlined, kernel

_FREE, _PDB = int(Rule.NOTHING_VISIBLE), int(Rule.PDB)
_NO_ROOM, _GROUP_MINIMUM = int(Rule.NO_ROOM), int(Rule.GROUP_MINIMUM)


class PodFacts(NamedTuple):
    """For each stretch of a pod, but for the last two."""

    name: Ints
    node: Ints
    requests: Ints
    sized: Flags
    movable: Flags
    rule: Ints
    until: Ints  # When `rule` stops holding it.
    cover: Ints  # The set of budgets that its eviction must pass.
    clash_class: Ints
    manner: Ints  # Its row in `allowed`.
    allowed: Flags
    clashes: Flags


class Load(NamedTuple):
    """For each node."""

    used: Ints
    fixed: Ints  # What its DaemonSet and static pods take.
    sized: Flags
    first: Ints  # The head of the linked list of its movable pods.
    rule: Ints  # The first rule that holds it,
    pod: Ints  # and the pod that this is about, or -1.


class Scene(NamedTuple):
    """What removals change or depend on."""

    order: Ints  # The nodes that stay, and then the candidates, of which the last goes first.
    staying: int
    free: Ints
    open_class: Ints  # The class of each node that takes pods, or -1.
    group: Ints
    spare: Ints  # How many nodes each group may lose.


@kernel
def add_pods(
    load: Load, pods: PodFacts, live: Ints, place: Ints, spent: Ints, now: int, following: Ints
) -> None:
    """`place` gives each node's position or -1; `spent`, each set's exhausted budget or -1."""
    used, fixed, sized, first, rules, holder = load
    name, home, requests, known, movable, pod_rule, until, cover = pods[:8]
    for pod in live:
        node = place[home[pod]]
        if node < 0:
            continue
        sized[node] &= known[pod]
        for resource in range(RESOURCES):
            used[node, resource] += requests[pod, resource]
        if movable[pod]:
            following[pod], first[node] = first[node], pod
        else:
            for resource in range(RESOURCES):
                fixed[node, resource] += requests[pod, resource]
        rule = pod_rule[pod] if now < until[pod] else _FREE
        if rule == _FREE and spent[cover[pod]] >= 0:
            rule = _PDB
        if rule < rules[node] or (rule == rules[node] != _FREE and name[pod] < name[holder[node]]):
            rules[node], holder[node] = rule, pod


@inlined
def _largest_first(pod: int, following: Ints, requests: Ints, into: Ints) -> int:
    """Copy a linked list of pods, sorted, and return their count. A core weighs about 4 GiB."""
    count = 0
    while pod >= 0:
        size, at = requests[pod, CPU] * 2**22 + requests[pod, MEMORY], count
        while at and requests[into[at - 1], CPU] * 2**22 + requests[into[at - 1], MEMORY] < size:
            into[at] = into[at - 1]
            at -= 1
        into[at], count, pod = pod, count + 1, following[pod]
    return count


@inlined
def _take_back(
    moving: Ints, targets: Ints, first: Ints, following: Ints, free: Ints, requests: Ints
) -> None:
    for at in range(len(targets) - 1, -1, -1):
        first[targets[at]] = following[moving[at]]
        for resource in range(RESOURCES):
            free[targets[at], resource] += requests[moving[at], resource]


@inlined
def _find_room(
    pod: int, pods: PodFacts, scene: Scene, first: Ints, following: Ints, cursor: int, reach: int
) -> int:
    """A position in `scene.order`, or -1: round the first `reach` from `cursor`, then beyond."""
    for step in range(len(scene.order)):
        at = step if step >= reach else cursor + step - reach * (cursor + step >= reach)
        node = scene.order[at]
        if (
            scene.open_class[node] >= 0
            and fits(pods.requests, pod, scene.free, node)
            and pods.allowed[pods.manner[pod], scene.open_class[node]]
            and not clashes_with(
                pods.clash_class[pod], first[node], following, pods.clash_class, pods.clashes
            )
        ):
            return at
    return -1


@kernel
def remove_in_turn(load: Load, pods: PodFacts, following: Ints, scene: Scene) -> None:
    """Try to move each candidate's pods elsewhere. Moves add up, as in cluster-autoscaler.

    Pods go round the nodes that stay, and only then to the candidates whose turn comes last.
    """
    order, staying, free, open_class, group, spare = scene
    first, requests, most = load.first, pods.requests, load.used[:, SLOTS].sum()
    moving, targets = np.empty(most, np.int64), np.empty(most, np.int64)
    cursor, reach = 0, staying
    for node in order[staying:][::-1]:
        if spare[group[node]] < 1:
            load.rule[node] = _GROUP_MINIMUM
            continue
        own_class, open_class[node] = open_class[node], -1
        count, moved = _largest_first(first[node], following, requests, moving), 0
        while moved < count:
            pod = moving[moved]
            at = _find_room(pod, pods, scene, first, following, cursor, reach)
            if at < 0:
                break
            target = targets[moved] = order[at]
            for resource in range(RESOURCES):
                free[target, resource] -= requests[pod, resource]
            following[pod], first[target] = first[target], pod
            cursor, reach, moved = at, max(reach, at + 1), moved + 1
        if moved == count:
            spare[group[node]] -= 1
            continue
        _take_back(moving, targets[:moved], first, following, free, requests)
        load.rule[node], load.pod[node] = _NO_ROOM, moving[moved]
        open_class[node], first[node] = own_class, -1
        for pod in moving[:count]:
            following[pod], first[node] = first[node], pod
