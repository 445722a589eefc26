"""A fleet's report: each cluster's standing, and its teams across clusters."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import duckdb

from hindsight import queries
from hindsight.analysis.units import plural
from hindsight.reports import folder
from hindsight.reports.figures import Figure, Tone
from hindsight.reports.headline import Headline
from hindsight.reports.overview import Overview
from hindsight.reports.results import Results, Row
from hindsight.reports.summaries import aligned, markdown_table, markdown_text
from hindsight.reports.teams import team_page
from hindsight.reports.templating import environment
from hindsight.reports.wording import UNKNOWN, money, number

_TABLES = ("fleet_clusters", "fleet_team_clusters", "fleet_teams")
_MONEY: dict[str, tuple[str, Tone]] = {
    "cost_per_month": ("Cost of the nodes", "plain"),
    "idle_cost_per_month": ("Waste: idle requests", "paper"),
    "saving_per_month": ("Can really be saved", "saving"),
}
_STALE_AFTER = timedelta(hours=12)  # More than a night's job takes, and less than a missed night.
_STALE = "Old figures: the window ends over 12 hours before the fleet's latest."


@dataclass(frozen=True)
class Standing:
    cluster: Row
    teams: Sequence[Row] = field(default_factory=list)

    @classmethod
    def failed(cls, name: str, problem: str) -> "Standing":
        return cls({"cluster": name, "status": "failed", "problem": problem, "caveats": []})

    @property
    def name(self) -> str:
        return str(self.cluster["cluster"])

    @property
    def status(self) -> str:
        return str(self.cluster["status"])


def standing_of(name: str, results: Results) -> Standing:
    """With the figures of the cluster's own first screen."""
    overview = Overview(results)
    costs = overview.costs
    hours = costs.savings["hours"] or (results.end - results.start).total_seconds() / 3600
    priced = costs.priced and costs.monthly(0) is not None

    def monthly(amount: float | None) -> float | None:
        return costs.monthly(amount) if priced else None

    def mean(amount: float | None) -> float | None:
        return None if amount is None else amount / hours

    shared = {"cluster": name, "currency": costs.currency if priced else None}
    cluster = shared | {
        "status": "incomplete" if results.failures else "done",
        "problem": " ".join(results.failures) or None,
        **{key: results.run[key] for key in ("run_id", "window_start", "window_end", "coverage")},
        "nodes": mean(sum(row["node_hours"] for row in costs.sources) or None),
        "cost_per_month": monthly(costs.total),
        "idle_cost_per_month": monthly(costs.savings["idle_cost"]),
        **(_saving(overview.headline) if priced else {}),
    }
    teams = [
        shared
        | {"team": row["team"], "cost_per_month": monthly(row["total_cost"])}
        | {"idle_cost_per_month": monthly(row["idle_cost"])}
        | {
            f"{resource}_{part}_{unit}": mean(row[f"{resource}_{part}"])
            for resource, unit in (("cpu", "cores"), ("memory", "gib"))
            for part in ("allocated", "idle")
        }
        for row in results.rows("teams", priced=priced)
        if row["is_team"]
    ]
    return Standing(cluster | {"caveats": list(_caveats(overview, teams))}, teams)


def _caveats(overview: Overview, teams: Sequence[Row]) -> Iterator[str]:
    """What bends a total, in the same words for all clusters, so that a page can group them."""
    costs, doubted = overview.costs, {each.topic for each in overview.caveats if not each.sound}
    if overview.results.synthetic:
        yield "Synthetic data."
    if not costs.sources:
        yield "In no total of money: no nodes are known."
    elif not costs.priced:
        yield "In no total of money: prices are only assumed."
    elif costs.monthly(0) is None:
        yield "In no total of money: nodes were seen for under a day."
    elif "Prices" in doubted or costs.assumed:
        yield "Rough costs: some nodes have no real price."
    if not teams:
        yield "In no team's total: nothing could be charged to a team."
    if "Usage" in doubted:
        yield "Idle figures are too low: the usage of over 5% of the requests is unknown."


def _saving(headline: Headline) -> Row:
    if (saving := headline.saving_per_month) is None:
        return {}
    trust = headline.trust
    return {"saving_per_month": saving, "saving_is_rough": not (trust and trust[1])}


def create_tables(connection: duckdb.DuckDBPyConnection, standings: Sequence[Standing]) -> None:
    import pyarrow as pa

    connection.execute(queries.load("fleet/tables"))
    clusters = list(_with_staleness([each.cluster for each in standings]))
    teams = [row for each in standings for row in each.teams]
    for table, rows in zip(_TABLES, (clusters, teams), strict=False):
        schema = connection.table(table).to_arrow_table().schema
        connection.from_arrow(pa.Table.from_pylist(rows, schema)).insert_into(table)


