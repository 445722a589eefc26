"""Write the minutes that were made from cAdvisor's series."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hindsight.jobs.pull.usage.minutes import UsageMinutes
from hindsight.jobs.pull.usage.series import Measure
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.usage import merge_staged

_DAY_MINUTES = 1440
_PAGE_BITS = 12


class UsageStore:
    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self._series_ids: dict[tuple[str, str, str], int] = {}

    def add(self, rows: UsageMinutes, *, replace: bool) -> None:
        """Store rows, which either replace the pulled rows of their minutes or merge with them."""
        warehouse = self._warehouse
        firsts = np.flatnonzero(np.diff(rows.container, prepend=-1))
        lasts = np.append(firsts[1:], len(rows.minute)) - 1
        ids = self._ids([rows.containers[index] for index in rows.container[firsts]])
        series_id = np.repeat(ids, lasts - firsts + 1)
        spans = {"series_id": ids, "first": rows.minute[firsts], "last": rows.minute[lasts]}
        first, last = int(spans["first"].min()), int(spans["last"].max())
        day_end = (last // _DAY_MINUTES + 1) * _DAY_MINUTES
        with warehouse.lend(pulled_samples=_samples(series_id, rows), pulled_spans=pa.table(spans)):
            warehouse.execute("pull/extend_series")
            is_crowded = warehouse.row("pull/has_samples", first=first, end=day_end)["found"]
            if is_crowded and replace:
                warehouse.execute("pull/drop_samples", first=first, end=last + 1)
                is_crowded = warehouse.row("pull/has_samples", first=first, end=day_end)["found"]
            if is_crowded or first // _DAY_MINUTES != last // _DAY_MINUTES:
                warehouse.execute("pull/stage_samples")
                merge_staged(warehouse)
            else:
                warehouse.execute("pull/append_samples")
        if len(rows.values) > Measure.RSS:
            with warehouse.lend(pulled_health=_health(series_id, rows)):
                warehouse.execute("pull/replace_health", first=first, end=last + 1)

    def _ids(self, containers: list[tuple[str, str, str]]) -> NDArray[np.int32]:
        if new := [names for names in containers if names not in self._series_ids]:
            table = pa.table(list(zip(*new, strict=True)), ["namespace", "pod", "container"])
            with self._warehouse.lend(new_series=table):
                self._warehouse.execute("warehouse/add_series", containers="new_series")
                known = self._warehouse.execute("pull/series_ids").fetchall()
            self._series_ids |= {tuple(names): series_id for series_id, *names in known}
        return np.array([self._series_ids[names] for names in containers], np.int32)


def _samples(series_id: NDArray[np.int32], rows: UsageMinutes) -> pa.Table:
    cpu, memory = rows.values[Measure.CPU], rows.values[Measure.MEMORY]
    unknown = np.isnan(memory)
    whole_bytes = np.where(unknown, 0, memory).astype(np.int64)
    return pa.table(
        {
            "series_id": series_id,
            "minute": rows.minute,
            # Whole microcores are finer than any recommendation, and compress to a third.
            "cpu_cores": pa.array(cpu.round(6), mask=np.isnan(cpu)),
            "memory_pages": pa.array(whole_bytes >> _PAGE_BITS, mask=unknown),
            "memory_remainder": (whole_bytes & (1 << _PAGE_BITS) - 1).astype(np.int16),
        }
    )


def _health(series_id: NDArray[np.int32], rows: UsageMinutes) -> pa.Table:
    """Minutes are summed in pieces of an hour. One beside a gap or at the chunk's edge is a
    piece by itself, since a later pull may replace that minute alone."""
    first = rows.minute.min()
    seen = np.pad(np.bincount(rows.minute - first) > 0, 1)
    is_border = ~(seen[:-2] & seen[2:])
    starts_piece = (
        is_border | np.roll(is_border, 1) | ((first + np.arange(len(is_border))) % 60 == 0)
    )
    piece = np.cumsum(starts_piece)[rows.minute - first]
    columns = {"series_id": series_id, "minute": rows.minute, "piece": piece}
    for measure in list(Measure)[Measure.RSS :]:
        values = rows.values[measure] if measure < len(rows.values) else np.full(len(piece), np.nan)
        columns[measure.name.lower()] = pa.array(values, mask=np.isnan(values))
    return pa.table(columns)
