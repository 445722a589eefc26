"""What workloads wanted, told apart from what the old autoscaler did to their pods.

A controller replaces an evicted pod at once, whereas a replica that was scaled away stays away.
So a pod that appears as a like one goes is the same replica, moved.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from hindsight.analysis.replay.model import PodShape, Replica
from hindsight.analysis.units import MINUTE_US, SECOND_US

OPEN = 2**62  # The end of a stretch that has not ended.

# The default grace period and one scrape: how far apart a pod's end and its heir's start are seen.
PROMPT = 90 * SECOND_US
# Where history leaves out the wait for a node, an evicted pod's heir shows up to this much later.
_LONGEST_WAIT = 5 * MINUTE_US
_UNMARKED_DRAIN = 3 * MINUTE_US
_LONGEST_DRAIN = 15 * MINUTE_US
MARGIN = _LONGEST_DRAIN  # History this near the window is read too, for moves across its edges.

_START, _END = attrgetter("start"), attrgetter("end")


class Stretch(NamedTuple):
    """A row of `pods`."""

    pod_id: int  # The same for one namespace, name and uid.
    pod: str
    owner: str | None
    shape: int
    node: str | None
    start: int
    end: int
    last_seen: int  # Before `end` if monitoring stopped, and the pod is assumed to have stayed.
    start_clipped: bool
    ready: int | None


class NodeSpan(NamedTuple):
    start: int
    end: int
    drained_from: int | None = None  # When it was cordoned or tainted for removal.


@dataclass(slots=True, eq=False)
class PodLife:
    """A pod for as long as it had one size."""

    stretches: list[Stretch]
    last: Stretch
    start: int
    end: int
    heir: "PodLife | None" = None
    is_heir: bool = False


@dataclass(frozen=True)
class Demand:
    replicas: list[Replica]
    lives: list[PodLife]
    moves: int  # Pods of the window that were re-created, and so are no departure and arrival.
    resizes: int


class NodeHistory:
    """The lives of each node, since a name may come back."""

    def __init__(self, spans: Mapping[str, Sequence[NodeSpan]]) -> None:
        self._spans = spans

    def at(self, node: str | None, time: int) -> NodeSpan | None:
        spans = self._spans.get(node or "")
        if not spans or len(spans) == 1:
            return spans[0] if spans else None
        return min(spans, key=lambda span: max(span.start - time, time - span.end))

    def drain_start(self, stretch: Stretch) -> int | None:
        """When the drain began, if the pod ended as its node was being removed."""
        span = self.at(stretch.node, stretch.end)
        if span is None:
            return None
        if span.drained_from is not None:
            marked = span.drained_from - PROMPT
            return max(marked, stretch.end - _LONGEST_DRAIN) if marked <= stretch.end else None
        return span.end - _UNMARKED_DRAIN if span.end - stretch.end <= _LONGEST_WAIT else None


def derive_demand(
    stretches: Iterable[Stretch], shapes: Sequence[PodShape], nodes: NodeHistory, window: range
) -> Demand:
    """The stretches must be in order of pod and start."""
    lives, resizes = _lives(stretches, shapes, window)
    alike: dict[tuple[int, str | None], list[PodLife]] = defaultdict(list)
    for life in lives:
        alike[life.last.shape, life.last.owner].append(life)
    for (shape, _), group in alike.items():
        if len(group) > 1:
            _link_heirs(group, nodes, is_job=_is_job(shapes[shape]))
    replicas = [
        replica
        for life in lives
        if not life.is_heir and (replica := _replica(life, shapes, window))
    ]
    # Ties go by shape, so that what pods happened to be called decides nothing.
    replicas.sort(key=attrgetter("start", "shape"))
    moves = sum(life.heir is not None and life.end in window for life in lives)
    return Demand(replicas, lives, moves, resizes)


def _is_job(shape: PodShape) -> bool:
    return shape.controller == "Job"


def _lives(
    stretches: Iterable[Stretch], shapes: Sequence[PodShape], window: range
) -> tuple[list[PodLife], int]:
    lives: list[PodLife] = []
    resizes, before = 0, None
    for stretch in stretches:
        goes_on = before and before.pod_id == stretch.pod_id and before.end >= stretch.start
        if before and goes_on and shapes[before.shape].requests == shapes[stretch.shape].requests:
            lives[-1].stretches.append(stretch)
            lives[-1].last, lives[-1].end = stretch, stretch.end
        else:
            lives.append(PodLife([stretch], stretch, stretch.start, stretch.end))
            resizes += bool(goes_on) and stretch.start in window
        before = stretch
    return lives, resizes


def _link_heirs(group: list[PodLife], nodes: NodeHistory, *, is_job: bool) -> None:
    """Give each pod that was replaced the nearest new pod. Those of drained nodes choose first."""
    group.sort(key=_START)
    starts = list(map(_START, group))
    drained, others = [], []
    for life in sorted(group, key=_END):
        if life.end == OPEN:
            break
        if (drain_start := nodes.drain_start(life.last)) is not None:
            drained.append((life, drain_start))
        elif starts[bisect_left(starts, life.end + PROMPT + 1) - 1] >= life.last.last_seen - PROMPT:
            others.append(life)

    def near(life: PodLife, drain_start: int) -> list[PodLife]:
        if is_job and not (life.last.last_seen < life.end or _was_interrupted(life, nodes)):
            return []
        earliest = min(life.last.last_seen - PROMPT, drain_start)
        latest = life.end + (PROMPT + 1 if drain_start == OPEN or is_job else _LONGEST_WAIT)
        return [
            other
            for other in group[bisect_left(starts, earliest) : bisect_left(starts, latest)]
            if other.start > life.start
            and other.end > life.end
            and (other.start <= life.end + PROMPT or _was_waiting(other, life, nodes))
        ]

    choices = {life: near(life, drain_start) for life, drain_start in drained}
    for life, candidates in choices.items():
        _take_nearest(life, candidates)
    _pass_heirs_along(choices)
    for life in others:
        _take_nearest(life, near(life, OPEN))


def _take_nearest(life: PodLife, candidates: Iterable[PodLife]) -> None:
    free = (other for other in candidates if not other.is_heir)
    life.heir = min(free, key=lambda other: abs(other.start - life.end), default=None)
    if life.heir:
        life.heir.is_heir = True


def _pass_heirs_along(choices: Mapping[PodLife, Sequence[PodLife]]) -> None:
    """Ends are seen only to the scrape, so in a string of drains the nearest new pod may be
    another's. One that is left without takes an heir whose holder can have a different one."""
    holders = {life.heir: life for life in choices if life.heir}
    wanted_by: dict[PodLife, PodLife] = {}  # What a search that failed has seen leads nowhere.
    for bereft in [life for life in choices if life.heir is None]:
        queue, free = [bereft], None
        while queue and free is None:
            life = queue.pop(0)
            fresh = [other for other in choices[life] if other not in wanted_by]
            wanted_by |= dict.fromkeys(fresh, life)
            free = next((other for other in fresh if other not in holders), None)
            queue += [holders[other] for other in fresh if other in holders]
        if free:
            while free:
                life = holders[free] = wanted_by[free]
                free.is_heir, life.heir, free = True, free, life.heir
            wanted_by = {}


