import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindsight.analysis.units import DAY_US, MINUTE_US
from hindsight.analysis.vpa.buckets import FIRST_AMOUNTS, PERCENTILE_AMOUNTS, RESOURCES
from hindsight.analysis.vpa.estimate import Limits, figure
from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.analysis.vpa.histogram import FOREVER, NEVER, exp2, percentile_buckets
from hindsight.analysis.vpa.policy import Policy
from hindsight.analysis.vpa.recommender import EVENT, Recommender
from hindsight.analysis.vpa.skim import ROUTE, Skimmer
from support.reference_vpa import ENDS, FIRSTS

FLAGS = RecommenderFlags()
T0 = 20_000 * DAY_US


def one_container():
    return Recommender(FLAGS, [0], [Policy().memory_rules(FLAGS)])


@pytest.mark.parametrize("resource", RESOURCES)
def test_buckets_are_those_of_the_real_vpa(resource):
    assert FIRST_AMOUNTS[resource].tolist() == FIRSTS[resource]
    assert PERCENTILE_AMOUNTS[resource] == ENDS[resource]


@given(st.floats(-110, 110))
def test_exp2_is_within_a_bit_of_the_c_library(x):
    assert abs(exp2(x) - 2**x) <= math.ulp(2**x)


def test_humanized_memory_is_two_decimals_rounded_up_to_a_byte():
    # 1644423393 is 1.5315Gi, and 1.53Gi is 1642824990.72 bytes.
    flags = RecommenderFlags(humanize_memory=True)
    assert figure(flags, "memory", "target", 42, 1, Limits(0, False, 0, 0)).value == 1642824991


def test_the_state_can_be_read_between_events_without_changing_it():
    events = np.array(
        [(T0 + m * MINUTE_US, 10**8 * (m + 1), 100, 0, False) for m in range(9)], EVENT
    )
    watched, undisturbed, tops = one_container(), one_container(), []
    for part in np.split(events, 3):
        watched.feed(part)
        states = watched.merged(np.array([0]), 1, int(part["time_us"][-1]))
        tops.append(percentile_buckets(states.histograms["memory"], 0.9)[0])
    undisturbed.feed(events)

    assert tops == [np.searchsorted(FIRSTS["memory"], n * 10**8) - 1 for n in (3, 6, 9)]
    assert watched.memory.tobytes() == undisturbed.memory.tobytes()


def test_a_late_sample_is_dropped_and_so_is_an_oom_kill_from_before_the_open_window():
    recommender = one_container()
    events = [(T0, 500, 100, 0, False), (T0 - 1, 900, 100, 0, False), (T0 - 1, 900, -1, 0, True)]
    assert recommender.feed(np.array(events, EVENT))["peak_bytes"].tolist() == [500, -1, -1]
    assert recommender.aggregates["samples"][0] == 1


def test_a_series_out_of_time_order_is_noticed_and_right_when_fed_strictly():
    recommender = one_container()
    skimmer = Skimmer(recommender, np.array([(0, NEVER, FOREVER, FOREVER)], ROUTE))
    batch = (
        np.zeros(3, np.int32),
        T0 + np.array([2, 0, 1]) * MINUTE_US,
        np.ones(3),
        np.array([1, 9, 5]),
    )
    for column in batch:
        column.flags.writeable = False  # As Arrow's are, so that the same machine code serves.
    no_ooms = np.empty(0, EVENT)

    skimmer.feed(T0, T0 + DAY_US, [batch], no_ooms)
    assert skimmer.disordered.tolist() == [True]

    skimmer.select(skimmer.disordered, always_strict=True)
    skimmer.feed(T0, T0 + DAY_US, [batch], no_ooms)
    assert recommender.tracks[["window_end_us", "peak"]].tolist() == [(T0 + DAY_US, 9)]
    assert recommender.aggregates["samples"][0] == 3
