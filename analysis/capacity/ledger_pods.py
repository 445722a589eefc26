"""Compare usage with requests for pods whose containers cannot be judged one at a time.

Containers whose own requests are unknown share what the others leave of the pod's request, so
their usage is summed at each instant. An init container runs on the request of containers that
have not started yet, so it gets what those that are measured leave.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from hindsight.analysis.capacity.ledger import Records, Totals, book, compare
from hindsight.analysis.kernel import kernel
from hindsight.analysis.units import GIB, HOUR_US


class Role(IntEnum):
    """What a container's usage is compared with."""

    OWN = 0
    POOLED = 1
    INIT = 2


def add_whole_pods(
    cells: Records,
    totals: Totals,
    series_id: NDArray[np.int32],
    time_us: NDArray[np.int64],
    cpu_cores: NDArray[np.float64],
    memory_bytes: NDArray[np.int64],
) -> None:
    """`cells` are whole slices, in order. Each series' samples are in time order."""
    order = np.argsort(series_id, kind="stable")
    by_series = series_id[order]
    first_rows = np.searchsorted(by_series, cells["series_id"].astype(np.int32), "left")
    end_rows = np.searchsorted(by_series, cells["series_id"].astype(np.int32), "right")
    first_cells = np.append(np.unique(cells["slice_id"], return_index=True)[1], len(cells))
    samples = time_us[order], cpu_cores[order], memory_bytes[order]
    _add_slices(cells, totals.by_day, totals.by_hour, first_cells, first_rows, end_rows, *samples)


@kernel
def _add_slices(
    cells: Records,
    by_day: NDArray[np.float64],
    by_hour: NDArray[np.float64],
    first_cells: NDArray[np.int64],
    first_rows: NDArray[np.int64],
    end_rows: NDArray[np.int64],
    times: NDArray[np.int64],
    cpu: NDArray[np.float64],
    memory: NDArray[np.int64],
) -> None:
    next_rows = first_rows.copy()
    for member in range(len(cells)):
        own_times = times[first_rows[member] : end_rows[member]]
        next_rows[member] += np.searchsorted(own_times, cells[member]["start_us"])
    usage = np.empty((len(cells), 2))
    for index in range(len(first_cells) - 1):
        first, end = first_cells[index], first_cells[index + 1]
        now = cells[first]["start_us"]
        while now < cells[first]["end_us"]:
            until = min(cells[first]["end_us"], (now // HOUR_US + 1) * HOUR_US)
            for member in range(first, end):
                row = next_rows[member]
                while row < end_rows[member] and times[row] <= now:
                    row += 1
                next_rows[member] = row
                if row < end_rows[member]:
                    until = min(until, times[row])
                usage[member, 0] = usage[member, 1] = -1.0
                if row > first_rows[member] and now < times[row - 1] + cells[member]["step_us"]:
                    until = min(until, times[row - 1] + cells[member]["step_us"])
                    usage[member, 0], usage[member, 1] = cpu[row - 1], memory[row - 1] / GIB
            for resource in range(2):
                _book_pod(cells, by_day, by_hour, usage, first, end, resource, now, until - now)
            now = until


@kernel
def _book_pod(
    cells: Records,
    by_day: NDArray[np.float64],
    by_hour: NDArray[np.float64],
    usage: NDArray[np.float64],
    first: int,
    end: int,
    resource: int,
    now: int,
    span: int,
) -> None:
    room = cells[first]["pod_request"][resource]
    pool, pool_usage, pool_is_whole = -1, 0.0, True
    for member in range(first, end):
        cell, value = cells[member], usage[member, resource]
        if cell["role"][resource] == Role.POOLED:
            pool, pool_usage = member, pool_usage + max(value, 0.0)
            pool_is_whole &= value >= 0
        elif cell["role"][resource] == Role.OWN and value >= 0:
            request = cell["request"][resource]
            book(cell, by_day, by_hour, now, resource, compare(value, request, span))
            room -= request
    if pool >= 0:
        # While one of them is not measured, nothing can be called idle.
        request = cells[pool]["request"][resource]
        request = request if pool_is_whole else min(request, pool_usage)
        book(cells[pool], by_day, by_hour, now, resource, compare(pool_usage, request, span))
        room -= request
    for member in range(first, end):
        cell, value = cells[member], usage[member, resource]
        if cell["role"][resource] == Role.INIT and value >= 0:
            request = max(min(cell["request"][resource], room), 0.0)
            book(cell, by_day, by_hour, now, resource, compare(value, request, span))
            room -= request
