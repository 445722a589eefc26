"""The one way into `usage`.

Samples lie on disk by day, then series, then time. So a day is read without touching the
others, and each series comes out in time order without a sort.
"""

import glob
import tempfile
from datetime import datetime
from enum import IntEnum
from pathlib import Path

from hindsight.analysis.units import MINUTE_US, to_micros
from hindsight.jobs.console import progress
from hindsight.jobs.warehouse.database import Warehouse

SLICE_ROWS = 3_000_000


class Origin(IntEnum):
    """Where a sample came from, as `_store.samples.origin` holds it. Pulled ones have 0."""

    IMPORT = 1
    SNAPSHOT = 2


def add_usage(warehouse: Warehouse, rows: object, origin: Origin) -> None:
    """Merge in an Arrow table or relation that has every column of `usage` but `cluster`.

    The workload may be NULL where the source does not know it. Call `settle` afterwards.
    """
    with warehouse.transaction(), warehouse.lend(new_usage=rows):
        warehouse.execute("warehouse/named_series")
        warehouse.execute("warehouse/add_series", containers="named_series")
        warehouse.execute("warehouse/state_workloads")
        warehouse.execute("warehouse/usage_samples")
        if warehouse.row("warehouse/usage_size")["samples"] > _slice_rows(warehouse):
            _merge_in_slices(warehouse, origin)
            _measure_in_batches(warehouse)
        else:
            warehouse.execute("warehouse/stage_usage", rows="usage_samples", origin=int(origin))
            merge_staged(warehouse)
        warehouse.connection.execute("DROP VIEW usage_samples")


def _slice_rows(warehouse: Warehouse) -> int:
    return warehouse.settings.memory.batch(SLICE_ROWS)


def _merge_in_slices(warehouse: Warehouse, origin: Origin) -> None:
    """Sorting a slice at a time keeps memory level, however many rows there are."""
    warehouse.refuse_demo()
    with tempfile.TemporaryDirectory(prefix="hindsight-") as folder:
        warehouse.execute("warehouse/slice_usage", folder=folder, slice_rows=_slice_rows(warehouse))
        count = len(list(Path(folder).iterdir()))
        with progress("Storing samples", count) as advance:
            for number in range(1, count + 1):
                files = f"{glob.escape(folder)}/slice={number}/*"
                rows = warehouse.connection.read_parquet(files, hive_partitioning=False)
                with warehouse.lend(usage_slice=rows):
                    warehouse.execute(
                        "warehouse/stage_usage", rows="usage_slice", origin=int(origin)
                    )
                _merge(warehouse)
                advance(1)


def _measure_in_batches(warehouse: Warehouse) -> None:
    batches = warehouse.rows("warehouse/series_batches", slice_rows=_slice_rows(warehouse))
    with progress("Measuring series", len(batches)) as advance:
        for batch in batches:
            warehouse.execute("warehouse/touch_series", **batch)
            warehouse.execute("warehouse/measure_series")
            advance(1)


def _merge(warehouse: Warehouse) -> None:
    warehouse.execute("warehouse/merge_samples", **warehouse.row("warehouse/staged_minutes"))


def merge_staged(warehouse: Warehouse) -> None:
    """Merge the temporary table `staged_samples` with what is stored, and measure it anew."""
    warehouse.refuse_demo()
    _merge(warehouse)
    warehouse.execute("warehouse/measure_series")


def minute_of(moment: datetime) -> int:
    """The value of `_store.samples.minute` at an instant."""
    return to_micros(moment) // MINUTE_US
