from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindsight.analysis.pod_requests import Container, Pod, Requests, effective_request


def cpu(millicores):
    return None if millicores is None else {"cpu": Fraction(millicores, 1000)}


def asks(role, spec, allocated=None, actual=None):
    return Container(role, Requests(cpu(spec), cpu(allocated), cpu(actual)))


def millicores(*containers, **pod):
    return effective_request(Pod(containers, **pod), "cpu") * 1000


def test_an_init_container_carries_only_the_sidecars_before_it():
    sidecar, init, apps = (
        asks("sidecar", 200),
        asks("init", 1000),
        [asks("app", 500), asks("app", 300)],
    )
    assert millicores(sidecar, init, *apps, overhead=cpu(100)) == 1300
    assert millicores(init, sidecar, *apps, overhead=cpu(100)) == 1100


def test_a_pod_level_request_replaces_the_sum_for_its_own_resource_only():
    asked = {"cpu": Fraction(1, 2), "memory": Fraction(2**30), "nvidia.com/gpu": Fraction(1)}
    pod_level = Requests({"cpu": Fraction(2), "nvidia.com/gpu": Fraction(8)})
    pod = Pod([Container("app", Requests(asked))], pod_level)
    assert [effective_request(pod, resource) for resource in asked] == [2, 2**30, 1]


def test_overhead_is_added_to_a_pod_level_request():
    assert millicores(asks("app", 500), pod_level=Requests(cpu(2000)), overhead=cpu(250)) == 2250


@pytest.mark.parametrize(
    ("wanted", "infeasible", "counted", "fits"),
    [(2000, False, 4500, False), (4100, True, 3500, True)],
)
def test_a_deferred_resize_holds_room_and_an_infeasible_one_does_not(
    wanted, infeasible, counted, fits
):
    on_node = 2500 + millicores(asks("app", wanted, 1000, 1000), resize_infeasible=infeasible)
    assert on_node == counted
    assert (on_node + 300 <= 4000) == fits


def test_a_decrease_frees_nothing_until_it_is_applied():
    assert millicores(asks("app", 200, 200, 1000)) == 1000
    assert millicores(asks("app", 200, 200, 200)) == 200


def test_moving_cpu_between_containers_does_not_count_it_twice():
    assert millicores(asks("app", 900, 100, 100), asks("app", 100, 900, 900)) == 1000


@given(
    st.lists(st.tuples(st.sampled_from(["sidecar", "init"]), st.integers(0, 9)), max_size=5),
    st.lists(st.integers(0, 9), min_size=1, max_size=3),
)
def test_the_request_is_the_most_that_ever_runs_at_once(starters, apps):
    running, totals = [], []
    for role, size in [*starters, *(("app", size) for size in apps)]:
        running = [entry for entry in running if entry[0] != "init"] + [(role, size)]
        totals.append(sum(size for _, size in running))
    containers = [asks(*entry) for entry in starters] + [asks("app", size) for size in apps]
    assert millicores(*containers) == max(totals)
