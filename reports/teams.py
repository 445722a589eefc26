"""Each team's own part of the results. Nothing here may name another team or its workloads."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from hindsight.analysis.units import GIB, plural
from hindsight.reports.costs import Costs
from hindsight.reports.figures import Figure, in_money, with_unmeasured
from hindsight.reports.results import Row
from hindsight.reports.slug import slug
from hindsight.reports.wording import number, share
from hindsight.reports.workloads import Workload


@lru_cache(maxsize=1024)
def team_page(name: str) -> str:
    return f"teams/{slug(name)}.html"


@dataclass(frozen=True)
class Team:
    name: str
    totals: Row  # Of report/teams.sql; empty if all that it runs is shared.
    workloads: list[Workload]

    def total(self, column: str) -> float | None:
        known = [each.row[column] for each in self.workloads if each.row[column] is not None]
        return sum(known) if known else None

    @property
    def to_change(self) -> int:
        return sum(bool(each.changed) for each in self.workloads)

    def figures(self, costs: Costs, kills_are_known: bool) -> list[Figure]:
        at_risk = self._at_risk() if kills_are_known else self._at_risk()._replace(second="")
        idle = with_unmeasured(self._idle(costs), 1 - self.totals.get("unmeasured_share", 0))
        return [self._cost(costs), idle, self._saving(costs), at_risk]

    def _cost(self, costs: Costs) -> Figure:
        if not (costs.priced and self.totals.get("total_cost") is not None):
            figure = Figure("Allocated", note="The greater of requests and usage.", tone="plain")
            return self._in_hours(figure, "allocated", "All that it runs is shared, or unmeasured.")
        second = f"{share(self.totals['total_cost'], costs.total)} of the cluster"
        note = "With its share of the capacity that no team owns."
        figure = Figure("Cost", second=second, note=note, tone="plain")
        return in_money(figure, self.totals["total_cost"], costs.savings["hours"], costs)

    def _idle(self, costs: Costs) -> Figure:
        figure = Figure("Waste: idle requests", note="Requested, and not used.", tone="paper")
        if not (costs.priced and self.totals.get("idle_cost") is not None):
            return self._in_hours(figure, "idle", "It takes both requests and usage.")
        return in_money(figure, self.totals["idle_cost"], costs.savings["hours"], costs)

    def _in_hours(self, figure: Figure, part: str, why_unknown: str) -> Figure:
        cpu, memory = (self.totals.get(f"{resource}_{part}") for resource in ("cpu", "memory"))
        if cpu is None and memory is None:
            return Figure(figure.label, note=why_unknown)
        second = f"and {number(memory)} GiB-hours"
        return figure._replace(value=number(cpu), unit="core-hours", second=second)

    def _saving(self, costs: Costs) -> Figure:
        money, cores, memory = map(self.total, ("saving", "cpu_saving", "memory_saving"))
        if cores is None and memory is None:
            return Figure("The advice frees", note="It takes advice, and requests to compare.")
        gib = f"{number(memory and memory / GIB)} GiB"
        note = "On paper: money is saved only when nodes go."
        if not costs.priced or money is None:
            return Figure("The advice frees", number(cores), "cores", f"and {gib}", note, "plain")
        second = f"It frees {number(cores)} cores and {gib}"
        if money < 0:
            note = "Its workloads need more than they request."
            return Figure("The advice adds", costs.money(-money), "a month", "", note, "plain")
        return Figure("The advice saves", costs.money(money), "a month", second, note, "saving")

    def _at_risk(self) -> Figure:
        if all(each.status in ("no advice", "not enough data") for each in self.workloads):
            return Figure("Short of memory", note="It takes advice, and so enough usage.")
        short = sum(each.status == "raise memory" for each in self.workloads)
        kills = plural(sum(each.oom_kills for each in self.workloads), "OOM kill")
        note = "Those whose advice is more memory."
        unit = f"of {plural(len(self.workloads), 'workload')}"
        return Figure("Short of memory", f"{short:,}", unit, f"{kills} seen", note, "plain")


def teams_of(totals: Sequence[Row], workloads: Iterable[Workload]) -> list[Team]:
    """In the order of `totals`; then those whose workloads are all shared."""
    owned: dict[str, list[Workload]] = defaultdict(list)
    for workload in workloads:
        if workload.row["team"] is not None:
            owned[workload.row["team"]].append(workload)
    rows = {row["team"]: row for row in totals if row["is_team"]}
    names = [*rows, *sorted(owned.keys() - rows.keys())]
    return [Team(name, rows.get(name, {}), owned[name]) for name in names]
