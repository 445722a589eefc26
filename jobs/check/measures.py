"""What each check measures, for the whole cluster or for one team."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from hindsight.analysis.units import HOURS_A_MONTH
from hindsight.jobs.phrases import listed

Row = dict[str, Any]

_RESOURCES = ("cpu", "memory")


class Measure(NamedTuple):
    what: str
    unit: str
    value: float | None = None
    hidden: float = 0  # How much higher it could be, because some data is missing.
    detail: str = ""  # Who is behind the value, or why there is none.


@dataclass(frozen=True)
class Subject:
    """The cluster or a team in one run."""

    run: Row
    team: str | None
    workloads: Sequence[Row]
    exempt: Sequence[Row]
    before: "Subject | None" = None

    def total(self, column: str) -> float | None:
        known = [row[column] for row in self.workloads if row[column] is not None]
        return float(sum(known)) if known else None

    def without_exempt(self, column: str, whole: float) -> float:
        return whole - float(sum(row[column] or 0 for row in self.exempt))

    def largest(self, column: str) -> str:
        rows = sorted((row for row in self.workloads if row[column]), key=lambda row: -row[column])
        names = listed((f"{row['namespace']}/{row['workload']}" for row in rows), 3)
        return f"Mostly {names}." if rows else ""

    @property
    def measured(self) -> bool:
        return any(row["measured"] for row in self.workloads)

    def mean_request(self, resource: str) -> float | None:
        total, hours = self.total(f"{resource}_requested"), self.run["hours_of_requests"]
        return total / hours if total is not None and hours else None

    @property
    def cost_per_hour(self) -> float | None:
        run = self.run
        if not (run["priced"] and run["bill"] is not None and run["hours_of_nodes"]):
            return None
        cost = self.total("cost") if self.team else self.without_exempt("cost", run["bill"])
        return None if cost is None else cost / float(run["hours_of_nodes"])


def _idle_share(subject: Subject) -> Iterator[Measure]:
    if not any(subject.total(f"{resource}_requested") for resource in _RESOURCES):
        yield Measure("idle", "share", detail="No requests are known.")
    for resource in _RESOURCES:
        what, idle = f"idle {resource}", subject.total(f"{resource}_idle") or 0
        if not (requested := subject.total(f"{resource}_requested")):
            continue
        hidden = (subject.total(f"{resource}_unmeasured") or 0) / requested
        if hidden > 1 - 1e-9:
            yield Measure(what, "share", detail="No usage is known.")
        else:
            yield Measure(
                what, "share", idle / requested, hidden, subject.largest(f"{resource}_idle")
            )


def _wasted_cost(subject: Subject) -> Iterator[Measure]:
    run, idle = subject.run, subject.total("idle_cost")
    unit = f"{run['currency'] or 'money'} a month"
    if subject.cost_per_hour is None:
        yield Measure("waste", unit, detail="It takes nodes, each with a real price.")
    elif idle is None or not subject.measured:
        yield Measure("waste", unit, detail="No usage and requests are known.")
    else:
        wasted = idle + (0 if subject.team else max(run["unallocated_cost"] or 0, 0))
        scale, hidden = HOURS_A_MONTH / run["hours_of_nodes"], subject.total("unknown_cost") or 0
        yield Measure("waste", unit, wasted * scale, hidden * scale, subject.largest("idle_cost"))


def _under_requested_memory(subject: Subject) -> Iterator[Measure]:
    blank = Measure("under-requested memory", "containers")
    if not subject.total("sized_containers") or not subject.measured:
        yield blank._replace(detail="No memory usage and requests are known.")
    else:
        short, unseen = subject.total("short_containers"), subject.total("unseen_containers") or 0
        yield blank._replace(value=short, hidden=unseen, detail=subject.largest("short_containers"))


def _evictions(subject: Subject) -> Iterator[Measure]:
    blank, whole = Measure("evictions", "pods a day"), subject.run["pods_moved"]
    if whole is None or not subject.run["hours_of_nodes"]:
        yield blank._replace(detail="No history of nodes and their pods is known.")
    else:
        own = subject.total("pods_moved") or 0
        moved = own if subject.team else subject.without_exempt("pods_moved", whole)
        value = 24 * moved / subject.run["hours_of_nodes"]
        yield blank._replace(value=value, detail=subject.largest("pods_moved"))


def _coverage(subject: Subject) -> Iterator[Measure]:
    if subject.run["coverage"] is None or not subject.measured:
        yield Measure("coverage", "share", detail="No usage is known.")
        return
    share, detail = subject.run["coverage"], ""
    for resource in _RESOURCES if subject.team else ():
        if requested := subject.total(f"{resource}_requested"):
            own = 1 - (subject.total(f"{resource}_unmeasured") or 0) / requested
            if own < share:
                share, detail = own, subject.largest(f"{resource}_unmeasured")
    yield Measure("coverage", "share", share, detail=detail)


def _age(subject: Subject) -> Iterator[Measure]:
    seen = [row["last_seen"] for row in subject.workloads if row["last_seen"]]
    if not seen:
        yield Measure("age", "hours", detail="No usage is known.")
    else:
        last = min(max(seen), subject.run["window_end"])
        hours = (datetime.now(UTC) - last).total_seconds() / 3600
        yield Measure("age", "hours", hours, detail=f"The last usage is of {last:%F %H:%M} UTC.")


def _growth(subject: Subject) -> Iterator[Measure]:
    if (before := subject.before) is None:
        yield Measure("growth", "share", detail="No earlier run is kept.")
        return
    pairs = {
        f"{resource} requests": [each.mean_request(resource) for each in (before, subject)]
        for resource in _RESOURCES
    }
    if subject.run["currency"] == before.run["currency"]:
        pairs["cost"] = [before.cost_per_hour, subject.cost_per_hour]
    pairs = {name: pair for name, pair in pairs.items() if any(pair)}
    if not pairs:
        yield Measure("growth", "share", detail="No requests or costs are known.")
    for name, (then, now) in pairs.items():
        if then and now is not None:
            yield Measure(f"growth of {name}", "share", now / then - 1)
        else:
            yield Measure(f"growth of {name}", "share", detail="Only one of the two runs has any.")


MEASURES: dict[str, Callable[[Subject], Iterator[Measure]]] = {
    "max-idle-share": _idle_share,
    "max-wasted-cost": _wasted_cost,
    "max-under-requested-memory": _under_requested_memory,
    "max-evictions-per-day": _evictions,
    "min-coverage": _coverage,
    "max-age": _age,
    "max-growth": _growth,
}
