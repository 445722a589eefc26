"""The whole job: read the sources that are given, analyse what is stored, and publish it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hindsight.jobs import flags
from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError, NotEnoughData, SourceError
from hindsight.jobs.recommend.explain import explain_workloads
from hindsight.jobs.recommend.recommend import recommend
from hindsight.jobs.run_settings import Stages
from hindsight.jobs.settings import DatabaseSettings, WindowSettings
from hindsight.jobs.warehouse.database import Warehouse, open_warehouse
from hindsight.jobs.warehouse.runs import Notes, Run, Window, analysis_window, recorded_run
from hindsight.jobs.waste.waste import waste
from hindsight.queries import identifier
from hindsight.reports import folder
from hindsight.reports.page import page_content, render_page
from hindsight.reports.parquet import write_parquet
from hindsight.reports.results import FAILED, RESULT_TABLES, SKIPPED, Results
from hindsight.reports.workloads import shown_workloads


def check_out(out: Path) -> None:
    try:
        folder.check_writable(out)
    except OSError as error:
        raise InputError(
            f"cannot write a report into {out}: {error.strerror or error}. "
            "Give --out a folder that you may write to; it is made if it is missing."
        ) from None


def run(database: DatabaseSettings, stages: Stages, out: Path) -> None:
    """Raises SourceError, after publishing what is stored, if a source failed."""
    check_out(out)
    has_source = bool(stages.prometheus.prometheus) or stages.kubernetes.given
    settings = dict(flags.recorded(*vars(stages).values()))
    asked = _pinned(stages.window) if stages.prometheus.prometheus else stages.window
    with open_warehouse(database, "create" if has_source else "update") as warehouse:
        with Notes() as notes:
            failures = list(_read_sources(warehouse, stages, asked))
            window = _window(warehouse, asked, failures)
        if warehouse.synthetic:
            settings["synthetic"] = True
        earlier = [*(FAILED + failure for failure in failures), *notes.messages]
        with recorded_run(warehouse, "run", window, settings, earlier) as current:
            _analyse(current, stages)
        _publish(warehouse, Results(warehouse.rows, current.run_id), out)
        if stages.pull.keep and not failures:  # Last, so that the ledger has every hour.
            from hindsight.jobs.pull.prune import prune

            prune(warehouse, stages.pull.keep)
    if failures:
        raise SourceError(" ".join(failures))


def _pinned(window: WindowSettings) -> WindowSettings:
    """Read the clock once, so that the pull and the analyses mean the same by --since."""
    if window.since is None or window.end:
        return window
    this_minute = datetime.now(UTC).replace(second=0, microsecond=0)
    return replace(window, end=this_minute + timedelta(minutes=1))


def _read_sources(warehouse: Warehouse, stages: Stages, window: WindowSettings) -> Iterator[str]:
    """Yields each failure. Prometheus comes first, because it may name the cluster."""
    if stages.prometheus.prometheus:
        from hindsight.jobs.pull.pull import pull

        try:
            pull(warehouse, stages.prometheus, window, stages.labels, stages.pull, stages.state)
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


def _analyse(current: Run, stages: Stages) -> None:
    with _stage("recommender"):
        recommend(current, stages.recommender, stages.recommend, stages.teams)
    # The packing must not take an earlier run's recommendations for this one's.
    _clear_unless_written(current, "recommendations")
    with _stage("capacity ledger"):
        waste(current, stages.prices, stages.teams, stages.ledger, stages.audit)
    if workloads := shown_workloads(current.warehouse.rows, current.run_id):
        with _stage("explainer"):
            explain_workloads(current, stages.recommender, stages.recommend, workloads)
    if stages.sweep.sweep is not False:
        from hindsight.jobs.replay.default_sweep import default_sweep

        with _stage("sweep"):
            taints = stages.audit.startup_taint
            default_sweep(current, stages.sweep, stages.prices, stages.teams, taints)
    for table in RESULT_TABLES:
        _clear_unless_written(current, table)


@contextmanager
def _stage(name: str) -> Iterator[None]:
    log.info("Running the %s.", name)
    try:
        yield
    except NotEnoughData as reason:
        log.warning("The %s%s%s", name, SKIPPED, reason)


def _clear_unless_written(current: Run, table: str) -> None:
    """A result table shows the latest computation. Earlier ones stay in `history`."""
    current.warehouse.connection.execute(
        f"DELETE FROM main.{identifier(table)} "
        f"WHERE NOT EXISTS (FROM history.{identifier(table)} WHERE run_id = ?)",
        [current.run_id],
    )


def _publish(warehouse: Warehouse, results: Results, out: Path) -> None:
    content = page_content(results)
    with folder.publishing(out) as draft:
        files = write_parquet(warehouse.connection, results, draft)
        (draft / folder.PAGE).write_text(render_page(content, files), encoding="utf-8")
    print(f"\n{content['summary']}\n\nReport: {out / folder.PAGE}")
