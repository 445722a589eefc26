"""Shrink slowly changing series to runs of one value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hindsight.analysis.kernel import kernel
from hindsight.jobs.sources.prometheus.series import Labels, SeriesBlock

# Prometheus' five minutes of lookback, and room for a late scrape. Any longer silence is a gap.
LONGEST_STEP_MS = 330_000


@dataclass(frozen=True)
class StateRuns:
    """One entry per run of samples with the same value and no gap, by series and then by time."""

    labels: Sequence[Labels]
    series: NDArray[np.int64]  # An index into `labels`.
    first_ms: NDArray[np.int64]
    last_ms: NDArray[np.int64]
    last_step_ms: NDArray[np.int64]  # From the sample before the last; 0 if there was none.
    value: NDArray[np.float64]


def state_runs(block: SeriesBlock) -> StateRuns:
    # By their bits, since NaN equals no number, and would start a run with every sample.
    first = _run_starts(block.offsets, block.times_ms, block.values.view(np.int64))
    last = np.append(first[1:], len(block.values))[: len(first)] - 1
    series = np.searchsorted(block.offsets, first, side="right") - 1
    step = block.times_ms[last] - block.times_ms[last - 1]
    step[(last == block.offsets[series]) | (step > LONGEST_STEP_MS)] = 0
    times = block.times_ms
    return StateRuns(block.labels, series, times[first], times[last], step, block.values[first])


@kernel
def _run_starts(
    offsets: NDArray[np.int64], times: NDArray[np.int64], values: NDArray[np.int64]
) -> NDArray[np.int64]:
    starts = np.empty(len(values), np.int64)
    count = 0
    for series in range(len(offsets) - 1):
        starts[count] = offsets[series]
        count += 1
        for i in range(offsets[series] + 1, offsets[series + 1]):
            if values[i] != values[i - 1] or times[i] - times[i - 1] > LONGEST_STEP_MS:
                starts[count] = i
                count += 1
    return starts[:count]
