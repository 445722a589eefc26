"""What goes into a replay, and what comes out.

Times and durations are microseconds. Keys of labels and annotations may be spelled either as in a
manifest or as kube-state-metrics spells them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from hindsight.analysis.capacity.selectors import Labels
from hindsight.analysis.capacity.taints import Taint
from hindsight.analysis.churn.fixed import FixedEvent
from hindsight.analysis.units import SECOND_US
from hindsight.analysis.workload import Workload

if TYPE_CHECKING:
    from hindsight.analysis.replay.cluster_autoscaler.report import GroupReport
    from hindsight.analysis.replay.vpa.model import VpaInputs, VpaOutcome

# What owns the pods of a workload that does not own them itself.
_OWNER_KINDS = {
    "Deployment": "ReplicaSet",
    "Rollout": "ReplicaSet",
    "DeploymentConfig": "ReplicationController",
    "CronJob": "Job",
    "Unknown": None,
}


class Resources(NamedTuple):
    """Whole numbers, so that a pod that fits exactly does fit."""

    millicores: int
    memory_bytes: int
    milligpus: int = 0
    pods: int = 1


@dataclass(frozen=True, eq=False)
class PodShape:
    """What the pods of one revision of a workload share. `constraints` is as in table `pods`."""

    workload: Workload
    requests: Resources
    labels: Labels = field(default_factory=dict)
    annotations: Labels = field(default_factory=dict)
    tolerations: Sequence[Mapping[str, Any]] = ()
    constraints: Mapping[str, Any] = field(default_factory=dict)
    zone: str | None = None  # Where a volume pins it.
    pdbs: tuple[int, ...] = ()  # Those that cover it, by position in `Inputs.pdbs`.
    owner_kind: str | None = None

    @property
    def controller(self) -> str | None:
        """The kind of its direct owner, which is all that Kubernetes and autoscalers look at."""
        kind = self.owner_kind or self.workload.kind
        return _OWNER_KINDS.get(kind, kind)


class Replica(NamedTuple):
    """One pod is wanted from `start` until `end`. If it is evicted, another takes its place.

    When a Deployment shrinks, the pod that goes is the one that its controller would choose,
    unless this replica's own pod still runs on `node`.
    """

    shape: int  # By position in `Inputs.shapes`.
    start: int  # May lie before the window; for a pod with a `node`, it is when it was bound.
    end: int | None = None
    node: str | None = None  # Where it runs at the window's start. Ignored if it starts later.
    name: str = ""
    # A job ignores `end`: it runs this long once bound, and from the beginning if evicted.
    runs_for: int | None = None


@dataclass(frozen=True)
class DaemonSet:
    """One pod on each node that its shape accepts, from `start` until `end`."""

    shape: int
    start: int | None = None
    end: int | None = None
    # Of `Inputs.nodes`, those that run it, whatever its shape says. None: ask the shape.
    nodes: frozenset[str] | None = None
    on_new_nodes: bool = True  # False for static pods, which belong to their nodes alone.


@dataclass(frozen=True)
class Pdb:
    """`min_available` and `max_unavailable` are a count or a percentage, such as `25%`."""

    name: str  # namespace/name
    min_available: int | str | None = None
    max_unavailable: int | str | None = None


class Offer(NamedTuple):
    """With no zone or capacity type, it matches any."""

    price_per_hour: float
    zone: str | None = None
    capacity_type: str | None = None


@dataclass(frozen=True, eq=False)
class InstanceType:
    """The labels that follow from its name and size need not be given."""

    name: str
    capacity: Resources
    allocatable: Resources
    offers: tuple[Offer, ...]
    labels: Labels = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class NodeRecord:
    """A node of history.

    One that the autoscaler manages is taken only if it is there at the window's start, and its
    `end` is ignored. Any other comes and goes as recorded.
    """

    name: str
    capacity: Resources
    allocatable: Resources
    start: int  # May lie before the window; expiry counts from it.
    end: int | None = None
    price_per_hour: float | None = None  # None: as `Inputs.instance_types` says, if it does.
    group: str | None = None
    instance_type: str | None = None
    zone: str | None = None
    capacity_type: str | None = None
    labels: Labels = field(default_factory=dict)
    annotations: Labels = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    ready_at: int | None = None  # If it is still booting at the window's start.
    broken: bool = False  # NotReady throughout: it takes no pods, and uses up budget.
    cordoned: bool = False
    last_pod_event: int | None = None  # Before the window. The starts of its pods count anyway.


def listed_price(kind: InstanceType | None, record: NodeRecord) -> float | None:
    """The most specific offer that matches a node; of several, the dearest."""
    capacity_type = record.capacity_type or "on-demand"
    matching = [
        (offer.capacity_type is not None, offer.zone == record.zone, offer.price_per_hour)
        for offer in (kind.offers if kind else ())
        if offer.capacity_type in (None, capacity_type)
        and (offer.zone in (None, record.zone) or record.zone is None)
    ]
    return max(matching)[2] if matching else None


@dataclass(frozen=True)
class Delays:
    node_start: int = 60 * SECOND_US  # From launch until it takes pods.
    node_stop: int = 60 * SECOND_US  # From its last eviction until it is no longer paid for.
    pod_start: int = 10 * SECOND_US  # From binding until Ready, which is what a PDB counts.


@dataclass(frozen=True)
class Inputs:
    start: int
    end: int
    shapes: Sequence[PodShape]
    replicas: Sequence[Replica]
    instance_types: Sequence[InstanceType] = ()
    nodes: Sequence[NodeRecord] = ()
    daemon_sets: Sequence[DaemonSet] = ()
    pdbs: Sequence[Pdb] = ()
    delays: Delays = Delays()
    namespace_labels: Mapping[str, Labels] = field(default_factory=dict)
    fixed_events: Sequence[FixedEvent] = ()
    vpa: "VpaInputs | None" = None


@dataclass(frozen=True)
class NodeLife:
    """A node of the replay. `start` is clipped to the window; `end` is None if it outlives it."""

    name: str
    group: str | None
    instance_type: str | None
    zone: str | None
    capacity_type: str | None
    start: int
    end: int | None
    capacity: Resources
    allocatable: Resources
    price_per_hour: float | None
    labels: Labels
    taints: tuple[Taint, ...]
    launched: bool  # By the replay, and not taken from history.
    managed: bool


class Eviction(NamedTuple):
    time: int
    shape: int
    pod: str  # The replica's name.
    node: str


Rule = str  # Named by whoever makes the move, such as `emptiness` or `vpa-update`.


@dataclass(frozen=True)
class Move:
    time: int  # When it began, which is after any validation.
    rule: Rule
    removed: tuple[str, ...]
    launched: tuple[str, ...]
    saving_per_hour: float | None  # Removed less launched; None if a price is unknown.
    evicted: tuple[Eviction, ...]
    reason: str  # One sentence.

    @property
    def action(self) -> Literal["launch", "delete", "replace", "evict"]:
        if not self.removed:
            return "launch" if self.launched else "evict"
        return "replace" if self.launched else "delete"


@dataclass(frozen=True)
class Verdict:
    """The first rule that kept a node over a stretch of time, or the move that took it."""

    start: int
    end: int
    rule: str
    reason: str  # One sentence.
    move: int | None = None  # By position in `Outcome.moves`.
    node: str = ""
    pod: str | None = None  # namespace/name of the one in the way.
    resource: str | None = None  # The one that runs out first.
    saving_per_hour: float | None = None  # But for this rule.


@dataclass(frozen=True)
class Problem:
    kind: Literal[
        "unknown-instance-type",
        "missing-price",
        "fits-nowhere",
        "overfull-node",
        "stalled-drain",
        "stalled-rollout",
        "not-modelled",
    ]
    subject: str  # A type, a node, or namespace/workload.
    reason: str  # One sentence.


@dataclass(frozen=True)
class Outcome:
    cost: float  # Of the nodes that have a price; see `unpriced_node_hours`.
    # No fleet could have held the pods that ran for less. None if a node has no price.
    cost_lower_bound: float | None
    node_hours: float
    unpriced_node_hours: float
    nodes_launched: int
    nodes_removed: int  # By the autoscaler, and gone by the window's end.
    pods_evicted: int  # By all moves, VPA's and rollouts' too. A drain counts no DaemonSet pods.
    pod_pending_seconds: float
    pods_pending_at_end: int
    nodes: tuple[NodeLife, ...]
    moves: tuple[Move, ...]
    evictions: Mapping[Workload, int]
    pending_seconds: Mapping[Workload, float]
    problems: tuple[Problem, ...]
    verdicts: tuple[Verdict, ...] = ()  # For the node that `why` named; empty if there is none.
    requested_core_hours: float = 0.0  # By bound pods, without those of DaemonSets.
    requested_gib_hours: float = 0.0
    groups: "GroupReport | None" = None  # Of cluster-autoscaler's node groups.
    vpa: "VpaOutcome | None" = None  # None if the replay had no settings for VPA.
