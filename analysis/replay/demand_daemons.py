"""DaemonSets and static pods from their pods' history: when they existed, and where they run."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from hindsight.analysis.replay.demand import OPEN, Stretch
from hindsight.analysis.replay.labels import CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL
from hindsight.analysis.replay.model import DaemonSet, InstanceType, NodeRecord, PodShape
from hindsight.analysis.units import MINUTE_US
from hindsight.analysis.workload import Workload

# A node that is up for this long without a DaemonSet's pod is not just starting or stopping.
_SETTLED = 5 * MINUTE_US
_ANY_TAINT = ({"operator": "Exists"},)
_TRAITS: dict[str, Callable[[NodeRecord], str | None]] = {
    NODE_POOL: lambda node: node.group,
    CAPACITY_TYPE: lambda node: node.capacity_type,
    INSTANCE_TYPE: lambda node: node.instance_type,
}


@dataclass(frozen=True)
class Fleet:
    nodes: Sequence[NodeRecord]
    instance_types: Sequence[InstanceType]
    has_pools: bool


class Daemons:
    """Adds to `shapes`. `guessed` names those whose nodes could only be inferred."""

    def __init__(self, shapes: list[PodShape], fleet: Fleet) -> None:
        self.sets: list[DaemonSet] = []
        self.guessed: list[Workload] = []
        self._shapes = shapes
        self._fleet = fleet
        self._named = {node.name: node for node in fleet.nodes}

    def add_history(self, stretches: Iterable[Stretch], spec_seen: Callable[[int], bool]) -> None:
        by_workload: dict[Workload, list[Stretch]] = defaultdict(list)
        for stretch in stretches:
            by_workload[self._shapes[stretch.shape].workload].append(stretch)
        for workload, own in by_workload.items():
            homes = frozenset(each.node for each in own if each.node in self._named and each.node)
            start, end = self._span(own)
            others = [
                node
                for node in self._fleet.nodes
                if node.name not in homes
                and min(node.end or OPEN, end or OPEN) - max(node.start, start or 0) > _SETTLED
            ]
            # A static pod that every node has, as kube-proxy is on some clouds, is in their image.
            spreads = workload.kind == "DaemonSet" or (len(homes) > 1 and not others)
            for number, since, until in _revisions(own, self._shapes, start, end):
                shape = self._shapes[number]
                if not (spec_seen(number) and workload.kind == "DaemonSet"):
                    shape = self._inferred(shape, homes, others if spreads and homes else [])
                self._add(shape, DaemonSet(0, since, until, homes or None, spreads))

    def add_template(self, shape: PodShape, *, on_old_nodes: bool) -> None:
        self._add(shape, DaemonSet(0, nodes=None if on_old_nodes else frozenset()))

    def _add(self, shape: PodShape, daemon_set: DaemonSet) -> None:
        self.sets.append(replace(daemon_set, shape=len(self._shapes)))
        self._shapes.append(shape)

    def _span(self, own: Sequence[Stretch]) -> tuple[int | None, int | None]:
        """None where its pods only came or went with their nodes."""
        first, last = min(own, key=lambda each: each.start), max(own, key=lambda each: each.end)
        homes = [self._named[each.node] for each in own if each.node in self._named and each.node]
        began = not homes or first.start - min(node.start for node in homes) > _SETTLED
        ended = not homes or max(node.end or OPEN for node in homes) - last.end > _SETTLED
        return (
            first.start if began and not first.start_clipped else None,
            last.end if ended and last.end < OPEN else None,
        )

    def _inferred(
        self, shape: PodShape, homes: frozenset[str], others: Sequence[NodeRecord]
    ) -> PodShape:
        """The plainest rule that parts the nodes that ran it from those that did not."""
        if not others:
            return replace(shape, tolerations=_ANY_TAINT, constraints={})
        ran = [self._named[name] for name in sorted(homes)]
        borne = {taint for node in ran for taint in node.taints}
        if unexplained := [node for node in others if borne.issuperset(node.taints)]:
            if shape.workload not in self.guessed:
                self.guessed.append(shape.workload)
            return replace(shape, constraints=self._affinity(ran, unexplained))
        return replace(shape, constraints={})

    def _affinity(
        self, ran: Sequence[NodeRecord], others: Sequence[NodeRecord]
    ) -> Mapping[str, Any]:
        if all(node.allocatable.milligpus for node in ran) and not any(
            node.allocatable.milligpus for node in others
        ):
            types = self._fleet.instance_types
            return _one_of(
                INSTANCE_TYPE, [each.name for each in types if each.allocatable.milligpus]
            )
        for key, trait in list(_TRAITS.items())[not self._fleet.has_pools :]:
            values = {trait(node) for node in ran}
            if None not in values and values.isdisjoint(map(trait, others)):
                return _one_of(key, map(str, values))
        return {}


def _one_of(key: str, values: Iterable[str]) -> Mapping[str, Any]:
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": sorted(values)}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    return {"affinity": {"nodeAffinity": required}}


def _revisions(
    own: Sequence[Stretch], shapes: Sequence[PodShape], start: int | None, end: int | None
) -> Iterator[tuple[int, int | None, int | None]]:
    """A shape for each size in turn. Of sizes that overlap, as in a rollout, the lasting one."""
    by_size: dict[object, list[Stretch]] = defaultdict(list)
    for stretch in own:
        by_size[shapes[stretch.shape].requests].append(stretch)
    sizes = sorted(
        (
            min(each.start for each in pods),
            -max(each.end for each in pods),
            -len(pods),
            pods[0].shape,
        )
        for pods in by_size.values()
    )
    lasting = sizes[:1]
    for size in sizes[1:]:
        if size[1:3] < lasting[-1][1:3]:
            lasting.append(size)
    changes = [start, *(size[0] for size in lasting[1:]), end]
    for size, (since, until) in zip(lasting, pairwise(changes), strict=True):
        yield size[3], since, until
