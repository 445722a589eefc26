"""Compare usage with requests, sample by sample, and total the result by day and by hour.

A cell is one container during a time in which its request and its node stay the same. A sample
holds until the next one, for at most its series' step, and counts only where a cell lies under it.
CPU is in cores, memory in GiB, and every total is an amount times microseconds.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindsight.analysis.kernel import kernel
from hindsight.analysis.units import DAY_US, GIB, HOUR_US

RESOURCES = ("cpu", "memory")
# `claimed` is the request for as long as a sample holds, even one that lacks this resource.
MEASURES = ("used", "idle", "burst", "claimed")
_CLAIMED = MEASURES.index("claimed")

CELL = np.dtype(
    [
        ("series_id", np.int64),
        ("slice_id", np.int64),  # The cells of one pod at one time have the same.
        ("start_us", np.int64),
        ("end_us", np.int64),
        ("step_us", np.int64),
        ("day_base", np.int64),  # Add days since the epoch for the row of `Totals.by_day`.
        ("hour_base", np.int64),  # Add hours since the epoch for the row of `Totals.by_hour`.
        ("loose", np.int64),  # 1 if it has no pod, so that only its samples show its request.
        ("request", np.float64, 2),
        ("pod_request", np.float64, 2),
        ("role", np.int64, 2),
    ]
)
# A series' place among the cells, and its latest sample, whose end is not known yet.
_CURSOR = np.dtype(
    [
        ("cell", np.int64),
        ("end_cell", np.int64),
        ("time_us", np.int64),
        ("cpu", np.float64),
        ("memory", np.float64),
    ]
)
_NEVER = -(1 << 62)

Records = NDArray[Any]
Sums = tuple[float, float, float, float]


class Totals(NamedTuple):
    """Each is indexed by row, resource and measure."""

    by_day: NDArray[np.float64]  # A row for each cell and day.
    by_hour: NDArray[np.float64]  # A row for each node and hour. Only loose cells claim here.

    @classmethod
    def zeros(cls, days: int, hours: int) -> "Totals":
        shape = (len(RESOURCES), len(MEASURES))
        return cls(np.zeros((days, *shape)), np.zeros((hours, *shape)))


class UsageStream:
    """Takes samples in batches, each series' in time order. Negative values are unknown."""

    def __init__(self, cells: Records, totals: Totals) -> None:
        """`cells` are sorted by series and time."""
        self._cells, self._totals = cells, totals
        self._series = np.arange(cells["series_id"].max(initial=-1) + 1, dtype=np.int32)
        self._cursors = np.zeros(len(self._series), _CURSOR)
        self._cursors["cell"] = np.searchsorted(cells["series_id"], self._series, "left")
        self._cursors["end_cell"] = np.searchsorted(cells["series_id"], self._series, "right")
        self._cursors["time_us"] = _NEVER

    def add(
        self,
        series_id: NDArray[np.int32],
        time_us: NDArray[np.int64],
        cpu_cores: NDArray[np.float64],
        memory_bytes: NDArray[np.int64],
    ) -> None:
        columns = _read_only(series_id, time_us, cpu_cores, memory_bytes)
        _add_batch(self._cells, self._cursors, *self._totals, *columns)

    def finish(self) -> None:
        """Let each series' last sample hold for its step."""
        far_future = np.full(len(self._series), -_NEVER)
        self.add(self._series, far_future, np.zeros(len(far_future)), np.zeros_like(far_future))


def _read_only(*arrays: NDArray[Any]) -> list[NDArray[Any]]:
    """Like Arrow's arrays, so that numba compiles a kernel for one signature only."""
    views = [array.view() for array in arrays]
    for view in views:
        view.flags.writeable = False
    return views


