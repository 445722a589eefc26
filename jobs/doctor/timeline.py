"""Find where a store's data begins and ends, with probes that each cover little time."""

from collections.abc import Callable, Sequence

from hindsight.jobs.sources.prometheus.faults import NotOffered
from hindsight.jobs.sources.prometheus.metric_names import MetricNames
from hindsight.jobs.sources.prometheus.reader import Reader
from hindsight.jobs.sources.prometheus.series import Matcher

MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS

GLANCE_MS = 6 * MINUTE_MS  # Prometheus itself loses series that are scraped less often.
SEARCHED_MS = 1080 * DAY_MS
_LONGEST_LISTING_MS = 30 * DAY_MS  # Hosted services refuse more than 32 days.
_LONGEST_COUNT_MS = 2 * HOUR_MS
_INDEX_PRECISION_MS = 26 * HOUR_MS  # VictoriaMetrics indexes by the day.
_MOST_SPOT_CHECKS = 24


class Timeline:
    """Data is there when any of `metrics` has a sample."""

    def __init__(self, reader: Reader, metrics: Sequence[str], matchers: Sequence[Matcher]) -> None:
        self._reader, self._metrics, self._matchers = reader, metrics, matchers
        self._names = MetricNames(reader.connection)

    def newest(self, end_ms: int) -> int | None:
        """Within a minute after the last sample before `end_ms`; `end_ms` if that is recent."""
        if self._has_data(end_ms - GLANCE_MS, end_ms):
            return end_ms
        edge = self._last_listed(end_ms)
        if edge is None:
            return None
        for high in range(edge, edge - _INDEX_PRECISION_MS, -_LONGEST_COUNT_MS):
            if self._has_data(low := high - _LONGEST_COUNT_MS, high):
                return _last_with(self._has_data, low, high, MINUTE_MS)
        return None

    def oldest(self, newest_ms: int) -> int:
        """The earliest time at which data was seen, to within a hundredth of its age."""
        ages = [2**power * 2 * MINUTE_MS for power in range(20)]
        seen = max((age for age in ages if self._is_kept(newest_ms - age)), default=0)
        unseen = 2 * seen or ages[0]
        while unseen - seen > max(MINUTE_MS // 2, seen // 100):
            age = (seen + unseen) // 2
            seen, unseen = (age, unseen) if self._is_kept(newest_ms - age) else (seen, age)
        return newest_ms - seen

    def spot_checks(self, start_ms: int, end_ms: int) -> dict[int, bool]:
        """Whether there is data at each of some evenly spread times."""
        count = min(_MOST_SPOT_CHECKS, (end_ms - start_ms) // GLANCE_MS)
        times = (start_ms + (2 * i + 1) * (end_ms - start_ms) // (2 * count) for i in range(count))
        return {time: self._has_data_at(time) for time in times}

    def _is_kept(self, time_ms: int) -> bool:
        try:
            return self._has_data_at(time_ms)
        except NotOffered:  # A server may refuse times outside its retention.
            return False

    def _has_data_at(self, time_ms: int) -> bool:
        return time_ms > GLANCE_MS and self._has_data(time_ms - GLANCE_MS, time_ms)

    def _has_data(self, start_ms: int, end_ms: int) -> bool:
        count = self._reader.label_sets
        return any(count(name, (), self._matchers, start_ms, end_ms) for name in self._metrics)

    def _is_listed(self, start_ms: int, end_ms: int) -> bool:
        """True too where the server cannot tell."""
        names = self._names.between(start_ms // 1000, end_ms // 1000)
        return names is None or not names.isdisjoint(self._metrics)

    def _last_listed(self, end_ms: int) -> int | None:
        for high in range(end_ms, end_ms - SEARCHED_MS, -_LONGEST_LISTING_MS):
            if self._is_listed(low := high - _LONGEST_LISTING_MS, high):
                return _last_with(self._is_listed, low, high, HOUR_MS)
        return None


def _last_with(has_data: Callable[[int, int], bool], low: int, high: int, precision: int) -> int:
    """Bisect a span that has data for the end of it."""
    while high - low > precision:
        middle = (low + high) // 2
        low, high = (middle, high) if has_data(middle, high) else (low, middle)
    return high
