"""What the pods of a node say about its launch and its removal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from hindsight.analysis.churn.model import Machine, Removal, Trigger, grouped
from hindsight.analysis.replay.demand import OPEN, PROMPT, NodeHistory, PodLife
from hindsight.analysis.replay.model import PodShape
from hindsight.analysis.units import MINUTE_US
from hindsight.analysis.workload import Workload

_BURST = 5 * MINUTE_US  # Pods that come or go this close together are one change of demand.
_LONGEST_BOOT = 15 * MINUTE_US


def bound_at(life: PodLife) -> int:
    return next((stretch.start for stretch in life.stretches if stretch.node), life.start)


class PodHistory:
    """Without DaemonSets' pods."""

    def __init__(
        self,
        lives: Sequence[PodLife],
        shapes: Sequence[PodShape],
        nodes: NodeHistory,
        machines: Sequence[Machine],
    ) -> None:
        self._lives, self._shapes, self._nodes = lives, shapes, nodes
        self._named = grouped(machines, lambda machine: machine.name)
        self._on: dict[Machine, list[PodLife]] = defaultdict(list)
        # A pod that was resized in place has several lives, but came and went only once.
        self._goes_on = {a for a, b in pairwise(lives) if a.last.pod_id == b.last.pod_id}
        self._went_on = {b for a, b in pairwise(lives) if a.last.pod_id == b.last.pod_id}
        for life in lives:
            if home := self.home(life):
                self._on[home].append(life)
        placed = (life.start for own in self._on.values() for life in own)
        self._known_from = min(placed, default=OPEN)

    def known_at(self, time: int) -> bool:
        return self._known_from <= time

    def home(self, life: PodLife) -> Machine | None:
        namesakes = self._named.get(life.last.node)
        if not namesakes or len(namesakes) == 1:
            return namesakes[0] if namesakes else None
        bound = bound_at(life)
        return min(namesakes, key=lambda each: max(each.born - bound, bound - each.end))

    def workload(self, life: PodLife) -> Workload:
        return self._shapes[life.last.shape].workload

    def moved_off(self, machine: Machine) -> list[PodLife]:
        """The pods that its drain ended, and that were made again."""
        return [
            life
            for life in self._on[machine]
            if life.heir
            and self._nodes.drain_start(life.last) is not None
            and self.home(life.heir) is not machine
        ]

    def destinations(self, moved: Iterable[PodLife]) -> Counter[Machine]:
        return Counter(home for life in moved if life.heir and (home := self.home(life.heir)))

    def empty_since(self, machine: Machine) -> int:
        return max((life.end for life in self._on[machine]), default=machine.born)

    def first_pods(self, machine: Machine) -> list[PodLife]:
        """Those that took it as soon as it was ready."""
        first = min(map(bound_at, self._on[machine]), default=OPEN)
        if first > machine.born + _LONGEST_BOOT:
            return []
        return [life for life in self._on[machine] if bound_at(life) <= first + PROMPT]

    def launch_trigger(self, machine: Machine) -> Trigger | None:
        """The workload whose new pods, and not moved ones, took most of it at first."""
        new = [life for life in self.first_pods(machine) if self._arrives(life)]
        return self._largest([(life.start, life) for life in new])

    def removal_trigger(self, removal: Removal, within: int) -> Trigger | None:
        """The workload that last shrank on the node, or else where the node's pods went."""
        since = removal.began - within
        if not removal.moved:  # An empty node may have been kept for any time.
            since = min(since, self.empty_since(removal.machine))
        for places in ([removal.machine], self.destinations(removal.moved or ())):
            left = [
                (life.end, life)
                for place in places
                for life in self._on[place]
                if since <= life.end <= removal.began and self._departs(life)
            ]
            if left:
                last = max(time for time, _ in left)
                return self._largest([each for each in left if each[0] >= last - _BURST])
        return None

    def _arrives(self, life: PodLife) -> bool:
        return not (life.is_heir or life in self._went_on or life.stretches[0].start_clipped)

    def _departs(self, life: PodLife) -> bool:
        seen = life.last.last_seen == life.end < OPEN
        return seen and life.heir is None and life not in self._goes_on

    def _largest(self, changes: Sequence[tuple[int, PodLife]]) -> Trigger | None:
        def weight(own: Sequence[tuple[int, PodLife]]) -> tuple[int, int, int]:
            requests = [self._shapes[life.last.shape].requests for _, life in own]
            cpu, memory = (sum(each[resource] for each in requests) for resource in range(2))
            return cpu, memory, len(own)

        if not changes:
            return None
        own = max(grouped(changes, lambda each: self.workload(each[1])).values(), key=weight)
        return Trigger(self.workload(own[0][1]), len(own), min(time for time, _ in own))

    def swings(self, window: range) -> Counter[Workload]:
        """How often each workload's number of pods turned from rising to falling, or back."""
        changes: dict[Workload, list[tuple[int, int]]] = defaultdict(list)
        for life in self._lives:
            if life.start > window.start and life.start in window and self._arrives(life):
                changes[self.workload(life)].append((life.start, 1))
            if life.end in window and self._departs(life):
                changes[self.workload(life)].append((life.end, -1))
        return Counter({workload: _turns(sorted(own)) for workload, own in changes.items()})


def _turns(changes: Sequence[tuple[int, int]]) -> int:
    """A rollout's comings and goings cancel out."""
    steps: list[int] = []
    opened = -OPEN
    for time, change in changes:
        if time - opened > PROMPT:
            opened = time
            steps.append(0)
        steps[-1] += change
    return sum(before * after < 0 for before, after in pairwise(filter(None, steps)))
