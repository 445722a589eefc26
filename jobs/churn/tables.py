"""What was observed, as the rows of `node_events` and its companions."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import median
from typing import Any

from hindsight.analysis.churn.model import CAUSES, Machine, Removal, Trigger, grouped
from hindsight.analysis.churn.patterns import Cycle, cycles, episodes
from hindsight.analysis.units import SECOND_US, format_instant, from_micros, plural
from hindsight.analysis.workload import Workload
from hindsight.jobs.churn.removals import Observation
from hindsight.jobs.phrases import listed

Row = dict[str, Any]


class Tables:
    def __init__(self, seen: Observation, within: int) -> None:
        self._seen = seen
        self._episodes, self._cycles = episodes(seen.removals, within), cycles(seen.removals)
        self._episode_of = {r: n for n, run in enumerate(self._episodes, 1) for r in run}
        self._cycle_of = {r: n for n, each in enumerate(self._cycles, 1) for r in each.removals}
        self._before = grouped(seen.removals, lambda removal: removal.successor)
        self._launches = {
            machine: None if self._replaced(machine) else seen.pods.launch_trigger(machine)
            for machine in seen.machines
            if machine.start_seen and machine.born in seen.window[1:]
        }

    def _replaced(self, machine: Machine) -> list[Removal]:
        return [each for each in self._before.get(machine, ()) if not each.undone]

    def events(self) -> list[Row]:
        rows = [*map(self._launch, self._launches), *map(self._removal, self._seen.removals)]
        return sorted(rows, key=lambda row: (row["timestamp"], row["event"], row["node"]))

    def _launch(self, machine: Machine) -> Row:
        before, replaced = self._before.get(machine, []), self._replaced(machine)
        return _described(machine, self._launches[machine]) | {
            "timestamp": machine.born,
            "event": "launch",
            "evidence": self._why_launched(machine),
            "tunable": _tunable(replaced[0]) if replaced else None,
            "episode": self._episode_of.get(before[0]) if before else None,
            "cycle": self._cycle_of.get(before[0]) if before else None,
        }

    def _why_launched(self, machine: Machine) -> str:
        pods = self._seen.pods
        if replaced := self._replaced(machine):
            return f"It replaced {listed(each.machine.name for each in replaced)}."
        if trigger := self._launches[machine]:
            return f"It took {plural(trigger.pods, 'new pod')} of {trigger.workload.title}."
        if first := pods.first_pods(machine):
            return f"It took {plural(len(first), 'pod')} that had lost their node."
        known = pods.known_at(machine.born)
        return "No pod took it at first." if known else "Its pods are not known."

    def _removal(self, removal: Removal) -> Row:
        undoer = removal.successor if removal.undone else None
        return _described(removal.machine, removal.trigger) | {
            "timestamp": removal.end,
            "event": "removal",
            **removal.finding._asdict(),
            "tunable": _tunable(removal),
            "lifetime_seconds": removal.lifetime and removal.lifetime / SECOND_US,
            "pods_moved": _pods_moved([removal]),
            "replaced_by": removal.replacement and removal.replacement.name,
            "undone": removal.undone,
            "undone_by": undoer and undoer.name,
            "undone_after_seconds": undoer and max(undoer.born - removal.end, 0) / SECOND_US,
            "episode": self._episode_of.get(removal),
            "cycle": self._cycle_of.get(removal),
        }

    def groups(self, node_hours: Mapping[str | None, float]) -> Iterator[Row]:
        launches = Counter(machine.group for machine in self._launches)
        removals = grouped(self._seen.removals, lambda removal: removal.machine.group)
        pods_known = self._seen.pods.known_at(self._seen.window.stop)
        for group, hours in sorted(node_hours.items(), key=lambda pair: pair[0] or ""):
            own = removals.get(group, [])
            causes = Counter(removal.finding.cause for removal in own)
            yield {
                "node_group": group,
                "node_hours": hours,
                "launches": launches[group],
                "removals": len(own),
                **{cause.replace("-", "_"): causes[cause] for cause in CAUSES},
                "removals_undone": sum(removal.undone for removal in own),
                "pods_moved": _pods_moved(own) if pods_known else None,
                "median_lifetime_seconds": _median_lifetime(own),
            }

    def episodes(self) -> Iterator[Row]:
        for number, run in enumerate(self._episodes, 1):
            trigger, sentence = self._set_off(run[0])
            yield {
                "episode": number,
                "node_group": _groups(run),
                "start_time": run[0].began,
                "end_time": max(removal.end for removal in run),
                "cause": Counter(removal.finding.cause for removal in run).most_common(1)[0][0],
                "removals": len(run),
                "removals_undone": sum(removal.undone for removal in run),
                "same_type_launches": sum(
                    bool(each.successor and each.successor.kind == each.machine.kind)
                    for each in run
                ),
                "pods_moved": _pods_moved(run),
                **_trigger_columns(trigger),
                "trigger": sentence,
            }

    def _set_off(self, first: Removal) -> tuple[Trigger | None, str]:
        name, grown = first.machine.name, self._launches.get(first.machine)
        if trigger := first.trigger or (None if first.is_fixed else grown):
            change = "lost" if first.trigger else "gained"
            return trigger, (
                f"{trigger.workload.title} {change} {plural(trigger.pods, 'pod')} at "
                f"{format_instant(from_micros(trigger.time))}, and {name} was the first to go."
            )
        return None, f"{name} was the first to go. {first.finding.evidence}"

    def cycles(self, currency: str) -> Iterator[Row]:
        for number, cycle in enumerate(self._cycles, 1):
            yield _cycle(cycle) | {"cycle": number, "currency": currency}

    def workloads(self, teams: Mapping[Workload, str]) -> list[Row]:
        seen = self._seen
        launched = Counter(each.workload for each in self._launches.values() if each)
        removed = Counter(each.trigger.workload for each in seen.removals if each.trigger)
        undoers = (each.successor for each in seen.removals if each.undone and each.successor)
        undone = Counter(each.workload for each in map(self._launches.get, undoers) if each)
        moved = Counter(seen.pods.workload(p) for each in seen.removals for p in each.moved or ())
        swings = seen.pods.swings(seen.window)
        ranked = sorted(
            {*launched, *removed, *moved},
            key=lambda w: (-undone[w], -launched[w] - removed[w], -moved[w], w),
        )
        return [
            {
                "team": teams.get(w, w.namespace),
                "namespace": w.namespace,
                "workload_kind": w.kind,
                "workload": w.name,
                "flapping": swings[w] > 1 and (undone[w] > 0 or min(launched[w], removed[w]) > 1),
                "swings": swings[w],
                "launches_triggered": launched[w],
                "removals_triggered": removed[w],
                "removals_undone": undone[w],
                "pods_moved": moved[w],
            }
            for w in ranked
        ]


def _cycle(cycle: Cycle) -> Row:
    net_saving, overlap_cost = cycle.savings() or (None, None)
    return {
        "node_group": _groups(cycle.removals),
        "start_time": cycle.start,
        "end_time": cycle.end,
        "instance_types": [machine.kind for machine in cycle.line],
        "removals": len(cycle.removals),
        "pods_moved": _pods_moved(cycle.removals),
        "median_lifetime_seconds": _median_lifetime(cycle.removals),
        "overlap_cost": overlap_cost,
        "net_saving": net_saving,
    }


def _described(machine: Machine, trigger: Trigger | None) -> Row:
    return {
        "node": machine.name,
        "node_group": machine.group,
        "instance_type": machine.instance_type,
        "zone": machine.zone,
        "capacity_type": machine.capacity_type,
        "price_per_hour": machine.price,
        **_trigger_columns(trigger),
    }


def _trigger_columns(trigger: Trigger | None) -> Row:
    return {
        "trigger_namespace": trigger and trigger.workload.namespace,
        "trigger_workload": trigger and trigger.workload.name,
    }


def _tunable(removal: Removal) -> bool | None:
    return None if removal.finding.cause == "unknown" else not removal.is_fixed


def _groups(removals: Iterable[Removal]) -> str | None:
    return ", ".join(sorted({each.machine.group or "" for each in removals})) or None


def _pods_moved(removals: Sequence[Removal]) -> int | None:
    known = [len(removal.moved) for removal in removals if removal.moved is not None]
    return sum(known) if known or not removals else None


def _median_lifetime(removals: Iterable[Removal]) -> float | None:
    lifetimes = [each.lifetime / SECOND_US for each in removals if each.lifetime is not None]
    return median(lifetimes) if lifetimes else None