@kernel
def _add_batch(
    cells: Records,
    cursors: Records,
    by_day: NDArray[np.float64],
    by_hour: NDArray[np.float64],
    series_id: NDArray[np.int32],
    times: NDArray[np.int64],
    cpu: NDArray[np.float64],
    memory: NDArray[np.int64],
) -> None:
    row = 0
    while row < len(times):
        series = series_id[row]
        if series >= len(cursors) or cursors[series]["cell"] == cursors[series]["end_cell"]:
            row += 1
            continue
        cursor = cursors[series]
        _close_sample(cells, cursor, by_day, by_hour, times[row])
        last = row
        if cursor["cell"] < cursor["end_cell"] and cells[cursor["cell"]]["start_us"] <= times[row]:
            # Nearly all samples end within the same cell and hour, and are summed in one go.
            cell = cells[cursor["cell"]]
            edge = min(cell["end_us"], (times[row] // HOUR_US + 1) * HOUR_US)
            while (
                last + 1 < len(times) and series_id[last + 1] == series and times[last + 1] <= edge
            ):
                last += 1
            if last > row:
                step, request = cell["step_us"], cell["request"]
                sums = _compare_run(times, cpu, 1.0, row, last, step, request[0])
                book(cell, by_day, by_hour, times[row], 0, sums)
                sums = _compare_run(times, memory, 1 / GIB, row, last, step, request[1])
                book(cell, by_day, by_hour, times[row], 1, sums)
        cursor["time_us"], cursor["cpu"] = times[last], cpu[last]
        cursor["memory"] = memory[last] / GIB
        row = last + 1


@kernel
def _close_sample(
    cells: Records,
    cursor: Any,
    by_day: NDArray[np.float64],
    by_hour: NDArray[np.float64],
    next_us: int,
) -> None:
    """Book the waiting sample over all cells and hours that it touches, and move to `next_us`."""
    held_until = min(next_us, cursor["time_us"] + cells[cursor["cell"]]["step_us"])
    while cursor["cell"] < cursor["end_cell"]:
        cell = cells[cursor["cell"]]
        start, end = max(cursor["time_us"], cell["start_us"]), min(held_until, cell["end_us"])
        while start < end:
            span = min(end, (start // HOUR_US + 1) * HOUR_US) - start
            request = cell["request"]
            book(cell, by_day, by_hour, start, 0, compare(cursor["cpu"], request[0], span))
            book(cell, by_day, by_hour, start, 1, compare(cursor["memory"], request[1], span))
            start += span
        if cell["end_us"] > next_us:
            return
        cursor["cell"] += 1


@kernel
def _compare_run(
    times: NDArray[np.int64],
    values: NDArray[Any],
    scale: float,
    first: int,
    end: int,
    step_us: int,
    request: float,
) -> Sums:
    used = idle = burst = claimed = 0.0
    for row in range(np.uint64(first), np.uint64(end)):  # Unsigned indexes need no wrap-around.
        span = min(times[row + np.uint64(1)] - times[row], step_us)
        one = compare(values[row] * scale, request, span)
        used, idle, burst, claimed = used + one[0], idle + one[1], burst + one[2], claimed + one[3]
    return used, idle, burst, claimed


@kernel
def compare(usage: float, request: float, span_us: int) -> Sums:
    """One sample's measures."""
    measured = float(span_us) if usage >= 0 else 0.0
    within = min(usage, request)
    return (
        max(usage, 0.0) * measured,
        (request - within) * measured,
        (usage - within) * measured,
        request * span_us,
    )


@kernel
def book(
    cell: Any,
    by_day: NDArray[np.float64],
    by_hour: NDArray[np.float64],
    time_us: int,
    resource: int,
    sums: Sums,
) -> None:
    day, hour = cell["day_base"] + time_us // DAY_US, cell["hour_base"] + time_us // HOUR_US
    for measure in range(len(sums)):
        by_day[day, resource, measure] += sums[measure]
        if measure != _CLAIMED or cell["loose"]:
            by_hour[hour, resource, measure] += sums[measure]
