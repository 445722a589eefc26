"""The nodes as Karpenter sees them: their pools, prices, budgets, and what protects them."""

from typing import NamedTuple

import numpy as np

from hindsight.analysis.capacity.drain_rules import FOR_EVER, Rule
from hindsight.analysis.capacity.selectors import spelled, spelled_labels
from hindsight.analysis.capacity.well_known import DO_NOT_DISRUPT, is_control_plane
from hindsight.analysis.replay import labels
from hindsight.analysis.replay.cluster import Node, Pod
from hindsight.analysis.replay.disruption_budgets import allowed_disruptions
from hindsight.analysis.replay.karpenter.catalogue import ZONE_KEY, Catalogue
from hindsight.analysis.replay.karpenter.forms import Forms
from hindsight.analysis.replay.karpenter.menus import Menus, pool_requirements
from hindsight.analysis.replay.karpenter_settings import KarpenterSettings
from hindsight.analysis.replay.layout import BOOTING, COST_UNIT, READY, VACANT, ZONE, Array
from hindsight.analysis.replay.model import NodeRecord, listed_price
from hindsight.analysis.replay.world import World
from hindsight.analysis.units import SECOND_US, format_instant, from_micros

NO_LIMIT = 1 << 62

_LIMITED = (("cpu",), ("memory",), ("nvidia.com/gpu", "amd.com/gpu"), ("nodes",))


class Kept(NamedTuple):
    """Why a node, or a set of nodes, is not disrupted."""

    rule: str
    reason: str
    pod: Pod | None = None
    resource: str | None = None  # The one that runs out first.
    saving_per_hour: float | None = None  # But for this rule.


_BOOTING = Kept("booting", "It is not initialised yet.")
_LEAVING = Kept("leaving", "It is being removed.")
_NOMINATED = Kept("nominated", "Karpenter has planned a pod onto it in the last moments.")
_PROTECTED = Kept("do-not-disrupt", "It is annotated karpenter.sh/do-not-disrupt.")
_NEVER = Kept("consolidate-never", "Its NodePool has consolidateAfter: Never.")
_WHEN_EMPTY = Kept("policy", "Its NodePool's policy is WhenEmpty, and it has pods.")
_UNKNOWN_TYPE = Kept("unknown-instance-type", "Its instance type is in no price list.")


