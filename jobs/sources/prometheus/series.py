"""Raw samples, in the one shape that every transport and file reader gives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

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
    def of(cls, series: Iterable[tuple[Labels, ArrayLike, ArrayLike]]) -> "SeriesBlock":
        """Build one from (labels, times, values), in any order, with repeats or in pieces."""
        pieces: dict[frozenset[tuple[str, str]], list[tuple[ArrayLike, ArrayLike]]] = {}
        for labels, times, values in series:
            key = frozenset(pair for pair in labels.items() if pair[1])
            pieces.setdefault(key, []).append((times, values))
        names, all_times, all_values = [], [np.empty(0, np.int64)], [np.empty(0)]
        for key, parts in pieces.items():
            joined = np.concatenate([np.asarray(part[0], np.int64) for part in parts])
            distinct, first = np.unique(joined, return_index=True)
            if len(distinct):
                names.append(dict(key))
                all_times.append(distinct)
                all_values.append(np.concatenate([np.asarray(p[1], float) for p in parts])[first])
        offsets = np.cumsum([len(part) for part in all_times], dtype=np.int64)
        return cls(names, offsets, np.concatenate(all_times), np.concatenate(all_values))
