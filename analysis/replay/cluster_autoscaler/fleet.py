"""The node groups as cluster-autoscaler sees them: their sizes, their nodes and their templates."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

from hindsight.analysis.capacity.drain_rules import FOR_EVER
from hindsight.analysis.capacity.selectors import spelled_labels
from hindsight.analysis.capacity.well_known import SCALE_DOWN_DISABLED
from hindsight.analysis.replay.cluster import Node
from hindsight.analysis.replay.cluster_autoscaler.groups import Era, Machine, NodeGroup
from hindsight.analysis.replay.cluster_autoscaler.templates import Template, Templates
from hindsight.analysis.replay.cluster_autoscaler_settings import ClusterAutoscalerSettings
from hindsight.analysis.replay.layout import BOOTING, READY
from hindsight.analysis.replay.model import NodeRecord
from hindsight.analysis.replay.world import World
from hindsight.analysis.units import GIB, MIB, MINUTE_US

NO_LIMIT = 1 << 40

_STABLE_AFTER = MINUTE_US
_MEMORY_STEP = 16 * MIB

# The source of a group's template, what it may be, and how many nodes stand for each.
Candidates = tuple[str, list[Template], list[int]]


@dataclass(eq=False)
class Group:
    number: int
    source: NodeGroup
    settings: ClusterAutoscalerSettings
    census: list[int]  # Its nodes in each state.
    min_size: int
    max_size: int
    # Nodes that would make the same template, oldest first, with when each turned Ready.
    kinds: dict[Hashable, dict[Node, int]] = field(default_factory=dict)
    cached: NodeRecord | None = None
    cached_at: int = -FOR_EVER
    zones: Counter[str | None] = field(default_factory=Counter)
    launches: int = 0
    cool_until: int = -FOR_EVER

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def size(self) -> int:
        return self.census[BOOTING] + self.census[READY]


class Fleet:
    def __init__(self, world: World, settings: ClusterAutoscalerSettings) -> None:
        self.world, self.cluster, self.settings = world, world.cluster, settings
        self.templates = Templates(world)
        self.groups = [self._group(number, each) for number, each in enumerate(settings.groups)]
        self.on_enrol: Callable[[Node], None] = lambda node: None
        self.cool_until = -FOR_EVER
        self._pools = {name: n for n, each in enumerate(settings.groups) for name in each.members}
        self._taken = {record.name for record in world.inputs.nodes}
        self._blanks: dict[Hashable, NodeRecord] = {}
        self._known: dict[Group, Candidates] = {}
        self._known_until = -FOR_EVER
        self._by_type: dict[str | None, list[Node]] = {}  # Oldest first, gone or not.

    def _group(self, number: int, source: NodeGroup) -> Group:
        own = self.settings.of(source)
        most = NO_LIMIT if own.max_size is None else own.max_size
        return Group(number, source, own, self.cluster.census[number], own.min_size or 0, most)

    def pool_of(self, record: NodeRecord) -> int:
        return self._pools.get(record.name, -1)

    def enrol(self, node: Node) -> None:
        record, self._known_until = node.record, -FOR_EVER
        self._by_type.setdefault(record.instance_type, []).append(node)
        if node.pool < 0:
            return
        group, ready_at = self.groups[node.pool], record.ready_at or record.start
        if node.launched:
            ready_at += self.world.inputs.delays.node_start
        if not (record.broken or record.cordoned):
            group.kinds.setdefault(_kind(node), {})[node] = ready_at
        group.zones[record.zone] += 1
        disabled = spelled_labels(record.annotations).get(SCALE_DOWN_DISABLED) == "true"
        self.cluster.nodes["protected"][node.slot] = disabled
        self.on_enrol(node)

    def dismiss(self, node: Node) -> None:
        """The node is about to be closed. If it served as a template, it is remembered."""
        group, kind, now = self.groups[node.pool], _kind(node), self.cluster.now
        group.zones[node.record.zone] -= 1
        self._known_until = -FOR_EVER
        if group.kinds.get(kind, {}).pop(node, now) + _STABLE_AFTER < now:
            group.cached, group.cached_at = node.record, now
        if not group.kinds.get(kind):
            group.kinds.pop(kind, None)

    def launch(self, group: Group) -> Node:
        """The cloud puts a node into the zone that has the fewest."""
        blank = self.next_node(group)
        name = self._name(group)
        node = self.world.launch(replace(blank, name=name, start=self.cluster.now), group.number)
        self.enrol(node)
        return node

    def _name(self, group: Group) -> str:
        while True:
            group.launches += 1
            if (name := f"{group.name}-{group.launches}") not in self._taken:
                return name

    def next_node(self, group: Group) -> NodeRecord:
        zones = group.source.at(self.cluster.now).prices
        return self.blank(group, min(zones, key=group.zones.__getitem__))

    def blank(self, group: Group, zone: str | None) -> NodeRecord:
        """What the group really launches now, still without a name."""
        era = group.source.at(self.cluster.now)
        if (key := (group, era.since, zone)) not in self._blanks:
            self._blanks[key] = _blank(group.source, era, era.machine, zone)
        return self._blanks[key]

    def _from_cloud(self, group: Group) -> tuple[str, Template]:
        """It names only the first of a group's zones."""
        era, newest = group.source.at(self.cluster.now), None
        if self.settings.template == "hybrid":
            peers = reversed(self._by_type.get(era.cloud.instance_type, ()))
            newest = next((node for node in peers if node.state != BOOTING), None)
        allocatable = newest.record.allocatable if newest else era.cloud.allocatable
        if (key := (group, era.since, allocatable)) not in self._blanks:
            machine = replace(era.cloud, allocatable=allocatable)
            self._blanks[key] = _blank(group.source, era, machine, next(iter(era.prices)))
        template = self.templates.of(self._blanks[key], from_cloud=True)
        return "hybrid" if newest else "cloud", template

    def cool(self, group: Group, delay: int) -> None:
        until = self.cluster.now + delay
        if self.settings.local_delays:
            group.cool_until = max(group.cool_until, until)
        else:
            self.cool_until = max(self.cool_until, until)

    def totals(self) -> tuple[int, int, int]:
        """Nodes, millicores and bytes, without the nodes that are leaving."""
        nodes = self.cluster.nodes
        counted = (nodes["state"] == BOOTING) | (nodes["state"] == READY)
        cpu, memory = (
            int(nodes[name][counted].sum()) for name in ("cpu_capacity", "memory_capacity")
        )
        return int(counted.sum()), cpu, memory

    def can_spare(self, node: Node) -> bool:
        """Whether the cluster would keep its least cores and memory."""
        cores, gib = self.settings.cores_total[0], self.settings.memory_total[0]
        if not (cores or gib):
            return True
        (_, cpu, memory), size = self.totals(), node.record.capacity
        return cpu - size.millicores >= cores * 1000 and memory - size.memory_bytes >= gib * GIB

    def forget_templates(self) -> None:
        self.templates.forget()
        self._known_until = -FOR_EVER

    def candidates(self, group: Group) -> Candidates:
        self.next_change()
        if group not in self._known or self.settings.template == "hybrid":
            self._known[group] = self._candidates(group)
        return self._known[group]

    def _candidates(self, group: Group) -> Candidates:
        now = self.cluster.now
        if self.settings.template == "real":
            oldest = ((*next(iter(nodes.items())), len(nodes)) for nodes in group.kinds.values())
            good = {node: count for node, ready, count in oldest if ready + _STABLE_AFTER < now}
            if good:
                return "node", [self.templates.of(node.record) for node in good], [*good.values()]
            if group.cached and now - group.cached_at <= self.settings.cache_expiry:
                return "cache", [self.templates.of(group.cached)], [1]
        source, template = self._from_cloud(group)
        return source, [template], [1]

    def next_change(self) -> int:
        """When a template may next change with no event in the cluster."""
        now, times = self.cluster.now, [FOR_EVER]
        if now < self._known_until:
            return self._known_until
        self._known.clear()
        for group in self.groups:
            times += [next(iter(of.values())) + _STABLE_AFTER + 1 for of in group.kinds.values()]
            times += [era.since for era in group.source.eras]
            times.append(group.cached_at + self.settings.cache_expiry + 1)
        self._known_until = min(time for time in times if time > now)
        return self._known_until


def _kind(node: Node) -> Hashable:
    cpu, memory, gpus, slots = node.record.allocatable
    return node.look, node.record.instance_type, cpu, memory // _MEMORY_STEP, gpus, slots


def _blank(group: NodeGroup, era: Era, machine: Machine, zone: str | None) -> NodeRecord:
    return NodeRecord(
        group.name,
        machine.capacity,
        machine.allocatable,
        era.since,
        price_per_hour=era.prices[zone],
        group=group.name,
        instance_type=machine.instance_type,
        zone=zone,
        capacity_type=group.capacity_type,
        labels=machine.labels,
        taints=machine.taints,
    )