class Fleet:
    def __init__(self, world: World, settings: KarpenterSettings) -> None:
        self.world, self.cluster, self.settings = world, world.cluster, settings
        self.modern = settings.version != "1.13"
        # The heaviest first, and of equals the last by name.
        dynamic = (pool for pool in settings.pools if not pool.static)
        self.pools = sorted(dynamic, key=lambda pool: (pool.weight, pool.name), reverse=True)
        self.limits = [
            [min(pool.limits.get(name, NO_LIMIT) for name in names) for names in _LIMITED]
            for pool in self.pools
        ]
        self.forms = Forms(self.cluster.book, settings)
        zones = (spelled_labels(r.labels).get(ZONE_KEY, r.zone) for r in world.inputs.nodes)
        self.recorded_zones = set(filter(None, zones))
        self.catalogue = Catalogue(world.inputs.instance_types, self._zones())
        for zone in self.catalogue.zones:  # So that both give a zone the same number.
            self.cluster.domain(ZONE, zone)
        self.menus = Menus(self.catalogue, self.pools, self.forms, [])
        self._waits = np.array([*(pool.consolidate_after or 0 for pool in self.pools), 0])
        self._holds_lapse = any(0 < shape.held_for < FOR_EVER for shape in self.cluster.book.shapes)
        self._broken: list[Node] = []
        self._allowed: dict[tuple[int, str, int], int] = {}  # By pool, reason and its nodes.

    def _zones(self) -> set[str]:
        """Those in which a price with no zone holds."""
        zones = set(self.recorded_zones)
        asked = [pool_requirements(pool) for pool in self.pools]
        for requirements in (*asked, *(wish.requirements for wish in self.forms.wishes)):
            if ZONE_KEY in requirements:
                zones |= requirements[ZONE_KEY].only or set()
        return zones

    def renew_menus(self) -> None:
        daemons = self.world.daemons.on_new_nodes()
        self.menus = Menus(self.catalogue, self.pools, self.forms, daemons)

    def pool_of(self, record: NodeRecord) -> int:
        has = spelled_labels(record.labels)
        for number, pool in enumerate(self.pools):
            if pool.assumed:
                return -1 if is_control_plane(has, record.taints) else number
            if pool.name == has.get(spelled(labels.NODE_POOL), record.group):
                return number
        return -1

    def enrol(self, node: Node) -> None:
        """Fill in Karpenter's part of a managed node's row."""
        record, nodes = node.record, self.cluster.nodes
        number = self.catalogue.numbers.get((record.instance_type or "").lower(), -1)
        listed = None
        if number >= 0 and not node.launched:  # It decides by today's offer, whatever is billed.
            listed = listed_price(self.catalogue.types[number], record)
        nodes["price"][node.slot] = (node.price or 0.0) if listed is None else listed
        nodes["type"][node.slot], nodes["spot"][node.slot] = number, record.capacity_type == "spot"
        if record.annotations:
            protected = spelled_labels(record.annotations).get(DO_NOT_DISRUPT) == "true"
            nodes["protected"][node.slot] = protected
        if record.broken:
            self._broken.append(node)
        if number < 0:
            what = record.instance_type or "an unknown type"
            reason = (
                f"{record.name} is of {what}, which is in no price list; it goes only if empty."
            )
            subject = record.instance_type or record.name
            self.world.journal.report("unknown-instance-type", subject, reason)

    def nominate(self, slots: Array) -> None:
        window = max(2 * self.settings.batch_max, 10 * SECOND_US)
        self.cluster.nodes["nominated_until"][slots] = self.cluster.now + window

    def budgets(self, reason: str) -> list[int]:
        """How many more nodes each pool may lose now. A node that is drained no longer counts."""
        left = []
        for number, pool in enumerate(self.pools):
            _, _, ready, leaving = self.cluster.census[number]
            leaving = leaving and sum(node.pool == number for node in self.world.undrained)
            key = number, reason, ready + leaving
            if (allowed := self._allowed.get(key)) is None:
                allowed = allowed_disruptions(pool.budgets, reason, self.cluster.now, key[2])
                if not any(budget.schedule for budget in pool.budgets):
                    self._allowed[key] = allowed
            for node in self._broken:
                leaving += node.pool == number and node.state == READY
            left.append(allowed - leaving if allowed > leaving else 0)
        return left

    def price(self, node: Node) -> float:
        return float(self.cluster.nodes["price"][node.slot])

    def disruption_cost(self, node: Node) -> float:
        """1 for the node, and about 1 for each pod."""
        return 1 + int(self.cluster.nodes["disruption"][node.slot]) / COST_UNIT

    def pool_totals(self, pool: int) -> tuple[float, float]:
        """The price and the disruption cost of all its nodes."""
        nodes = self.cluster.nodes
        members = (nodes["state"] != VACANT) & (nodes["pool"] == pool)
        cost = np.count_nonzero(members) + nodes["disruption"][members].sum() / COST_UNIT
        return float(nodes["price"][members].sum()), float(cost)

    def is_empty(self, node: Node) -> bool:
        return self.disruption_cost(node) <= 1 if self.modern else not node.pods

    def settles_at(self, node: Node) -> int:
        """When its `consolidateAfter` runs out."""
        wait = self.pools[node.pool].consolidate_after if node.pool >= 0 else None
        return int(self.cluster.nodes["last_event"][node.slot]) + wait if wait else -NO_LIMIT

    def next_release(self) -> int:
        """Time alone makes no node a candidate before this."""
        nodes, now = self.cluster.nodes, self.cluster.now
        if self._holds_lapse:
            return now
        ends = np.maximum(
            nodes["nominated_until"], nodes["last_event"] + self._waits[nodes["pool"]]
        )
        return int(ends.min(where=ends > now, initial=FOR_EVER))

    def can_leave(self, pod: Pod) -> bool:
        """Karpenter finds no new place for a pod that cannot be evicted."""
        return bool(self.cluster.now >= pod.bound + self.cluster.shapes["stuck"][pod.shape.number])

    def protection(self, node: Node) -> Kept | None:
        """The first rule that keeps a managed node from being a candidate."""
        nodes, slot, pool = self.cluster.nodes, node.slot, self.pools[node.pool]
        if node.state != READY:
            return _BOOTING if node.state == BOOTING else _LEAVING
        if nodes["nominated_until"][slot] > self.cluster.now:
            return _NOMINATED
        if nodes["protected"][slot]:
            return _PROTECTED
        if kept := self._protecting_pod(node):
            return kept
        if pool.consolidate_after is None:
            return _NEVER
        if not self.is_empty(node):
            if nodes["type"][slot] < 0:
                return _UNKNOWN_TYPE
            if pool.policy == "WhenEmpty":
                return _WHEN_EMPTY
        if self.cluster.now < self.settles_at(node):
            changed = format_instant(from_micros(nodes["last_event"][slot]))
            return Kept("consolidate-after", f"Its pods changed at {changed}, too recently.")
        return None

    def _protecting_pod(self, node: Node) -> Kept | None:
        allowances = self.cluster.allowances
        for pod in (*node.pods, *node.daemons.values()):
            shape = pod.shape
            if shape.held_for and self.cluster.now < pod.bound + shape.held_for:
                if shape.hold.rule == Rule.SEVERAL_PDBS:
                    return Kept("pdb", f"A pod of {shape.name} is under several PDBs.", pod)
                return Kept(
                    "do-not-disrupt", f"A pod of {shape.name} is marked do-not-disrupt.", pod
                )
        for pod in node.pods:
            for number in pod.shape.source.pdbs if pod.shape.hold.budgeted else ():
                if allowances.spare[number] < 1:
                    return Kept(
                        "pdb", f"PDB {allowances.pdbs[number].name} allows no eviction.", pod
                    )
        return None
