"""What a recommendation means beside the cluster's nodes, its HPAs and its pods' start-ups."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hindsight.analysis.advice.model import RESOURCE_NAMES
from hindsight.analysis.units import format_amount
from hindsight.analysis.vpa.buckets import RESOURCES, Resource
from hindsight.analysis.vpa.node_fit import Demand, Misfit, misfits
from hindsight.analysis.vpa.pod_parts import Member, Parts, parts_by_resource
from hindsight.analysis.workload import Workload
from hindsight.jobs.console import log
from hindsight.jobs.phrases import counted
from hindsight.jobs.recommend.boosts import Boost, find_boosts
from hindsight.jobs.recommend.caveats import caveats
from hindsight.jobs.recommend.feeding import FedHistory
from hindsight.jobs.recommend.findings import Finding
from hindsight.jobs.recommend.fit import node_room
from hindsight.jobs.recommend.hpas import Hpa, read_hpas
from hindsight.jobs.recommend.pod_sizes import PodSize, read_pod_sizes
from hindsight.jobs.warehouse.database import Warehouse


@dataclass
class Surrounded:
    """A finding, whose figures stay VPA's own, with what VPA does not look at."""

    finding: Finding
    request: int | None = None  # Also where only the pod's is known, and it has one container.
    fits_node: bool | None = None
    misfit: Misfit | None = None
    hpa_percent: float | None = None
    hpa_adjusted_percent: float | None = None
    boost: Boost | None = None

    @property
    def container(self) -> str:
        return self.finding.facts.container.name

    @property
    def max_allowed_to_fit(self) -> int | None:
        return self.misfit.caps.get(self.container) if self.misfit and self.misfit.caps else None

    def cautions(self) -> Iterator[str]:
        resource = self.finding.resource
        yield from caveats(self.finding)
        if self.misfit:
            total, room = (format_amount(resource, amount) for amount in self.misfit[:2])
            yield (
                f"The pod would request {total} of {RESOURCE_NAMES[resource]} and fit no node of "
                f"its group: the nearest has {room} after DaemonSets."
            )
            if cap := self.max_allowed_to_fit:
                yield f"A maxAllowed of {cap}{'m' if resource == 'cpu' else ''} would fit."
        if self.hpa_percent:
            yield f"An HPA scales at {self.hpa_percent:g}% of this request,"
            if (adjusted := self.hpa_adjusted_percent) is None:
                yield "so a smaller request means more replicas."
            elif adjusted == self.hpa_percent:
                yield "and its scaling point stays where it is."
            else:
                change = "more" if adjusted > self.hpa_percent else "fewer"
                yield f"so the targets mean {change} replicas."
                yield f"An HPA target of {adjusted:g}% keeps the scaling point."


def surround(
    warehouse: Warehouse, history: FedHistory, found: Sequence[Finding]
) -> list[Surrounded]:
    """In the order of `found`."""
    window = history.moment.start_us, history.moment.now_us + 1
    surrounded = [Surrounded(f, f.facts.request(f.resource)) for f in found]
    by_workload: dict[Workload, list[Surrounded]] = defaultdict(list)
    for each in surrounded:
        by_workload[each.finding.facts.container.workload].append(each)
    rooms, hpas = node_room(warehouse, *window), read_hpas(warehouse, *window, by_workload)
    sizes = {}
    if rooms or hpas or any(track.pod_start_us for track in history.roster.tracks):
        sizes = read_pod_sizes(warehouse, *window, newest_only=True)
    for workload, own in by_workload.items() if sizes or rooms or hpas else ():
        pod = _Pod(own, sizes[workload][0] if workload in sizes else None)
        if rooms[workload]:
            pod.flag_misfits(rooms[workload])
        if workload in hpas:
            pod.flag_hpa(hpas[workload])
    cpu = {each.finding.facts.place: each for each in surrounded if each.finding.resource == "cpu"}
    for finding, boost in find_boosts(history, [(c.finding, c.request) for c in cpu.values()]):
        cpu[finding.facts.place].boost = boost
    return surrounded


class _Pod:
    """A workload's newest pod, as it is and with the targets."""

    def __init__(self, own: Sequence[Surrounded], size: PodSize | None) -> None:
        named = {each.container: Member(each.container, "app") for each in own}
        members = size.members if size and size.members else list(named.values())
        apps = {member.name for member in members}
        self.own = [each for each in own if each.container in apps]  # Not those of old revisions.
        self.targets = {
            resource: {
                each.container: each.finding.target.value
                for each in self.own
                if each.finding.resource == resource and each.finding.reason != "no-samples"
            }
            for resource in RESOURCES
        }
        requests = size.requests if size else (None, None)
        self.parts = parts_by_resource(requests, members, self.targets)
        for each in self.own:
            if each.request is None and not (parts := self.parts[each.finding.resource]).guessed:
                each.request = parts.apps.get(each.container)

    def _demand(self, resource: Resource) -> Demand:
        parts, targets = self.parts[resource], self.targets[resource]
        kept = sum(request or 0 for name, request in parts.apps.items() if name not in targets)
        return Demand(targets, parts.beside + kept)

    def flag_misfits(self, rooms: Sequence[tuple[int, int]]) -> None:
        found = misfits({resource: self._demand(resource) for resource in RESOURCES}, rooms)
        for each in self.own:
            each.misfit = found.get(each.finding.resource)
            each.fits_node = each.misfit is None

    def flag_hpa(self, hpa: Hpa) -> None:
        for resource, container, percent in sorted(hpa.targets, key=lambda t: bool(t.container)):
            parts, targets = self.parts[resource], self.targets[resource]
            if container:
                old = None if parts.guessed else parts.apps.get(container)
                new = targets.get(container, old)
            else:
                old, new = _total(parts), self._demand(resource).total
            adjusted = float(max(round(percent * old / new), 1)) if old and new else None
            for each in self.own:
                if each.finding.resource == resource and container in (None, each.container):
                    each.hpa_percent, each.hpa_adjusted_percent = percent, adjusted


def _total(parts: Parts) -> int | None:
    known = [request for request in parts.apps.values() if request is not None]
    return parts.beside + sum(known) if len(known) == len(parts.apps) else None


def warn(surrounded: Sequence[Surrounded]) -> None:
    if too_large := [each for each in surrounded if each.misfit]:
        log.warning(
            f"With VPA's targets, the pods of {_named(too_large)} would fit no node of their "
            "group. Column max_allowed_to_fit has the maxAllowed that would."
        )
    if scaled := [each for each in surrounded if each.hpa_percent]:
        log.warning(
            f"An HPA scales {_named(scaled)} on utilization, so a smaller request means more "
            "replicas. Column hpa_adjusted_target_percent keeps the scaling point."
        )


def _named(surrounded: Sequence[Surrounded]) -> str:
    return counted({each.finding.facts.container.workload for each in surrounded})
