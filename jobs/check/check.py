"""Hold a finished run against limits. What is unknown never passes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from hindsight.jobs.check.measures import MEASURES, Measure, Row, Subject
from hindsight.jobs.check.settings import EVERY_TEAM, CheckSettings, Exemption, Limit
from hindsight.jobs.chosen_run import chosen_run, run_before
from hindsight.jobs.console import log
from hindsight.jobs.errors import suggest
from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.warehouse.database import Warehouse, open_warehouse
from hindsight.reports.stages import FAILED

Status = Literal["pass", "fail", "unknown", "exempt"]

_LEAST_COVERAGE = 0.5  # Unless --min-coverage says how little will do.
_ROUNDING = 1e-9


class Verdict(NamedTuple):
    check: str
    team: str | None
    measure: str
    status: Status
    value: float | None = None
    limit: float | None = None
    unit: str | None = None
    detail: str = ""
    cluster: str = ""

    @property
    def breaks_build(self) -> bool:
        return self.status in ("fail", "unknown")


@dataclass(frozen=True)
class _Stored:
    run: Row
    workloads: Sequence[Row]

    def subject(
        self, team: str | None, exemptions: Sequence[Exemption], before: "_Stored | None" = None
    ) -> Subject:
        kept: list[Row] = []
        exempt: list[Row] = []
        for row in self.workloads:
            if team is None or (row["team"] == team and not row["shared"]):
                (exempt if any(_covers(each, row) for each in exemptions) else kept).append(row)
        earlier = before.subject(team, exemptions) if before else None
        return Subject(self.run, team, kept, exempt, earlier)


def check(database: DatabaseSettings, asked: int | None, settings: CheckSettings) -> list[Verdict]:
    with open_warehouse(database, "read") as warehouse:
        verdicts = _verdicts(warehouse, chosen_run(warehouse, asked), settings)
        return [each._replace(cluster=warehouse.cluster) for each in verdicts]


def _verdicts(warehouse: Warehouse, run_id: int, settings: CheckSettings) -> list[Verdict]:
    earlier = run_before(warehouse, run_id)
    stored, before = _read(warehouse, run_id), _read(warehouse, earlier) if earlier else None
    limits, exemptions = settings.limits(), list(_in_force(settings.exemptions(), stored))
    teams = sorted({row["team"] for row in stored.workloads if not row["shared"]})
    verdicts = list(_of_the_run(stored.run, limits))
    for limit in _for_each_team(limits, teams):
        own = [each for each in exemptions if each.check in (None, limit.check)]
        subject = stored.subject(limit.team, own, before)
        unjudged = Verdict(limit.check, limit.team, "all", "unknown", limit=limit.value)
        if subject.exempt and not subject.workloads:
            verdicts.append(unjudged._replace(status="exempt", detail=_exempted(own, subject)))
        elif limit.team is not None and limit.team not in teams:
            hint = suggest(limit.team, teams)
            verdicts.append(unjudged._replace(detail=f"The run has no such team.{hint}"))
        else:
            verdicts.extend(_judged(limit, each) for each in MEASURES[limit.check](subject))
    return verdicts


def _read(warehouse: Warehouse, run_id: int) -> _Stored:
    return _Stored(
        warehouse.row("check/run", run_id=run_id), warehouse.rows("check/workloads", run_id=run_id)
    )


def _covers(exemption: Exemption, workload: Row) -> bool:
    name, subject = f"{workload['namespace']}/{workload['workload']}", exemption.subject
    return subject in (EVERY_TEAM, workload["team"]) or (
        "/" in subject and fnmatchcase(name, subject.replace("[", "[[]"))
    )


def _exempted(exemptions: Sequence[Exemption], subject: Subject) -> str:
    days = (e.last_day for e in exemptions if any(_covers(e, row) for row in subject.exempt))
    return f"Exempt until {min(days)}."


def _in_force(exemptions: Sequence[Exemption], stored: _Stored) -> Iterator[Exemption]:
    for each in exemptions:
        if each.last_day < datetime.now(UTC).date():
            log.warning(f"The exemption {each.text} has expired. Take it out, or renew it.")
        elif not any(_covers(each, row) for row in stored.workloads):
            log.warning(f"The exemption {each.text} fits no team and no NAMESPACE/WORKLOAD.")
        else:
            log.info(f"The exemption {each.text} is in force.")
            yield each


def _of_the_run(run: Row, limits: Sequence[Limit]) -> Iterator[Verdict]:
    """No limit is met by a run that lacks a part."""
    if failures := [
        note.removeprefix(FAILED) for note in run["warnings"] if note.startswith(FAILED)
    ]:
        yield Verdict("run", None, "failures", "unknown", detail=" ".join(failures))
    coverage = run["coverage"]
    if any(limit.check == "min-coverage" for limit in limits) or coverage is None:
        return
    if coverage < _LEAST_COVERAGE:
        detail = "Most of the window has no data. Give --min-coverage if so little will do."
        yield Verdict(
            "run", None, "coverage", "unknown", coverage, _LEAST_COVERAGE, "share", detail
        )


def _for_each_team(limits: Sequence[Limit], teams: Sequence[str]) -> Iterator[Limit]:
    named = {(limit.check, limit.team) for limit in limits}
    for limit in limits:
        if limit.team != EVERY_TEAM or not teams:
            yield limit
        else:
            yield from (limit._replace(team=t) for t in teams if (limit.check, t) not in named)


def _judged(limit: Limit, measure: Measure) -> Verdict:
    value, detail = measure.value, measure.detail
    status: Status = "unknown"
    if value is not None:
        excess = limit.value - value if limit.check.startswith("min-") else value - limit.value
        if excess > _ROUNDING:
            status = "fail"
        elif excess + measure.hidden > _ROUNDING:
            detail = f"Some data is missing, so it could be up to {value + measure.hidden:,.4g}."
        else:
            status, detail = "pass", ""
    return Verdict(
        limit.check, limit.team, measure.what, status, value, limit.value, measure.unit, detail
    )
