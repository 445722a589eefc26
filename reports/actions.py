"""The actions most worth taking, each with its saving, its risk and the change to make."""

import json
from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

from hindsight.analysis.units import GIB, HOURS_A_MONTH, plural
from hindsight.reports.costs import Costs
from hindsight.reports.overview import Overview
from hindsight.reports.results import Row
from hindsight.reports.wording import number, share
from hindsight.reports.workloads import RESOURCES, Workload

_MOST = 5
# Containers that are being killed come first, but leave room for savings.
_MOST_URGENT = 2
_MOST_NAMED = 2
_COSTS_MORE = ": it costs more"
_MOST_BLOCKERS = 500

# What lifts a blocker, for the rules that one edit can lift.
_EVICTED = "Its pods will be evicted when their node goes."
_CURES = {
    "pdb": ("Loosen the PDB", "Allow one disruption, or add a replica", _EVICTED),
    "bare-pod": (
        "Clear the bare pod",
        "Delete it, or give it a controller",
        "Nothing restarts it.",
    ),
    "local-storage": (
        "Free the node of",
        "Annotate its pods as safe to evict",
        "An eviction loses what is in their local volumes.",
    ),
    "safe-to-evict": ("Free the node of", "Remove safe-to-evict: false", _EVICTED),
    "do-not-disrupt": ("Free the node of", "Remove karpenter.sh/do-not-disrupt", _EVICTED),
    "kube-system-pod": ("Free the node of", "Give it a PDB that allows a disruption", _EVICTED),
    "group-minimum": ("Lower the minimum of", "Lower its min_size", "Less spare room for a surge."),
}


class Action(NamedTuple):
    verb: str
    subject: str
    change: str
    saving: str
    basis: str  # What kind of figure the saving is.
    risk: str
    page: str
    worth: float  # Money a month or, where there are no prices, cores.
    anchor: str = ""  # On a team's page.
    urgent: bool = False


def cluster_actions(overview: Overview, workloads: Sequence[Workload]) -> list[Action]:
    unblocking = (_unblock(row, overview) for row in curable_blockers(overview))
    return _first([*_of_workloads(workloads, overview.costs), *_setting(overview), *unblocking])


def team_actions(
    overview: Overview, workloads: Sequence[Workload], blockers: Iterable[Row]
) -> list[Action]:
    """A blocker is a team's where it bears the name of one of its workloads."""
    slugs = {each.name: each.slug for each in workloads}
    own = (row for row in blockers if row["blocker"] in slugs)
    unblocking = (_unblock(row, overview)._replace(anchor=slugs[row["blocker"]]) for row in own)
    return _first([*_of_workloads(workloads, overview.costs), *unblocking])


def curable_blockers(overview: Overview) -> list[Row]:
    rows = overview.results.rows("blockers", priced=overview.costs.priced, most=_MOST_BLOCKERS)
    return [row for row in rows if row["rule"] in _CURES]


def _of_workloads(workloads: Iterable[Workload], costs: Costs) -> Iterator[Action]:
    for each in workloads:
        if each.row["removal_candidate"]:
            yield _remove(each, costs)
        elif each.changed:
            yield _resize(each, costs)


def _first(actions: Sequence[Action]) -> list[Action]:
    """Urgent ones, then savings, then the rest of what makes a workload safer."""
    urgent = nlargest(_MOST_URGENT, (a for a in actions if a.urgent), key=lambda a: abs(a.worth))
    others = (action for action in actions if action not in urgent)
    rest = nlargest(_MOST, others, key=lambda a: (a.worth > 0, a.urgent, abs(a.worth)))
    return [*urgent, *rest][:_MOST]


def _paper(
    money: float | None, cores: float | None, memory: float | None, costs: Costs
) -> tuple[str, str, float]:
    """The saving, its basis and its worth."""
    if costs.priced and money is not None:
        return costs.money(money), f"a month{', on paper' if money >= 0 else _COSTS_MORE}", money
    sizes = [(cores, "cores"), (memory and memory / GIB, "GiB")]
    known = [f"{number(size)} {unit}" for size, unit in sizes if size]
    if not known:
        return ("None", "", 0) if 0 in (cores, memory) else ("Unknown", "with no request", 0)
    worth = 0 if costs.priced else (cores or 0) + (memory or 0) / 4 / GIB
    return known[0], "".join(f"and {each} " for each in known[1:]) + "of requests", worth


