"""Two runs side by side, the advice that was adopted between them, and what that saved."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

from hindsight.analysis.units import GIB, HOURS_A_MONTH
from hindsight.reports.figures import Figure
from hindsight.reports.overview import Overview
from hindsight.reports.results import Row
from hindsight.reports.wording import (
    RESOURCE_NAMES,
    UNITS,
    UNKNOWN,
    length,
    number,
    share,
    signed,
)

# They choose the window, which is shown anyway.
_WINDOW_SETTINGS = ("start", "end", "since")
_PRICE_SETTINGS = ("price", "discount", "currency", "exchange-rate")
_REALLY = "Really saved"


class Measure(NamedTuple):
    name: str
    unit: str
    before: float | None
    after: float | None
    show: Callable[[float | None], str] = number

    @property
    def difference(self) -> str:
        if self.before is None or self.after is None:
            return UNKNOWN
        return signed(self.show(self.after - self.before))

    @property
    def growth(self) -> str:
        if self.before is None or self.after is None:
            return UNKNOWN
        return signed(share(self.after - self.before, abs(self.before)))


class Changes:
    """All amounts are rates, so that windows of different lengths compare."""

    def __init__(self, own: Overview, rival: Overview) -> None:
        """Whichever window ends first is the earlier one."""
        before, after = sorted((own, rival), key=lambda o: (o.results.end, o.results.run["run_id"]))
        self.before, self.after, self.rival_id = before, after, rival.results.run["run_id"]
        self.title = f"{'since' if after is own else 'up to'} run {self.rival_id}"
        self.priced = (
            before.costs.priced
            and after.costs.priced
            and before.costs.currency == after.costs.currency
        )
        self.advised = self._rows("adoption")
        self.adopted = [row for row in self.advised if row["outcome"] in ("adopted", "in part")]
        self.teams = self._rows("team_changes")
        self.workloads = self._rows("workload_changes")

    def _rows(self, name: str) -> list[Row]:
        earlier = self.before.results
        return self.after.results.rows(
            name, before=earlier.run["run_id"], before_start=earlier.start, before_end=earlier.end
        )

    @property
    def overlap(self) -> timedelta:
        one, other = self.before.results, self.after.results
        return max(timedelta(0), min(one.end, other.end) - max(one.start, other.start))

    @cached_property
    def measures(self) -> list[Measure]:
        before, after = (dict(_rates(each, self.priced)) for each in (self.before, self.after))
        money = self.after.costs.money
        return [
            Measure(*key, before.get(key), after.get(key), money if "month" in key[1] else number)
            for key in after | before
            if (before.get(key), after.get(key)) != (None, None)
        ]

    def team_measures(self, row: Row) -> list[Measure]:
        def rates(name: str, scale: float = 1) -> Iterator[float | None]:
            for side, each in (("before", self.before), ("after", self.after)):
                hours = each.costs.savings["hours"] if name == "cost" else each.hours
                total = row[f"{name}_{side}"]
                yield total * scale / hours if hours and total is not None else None

        found = [
            Measure(f"{RESOURCE_NAMES[resource]} requested", UNITS[resource], *rates(resource))  # type: ignore[arg-type]
            for resource in ("cpu", "memory")
        ]
        if self.priced:
            before, after = rates("cost", HOURS_A_MONTH)
            found.insert(0, Measure("Cost", "a month", before, after, self.after.costs.money))
        return found

    @cached_property
    def settings(self) -> list[tuple[str, object, object]]:
        old, new = (
            each.results.settings | {"version": each.results.run["version"]}
            for each in (self.before, self.after)
        )
        shared = (name for name in new if name in old and name not in _WINDOW_SETTINGS)
        return [(name, old[name], new[name]) for name in shared if old[name] != new[name]]

    @cached_property
    def figures(self) -> list[Figure]:
        """From the advice that was taken, by way of paper, to the bill."""
        whole = sum(row["outcome"] == "adopted" for row in self.advised)
        part = len(self.adopted) - whole
        taken = Figure(
            "Advice adopted",
            f"{whole:,}",
            f"of {len(self.advised):,}",
            f"and {part:,} in part" * (part > 0),
            "Containers whose requests are now what the earlier run advised.",
            "plain",
        )
        return (
            [taken, self.released(self.adopted), self._really_saved()] if self.adopted else [taken]
        )

    def released(self, rows: list[Row]) -> Figure:
        cores, memory, saving = (
            sum(row[name] or 0 for row in rows) for name in ("cores", "memory", "saving")
        )
        sizes = f"{number(cores)} cores and {number(memory / GIB)} GiB"
        note = "The requests that those containers gave up, less what they added."
        figure = Figure("Released, on paper", note=note, tone="paper")
        if not self.priced or all(row["saving"] is None for row in rows):
            return figure._replace(
                value=number(cores), unit="cores", second=f"and {number(memory / GIB)} GiB"
            )
        return figure._replace(value=self.after.costs.money(saving), unit="a month", second=sizes)

    def _really_saved(self) -> Figure:
        """The nodes since the last adoption, against those of the earlier window."""
        since = max(row["adopted_at"] or self.before.results.end for row in self.adopted)
        now = self.after.results.row("nodes_since", since=since)
        then = self.before.costs.savings["hours"]
        if not (now["hours"] and then and self.before.costs.sources):
            return Figure(_REALLY, note="It takes nodes, before and for an hour after the change.")
        nodes = sum(row["node_hours"] for row in self.before.costs.sources) / then
        second = f"{number(nodes)} nodes → {number(now['node_hours'] / now['hours'])}"
        note = f"In the {length(timedelta(hours=now['hours']))} since the last adoption."
        if not self.priced or self._repriced:
            note += " Prices are unknown or differ, so no money is shown."
            gone = number(nodes - now["node_hours"] / now["hours"])
            return Figure(_REALLY, gone, "nodes", second, note, "plain")
        fall = HOURS_A_MONTH * (self.before.costs.total / then - now["cost"] / now["hours"])
        paper = sum(row["saving"] or 0 for row in self.adopted)
        money = self.after.costs.money
        if round(fall, 6) <= 0:
            note += " The bill has not fallen: money is saved only when nodes go."
            return Figure(_REALLY, "None", "", second, note, "plain")
        note += f" The bill fell by {money(fall)} a month, with all else that changed."
        if paper <= 0:
            return Figure(
                _REALLY, "None", "", second, f"{note} The advice released nothing.", "plain"
            )
        if fall > paper:
            note += " Only what the advice released is counted."
        return Figure(_REALLY, money(min(fall, paper)), "a month", second, note, "saving")

    @property
    def _repriced(self) -> bool:
        sources = (
            {row["price_source"] for row in each.costs.sources}
            for each in (self.before, self.after)
        )
        return len(set(map(frozenset, sources))) > 1 or any(
            name.endswith(_PRICE_SETTINGS) for name, *_ in self.settings
        )


def _rates(overview: Overview, priced: bool) -> Iterator[tuple[tuple[str, str], float | None]]:
    costs, hours = overview.costs, overview.costs.savings["hours"]
    if priced and hours:
        idle, scale = costs.savings["idle_cost"], HOURS_A_MONTH / hours
        yield ("Cost of the nodes", "a month"), costs.total * scale
        yield ("Idle requests, on paper", "a month"), idle and idle * scale
        yield ("Can really be saved", "a month"), overview.headline.saving_per_month
    if costs.sources and hours:
        yield ("Nodes", "mean"), sum(row["node_hours"] for row in costs.sources) / hours
    for each in overview.leading:
        amounts = {name: each.totals[name] for name in ("capacity", "requested")}
        for name, value in (amounts | {"used": each.used, "idle": each.idle}).items():
            yield (
                (f"{RESOURCE_NAMES[each.resource]} {name}", UNITS[each.resource]),
                each.mean(value),
            )
    yield ("Workloads", ""), overview.results.run["workloads"]
    yield ("Containers to resize", ""), overview.advice["to_change"]
    yield ("OOM kills", "in the window"), overview.advice["oom_kills"]
