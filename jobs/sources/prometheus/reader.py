"""Read raw samples from any back end, by the fastest transport that it offers."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Protocol

from hindsight.jobs.console import log
from hindsight.jobs.errors import SourceError
from hindsight.jobs.sources.prometheus import query_api
from hindsight.jobs.sources.prometheus.connection import Connection, TimedOut
from hindsight.jobs.sources.prometheus.export import Export
from hindsight.jobs.sources.prometheus.faults import NotOffered, TooLarge
from hindsight.jobs.sources.prometheus.promql import label_name, selector_text
from hindsight.jobs.sources.prometheus.range_selectors import RangeSelectors
from hindsight.jobs.sources.prometheus.remote_read import RemoteRead
from hindsight.jobs.sources.prometheus.series import Matcher, Selector, SeriesBlock
from hindsight.jobs.sources.prometheus.settings import PrometheusSettings


class _Transport(Protocol):
    name: str

    def probe(self) -> None:
        """Raise SourceError unless the server offers it."""

    def read(self, selectors: Sequence[Selector], start_ms: int, end_ms: int) -> SeriesBlock: ...


class Reader:
    """Thread-safe. See `faults` for what its errors ask of the caller."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.name = connection.name
        self.concurrency = connection.settings.concurrency
        self._lock = threading.Lock()
        _greet(connection)
        self._transport = _choose_transport(connection)

    @property
    def transport(self) -> str:
        return self._transport.name

    def read(
        self, selectors: Sequence[Selector], start_ms: int, end_ms: int, thin_ms: int = 0
    ) -> SeriesBlock:
        """Exactly the stored samples in [start, end). The label sets are shared: do not edit.

        With `thin_ms`, samples within a run of one value may be left out, as long as its first
        and last two stay, and no step comes to be longer than that.
        """
        selectors = list(dict.fromkeys(selectors))
        if not selectors or start_ms >= end_ms:
            return SeriesBlock.empty()
        transport = self._transport
        try:
            if isinstance(transport, RemoteRead):
                return transport.read(selectors, int(start_ms), int(end_ms), thin_ms)
            return transport.read(selectors, int(start_ms), int(end_ms))
        except NotOffered as refusal:
            if self.connection.settings.transport != "auto" or transport.name == "range":
                raise
            cause = str(refusal).removesuffix(" Use --transport range.")
        fallback = RangeSelectors(self.connection)
        block = fallback.read(selectors, int(start_ms), int(end_ms))
        with self._lock:
            if self._transport is transport:
                self._transport = fallback
                log.info("Changing to range selectors, which are slower, because %s", cause)
        return block

    def label_sets(
        self,
        metric: str,
        by: Sequence[str],
        matchers: Sequence[Matcher],
        start_ms: int,
        end_ms: int,
    ) -> list[tuple[dict[str, str], int]]:
        """How many series there are for each value of the labels `by`, counted by the server."""
        victoria = self.connection.is_victoria or self.transport == Export.name
        selector = selector_text(Selector(metric, tuple(matchers)), victoria)
        seconds = max(1, -(-(end_ms - start_ms) // 1000))
        names = ",".join(label_name(name, victoria) for name in dict.fromkeys(by))
        expression = f"count by ({names}) (count_over_time({selector}[{seconds}s]))"
        found = query_api.instant_query(self.connection, expression, end_ms - 1)
        return [(labels, int(count)) for labels, count in found if 0 < count < float("inf")]


@contextmanager
def open_reader(settings: PrometheusSettings) -> Iterator[Reader]:
    with closing(Connection(settings)) as connection:
        yield Reader(connection)


def _greet(connection: Connection) -> None:
    """Fail early, and for good, if the server is not there or does not let us in."""
    try:
        # It names a metric, since Azure refuses a query that does not.
        query_api.send_query(connection, "count(hindsight_probe)", int(time.time()) * 1000)
    except SourceError as error:
        # Google refuses parameters that it does not know, where the others pass over them.
        if isinstance(error, NotOffered) and any(n in str(error) for n, _ in connection.demands):
            connection.demands = ()
            _greet(connection)
        elif isinstance(error, TimedOut) or not isinstance(error, TooLarge):
            raise SourceError(str(error)) from None


def _choose_transport(connection: Connection) -> _Transport:
    fast: list[_Transport] = [RemoteRead(connection), Export(connection)]
    for transport in fast:
        if transport.name == connection.settings.transport:
            try:
                transport.probe()
            except NotOffered:
                raise SourceError(
                    f"{connection.name} does not offer --transport {transport.name}, or a proxy "
                    "in front of it does not let it through. Use --transport auto."
                ) from None
            return transport
    for transport in fast if connection.settings.transport == "auto" else ():
        try:
            transport.probe()
        except SourceError:
            continue
        return transport
    return RangeSelectors(connection)