def _resize(workload: Workload, costs: Costs) -> Action:
    row, changed = workload.row, workload.changed
    edits = [
        f"{each.name}: " * (len(workload.containers) > 1) + ", ".join(each.edits)
        for each in changed[:_MOST_NAMED]
    ]
    if len(changed) > _MOST_NAMED:
        edits.append(f"and {plural(len(changed) - _MOST_NAMED, 'more container')}")
    saving, basis, worth = _paper(row["saving"], row["cpu_saving"], row["memory_saving"], costs)
    urgent = workload.oom_kills > 0 and workload.status == "raise memory"
    risk = (
        f"Left as it is: {plural(workload.oom_kills, 'OOM kill')}." if urgent else _risk(workload)
    )
    verb = "Stop the OOM kills of" if urgent else "Grow" if worth < 0 else "Right-size"
    change = "; ".join(edits)
    page, anchor = workload.page, workload.slug
    return Action(verb, workload.name, change, saving, basis, risk, page, worth, anchor, urgent)


def _risk(workload: Workload) -> str:
    """The worst of the containers that change."""
    shares = {
        resource: [
            c.advice[f"{resource}_shortfall_share"] for c in workload.changed if c.changes(resource)
        ]
        for resource in RESOURCES
    }
    said = {"cpu": "Back-test: CPU short in {} of samples", "memory": "memory on {} of days"}
    if not any(each is not None for each in shares["cpu"]):
        said["memory"] = "Back-test: memory short on {} of days"
    parts = [
        said[resource].format(share(max(tested), 1))
        for resource, own in shares.items()
        if (tested := [each for each in own if each is not None])
    ]
    untested = any(None in own for own in shares.values())
    risk = f"{', '.join(parts)}{'; part is untested' * untested}." if parts else "Not back-tested."
    return risk + " It has cautions." * any(each.advice["cautions"] for each in workload.changed)


def _remove(workload: Workload, costs: Costs) -> Action:
    row = workload.row
    saving, basis, worth = _paper(row["removal_saving"], row["held_cpu"], row["held_memory"], costs)
    risk = "Only its CPU is seen, so ask its owner first."
    change, page = "Scale it to zero, or delete it", workload.page
    verb = "Remove the idle"
    return Action(verb, workload.name, change, saving, basis, risk, page, worth, workload.slug)


def _setting(overview: Overview) -> Iterator[Action]:
    headline, row = overview.headline, overview.headline.recommendation
    if not (row and row["verdict"] == "change" and headline.four and overview.costs.priced):
        return
    today = headline.four[0]
    worth = row["saving"] * HOURS_A_MONTH / today.hours
    is_ceiling = row["saving_is_ceiling"] or overview.results.settings.get("committed-spend")
    basis = f"{today.period}, {'at most' if is_ceiling else 'in a replay'}"
    after, before = (number(row[f"{each}evictions_per_day"]) for each in ("", "baseline_"))
    yield Action(
        "Tune",
        row["autoscaler"].replace("karpenter", "Karpenter"),
        ", ".join(f"{name} → {value}" for name, value in json.loads(row["settings"]).items()),
        today.money(row["saving"]),
        basis if worth >= 0 else today.period + _COSTS_MORE,
        f"{after} evictions a day, against {before} today.",
        "sweep.html#recommended",
        worth,
    )


def _unblock(row: Row, overview: Overview) -> Action:
    verb, change, risk = _CURES[row["rule"]]
    costs = overview.costs
    if costs.priced and row["monthly_cost"] is not None:
        worth = row["monthly_cost"]
        saving, basis = costs.money(worth), "a month, at most"
    else:
        cpu = next((each.totals for each in overview.leading if each.on_nodes), None)
        cores = cpu["capacity"] / cpu["node_hours"] if cpu and not costs.priced else 0
        worth = cores * row["node_hours"] / costs.savings["hours"]
        saving, basis = f"{number(row['node_hours'])} node-hours", "at most"
    page = "node-groups.html#blockers"
    return Action(verb, row["blocker"], change, saving, basis, risk, page, worth)