def _was_interrupted(job: PodLife, nodes: NodeHistory) -> bool:
    """An empty node goes soon after a job that finished, so only a drain under way counts."""
    span = nodes.at(job.last.node, job.end)
    return span is not None and min(span.end, span.drained_from or OPEN) <= job.end


def _was_waiting(late: PodLife, evicted: PodLife, nodes: NodeHistory) -> bool:
    """Whether it went to another node that was there, or on its way, at the eviction.

    A pod that is shown while it waits has its real start, and that was no eviction's doing.
    """
    first = late.stretches[0]
    home = nodes.at(first.node, first.start)
    return (
        home is not None and first.node != evicted.last.node and home.start <= evicted.end + PROMPT
    )


def _replica(first: PodLife, shapes: Sequence[PodShape], window: range) -> Replica | None:
    life, opening = first, first.stretches[0]
    while True:
        for stretch in life.stretches if life.start <= window.start else ():
            if stretch.start <= window.start and (stretch.node or opening.end <= window.start):
                opening = stretch
        if life.heir is None:
            break
        life = life.heir
    if first.start >= window.stop or life.end <= max(window.start, first.start):
        return None
    start, node = opening.start, opening.node if opening.end > window.start else None
    if opening.start_clipped and opening.ready is not None and start <= window.start:
        start = min(start, opening.ready)
    shape, runs_for = first.last.shape, None
    if _is_job(shapes[shape]) and life.last.node and life.last.last_seen == life.end < OPEN:
        bound = next(stretch.start for stretch in life.stretches if stretch.node)
        # One that is under way at the window's start ends when it did, unless it is evicted.
        runs_for = life.end - (start if node and start <= window.start else bound)
    end = life.end if life.end < OPEN else None
    return Replica(shape, start, end, node, opening.pod, runs_for)
