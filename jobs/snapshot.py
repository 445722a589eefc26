"""Read the API server and metrics-server into the warehouse, once or at an interval."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime

from hindsight.analysis.units import format_duration, format_instant, plural
from hindsight.jobs.console import log
from hindsight.jobs.errors import HindsightError, InputError, SourceError
from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.sources.kubernetes.api import ApiServer, NoAccess
from hindsight.jobs.sources.kubernetes.objects import store_listing
from hindsight.jobs.sources.kubernetes.poll import MANIFESTS, Poll, poll
from hindsight.jobs.sources.kubernetes.settings import KubernetesSettings, PollSettings
from hindsight.jobs.warehouse.database import Locked, Warehouse, open_warehouse
from hindsight.jobs.warehouse.stretches import settle

_SECONDS_BETWEEN_MANIFESTS = 300
_MOST_WAITING_POLLS = 30
_SECONDS_TO_WAIT_FOR_DATABASE = 5


def take_snapshot(warehouse: Warehouse, settings: KubernetesSettings) -> None:
    """One poll. Raises SourceError, after storing what came, if that was less than was asked."""
    with closing(ApiServer(settings)) as server:
        found = poll(server, with_manifests=True, after_gap=False)
    _store(warehouse, [found])
    _conclude(found)


def snapshot(
    database: DatabaseSettings, cluster: KubernetesSettings, polling: PollSettings
) -> None:
    with closing(ApiServer(cluster)) as server:
        if polling.every:
            _Watch(server, database, polling).run()
            return
        found = poll(server, with_manifests=True, after_gap=False)
    _store_when_free(database, [found])
    _conclude(found)


def _conclude(found: Poll) -> None:
    log.info("%s", _summary(found))
    for warning in found.warnings:
        log.warning("%s", warning)
    if found.shortfalls:
        raise SourceError(" ".join(found.shortfalls))


def _summary(found: Poll) -> str:
    counts = found.objects.counts()
    nodes, pods, measured = (counts.get(kind, 0) for kind in ("Node", "Pod", "PodMetrics"))
    others = sum(counts.get(resource.kind, 0) for resource in MANIFESTS)
    return (
        f"Snapshot of {format_instant(found.listing.seen_at)}: {plural(nodes, 'node')}, "
        f"{plural(pods, 'pod')} ({measured:,} with usage)"
        + (f" and {plural(others, 'manifest')}." if others else ".")
    )


def _store(warehouse: Warehouse, polls: list[Poll]) -> None:
    warehouse.refuse_demo()
    with warehouse.transaction():
        for found in polls:
            _refuse_another_cluster(warehouse, found)
            store_listing(warehouse, found.objects, "snapshot", found.listing, found.whole_kinds)
        settle(warehouse)


def _refuse_another_cluster(warehouse: Warehouse, found: Poll) -> None:
    """The current context changes with one command, and two clusters would mix unnoticed."""
    held = {row["uid"] for row in warehouse.rows("kubernetes/cluster_identity")}
    namespaces = (item["metadata"] for item in found.objects.of("Namespace"))
    seen = {metadata.get("uid") for metadata in namespaces if metadata["name"] == "kube-system"}
    if held and seen and held != seen:
        raise InputError(
            f"{warehouse.settings.db} holds snapshots of another cluster: its kube-system "
            "namespace has another uid. Check --context, or give each cluster its own --db."
        )


def _store_when_free(database: DatabaseSettings, polls: list[Poll]) -> None:
    """A poll cannot be taken again, so it is worth waiting for a reader to finish."""
    deadline = time.monotonic() + _SECONDS_TO_WAIT_FOR_DATABASE
    while time.monotonic() < deadline:
        if _store_unless_locked(database, polls):
            return
        time.sleep(0.2)
    with open_warehouse(database, "create") as warehouse:
        _store(warehouse, polls)


def _store_unless_locked(database: DatabaseSettings, polls: list[Poll]) -> bool:
    with suppress(Locked), open_warehouse(database, "create") as warehouse:
        _store(warehouse, polls)
        return True
    return False


class _Watch:
    """Polls until its time is up or a signal comes. The database is closed between polls."""

    def __init__(
        self, server: ApiServer, database: DatabaseSettings, polling: PollSettings
    ) -> None:
        assert polling.every
        self._server, self._database = server, database
        self._interval = polling.every.total_seconds()
        self._duration = polling.for_.total_seconds() if polling.for_ else math.inf
        self._waiting: list[Poll] = []
        self._said: set[str] = set()
        self._manifests_due = 0.0
        self._after_gap = self._stopping = self._may_interrupt = False
        self._polls = self._failed = self._short = 0
        self._last_fault = ""
        log.info("Polling %s every %s. Ctrl-C stops.", server.name, format_duration(polling.every))

    def run(self) -> None:
        with self._signals():
            with suppress(KeyboardInterrupt):
                self._poll_on_schedule()
            if self._waiting:
                _store_when_free(self._database, self._waiting)
        log.info("Stored %s.", plural(self._polls - self._failed, "poll"))
        if self._failed or self._short:
            raise SourceError(
                f"of {plural(self._polls, 'poll')}, {self._failed:,} left a gap and "
                f"{self._short:,} gave less than was asked. The last cause: {self._last_fault}"
            )

    def _poll_on_schedule(self) -> None:
        started, tick = time.monotonic(), 0
        while tick * self._interval < self._duration:
            with self._interruptible():
                time.sleep(max(0, started + tick * self._interval - time.monotonic()))
                self._poll(is_last=(tick + 1) * self._interval >= self._duration)
            self._store_waiting()
            # A poll that overran is not made up for with a burst.
            tick = max(tick + 1, int((time.monotonic() - started) / self._interval))

    def _poll(self, *, is_last: bool) -> None:
        with_manifests = is_last or time.monotonic() >= self._manifests_due
        try:
            found = poll(self._server, with_manifests=with_manifests, after_gap=self._after_gap)
        except HindsightError as error:
            if self._polls == 0 and isinstance(error, NoAccess | InputError):
                raise
            self._polls += 1
            self._after_gap = True
            self._note_gap(datetime.now(UTC), str(error))
            return
        self._waiting.append(found)
        self._polls += 1
        self._after_gap = False
        if with_manifests:
            self._manifests_due = time.monotonic() + _SECONDS_BETWEEN_MANIFESTS
        if found.shortfalls:
            self._short += 1
            self._last_fault = found.shortfalls[0]
        self._warn_once(*found.warnings, *found.shortfalls)

    def _store_waiting(self) -> None:
        if not self._waiting or _store_unless_locked(self._database, self._waiting):
            for found in self._waiting:
                log.info("%s", _summary(found))
            self._waiting.clear()
            return
        self._warn_once(
            f"Another program has {self._database.db} open, so polls wait in memory, up to "
            f"{_MOST_WAITING_POLLS} of them. Close it to let them in."
        )
        if len(self._waiting) > _MOST_WAITING_POLLS:
            lost = self._waiting.pop(0)
            self._waiting[0].listing = replace(self._waiting[0].listing, after_gap=True)
            self._manifests_due = 0.0
            self._note_gap(lost.listing.seen_at, "the database stayed locked. Close its reader.")

    def _note_gap(self, moment: datetime, cause: str) -> None:
        self._failed += 1
        self._last_fault = cause
        log.warning("The poll of %s is a gap: %s", format_instant(moment), cause)

    def _warn_once(self, *warnings: str) -> None:
        for warning in warnings:
            if warning not in self._said:
                self._said.add(warning)
                log.warning("%s", warning)

    @contextmanager
    def _signals(self) -> Iterator[None]:
        """A signal cuts waiting and reading short, but lets a write finish."""

        def stop(*_: object) -> None:
            self._stopping = True
            if self._may_interrupt:
                self._may_interrupt = False
                raise KeyboardInterrupt

        before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        self._may_interrupt = True
        try:
            if self._stopping:
                raise KeyboardInterrupt
            yield
        finally:
            self._may_interrupt = False
