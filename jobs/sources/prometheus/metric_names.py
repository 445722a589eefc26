"""Which metrics had series in a span, read from the server's index and not from its samples."""

from functools import cached_property

from hindsight.jobs.sources.prometheus import query_api
from hindsight.jobs.sources.prometheus.connection import Connection

_MOST_NAMES = 100_000  # Where VictoriaMetrics cuts the list without a word.
_BEFORE_PROMETHEUS = 1_000_000_000  # September 2001, in Unix seconds.


class MetricNames:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def between(self, first_second: int, last_second: int) -> set[str] | None:
        """In lower case, and perhaps too many. None where the server's list cannot be trusted."""
        names = self._listed(first_second, last_second) if self._heeds_time else None
        if not isinstance(names, list) or len(names) >= _MOST_NAMES:
            return None
        return {str(name).lower() for name in names}

    @cached_property
    def _heeds_time(self) -> bool:
        """Some back ends list only recent names, whatever the span; so also for one long ago."""
        return self._listed(_BEFORE_PROMETHEUS, _BEFORE_PROMETHEUS + 60) == []

    def _listed(self, first_second: int, last_second: int) -> object:
        form = [("start", str(first_second)), ("end", str(last_second)), *self._connection.demands]
        return query_api.look_up(self._connection, "label/__name__/values", form)
