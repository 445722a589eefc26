"""The one way into `usage`.

Samples lie on disk by day, then series, then time. So a day is read without touching the
others, and each series comes out in time order without a sort.
"""

from datetime import datetime
from enum import IntEnum

from hindsight.analysis.units import MINUTE_US, to_micros
from hindsight.jobs.warehouse.database import Warehouse


class Origin(IntEnum):
    """Where a sample came from, as `_store.samples.origin` holds it."""

    PROMETHEUS = 0
    IMPORT = 1
    SNAPSHOT = 2


def add_usage(warehouse: Warehouse, rows: object, origin: Origin) -> None:
    """Merge in an Arrow table or relation that has every column of `usage` but `cluster`.

    The workload may be NULL where the source does not know it. Call `settle` afterwards.
    """
    with warehouse.transaction(), warehouse.lend(new_usage=rows):
        warehouse.execute("warehouse/register_series", rows="new_usage")
        warehouse.execute("warehouse/stage_usage", origin=int(origin))
        merge_staged(warehouse)


def merge_staged(warehouse: Warehouse) -> None:
    """Merge the temporary table `staged_samples` with what is stored, and measure it anew."""
    warehouse.refuse_demo()
    warehouse.execute("warehouse/merge_samples", **warehouse.row("warehouse/staged_minutes"))
    warehouse.execute("warehouse/measure_series")


def minute_of(moment: datetime) -> int:
    """The value of `_store.samples.minute` at an instant."""
    return to_micros(moment) // MINUTE_US
