"""Hold requests against samples, which are arranged so that any request is quickly scored."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindsight.analysis.learning.samples import AMOUNTS_PER_VALUE, Samples
from hindsight.analysis.learning.schedule import Real, Schedule, Whole
from hindsight.analysis.units import DAY_US, GIB, HOUR_US
from hindsight.analysis.vpa.buckets import Resource

_VALUES_PER_SCORED_UNIT: dict[Resource, int] = {"cpu": 1, "memory": GIB}


class Tally(NamedTuple):
    """Sums for each container, from which all scores follow."""

    samples: Real
    container_days: Real
    reserved: Real
    slack: Real
    short: Real  # CPU samples, or memory days, above the request.
    excess: Real
    changes: Real
    request_days: Real

    @staticmethod
    def empty(containers: int) -> "Tally":
        return Tally(*np.zeros((len(Tally._fields), containers)))


class Marks(NamedTuple):
    """By container. Those of different pods add up, and a day then still counts once."""

    samples: Whole
    above: Whole
    reserved: Real
    slack: Real
    excess: Real
    sampled_days: NDArray[np.bool_]  # Then by day.
    short_days: NDArray[np.bool_]
    changes: Real  # These two are of the requests, and so the same for all pods.
    request_days: Real

    def joined(self, other: "Marks") -> "Marks":
        both = Marks(*map(np.add, self, other))
        return both._replace(changes=self.changes, request_days=self.request_days)

    def tally(self, resource: Resource) -> Tally:
        return Tally(
            samples=self.samples.astype(float),
            container_days=self.sampled_days.sum(axis=1),
            reserved=self.reserved,
            slack=self.slack,
            short=self.above.astype(float) if resource == "cpu" else self.short_days.sum(axis=1),
            excess=self.excess,
            changes=self.changes,
            request_days=self.request_days,
        )


class Cells:
    """The samples of each container and slot, in order of size."""

    def __init__(self, samples: Samples, schedule: Schedule) -> None:
        self._resource, self._schedule = samples.resource, schedule
        self._cells = np.arange(samples.containers * schedule.slots).reshape(-1, schedule.slots)
        cells = samples.cells(schedule.origin_us, schedule.slot_us, schedule.slots)
        order = np.argsort(cells, kind="stable")  # It merges the runs that the series already are.
        self._starts = cells.searchsorted(self._cells, "left", order)
        self._ends = cells.searchsorted(self._cells, "right", order)
        # Sorting cell by cell stays in the processor's cache, unlike one sort of all.
        several = self._ends - self._starts > 1
        for cell in map(slice, self._starts[several].tolist(), self._ends[several].tolist()):
            order[cell] = order[cell][samples.value[order[cell]].argsort()]
        sizes, hours = samples.value[order], samples.step_us[order] / HOUR_US
        # Complex numbers compare by their real part first: here by cell, and then by size.
        self._keys = np.empty(len(order), np.complex128)
        self._keys.real, self._keys.imag = cells[order], sizes
        self._hours = np.append(0, hours.cumsum())
        self._used = np.append(0, (hours * sizes).cumsum())

    def marks(self, requests: Whole) -> Marks:
        held = self._schedule.by_slot(requests)
        size = np.maximum(held, 0) / AMOUNTS_PER_VALUE[self._resource]
        starts = self._starts
        ends = np.where(held >= 0, self._ends, starts)
        above = np.minimum(self._keys.searchsorted(self._cells + 1j * size, "right"), ends)
        hours, used, unit = self._hours, self._used, _VALUES_PER_SCORED_UNIT[self._resource]
        slack = size * (hours[above] - hours[starts]) - (used[above] - used[starts])
        excess = used[ends] - used[above] - size * (hours[ends] - hours[above])
        has_request = requests[:, :-1] >= 0
        changed = (np.diff(requests[:, :-1]) != 0) & has_request[:, 1:] & has_request[:, :-1]
        return Marks(
            samples=(ends - starts).sum(axis=1),
            above=(ends - above).sum(axis=1),
            reserved=(size * (hours[ends] - hours[starts])).sum(axis=1) / unit,
            slack=np.maximum(slack, 0).sum(axis=1) / unit,
            excess=np.maximum(excess, 0).sum(axis=1) / unit,
            sampled_days=self._by_day(ends > starts),
            short_days=self._by_day(ends > above),
            changes=changed.sum(axis=1),
            request_days=has_request @ np.diff(self._schedule.moments_us) / DAY_US,
        )

    def _by_day(self, marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
        by_day = marked.reshape(len(marked), -1, self._schedule.slots_per_day)
        return np.asarray(by_day.any(axis=2))
