"""Turn raw scrapes into one row per container per minute.

A counter's interval counts in the minute in which it ends, and only within one series, so
neither a restart nor a second scraper can make a leap. A minute between two scrapes takes the
CPU rate of the interval around it, and the memory of the scrape before. A row depends only on
scrapes within LONGEST_STEP_MS of its minute, so any chunking gives the same rows.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hindsight.analysis.kernel import inlined, kernel
from hindsight.jobs.pull.dialect import Dialect
from hindsight.jobs.pull.state.runs import LONGEST_STEP_MS
from hindsight.jobs.pull.usage.series import Measure, identify
from hindsight.jobs.sources.prometheus.series import SeriesBlock

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

MINUTE_MS = 60_000
_MOST_BYTES = 2.0**47  # An underflow in the kernel's accounting gives nearly 2^64.
_MOST_CORES = 2048.0
_MOST_EVENTS_A_SECOND = 10_000.0  # The shortest CFS period is a millisecond.
_CPU, _MEMORY, _RSS = int(Measure.CPU), int(Measure.MEMORY), int(Measure.RSS)

# What ends with a series, in sorted order. Each implies the ones before it.
_ENDS_NOTHING, _ENDS_SCRAPE, _ENDS_CGROUP, _ENDS_MEASURE, _ENDS_CONTAINER = range(5)


@dataclass(frozen=True)
class UsageMinutes:
    """Rows by container and then by minute."""

    containers: list[tuple[str, str, str]]
    container: NDArray[np.int32]  # An index into `containers`.
    minute: NDArray[np.int32]
    values: Floats  # By `Measure`, then by row; NaN is unknown. Absent last measures are cut off.
    impossible: int  # Samples that were left out.


def usage_minutes(block: SeriesBlock, dialect: Dialect, start: int, end: int) -> UsageMinutes:
    """The rows of the minutes from `start` up to `end`."""
    series = identify(block.labels, dialect)
    ends = [_what_ends(one, after) for one, after in pairwise(series)] + [_ENDS_CONTAINER]
    plan = np.array(
        [(s.position, s.measure, s.anonymous, e) for s, e in zip(series, ends, strict=False)],
        np.int64,
    ).reshape(-1, 4)
    positions = plan[:, 0]
    spans = (
        block.times_ms[block.offsets[positions + 1] - 1] - block.times_ms[block.offsets[positions]]
    )
    containers = list(dict.fromkeys(one.container for one in series))
    most_rows = min(len(containers) * (end - start), int((spans // MINUTE_MS + 2).sum()))
    container, minute = np.empty((2, most_rows), np.int32)
    values = np.empty((int(plan[:, 1].max(initial=_MEMORY)) + 1, most_rows))
    rows, impossible = _combine(
        block.offsets, block.times_ms, block.values, plan, start, end, container, minute, values
    )
    return UsageMinutes(containers, container[:rows], minute[:rows], values[:, :rows], impossible)


def _what_ends(one: tuple[object, ...], after: tuple[object, ...]) -> int:
    ends = (_ENDS_CONTAINER, _ENDS_MEASURE, _ENDS_CGROUP, _ENDS_CGROUP, _ENDS_SCRAPE)
    return next((end for end, a, b in zip(ends, one, after, strict=False) if a != b), _ENDS_NOTHING)


@kernel
def _combine(
    offsets: Ints,
    times: Ints,
    values: Floats,
    plan: Ints,
    start: int,
    end: int,
    out_container: NDArray[np.int32],
    out_minute: NDArray[np.int32],
    out_values: Floats,
) -> tuple[int, int]:
    """Fill the `out_` arrays, a container at a time. Returns the rows and the samples left out."""
    rows = impossible = container = first = 0
    while first < len(plan):
        last = first
        while plan[last, 3] != _ENDS_CONTAINER:
            last += 1
        low, high = end, start
        for position in plan[first : last + 1, 0]:
            low = min(low, times[offsets[position]] // MINUTE_MS)
            high = max(high, times[offsets[position + 1] - 1] // MINUTE_MS + 1)
        low = max(low, start)
        found = np.full((len(out_values), max(0, min(high, end) - low)), np.nan)
        impossible += _one_container(offsets, times, values, plan[first : last + 1], low, found)
        for i in range(found.shape[1]):
            if not (np.isnan(found[_CPU, i]) and np.isnan(found[_MEMORY, i])):
                out_container[rows] = container
                out_minute[rows] = low + i
                for measure in range(len(found)):
                    out_values[measure, rows] = found[measure, i]
                rows += 1
        container += 1
        first = last + 1
    return rows, impossible


@kernel
def _one_container(
    offsets: Ints, times: Ints, values: Floats, plan: Ints, start: int, found: Floats
) -> int:
    """Gauges: the highest scrape. Counters: cores add up, the first scraper that has the minute
    gives it, and of cgroups that overlap after a restart the busier one counts."""
    impossible = 0
    scrape, cgroup, held = np.full((3, found.shape[1]), np.nan)
    for position, measure, anonymous, ends in plan:
        own = slice(offsets[position], offsets[position + 1])
        result = found[measure]
        if measure == _MEMORY or measure == _RSS:  # noqa: SIM109
            impossible += _add_gauge(times[own], values[own], start, result, held)
            if ends >= _ENDS_MEASURE:
                _move(held, result, False)
            continue
        impossible += _add_counter(times[own], values[own], start, measure == _CPU, scrape)
        if ends >= _ENDS_SCRAPE:
            _move(scrape, cgroup, False)
        if ends >= _ENDS_CGROUP:
            _move(cgroup, result, not anonymous)
    return impossible


@inlined
def _move(source: Floats, target: Floats, higher_wins: bool) -> None:
    """Fill the minutes that `target` lacks, and empty `source`."""
    for i in range(len(source)):
        if np.isnan(target[i]) or (higher_wins and source[i] > target[i]):
            target[i] = source[i]
        source[i] = np.nan


@inlined
def _add_gauge(times: Ints, values: Floats, start: int, peaks: Floats, held: Floats) -> int:
    impossible, before = 0, -1
    for i in range(len(times)):
        minute = times[i] // MINUTE_MS - start
        inside = 0 <= minute < len(peaks)
        if not 0 <= values[i] <= _MOST_BYTES:
            impossible += inside
            continue
        if inside and not peaks[minute] >= values[i]:
            peaks[minute] = values[i]
        if before >= 0 and times[i] - times[before] <= LONGEST_STEP_MS:
            after = times[before] // MINUTE_MS - start + 1
            for between in range(max(after, 0), min(minute, len(peaks))):
                if not held[between] >= values[before]:
                    held[between] = values[before]
        before = i
    return impossible


@kernel
def _add_counter(times: Ints, values: Floats, start: int, as_rate: bool, totals: Floats) -> int:
    """Add each minute's rate, or its increase, to `totals`."""
    most = _MOST_CORES if as_rate else _MOST_EVENTS_A_SECOND
    increases, seconds = np.zeros((2, len(totals)))
    impossible, before = 0, -1
    for i in range(len(times)):
        minute = times[i] // MINUTE_MS - start
        inside = 0 <= minute < len(totals)
        if not 0 <= values[i] < np.inf or _is_glitch(times, values, i, most):
            impossible += inside
            continue
        previous, before = before, i
        if previous < 0 or times[i] - times[previous] > LONGEST_STEP_MS:
            continue
        elapsed = (times[i] - times[previous]) / 1000
        increase = values[i] - values[previous]
        if increase < 0 and values[i] < values[previous] / 2:
            increase = values[i]  # A reset: it has counted up from zero since.
        if not 0 <= increase <= most * elapsed:
            impossible += inside
            continue
        first = times[previous] // MINUTE_MS - start + 1 if as_rate else minute
        for counted in range(max(min(first, minute), 0), min(minute + 1, len(totals))):
            increases[counted] += increase
            seconds[counted] += elapsed
    for minute in range(len(totals)):
        if seconds[minute] > 0:
            amount = increases[minute] / seconds[minute] if as_rate else increases[minute]
            totals[minute] = amount if np.isnan(totals[minute]) else totals[minute] + amount
    return impossible


@inlined
def _is_glitch(times: Ints, values: Floats, i: int, most: float) -> bool:
    """One sample far off the line between its neighbours, as in 9000, 0, 9010: not a reset."""
    if i == 0 or i == len(times) - 1 or values[i - 1] <= values[i] <= values[i + 1]:
        return False
    growth = values[i + 1] - values[i - 1]
    if not growth >= 0 or times[i + 1] - times[i - 1] > LONGEST_STEP_MS:
        return False
    leap = values[i] - values[i - 1]
    return bool(-leap > 10 * growth or leap > most * (times[i] - times[i - 1]) / 1000)
