"""The inner loops of judging which nodes could go. Here a node is a position among those alive."""

from typing import NamedTuple

import numpy as np

from hindsight.analysis.capacity.cluster_history import CPU, MEMORY, RESOURCES, Flags, Ints
from hindsight.analysis.capacity.drain_rules import Rule
from hindsight.analysis.capacity.packing_kernels import clashes_with, fits
from hindsight.analysis.kernel import kernel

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


@kernel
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


@kernel
def remove_in_turn(
    candidates: Ints,
    load: Load,
    pods: PodFacts,
    following: Ints,
    free: Ints,
    open_class: Ints,
    group: Ints,
    spare: Ints,
) -> None:
    """Try to move each candidate's pods elsewhere. Moves add up, as in cluster-autoscaler.

    `open_class` is the class of a node that takes pods, or -1; `spare`, what each group may lose.
    """
    first, rules, holder = load.first, load.rule, load.pod
    requests, classes, manner = pods.requests, pods.clash_class, pods.manner
    allowed, clashes = pods.allowed, pods.clashes
    most = load.used[:, RESOURCES - 1].sum()
    moving, targets = np.empty(most, np.int64), np.empty(most, np.int64)
    target = 0
    for node in candidates:
        if spare[group[node]] < 1:
            rules[node] = _GROUP_MINIMUM
            continue
        own_class, open_class[node] = open_class[node], -1
        count, moved = _largest_first(first[node], following, requests, moving), 0
        for pod in moving[:count]:
            for _ in range(len(free)):
                if (
                    fits(requests, pod, free, target)
                    and open_class[target] >= 0
                    and allowed[manner[pod], open_class[target]]
                    and not clashes_with(classes[pod], first[target], following, classes, clashes)
                ):
                    break
                target = target + 1 if target + 1 < len(free) else 0
            else:
                rules[node], holder[node] = _NO_ROOM, pod
                break
            for resource in range(RESOURCES):
                free[target, resource] -= requests[pod, resource]
            following[pod], first[target], targets[moved] = first[target], pod, target
            moved += 1
        if moved == count:
            spare[group[node]] -= 1
            continue
        open_class[node], first[node] = own_class, -1
        for at in range(count - 1, -1, -1):
            pod = moving[at]
            if at < moved:
                first[targets[at]] = following[pod]
                for resource in range(RESOURCES):
                    free[targets[at], resource] += requests[pod, resource]
            following[pod], first[node] = first[node], pod
