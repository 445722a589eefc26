"""The capacity ledger: work out a window's hours, and merge them into `node_capacity`."""

from collections.abc import Collection
from dataclasses import replace

from hindsight.analysis.capacity.ledger_pods import Role
from hindsight.analysis.units import HOUR_US, format_instant, from_micros, plural, to_micros
from hindsight.jobs.console import log
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.warehouse.windows import Window
from hindsight.jobs.waste.ledger_totals import Measured, measure
from hindsight.jobs.waste.node_facts import prepare_nodes
from hindsight.jobs.waste.price_settings import PriceSettings

ROLES = {role.name.lower(): int(role) for role in Role}
_LAYOUT = ("resources", "gaps", "pods", "places", "stays", "containers", "slices", "cells", "spans")


def bounds(window: Window) -> dict[str, int]:
    """The window, as the ledger's queries take it."""
    return {"start_us": to_micros(window.start), "end_us": to_micros(window.end)}


def update_ledger(
    run: Run, prices: PriceSettings, teams: TeamSettings, startup_taints: Collection[str]
) -> Measured:
    """Leaves `node_facts` and the ledger's temporary tables for the window, and returns its totals.

    A stored hour is never replaced by one that knows less: where the window covers only part of
    what was stored, that hour is kept, or worked out anew over both.
    """
    warehouse, window = run.warehouse, run.window
    kept = warehouse.rows("ledger/kept_hours", **bounds(window))
    edges = [edge for hour in kept if not hour["pruned"] and (edge := _extended(hour, window))]
    spans = [window, *edges]
    widest = Window(min(span.start for span in spans), max(span.end for span in spans))
    prepare_nodes(replace(run, window=widest), prices, startup_taints)
    for edge in edges:
        _compute(warehouse, edge, teams)
        warehouse.execute("ledger/store_hours", kept=[])
    if edges:
        warehouse.execute("ledger/trim_node_facts", start=window.start, end=window.end)
    measured = _compute(warehouse, window, teams)
    warehouse.execute("ledger/store_hours", kept=[hour["hour_us"] for hour in kept])
    _tell_of_kept(kept)
    run.store("unmet_demand", warehouse.relation("ledger/unmet_demand", **bounds(window)))
    run.store("set_aside_nodes", warehouse.relation("ledger/set_aside_nodes"))
    return measured


def drop_working_tables(warehouse: Warehouse) -> None:
    warehouse.execute("ledger/drop_working_tables")


def _extended(stored: dict[str, int], window: Window) -> Window | None:
    """The stored part of an hour joined with the window's; None if the window adds nothing."""
    start = max(stored["hour_us"], to_micros(window.start))
    end = min(stored["hour_us"] + HOUR_US, to_micros(window.end))
    if stored["start_us"] <= start and end <= stored["end_us"]:
        return None
    return Window(
        from_micros(min(start, stored["start_us"])), from_micros(max(end, stored["end_us"]))
    )


def _compute(warehouse: Warehouse, window: Window, teams: TeamSettings) -> Measured:
    for step in _LAYOUT:
        warehouse.execute(f"ledger/{step}", team_label=teams.team_label, **bounds(window), **ROLES)
    measured = measure(warehouse, **bounds(window))
    with warehouse.lend(hour_totals=measured.by_hour):
        warehouse.execute("ledger/node_hours")
    return measured


def _tell_of_kept(kept: list[dict[str, int]]) -> None:
    if pruned := [hour["hour_us"] for hour in kept if hour["pruned"]]:
        log.warning(
            f"The samples before {format_instant(from_micros(pruned[-1] + HOUR_US))} were pruned, "
            f"so this run has no usage for them. node_capacity keeps {plural(len(pruned), 'hour')} "
            "as worked out earlier. Give a later --start to leave them out."
        )
    for hour in kept:
        if not hour["pruned"]:
            log.info(
                f"The window cuts the hour from {format_instant(from_micros(hour['hour_us']))}. "
                "node_capacity holds more of that hour than this run's results do."
            )
