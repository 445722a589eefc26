"""The first screen's words: a headline, four figures, and how far to trust them."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Literal, NamedTuple

from hindsight.analysis.units import plural
from hindsight.reports.capacity import Breakdown
from hindsight.reports.costs import Costs
from hindsight.reports.results import Results, Row
from hindsight.reports.wording import HOUR_UNITS, RESOURCE_NAMES, length, number, share, span

_IN_A_SENTENCE = {"cpu": "CPU", "memory": "memory"}
_WELL_MEASURED = 0.95
_IDLE = "Idle requests, on paper"
_PAPER = "No saving by itself: money is saved only when a node goes."


class Figure(NamedTuple):
    label: str
    value: str = "Unknown"
    unit: str = ""
    second: str = ""
    note: str = ""
    tone: Literal["plain", "saving", "paper", "unknown"] = "plain"


class Caveat(NamedTuple):
    topic: str
    text: str
    sound: bool


def _unknown(label: str, why: str) -> Figure:
    return Figure(label, note=why, tone="unknown")


def _cpu_and_memory(breakdowns: Sequence[Breakdown]) -> list[Breakdown]:
    return [each for each in breakdowns if each.resource in _IN_A_SENTENCE]


def headline(breakdowns: Sequence[Breakdown]) -> list[str]:
    """A sentence for CPU, and one for memory."""
    sentences = []
    for each in _cpu_and_memory(breakdowns):
        name, totals = _IN_A_SENTENCE[each.resource], each.totals
        unsure = (totals["unmeasured"] or 0) > (1 - _WELL_MEASURED) * (totals["requested"] or 0)
        used = "used at least" if unsure else "used"
        if each.on_nodes:
            text = f"Pods requested {share(totals['requested'], totals['capacity'])} of the {name}"
            if each.used is not None:
                text += f" and {used} {share(each.used, totals['capacity'])}"
        elif each.idle is not None and totals["requested"]:
            text = f"{share(each.idle, totals['requested'])} of the requested {name} sat idle"
        elif amount := each.used or totals["requested"]:
            verb = "used" if each.used else "requested"
            text = f"Pods {verb} {number(amount)} {HOUR_UNITS[each.resource]} of {name}"
        else:
            continue
        if sentences and sentences[0].startswith("Pods "):
            text = text.replace("Pods ", "They ")
        sentences.append(f"{text}.")
    return sentences


def figures(results: Results, breakdowns: Sequence[Breakdown], costs: Costs) -> list[Figure]:
    measured = _cpu_and_memory(breakdowns)
    used = _hours("Used", {each.resource: each.used for each in measured}, "No usage is known.")
    idle = _hours(
        _IDLE,
        {each.resource: each.idle for each in measured},
        "It takes both requests and usage.",
    )
    if idle.tone != "unknown":
        idle = idle._replace(note=_PAPER, tone="paper")
    if not costs.sources:
        requested = {each.resource: each.totals["requested"] or None for each in measured}
        return [
            _hours("Requested", requested, "No requests are known."),
            used,
            idle,
            _unknown("Cost and saving", "It takes nodes, and the pods that ran on them."),
        ]
    if costs.priced and idle.tone != "unknown" and costs.savings["idle_cost"] is not None:
        idle = _money(_IDLE, costs.savings["idle_cost"], costs, _PAPER, "paper")
    return [
        _bill(costs) if costs.priced else _capacity(results),
        _saving(results, costs, recommended=False),
        _saving(results, costs, recommended=True),
        idle,
    ]


def _hours(label: str, amounts: dict[str, float | None], why_unknown: str) -> Figure:
    known = [(number(v), HOUR_UNITS[resource]) for resource, v in amounts.items() if v is not None]
    if not known:
        return _unknown(label, why_unknown)
    return Figure(label, *known[0], "".join(f"and {value} {unit}" for value, unit in known[1:]))


def _capacity(results: Results) -> Figure:
    rows = [row for row in results.rows("capacity_totals") if row["capacity"] is not None]
    amounts: dict[str, float | None] = {
        resource: sum(row["capacity"] for row in rows if row["resource"] == resource) or None
        for resource in _IN_A_SENTENCE
    }
    figure = _hours("Capacity of the nodes", amounts, "")
    return figure._replace(note="Too few prices are known, so no money is shown.")


def _money(
    label: str, amount: float, costs: Costs, note: str, tone: Literal["plain", "saving", "paper"]
) -> Figure:
    of_bill = f"{share(amount, costs.total)} of the cost" if tone != "plain" else None
    second = " · ".join(filter(None, (of_bill, costs.monthly(amount))))
    return Figure(label, costs.money(amount), "", second, note, tone)


def _bill(costs: Costs) -> Figure:
    note = f"From {costs.origin}. Leaves out disks, network and the control plane."
    return _money("Cost of the nodes", costs.total, costs, note, "plain")


def _saving(results: Results, costs: Costs, *, recommended: bool) -> Figure:
    prefix, requests = ("recommended_", "VPA’s") if recommended else ("", "today’s")
    label = f"{'Saving' if costs.priced else 'Freed'} with {requests} requests"
    saving = costs.savings[f"{prefix}saving"]
    if saving is None:
        if results.settings.get("packing") is False:
            return _unknown(label, "Packing was turned off with --no-packing.")
        return _unknown(label, "No hour could be packed; see Node groups and Data quality.")
    note = (
        "The same packing, with VPA’s target as every container’s request."
        if recommended
        else "A feasible packing of the same pods, at each hour’s peak."
    )
    tone: Literal["plain", "saving"] = "saving" if saving >= 0 else "plain"
    if saving < 0:
        label, note = f"Extra for {requests} requests", "Requests should rise, on balance."
    if not costs.priced:
        freed = abs(costs.savings[f"{prefix}freed_node_hours"] or 0)
        ran = f"{share(freed, costs.savings['node_hours'])} of those that ran"
        return Figure(label, number(freed), "node-hours", ran, note, tone)
    if results.settings.get("committed-spend"):
        cash = costs.money(abs(costs.savings[f"{prefix}cash_saving"]))
        note += f" Given your committed spend, {cash} of it is cash."
    return _money(label, abs(saving), costs, note, tone)


def summary(results: Results, headline: Sequence[str], shown: Sequence[Figure]) -> str:
    """The first screen, for a terminal."""
    window = span(results.start, results.end)
    lines = [f"{'Synthetic data, ' * results.synthetic}{window}", *headline]
    width = max(len(figure.label) for figure in shown)
    for figure in shown:
        value = " ".join(filter(None, (figure.value, figure.unit)))
        more = figure.second or figure.note
        lines.append(f"  {figure.label:{width}}  {value}{f'  ({more})' if more else ''}")
    return "\n".join(lines).replace("’", "'").replace(" · ", ", ")


def caveats(
    results: Results, breakdowns: Sequence[Breakdown], costs: Costs, coverage: Sequence[Row]
) -> Iterator[Caveat]:
    yield _history(results, breakdowns)
    yield _measurement(_cpu_and_memory(breakdowns))
    seconds = (results.end - results.start).total_seconds()
    if holes := [row for row in coverage if row["stored_seconds"] < _WELL_MEASURED * seconds]:
        stored = (f"{row['signal']} for {share(row['stored_seconds'], seconds)}" for row in holes)
        yield Caveat("Coverage", f"Prometheus gave {' and '.join(stored)} of the window.", False)
    if costs.sources:
        yield from _node_caveats(results, breakdowns, costs)


def _history(results: Results, breakdowns: Sequence[Breakdown]) -> Caveat:
    """Of the time that has data, which may be far less than the window."""
    hours = (row["hours"] for each in breakdowns for row in (each.totals, each.aside) if row)
    seen = timedelta(minutes=round(60 * max(hours, default=0))) or results.end - results.start
    if seen >= timedelta(days=7):
        return Caveat("History", f"{length(seen)} of data, enough for weekly peaks.", True)
    if seen >= timedelta(days=1):
        return Caveat("History", f"Only {length(seen)}, so a weekly peak may be missing.", False)
    text = f"Only {length(seen)}, which misses daily peaks. Do not resize anything from it."
    return Caveat("History", text, False)


def _measurement(breakdowns: Sequence[Breakdown]) -> Caveat:
    if all(each.used is None for each in breakdowns):
        return Caveat("Usage", "None is known, so nothing can be called idle.", False)
    requested = [each for each in breakdowns if each.totals["requested"]]
    if not requested:
        return Caveat("Requests", "None are known, so nothing can be called idle.", False)
    shares = {
        _IN_A_SENTENCE[each.resource]: 1
        - (each.totals["unmeasured"] or 0) / each.totals["requested"]
        for each in requested
    }
    known = " and ".join(f"{share(part, 1)} of requested {name}" for name, part in shares.items())
    return Caveat("Usage", f"Measured for {known}.", min(shares.values()) >= _WELL_MEASURED)


def _node_caveats(
    results: Results, breakdowns: Sequence[Breakdown], costs: Costs
) -> Iterator[Caveat]:
    savings, window = costs.savings, results.end - results.start
    if (seen := timedelta(hours=savings["hours"])) < _WELL_MEASURED * window:
        text = f"Known for only {length(seen)} of the window. Costs and savings are for that time."
        yield Caveat("Nodes", text, False)
    if over := [RESOURCE_NAMES[each.resource] for each in breakdowns if each.parts["free"] < -1e-9]:
        text = f"{' and '.join(over)} requests exceed allocatable: finished pods may be counted."
        yield Caveat("Requests", text, False)
    if unpriced := sum(row["nodes"] for row in costs.sources if row["price_source"] is None):
        yield Caveat("Prices", f"None for {plural(unpriced, 'node')}, left out of costs.", False)
    if inferred := savings["inferred_groups"]:
        text = f"{inferred:,} inferred from shape and taints, for lack of node labels."
        yield Caveat("Node groups", text, False)
    if savings["saving"] is None:
        return
    text = "Feasible hour by hour if every pod may move; an autoscaler may save less."
    if unpacked := savings["unpacked_node_hours"]:
        text += f" {share(unpacked, savings['node_hours'])} of node-hours could not be packed."
    if savings["unseen"]:
        text += " The data does not show all constraints."
    yield Caveat("Packing", text, not (unpacked or savings["unseen"]))
