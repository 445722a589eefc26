"""The two passes over a batch of samples, as tasks. Each takes one resource.

A container with many pods is spread over several batches, whose results are joined.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hindsight.analysis.learning.krr import krr_requests
from hindsight.analysis.learning.samples import Samples
from hindsight.analysis.learning.schedule import Schedule, Whole
from hindsight.analysis.learning.scores import Tuning
from hindsight.analysis.learning.sketch import Census, censuses
from hindsight.analysis.learning.tally import Cells, Marks
from hindsight.analysis.vpa.buckets import Resource
from hindsight.analysis.vpa.histogram import FOREVER

Contender = str | Tuning  # A method by its `name_of`, or VPA under other flags.


class Piece(NamedTuple):
    places: Whole  # Of its containers, among all that are tested.
    samples: Samples
    schedule: Schedule


class Studied(NamedTuple):
    resource: Resource
    places: Whole
    krr: Whole
    is_warm: NDArray[np.bool_]
    censuses: list[Census]

    def joined(self, other: "Studied") -> "Studied":
        return self._replace(
            krr=np.maximum(self.krr, other.krr),
            is_warm=self.is_warm | other.is_warm,
            censuses=list(map(Census.joined, self.censuses, other.censuses)),
        )


def study(piece: Piece) -> Studied:
    places, samples, schedule = piece
    krr = krr_requests(samples, schedule.moments_us)
    is_warm = samples.first_us(FOREVER)[:, None] + schedule.warm_up_us <= schedule.moments_us
    return Studied(samples.resource, places, krr, is_warm, censuses(samples, schedule))


class Scoring(NamedTuple):
    piece: Piece
    requests: dict[Contender, Whole]  # Of the piece's containers alone.


class Scored(NamedTuple):
    resource: Resource
    places: Whole
    marks: dict[Contender, Marks]

    def joined(self, other: "Scored") -> "Scored":
        marks = {name: own.joined(other.marks[name]) for name, own in self.marks.items()}
        return self._replace(marks=marks)


def score(task: Scoring) -> Scored:
    places, samples, schedule = task.piece
    cells = Cells(samples, schedule)
    marks = {name: cells.marks(own) for name, own in task.requests.items()}
    return Scored(samples.resource, places, marks)


_Part = TypeVar("_Part", Studied, Scored)


def joined(parts: Iterable[_Part]) -> Iterator[_Part]:
    """Those of the same containers must follow each other, resource by resource."""
    latest: dict[Resource, _Part] = {}
    for part in parts:
        held = latest.get(part.resource)
        if held and np.array_equal(held.places, part.places):
            part = held.joined(part)
        elif held:
            yield held
        latest[part.resource] = part
    yield from latest.values()
