"""The controllers that keep the wanted pods in being, and the queue of those without a node."""

import heapq
from collections import defaultdict
from collections.abc import Mapping
from itertools import count

from hindsight.analysis.replay.clock import Clock
from hindsight.analysis.replay.cluster import Cluster, Node, Pod
from hindsight.analysis.replay.journal import Journal
from hindsight.analysis.replay.layout import READY
from hindsight.analysis.replay.model import Inputs
from hindsight.analysis.replay.scheduler import Scheduler
from hindsight.analysis.replay.shapes import Shape

Rooms = dict[Node, tuple[int, int, int, int]]

_SERIAL_BITS = 40
_SERIAL = (1 << _SERIAL_BITS) - 1


class Workloads:
    def __init__(self, inputs: Inputs, cluster: Cluster, clock: Clock, journal: Journal) -> None:
        self._inputs, self._cluster, self._clock, self._journal = inputs, cluster, clock, journal
        self.scheduler = Scheduler(cluster)
        self._serials = count()
        # The pod of each replica that ends with a certain pod, and not with any of its siblings.
        self._own: dict[int, Pod] = {}
        # Where a ReplicaSet's pods run. The node that got one last comes last.
        self._hosts: dict[Shape, dict[Node, list[Pod]]] = defaultdict(dict)
        self._interchangeable = [shape.interchangeable for shape in cluster.book.shapes]
        self.fresh: list[Pod] = []  # Not yet tried.
        self.freed: dict[Node, None] = {}  # Nodes on which there may be new room.

    def new_pod(self, shape: Shape, replica: int = -1) -> Pod:
        order = shape.size_rank << _SERIAL_BITS | next(self._serials)
        return Pod(shape, order, self._cluster.now, replica)

    def begin(self, nodes: Mapping[str, Node]) -> None:
        """Make the pods that are wanted at the window's start, and put them where they ran."""
        start, replicas = self._inputs.start, self._inputs.replicas
        for number in sorted(
            (number for number, replica in enumerate(replicas) if replica.start <= start),
            key=lambda number: replicas[number].start,
        ):
            replica = replicas[number]
            end = replica.end if replica.runs_for is None else replica.start + replica.runs_for
            if end is not None and end <= start:
                continue
            pod = self.arrive(number)
            node = nodes.get(replica.node or "")
            if node and node.state == READY:
                self._own[number] = pod
                self._bind(pod, node, replica.start)
                self._turn_healthy(pod)

    def arrive(self, number: int) -> Pod:
        cluster, replica = self._cluster, self._inputs.replicas[number]
        shape = cluster.book.shapes[replica.shape]
        pod = self.new_pod(shape, number)
        if replica.runs_for is not None or not self._interchangeable[replica.shape]:
            self._own[number] = pod
        cluster.pending.setdefault(shape, {})[pod] = None
        cluster.pod_count += 1
        self.fresh.append(pod)
        if shape.source.pdbs:
            cluster.allowances.count(shape.source.pdbs, 1, 0)
        return pod

    def depart(self, number: int) -> None:
        shape = self._cluster.book.shapes[self._inputs.replicas[number].shape]
        self._delete(self._own.get(number) or self._least_needed(shape))

    def _least_needed(self, shape: Shape) -> Pod:
        """A ReplicaSet gives up pending pods, then unready ones, then the newest of a crowd."""
        if waiting := self._cluster.pending.get(shape):
            return next(reversed(waiting))
        crowds = self._hosts[shape].values()
        newest = next(reversed(crowds))[-1]
        if self._cluster.now < newest.bound + self._inputs.delays.pod_start:
            return newest
        return max(reversed(crowds), key=len)[-1]

    def recreate(self, pod: Pod) -> None:
        """Its controller answers the loss of a pod with a new one."""
        self._delete(pod)
        self.arrive(pod.replica)

    def _delete(self, pod: Pod) -> None:
        cluster, shape, node = self._cluster, pod.shape, pod.node
        cluster.pod_count -= 1
        if self._own.get(pod.replica) is pod:
            del self._own[pod.replica]
        if shape.source.pdbs:
            cluster.allowances.count(shape.source.pdbs, -1, -pod.healthy)
        if node is None:
            self._stop_waiting(pod)
            cluster.touch()
            return
        cluster.unbind(pod, node)
        del node.pods[pod]
        self.freed[node] = None
        self._journal.bindings += cluster.now, shape.number, -1
        if self._in_replica_set(pod):
            hosts = self._hosts[shape]
            hosts[node].remove(pod)
            if not hosts[node]:
                del hosts[node]

    def _in_replica_set(self, pod: Pod) -> bool:
        replica = self._inputs.replicas[pod.replica]
        return replica.runs_for is None and self._interchangeable[replica.shape]

    def _stop_waiting(self, pod: Pod) -> None:
        cluster = self._cluster
        waiting = cluster.pending[pod.shape]
        del waiting[pod]
        if not waiting:
            del cluster.pending[pod.shape]
        if pod.refused:
            cluster.pending_version += 1
            self._journal.waited[pod.shape.number] += cluster.now - pod.created

    def _bind(self, pod: Pod, node: Node, when: int) -> None:
        cluster, shape = self._cluster, pod.shape
        self._stop_waiting(pod)
        cluster.bind(pod, node, when)
        node.pods[pod] = None
        self._journal.bindings += cluster.now, shape.number, 1
        runs_for = self._inputs.replicas[pod.replica].runs_for
        if runs_for is not None:
            self._clock.at(when + runs_for, self._finish, pod)
        elif self._interchangeable[shape.number]:
            hosts = self._hosts[shape]
            crowd = hosts[node] = hosts.pop(node, [])
            crowd.append(pod)
        if shape.source.pdbs:
            self._clock.at(cluster.now + self._inputs.delays.pod_start, self._turn_healthy, pod)

    def _finish(self, pod: Pod) -> None:
        if pod.node:
            self._delete(pod)

    def _turn_healthy(self, pod: Pod) -> None:
        if pod.node and not pod.healthy:
            pod.healthy = True
            self._cluster.allowances.count(pod.shape.source.pdbs, 0, 1)

    def schedule(self) -> bool:
        """Try new pods, and those for which room may have come. True if a new one found none."""
        cluster, fresh, entangled = self._cluster, self.fresh, self.scheduler.entangled
        freed, self.fresh, self.freed = self.freed, [], {}
        if not cluster.pending:
            return False
        rooms = {node: cluster.free(node) for node in freed if node.state == READY}
        shapes = entangled.intersection(cluster.pending)
        if rooms:
            shapes.update([shape for shape in cluster.pending if _may_fit(shape, rooms)])
        for pod in fresh:
            shapes.add(pod.shape)
        while shapes and self._try(shapes, rooms) and entangled:
            shapes = entangled.intersection(cluster.pending)
        before = cluster.pending_version
        for pod in fresh:
            if pod.node is None and pod in cluster.pending.get(pod.shape, ()):
                pod.refused = True
                cluster.pending_version += 1
        return cluster.pending_version > before

    def _try(self, shapes: set[Shape], rooms: Rooms) -> bool:
        """By priority and age. Once a pod is refused, so would be the rest of its shape."""
        cluster, pending, bound = self._cluster, self._cluster.pending, False
        queue = [_turn(next(iter(pending[shape]))) for shape in shapes if shape in pending]
        heapq.heapify(queue)
        while queue:
            pod = heapq.heappop(queue)[2]
            shape = pod.shape
            if pod.refused and shape not in self.scheduler.entangled and not _may_fit(shape, rooms):
                continue
            if node := self.scheduler.choose(shape):
                self._bind(pod, node, cluster.now)
                bound = True
                if node in rooms:
                    rooms[node] = cluster.free(node)
                if shape in pending:
                    heapq.heappush(queue, _turn(next(iter(pending[shape]))))
        return bound


def _may_fit(shape: Shape, rooms: Rooms) -> bool:
    """A pod that was refused can only go where there is new room."""
    cpu, memory, _, _ = shape.source.requests
    for room in rooms.values():
        if (cpu <= room[0] or not cpu) and (memory <= room[1] or not memory):
            return True
    return False


def _turn(pod: Pod) -> tuple[int, int, Pod]:
    return -pod.shape.priority, pod.order & _SERIAL, pod
