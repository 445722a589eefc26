"""Set a workload's requests once, by replacing the pods that run at the window's start."""

import math
from collections.abc import Iterator

from hindsight.analysis.replay.journal import OpenMove
from hindsight.analysis.replay.model import Eviction
from hindsight.analysis.replay.vpa.flock import Flock, Member
from hindsight.analysis.replay.world import World
from hindsight.analysis.units import MINUTE_US, SECOND_US, plural

_UNAVAILABLE = 0.25  # Of a Deployment's pods. Other kinds replace one at a time.
_PAUSE = 10 * SECOND_US


class Rollout:
    """A job that runs is left to finish."""

    def __init__(self, flock: Flock, world: World) -> None:
        self._flock, self._world = flock, world
        self._move: OpenMove | None = None
        self._old = [
            member
            for member in flock.members.values()
            if member.size.revision.spec != member.size.revision.pod.containers
            and member.pod.shape.source.controller != "Job"
        ]

    def steps(self) -> Iterator[int]:
        cluster, pause = self._world.cluster, _PAUSE
        for member in self._left():
            if member.pod.node is None:
                self._replace(member)
        while old := self._left():
            chosen = old[: self._may_replace()]
            for member in chosen:
                self._replace(member)
            pause = _PAUSE if chosen else min(pause + _PAUSE, MINUTE_US)
            yield cluster.now + pause

    def _left(self) -> list[Member]:
        self._old = [member for member in self._old if member.pod in self._flock.members]
        return self._old

    def _may_replace(self) -> int:
        flock, now = self._flock, self._world.cluster.now
        quarter = math.ceil(_UNAVAILABLE * len(flock.members))
        allowed = quarter if self._old[0].pod.shape.interchangeable else 1
        old = set(self._old)
        ready = sum(each in old or now >= flock.ready_at(each) for each in flock.on_nodes())
        return max(allowed - (len(flock.members) - ready), 0)

    def _replace(self, member: Member) -> None:
        world, pod = self._world, member.pod
        if self._move is None:
            reason = f"A rollout gave {pod.shape.name} its recommended requests."
            self._move = world.journal.move(world.cluster.now, "rollout", [], [], reason)
        self._flock.figures.rollout_replacements += 1
        if pod.node:
            world.evict(pod, pod.node, self._move)
            return
        name = world.workloads.replicas[pod.replica].name
        self._move.evicted.append(Eviction(world.cluster.now, pod.shape.template.number, name, ""))
        world.workloads.recreate(pod)

    def report(self) -> None:
        if old := self._left():
            name = old[0].pod.shape.name
            reason = (
                f"{plural(len(old), 'pod')} of {name} still had the old requests at the end, "
                "waiting for new pods to be ready."
            )
            self._world.journal.report("stalled-rollout", name, reason)
