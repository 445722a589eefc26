"""Which of history's pods were wanted, and which only stood in for an evicted one."""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindsight.analysis.replay.delays import measure_delays
from hindsight.analysis.replay.demand import OPEN, NodeHistory, NodeSpan, Stretch, derive_demand
from hindsight.analysis.replay.model import PodShape, Resources
from hindsight.analysis.workload import Workload

SECOND = 1_000_000
WEB, BIGGER_WEB, JOB = range(3)
SHAPES = [
    PodShape(Workload("shop", "Deployment", "web"), Resources(500, 1)),
    PodShape(Workload("shop", "Deployment", "web"), Resources(900, 1)),
    PodShape(Workload("shop", "Job", "report"), Resources(500, 1)),
]
_NUMBERS = count()


def micros(seconds):
    return OPEN if seconds is None else seconds * SECOND


def pod(node, start, end=None, *, shape=WEB, owner=None, number=None, ready=None):
    number = next(_NUMBERS) if number is None else number
    times = micros(start), micros(end), micros(end)
    return Stretch(number, f"p{number}", owner, shape, node, *times, False, ready and micros(ready))


def history(**nodes):
    spans = {"a": (0, None), "b": (0, None)} | nodes
    return NodeHistory({name: [NodeSpan(*map(micros, span))] for name, span in spans.items()})


def demand(*pods, start=0, **nodes):
    ordered = sorted(pods, key=lambda each: (each.pod_id, each.start))
    return derive_demand(ordered, SHAPES, history(**nodes), range(micros(start), micros(10**6)))


def spans(*pods, **options):
    replicas = demand(*pods, **options).replicas
    return [(each.start / SECOND, each.end and each.end / SECOND) for each in replicas]


@pytest.mark.parametrize("heir_starts", [920, 1000, 1005, 1060])
def test_a_pod_that_is_replaced_at_once_was_only_moved(heir_starts):
    assert spans(pod("a", 0, 1000), pod("b", heir_starts, 5000)) == [(0, 5000)]


def test_a_later_heir_counts_if_the_node_was_drained():
    pods = pod("a", 0, 1000), pod("b", 1200)
    assert spans(*pods, a=(0, 1030)) == [(0, None)]
    assert spans(*pods) == [(0, 1000), (1200, None)]


def test_a_slow_shutdown_overlaps_its_heir_during_a_marked_drain():
    pods = pod("a", 0, 1600), pod("b", 1000)
    assert spans(*pods, a=(0, 1700, 990)) == [(0, None)]
    assert spans(*pods) == [(0, 1600), (1000, None)]


@pytest.mark.parametrize("period", [120, 180, 300, 600])
def test_a_flapping_replica_is_kept_though_its_node_goes_each_time(period):
    starts = range(period, 9 * period, 2 * period)
    flaps = [pod(f"n{start}", start, start + period) for start in starts]
    nodes = {f"n{start}": (start, start + period + 20) for start in starts}
    assert spans(pod("a", 0), *flaps, **nodes) == [(0, None), *((s, s + period) for s in starts)]


def test_a_pod_that_is_seen_to_wait_has_its_real_start():
    waited = pod(None, 1200, 1210, number=-1), pod("b", 1210, number=-1)
    assert spans(pod("a", 0, 1000), *waited, a=(0, 1030)) == [(0, 1000), (1200, None)]


def test_a_short_lived_extra_replica_is_no_heir():
    assert spans(pod("a", 0, 1000), pod("b", 950, 990)) == [(0, 1000), (950, 990)]


def test_one_heir_replaces_one_pod():
    assert spans(pod("a", 0, 1000), pod("a", 0, 1000), pod("b", 1000)) == [(0, None), (0, 1000)]


@pytest.mark.parametrize("change", [{"owner": "web-2"}, {"shape": BIGGER_WEB}])
def test_a_rollout_is_kept_with_its_surge(change):
    assert spans(pod("a", 0, 1000), pod("b", 970, **change)) == [(0, 1000), (970, None)]


