"""Where each resource's capacity went, from `node_capacity`."""

from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from markupsafe import Markup

from hindsight.reports import charts
from hindsight.reports.results import Results, Row
from hindsight.reports.wording import RESOURCE_NAMES, UNITS

# The parts that add up to the whole, in the order in which they are stacked.
PARTS = {
    "used": ("Used", "Usage, up to each container’s request"),
    "burst": ("Burst", "Usage above the request, or with no request"),
    "idle": ("Idle", "Requested, and not used"),
    "unmeasured": ("Unmeasured", "Requested, with usage unknown"),
    "free": ("Unallocated", "Allocatable, and not requested"),
    "stranded": ("Stranded", "Unallocated, but another resource ran out first"),
    "reserved": ("Reserved", "Kept for the kubelet and the system"),
}
WELL_KNOWN = 0.95  # Less of anything is worth a caveat.


class Segment(NamedTuple):
    """A part's place on a bar, in percent."""

    part: str
    offset: float
    width: float
    amount: float
    overlaid: bool = False


def _parts(row: Row) -> dict[str, float]:
    """On nodes they add up to capacity. Burst has no place there: it borrows from the others."""
    used, burst, idle, unmeasured, unallocated, stranded, reserved = (
        row[column] or 0.0
        for column in ("used", "burst", "idle", "unmeasured", "unallocated", "stranded", "reserved")
    )
    return {
        "used": used - burst,
        "burst": 0.0 if row["on_nodes"] else burst,
        "idle": idle,
        "unmeasured": unmeasured,
        "free": unallocated - stranded,
        "stranded": stranded,
        "reserved": reserved,
    }


@dataclass(frozen=True)
class Breakdown:
    """One resource over the window, in core-hours, GiB-hours or GPU-hours."""

    resource: str
    totals: Row
    aside: Row | None  # The lesser of what lay on known nodes and what did not.

    @property
    def on_nodes(self) -> bool:
        return bool(self.totals["on_nodes"])

    @property
    def brief(self) -> bool:
        """Under an hour, cores say more than core-hours do."""
        return bool(round(self.totals["hours"], 6) < 1)

    @property
    def parts(self) -> dict[str, float]:
        return _parts(self.totals)

    @property
    def whole(self) -> float:
        return sum(self.parts.values())

    @property
    def used(self) -> float | None:
        """None, not zero, where nothing was measured."""
        measured = self.totals["used"] or self.totals["idle"]
        return self.totals["used"] if measured else None

    @property
    def idle(self) -> float | None:
        return None if self.used is None else self.totals["idle"]

    @property
    def measured(self) -> float:
        """The share of the requests whose usage is known."""
        return float(1 - (self.totals["unmeasured"] or 0) / (self.totals["requested"] or 1))

    def known(self, part: str) -> float | None:
        """A part's amount; None where the data cannot tell it."""
        if part in ("used", "burst", "idle") and self.used is None:
            return None
        column = {"free": "unallocated"}.get(part, part)
        return None if self.totals[column] is None else self.parts[part]

    def mean(self, amount: float | None) -> float | None:
        """In cores, GiB or GPUs, over the time that has data."""
        return None if amount is None else amount / self.totals["hours"]

    @property
    def segments(self) -> list[Segment]:
        sizes = {part: size for part, size in self.parts.items() if size > 0}
        scale, offset = 100 / (sum(sizes.values()) or 1), 0.0
        segments = []
        for part, size in sizes.items():
            segments.append(Segment(part, offset, size * scale, size))
            offset += size * scale
        if self.on_nodes and (burst := self.totals["burst"]):
            # It carries on from the used part, over the others, so that all usage can be seen.
            start = sizes.get("used", 0) * scale
            segments.append(Segment("burst", start, burst * scale, burst, overlaid=True))
        return segments


def breakdowns(results: Results) -> list[Breakdown]:
    """Of the nodes; or of the workloads alone, where most of them ran on no known node."""
    rows = results.rows("capacity_totals")
    found = []
    for resource in RESOURCE_NAMES:
        own = [row for row in rows if row["resource"] == resource and row["hours"]]
        own.sort(key=lambda row: (row["demand"], row["on_nodes"]), reverse=True)
        if own and (own[0]["demand"] or own[0]["capacity"]):
            aside = next((row for row in own[1:] if row["demand"] or row["capacity"]), None)
            found.append(Breakdown(resource, own[0], aside))
    return found


def step_hours(results: Results) -> int:
    """The length of a chart's steps, where its rows are hourly."""
    return -((results.start - results.end) // timedelta(hours=charts.MOST_STEPS))


def capacity_chart(results: Results, breakdown: Breakdown) -> Markup | None:
    """None where the window is too short to show any change."""
    resource = breakdown.resource
    rows = results.rows(
        "capacity_steps",
        resource=resource,
        on_nodes=breakdown.on_nodes,
        step_hours=step_hours(results),
    )
    if len(rows) < 3:
        return None
    steps, rows = charts.on_grid(rows, 3600 * step_hours(results))
    amounts = [_parts(row) if row else None for row in rows]
    lows: list[float] | list[float | None] = [0.0] * len(rows)
    traces = []
    for part in PARTS:
        highs = [
            (low or 0) + max(each[part], 0) / row["hours"] if each else None
            for low, each, row in zip(lows, amounts, rows, strict=True)
        ]
        if any(each and each[part] > 0 for each in amounts):
            traces.append(charts.Trace(part, "area", highs, lows))
        lows = highs
    if not traces:
        return None
    about = f"{RESOURCE_NAMES[resource]} over time, stacked by where it went"
    return charts.time_chart(steps, traces, unit=UNITS[resource], about=about)
