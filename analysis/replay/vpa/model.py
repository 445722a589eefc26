"""What a replay needs to resize pods, and what it reports about that.

Amounts are millicores and bytes. Times and durations are microseconds.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from hindsight.analysis.workload import Workload

if TYPE_CHECKING:
    from numpy.typing import NDArray

CPU, MEMORY = RESOURCES = range(2)
LOWER, TARGET, UPPER = range(3)
NO_AMOUNT = -1

Amounts = tuple[int, int]  # Of CPU and memory. 0 is not set.
UNSET: Amounts = (0, 0)
Mode = Literal["Off", "Initial", "Recreate", "InPlaceOrRecreate", "InPlace"]


class Container(NamedTuple):
    name: str
    requests: Amounts
    limits: Amounts = UNSET
    restarts_on_resize: bool = False  # It has the resize policy RestartContainer.
    sidecar: bool = False  # A native one, which a rollout changes and VPA does not.


class PodContainers(NamedTuple):
    """The pod requests the larger of `floor`, and its containers' sum with `beside`."""

    containers: tuple[Container, ...]
    beside: Amounts = UNSET  # Overhead, and containers that the data does not show.
    floor: Amounts = UNSET  # What its init containers need, overhead included.
    limits_known: bool = True


class Boost(NamedTuple):
    """A start-up request of `factor` times the usual CPU, plus `millicores`."""

    factor: int = 1
    millicores: int = 0
    duration: int | None = None  # After Ready. None: the whole VPA's, or else 0.


class ContainerPolicy(NamedTuple):
    off: bool = False
    min_allowed: Amounts = UNSET
    max_allowed: Amounts = UNSET
    requests_only: bool = False  # controlledValues
    boost: Boost | None = None


class EvictionRequirement(NamedTuple):
    resources: tuple[int, ...]  # CPU, MEMORY or both.
    target_higher: bool  # Or else TargetLowerThanRequests.


@dataclass(frozen=True)
class VpaObject:
    mode: Mode = "Recreate"
    min_replicas: int | None = None
    evict_after_oom: int | None = None
    requirements: tuple[EvictionRequirement, ...] = ()
    policies: Mapping[str, ContainerPolicy] = field(default_factory=dict)  # By container, or `*`.
    boost: Boost | None = None


class LimitRange(NamedTuple):
    """A namespace's LimitRanges as one: the highest min and the lowest max."""

    container_min: Amounts = UNSET
    container_max: Amounts = UNSET
    default_limit: Amounts = UNSET
    pod_min: Amounts = UNSET
    pod_max: Amounts = UNSET


class Timeline(NamedTuple):
    """A VPA's status. Each step rests on samples up to its time, and holds until the next one.

    `amounts` is int64, by step, container, resource and LOWER, TARGET or UPPER. It is NO_AMOUNT
    where there is no recommendation, as there is none before the first step.
    """

    containers: tuple[str, ...]
    times: "NDArray[Any]"  # Rising. The first may lie before the window.
    amounts: "NDArray[Any]"


class Usage(NamedTuple):
    """The samples of one container in all of a workload's pods, by rising time.

    They may be thinned evenly, if those that remain stand for more seconds. NaN is unknown.
    """

    times: "NDArray[Any]"
    seconds: "NDArray[Any]"  # How much of a pod's time each stands for.
    millicores: "NDArray[Any]"
    memory_bytes: "NDArray[Any]"


class MemoryPeaks(NamedTuple):
    """One row for each pod of history and hour, by rising time. Only a memory limit needs them."""

    times: "NDArray[Any]"  # Of the highest sample.
    pods: "NDArray[Any]"  # A number for the pod, from 0.
    highest_bytes: "NDArray[Any]"
    lowest_bytes: "NDArray[Any]"


class Oom(NamedTuple):
    """An OOM kill of history."""

    time: int
    container: str
    ran_for: int  # Since the container's start, or its last kill.


