"""Demand, the scheduler, drains and the accounts, on clusters small enough to follow by hand."""

from dataclasses import replace

import pytest

from hindsight.analysis.replay.model import Pdb, Resources
from hindsight.analysis.replay.resize import resize_verdict
from hindsight.analysis.replay.simulate import simulate
from hindsight.analysis.replay.world import NoAutoscaler, World
from hindsight.analysis.units import GIB, SECOND_US
from hindsight.analysis.workload import Workload
from support.replay_cases import HOUR, Case, at, seconds, summary


@pytest.fixture
def case():
    return Case()


@pytest.mark.parametrize(
    ("millicores", "kubernetes", "verdict"),
    [
        (1500, (1, 35), "accepted"),
        (2000, (1, 35), "deferred"),
        (3600, (1, 35), "deferred"),
        (3800, (1, 35), "deferred-for-ever"),
        (4100, (1, 35), "infeasible"),
        (4100, (1, 36), "refused"),
    ],
)
def test_s3_the_kubelets_verdict_on_a_resize(millicores, kubernetes, verdict):
    sizes = (Resources(each, 0) for each in (millicores, 4000, 2500, 400))
    assert resize_verdict(*sizes, kubernetes) == verdict


def test_s5_the_scheduler_prefers_the_emptier_node(case):
    for name, cores, gib in (("a", 1, 4), ("b", 2.5, 10)):
        case.node(name, "M")
        case.pod(cores, name, memory=gib * GIB)
    shape = case.shape(0.5, memory=2 * GIB, kind="Job")
    world = World(case.inputs(1), seed=0)
    world.begin(NoAutoscaler())
    scores = world.workloads.scheduler.scores(world.cluster.book.shapes[shape])
    assert scores == {"a": 62 + 100, "b": 25 + 100}  # Both are perfectly balanced.


def test_without_an_autoscaler_nodes_follow_their_records_and_pods_wait(case):
    case.node("first", "S", end=at(HOUR))
    case.node("second", "M", start=1.5 * HOUR)
    case.pod(1, "first", name="web")
    outcome = simulate(case.inputs(2 * HOUR), None, why="first")
    assert (outcome.cost, outcome.node_hours, outcome.moves) == (0.125 + 0.125, 1.5, ())
    assert outcome.pending_seconds == {Workload("shop", "Deployment", "web"): HOUR / 2}
    assert (outcome.pods_evicted, outcome.nodes_removed, outcome.pods_pending_at_end) == (0, 0, 0)
    assert [(v.rule, v.start, v.end) for v in outcome.verdicts] == [("unmanaged", at(0), at(HOUR))]


def test_a_pod_of_higher_priority_gets_freed_room_first(case):
    case.node("n1", "S")
    case.pod(2, "n1", end=100)
    case.pod(2, start=10, name="early")
    case.pod(2, start=20, name="urgent", constraints={"priority": 5})
    waits = simulate(case.inputs(200), None).pending_seconds
    assert {workload.name: wait for workload, wait in waits.items()} == {"early": 190, "urgent": 80}


def test_a_deployment_shrinks_where_its_pods_are_crowded(case):
    case.node("large", "L")
    case.node("small", "S", start=30)
    shape = case.shape(1)
    for start, end in ((0, None), (0, None), (0, None), (60, 200)):
        case.replica(shape, None, start, end)
    world = World(case.inputs(300), seed=0)
    world.run(NoAutoscaler())
    assert {node.name: len(node.pods) for node in world.cluster} == {"large": 2, "small": 1}


def test_an_evicted_job_starts_again(case):
    case.node("n1", "L")
    case.pod(1, "n1", start=0, runs_for=300, kind="Job")
    outcome = case.run()
    assert summary(outcome) == [("single-node", ["n1"], ["S"]), ("emptiness", ["default-1"], [])]
    assert seconds(outcome.moves[1].time) == 75 + 300 + 15


def test_a_pdb_lets_pods_go_only_as_their_replacements_come_up(case):
    case.pdbs.append(Pdb("shop/web", min_available=2))
    case.node("n1", "L")
    case.pod(0.5, "n1", count=3, pdbs=(0,))
    case.delays = replace(case.delays, pod_start=9 * SECOND_US)
    outcome = case.run()
    # Each is up 9 s after the last eviction, and tries are 1, 2, 4, 8 and then 10 s apart.
    assert [seconds(eviction.time) for eviction in outcome.moves[0].evicted] == [75, 90, 100]
    assert outcome.nodes[0].end == at(130)


def test_a_daemon_set_takes_room_only_while_it_exists(case):
    case.node("n1", "S")
    case.daemon(1, end=100)
    case.pod(1.5)
    assert simulate(case.inputs(200), None).pod_pending_seconds == 100


def test_the_lower_bound_prices_the_running_pods_at_the_best_rate(case):
    case.node("n1", "L", 3)
    outcome = simulate(case.inputs(HOUR), None)
    assert (outcome.cost, outcome.cost_lower_bound) == (0.5, pytest.approx(3 / 16))


def problems(outcome):
    return [(problem.kind, problem.subject) for problem in outcome.problems]


def test_a_node_of_unknown_type_and_price_is_reported_and_goes_only_when_empty(case):
    case.node("n1", "L", instance_type="odd")
    case.pod(1, "n1", end=300)
    outcome = case.run()
    assert problems(outcome) == [("missing-price", "odd"), ("unknown-instance-type", "odd")]
    assert [(move.rule, move.saving_per_hour) for move in outcome.moves] == [("emptiness", None)]
    assert (outcome.cost_lower_bound, outcome.unpriced_node_hours) == (None, 345 / HOUR)


def test_a_pod_that_fits_nowhere_is_reported_and_holds_up_nothing(case):
    case.pod(17, name="giant")
    case.node("n1", "L", 1)
    outcome = case.run()
    assert problems(outcome) == [("fits-nowhere", "shop/giant")]
    assert "large enough" in outcome.problems[0].reason
    assert (outcome.pods_pending_at_end, outcome.pod_pending_seconds) == (1, 600)
    assert summary(outcome) == [("single-node", ["n1"], ["S"])]


def test_an_overfull_starting_node_is_reported_and_takes_no_more(case):
    case.node("n1", "S", 1.5, 1.5)
    case.pod(0.1, end=50)
    outcome = simulate(case.inputs(100), None)
    assert (problems(outcome), outcome.pod_pending_seconds) == ([("overfull-node", "n1")], 50)
    assert outcome.cost_lower_bound <= outcome.cost * (1 + 1e-12)


def test_an_empty_cluster_costs_nothing(case):
    case.types.clear()
    outcome = case.run()
    assert (outcome.cost, outcome.cost_lower_bound, outcome.nodes) == (0, 0, ())
