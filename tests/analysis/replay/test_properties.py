"""What must hold of every replay, on seeded random clusters."""

import math
import pickle
from collections import Counter
from functools import cache

import pytest

from hindsight.analysis.replay.cluster_autoscaler.autoscaler import ClusterAutoscaler
from hindsight.analysis.replay.karpenter.autoscaler import Karpenter
from hindsight.analysis.replay.karpenter.disruption import Disruption
from hindsight.analysis.replay.karpenter.fast import FastSolver
from hindsight.analysis.replay.karpenter_settings import karpenter_settings
from hindsight.analysis.replay.layout import READY
from hindsight.analysis.replay.simulate import simulate
from hindsight.analysis.replay.world import World
from hindsight.analysis.units import MINUTE_US
from support.group_cases import SAFE_TO_EVICT, assert_skipping_changes_nothing
from support.random_clusters import LENGTH, random_case, random_group_case
from support.replay_cases import with_reference_solver

SEEDS = range(40)


def scenario(seed):
    case, pools, overrides = random_case(seed)
    return case.inputs(LENGTH), karpenter_settings(pools, overrides)


def share(amount, whole):
    return math.ceil(int(amount[:-1]) * whole / 100) if isinstance(amount, str) else amount


class AuditedWorld(World):
    """Checks the cluster whenever pods come or go, from the pods and not from its arrays."""

    def _settle(self, autoscaler):
        super()._settle(autoscaler)
        for node in self.cluster:
            held = [pod.shape.source.requests for pod in (*node.pods, *node.daemons.values())]
            for resource, size in enumerate(node.record.allocatable):
                assert sum(requests[resource] for requests in held) <= size
        now, shapes = self.cluster.now, self.inputs.shapes
        wanted = Counter(
            replica.shape
            for replica in self.inputs.replicas
            if replica.runs_for is None and replica.start <= now < replica.end
        )
        there = (pod.shape.number for pod in self.pods())
        assert Counter(n for n in there if shapes[n].workload.kind != "Job") == wanted

    def pods(self):
        groups = (*self.cluster.pending.values(), *(node.pods for node in self.cluster))
        return [pod for group in groups for pod in group]

    def check_annotations(self, pod):
        if "karpenter.sh/do-not-disrupt" in pod.shape.source.annotations:
            assert self.cluster.now >= pod.bound + 10 * MINUTE_US

    def evict(self, pod, node, move):
        now, start_up = self.cluster.now, self.inputs.delays.pod_start
        assert node.state != READY
        self.check_annotations(pod)
        for number in pod.shape.source.pdbs if pod.shape.priority >= 0 else ():
            covered = [each for each in self.pods() if each.shape is pod.shape]
            up = [each for each in covered if each.node and now >= each.bound + start_up]
            down = len(covered) - len([each for each in up if each is not pod])
            assert down <= share(self.inputs.pdbs[number].max_unavailable, len(covered))
        super().evict(pod, node, move)


def assert_budgets_hold(inputs, settings, outcome):
    nodes = {node.name: node for node in outcome.nodes}
    pools = {pool.name: pool for pool in settings.pools}
    taken = set()
    for move in outcome.moves:
        taken |= set(move.removed)
        drained = move.time + inputs.delays.node_stop  # A node that ends by then no longer counts.
        if move.rule in ("provisioning", "expiry") or drained >= inputs.end:  # No end is seen.
            continue
        for name in {
            "default" if settings.pools[0].assumed else nodes[n].group for n in move.removed
        }:
            members = {
                node.name
                for node in outcome.nodes
                if (pools[name].assumed or node.group == name)
                and node.start + node.launched * inputs.delays.node_start <= move.time
                and (node.end is None or node.end >= drained)
            }
            going = [n for n in members & taken if nodes[n].end != drained]
            budget = pools[name].budgets[0]
            assert len(going) <= share(
                f"{budget.nodes}%" if budget.percent else budget.nodes, len(members)
            )


@pytest.mark.parametrize("seed", SEEDS)
def test_no_node_is_overfilled_no_pod_lost_and_no_pdb_or_budget_broken(seed):
    inputs, settings = scenario(seed)
    world = AuditedWorld(inputs, seed)
    outcome = world.run(Karpenter(world, settings, FastSolver))
    assert_budgets_hold(inputs, settings, outcome)
    assert 0 < outcome.cost_lower_bound <= outcome.cost
    assert outcome.pods_evicted == sum(len(move.evicted) for move in outcome.moves)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_fast_solver_makes_the_same_moves_as_the_plain_one_at_every_poll(seed, monkeypatch):
    inputs, settings = scenario(seed)
    fast = simulate(inputs, settings, seed)
    monkeypatch.setattr(Disruption, "_polls_ahead", lambda self: 1)
    assert fast == with_reference_solver(inputs, settings, seed)


