"""Nodes as history shows them, and what is concluded of each. Times are microseconds."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple, TypeVar

from hindsight.analysis.replay.demand import PodLife
from hindsight.analysis.units import MINUTE_US
from hindsight.analysis.workload import Workload

Cause = Literal["consolidation", "expiry", "drift", "spot-interruption", "unknown"]
CAUSES: tuple[Cause, ...] = ("consolidation", "expiry", "drift", "spot-interruption", "unknown")
FIXED_CAUSES: tuple[Cause, ...] = ("expiry", "drift", "spot-interruption")
SPOT_NOTICE = 2 * MINUTE_US  # From the cloud's warning until it takes a spot node back.

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Machine:
    """One life of a node, however many stretches it has."""

    name: str
    born: int
    end: int
    start_seen: bool = True  # False at the edge of history or of a gap, where `born` is no launch.
    end_seen: bool = True
    age_known: bool = True
    group: str | None = None
    # Machines of one family can take each other's place: a known group, or else like taints.
    family: Hashable = None
    instance_type: str | None = None
    zone: str | None = None
    capacity_type: str | None = None
    size: tuple[int, int] | None = None  # Millicores, and GiB.
    price: float | None = None
    marked: int | None = None  # When it was cordoned or tainted for its removal.
    last_taints: frozenset[str] = frozenset()  # The keys of those that it had from then on.
    failed: bool = False  # It had been NotReady for some time when it went.
    software: Mapping[str, str] = field(default_factory=dict)  # Its kubelet, image and so on.
    platform: Hashable = None  # Images differ between these, with no rollout.
    expire_after: int | None = None  # Of its NodePool.

    @property
    def kind(self) -> str:
        """Its instance type, or else its size."""
        if self.instance_type or not self.size:
            return self.instance_type or "unknown"
        return f"{self.size[0] / 1000:g}cpu-{self.size[1]}Gi"


class Tick(NamedTuple):
    """One node that an autoscaler's counter says it removed."""

    time: int
    metric: str
    reason: str
    pool: str | None = None
    capacity_type: str | None = None


class Finding(NamedTuple):
    cause: Cause
    evidence: str  # One sentence.


class Trigger(NamedTuple):
    workload: Workload
    pods: int  # Gained before a launch, or lost before a removal.
    time: int


@dataclass(eq=False)
class Removal:
    machine: Machine
    began: int  # The first sign of it: a mark, an eviction, or else its end.
    moved: list[PodLife] | None = None  # None where pods are not known.
    first_eviction: int | None = None
    successor: Machine | None = None  # The launch that replaced it or undid it.
    undone: bool = False
    regrown: bool = False  # The successor was launched for new pods, and not for its own.
    finding: Finding = field(default=Finding("unknown", ""))
    trigger: Trigger | None = None

    @property
    def end(self) -> int:
        return self.machine.end

    @property
    def is_fixed(self) -> bool:
        return self.finding.cause in FIXED_CAUSES

    @property
    def replacement(self) -> Machine | None:
        return None if self.undone else self.successor

    @property
    def lifetime(self) -> int | None:
        return self.end - self.machine.born if self.machine.age_known else None


class Timeline(Generic[T]):
    def __init__(self, items: Iterable[T], time: Callable[[T], int]) -> None:
        self._items = sorted(items, key=time)
        self._times = list(map(time, self._items))

    def between(self, first: int, last: int) -> list[T]:
        """Both included."""
        return self._items[bisect_left(self._times, first) : bisect_right(self._times, last)]


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
