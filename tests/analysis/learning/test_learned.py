"""The rules of `learned`, and of what wins a back-test, on small synthetic inputs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindsight.analysis.learning.krr import krr_requests
from hindsight.analysis.learning.learned import learned_requests
from hindsight.analysis.learning.samples import Samples
from hindsight.analysis.learning.schedule import Schedule
from hindsight.analysis.learning.scores import Tuning, best_tunings
from hindsight.analysis.learning.sketch import censuses
from hindsight.analysis.learning.steering import Steering
from hindsight.analysis.learning.tally import Tally
from hindsight.analysis.learning.verdict import verdict
from hindsight.analysis.units import DAY_US, GIB, HOUR_US, MIB


def hourly(resource, values, every_us=DAY_US):
    """From a row of hourly samples for each container; NaN is no sample."""
    values = np.array(values, float)
    container, hour = np.nonzero(~np.isnan(values))
    schedule = Schedule(0, values.shape[1] * HOUR_US, every_us, DAY_US)
    columns = container, container, hour * HOUR_US, np.full(len(hour), HOUR_US)
    return schedule, Samples(resource, len(values), *columns, values[container, hour])


def learn(resource, values, vpa, every_us=DAY_US):
    schedule, samples = hourly(resource, values, every_us)
    rival = np.full((len(values), len(schedule.moments_us)), vpa)
    sketches = [census.sketch() for census in censuses(samples, schedule)]
    return learned_requests(resource, schedule, *sketches, rival)


def tally(reserved, short, excess=0.0, days=5):
    return Tally(*np.array([[100, days, reserved, 0, short, excess, 0, days]], float).T)


def test_a_steady_container_gets_a_thinner_margin_than_an_erratic_one():
    peaks = np.array([1, 0.7, 0.85, 0.6, 0.95, 0.75, 0.9, 0.8])
    steady, erratic = learn("memory", [[GIB] * 192, np.repeat(peaks, 24) * GIB], GIB)["balanced"]
    assert GIB <= steady[-1] < 1.1 * GIB < erratic[-1]


def test_the_request_for_now_rests_on_whole_days_even_just_after_midnight():
    day = np.where(np.arange(24) // 8 == 1, 2.0, 0.1)
    at_midnight, at_two = (
        learn("cpu", [np.tile(day, 6)[:hours]], 2300)["balanced"][0, -1] for hours in (120, 122)
    )
    assert at_two == pytest.approx(at_midnight, rel=0.03)
    assert at_two >= 2000


def test_vpa_stands_in_where_there_are_no_recent_samples():
    values = np.append(np.ones(48), np.full(24 * 15, np.nan))
    assert learn("cpu", [values], 1234)["safe"][0, -1] == 1234


@given(
    st.sampled_from(["cpu", "memory"]),
    st.sampled_from([8 * HOUR_US, DAY_US, 2 * DAY_US]),
    st.lists(st.sampled_from([0, 0.004, 1, 3e9, np.nan]), min_size=8, max_size=8),
)
def test_any_usage_gives_ordered_requests_above_the_floor(resource, every_us, halves):
    requests = learn(resource, [np.repeat(halves, 12), np.ones(96)], 2**26, every_us)
    floor = 10 if resource == "cpu" else 2**25
    assert (floor <= requests["economy"]).all()
    assert (requests["economy"] <= requests["balanced"]).all()
    assert (requests["balanced"] <= requests["safe"]).all()


def test_a_price_is_up_while_its_score_is_behind_and_recovers_from_a_disaster():
    steering, vpa = Steering(2, 1), np.array([100, 100])
    steering.record(np.array([50, 1e9]), vpa)
    assert steering.factors[0] < 1 < steering.factors[1] < 100
    for _ in range(14):
        steering.record(np.zeros(2), vpa)
    assert steering.factors[1] < 1


@pytest.mark.parametrize(
    ("resource", "own", "offered", "says"),
    [
        ("cpu", tally(80, 10, 2), True, "reserved 20.0% less"),
        ("cpu", tally(80, 11, 2), False, "11 of the samples against VPA's 10"),
        ("cpu", tally(80, 9, 2.5), False, "2.50 core-hours against VPA's 2.00"),
        ("memory", tally(80, 10, 2.5), True, "no more shortfall"),
        ("memory", tally(80, 11), False, "11 of the container-days"),
        ("memory", tally(99.5, 0), False, "must save 1%"),
        ("memory", tally(104, 0), False, "4.0% more"),
    ],
)
def test_learned_is_offered_only_where_it_wins(resource, own, offered, says):
    won, reason = verdict(resource, own, tally(100, 10, 2))
    assert won is offered
    assert says in reason


def test_two_good_days_are_too_few():
    assert verdict("cpu", tally(50, 0, days=2), tally(100, 10, days=2))[0] is False


def test_the_best_flags_share_one_margin_and_are_never_less_safe():
    usual, high, thin, high_thin = (Tuning(p, m) for m in (0.15, 0.05) for p in (0.9, 0.99))
    cpu = {usual: (100, 10), high: (110, 2), thin: (70, 11), high_thin: (80, 10)}
    memory = {usual: (100, 10), high: (120, 2), thin: (90, 20), high_thin: (105, 9)}
    in_force = {"cpu": usual, "memory": usual}

    def best():
        curves = {"cpu": cpu, "memory": memory}
        return best_tunings(
            {r: {t: tally(*own) for t, own in curve.items()} for r, curve in curves.items()},
            in_force,
        )

    assert best() == {"cpu": high_thin, "memory": high_thin}
    memory[high_thin] = (105, 11)
    assert best() == in_force


def test_the_best_flags_do_not_lower_a_percentile_for_nothing():
    flat = {Tuning(p, m): tally(100 + 100 * m, 0) for p in (0.5, 0.9, 1) for m in (0, 0.15)}
    in_force = dict.fromkeys(["cpu", "memory"], Tuning(0.9, 0.15))
    assert set(best_tunings(dict.fromkeys(in_force, flat), in_force).values()) == {Tuning(0.9, 0)}


@pytest.mark.parametrize(
    ("resource", "high", "expected"),
    [("cpu", 2.0, [-1, 2000, 10]), ("memory", 1000.0 * MIB, [-1, 1150 * MIB, 100 * MIB])],
)
def test_krr_forgets_after_14_days_and_has_floors(resource, high, expected):
    days = np.arange(20)
    one = np.zeros(len(days), np.int64)
    samples = Samples(resource, 1, one, one, days * DAY_US, one, np.where(days < 2, high, 0.0))
    assert krr_requests(samples, np.array([0, 14, 16]) * DAY_US).tolist() == [expected]
