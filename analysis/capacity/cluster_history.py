"""A window's nodes and pods as arrays, one row per stretch.

Times are microseconds. Amounts have four columns: millicores, bytes, thousandths of a GPU and pod
slots, all whole numbers, so that a pod that fits exactly does fit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hindsight.analysis.capacity.selectors import NODE_NAME, Labels, spelled, spelled_labels
from hindsight.analysis.capacity.taints import Taint
from hindsight.analysis.units import HOUR_US

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

CPU, MEMORY, GPU, SLOTS = range(4)
RESOURCES = 4


@dataclass(frozen=True, eq=False)
class NodeSpec:
    """What is known of a node during one stretch. Labels and taints are None if unknown."""

    name: str
    group: str
    group_inferred: bool
    instance_type: str | None
    zone: str | None
    capacity_type: str | None
    provider_id: str | None
    cores: float  # Its capacity; 0 if unknown.
    memory_bytes: int
    slots_known: bool
    price_source: str | None
    labels: Mapping[str, Any] | None
    taints: tuple[Taint, ...] | None
    annotations: Labels

    @cached_property
    def selectable(self) -> Labels:
        """What a selector is matched against."""
        implied = {
            "kubernetes.io/hostname": self.name,
            "node.kubernetes.io/instance-type": self.instance_type,
            "topology.kubernetes.io/zone": self.zone,
        }
        return spelled_labels(implied | dict(self.labels or {})) | {NODE_NAME: self.name}

    def label(self, key: str) -> str | None:
        return self.selectable.get(spelled(key))


@dataclass(frozen=True, eq=False)
class PodSpec:
    """What pods that are alike share. `constraints` is as in table `pods`."""

    namespace: str
    workload: str
    owner_kind: str | None  # Pod if it has no owner; None if that is unknown.
    labels: Labels
    annotations: Labels
    tolerations: Sequence[Mapping[str, Any]] | None
    constraints: Mapping[str, Any]
    fully_seen: bool  # Its spec was read, and not only its metrics.

    @property
    def movable(self) -> bool:
        """DaemonSet and static pods come and go with their node."""
        return self.owner_kind not in ("DaemonSet", "Node")


@dataclass(frozen=True)
class Nodes:
    """Sorted by node and start."""

    specs: Sequence[NodeSpec]  # One for each stretch.
    node: Ints  # The same for all stretches of one name.
    group: Ints
    start: Ints
    end: Ints
    allocatable: Ints
    sized: Flags  # False if its allocatable is unknown.
    schedulable: Flags
    spot: Flags
    price: Floats  # For an hour; NaN if unknown.


@dataclass(frozen=True)
class Pods:
    specs: Sequence[PodSpec]
    spec: Ints
    pod: Ints  # The same for all stretches of one name.
    node: Ints  # -1 while it waited for one.
    start: Ints
    end: Ints
    born: Ints  # When the pod was made; far in the past if that is unknown.
    requests: Ints
    sized: Flags  # False if its requests are unknown.

    @cached_property
    def movable(self) -> Flags:
        return np.array([spec.movable for spec in self.specs], bool)[self.spec]

    @cached_property
    def fully_seen(self) -> bool:
        return all(spec.fully_seen for spec in self.specs if spec.movable)


@dataclass(frozen=True)
class ClusterHistory:
    start: int
    end: int
    groups: Sequence[str]
    nodes: Nodes
    pods: Pods

    @property
    def node_count(self) -> int:
        return int(self.nodes.node.max()) + 1

    @cached_property
    def _inhabited(self) -> tuple[Ints, Ints]:
        bound = self.pods.node >= 0
        return merged(self.pods.start[bound], self.pods.end[bound])

    def shows_pods(self, instant: int) -> bool:
        """A real cluster is never without pods, so a time with none is a gap in the data."""
        start, end = self._inhabited
        return bool(start.searchsorted(instant, "right") > end.searchsorted(instant, "right"))

    @cached_property
    def pod_stretch(self) -> Ints:
        """For each pod, the stretch of its node that it ended on. Meaningless if it had none."""
        times, rank = np.unique(np.r_[self.nodes.start, self.pods.end - 1], return_inverse=True)
        keys = np.r_[self.nodes.node, self.pods.node] * len(times) + rank
        stretches = len(self.nodes.start)
        found = keys[:stretches].searchsorted(keys[stretches:], "right") - 1
        first = self.nodes.node.searchsorted(self.pods.node)
        stretch: Ints = np.maximum(found, first)
        return stretch


class Sweep:
    """Which stretches hold at each of a rising series of instants."""

    def __init__(self, start: Ints, end: Ints) -> None:
        self._order = np.argsort(start, kind="stable")
        self._starts, self._end = start[self._order], end
        self._begun = 0
        self._live: Ints = self._order[:0]

    def at(self, instant: int) -> Ints:
        begun = int(self._starts.searchsorted(instant, "right"))
        live = np.concatenate((self._live, self._order[self._begun : begun]))
        self._live, self._begun = live[self._end[live] > instant], begun
        return self._live


def split_by_hour(start: Ints, end: Ints) -> tuple[Ints, Ints, Floats]:
    """One entry per stretch and hour that it touches: its row, the hour's number, its hours."""
    first = start // HOUR_US
    count = (end - 1) // HOUR_US - first + 1
    row = np.repeat(np.arange(len(start)), count)
    hour = first[row] + np.arange(len(row)) - (np.cumsum(count) - count)[row]
    length = np.minimum(end[row], (hour + 1) * HOUR_US) - np.maximum(start[row], hour * HOUR_US)
    return row, hour, length / HOUR_US


def merged(start: Ints, end: Ints) -> tuple[Ints, Ints]:
    """The union of stretches, in order. There must be at least one."""
    order = np.argsort(start)
    start, reach = start[order], np.maximum.accumulate(end[order])
    opens = np.r_[True, start[1:] > reach[:-1]]
    return start[opens], reach[np.r_[opens[1:], True]]


def sums_by(key: Ints, amounts: Floats, keys: int = 0) -> Floats:
    return np.bincount(key, amounts, keys).astype(float)


def totals_by(key: Ints, amounts: Ints, keys: int) -> Ints:
    """The sum of the amounts of each key. Doubles are exact up to 8 PiB."""
    sums = [np.bincount(key, amounts[:, resource], keys) for resource in range(RESOURCES)]
    return np.stack(sums, axis=1).astype(np.int64)
