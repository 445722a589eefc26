"""The pods of one workload, followed from their creation to their end."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from random import Random
from typing import Literal

from hindsight.analysis.capacity.drain_rules import FOR_EVER
from hindsight.analysis.replay.cluster import Node, Pod
from hindsight.analysis.replay.shapes import Shape
from hindsight.analysis.replay.vpa.model import Amounts, Figures, PodContainers, WorkloadFacts
from hindsight.analysis.replay.vpa.sizes import Revision, Size, Sizes
from hindsight.analysis.replay.vpa_settings import VpaSettings
from hindsight.analysis.replay.world import World
from hindsight.analysis.units import HOUR_US
from hindsight.analysis.workload import Workload

ResizeState = Literal["deferred", "infeasible", "in-progress"]
MILLICORE_US = 1000 * HOUR_US  # In a core-hour.

_OWNER_LABELS = ("pod_template_hash", "rollouts_pod_template_hash", "job_name")
_WITHOUT_CONTROLLER = ("Pod", "Node", "")


@dataclass(eq=False, slots=True)
class Owner:
    """A ReplicaSet, Job or the like, within which the updater counts pods."""

    wanted: int = 0
    running: int = 0
    boosted: int = 0


@dataclass(eq=False, slots=True)
class Member:
    pod: Pod
    flock: "Flock"
    owner: Owner
    size: Size  # What it runs with.
    started: int | None  # None until it is bound, unless history ran it.
    boosts: dict[int, int]  # The containers still to be unboosted, with the millicores added.
    extra_millicores: int = 0  # What it runs with above its unboosted size.
    extra_after: int = 0  # What will be left of that once `spec` is applied.
    sized_at: int = 0
    spec: Size | None = None  # A resize that has been sent, and not applied.
    state: ResizeState | None = None
    state_since: int = 0
    refused: Size | None = None  # The last resize that was too large for the API server.
    seen_resizing: int | None = None  # By the updater, for the first time.
    infeasible: list[Amounts] | None = None  # The targets that the updater remembers as such.
    quick_ooms: frozenset[str] = frozenset()  # The containers whose last end was one.
    killed_at: int | None = None
    cannot_unboost: bool = False

    @property
    def node(self) -> Node:
        assert self.pod.node
        return self.pod.node


@dataclass(eq=False)
class Context:
    """What all flocks share."""

    world: World
    settings: VpaSettings
    random: Random  # Its own, so that the scheduler draws the same with and without it.
    wake: Callable[["Flock", int], None] = lambda flock, time: None
    forget_resize: Callable[[Member], None] = lambda member: None
    boosted: dict[Member, None] = field(default_factory=dict)  # Those with extra millicores.


class Flock:
    def __init__(
        self, number: int, workload: Workload, facts: WorkloadFacts, sizes: Sizes, context: Context
    ) -> None:
        self.number, self.workload, self.facts, self.sizes = number, workload, facts, sizes
        self._context, self._cluster = context, context.world.cluster
        self.figures = Figures()
        self.controlled = workload.kind not in _WITHOUT_CONTROLLER
        self.updated = self.controlled and sizes.mode not in ("Off", "Initial")
        self.updated = self.updated and len(sizes.timeline.times) > 0
        self.revisions: dict[int, Revision] = {}  # By the number of their shape.
        self._owners: dict[int, Owner] = {}
        self._owners_by_name: dict[tuple[str | None, ...], Owner] = defaultdict(Owner)
        self.members: dict[Pod, Member] = {}
        self.running: dict[Size, dict[Member, None]] = {}
        self.to_unboost: dict[Member, None] = {}
        self.waits: list[tuple[Revision, int, int]] = []  # Of pods without a node.
        self.on_new_size: list[Callable[[Size], None]] = []  # When no other pod runs at it.
        self.on_change: Callable[[], None] | None = None  # Of the sizes that run.
        self.had_quick_oom = False
        # The updater's notes.
        self.due = FOR_EVER
        self.blocked = False  # It wants to act, so any change to the pods may matter.
        self.repeats = 0  # The API calls that each round makes again, to no effect.
        self.reviewed_at = 0
        self.newly_waiting: list[Member] = []  # For a resize that the last round sent.

    def add_revision(self, template: Shape, pod: PodContainers | None) -> None:
        revision = self.revisions[template.number] = self.sizes.revision(template, pod)
        if not self.controlled:
            revision.boosts.clear()
            revision.columns[:] = [None] * len(revision.columns)
        name = tuple(map(template.labels.get, _OWNER_LABELS))
        self._owners[template.number] = self._owners_by_name[name]

    @property
    def has_boosts(self) -> bool:
        return any(each.boosts for each in self.revisions.values())

    @property
    def may_resize(self) -> bool:
        return self.has_boosts or any(
            each.spec != each.pod.containers or set(each.columns) - {None}
            for each in self.revisions.values()
        )

    @property
    def evict_after_oom(self) -> int:
        own = self.sizes.vpa.evict_after_oom
        return self._context.settings.evict_after_oom if own is None else own

    def on_nodes(self) -> Iterator[Member]:
        return (member for members in self.running.values() for member in members)

    def shape_of(self, size: Size) -> Shape:
        if size.shape is None:
            size.shape = self._cluster.book.resized(size.revision.template, *size.requests)
        return size.shape

    def ready_at(self, member: Member) -> int:
        return member.pod.bound + self._context.world.inputs.delays.pod_start

    def unboost_at(self, member: Member, container: int) -> int:
        """More than the duration must have passed since Ready."""
        duration = member.size.revision.boosts[container].duration or 0
        return self.ready_at(member) + duration + bool(duration)

    def wake(self) -> None:
        self._context.wake(self, self._cluster.now)

    def next_shape(self, template: Shape) -> Shape:
        start = self.sizes.start(self.revisions[template.number], self._cluster.now)
        return self.shape_of(start.size)

    def admit(self, pod: Pod, since: int | None) -> None:
        revision, owner = self.revisions[pod.shape.number], self._owners[pod.shape.number]
        if since is None:
            _, size, boosts = self.sizes.start(revision, self._cluster.now)
            pod.take(self.shape_of(size))
        else:
            size, boosts = self.sizes.size(revision, revision.pod.containers), {}
        member = self.members[pod] = Member(pod, self, owner, size, since, boosts)
        pod.keeper = self
        owner.wanted += 1
        if boosts:
            member.extra_millicores = member.extra_after = sum(boosts.values())
            self._context.boosted[member] = None
        if self.blocked:
            self.wake()

    def bound(self, pod: Pod) -> None:
        member, context, now = self.members[pod], self._context, self._cluster.now
        if member.started is None:
            member.started = now
        if now > pod.created:
            self.waits.append((member.size.revision, pod.created, now))
        member.owner.running += 1
        self._join(member)
        if member.boosts:
            member.owner.boosted += 1
            member.cannot_unboost = context.random.random() < context.settings.boost_failure_rate
            self.figures.pods_boosted += 1
            self.to_unboost[member] = None
            context.wake(self, min(self.unboost_at(member, each) for each in member.boosts))
        elif self.updated:
            context.wake(self, member.size.calm_until)
        if self.blocked:
            self.wake()

    def deleted(self, pod: Pod) -> None:
        member = self.members.pop(pod)
        member.owner.wanted -= 1
        self.close_books(member, self._cluster.now)
        self._context.boosted.pop(member, None)
        if pod.node:
            member.owner.running -= 1
            self._leave(member)
            self.set_boosts(member, {})
        if self.blocked:
            self.wake()

    def close_books(self, member: Member, now: int) -> None:
        """The pod ends, or the window does."""
        if member.pod.node is None:
            self.waits.append((member.size.revision, member.pod.created, now))
            return
        if member.spec:
            self._context.forget_resize(member)
        self._book_stay(member, now)
        if member.extra_millicores:
            due = max(self.unboost_at(member, each) for each in member.size.revision.boosts)
            self.figures.pods_left_boosted += now > due + self._context.settings.interval

    def set_boosts(self, member: Member, boosts: dict[int, int]) -> None:
        if member.boosts and not boosts:
            member.owner.boosted -= 1
            del self.to_unboost[member]
        member.boosts = boosts

    def resized(self, member: Member, size: Size) -> None:
        self._book_stay(member, self._cluster.now)
        self._leave(member)
        member.size, member.extra_millicores = size, member.extra_after
        if not member.extra_millicores:
            self._context.boosted.pop(member, None)
        self._join(member)

    def _book_stay(self, member: Member, now: int) -> None:
        member.size.stays += member.sized_at, now
        if member.extra_millicores:
            lasted = now - member.sized_at
            self.figures.boosted_core_hours += member.extra_millicores * lasted / MILLICORE_US

    def _join(self, member: Member) -> None:
        member.sized_at = self._cluster.now
        if self.on_change:
            self.on_change()
        if peers := self.running.get(member.size):
            peers[member] = None
            return
        self.running[member.size] = {member: None}
        for listener in self.on_new_size:
            listener(member.size)

    def _leave(self, member: Member) -> None:
        peers = self.running[member.size]
        del peers[member]
        if self.on_change:
            self.on_change()
        if not peers:
            del self.running[member.size]
