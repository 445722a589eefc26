"""Karpenter's scheduling simulation, written plainly. The fast solver is held to its answers."""

from collections import Counter, deque
from collections.abc import Sequence

import numpy as np

from hindsight.analysis.capacity.cluster_history import Ints
from hindsight.analysis.replay.cluster import Node, Pod
from hindsight.analysis.replay.karpenter.fleet import Fleet
from hindsight.analysis.replay.karpenter.forms import Form
from hindsight.analysis.replay.karpenter.solver import (
    DISPLACED,
    MOVED,
    PENDING,
    Candidates,
    Claim,
    Plan,
)
from hindsight.analysis.replay.karpenter.topology import Topology
from hindsight.analysis.replay.layout import BOOTING, COST_UNIT, LEAVING, READY
from hindsight.analysis.replay.shapes import Shape


class ReferenceSolver:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet

    def solve(self, removed: Sequence[Node] = ()) -> Plan:
        fleet, cluster = self._fleet, self._fleet.cluster
        pods = {pod: PENDING for waiting in cluster.pending.values() for pod in waiting}
        for node in cluster:
            if node.state == LEAVING:
                pods |= {pod: DISPLACED for pod in node.pods if fleet.can_leave(pod)}
        pods |= {pod: MOVED for node in removed for pod in node.pods}
        return _Simulation(fleet, pods, set(removed)).run()

    def candidates(self) -> Candidates:
        fleet = self._fleet
        nodes = [node for node in fleet.cluster if node.pool >= 0 and not fleet.protection(node)]
        nodes.sort(key=self._reluctance)
        occupied = [node for node in nodes if not fleet.is_empty(node)]
        seen: Counter[int] = Counter()
        turns = []
        for node in occupied:
            turns.append(seen[node.pool])
            seen[node.pool] += 1
        return Candidates(
            np.array([node.slot for node in nodes if fleet.is_empty(node)], np.int64),
            np.array([node.slot for node in occupied], np.int64),
            np.array([node.pool for node in occupied], np.int64),
            np.array(turns, np.int64),
        )

    def _reluctance(self, node: Node) -> float:
        fleet = self._fleet
        if fleet.modern:
            return -fleet.price(node) / fleet.disruption_cost(node)
        cost = sum(pod.shape.cost for pod in (*node.pods, *node.daemons.values())) / COST_UNIT
        lifetime = fleet.pools[node.pool].expire_after
        if lifetime is None:
            return cost
        return cost * max((lifetime - (fleet.cluster.now - node.record.start)) / lifetime, 0.0)

    def next_single(self, slots: Ints, first: int) -> int:
        return first

    def next_prefix(self, slots: Ints, low: int, high: int) -> int:
        return high


class _Simulation:
    def __init__(self, fleet: Fleet, pods: dict[Pod, int], removed: set[Node]) -> None:
        self._fleet, self._pods = fleet, pods
        cluster = fleet.cluster
        staying = {n.slot: n for n in cluster if n.state != LEAVING and n not in removed}
        ready_first = sorted(staying.values(), key=lambda node: node.state != READY)
        self._free = {
            node: cluster.free(node)
            for node in ready_first
            if not (node.record.broken or node.record.cordoned)
        }
        self._headroom = [list(limits) for limits in fleet.limits]
        for node in staying.values():
            for resource, size in enumerate((*node.record.capacity[:3], 1)):
                if node.pool >= 0:
                    self._headroom[node.pool][resource] -= size
        rules = {rule for pod in pods for rule in fleet.forms.of[pod.shape.number][0].rules}
        self._topology = Topology(fleet, staying, rules)
        self._claims: list[Claim] = []
        self._hosts: set[int] = set()
        self._needs_booting_node = False

    def run(self) -> Plan:
        """A pod that fails goes to the back of the queue, until a whole round places none."""
        queue = deque(sorted(self._pods, key=lambda pod: pod.order))
        failed_at: dict[Pod, int] = {}
        while queue and failed_at.get(queue[0]) != len(queue):
            pod = queue.popleft()
            if not any(self._place(pod, form) for form in self._fleet.forms.of[pod.shape.number]):
                queue.append(pod)
                failed_at[pod] = len(queue)
        unplaced = [(pod.shape, self._pods[pod]) for pod in sorted(queue, key=lambda p: p.order)]
        hosts = np.array(sorted(self._hosts), np.int64)
        return Plan(self._claims, hosts, unplaced, self._needs_booting_node)

    def _place(self, pod: Pod, form: Form) -> bool:
        shape = pod.shape
        if self._place_on_node(shape, form, self._pods[pod] == MOVED):
            return True
        emptiest_first = sorted(self._claims, key=lambda claim: claim.total[3])
        return any(self._join(shape, form, claim) for claim in emptiest_first) or any(
            self._open_claim(shape, form, pool) for pool in range(len(self._fleet.pools))
        )

    def _place_on_node(self, shape: Shape, form: Form, moved: bool) -> bool:
        fleet = self._fleet
        cpu, memory, gpu, _ = shape.source.requests
        for node, free in self._free.items():
            if cpu > free[0] or memory > free[1] or gpu > free[2] or free[3] < 1:
                continue
            guarded = moved and fleet.modern and node.state == READY
            if guarded and fleet.cluster.now < fleet.settles_at(node):
                continue
            if form.wish.accepts(node) and self._topology.admits(shape, form, node):
                self._free[node] = free[0] - cpu, free[1] - memory, free[2] - gpu, free[3] - 1
                self._topology.record(shape, node, node)
                self._hosts.add(node.slot)
                self._needs_booting_node |= moved and node.state == BOOTING
                return True
        return False

    def _join(self, shape: Shape, form: Form, claim: Claim, *, lenient: bool = False) -> bool:
        """A claim takes a pod as long as some type holds them all, whatever it costs."""
        menu = claim.menu.joined(form.wish)
        menu = menu and self._topology.narrowed(shape, form, claim, menu)
        if not menu:
            return False
        requests = (*shape.source.requests[:3], 1)
        total = [before + more for before, more in zip(claim.total, requests, strict=True)]
        types, least = claim.types & menu.holding(total), claim.min_values
        if lenient:
            least = {key: min(n, menu.variety(key, types)) for key, n in least.items()}
        if not types.any() or not Claim(menu, total, types, least).varied_enough():
            return False
        claim.menu, claim.total, claim.types, claim.min_values = menu, total, types, least
        self._topology.record(shape, claim, menu)
        return True

    def _open_claim(self, shape: Shape, form: Form, pool: int) -> bool:
        fleet, headroom = self._fleet, self._headroom[pool]
        if not (menu := fleet.menus.whole[pool]):
            return False
        capacity = fleet.catalogue.capacity
        within_limits = np.asarray((headroom >= capacity.T).all(axis=1))
        claim = Claim(menu, (0, 0, 0, 0), within_limits, fleet.menus.min_values[pool])
        lenient = fleet.settings.min_values_policy == "BestEffort"
        if not self._join(shape, form, claim, lenient=lenient):
            return False
        self._claims.append(claim)
        # Until it is launched, it counts as the largest type that it may become.
        for resource, size in enumerate(capacity[:, claim.types].max(axis=1).tolist()):
            headroom[resource] -= size
        return True
