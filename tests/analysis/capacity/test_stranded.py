"""Columns are pods, cpu, memory and gpu."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindsight.analysis.capacity.stranded import LIMITS, appetites, stranded

NONE = np.nan


def strand(free, *shapes, hours=None):
    pods = np.array([(1, *shape) for shape in shapes], float).reshape(-1, 4)
    most = appetites(pods, np.array(hours or [1] * len(pods), float))
    (amounts,), (limits,) = stranded(np.array([free], float), most)
    return {
        resource: (pytest.approx(amount), LIMITS[limit])
        for resource, amount, limit in zip(LIMITS, amounts, limits, strict=True)
        if amount
    }


def test_what_the_pods_could_still_take_is_not_stranded():
    assert strand((10, 1, 12, NONE), (1, 4, 0)) == {"memory": (8, "cpu")}
    assert strand((10, 1, 12, NONE), (1, 4, 0), (0.5, 6, 0)) == {}


def test_a_rare_lopsided_pod_hides_nothing():
    free = (NONE, 1, 12, NONE)
    assert strand(free, (1, 4, 0), (0.01, 4, 0), hours=[19, 1]) == {"memory": (8, "cpu")}


def test_few_slots_strand_what_that_many_pods_would_leave():
    assert strand((2, 3, 12, NONE), (0.5, 2, 0)) == {"cpu": (2, "pods"), "memory": (8, "pods")}


def test_gpus_that_are_all_taken_strand_nothing_that_other_pods_want():
    assert strand((10, 2, 8, 0), (1, 4, 1), (1, 4, 0)) == {}
    assert strand((10, 2, 8, 0), (1, 4, 1)) == {"cpu": (2, "gpu"), "memory": (8, "gpu")}


def test_with_no_pods_to_go_by_only_a_used_up_limit_strands():
    assert strand((10, 1, 12, 0)) == {}
    assert strand((10, 0, 12, 1)) == {"memory": (12, "cpu"), "gpu": (1, "cpu")}


sizes = st.integers(1, 64).map(lambda eighths: eighths / 8)


@given(st.lists(st.tuples(sizes, sizes), min_size=1, max_size=6), sizes)
def test_room_in_the_proportion_of_all_pods_alike_is_never_stranded(shapes, count):
    cpu, memory = shapes[0]
    alike = [(cpu * scale, memory * scale, 0) for scale, _ in shapes]
    assert strand((NONE, cpu * count, memory * count, NONE), *alike) == {}
