"""The large figures: those of the first screen, and what packing would save."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Literal, NamedTuple

from hindsight.analysis.units import GIB
from hindsight.reports.capacity import WELL_KNOWN, Breakdown
from hindsight.reports.costs import Costs, per_month
from hindsight.reports.headline import Headline
from hindsight.reports.results import Results
from hindsight.reports.stages import Stage
from hindsight.reports.wording import HOUR_UNITS, IN_A_SENTENCE, UNITS, length, number, share

Tone = Literal["plain", "saving", "paper", "unknown"]

_IDLE = "Waste: idle requests"
_REAL = "Can really be saved"
_PAPER = "A saving on paper: money is saved only when a node goes."


class Figure(NamedTuple):
    label: str
    value: str = "Unknown"
    unit: str = ""
    second: str = ""
    note: str = ""
    tone: Tone = "unknown"


def figures(
    results: Results, breakdowns: Sequence[Breakdown], costs: Costs, headline: Headline
) -> list[Figure]:
    """The cost, the waste and the saving."""
    leading = [each for each in breakdowns if each.resource != "gpu"]
    idle = _idle(leading, costs, has_gpus=len(leading) < len(breakdowns))
    if not costs.sources:
        used = _totals("Used", leading, "used", "No usage is known.")
        nothing = Figure("Cost and saving", note="It takes nodes, and the pods that ran on them.")
        return [used, idle, _targets(results), nothing]
    size = _bill(costs) if costs.priced else _capacity(results, costs)
    return [size, idle, _replayed(results, costs, headline)]


def packing_figures(results: Results, costs: Costs) -> list[Figure]:
    return [_saving(results, costs, recommended=each) for each in (False, True)]


def in_money(figure: Figure, amount: float, hours: float, costs: Costs) -> Figure:
    """By the month where the time allows, so that figures of different spans can be compared."""
    during = f"in {length(timedelta(hours=hours))}"
    if (monthly := per_month(amount, hours)) is not None:
        second = " · ".join(filter(None, (figure.second, f"{costs.money(amount)} {during}")))
        return figure._replace(value=costs.money(monthly), unit="a month", second=second)
    if hours < 1:
        return figure._replace(value=costs.money(amount / hours), unit="an hour")
    return figure._replace(value=costs.money(amount), unit=during)


def with_unmeasured(idle: Figure, measured: float, what: str = "requests") -> Figure:
    """Requests with no usage may be idle too. `measured` is the share of the others."""
    if measured >= WELL_KNOWN or idle.tone == "unknown":
        return idle
    more = f"maybe more, as {share(1 - measured, 1)} of {what} are unmeasured"
    return idle._replace(second=" · ".join(filter(None, (idle.second, more))))


def _idle(breakdowns: Sequence[Breakdown], costs: Costs, *, has_gpus: bool) -> Figure:
    idle = _totals(_IDLE, breakdowns, "idle", "It takes both requests and usage.")
    if idle.tone == "unknown":
        return idle
    idle = idle._replace(note=_PAPER + " GPUs are not measured." * has_gpus, tone="paper")
    if costs.priced and costs.savings["idle_cost"] is not None:
        idle = _money(idle, costs.savings["idle_cost"], costs)
    least = min(breakdowns, key=lambda each: each.measured)
    return with_unmeasured(idle, least.measured, f"{IN_A_SENTENCE[least.resource]} requests")


def _replayed(results: Results, costs: Costs, headline: Headline) -> Figure:
    if (best := headline.best) is None:
        return _with_no_replayed_saving(results, costs, headline)
    bound = "at most " * best.row["saving_is_ceiling"]
    note = f"{best.how}, in a replay, with {best.evictions}."
    figure = Figure(_REAL, note=note, tone="saving")
    whole = "the cost" if best.priced else "those that ran"
    if not headline.is_checked:
        figure = Figure(_REAL, note=f"{note} History does not bear the replay out.", tone="plain")
        whole = "a rough replay’s total"
    if not best.priced:
        second = f"{bound}{share(best.gain, 1)} of {whole}"
        return figure._replace(value=number(best.freed), unit="node-hours", second=second)
    if best.committed > 0:
        paid = f"It frees {best.money(best.committed)} more, which is committed spend."
        figure = figure._replace(note=f"{figure.note} {paid}")
    figure = figure._replace(second=f"{bound}{share(best.cash, best.today['cost'])} of {whole}")
    return in_money(figure, best.cash, best.hours, costs)


def _with_no_replayed_saving(results: Results, costs: Costs, headline: Headline) -> Figure:
    """Only a replay that matches history can say that there is nothing to save."""
    if headline.options and headline.is_checked:
        return Figure(
            _REAL, "None", note="No change that was replayed lets a node go.", tone="plain"
        )
    if headline.options:
        why = "history does not bear the replay out"
    elif results.settings.get("sweep") is False:
        why = "--no-sweep turned the replay off"
    else:
        why = f"the sweep {'failed' if Stage.SWEEP in results.failed_stages else 'gave no figure'}"
    if (packed := _saving(results, costs, recommended=False)).tone != "saving":
        return Figure(_REAL, note=f"It is not known, since {why}.")
    note = f"If every pod may move. What an autoscaler reaches is not known, since {why}."
    return packed._replace(label="Saving, by packing", note=note, tone="plain")


def _both(
    label: str, amounts: Mapping[str, float | None], units: Mapping[str, str], why_unknown: str
) -> Figure:
    known = [(number(v), units[resource]) for resource, v in amounts.items() if v is not None]
    if not known:
        return Figure(label, note=why_unknown)
    second = "".join(f"and {value} {unit}" for value, unit in known[1:])
    return Figure(label, *known[0], second, tone="plain")


def _totals(label: str, breakdowns: Sequence[Breakdown], name: str, why_unknown: str) -> Figure:
    if any(each.brief for each in breakdowns):
        means = {each.resource: each.mean(getattr(each, name)) for each in breakdowns}
        return _both(label, means, UNITS, why_unknown)
    amounts = {each.resource: getattr(each, name) for each in breakdowns}
    return _both(label, amounts, HOUR_UNITS, why_unknown)


def _targets(results: Results) -> Figure:
    sizes = {"cpu": 1000, "memory": GIB}
    amounts = {r["resource"]: r["target"] / sizes[r["resource"]] for r in results.rows("targets")}
    figure = _both("VPA would request", amounts, UNITS, "No running container has a target.")
    return figure._replace(note=figure.note or "For the pods that ran at the window’s end.")


def _capacity(results: Results, costs: Costs) -> Figure:
    rows = [row for row in results.rows("capacity_totals") if row["capacity"] is not None]
    per, units = (costs.savings["hours"], UNITS) if costs.brief else (1, HOUR_UNITS)
    amounts = {
        resource: sum(row["capacity"] for row in rows if row["resource"] == resource) / per or None
        for resource in ("cpu", "memory")
    }
    figure = _both("Capacity of the nodes", amounts, units, "")
    return figure._replace(note="Too few prices are known, so no money is shown.")


def _money(figure: Figure, amount: float, costs: Costs, *, is_part: bool = True) -> Figure:
    of_bill = f"{share(amount, costs.total)} of the cost" if is_part else ""
    return in_money(figure._replace(second=of_bill), amount, costs.savings["hours"], costs)


def _bill(costs: Costs) -> Figure:
    note = f"From {costs.origin}. No disks, network or control plane."
    figure = Figure("Cost of the nodes", note=note, tone="plain")
    return _money(figure, costs.total, costs, is_part=False)


def _saving(results: Results, costs: Costs, *, recommended: bool) -> Figure:
    prefix, requests = ("recommended_", "VPA’s") if recommended else ("", "today’s")
    label = f"{'Saving' if costs.priced else 'Freed'} with {requests} requests"
    savings = costs.savings
    if (saving := savings[f"{prefix}saving"]) is None:
        return Figure(label, note=_why_unpacked(results, costs))
    saving = round(saving, 9)  # So that a rounding error has no sign.
    if recommended:
        note = "The same packing, with VPA’s target as every container’s request."
    else:
        note = "A feasible packing of the same pods, at each hour’s peak."
    if saving < 0:
        label, note = f"Extra for {requests} requests", "They need more nodes than ran."
    if unpacked := savings[f"{prefix}unpacked_node_hours"]:
        note += f" It leaves out {share(unpacked, savings['node_hours'])} of the node-hours."
    figure = Figure(label, note=note, tone="saving" if saving > 0 else "plain")
    if not costs.priced:
        freed = abs(savings[f"{prefix}freed_node_hours"] or 0)
        per, unit = (savings["hours"], "nodes") if costs.brief else (1, "node-hours")
        second = f"{share(freed, savings['node_hours'])} of those that ran"
        return figure._replace(value=number(freed / per), unit=unit, second=second)
    figure = _money(figure, abs(saving), costs)
    if results.settings.get("committed-spend") and saving:
        cash = f"{share(savings[f'{prefix}cash_saving'], saving)} of it is cash, the rest committed"
        return figure._replace(second=f"{figure.second} · {cash}")
    return figure


def _why_unpacked(results: Results, costs: Costs) -> str:
    if results.settings.get("packing") is False:
        return "Packing was turned off with --no-packing."
    if costs.savings["saving"] is not None and not results.rows("targets"):
        return "It takes recommendations, and so usage."
    return "No hour could be packed; see Data quality."
