"""The last few minutes of the series that matter, which is what every check looks at."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hindsight.jobs.doctor.timeline import MINUTE_MS
from hindsight.jobs.pull.dialect import Dialect
from hindsight.jobs.sources.prometheus.faults import TooLarge
from hindsight.jobs.sources.prometheus.reader import Reader
from hindsight.jobs.sources.prometheus.series import Labels, Matcher, Selector, SeriesBlock

_SPAN_MS = 11 * MINUTE_MS  # Two scrapes at the longest workable interval.


class Seen(NamedTuple):
    labels: Labels
    first_ms: int
    last_ms: int
    last_value: float
    step_ms: float | None  # The mean time between its samples.


class Survey:
    """Fetches each metric once, when a check first asks for it."""

    def __init__(
        self, reader: Reader, dialect: Dialect, matchers: Sequence[Matcher], end_ms: int
    ) -> None:
        self.dialect = dialect
        self._reader, self._matchers, self._end_ms = reader, tuple(matchers), end_ms
        self._span_ms = _SPAN_MS
        self._series: dict[str, list[Seen]] = {}

    def series(self, *metrics: str) -> list[Seen]:
        for metric in metrics:
            if metric not in self._series:
                self._series[metric] = _summarised(self._read(metric))
        return [seen for metric in metrics for seen in self._series[metric]]

    def has(self, *any_of: str) -> bool:
        """Cheaper than `series`, as the server only counts."""
        span = self._end_ms - self._span_ms, self._end_ms
        return any(
            self._series[metric]
            if metric in self._series
            else self._reader.label_sets(metric, (), self._matchers, *span)
            for metric in any_of
        )

    def pod(self, seen: Seen) -> tuple[str, str]:
        return self.dialect.namespace(seen.labels), self.dialect.pod(seen.labels)

    def _read(self, metric: str) -> SeriesBlock:
        selectors = [Selector(metric, self._matchers)]
        while True:
            try:
                return self._reader.read(selectors, self._end_ms - self._span_ms, self._end_ms)
            except TooLarge:
                if self._span_ms < 2 * MINUTE_MS:
                    raise
                self._span_ms //= 2


def _summarised(block: SeriesBlock) -> list[Seen]:
    columns = (
        block.times_ms[block.offsets[:-1]],
        block.times_ms[block.offsets[1:] - 1],
        block.values[block.offsets[1:] - 1],
        np.diff(block.offsets) - 1,
    )
    return [
        Seen(labels, first, last, value, (last - first) / steps if steps else None)
        for labels, first, last, value, steps in zip(
            block.labels, *(column.tolist() for column in columns), strict=True
        )
    ]


def twins(series: Iterable[Seen], key: Callable[[Seen], Hashable]) -> list[tuple[Seen, Seen]]:
    """Pairs with one key that were scraped side by side, and not one after the other."""
    groups = defaultdict(list)
    for seen in series:
        groups[key(seen)].append(seen)
    return [
        (one, other)
        for group in groups.values()
        for one, other in combinations(group[:8], 2)
        if one.first_ms <= other.last_ms and other.first_ms <= one.last_ms
    ]


def difference(pairs: Sequence[tuple[Seen, Seen]]) -> tuple[str, str]:
    """The label that best tells copies apart, and a phrase such as `job="a" and job="b"`."""
    one, other = (seen.labels for seen in pairs[0])
    names = sorted(name for name in {*one, *other} if one.get(name) != other.get(name))
    telling: list[str] = [name for name in ("job", "service", "metrics_path") if name in names]
    name = (telling or [name for name in names if "replica" in name] or names)[0]
    return name, " and ".join(sorted(f'{name}="{labels.get(name, "")}"' for labels in (one, other)))
