"""Print the ledger's window: all its rows for programs, a summary for people."""

from typing import Any, NamedTuple

from hindsight.analysis.units import format_duration, format_instant, plural
from hindsight.jobs.rows import print_rows, print_table
from hindsight.jobs.settings import RowFormat
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.price_settings import PriceSettings

_PARTS = {
    "capacity": "capacity",
    "reserved": "  reserved",
    "requested": "  requested",
    "used_within": "    used, up to the request",
    "idle": "    idle",
    "unmeasured": "    unmeasured",
    "unallocated": "  unallocated",
    "stranded": "    stranded",
    "unschedulable": "    cordoned or unready",
    "burst": "burst, above the request",
    "used": "used in all",
    "daemonset_requested": "requested by DaemonSets",
}
_ONLY_ON_NODES = ("capacity", "reserved", "unallocated", "stranded", "unschedulable")
_MEAN_UNITS = {"core-hours": "cores", "GiB-hours": "GiB", "GPU-hours": "GPUs"}
_MOST_TEAMS = 10
_NO_PRICE = ("assumed", None)

Row = dict[str, Any]


class _Scale(NamedTuple):
    """A window of minutes, such as a snapshot's, has totals near zero, so it shows means."""

    hours: float
    currency: str

    def unit(self, name: str) -> str:
        return name if self.hours >= 1 else _MEAN_UNITS.get(name, f"{name}/hour")

    def number(self, total: float | None, missing: str = "unknown") -> str:
        return missing if total is None else f"{total / min(self.hours, 1):z,.2f}"


def print_ledger(run: Run, prices: PriceSettings, row_format: RowFormat) -> None:
    """Call it after `waste`, on the same connection."""
    warehouse, window = run.warehouse, run.window
    if row_format != "table":
        print_rows(warehouse.relation("ledger/window_rows"), row_format)
        return
    print(
        f"{format_instant(window.start)} to {format_instant(window.end)} "
        f"({format_duration(window.end - window.start)})"
    )
    totals, sources = warehouse.rows("ledger/summary"), warehouse.rows("ledger/price_sources")
    currency = next((row["currency"] for row in sources if row["currency"]), prices.currency)
    scale = _Scale((window.end - window.start).total_seconds() / 3600, currency)
    for on_nodes, title in ((True, "On nodes"), (False, "On no known node")):
        if rows := [row for row in totals if row["on_nodes"] == on_nodes]:
            _print_parts(title, rows, scale)
    all_priced = bool(sources) and all(row["price_source"] not in _NO_PRICE for row in sources)
    _print_teams(warehouse.rows("teams/summary"), scale, with_money=all_priced)
    if sources:
        print("", *_price_notes(run, sources, prices, scale.hours), sep="\n")


def _print_parts(title: str, resources: list[Row], scale: _Scale) -> None:
    on_nodes = resources[0]["on_nodes"]
    whole = "capacity" if on_nodes else "requested"
    has_money = any(row["capacity_cost"] is not None for row in resources)
    lines = []
    for part, label in _PARTS.items():
        if not on_nodes and part in _ONLY_ON_NODES:
            continue
        cells = [label if on_nodes else label.removeprefix("  ")]
        for row in resources:
            has_share = row[part] is not None and row[whole]
            cells += [scale.number(row[part]), f"{row[part] / row[whole]:.1%}" if has_share else ""]
        if has_money:
            costs = [cost for row in resources if (cost := row[f"{part}_cost"]) is not None]
            cells.append(scale.number(sum(costs) if costs else None))
        lines.append(cells)
    names = [name for row in resources for name in (scale.unit(row["unit"]), "share")]
    _print_figures([title, *names, *([scale.unit(scale.currency)] if has_money else [])], lines)


def _print_teams(rows: list[Row], scale: _Scale, *, with_money: bool) -> None:
    columns = {"cpu": scale.unit("core-hours"), "idle_cpu": "idle"}
    columns |= {"memory": scale.unit("GiB-hours"), "idle_memory": "idle"}
    if with_money:
        columns |= {
            "own_cost": scale.unit(scale.currency),
            "idle_cost": "idle",
            "total_cost": "with shares",
        }
    teams = [row for row in rows if row["is_team"]]
    if not teams:
        return
    lines = [
        [
            row["team"],
            *(scale.number(row[name], "unknown" if row["is_team"] else "") for name in columns),
        ]
        for row in teams[:_MOST_TEAMS] + rows[len(teams) :]
    ]
    _print_figures(["Team", *columns.values()], lines)
    if len(teams) > _MOST_TEAMS:
        print(f"These are the largest {_MOST_TEAMS} of {len(teams):,} teams; see team_costs.")


def _print_figures(names: list[str], lines: list[list[str]]) -> None:
    """A table whose columns after the first are set to the right."""
    widths = [max(len(line[i]) for line in [names, *lines]) if i else 0 for i in range(len(names))]
    head, *body = (list(map(str.rjust, line, widths)) for line in [names, *lines])
    print()
    print_table(head, body)


def _price_notes(run: Run, sources: list[Row], prices: PriceSettings, hours: float) -> list[str]:
    priced = [row for row in sources if row["price_source"] not in _NO_PRICE]
    cure = "Import prices for their instance types, or give --cpu-price and --memory-price."
    if not priced:
        return [f"No prices are known for the nodes, so no money is shown. {cure}"]
    named = ", ".join(f"{row['price_source']} ({plural(row['nodes'], 'node')})" for row in priced)
    notes = [
        f"Prices: {named}. Cost is the machines alone: no disks, network or control plane.",
        "Idle requests are a saving on paper. Money is saved only when a node goes.",
    ]
    if unpriced := sum(row["nodes"] for row in sources if row not in priced):
        notes.append(f"The money leaves out {plural(unpriced, 'node')} with no price. {cure}")
    if prices.committed_spend:
        cash = run.warehouse.row("ledger/above_commitment", per_hour=prices.committed_spend)["cost"]
        notes.append(
            f"{prices.committed_spend * hours:,.2f} {prices.currency} is committed in this window "
            f"({prices.committed_spend:,.2f} an hour), and {cash:,.2f} was spent above that. "
            "Any greater saving is freed capacity, not cash."
        )
    return notes
