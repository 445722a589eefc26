"""The minute kernel against a plain statement of its rule, on random scrapes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindsight.jobs.pull.dialect import Dialect, LabelSettings
from hindsight.jobs.pull.state.runs import LONGEST_STEP_MS
from hindsight.jobs.pull.usage.minutes import usage_minutes
from hindsight.jobs.sources.prometheus.blocks import gathered

CPU = "container_cpu_usage_seconds_total"
MEMORY = "container_memory_working_set_bytes"
MINUTES = 60

steps = st.sampled_from([10_000, 15_003, 59_990, 60_000, 61_000, 120_000, 300_000, 400_000])
scrapes = st.lists(st.tuples(steps, st.integers(0, 40), st.integers(1, 999)), min_size=1)


def rows_of(all_series, start, end, margin=None):
    pieces = []
    for metric, labels, times, values in all_series:
        times, values = np.array(times), np.array(values, float)
        if margin:
            seen = (times >= start * 60_000 - margin) & (times < end * 60_000 + margin)
            times, values = times[seen], values[seen]
        names = {"__name__": metric, "namespace": "shop", "pod": "web", "container": "app"}
        pieces.append((names | labels, times, values))
    rows = usage_minutes(gathered(pieces), Dialect(LabelSettings()), start, end)
    values = [[None if np.isnan(v) else v for v in row] for row in rows.values.T.tolist()]
    return dict(zip(rows.minute.tolist(), values, strict=True))


@given(scrapes)
def test_one_series_follows_the_documented_rule(drawn):
    times, counter = (np.cumsum(column).tolist() for column in list(zip(*drawn, strict=True))[:2])
    memory = [row[2] for row in drawn]
    intervals = [i for i in range(1, len(times)) if times[i] - times[i - 1] <= LONGEST_STEP_MS]
    expected = {}
    for minute in range(MINUTES):
        inside = [i for i, time in enumerate(times) if time // 60_000 == minute]
        around = [i for i in intervals if times[i - 1] // 60_000 < minute < times[i] // 60_000]
        counted = [i for i in intervals if i in inside] + around
        seconds = sum(times[i] - times[i - 1] for i in counted) / 1000
        used = sum(counter[i] - counter[i - 1] for i in counted)
        if peaks := [memory[i] for i in inside] or [memory[i - 1] for i in around]:
            expected[minute] = [pytest.approx(used / seconds) if counted else None, max(peaks)]

    given_series = [(CPU, {}, times, counter), (MEMORY, {}, times, memory)]
    assert rows_of(given_series, 0, MINUTES) == expected


@given(st.lists(scrapes, min_size=1, max_size=4), st.integers(1, MINUTES - 1))
def test_any_cut_gives_the_same_rows_despite_resets_and_duplicates(sources, cut):
    all_series = []
    for number, drawn in enumerate(sources):
        times = np.cumsum([row[0] for row in drawn])
        erratic = [row[2] if row[1] > 30 else 1000 + 10 * i for i, row in enumerate(drawn)]
        labels = {"id": f"/{number // 2}", "replica": str(number % 2)}
        all_series += [(CPU, labels, times, erratic), (MEMORY, labels, times, erratic)]

    parts = [rows_of(all_series, *span, LONGEST_STEP_MS) for span in ((0, cut), (cut, MINUTES))]
    assert parts[0] | parts[1] == rows_of(all_series, 0, MINUTES)
