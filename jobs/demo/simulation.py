"""Play the synthetic cluster's two weeks: controllers, a scheduler and a node autoscaler."""

from collections import Counter
from dataclasses import dataclass, field
from random import Random

import numpy as np

from hindsight.jobs.demo.catalogue import (
    DAEMON_SETS,
    END,
    START,
    TICK,
    WORKLOADS,
    Machine,
    NodeGroup,
    Workload,
)

_UNNEEDED_MINUTES = 10
_UTILISATION_THRESHOLD = 0.5
_NAME_LETTERS = "bcdfghjklmnpqrstvwxz2456789"


@dataclass(eq=False)
class Pod:
    workload: Workload
    name: str
    owner: str | None
    start: int
    end: int = END
    node: "Node | None" = None


@dataclass(eq=False)
class Node:
    name: str
    group: NodeGroup
    machine: Machine
    zone: str
    start: int
    needed_at: int
    cordoned_at: int = END
    end: int = END
    pods: list[Pod] = field(default_factory=list)

    def fullness(self, *more: Workload) -> float:
        """The requested share of its scarcest resource, with these pods added."""
        workloads = [*(pod.workload for pod in self.pods), *more]
        gpus = sum(workload.gpus for workload in workloads)
        return max(
            sum(each.cpu_request for each in workloads) / self.machine.allocatable_cpu,
            sum(each.memory_request for each in workloads) / self.machine.allocatable_memory,
            gpus and gpus / self.machine.gpus,
        )


class Simulation:
    """After `play`, `pods` and `nodes` hold every pod and node that there ever was."""

    def __init__(self, seed: int) -> None:
        self.pods: list[Pod] = []
        self.nodes: list[Node] = []
        self._random = Random(seed)
        self._now = 0
        self._open_nodes: list[Node] = []
        self._launches: Counter[str] = Counter()
        self._running: dict[str, list[Pod]] = {workload.name: [] for workload in WORKLOADS}
        self._revisions = {workload.name: self._letters(9) for workload in WORKLOADS}

    def play(self) -> None:
        ticks = np.arange(0, END, TICK)
        # Largest first, as a long-lived cluster has settled; those that start alone come last.
        workloads = sorted(WORKLOADS, key=lambda each: (each.starts_alone, -each.cpu_request))
        wanted = np.column_stack([workload.replicas(ticks) for workload in workloads])
        for self._now, counts in zip(ticks.tolist(), wanted.tolist(), strict=True):
            for workload, count in zip(workloads, counts, strict=True):
                self._reconcile(workload, count)
            self._scale_down()

    def _letters(self, count: int) -> str:
        return "".join(self._random.choices(_NAME_LETTERS, k=count))

    def _reconcile(self, workload: Workload, count: int) -> None:
        running = self._running[workload.name]
        if self._now in workload.rollouts:
            self._revisions[workload.name] = self._letters(9)
            for pod in list(running):
                self._stop(pod)
        while len(running) > count:
            self._stop(running[-1])
        while len(running) < count:
            self._start(workload, self._schedule(workload))

    def _schedule(self, workload: Workload) -> Node | None:
        """The fullest node with room, else a new one, else none: the pod stays Pending."""
        if not workload.starts_alone and (node := self._best_fit(workload)):
            return node
        node = self._launch(workload.group)
        return node if node.fullness(workload) <= 1 else None

    def _best_fit(self, workload: Workload, but: Node | None = None) -> Node | None:
        roomy = [
            node
            for node in self._open_nodes
            if node.group is workload.group and node is not but and node.fullness(workload) <= 1
        ]
        return max(roomy, key=Node.fullness, default=None)

    def _start(self, workload: Workload, node: Node | None) -> None:
        pod = Pod(workload, *self._names(workload), start=self._now, node=node)
        self.pods.append(pod)
        if workload.kind != "DaemonSet":
            self._running[workload.name].append(pod)
        if node:
            node.pods.append(pod)

    def _names(self, workload: Workload) -> tuple[str, str | None]:
        """A new pod's name and its direct owner's, as its controller would choose them."""
        owner = workload.name
        match workload.kind:
            case "Pod":
                return owner, None
            case "StatefulSet":
                taken = {pod.name for pod in self._running[owner]}
                return min({f"{owner}-{n}" for n in range(len(taken) + 1)} - taken), owner
            case "Deployment":
                owner += f"-{self._revisions[owner]}"
            case "CronJob":
                owner += f"-{int(START.timestamp()) // 60 + self._now}"
        return f"{owner}-{self._letters(5)}", owner

    def _stop(self, pod: Pod) -> None:
        pod.end = self._now
        self._running[pod.workload.name].remove(pod)
        if pod.node:
            pod.node.pods.remove(pod)

    def _launch(self, group: NodeGroup) -> Node:
        turn = self._launches[group.name]
        self._launches[group.name] += 1
        subnet, host = divmod(len(self.nodes), 8)
        name = f"ip-10-0-{subnet + 1}-{30 * host + self._random.randrange(4, 30)}.ec2.internal"
        node = Node(
            name if group.runs_daemons else f"fargate-{name}",
            group,
            group.machines[turn % len(group.machines)],
            group.zones[turn % len(group.zones)],
            start=self._now,
            needed_at=self._now,
        )
        self.nodes.append(node)
        self._open_nodes.append(node)
        for daemon_set in DAEMON_SETS if group.runs_daemons else ():
            self._start(daemon_set, node)
        return node

    def _scale_down(self) -> None:
        for node in list(self._open_nodes):
            movable = [pod for pod in node.pods if pod.workload.kind != "DaemonSet"]
            if node.fullness() >= _UTILISATION_THRESHOLD or any(
                pod.workload.pinned or pod.workload.kind == "CronJob" or pod.start == self._now
                for pod in movable
            ):
                node.needed_at = self._now
            elif self._now - node.needed_at >= _UNNEEDED_MINUTES:
                self._drain(node, movable)

    def _drain(self, node: Node, pods: list[Pod]) -> None:
        """Remove the node if all of its pods have room elsewhere."""
        places = self._places(pods, but=node)
        if len(places) < len(pods):
            return
        self._open_nodes.remove(node)
        for pod, place in zip(pods, places, strict=True):
            self._stop(pod)
            self._start(pod.workload, place)
        node.cordoned_at, node.end = self._now, min(self._now + TICK, END)
        for daemon in node.pods:
            daemon.end = node.end

    def _places(self, pods: list[Pod], but: Node) -> list[Node]:
        """Where the pods would go, up to the first that has no room."""
        places = []
        for pod in pods:
            if not (place := self._best_fit(pod.workload, but)):
                break
            place.pods.append(pod)
            places.append(place)
        for place in places:
            place.pods.pop()
        return places
