"""The daily series that are forecast."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import pyarrow as pa

from hindsight.analysis.learning.forecast import WEEK
from hindsight.analysis.tolerances import MOST_ASSUMED_SHARE
from hindsight.jobs.console import log
from hindsight.jobs.forecast.limits import Key, Limit, read_limits
from hindsight.jobs.phrases import listed
from hindsight.jobs.warehouse.runs import Run

LEAST_HOURS = 20
_MOST_DAYS = 182
_UNITS = {"cpu": "cores", "memory": "GiB", "gpu": "GPUs", "nodes": "nodes", "pods": "pods"}
_NO_REQUESTS = "No requests are known."
_NO_USAGE = "No usage is known."
# The metrics that are forecast as daily means, and why the cluster may lack each.
_MEANS = {
    "cpu_requested": _NO_REQUESTS,
    "cpu_used": _NO_USAGE,
    "memory_requested": _NO_REQUESTS,
    "memory_used": _NO_USAGE,
    "gpu_requested": None,
    "nodes": "No nodes are known.",
    "cost": "No prices are known, or too few: import them, or give --cpu-price and --memory-price.",
}


@dataclass(frozen=True)
class Series:
    key: Key
    unit: str
    days: tuple[int, ...] = ()  # Since 1970.
    values: tuple[float, ...] = ()
    limit: Limit | None = None  # With one, the values are daily peaks.
    team: str | None = None
    lacks: str | None = None  # Why it has no days.

    @property
    def current(self) -> float | None:
        last = self.values[-WEEK:]
        return sum(last) / len(last) if last else None


def read_series(run: Run, start: datetime | None) -> list[Series]:
    """Call it after the ledger and the teams' costs. It reads stored hours from `start` on."""
    limits = read_limits(run)
    rows = _read_history(run, start, limits)
    teams = {r["namespace"]: r["team"] for r in run.warehouse.rows("forecast/namespace_teams")}
    limits = dict(_fixed_capacity(rows, limits)) | limits
    series = list(_lacking(run, rows)) if rows else []
    for key, row in rows.items():
        team = {"team": key.name, "namespace": teams.get(key.name)}.get(key.scope)
        blank = Series(key, _unit(key.metric, row["currency"]), tuple(row["days"]), team=team)
        if key.metric in _MEANS and key.scope != "namespace":
            series.append(replace(blank, values=tuple(row["means"])))
        if key in limits:
            series.append(replace(blank, values=tuple(row["peaks"]), limit=limits[key]))
    if rows and (unseen := [key for key in limits if key not in rows]):
        names = listed(dict.fromkeys(f"{limits[key].name} of {key.name}" for key in unseen))
        log.warning(f"History shows no use of what {names} limits, so no date is forecast for it.")
    # A team or group that has been gone for a week has no future.
    return sorted((each for each in series if each.current != 0), key=_order)


def _read_history(
    run: Run, start: datetime | None, limits: Mapping[Key, Limit]
) -> dict[Key, dict[str, Any]]:
    warehouse, window = run.warehouse, run.window
    warehouse.execute(
        "forecast/ledger_days",
        start=start,
        end=window.end,
        least_hours=LEAST_HOURS,
        most_assumed=MOST_ASSUMED_SHARE,
    )
    warehouse.execute(
        "forecast/team_days", run_id=run.run_id, least_hours=LEAST_HOURS, **vars(window)
    )
    quotas = [
        {"namespace": key.name, "metric": key.metric} | limit._asdict()
        for key, limit in limits.items()
        if key.scope == "namespace"
    ]
    columns = pa.schema(
        (name, pa.string()) for name in ("namespace", "metric", "quota", "resource")
    )
    with warehouse.lend(quota_series=pa.Table.from_pylist(quotas, columns)):
        warehouse.execute("forecast/namespace_days", end=window.end)
    rows = warehouse.rows("forecast/series", most_days=_MOST_DAYS)
    return {Key(row["scope"], row["name"], row["metric"]): row for row in rows}


def _fixed_capacity(
    rows: Mapping[Key, Mapping[str, Any]], limits: Mapping[Key, Limit]
) -> Iterator[tuple[Key, Limit]]:
    """Where the nodes never changed and no bound says that they may, their room is the limit."""
    bounded = {key.name for key in limits if key.scope == "node_group"}
    for key, row in rows.items():
        resource, _, kind = key.metric.partition("_")
        may_grow = bool(bounded) if key.scope == "cluster" else key.name in bounded
        requested = key._replace(metric=f"{resource}_requested")
        if kind == "allocatable" and row["never_changed"] and not may_grow and requested in rows:
            yield requested, Limit("allocatable", row["peaks"][-1])


def _lacking(run: Run, rows: Mapping[Key, object]) -> Iterator[Series]:
    for metric, reason in _MEANS.items():
        if reason and (key := Key("cluster", run.warehouse.cluster, metric)) not in rows:
            yield Series(key, _unit(metric, None), lacks=reason)


def _unit(metric: str, currency: str | None) -> str:
    return _UNITS.get(metric.partition("_")[0]) or f"{currency or 'money'}/day"


def _order(series: Series) -> tuple[object, ...]:
    scope, name, metric = series.key
    place = list(_MEANS).index(metric) if series.limit is None else len(_MEANS)
    return ("cluster", "node_group", "team", "namespace").index(scope), name, place, metric
