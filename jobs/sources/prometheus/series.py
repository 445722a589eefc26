"""Raw samples, in the one shape that every transport and file reader gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Labels = Mapping[str, str]


class Matcher(NamedTuple):
    label: str
    operator: Literal["=", "!=", "=~", "!~"]
    value: str


class Selector(NamedTuple):
    """One exact metric name, which is all that every back end accepts, and label matchers."""

    metric: str
    matchers: tuple[Matcher, ...] = ()


@dataclass(frozen=True)
class SeriesBlock:
    """Many series in flat arrays: series `i` is `offsets[i]:offsets[i + 1]`.

    A label set stands once, with `__name__` and without empty values. Each series has at least
    one sample, its times rise strictly, and it has no staleness markers.
    """

    labels: Sequence[Labels]
    offsets: NDArray[np.int64]
    times_ms: NDArray[np.int64]
    values: NDArray[np.float64]

    @classmethod
    def empty(cls) -> "SeriesBlock":
        return cls([], np.zeros(1, np.int64), np.empty(0, np.int64), np.empty(0))