def _with_staleness(clusters: Sequence[Row]) -> Iterator[Row]:
    ends = {row["cluster"]: row["window_end"] for row in clusters if "window_end" in row}
    stale = {name for name, end in ends.items() if max(ends.values()) - end > _STALE_AFTER}
    for row in clusters:
        yield row | {"caveats": [_STALE] * (row["cluster"] in stale) + row["caveats"]}


class FleetReport:
    def __init__(self, standings: Sequence[Standing]) -> None:
        with duckdb.connect() as connection:
            create_tables(connection.execute("SET TimeZone = 'UTC'"), standings)
            self._tables = {name: connection.table(name).to_arrow_table() for name in _TABLES}
        self._clusters = self._tables["fleet_clusters"].to_pylist()
        self._figures = list(_figures(self._clusters))
        self._caveats: dict[str, list[str]] = defaultdict(list)
        for row in self._clusters:
            for caveat in row["caveats"]:
                self._caveats[caveat].append(row["cluster"])

    def publish(self, links: Mapping[str, str], out: Path) -> None:
        """`links` lead to the clusters' own first pages."""
        with duckdb.connect() as connection, folder.publishing(out) as draft:
            for name, table in self._tables.items():
                path = str(draft.path(f"{name}.parquet"))
                connection.from_arrow(table).to_parquet(path, compression="zstd")
            draft.write(folder.PAGE, self._page(links))
            draft.write("summary.md", self.markdown())

    def terminal(self) -> str:
        totals = [(each.label, f"{each.value} {each.unit}", each.second) for each in self._figures]
        caveats = [f"  {text} ({', '.join(names)})" for text, names in self._caveats.items()]
        blocks = (aligned(_lines(self._clusters)), aligned(totals), caveats)
        return "".join("\n" + "\n".join(block) + "\n" for block in blocks if block)

    def markdown(self) -> str:
        failures = (
            f"> **{markdown_text(row['cluster'])}, {row['status']}.** {markdown_text(problem)}"
            for row in self._clusters
            if (problem := row["problem"])
        )
        totals = [
            (each.label, f"{each.value} {each.unit}", f"{each.second}. {each.note}".strip(". "))
            for each in self._figures
        ]
        caveats = "\n".join(
            f"- ▲ **{markdown_text(', '.join(names))}.** {text}"
            for text, names in self._caveats.items()
        )
        blocks = ["## hindsight: the fleet", *failures]
        blocks += [markdown_table([("Figure", "Amount", "Note"), *totals]), caveats]
        return "\n\n".join(filter(None, [*blocks, markdown_table(_lines(self._clusters))])) + "\n"

    def _page(self, links: Mapping[str, str]) -> str:
        team_pages = defaultdict(list)
        for row in self._tables["fleet_team_clusters"].to_pylist():
            page = links.get(row["cluster"], "").removesuffix(folder.PAGE)
            team_pages[row["team"], row["currency"]].append(
                (row, page and page + team_page(row["team"]))
            )
        return (
            environment()
            .get_template("fleet.html")
            .render(
                ui=environment().get_template("macros.html").make_module({}),
                links=links,
                money=_money,
                clusters=self._clusters,
                figures=self._figures,
                caveats=self._caveats,
                teams=self._tables["fleet_teams"].to_pylist(),
                team_pages=team_pages,
            )
        )


def _money(row: Row, column: str) -> str:
    return UNKNOWN if row[column] is None else money(row[column], row["currency"])


def _figures(clusters: Sequence[Row]) -> Iterator[Figure]:
    """Currencies are never added up, and each total says how many clusters it has."""
    for column, (label, tone) in _MONEY.items():
        known = [row for row in clusters if row[column] is not None]
        if not known:
            needs = "real prices and a day of nodes" + ", and the sweep" * (tone == "saving")
            yield Figure(label, note=f"No cluster has it. It takes {needs}.")
            continue
        totals: dict[str, float] = defaultdict(float)
        for row in known:
            totals[row["currency"]] += row[column]
        value = " + ".join(money(amount, currency) for currency, amount in sorted(totals.items()))
        value = value.replace("\u00a0", " ")  # A fleet's sums are too wide for a phone's card.
        scope = f"in {len(known)} of {plural(len(clusters), 'cluster')}"
        if doubted := sum(bool(row["problem"] or row["caveats"]) for row in known):
            scope += f", {doubted} with a caveat"
        note = ""
        if tone == "saving":
            rough = sum(row["saving_is_rough"] for row in known)
            note = "In replays." + f" Rough, or a ceiling, in {rough} of them." * bool(rough)
        elif tone == "paper":
            note = "A saving on paper: money is saved only when a node goes."
        yield Figure(label, value, "a month", scope, note, tone)


def _lines(clusters: Sequence[Row]) -> Iterator[tuple[str, ...]]:
    yield "Cluster", "Status", "Nodes", "Cost a month", "Idle", "Can be saved"
    for row in clusters:
        amounts = (_money(row, column) for column in _MONEY)
        yield row["cluster"], row["status"], number(row["nodes"]), *amounts
