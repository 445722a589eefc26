"""The report: a folder of pages that need no network and no server."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from markupsafe import Markup, escape

from hindsight.reports import capacity, churn
from hindsight.reports.actions import cluster_actions, curable_blockers, team_actions
from hindsight.reports.backtests import curve_chart
from hindsight.reports.changes import Changes
from hindsight.reports.figures import packing_figures
from hindsight.reports.forecasts import Forecasts
from hindsight.reports.node_groups import node_groups
from hindsight.reports.overview import Overview
from hindsight.reports.replays import Sweep, calibration_charts
from hindsight.reports.results import Row
from hindsight.reports.stages import Stage
from hindsight.reports.teams import Team, team_page, teams_of
from hindsight.reports.templating import asset, environment
from hindsight.reports.usage import Usage
from hindsight.reports.workloads import RESOURCES, Workload, read_workloads, workload_key

Page = tuple[str, str]  # A file's name and text.

_TITLES = {
    "index": "Overview",
    "teams": "Teams",
    "workloads": "Workloads",
    "capacity": "Capacity",
    "node-groups": "Node groups",
    "churn": "Churn",
    "sweep": "Sweep",
    "backtests": "Back-tests",
    "forecast": "Forecast",
    "changes": "Changes",
    "quality": "Data quality",
}
# No page grows past 5 MB, however large the cluster. Parquet has the rows that are left out.
_MOST_ROWS = 1000
_MOST_ASIDES = 50
_LIST_BYTES = 3_000_000
_DETAIL_BYTES = 1_200_000
_HOLE = Markup("<hole>")  # No name can pass for it, since names are escaped.


class Site:
    def __init__(self, overview: Overview, changes: Changes | None, usage: Usage) -> None:
        self._overview, self._changes, self._usage = overview, changes, usage
        self._results, self._costs = overview.results, overview.costs
        self._workloads = read_workloads(self._results, priced=self._costs.priced)
        self._team_totals = self._results.rows("teams", priced=self._costs.priced)
        self._teams = teams_of(self._team_totals, self._workloads)
        self._forecasts = Forecasts(self._results, priced=self._costs.priced)
        self._blockers = curable_blockers(overview)
        self.actions = cluster_actions(overview, self._workloads)
        self._pages = {workload.key: workload.page for workload in self._workloads}
        self._shared: dict[str, Any] = {
            "overview": overview,
            "changes": changes,
            "results": self._results,
            "costs": self._costs,
            "titles": _TITLES,
            "most_rows": _MOST_ROWS,
            "most_asides": _MOST_ASIDES,
            "root": "",
            "gaps": self._gaps(),
            "page_of": lambda row: self._pages.get(workload_key(row)),
            "header": cache(
                lambda page, root: Markup(self._render("header", page=page, root=root))
            ),
        }
        for name, file in (("ui", "macros.html"), ("parts", "workload-parts.html")):
            self._shared[name] = environment().get_template(file).make_module(self._shared)
        self._parts = self._shared["parts"]
        frame = self._render("workload", hole=_HOLE, root="../", page="workloads")
        self._frame = frame.split(_HOLE)

    def _gaps(self) -> list[str]:
        """Why workloads lack their figures."""
        lacking = {*self._results.failed_stages, *self._results.skipped_stages}
        stages = (Stage.RECOMMEND, Stage.EXPLAIN, Stage.ADVICE)
        return [self._results.why_missing(stage) for stage in stages if stage in lacking]

    def pages(self, files: Sequence[str]) -> Iterator[Page]:
        """`files` are the Parquet files beside them."""
        yield "report.css", asset("style.css")
        for name, content in self._sections(files):
            yield f"{name}.html", self._render(name, **content)
        yield from self._workload_lists()
        adopted: dict[str, list[Row]] = defaultdict(list)
        for row in self._changes.adopted if self._changes else ():
            adopted[row["team"]].append(row)
        for team in self._teams:
            yield from self._team_pages(team, adopted[team.name])
        for workload in self._workloads:
            if workload.row["team"] is None:
                yield self._workload_page(workload, self._detail(workload))

    def _render(self, template: str, /, **content: object) -> str:
        page = environment().get_template(f"{template}.html")
        return page.render(self._shared | {"page": template} | content)

    def _sections(self, files: Sequence[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        results, costs = self._results, self._costs
        yield "index", {"actions": self.actions}
        yield "teams", {"teams": self._teams, "totals": self._team_totals}
        yield "capacity", self._capacity()
        yield (
            "node-groups",
            {
                "figures": packing_figures(results, costs),
                "node_groups": node_groups(results, costs),
                "blockers": results.rows("blockers", priced=costs.priced, most=_MOST_ROWS),
                "findings": results.rows("findings", most=_MOST_ASIDES),
            },
        )
        yield "churn", churn.content(results, costs.savings["hours"] / 24, _MOST_ROWS)
        yield "sweep", self._sweep()
        yield "backtests", self._backtests()
        yield "forecast", {"forecasts": self._forecasts}
        yield "changes", {}
        yield "quality", {"files": files}

    def _capacity(self) -> dict[str, Any]:
        results, breakdowns = self._results, self._overview.breakdowns
        charts = {each.resource: capacity.capacity_chart(results, each) for each in breakdowns}
        return {
            "breakdowns": breakdowns,
            "capacity_charts": {resource: chart for resource, chart in charts.items() if chart},
            "stranded": results.rows("stranded"),
            "unmet_demand": results.rows("unmet_demand", most=_MOST_ASIDES),
            "set_aside": results.rows("set_aside", most=_MOST_ASIDES),
        }

    def _sweep(self) -> dict[str, Any]:
        rows, choice = self._results.rows("replays"), self._overview.headline.recommendation
        chosen = choice["scenario"] if choice and choice["verdict"] == "change" else None
        grid = [row for row in rows if row["pareto"] is not None or row["is_baseline"]]
        return {
            "sweep": Sweep(grid, self._costs, chosen) if grid else None,
            "replays": {row["scenario"]: row for row in rows},
            "calibration_charts": calibration_charts(self._results),
        }

    def _backtests(self) -> dict[str, Any]:
        scores, curve = map(self._results.table, ("backtests", "backtest_vpa_curve"))
        charts = {resource: curve_chart(resource, scores, curve) for resource in RESOURCES}
        return {"scores": scores, "curve": curve, "charts": charts}

    def _workload_lists(self) -> Iterator[Page]:
        rows = (self._parts.row(each, each.page, True) for each in self._workloads)
        sheets = list(_batches(rows, _LIST_BYTES))
        names = ["workloads.html", *(f"workloads-{n + 1}.html" for n in range(1, len(sheets)))]
        patterns = Counter(filter(None, (each.row["pattern"] for each in self._workloads)))
        idle = [each.row for each in self._workloads if each.row["removal_candidate"]]
        boosts = [c.boost for each in self._workloads for c in each.containers.values() if c.boost]
        asides = {
            "patterns": patterns.most_common(),
            "idle": sorted(idle, key=lambda row: -(row["removal_saving"] or row["held_cpu"] or 0)),
            "boosts": sorted(boosts, key=lambda row: -(row["request_inflation_millicores"] or 0)),
        }
        for name, sheet in zip(names, sheets, strict=True):
            yield name, self._render("workloads", rows=sheet, sheets=names, sheet=name, **asides)

    def _detail(self, workload: Workload) -> Markup:
        plots = {
            (name, resource): self._usage.plot(workload, container, resource)
            for name, container in workload.containers.items()
            for resource in RESOURCES
        }
        detail: Markup = self._parts.detail(workload, plots)
        return detail

    def _workload_page(self, workload: Workload, detail: Markup) -> Page:
        before, between, after = self._frame
        main = self._parts.page(workload, detail)
        return workload.page, f"{before}{escape(workload.name)}{between}{main}{after}"

    def _team_pages(self, team: Team, adopted: list[Row]) -> Iterator[Page]:
        """Its own page holds the charts of as many workloads as fit, and those of its actions."""
        actions = team_actions(self._overview, team.workloads, self._blockers)
        needed = {action.anchor for action in actions}
        details: list[tuple[Workload, Markup]] = []
        size = 0
        for workload in team.workloads:
            detail = self._detail(workload)
            yield self._workload_page(workload, detail)
            size += len(detail.encode())
            if size <= _DETAIL_BYTES or workload.slug in needed:
                details.append((workload, detail))
        here = {workload.slug for workload, _ in details}
        rows = (
            self._parts.row(
                each, f"#{each.slug}" if each.slug in here else f"../{each.page}", False
            )
            for each in team.workloads
        )
        content = {
            "team": team,
            "actions": actions,
            "rows": next(_batches(rows, _LIST_BYTES)),
            "details": details,
            "adopted": adopted,
            "forecasts": self._forecasts.charted(self._forecasts.of("team", team.name), 2),
        }
        yield team_page(team.name), self._render("team", **content)


def _batches(rows: Iterable[Markup], most_bytes: int) -> Iterator[list[Markup]]:
    """At least one, though it be empty."""
    batch: list[Markup] = []
    size = 0
    for row in rows:
        if batch and size + len(row.encode()) > most_bytes:
            yield batch
            batch, size = [], 0
        batch.append(row)
        size += len(row.encode())
    yield batch
