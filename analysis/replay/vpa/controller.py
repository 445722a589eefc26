"""VPA's admission controller and updater, the kubelets, rollouts and HPAs, put together."""

from collections import defaultdict
from collections.abc import Iterator
from random import Random

from hindsight.analysis.replay.cluster import Node
from hindsight.analysis.replay.model import Outcome
from hindsight.analysis.replay.shapes import Shape
from hindsight.analysis.replay.vpa.boost_nodes import BoostNodes
from hindsight.analysis.replay.vpa.flock import Context, Flock
from hindsight.analysis.replay.vpa.hpa import Scaler
from hindsight.analysis.replay.vpa.kubelet import Kubelets
from hindsight.analysis.replay.vpa.measures import measure
from hindsight.analysis.replay.vpa.model import (
    Figures,
    LimitRange,
    VpaInputs,
    VpaOutcome,
    WorkloadFacts,
)
from hindsight.analysis.replay.vpa.ooms import LimitWatch, repeat_oom
from hindsight.analysis.replay.vpa.rollout import Rollout
from hindsight.analysis.replay.vpa.sizes import Sizes
from hindsight.analysis.replay.vpa.updater import Updater
from hindsight.analysis.replay.vpa_settings import VpaSettings
from hindsight.analysis.replay.world import World
from hindsight.analysis.workload import Workload


class Vpa:
    """Make it before the world runs, and ask for its outcome after."""

    def __init__(self, world: World, settings: VpaSettings, seed: int) -> None:
        self._world, self._settings = world, settings
        self._context = context = Context(world, settings, Random(f"vpa {seed}"))
        self._kubelets = Kubelets(world, settings)
        self.updater = Updater(context, self._kubelets)
        context.wake, context.forget_resize = self.updater.wake, self._kubelets.forget
        self.flocks = list(self._gather(world.inputs.vpa or VpaInputs()))
        self._changing = [flock for flock in self.flocks if flock.may_resize]
        self._scalers: dict[Flock, Scaler] = {}
        self._scaler_of: dict[int, Scaler] = {}  # By shape.
        self._rollouts: list[Rollout] = []
        self._boost_nodes = BoostNodes(context)
        for flock in self._changing:
            self._equip(flock)
        world.resizer, world.workloads.on_refused = self, self._kubelets.refused

    def _gather(self, inputs: VpaInputs) -> Iterator[Flock]:
        templates: dict[Workload, list[Shape]] = defaultdict(list)
        for shape in self._world.cluster.book.shapes:
            templates[shape.source.workload].append(shape)
        for number, (workload, shapes) in enumerate(templates.items()):
            facts = inputs.workloads.get(workload, WorkloadFacts())
            limit_range = inputs.limit_ranges.get(workload.namespace, LimitRange())
            sizes = Sizes(facts, limit_range, self._settings)
            flock = Flock(number, workload, facts, sizes, self._context)
            for shape in shapes:
                flock.add_revision(shape, inputs.containers.get(shape.number))
            if workload in inputs.workloads or flock.may_resize:
                self._world.workloads.keepers.update(dict.fromkeys(flock.revisions, flock))
                yield flock

    def _equip(self, flock: Flock) -> None:
        world, facts = self._world, flock.facts
        for container, peaks in facts.peaks.items():
            LimitWatch(flock, container, peaks, world)
        for oom in facts.ooms if flock.updated else ():
            if oom.time >= world.inputs.start:
                world.clock.at(oom.time, repeat_oom, flock, oom)
        if facts.hpa and flock.workload.kind not in ("Job", "CronJob", "DaemonSet"):
            scaler = Scaler(flock, facts.hpa, world, right_sized=self._settings.right_sized)
            self._scalers[flock] = scaler
            self._scaler_of.update(dict.fromkeys(flock.revisions, scaler))

    def start(self) -> None:
        clock = self._world.clock
        for scaler in self._scalers.values():
            scaler.start()
        for flock in self._changing:
            if self._settings.right_sized:
                self._rollouts.append(Rollout(flock, self._world))
                clock.run(self._rollouts[-1].steps())
            if any(revision.template.daemon for revision in flock.revisions.values()):
                clock.run(self._following_daemon(flock))

    def _following_daemon(self, flock: Flock) -> Iterator[int]:
        """An autoscaler must know how much a DaemonSet will take of a new node."""
        while True:
            yield flock.sizes.next_target_change(self._world.cluster.now)
            self._world.daemons.on_change()

    def arrive(self, number: int) -> None:
        workloads = self._world.workloads
        self._scaler_of.get(workloads.replicas[number].shape, workloads).arrive(number)

    def depart(self, number: int) -> None:
        workloads = self._world.workloads
        self._scaler_of.get(workloads.replicas[number].shape, workloads).depart(number)

    def room_freed(self) -> None:
        self._kubelets.room_freed()

    def launched(self, node: Node) -> None:
        self._boost_nodes.launched(node)

    def finish(self) -> None:
        inputs = self._world.inputs
        for rollout in self._rollouts:
            rollout.report()
        for flock in self.flocks:
            self.updater.count_repeats(flock, inputs.end)
            for member in flock.members.values():
                flock.close_books(member, inputs.end)
            if scaler := self._scalers.get(flock):
                scaler.book_added(inputs.end)
            measure(flock, scaler.counts if scaler else (), inputs.start, inputs.end)

    def outcome(self, outcome: Outcome) -> VpaOutcome:
        for_pods = {name for move in outcome.moves if not move.removed for name in move.launched}
        nodes = [node for node in self._boost_nodes.found if node.name in for_pods]
        workloads = {flock.workload: flock.figures for flock in self.flocks}
        removed = sum(node.ended is not None for node in nodes)
        return VpaOutcome(Figures.summed(workloads.values()), workloads, len(nodes), removed)