class UtilizationTarget(NamedTuple):
    resource: int  # CPU or MEMORY.
    share: float  # Of the request: 0.7 for an averageUtilization of 70.
    container: str | None = None  # For a ContainerResource metric.
    right_sized_share: float | None = None  # What the rollout that sets requests changes it to.


class Hpa(NamedTuple):
    """`totals` is by step and target: the usage of all pods together, or NaN if it is unknown."""

    min_replicas: int
    max_replicas: int
    targets: tuple[UtilizationTarget, ...]
    times: "NDArray[Any]"  # Rising, some minutes apart. Each step holds until the next.
    totals: "NDArray[Any]"


@dataclass(frozen=True, eq=False)
class WorkloadFacts:
    """A workload with neither `timeline` nor `right_sized` keeps its requests, but for a boost."""

    vpa: VpaObject | None = None
    timeline: Timeline | None = None
    # What a rollout sets at the window's start, by container. An amount of 0 stays as it is,
    # except that a limit rises to its request.
    right_sized: Sequence[Container] = ()
    hpa: Hpa | None = None
    usage: Mapping[str, Usage] = field(default_factory=dict)  # By container.
    peaks: Mapping[str, MemoryPeaks] = field(default_factory=dict)
    ooms: Sequence[Oom] = ()


@dataclass(frozen=True, eq=False)
class VpaInputs:
    workloads: Mapping[Workload, WorkloadFacts] = field(default_factory=dict)
    # By position in `Inputs.shapes`. A shape that is missing is taken as one container.
    containers: Mapping[int, PodContainers] = field(default_factory=dict)
    limit_ranges: Mapping[str, LimitRange] = field(default_factory=dict)  # By namespace.


@dataclass
class Figures:
    """What befell the pods of one workload, or of all. Hours are summed over pods."""

    vpa_evictions: int = 0  # With the fall-backs.
    fallback_evictions: int = 0  # After a resize in place did not work.
    rollout_replacements: int = 0  # Pods replaced to set requests once.
    resizes_attempted: int = 0  # API calls, with those that send the same resize again.
    resizes_applied: int = 0
    resizes_deferred: int = 0  # Whether or not they were applied later.
    resizes_deferred_for_ever: int = 0  # Of those, the ones for which DaemonSets leave no room.
    resizes_infeasible: int = 0  # Above the node's allocatable, whoever refused them.
    deferred_seconds: float = 0.0
    held_core_hours: float = 0.0  # That the scheduler reserved for deferred resizes.
    held_gib_hours: float = 0.0
    pods_turned_away: int = 0  # They went pending, and would have fitted in what was held.
    unmet_core_hours: float = 0.0  # VPA's target above the request; a pending pod has none.
    boosted_core_hours: float = 0.0  # Above the unboosted request.
    pods_boosted: int = 0
    pods_left_boosted: int = 0  # Their unboost was overdue when they, or the window, ended.
    measured_hours: float = 0.0  # Of containers with usage. With none, the next four are unknown.
    cpu_above_request_hours: float = 0.0
    memory_above_request_hours: float = 0.0
    cpu_above_request_core_hours: float = 0.0
    likely_oom_kills: int = 0  # Under a memory limit that the replay changed.
    unknown_limits: int = 0  # Sizes with a new memory request, whose limit may have followed it.
    hpa_added_pod_hours: float = 0.0  # Beyond history's replicas; below 0 for fewer.
    hpa_added_core_hours: float = 0.0  # What those replicas requested.
    hpa_added_gib_hours: float = 0.0
    # Requested beyond what history's pods requested; below 0 for a saving on paper.
    added_core_hours: float = 0.0
    added_gib_hours: float = 0.0

    @staticmethod
    def summed(parts: Iterable["Figures"]) -> "Figures":
        return Figures(*map(sum, zip(*map(astuple, parts), strict=True)))


@dataclass(frozen=True)
class VpaOutcome:
    total: Figures
    workloads: Mapping[Workload, Figures]  # Those that have facts or a boost.
    boost_nodes_launched: int  # For pods that would have fitted, had nothing been boosted.
    boost_nodes_removed: int  # Of those, the ones that the autoscaler then removed.
