"""What containers used, in amounts of rows that do not grow with the cluster."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hindsight.analysis.replay.vpa.model import MemoryPeaks, Usage
from hindsight.analysis.units import HOUR_US, MINUTE_US
from hindsight.analysis.workload import Workload
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.replay.vpa.series import Series
from hindsight.jobs.warehouse.database import Warehouse

Key = tuple[Workload, str]  # With a container's name.
Columns = list[NDArray[Any]]
T = TypeVar("T")

_MOST_ROWS = 1_000_000
_LEAST_TOTAL_MINUTES = 5
_SERIES = pa.schema(dict.fromkeys(("series_id", "place", "step_us", "total_minutes"), pa.int64()))


class UsageReader:
    def __init__(
        self,
        warehouse: Warehouse,
        window: range,
        series: Mapping[Workload, Sequence[Series]],
        assumptions: Assumptions,
    ) -> None:
        self._warehouse, self._window, self._assumptions = warehouse, window, assumptions
        self._series: dict[Key, list[Series]] = defaultdict(list)
        for workload, own in series.items():
            for each in own:
                self._series[workload, each.container].append(each)

    def samples(self, keys: Collection[Key]) -> dict[Workload, dict[str, Usage]]:
        rows = sum(each.samples for key in keys for each in self._series.get(key, ()))
        if (thinning := max(math.ceil(rows / _MOST_ROWS), 1)) > 1:
            self._assumptions.note(
                f"Time above the request is estimated from one in {thinning:,} usage samples."
            )
        return _nested(Usage, self._read("replay_vpa/samples", keys, thinning=thinning))

    def peaks(self, keys: Collection[Key]) -> dict[Workload, dict[str, MemoryPeaks]]:
        spans = (each.samples * each.step_us for key in keys for each in self._series.get(key, ()))
        if (hours := max(math.ceil(sum(spans) / HOUR_US / _MOST_ROWS), 1)) > 1:
            self._assumptions.note(f"At most one likely OOM kill counts per pod and {hours} hours.")
        return _nested(MemoryPeaks, self._read("replay_vpa/peaks", keys, period_minutes=60 * hours))

    def totals(
        self, workloads: Collection[Workload]
    ) -> Iterator[tuple[Workload, NDArray[np.int64], dict[str, NDArray[np.float64]]]]:
        """Times, and for each container what all pods used then, by step and resource."""
        keys = [key for key in self._series if key[0] in workloads]
        first_minute, minutes = self._window.start // MINUTE_US, len(self._window) / MINUTE_US
        least = max(_LEAST_TOTAL_MINUTES, math.ceil(minutes * len(keys) / _MOST_ROWS))
        steps = dict.fromkeys(workloads, least)
        for key in keys:
            longest = max(self._series[key], key=lambda each: each.samples).step_us
            own = max(round(longest / MINUTE_US), 1)
            steps[key[0]] = max(steps[key[0]], math.ceil(least / own) * own)
        found = _nested(lambda *columns: columns, self._read("replay_vpa/totals", keys, steps))
        for workload, containers in found.items():
            times = np.arange(
                first_minute * MINUTE_US, self._window.stop, steps[workload] * MINUTE_US
            )
            totals = {name: np.full((len(times), 2), np.nan) for name in containers}
            for name, (places, *amounts) in containers.items():
                totals[name][places] = np.column_stack(amounts)
            yield workload, times, totals

    def _read(
        self,
        query: str,
        keys: Collection[Key],
        total_minutes: Mapping[Workload, int] | None = None,
        **parameters: int,
    ) -> Iterator[tuple[Key, Columns]]:
        """The query's first column is the container's place, by which its rows are sorted."""
        known = sorted(key for key in keys if key in self._series)
        if not known:
            return
        rows = [
            (each.series_id, place, each.step_us, (total_minutes or {}).get(key[0]))
            for place, key in enumerate(known)
            for each in self._series[key]
        ]
        start_us, end_us = self._window.start, self._window.stop
        with self._warehouse.lend(
            replayed_series=pa.table([*zip(*rows, strict=True)], schema=_SERIES)
        ):
            table = self._warehouse.execute(
                query,
                start_us=start_us,
                end_us=end_us,
                first_minute=start_us // MINUTE_US,
                last_minute=(end_us - 1) // MINUTE_US,
                **parameters,
            ).fetchnumpy()
        places, *columns = map(np.asarray, table.values())
        bounds = np.searchsorted(places, np.arange(len(known) + 1))
        for key, first, last in zip(known, bounds, bounds[1:], strict=False):
            if last > first:
                yield key, [column[first:last] for column in columns]


def _nested(
    make: Callable[..., T], found: Iterator[tuple[Key, Columns]]
) -> dict[Workload, dict[str, T]]:
    nested: dict[Workload, dict[str, T]] = defaultdict(dict)
    for (workload, container), columns in found:
        nested[workload][container] = make(*columns)
    return dict(nested)
