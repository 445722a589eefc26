"""Print the ledger's window: all its rows for programs, a summary for people."""

from typing import Any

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
_TEAM_AMOUNTS = {
    "cpu": "core-hours",
    "idle_cpu": "idle",
    "memory": "GiB-hours",
    "idle_memory": "idle",
}
_MOST_TEAMS = 10
_NO_PRICE = ("assumed", None)

Row = dict[str, Any]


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
    for on_nodes, title in ((True, "On nodes"), (False, "On no known node")):
        if rows := [row for row in totals if row["on_nodes"] == on_nodes]:
            _print_parts(title, rows, currency)
    all_priced = bool(sources) and all(row["price_source"] not in _NO_PRICE for row in sources)
    _print_teams(warehouse.rows("teams/summary"), currency if all_priced else None)
    if sources:
        print("", *_price_notes(run, sources, prices), sep="\n")


def _print_parts(title: str, rows: list[Row], currency: str) -> None:
    amounts = {(row["part"], row["resource"]): row["amount"] for row in rows}
    units = dict(sorted({(row["resource"], row["unit"]) for row in rows}, key=_gpu_last))
    whole = "capacity" if rows[0]["on_nodes"] else "requested"
    has_money = any(row["cost"] is not None for row in rows)
    lines = []
    for part, label in _PARTS.items():
        if whole != "capacity" and part in _ONLY_ON_NODES:
            continue
        cells = []
        for resource in units:
            amount, total = amounts.get((part, resource)), amounts.get((whole, resource))
            share = f"{amount / total:.1%}" if amount is not None and total else ""
            cells += [_number(amount), share]
        if has_money:
            costs = [row["cost"] for row in rows if row["part"] == part and row["cost"] is not None]
            cells.append(_number(sum(costs) if costs else None))
        lines.append([label if whole == "capacity" else label.removeprefix("  "), *cells])
    names = [name for unit in units.values() for name in (unit, "share")]
    _print_figures([title, *names, *([currency] if has_money else [])], lines)


def _gpu_last(resource_and_unit: tuple[str, str]) -> tuple[bool, str]:
    return resource_and_unit[0] == "gpu", resource_and_unit[0]


def _print_teams(rows: list[Row], currency: str | None) -> None:
    columns = dict(_TEAM_AMOUNTS)
    if currency:
        columns |= {"own_cost": currency, "idle_cost": "idle", "total_cost": "with shares"}
    teams = [row for row in rows if row["is_team"]]
    if not teams:
        return
    lines = [
        [
            row["team"],
            *(_number(row[name], "unknown" if row["is_team"] else "") for name in columns),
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


def _number(value: float | None, missing: str = "unknown") -> str:
    return missing if value is None else f"{value:z,.2f}"


def _price_notes(run: Run, sources: list[Row], prices: PriceSettings) -> list[str]:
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
        hours = (run.window.end - run.window.start).total_seconds() / 3600
        cash = run.warehouse.row("ledger/above_commitment", per_hour=prices.committed_spend)["cost"]
        notes.append(
            f"{prices.committed_spend * hours:,.2f} {prices.currency} is committed in this window "
            f"({prices.committed_spend:,.2f} an hour), and {cash:,.2f} was spent above that. "
            "Any greater saving is freed capacity, not cash."
        )
    return notes
