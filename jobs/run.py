"""The whole job: read the sources that are given, analyse what is stored, and publish it."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hindsight.jobs.console import log
from hindsight.jobs.errors import HindsightError, NotEnoughData, SourceError
from hindsight.jobs.recording import as_recorded
from hindsight.jobs.report import check_out, publish
from hindsight.jobs.run_settings import Stages
from hindsight.jobs.settings import DatabaseSettings, WindowSettings
from hindsight.jobs.sources.files.settings import FileSettings
from hindsight.jobs.stages import analyse
from hindsight.jobs.tasks.workers import Workers
from hindsight.jobs.warehouse.database import Warehouse, open_warehouse
from hindsight.jobs.warehouse.runs import Notes, recorded_run
from hindsight.jobs.warehouse.windows import Window, analysis_window, covered_share
from hindsight.reports.stages import FAILED


def run(database: DatabaseSettings, stages: Stages, out: Path) -> None:
    """A source's or a stage's failure is raised only after the rest is published."""
    _, failure = publish_run(database, stages, out)
    if failure:
        raise failure


def publish_run(
    database: DatabaseSettings, stages: Stages, out: Path
) -> tuple[int, HindsightError | None]:
    """Returns the run_id, and what failed on the way."""
    check_out(out)
    with Workers(stages.workers) as workers:
        return _publish_run(database, stages, out, workers)


def _publish_run(
    database: DatabaseSettings, stages: Stages, out: Path, workers: Workers
) -> tuple[int, HindsightError | None]:
    has_source = bool(stages.prometheus.prometheus) or stages.kubernetes.given
    # Where the work is done changes no result.
    settings = dict(as_recorded(*(s for s in vars(stages).values() if s is not stages.workers)))
    asked = _pinned(stages.window) if stages.prometheus.prometheus else stages.window
    is_new = not database.db.exists()
    _import_files(database, stages)
    with open_warehouse(database, "create" if has_source else "update") as warehouse:
        with Notes() as notes:
            if is_new:
                log.warning(
                    f"There was no {database.db.name}, so this run starts a NEW database. Unless "
                    "this is the first run, earlier history and results were not kept: check "
                    "where the file is stored between runs."
                )
            shortfalls = list(_read_sources(warehouse, stages, asked, workers))
            window = _window(warehouse, asked, shortfalls)
        if warehouse.synthetic:
            settings["synthetic"] = True
        earlier = [*(FAILED + shortfall for shortfall in shortfalls), *notes.messages]
        coverage = covered_share(warehouse, asked, window)
        with recorded_run(
            warehouse, "run", window, settings, earlier, coverage, workers
        ) as current:
            failures = [*map(SourceError, shortfalls), *analyse(current, stages)]
        log.info("Writing the report.")
        publish(warehouse, current.run_id, out)
        if stages.pull.keep and not failures:  # Last, so that the ledger has every hour.
            from hindsight.jobs.pull.prune import prune

            prune(warehouse, stages.pull.keep)
    return current.run_id, type(failures[0])(" ".join(map(str, failures))) if failures else None


def _import_files(database: DatabaseSettings, stages: Stages) -> None:
    if paths := stages.imports.files():
        from hindsight.jobs.importing.files import import_files

        import_files(database, paths, FileSettings(), stages.labels)


def _pinned(window: WindowSettings) -> WindowSettings:
    """Read the clock once, so that the pull and the analyses mean the same by --since."""
    if window.since is None or window.end:
        return window
    this_minute = datetime.now(UTC).replace(second=0, microsecond=0)
    return replace(window, end=this_minute + timedelta(minutes=1))


def _read_sources(
    warehouse: Warehouse, stages: Stages, window: WindowSettings, workers: Workers
) -> Iterator[str]:
    """Yields each failure. Prometheus comes first, because it may name the cluster."""
    if stages.prometheus.prometheus:
        from hindsight.jobs.pull.pull import pull

        try:
            pull(
                warehouse,
                stages.prometheus,
                window,
                stages.labels,
                stages.pull,
                stages.state,
                workers,
            )
        except SourceError as error:
            yield str(error)
    if stages.kubernetes.given:
        from hindsight.jobs.snapshot import take_snapshot

        warehouse.refuse_demo()
        try:
            take_snapshot(warehouse, stages.kubernetes)
        except SourceError as error:
            yield str(error)


def _window(warehouse: Warehouse, asked: WindowSettings, failures: list[str]) -> Window:
    """Where a failed source leaves the window empty, as much of the latest history stands in."""
    try:
        return analysis_window(warehouse, asked)
    except NotEnoughData:
        if not failures:
            raise
    length = asked.end - asked.start if asked.start and asked.end else asked.since
    try:
        window = analysis_window(warehouse, WindowSettings(since=length))
    except NotEnoughData:
        raise SourceError(
            f"{' '.join(failures)} Nothing is stored, so there is no report."
        ) from None
    log.warning(
        "Nothing is stored for the window that was asked for, so this report is of the latest "
        "history instead. Mend the source and run again."
    )
    return window
