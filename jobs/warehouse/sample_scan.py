"""Stream stored samples into kernels, in memory that does not grow with the history."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import duckdb
import numpy as np
from numpy.typing import NDArray

from hindsight.analysis.units import DAY_US, MINUTE_US
from hindsight.jobs.warehouse.database import Warehouse

_BATCH_ROWS = 32_768  # About 1 MB, so that a kernel finds it still in the processor's cache.
_CACHE_BYTES_PER_THREAD = 32 << 20


class Samples(NamedTuple):
    series_id: NDArray[np.int32]
    time_us: NDArray[np.int64]
    cpu_cores: NDArray[np.float64]  # Negative if unknown.
    memory_bytes: NDArray[np.int64]  # Negative if unknown.


def days(start_us: int, end_us: int) -> Iterator[tuple[int, int]]:
    """The half-open window, cut at each UTC midnight."""
    for midnight in range(start_us - start_us % DAY_US, end_us, DAY_US):
        yield max(midnight, start_us), min(midnight + DAY_US, end_us)


def scan_day(
    warehouse: Warehouse, start_us: int, end_us: int, series_ids: Sequence[int] | None = None
) -> Iterator[Samples]:
    """The samples of a window within one day. Each series' come in time order.

    Name `series_ids` only if they are few, or a range. The connection is busy until the last batch
    is taken.
    """
    rows = warehouse.relation(
        "warehouse/scan_samples",
        first_minute=start_us // MINUTE_US,
        last_minute=(end_us - 1) // MINUTE_US,
        start_us=start_us,
        end_us=end_us,
    )
    if isinstance(series_ids, range):
        rows = rows.filter(f"series_id >= {series_ids.start} AND series_id < {series_ids.stop}")
    elif series_ids is not None:
        rows = rows.filter(f"series_id IN ({', '.join(map(str, series_ids)) or 'NULL'})")
    return batches(rows)


@contextmanager
def small_cache(
    warehouse: Warehouse, per_thread: int = _CACHE_BYTES_PER_THREAD, besides: int = 0
) -> Iterator[None]:
    """DuckDB keeps each block that it reads until memory is full, but a scan needs none twice."""
    held = warehouse.row("warehouse/memory_held")
    limit = min(held["limit_bytes"], held["working_bytes"] + besides + per_thread * held["threads"])
    warehouse.connection.execute(f"SET memory_limit = '{limit}B'")
    try:
        yield
    finally:
        with suppress(duckdb.Error):  # An aborted transaction refuses even this.
            # The limit was read from rounded text, and a byte more keeps it from creeping down.
            warehouse.connection.execute(f"SET memory_limit = '{held['limit_bytes'] + 1}B'")


def batches(rows: duckdb.DuckDBPyRelation) -> Iterator[Samples]:
    """Stream a relation that has the columns of `Samples`, without NULLs."""
    for batch in rows.to_arrow_reader(_BATCH_ROWS):
        yield Samples(*(column.to_numpy() for column in batch.columns))
