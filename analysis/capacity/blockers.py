"""Find when nodes sat under-used, and the first rule that would have kept each."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from hindsight.analysis.capacity import drain_rules
from hindsight.analysis.capacity.blockers_kernels import (
    Load,
    PodFacts,
    Scene,
    add_pods,
    remove_in_turn,
)
from hindsight.analysis.capacity.budgets import Coverage
from hindsight.analysis.capacity.cluster_history import (
    GPU,
    MEMORY,
    RESOURCES,
    ClusterHistory,
    Flags,
    Floats,
    Ints,
    Sweep,
    split_by_hour,
    sums_by,
)
from hindsight.analysis.capacity.commitment import Commitment
from hindsight.analysis.capacity.drain_rules import Rule
from hindsight.analysis.capacity.placement import Placement
from hindsight.analysis.units import HOUR_US, MINUTE_US

# The cluster is judged at every change, or on the finest of these grids that keeps to the limits.
_STEPS = (1, *(minutes * MINUTE_US for minutes in (1, 5, 10, 20)))
_MOST_INSTANTS = 2500
_MOST_POD_INSTANTS = 10_000_000


@dataclass(frozen=True)
class Policy:
    threshold: float
    minimum: Ints  # For each group.
    pools: Mapping[str, Any]  # The spec of each NodePool.
    budgets: Coverage
    waived: frozenset[Rule] = frozenset()  # By cluster-autoscaler's flags.


@dataclass(frozen=True)
class Verdicts:
    """One row per under-used node and stretch of time between two judgements."""

    stretch: Ints  # Its row in `Nodes`.
    start: Ints
    end: Ints
    utilization: Floats
    rule: Ints
    pod: Ints  # A row of `Pods`, or -1.
    budget: Ints  # Or -1.


class Judge:
    """Judges the whole cluster at one instant after another."""

    def __init__(self, history: ClusterHistory, placement: Placement, policy: Policy) -> None:
        self._history, self._placement, self._policy = history, placement, policy
        nodes, pools = history.nodes, policy.pools
        self.karpenters = np.array([drain_rules.is_karpenters(n, pools) for n in nodes.specs])
        self._node_rule = np.array([drain_rules.node_rule(node, pools) for node in nodes.specs])
        self._pods = _pod_facts(history, placement, policy, self.karpenters)
        self._following = np.full(len(history.pods.start), -1)
        self._was_free = np.zeros(history.node_count, bool)
        sets = policy.budgets.sets
        width = max(1, *map(len, sets))
        self._sets = np.array([[*members, *[-1] * (width - len(members))] for members in sets])
        self._times, self.step = self._instants()

    def _instants(self) -> tuple[Ints, int]:
        history, budgets = self._history, self._policy.budgets
        parts = (history.nodes, history.pods, budgets)
        times = [*(part.start for part in parts), *(part.end for part in parts), self._pods.until]
        changes = np.unique(np.concatenate(times).clip(history.start, history.end))
        pods = float((history.pods.end - history.pods.start).sum(dtype=float)) / (
            history.end - history.start
        )
        for step in _STEPS:
            snapped = np.r_[history.start, -(-changes // step) * step, history.end]
            instants = np.unique(snapped.clip(max=history.end))
            if len(instants) <= _MOST_INSTANTS and len(instants) * pods <= _MOST_POD_INSTANTS:
                break
        return instants, step

    def verdicts(self) -> Verdicts:
        nodes, budgets = self._history.nodes, self._policy.budgets
        sweeps = [Sweep(part.start, part.end) for part in (nodes, self._history.pods, budgets)]
        found = []
        for now, until in pairwise(self._times):
            live, pods, exhausted = (sweep.at(now) for sweep in sweeps)
            spent = np.where(np.isin(self._sets, budgets.budget[exhausted]), self._sets, -1)
            stretch, *verdict = self._judge(now, live, pods, spent.max(axis=1))
            end = np.minimum(nodes.end[stretch], until)
            found.append((stretch, np.full(len(stretch), now), end, *verdict))
        return Verdicts(*(np.concatenate(column) for column in zip(*found, strict=True)))

    def _judge(self, now: int, live: Ints, pods: Ints, spent: Ints) -> tuple[Any, ...]:
        nodes, policy = self._history.nodes, self._policy
        load = self._load(now, live, pods, spent)
        allocatable, group = nodes.allocatable[live], nodes.group[live]
        utilization = _utilization(load.used, allocatable)
        low = load.sized & (utilization <= policy.threshold)
        # As cluster-autoscaler would count with --ignore-daemonsets-utilization.
        without = _utilization(load.used - load.fixed, allocatable - load.fixed)
        propped = load.sized & ~low & (without <= policy.threshold) & ~self.karpenters[live]
        if Rule.DAEMONSET_REQUESTS in policy.waived:
            low, propped = low | propped, np.zeros_like(propped)
            utilization = np.where(self.karpenters[live], utilization, without)
        spare = np.bincount(group, minlength=len(policy.minimum)) - policy.minimum

        rule = self._node_rule[live]
        rule[(load.first < 0) & (rule == Rule.WHEN_EMPTY_POLICY)] = Rule.NOTHING_VISIBLE
        rule = np.minimum(rule, np.where(propped, Rule.DAEMONSET_REQUESTS, rule))
        rule = np.minimum(rule, np.where(spare[group] < 1, Rule.GROUP_MINIMUM, rule))
        load.pod[rule < load.rule] = -1
        np.minimum(load.rule, rule, out=load.rule)

        self._try_removals(live, load, low & (load.rule == Rule.NOTHING_VISIBLE), spare)
        shown = low | propped
        pod, rule = load.pod[shown], load.rule[shown]
        budget = np.where(rule == Rule.PDB, spent[self._pods.cover[pod]], -1)
        return live[shown], utilization[shown], rule, pod, budget

    def _try_removals(self, live: Ints, load: Load, candidate: Flags, spare: Ints) -> None:
        """Empty nodes go first, then those that could go last time, which keeps verdicts steady."""
        nodes = self._history.nodes
        name, takes_pods = nodes.node[live], nodes.schedulable[live] & load.sized
        scene = Scene(
            order=np.lexsort((-name, self._was_free[name], load.first < 0, candidate)),
            staying=int((~candidate).sum()),
            free=nodes.allocatable[live] - load.used,
            open_class=np.where(takes_pods, self._placement.node_class[live], -1),
            group=nodes.group[live],
            spare=spare,
        )
        remove_in_turn(load, self._pods, self._following, scene)
        self._was_free[name] = candidate & (load.rule == Rule.NOTHING_VISIBLE)

    def _load(self, now: int, live: Ints, pods: Ints, spent: Ints) -> Load:
        nodes = self._history.nodes
        place = np.full(len(self._was_free) + 1, -1)  # The last is for pods with no node.
        place[nodes.node[live]] = np.arange(len(live))
        used, fixed = np.zeros((2, len(live), RESOURCES), int)
        first, rule, pod = (np.full(len(live), n) for n in (-1, int(Rule.NOTHING_VISIBLE), -1))
        load = Load(
            used, fixed, nodes.sized[live] & self._history.shows_pods(now), first, rule, pod
        )
        add_pods(load, self._pods, pods, place, spent, now, self._following)
        return load


def _utilization(used: Ints, allocatable: Ints) -> Floats:
    shares = used / np.maximum(allocatable, 1)
    greater = np.maximum(shares[:, 0], shares[:, MEMORY])
    return np.where(allocatable[:, GPU] > 0, shares[:, GPU], greater)


def _pod_facts(
    history: ClusterHistory, placement: Placement, policy: Policy, karpenters: Flags
) -> PodFacts:
    pods, budgets = history.pods, policy.budgets
    home = history.pod_stretch
    counts = [len(budgets.sets[cover]) for cover in budgets.cover]
    hold = np.zeros((len(home), 3), int)
    for theirs, hold_of in (
        (~karpenters[home], partial(drain_rules.cluster_autoscaler_hold, waived=policy.waived)),
        (karpenters[home], drain_rules.karpenter_hold),
    ):
        if theirs.any():
            holds = map(hold_of, pods.specs, counts)
            table = np.array([(h.rule, h.until_age, h.budgeted) for h in holds], int)
            hold[theirs] = table[pods.spec[theirs]]
    manner, allowed = placement.destinations(pods.spec, placement.node_class[home])
    return PodFacts(
        name=pods.pod,
        node=pods.node,
        requests=pods.requests,
        sized=pods.sized,
        movable=pods.movable,
        rule=hold[:, 0].copy(),
        until=pods.born + hold[:, 1],
        cover=budgets.cover[pods.spec] * hold[:, 2],
        clash_class=placement.clash_class[pods.spec],
        manner=manner,
        allowed=allowed,
        clashes=placement.clashes,
    )


def costed_stays(
    history: ClusterHistory, verdicts: Verdicts, commitment: Commitment
) -> dict[str, Any]:
    """Columns with one row per run of like verdicts on a node, and what the node cost meanwhile."""
    nodes = history.nodes
    hours = (verdicts.end - verdicts.start) / HOUR_US
    cost = cash = nodes.price[verdicts.stretch] * hours
    if commitment.binds and len(cost):
        row, hour, part = split_by_hour(verdicts.start, verdicts.end)
        saving = nodes.price[verdicts.stretch[row]] * part
        spot_saving = saving * nodes.spot[verdicts.stretch[row]]
        cash = sums_by(row, commitment.cash(hour, saving, spot_saving))
    order = np.argsort(nodes.node[verdicts.stretch], kind="stable")
    # Which pod finds no room varies from moment to moment, so the first stands for the run.
    nameless = (verdicts.pod < 0) | (verdicts.rule == Rule.NO_ROOM)
    pod_name = np.where(nameless, -1, history.pods.pod[verdicts.pod])
    keys = (nodes.node[verdicts.stretch], nodes.group[verdicts.stretch], pod_name)
    opens = verdicts.start[order] != np.roll(verdicts.end[order], 1)
    for key in (*keys, verdicts.rule, verdicts.budget):
        opens |= key[order] != np.roll(key[order], 1)
    opens[:1] = True
    run, first, last = np.cumsum(opens) - 1, order[opens], order[np.roll(opens, -1)]
    return {
        **{name: getattr(verdicts, name)[first] for name in ("stretch", "rule", "pod", "budget")},
        "start_us": verdicts.start[first],
        "end_us": verdicts.end[last],
        "utilized_hours": np.bincount(run, (verdicts.utilization * hours)[order]),
        "cost": np.bincount(run, cost[order]),
        "cash_cost": np.bincount(run, cash[order]),
    }
