"""Remove the nodes that have been unneeded for long enough."""

from collections.abc import Iterator

from hindsight.analysis.replay.cluster import Node, Pod
from hindsight.analysis.replay.cluster_autoscaler.fleet import Fleet
from hindsight.analysis.replay.cluster_autoscaler.holds import Holds
from hindsight.analysis.replay.cluster_autoscaler.planner import Planner
from hindsight.analysis.replay.cluster_autoscaler.why import utilization
from hindsight.analysis.replay.journal import OpenMove
from hindsight.analysis.replay.knobs import show_duration
from hindsight.analysis.units import SECOND_US

_EVICTION_RETRY = 10 * SECOND_US


class ScaleDown:
    def __init__(self, fleet: Fleet, planner: Planner, holds: Holds) -> None:
        self._fleet, self._planner, self._holds = fleet, planner, holds
        self._world, self._cluster, self._settings = fleet.world, fleet.cluster, fleet.settings
        self.under_way: dict[Node, bool] = {}  # Whether each has pods to drain.

    def start(self) -> bool:
        """Empty nodes first, and last those whose pods would overdraw a PDB. True if any goes."""
        settings, marks, now = self._settings, self._planner.marks, self._cluster.now
        due = [
            (not mark["empty"], bool(mark["risky"]), int(mark["due"]), node.slot)
            for node in self._planner.unneeded()
            if (mark := marks[node.slot])["due"] <= now and not mark["waits"]
        ]
        before = len(self.under_way)
        for drains, _, _, slot in sorted(due):
            busy = drains and sum(self.under_way.values()) >= settings.drain_parallelism
            if busy or len(self.under_way) >= settings.parallelism:
                break
            if self._above_minimum(node := self._cluster.node(slot)):
                self._remove(node, drains)
        return len(self.under_way) > before

    def _above_minimum(self, node: Node) -> bool:
        group = self._fleet.groups[node.pool]
        return group.size > group.min_size and self._fleet.can_spare(node)

    def _remove(self, node: Node, drains: bool) -> None:
        group = self._fleet.groups[node.pool]
        own, told = group.settings, utilization(node, group.settings, self._holds).told
        rule = "unready" if node.record.broken else "underutilized" if drains else "empty"
        waited = show_duration(own.unready_time if node.record.broken else own.unneeded_time)
        reason = f"{told}, and it has been unneeded for over {waited}."
        move = self._world.journal.move(self._cluster.now, rule, [node], [], reason)
        self.under_way[node] = drains
        self._fleet.dismiss(node)
        self._world.close(node, move)
        self._fleet.cool(group, own.delay_after_delete)
        self._world.clock.run(self._draining(node, move))

    def _draining(self, node: Node, move: OpenMove) -> Iterator[int]:
        cluster, world = self._cluster, self._world
        yield cluster.now + self._settings.delay_after_taint
        deadline = cluster.now + self._settings.eviction_time
        while refused := [pod for pod in list(node.pods) if not self._evict(pod, node, move)]:
            if cluster.now + _EVICTION_RETRY >= deadline:
                yield max(deadline, cluster.now)
                self._give_up(node, move, refused[0])
                return
            yield cluster.now + _EVICTION_RETRY
            yield cluster.now  # After the pods that turn Ready at this instant.
        del self.under_way[node]
        world.undrained.pop(node, None)
        yield cluster.now + world.inputs.delays.node_stop
        world.stop(node)

    def _evict(self, pod: Pod, node: Node, move: OpenMove) -> bool:
        """The API server asks a pod's PDB, whatever the autoscaler made of it."""
        pdbs = () if self._holds.expendable(pod.shape) else pod.shape.source.pdbs
        if allowed := self._cluster.allowances.allow_eviction(pdbs, pod.healthy):
            self._world.evict(pod, node, move)
        return allowed

    def _give_up(self, node: Node, move: OpenMove, pod: Pod) -> None:
        """No cooldown follows: upstream starts one only if a taint or a deletion fails."""
        del self.under_way[node]
        move.rule, move.removed = "failed-drain", ()
        move.reason = (
            f"The drain of {node.name} was given up after "
            f"{show_duration(self._settings.eviction_time)}: a PDB kept {pod.shape.name}."
        )
        self._world.journal.report("stalled-drain", node.name, move.reason)
        self._world.reopen(node)
        self._fleet.enrol(node)
