"""Stream stored samples into kernels, in memory that does not grow with the history."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from duckdb import DuckDBPyRelation
from numpy.typing import NDArray

from hindsight.analysis.units import DAY_US, MINUTE_US
from hindsight.jobs.warehouse.database import Warehouse

_BATCH_ROWS = 122_880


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
    warehouse: Warehouse, start_us: int, end_us: int, series_ids: NDArray[np.int64] | None = None
) -> Iterator[Samples]:
    """The samples of a window within one day. Each series' come in time order.

    `series_ids` lets the scan skip other series, though it need not. The connection is busy until
    the last batch is taken.
    """
    rows = warehouse.relation(
        "warehouse/scan_samples",
        first_minute=start_us // MINUTE_US,
        last_minute=(end_us - 1) // MINUTE_US,
        start_us=start_us,
        end_us=end_us,
    )
    return batches(rows)


def batches(rows: DuckDBPyRelation) -> Iterator[Samples]:
    """Stream a relation that has the columns of `Samples`, without NULLs."""
    for batch in rows.to_arrow_reader(_BATCH_ROWS):
        yield Samples(*(column.to_numpy() for column in batch.columns))
