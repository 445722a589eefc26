"""Fill `advice` and `workload_patterns`."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from hindsight.analysis.units import DAY_US, format_duration, format_instant, plural, to_micros
from hindsight.analysis.workload import Workload
from hindsight.jobs.advice.containers import by_workload, read_containers
from hindsight.jobs.advice.evidence import Evidence
from hindsight.jobs.advice.rows import Row, advice_row, advise_workload, pattern_row
from hindsight.jobs.advice.settings import AdviceSettings
from hindsight.jobs.advice.surroundings import read_surroundings
from hindsight.jobs.advice.usage import Usage
from hindsight.jobs.console import log
from hindsight.jobs.errors import NotEnoughData
from hindsight.jobs.phrases import some_of
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.teams import prepare_teams
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.price_settings import PriceSettings


def advise(
    run: Run,
    settings: AdviceSettings,
    teams: TeamSettings,
    prices: PriceSettings,
    *,
    experiment: bool = False,
) -> None:
    """Starts from this run's back-test, if it has one.

    A `run` is steadied only by earlier `run`s, and an `experiment` by any earlier advice.
    """
    warehouse, start_us, end_us = run.warehouse, *map(to_micros, (run.window.start, run.window.end))
    prepare_teams(warehouse, teams)
    containers = read_containers(warehouse, start_us, end_us)
    if not containers:
        raise NotEnoughData(
            "there is no container in the window to advise on. Add usage with `hindsight pull` "
            "or `hindsight import`, or widen the window."
        )
    # Usage may end before the window does, as when a snapshot was taken later.
    sampled = warehouse.row("advice/sampled_until", start_us=start_us, end_us=end_us)["end_us"]
    end_us = sampled or end_us
    workloads = by_workload(containers, end_us)
    usage = Usage(warehouse, start_us, end_us, [not container.ended for container in containers])
    evidence = Evidence(run, settings, usage, containers, experiment=experiment)
    surroundings = read_surroundings(run, prices, workloads.keys())
    advised = [advise_workload(evidence, own, surroundings[w]) for w, own in workloads.items()]
    members = [(one, container) for one in advised for container in one.containers]
    above = usage.shares_above(
        {c.id: request for one, c in members if (request := one.sizings(c)["cpu"].request)}
    )
    rows = [advice_row(evidence, one, c, above.get(c.id)) for one, c in members]
    with warehouse.transaction():
        run.store_rows("advice", rows)
        run.store_rows(
            "workload_patterns", [pattern_row(evidence, one) for one in advised if one.running]
        )
    _warn(evidence, rows, to_micros(run.window.end) - end_us)
    _warn_of_old_requests(run, end_us)
    _warn_of_idle_rules(settings, workloads)


def _warn(evidence: Evidence, rows: Sequence[Row], unsampled_us: int) -> None:
    young = [
        row for row in rows if row["status"] == "not enough data" and row["pattern"] != "ended"
    ]
    if young:
        names = some_of(f"{r['namespace']}/{r['workload']}/{r['container']}" for r in young)
        log.warning(
            f"There is not enough data to advise on {plural(len(young), 'container')} ({names}). "
            f"Each needs {format_duration(evidence.settings.min_history)} of samples; add "
            "history, or lower --min-history."
        )
    if not evidence.back_tested and any(row["method"] for row in rows):
        log.warning(
            "There is no back-test, so the advice follows KRR's rule and its risk is unknown. "
            "Add history, so that the back-test can run."
        )
    if (unsampled := timedelta(microseconds=unsampled_us)) > timedelta(days=1):
        log.warning(
            f"The samples end {format_duration(unsampled)} before the window does, so the advice "
            "is that old. Pull newer usage."
        )


def _warn_of_old_requests(run: Run, end_us: int) -> None:
    tested = run.warehouse.row("advice/tested_until", run_id=run.run_id)["end_time"]
    if tested and end_us - to_micros(tested) > DAY_US:
        log.warning(
            f"The back-test stops at {format_instant(tested)}, so the advice holds requests of "
            "that time against today's sizes and peaks. For advice as of then, give --end."
        )


def _warn_of_idle_rules(settings: AdviceSettings, workloads: Collection[Workload]) -> None:
    used = {rule for w in workloads for rule in settings.rules_for(w.namespace, w.name)}
    if unused := [rule for rule in settings.profile_for if rule not in used]:
        log.warning(
            f"These --profile-for rules match no workload: {some_of(unused)}. Check their "
            "spelling; a workload is written NAMESPACE/WORKLOAD."
        )
