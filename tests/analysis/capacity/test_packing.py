"""The packer, against an exact solver and a plain check of each node."""

from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, milp

from hindsight.analysis.capacity.packing import (
    Demand,
    fewest_nodes,
    least_price,
    pack,
    pack_cheaply,
)

ROOM = np.array([3920, 14162 << 20, 0, 8])
# Class 1 allows one pod to a host; classes 2 and 3 avoid each other.
CLASHES = np.array([[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]], bool)


def random_demand(seed, shapes, most_replicas=4):
    random = np.random.default_rng(seed)
    sizes = np.zeros((shapes, 4), int)
    sizes[:, :2] = random.uniform(0.02, random.choice([0.35, 0.65]), (shapes, 2)) * ROOM[:2]
    sizes[:, 3] = 1
    classes = random.choice(4, shapes, p=[0.7, 0.1, 0.1, 0.1])
    return Demand(sizes, random.integers(1, most_replicas + 1, shapes), classes, CLASHES)


def assert_feasible(demand, packing, rooms):
    assert np.bincount(packing.shape_of).tolist() == demand.counts.tolist()
    assert set(packing.node_of) == set(range(len(packing.kind_of)))
    for node, kind in enumerate(packing.kind_of):
        shapes = packing.shape_of[packing.node_of == node]
        assert (demand.sizes[shapes].sum(axis=0) <= rooms[kind]).all()
        assert not any(CLASHES[pair] for pair in combinations(demand.classes[shapes], 2))


def optimum(demand):
    """List every way to fill a node, and let the solver choose the fewest that cover the pods."""
    patterns = [[]]
    for shape, count in enumerate(demand.counts):
        grown = (pattern + [shape] * copies for pattern in patterns for copies in range(count + 1))
        patterns = [
            pattern
            for pattern in grown
            if (demand.sizes[pattern].sum(axis=0) <= ROOM).all()
            and not any(CLASHES[pair] for pair in combinations(demand.classes[pattern], 2))
        ]
    covers = np.array([np.bincount(p, minlength=len(demand.counts)) for p in patterns[1:]]).T
    ones = np.ones(covers.shape[1])
    return round(
        milp(ones, constraints=LinearConstraint(covers, demand.counts), integrality=ones).fun
    )


def test_small_cases_come_within_five_percent_of_the_optimum():
    ratios = []
    for seed in range(60):
        demand = random_demand(seed, shapes=4 + seed % 6)
        packing, best = pack(demand, ROOM), optimum(demand)
        assert_feasible(demand, packing, [ROOM])
        assert fewest_nodes(demand, ROOM) <= best <= len(packing.kind_of)
        ratios.append(len(packing.kind_of) / best)
    print(f"mean ratio to the optimum: {np.mean(ratios):.4f}")
    assert np.mean(ratios) <= 1.05


@given(st.integers(0, 10**6), st.integers(1, 120))
def test_any_packing_is_feasible_and_above_its_bounds(seed, shapes):
    demand = random_demand(seed, shapes)
    rooms, prices = np.array([ROOM // 2, ROOM, ROOM * [1, 2, 1, 1]]), np.array([0.1, 0.22, 0.3])
    packing = pack_cheaply(demand, rooms, prices)
    assert_feasible(demand, packing, rooms)
    nodes = fewest_nodes(demand, rooms.max(axis=0))
    assert nodes <= len(packing.kind_of)
    assert least_price(demand, rooms, prices, nodes) <= prices[packing.kind_of].sum() + 1e-9


def test_a_pod_that_fits_no_kind_of_node_gives_no_packing():
    demand = Demand(np.array([[3921, 0, 0, 1]]), np.array([1]), np.array([0]), CLASHES)
    assert pack_cheaply(demand, np.array([ROOM]), np.array([1.0])) is None
