"""What the nodes really did: launches and removals, their causes, and what set them off."""

import math
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from markupsafe import Markup

from hindsight.reports import charts
from hindsight.reports.capacity import step_hours
from hindsight.reports.figures import Figure
from hindsight.reports.results import Results, Row
from hindsight.reports.wording import length, number, share

# In the order in which they are stacked: what a threshold controls comes first.
CAUSES = {
    "consolidation": ("Consolidation", "used"),
    "expiry": ("Expiry", "idle"),
    "drift": ("Drift or upgrade", "stranded"),
    "spot_interruption": ("Spot interruption", "reserved"),
    "unknown": ("Unknown", "unmeasured"),
}


def content(results: Results, node_days: float, most_rows: int) -> dict[str, Any]:
    """`node_days` is the time in which any node was seen."""
    groups = sorted(results.table("churn_groups"), key=lambda row: -row["removals"])
    return {
        "groups": groups,
        "figures": _figures(results, groups, node_days) if groups else [],
        "chart": _chart(results, step_hours(results)),
        "step": timedelta(hours=step_hours(results)),
        "workloads": results.rows("churn_workloads", most=most_rows),
        "episodes": results.rows("churn_episodes", most=most_rows),
        "cycles": results.table("churn_cycles"),
    }


def _figures(results: Results, groups: Sequence[Row], days: float) -> list[Figure]:
    def total(column: str) -> int:
        return sum(row[column] or 0 for row in groups)

    def count(label: str, amount: int, note: str) -> Figure:
        daily = f"{number(amount / days)} a day" if days >= 1 else ""
        return Figure(label, f"{amount:,}", "", daily, note, "plain")

    removals, undone = total("removals"), total("removals_undone")
    fixed = total("expiry") + total("drift") + total("spot_interruption")
    seconds = results.row("churn_lifetime")["seconds"]
    lived = (
        f"Those that went again lived {length(timedelta(seconds=seconds))}, as a median."
        if seconds
        else ""
    )
    moved = count("Pods moved", total("pods_moved"), "Ended by a removal, and made again.")
    if any(row["pods_moved"] is None for row in groups):
        moved = Figure(moved.label, note="It takes the pods that ran on the nodes.")
    second = f"{share(undone, removals)} of the removals" if removals else ""
    return [
        count("Nodes launched", total("launches"), lived),
        count(
            "Nodes removed", removals, f"No threshold controls {fixed:,} of them." if fixed else ""
        ),
        count("Removals undone", undone, "A launch followed soon after.")._replace(second=second),
        moved,
    ]


def _chart(results: Results, hours: int) -> Markup | None:
    seconds = 3600 * hours
    first = int(results.start.timestamp()) // seconds
    places = range(first, math.ceil(results.end.timestamp() / seconds))
    rows = results.rows("churn_steps", seconds=seconds)
    if not rows or len(places) < 3:
        return None
    counts = {(row["cause"], row["step"]): row["removals"] for row in rows}
    lows, traces = [0.0] * len(places), []
    for cause, (_, paint) in CAUSES.items():
        highs = [low + counts.get((cause, n), 0) for low, n in zip(lows, places, strict=True)]
        if highs != lows:
            traces.append(charts.Trace(paint, "area", highs, lows))
            lows = highs
    steps = charts.Steps(first * seconds, seconds, len(places))
    return charts.time_chart(steps, traces, unit="nodes", about="Removals over time, by cause")