def test_a_resize_changes_the_size():
    found = demand(pod("a", 0, 50, number=1), pod("a", 50, number=1, shape=BIGGER_WEB))
    assert ([each.shape for each in found.replicas], found.resizes) == ([WEB, BIGGER_WEB], 1)


@pytest.mark.parametrize(("start", "node"), [(500, "a"), (1010, None), (2000, "b")])
def test_a_moved_replica_starts_where_it_was_at_the_windows_start(start, node):
    (replica,) = demand(pod("a", 0, 1000), pod("b", 1030), start=start).replicas
    assert replica.node == node


def test_a_job_runs_for_as_long_as_it_was_bound():
    waited = pod(None, 100, 160, shape=JOB, number=1), pod("a", 160, 760, shape=JOB, number=1)
    (replica,) = demand(*waited).replicas
    assert (replica.start, replica.runs_for) == (micros(100), micros(600))


def test_a_jobs_next_pod_is_more_work_unless_a_drain_cut_the_first_short():
    pods = pod("a", 100, 400, shape=JOB), pod("b", 400, 1400, shape=JOB)
    assert [each.runs_for / SECOND for each in demand(*pods, a=(0, 480)).replicas] == [300, 1000]
    assert [each.runs_for / SECOND for each in demand(*pods, a=(0, 480, 390)).replicas] == [1000]


@given(
    st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=1, max_size=8),
    st.randoms(use_true_random=False),
)
def test_evictions_leave_demand_as_it_was(slots, random):
    """Demand changes on the half hour, and evictions fall between, with heirs early or late."""
    wanted = sorted((1800 * start, 1800 * (start + length)) for start, length in slots)
    pods = []
    for start, end in wanted:
        for eviction in range(start + 900, end, 1800):
            if random.random() < 0.3:
                pods.append(pod("a", start, eviction))
                start = eviction + random.randint(-45, 45)
        pods.append(pod("b", start, end))
    found = spans(*pods)
    for time in range(0, 81 * 1800, 450):
        time += 1
        assert sum(a <= time < b for a, b in found) == sum(a <= time < b for a, b in wanted)


def test_delays_are_the_medians_of_what_history_shows():
    pods, nodes = [], {}
    for number, (wait, stop, ready) in enumerate([(80, 20, 5), (100, 45, 7), (300, 200, 40)], 1):
        start, name = 5000 * number, f"n{number}"
        nodes[name] = (start + 40, start + 2000 + stop)
        pods += [
            pod(None, start, start + wait, number=-number),
            pod(name, start + wait, start + 2000, number=-number, ready=start + wait + ready),
            pod("a", start + 2000, start + 3000),
        ]
    lives = derive_demand(
        sorted(pods, key=lambda p: (p.pod_id, p.start)), SHAPES, history(**nodes), range(OPEN)
    ).lives
    assert measure_delays(lives, history(**nodes), []) == {
        "node_start": (100 * SECOND, 3),
        "node_stop": (45 * SECOND, 3),
        "pod_start": (7 * SECOND, 3),
    }
    assert measure_delays(lives[:2], history(**nodes), []) == {}


def test_in_a_string_of_drains_no_evicted_pod_loses_its_heir_to_a_nearer_one():
    # The heir of 1025 is nearest to the first, and the only one in reach of the second.
    evicted = [pod("c", 0, 1000), pod("d", 0, 1060)]
    heirs = [pod("a", 950), pod("b", 1025)]
    found = demand(*evicted, *heirs, c=(0, 1060, 1000), d=(0, 1120, 1060))
    assert (len(found.replicas), found.moves) == (2, 2)


def test_pods_of_one_instant_come_in_an_order_that_their_names_do_not_decide():
    for shapes in ([WEB, BIGGER_WEB], [BIGGER_WEB, WEB]):
        replicas = demand(*(pod("a", 10, shape=shape) for shape in shapes)).replicas
        assert [replica.shape for replica in replicas] == [WEB, BIGGER_WEB]
