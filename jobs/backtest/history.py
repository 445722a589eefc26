"""Read what a back-test needs, some containers at a time, so that memory stays bounded."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np

from hindsight.analysis.learning.samples import Samples
from hindsight.analysis.learning.schedule import NO_REQUEST, Schedule, Whole
from hindsight.analysis.vpa.buckets import RESOURCES, Resource
from hindsight.jobs.warehouse import sample_scan
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.sample_piles import Piles, piled

BATCH_SAMPLES = 2_500_000
_MOST_THREADS = 4  # One more makes the batches, and could not keep up with others.


class Batch(NamedTuple):
    places: Whole  # Of its containers, among all that are tested.
    samples: dict[Resource, Samples]


class History:
    """The stored samples of `tested_containers`, which must be lent to the warehouse."""

    def __init__(self, warehouse: Warehouse, schedule: Schedule, containers: int) -> None:
        self._warehouse, self._schedule, self._containers = warehouse, schedule, containers
        self._window = {"start_us": schedule.start_us, "end_us": schedule.end_us}
        self._series = warehouse.execute("backtest/series", **self._window).fetchnumpy()
        # Series that were stored together lie together, so their order keeps a pile's pieces few.
        owners = self._series["place"]
        order = np.array(list(dict.fromkeys([*owners.tolist(), *range(containers)])), np.int64)
        sizes = np.bincount(owners, self._series["samples"], containers)[order] + schedule.slots
        most = warehouse.settings.memory.batch(BATCH_SAMPLES)
        cuts = np.flatnonzero(np.diff((sizes.cumsum() - sizes) // most)) + 1
        # Each piece of a batch that is being worked on needs about as much as an idle process.
        self.threads = warehouse.settings.memory.processes(_MOST_THREADS, 0)
        self.groups: list[Whole] = []  # The containers of each pile.
        self._pile_of_series = np.empty(len(owners), np.int64)
        for group in np.split(order, cuts):
            self._add_piles(np.sort(group), most)

    def _add_piles(self, places: Whole, most: int) -> None:
        """One, unless a container has very many pods, as a DaemonSet's does."""
        own = np.isin(self._series["place"], places)
        sizes = self._series["samples"][own]
        count = max(round(sizes.sum() / most), 1)
        piles = (sizes.cumsum() - sizes) * count // max(sizes.sum(), 1)
        self._pile_of_series[own] = len(self.groups) + piles
        self.groups += [places] * count

    def piled(self) -> AbstractContextManager[Piles]:
        series_ids, piles = self._series["series_id"].tolist(), self._pile_of_series.tolist()
        pile_of_series = dict(zip(series_ids, piles, strict=True))
        return piled(self._warehouse, pile_of_series=pile_of_series, **self._window)

    def batches(self, piles: Piles) -> Iterator[Batch]:
        return (self._batch(places, piles.take(n)) for n, places in enumerate(self.groups))

    def _batch(self, places: Whole, stored: sample_scan.Samples) -> Batch:
        own = np.isin(self._series["place"], places)
        series_ids, owners, steps_us = (
            self._series[name][own] for name in ("series_id", "place", "step_us")
        )
        counts = np.diff(stored.series_id.searchsorted(series_ids, "right"), prepend=0)
        columns = (
            np.repeat(places.searchsorted(owners), counts),
            stored.series_id,
            stored.time_us,
            np.repeat(steps_us, counts),
        )
        rows = {"cpu": stored.cpu_cores, "memory": stored.memory_bytes.astype(np.float64)}
        samples = {}
        for resource in RESOURCES:
            known = rows[resource] >= 0
            kept: list[Any] = [c if known.all() else c[known] for c in (*columns, rows[resource])]
            samples[resource] = Samples(resource, len(places), *kept)
        return Batch(places, samples)

    def current_requests(self) -> dict[Resource, Whole]:
        """At each moment, the request that went with the container's last sample."""
        schedule = self._schedule
        rows = self._warehouse.execute(
            "backtest/current_requests",
            origin_us=schedule.origin_us,
            slot_us=schedule.slot_us,
            **self._window,
        ).fetchnumpy()
        latest = np.full((self._containers, schedule.slots), -1)
        # Rows are numbered in order of time, so the highest number so far is the latest row.
        order = np.argsort(rows["slot"])
        latest[rows["place"][order], rows["slot"][order]] = np.arange(len(order))
        latest = np.maximum.accumulate(latest, axis=1)[:, [*(schedule.first_slots - 1), -1]]
        return {r: np.append(rows[r][order], NO_REQUEST)[latest] for r in RESOURCES}
