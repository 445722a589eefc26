"""What each shape of pod means for a drain, under the flags in force."""

from collections import Counter

import numpy as np

from hindsight.analysis.capacity.cluster_history import PodSpec
from hindsight.analysis.capacity.drain_rules import FOR_EVER, Hold, Rule, cluster_autoscaler_hold
from hindsight.analysis.capacity.selectors import spelled_labels
from hindsight.analysis.capacity.well_known import SAFE_TO_EVICT
from hindsight.analysis.replay.cluster import Cluster
from hindsight.analysis.replay.cluster_autoscaler.snapshot_kernels import HOLD
from hindsight.analysis.replay.cluster_autoscaler_settings import ClusterAutoscalerSettings
from hindsight.analysis.replay.layout import Array, grown
from hindsight.analysis.replay.shapes import Shape

_ON_COMPLETION_FROM = 36
_NEVER = -FOR_EVER


class Holds:
    """`rows` has a `HOLD` for each shape."""

    def __init__(self, cluster: Cluster, settings: ClusterAutoscalerSettings) -> None:
        self._cluster, self._settings = cluster, settings
        in_force = {
            Rule.CUSTOM_CONTROLLER: settings.skip_custom_controllers,
            Rule.KUBE_SYSTEM_POD: settings.skip_system_pods,
            Rule.LOCAL_STORAGE: settings.skip_local_storage,
        }
        self._waived = {rule for rule, on in in_force.items() if not on}
        self.rows: Array = np.array(list(map(self._row, cluster.book.shapes)), HOLD)
        self.any_expendable = bool(self.rows["expendable"].any())
        self.scarce: set[Shape] = set()  # Those of a ReplicaSet below `min-replica-count`.
        cluster.book.on_resized.append(self._add)

    def _add(self, shape: Shape) -> None:
        if shape.number == len(self.rows):
            self.rows = grown(self.rows, [2 * shape.number])
        self.rows[shape.number] = self._row(shape)

    def expendable(self, shape: Shape) -> bool:
        return shape.priority < self._settings.expendable_below

    def hold(self, shape: Shape) -> Hold:
        settings, source = self._settings, shape.source
        namespace, kind, name = source.workload
        annotations = spelled_labels(source.annotations)
        is_old = settings.version[0] < _ON_COMPLETION_FROM
        if is_old and annotations.get(SAFE_TO_EVICT) == "on-completion":
            del annotations[SAFE_TO_EVICT]
        spec = PodSpec(
            namespace,
            name,
            kind if source.controller == "Pod" else source.controller,  # A pod may own a pod.
            shape.labels,
            annotations,
            source.tolerations,
            source.constraints,
            True,
        )
        return cluster_autoscaler_hold(spec, len(source.pdbs), self._waived)

    def _row(self, shape: Shape) -> tuple[int, int, bool, bool, bool]:
        hold, source = self.hold(shape), shape.source
        safe = spelled_labels(source.annotations).get(SAFE_TO_EVICT)
        until_age = _NEVER if hold.rule == Rule.NOTHING_VISIBLE else hold.until_age
        if hold.rule == Rule.KUBE_SYSTEM_POD:
            timeout = self._settings.system_pod_timeout
            until_age = FOR_EVER if timeout is None else timeout
        return (
            until_age,
            source.pdbs[0] if source.pdbs and safe != "true" else -1,
            hold.rule == Rule.SAFE_TO_EVICT and safe == "on-completion",
            self.expendable(shape),
            source.workload.kind == "Node",
        )

    def count_replicas(self) -> None:
        """A ReplicaSet that is too small blocks a drain, whatever its pods are annotated."""
        cluster, least = self._cluster, self._settings.min_replicas
        if least < 2 or not self._settings.skip_custom_controllers:
            return
        bound = cluster.held["shape"][bound_pods(cluster)]
        numbers, counts = np.unique(bound, return_counts=True)
        present = [cluster.book.shapes[number] for number in numbers]
        sizes: Counter[object] = Counter()
        waiting = ((shape, len(pods)) for shape, pods in cluster.pending.items())
        for shape, count in (*zip(present, counts.tolist(), strict=True), *waiting):
            sizes[_replica_set(shape)] += count
        scarce = {s for s in present if s.interchangeable and sizes[_replica_set(s)] < least}
        for shape in scarce - self.scarce:
            self.rows[shape.number] = FOR_EVER, -1, False, self.expendable(shape), False
        for shape in self.scarce - scarce:
            self.rows[shape.number] = self._row(shape)
        self.scarce = scarce


def bound_pods(cluster: Cluster) -> Array:
    """Which places of `cluster.held` have a pod."""
    places: Array = np.arange(cluster.held.shape[1]) < cluster.nodes["count"][:, None]
    return places


def _replica_set(shape: Shape) -> object:
    return shape.source.workload, shape.labels.get("pod_template_hash")