def test_the_random_clusters_call_on_every_rule():
    moves = [move for seed in SEEDS for move in simulate(*scenario(seed), seed).moves]
    assert {(move.rule, move.action) for move in moves} == {
        ("provisioning", "launch"),
        ("emptiness", "delete"),
        ("expiry", "delete"),
        *((rule, act) for rule in ("single-node", "multi-node") for act in ("delete", "replace")),
    }


def test_a_seed_gives_one_result_and_seeds_differ():
    inputs, settings = scenario(3)
    first = simulate(inputs, settings, 1)
    assert simulate(*pickle.loads(pickle.dumps((inputs, settings))), 1) == first
    assert any(simulate(inputs, settings, seed) != first for seed in range(2, 6))


@pytest.mark.parametrize("seed", range(6))
def test_asking_why_changes_nothing_and_covers_the_nodes_life(seed):
    inputs, settings = scenario(seed)
    plain = simulate(inputs, settings, seed)
    node = plain.nodes[len(plain.nodes) // 2]
    asked = simulate(inputs, settings, seed, why=node.name)
    assert (asked.moves, asked.nodes) == (plain.moves, plain.nodes)
    starts, ends = ([getattr(v, edge) for v in asked.verdicts] for edge in ("start", "end"))
    assert [node.start, *ends] == [*starts, node.end or inputs.end]


@cache
def group_scenario(seed):
    case, flags = random_group_case(seed)
    inputs = case.inputs(LENGTH)
    settings = case.settings(inputs, *flags)
    return inputs, settings, simulate(inputs, settings, seed)


class AuditedGroups(AuditedWorld):
    """Also checks each of cluster-autoscaler's moves against its bounds, from the nodes."""

    def __init__(self, inputs, seed, settings):
        super().__init__(inputs, seed)
        self.settings = settings

    def staying(self, pool=None):
        return [n for n in self.cluster if n.state <= READY and pool in (None, n.pool)]

    def check_annotations(self, pod):
        known = ("false", "on-completion")[: 1 + (self.settings.version[0] >= 36)]
        assert pod.shape.source.annotations.get(SAFE_TO_EVICT) not in known

    def launch(self, record, pool):
        assert len(self.staying(pool)) < (self.settings.groups[pool].max_size or math.inf)
        assert len(self.staying()) < (self.settings.max_nodes_total or math.inf)
        return super().launch(record, pool)

    def close(self, node, move):
        settings, now = self.settings, self.cluster.now
        assert len(self.staying(node.pool)) > settings.groups[node.pool].min_size
        assert len(self.undrained) < settings.parallelism
        launches = [n for n in self.journal.nodes if n.launched and n.record.start < now]
        for other in launches:
            if other.pool == node.pool or not settings.local_delays:
                assert now >= other.record.start + settings.delay_after_add
        daemons = [pod.shape.source.requests for pod in node.daemons.values()]
        pods = [pod.shape.source.requests for pod in node.pods if pod.shape.priority >= -10]
        for resource in (2,) if node.record.allocatable.milligpus else (0, 1):
            own, fixed = (sum(each[resource] for each in some) for some in (pods, daemons))
            size = node.record.allocatable[resource]
            used = own / (size - fixed) if settings.ignore_daemonsets else (own + fixed) / size
            assert used <= settings.threshold if resource < 2 else used <= 0.5
        super().close(node, move)


@pytest.mark.parametrize("seed", SEEDS)
def test_cluster_autoscaler_keeps_to_room_pdbs_bounds_thresholds_and_cooldowns(seed):
    inputs, settings, plain = group_scenario(seed)
    world = AuditedGroups(inputs, seed, settings)
    outcome = world.run(ClusterAutoscaler(world, settings))
    assert outcome.moves == plain.moves
    assert outcome.cost_lower_bound <= outcome.cost
    assert outcome.pods_evicted == sum(len(move.evicted) for move in outcome.moves)
    assert plain.groups.useless_launches <= outcome.nodes_launched


@pytest.mark.parametrize("seed", SEEDS)
def test_skipping_idle_loops_and_asking_why_change_nothing(seed):
    inputs, settings, plain = group_scenario(seed)
    asked = simulate(*pickle.loads(pickle.dumps((inputs, settings))), seed, why="all")
    assert (asked.moves, asked.nodes, asked.groups) == (plain.moves, plain.nodes, plain.groups)
    assert_skipping_changes_nothing(asked, inputs, settings, seed, why="all")
    for node in plain.nodes:
        own = [verdict for verdict in asked.verdicts if verdict.node == node.name]
        assert [node.start, *(v.end for v in own)] == [
            *(v.start for v in own),
            node.end or inputs.end,
        ]


def test_the_random_groups_call_on_every_rule_of_cluster_autoscaler():
    outcomes = [group_scenario(seed)[2] for seed in SEEDS]
    rules = {move.rule for outcome in outcomes for move in outcome.moves}
    assert rules >= {"scale-up", "minimum-size", "empty", "underutilized"}
    sources = {use.source for outcome in outcomes for use in outcome.groups.templates}
    assert sources == {"node", "cache", "cloud", "hybrid"}
