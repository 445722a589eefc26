"""What the samples say of each container, gathered a day at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hindsight.analysis.units import DAY_US, HOUR_US, MINUTE_US
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.sample_scan import days, small_cache

RECENT_US = 7 * DAY_US  # Replicas and rates are those of this much of the window's end.
_PATTERN_DAYS = 28
_KRR_US = 14 * DAY_US
_STARTS = {"start_up_us": 10 * MINUTE_US, "long_lived_us": HOUR_US}
HOURLY = ("settled_cpu", "settled_cpu_peak", "memory", "rising", "pods")


class Usage:
    """Totals by container_id. Only the containers that are `followed` keep hourly figures."""

    def __init__(
        self, warehouse: Warehouse, start_us: int, end_us: int, followed: Sequence[bool]
    ) -> None:
        self._warehouse, self.start_us, self.end_us = warehouse, start_us, end_us
        count = len(followed)
        self.samples = {name: np.zeros(count, np.int64) for name in ("cpu", "memory")}
        self.peaks = {name: np.full(count, -1.0) for name in ("cpu", "memory")}
        self.from_us = {name: np.full(count, end_us) for name in ("cpu", "memory")}
        self.to_us = {name: np.full(count, start_us) for name in ("cpu", "memory")}
        self.step_us = np.zeros(count, np.int64)
        self.hours_seen = np.zeros(count, np.int64)
        self._places = np.where(followed, np.cumsum(followed) - 1, -1)
        last_day = (end_us - 1) // DAY_US
        self.first_day = max(start_us // DAY_US, last_day - _PATTERN_DAYS + 1)
        shape = int(np.sum(followed)), 24 * (last_day + 1 - self.first_day)
        self._hourly = {name: np.full(shape, np.nan, np.float32) for name in HOURLY}
        self._recent_us = np.zeros(count, np.int64)
        with small_cache(warehouse):
            for first_us, last_us in days(start_us, end_us):
                rows = warehouse.execute(
                    "advice/hours", start_us=first_us, end_us=last_us, **_STARTS
                )
                self._add(rows.fetchnumpy())
            starts = warehouse.execute("advice/starts", start_us=start_us, end_us=end_us, **_STARTS)
            self.starts: dict[int, tuple[float, bool]] = {r[0]: r[1:] for r in starts.fetchall()}
        recent = {"start_us": max(start_us, end_us - RECENT_US), "end_us": end_us}
        self._running = dict(warehouse.execute("advice/running_shares", **recent).fetchall())

    def _add(self, rows: Mapping[str, Any]) -> None:
        ids = rows["container_id"]
        for name in ("cpu", "memory"):
            seen = rows[f"{name}_samples"] > 0
            np.add.at(self.samples[name], ids, rows[f"{name}_samples"])
            np.maximum.at(self.peaks[name], ids, rows[f"{name}_peak"].astype(np.float64))
            np.minimum.at(self.from_us[name], ids[seen], rows["from_us"][seen])
            np.maximum.at(self.to_us[name], ids[seen], rows["to_us"][seen])
        np.maximum.at(self.step_us, ids, rows["step_us"])
        self.hours_seen += np.bincount(ids, minlength=len(self.hours_seen))
        recent = rows["hour"] > (self.end_us - RECENT_US) // HOUR_US
        np.add.at(self._recent_us, ids[recent], rows["held_us"][recent])
        places, hours = self._places[ids], rows["hour"] - 24 * self.first_day
        kept = (places >= 0) & (hours >= 0)
        figures = {**rows, "pods": rows["held_us"] / (rows["to_us"] - rows["from_us"])}
        for name, table in self._hourly.items():
            values = figures[name][kept]
            table[places[kept], hours[kept]] = np.where(values < 0, np.nan, values)

    def hourly(self, name: str, container_id: int) -> NDArray[np.float64]:
        row: NDArray[np.float32] = self._hourly[name][self._places[container_id]]
        return row.astype(np.float64)

    def peak(self, resource: str, container_id: int) -> float | None:
        """In cores or bytes."""
        peak = float(self.peaks[resource][container_id])
        return peak if peak >= 0 else None

    def span(self, container_id: int, *resources: str) -> tuple[int, int]:
        """From its first sample of those resources to the end of its last; empty if it has none."""
        first_us = min(int(self.from_us[name][container_id]) for name in resources)
        last_us = max(int(self.to_us[name][container_id]) for name in resources)
        return first_us, max(first_us, last_us)

    def replicas(self, container_id: int, *, intermittent: bool) -> float | None:
        """The recent mean. Time with no sample is a gap, unless it is a job or was scaled to 0."""
        recent_hour = (self.end_us - RECENT_US) // HOUR_US + 1
        if intermittent:
            since_us = max(recent_hour * HOUR_US, self.span(container_id, "cpu", "memory")[0])
            held_us = int(self._recent_us[container_id])
            return round(held_us / (self.end_us - since_us), 4) if held_us else None
        pods = self.hourly("pods", container_id)[max(0, recent_hour - 24 * self.first_day) :]
        if not np.isfinite(pods).any():
            return None
        return round(float(np.nanmean(pods) * self._running.get(container_id, 1)), 2)

    def cpu_percentiles(self, container_ids: Sequence[int]) -> dict[int, float]:
        """KRR's request, in millicores."""
        if not container_ids:
            return {}
        start_us = max(self.start_us, self.end_us - _KRR_US)
        with small_cache(self._warehouse):
            rows = self._warehouse.execute(
                "advice/cpu_percentile",
                containers=list(container_ids),
                start_us=start_us,
                end_us=self.end_us,
            )
            return dict(rows.fetchall())

    def shares_above(self, millicores: Mapping[int, int]) -> dict[int, float]:
        """The share of each container's CPU samples that are above an amount."""
        shares = dict.fromkeys(millicores, 0.0)
        cores = {i: m / 1000 for i, m in millicores.items() if self.peaks["cpu"][i] > m / 1000}
        advised = pa.table(
            {
                "container_id": pa.array(cores, pa.int32()),
                "cores": pa.array(cores.values(), pa.float64()),
            }
        )
        with self._warehouse.lend(advised_cpu=advised), small_cache(self._warehouse):
            rows = self._warehouse.execute(
                "advice/cpu_above", start_us=self.start_us, end_us=self.end_us
            ).fetchall()
        return shares | {i: above / int(self.samples["cpu"][i]) for i, above in rows}
