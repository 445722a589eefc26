"""What has been asked of Prometheus, and what came back, by the minute."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindsight.jobs.warehouse.database import Warehouse

Signal = Literal["usage", "state"]
Status = Literal["complete", "recent", "gap", "failed"]

SIGNALS: tuple[Signal, ...] = ("state", "usage")
HAS_SAMPLES: tuple[Status, ...] = ("complete", "recent")


class Stretch(NamedTuple):
    """Minutes since the epoch, from `start` up to `end`. No status means never asked for."""

    start: int
    end: int
    status: Status | None
    reason: str | None = None


class Coverage:
    """One signal's rows of the `coverage` table."""

    def __init__(self, warehouse: Warehouse, signal: Signal) -> None:
        self._warehouse, self.signal = warehouse, signal
        self._stretches = [
            Stretch(row["start"], row["end"], row["status"], row["reason"])
            for row in warehouse.rows("pull/coverage_rows")
            if row["signal"] == signal
        ]

    def within(self, start: int, end: int) -> Iterator[Stretch]:
        """Stretches that tile these minutes."""
        for stretch in self._stretches:
            if stretch.end > start and stretch.start < end:
                if stretch.start > start:
                    yield Stretch(start, stretch.start, None)
                yield stretch._replace(start=max(start, stretch.start), end=min(end, stretch.end))
                start = stretch.end
        if start < end:
            yield Stretch(start, end, None)

    def minutes(self, start: int, end: int, *statuses: Status | None) -> int:
        return sum(s.end - s.start for s in self.within(start, end) if s.status in statuses)

    def missing(self, start: int, end: int) -> list[Stretch]:
        """What a pull must ask for: all that is not complete."""
        wanted = (s for s in self.within(start, end) if s.status != "complete")
        return _joined([Stretch(stretch.start, stretch.end, None) for stretch in wanted])

    def mark(self, new: Stretch) -> None:
        """Samples that are stored stay covered, even if the source has lost them since."""
        marked = []
        for old in self.within(new.start, new.end):
            if old.status == "recent" and new.status == "gap":
                marked.append(Stretch(old.start, old.end, "complete"))
            elif old.status == "complete" or (old.status == "recent" and new.status == "failed"):
                marked.append(old)
            else:
                marked.append(new._replace(start=old.start, end=old.end))
        stretches = self._stretches
        before = [s._replace(end=min(s.end, new.start)) for s in stretches if s.start < new.start]
        after = [s._replace(start=max(s.start, new.end)) for s in stretches if s.end > new.end]
        self._stretches = _joined([*before, *marked, *after])

    def save(self) -> None:
        self._warehouse.execute(
            "pull/replace_coverage",
            cluster=self._warehouse.cluster,
            signal=self.signal,
            starts=[stretch.start for stretch in self._stretches],
            ends=[stretch.end for stretch in self._stretches],
            statuses=[stretch.status for stretch in self._stretches],
            reasons=[stretch.reason for stretch in self._stretches],
        )


def _joined(stretches: list[Stretch]) -> list[Stretch]:
    joined: list[Stretch] = []
    for stretch in stretches:
        if joined and joined[-1].end == stretch.start and joined[-1][2:] == stretch[2:]:
            joined[-1] = joined[-1]._replace(end=stretch.end)
        else:
            joined.append(stretch)
    return joined


def runs_of(seen: NDArray[np.bool_], start: int) -> Iterator[tuple[int, int, bool]]:
    """Cut a flag per minute, from `start` on, into (start, end, flag)."""
    edges = [0, *(np.flatnonzero(np.diff(seen)) + 1).tolist(), len(seen)]
    for low, high in pairwise(edges):
        yield start + low, start + high, bool(seen[low])
