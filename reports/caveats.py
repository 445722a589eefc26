"""How far to trust the first screen."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from hindsight.analysis.units import plural
from hindsight.reports.capacity import WELL_KNOWN, Breakdown
from hindsight.reports.costs import Costs
from hindsight.reports.results import Results, Row
from hindsight.reports.stages import NO_REQUEST, NO_SPOT_PRICE
from hindsight.reports.wording import IN_A_SENTENCE, RESOURCE_NAMES, length, share


class Caveat(NamedTuple):
    topic: str
    text: str
    sound: bool = False


def caveats(
    results: Results, breakdowns: Sequence[Breakdown], costs: Costs, coverage: Sequence[Row]
) -> Iterator[Caveat]:
    """`breakdowns` are those of CPU and memory."""
    if breakdowns:
        yield _history(breakdowns)
    yield (measurement := _measurement(breakdowns))
    if measurement.topic == "Usage" and any(w.startswith(NO_REQUEST) for w in results.warnings):
        yield Caveat("Requests", "Unknown for some workloads, which count as used and never idle.")
    seconds = (results.end - results.start).total_seconds()
    if holes := [row for row in coverage if row["stored_seconds"] < WELL_KNOWN * seconds]:
        stored = (f"{row['signal']} for {share(row['stored_seconds'], seconds)}" for row in holes)
        yield Caveat("Coverage", f"Prometheus gave {' and '.join(stored)} of the window.")
    if costs.sources:
        yield from _of_nodes(results, breakdowns, costs)
        yield from _of_prices(results, costs)
    if breakdowns:
        yield from _of_pods(results, breakdowns[0], costs)


def _history(breakdowns: Sequence[Breakdown]) -> Caveat:
    """Of the time that has data, which may be far less than the window. Peaks take usage."""
    rows = [row for each in breakdowns for row in (each.totals, each.aside) if row]
    hours, measured = (max(row[name] for row in rows) for name in ("hours", "measured_hours"))
    what = "data"
    if 0 < measured < WELL_KNOWN * hours:
        hours, what = measured, "usage"
    seen = timedelta(seconds=round(3600 * hours))
    text = f"{length(seen)} of {what}"
    if seen >= timedelta(days=7):
        return Caveat("History", f"{text}, with weekly peaks.", sound=True)
    if seen >= timedelta(days=1):
        return Caveat("History", f"Only {text}, so a weekly peak may be missing.")
    text += ", which misses daily peaks"
    return Caveat("History", f"Only {text}. Do not resize anything from it.")


def _measurement(breakdowns: Sequence[Breakdown]) -> Caveat:
    if all(each.used is None for each in breakdowns):
        return Caveat("Usage", "None is known, so nothing can be called idle.")
    requested = [each for each in breakdowns if each.totals["requested"]]
    if not requested:
        return Caveat("Requests", "None are known, so nothing can be called idle.")
    known = " and ".join(
        f"{share(each.measured, 1)} of requested {IN_A_SENTENCE[each.resource]}"
        for each in requested
    )
    sound = all(each.measured >= WELL_KNOWN for each in requested)
    return Caveat("Usage", f"Measured for {known}.", sound)


def _of_nodes(results: Results, breakdowns: Sequence[Breakdown], costs: Costs) -> Iterator[Caveat]:
    savings, window = costs.savings, results.end - results.start
    if (seen := timedelta(hours=savings["hours"])) < WELL_KNOWN * window:
        text = f"Known for only {length(seen)} of the window. Costs and savings are for that time."
        yield Caveat("Nodes", text)
    if over := [RESOURCE_NAMES[each.resource] for each in breakdowns if each.parts["free"] < -1e-9]:
        text = f"{' and '.join(over)} requests exceed allocatable: finished pods may be counted."
        yield Caveat("Requests", text)
    if inferred := savings["inferred_groups"]:
        text = f"{inferred:,} inferred from shape and taints, for lack of node labels."
        yield Caveat("Node groups", text)


def _of_prices(results: Results, costs: Costs) -> Iterator[Caveat]:
    if unpriced := sum(row["nodes"] for row in costs.sources if row["price_source"] is None):
        yield Caveat("Prices", f"None for {plural(unpriced, 'node')}, left out of costs.")
    if costs.priced and any(each.startswith(NO_SPOT_PRICE) for each in results.warnings):
        yield Caveat("Prices", "Spot nodes cost the on-demand price here, so money is overstated.")


def _of_pods(results: Results, first: Breakdown, costs: Costs) -> Iterator[Caveat]:
    """What ran, but is not in the nodes' figures. One resource stands for all."""
    rows, name = [row for row in (first.totals, first.aside) if row], IN_A_SENTENCE[first.resource]
    demand = sum(row["demand"] for row in rows)
    placed = sum(row["demand"] for row in rows if row["on_nodes"])
    if costs.sources and placed < WELL_KNOWN * demand:
        text = f"{share(demand - placed, demand)} of their {name} is on no known node"
        yield Caveat("Pods", f"{text}, and has no cost.")
    for row in rows:
        if row["on_nodes"] and row["podless_hours"] > (1 - WELL_KNOWN) * row["hours"]:
            podless = length(timedelta(hours=row["podless_hours"]))
            yield Caveat("Pods", f"None are known for {podless}, when the nodes count as empty.")
    for row in results.rows("set_aside", most=1):
        aside = row["all_core_hours"] or 0
        if first.resource == "cpu" and demand < WELL_KNOWN * (demand + aside):
            text = f"{share(aside, demand + aside)} of their CPU is on Fargate or virtual nodes"
            yield Caveat("Pods", f"{text}, which are in no total and no cost.")
