from hypothesis import given
from hypothesis import strategies as st

from hindsight.analysis.replay.pareto import Estimate, Point, compare, estimate, on_front, ties


def point(cost, churn, cost_spread=0, churn_spread=0):
    return Point(Estimate(cost, cost_spread), Estimate(churn, churn_spread))


def test_the_front_is_what_nothing_beats():
    points = [point(10, 9), point(12, 3), point(12, 4), point(15, 0), point(16, 0), point(10, 9)]
    assert on_front(points) == [True, True, False, True, False, True]


def test_a_difference_within_either_spread_is_a_tie():
    assert estimate([10, 12, 9]) == (10, 3)
    assert compare(Estimate(10, 3), Estimate(13)) == "tie"
    assert compare(Estimate(10, 3), Estimate(13.5)) == "lower"
    assert compare(Estimate(0.1 + 0.2), Estimate(0.3)) == "tie"
    close = [point(10, 5, 1, 2), point(10.5, 6)]
    assert ties(*close)
    assert on_front(close) == [True, True]


@given(st.lists(st.tuples(*[st.integers(0, 9)] * 4), min_size=1))
def test_spreads_only_ever_add_to_the_front(figures):
    exact = on_front([point(*each[:2]) for each in figures])
    rough = on_front([point(*each) for each in figures])
    assert any(exact)
    assert all(kept for kept, was in zip(rough, exact, strict=True) if was)
