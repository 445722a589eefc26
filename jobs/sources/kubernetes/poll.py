"""One look at a cluster: which lists are read, and what it means when one cannot be."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from statistics import median_low
from typing import NamedTuple

from hindsight.analysis.units import parse_instant, plural
from hindsight.jobs.errors import SourceError
from hindsight.jobs.sources.kubernetes.api import ApiServer, NoAccess, Refused
from hindsight.jobs.sources.kubernetes.reading import Objects
from hindsight.jobs.sources.kubernetes.sightings import Listing


class Resource(NamedTuple):
    kind: str
    plural: str
    group: str = ""
    versions: tuple[str, ...] = ("v1",)  # Newest first.

    def root(self, version: str) -> str:
        return f"/apis/{self.group}/{version}" if self.group else f"/api/{version}"

    def __str__(self) -> str:
        return f"{self.plural}.{self.group}".rstrip(".")


_OR_BETA = ("v1", "v1beta1")
STATE = (Resource("Pod", "pods"), Resource("Node", "nodes"))
POD_METRICS = Resource("PodMetrics", "pods", "metrics.k8s.io", _OR_BETA)
NODE_METRICS = Resource("NodeMetrics", "nodes", "metrics.k8s.io", _OR_BETA)
MANIFESTS = (
    Resource("ReplicaSet", "replicasets", "apps"),
    Resource("Job", "jobs", "batch"),
    Resource("ReplicationController", "replicationcontrollers"),
    Resource("Deployment", "deployments", "apps"),
    Resource("StatefulSet", "statefulsets", "apps"),
    Resource("DaemonSet", "daemonsets", "apps"),
    Resource("CronJob", "cronjobs", "batch", _OR_BETA),
    Resource("Namespace", "namespaces"),
    Resource("LimitRange", "limitranges"),
    Resource("ResourceQuota", "resourcequotas"),
    Resource("PersistentVolume", "persistentvolumes"),
    Resource("PersistentVolumeClaim", "persistentvolumeclaims"),
    Resource("PodDisruptionBudget", "poddisruptionbudgets", "policy", _OR_BETA),
    Resource("HorizontalPodAutoscaler", "horizontalpodautoscalers", "autoscaling", ("v2", "v1")),
    Resource("VerticalPodAutoscaler", "verticalpodautoscalers", "autoscaling.k8s.io"),
    Resource(
        "VerticalPodAutoscalerCheckpoint", "verticalpodautoscalercheckpoints", "autoscaling.k8s.io"
    ),
    Resource("NodePool", "nodepools", "karpenter.sh", _OR_BETA),
)
_RBAC_CURE = "Let this account `list` them: bind it to the ClusterRole in deploy/rbac.yaml."


@dataclass
class Poll:
    listing: Listing = field(init=False)
    objects: Objects = field(default_factory=Objects)
    whole_kinds: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    # What was asked for and did not come. The rest is still worth storing.
    shortfalls: list[str] = field(default_factory=list)


def poll(server: ApiServer, *, with_manifests: bool, after_gap: bool) -> Poll:
    """Raises SourceError if the pods or the nodes cannot be listed."""
    found = Poll()
    for resource in STATE:
        found.objects.extend(_essential(server, resource))
    seen_at = datetime.now(UTC)
    _add_pod_metrics(server, found)
    _add_optional(server, found, (NODE_METRICS, *MANIFESTS) if with_manifests else (NODE_METRICS,))
    found.listing = Listing(seen_at, _measured_at(found.objects, seen_at), True, after_gap)
    if faults := found.objects.faults:
        found.shortfalls.append(
            f"{plural(len(faults), 'object')} could not be read, and the totals lack them. "
            f"The first is {faults[0]}"
        )
    return found


def _essential(server: ApiServer, resource: Resource) -> Objects:
    try:
        return server.list(f"{resource.root('v1')}/{resource.plural}", resource.kind)
    except Refused as refusal:
        if refusal.status == 403:
            raise NoAccess(f"{refusal} {_RBAC_CURE}") from None
        if refusal.status == 404:
            raise NoAccess(f"{refusal} Check the kubeconfig's `server`.") from None
        raise SourceError(f"{refusal} Try again later.") from None


def _add_pod_metrics(server: ApiServer, found: Poll) -> None:
    cure = "Check `kubectl top pods`."
    try:
        metrics = _if_served(server, POD_METRICS)
    except SourceError as error:
        cause = f"{error} {_RBAC_CURE if _is_forbidden(error) else cure}"
    else:
        found.objects.extend(metrics or Objects())
        running = (pod.get("status", {}).get("phase") for pod in found.objects.of("Pod"))
        if metrics is None:
            cause = (
                "the cluster serves no metrics.k8s.io API. Install metrics-server, or take usage "
                "from Prometheus with `hindsight pull`."
            )
        elif not metrics.counts() and "Running" in running:
            cause = f"metrics-server has measured none of the running pods. {cure}"
        else:
            return
    found.shortfalls.append(f"Pods and nodes were read, but no usage: {cause}")


def _add_optional(server: ApiServer, found: Poll, resources: tuple[Resource, ...]) -> None:
    forbidden = []
    for resource in resources:
        try:
            found.objects.extend(_if_served(server, resource) or Objects())
            found.whole_kinds.add(resource.kind)
        except SourceError as error:
            if _is_forbidden(error):
                forbidden.append(str(resource))
            elif resource != NODE_METRICS or not found.shortfalls:
                found.shortfalls.append(f"The snapshot lacks {resource}: {error}")
            if isinstance(error, NoAccess):
                break
    if forbidden:
        found.warnings.append(
            f"The snapshot lacks what it is forbidden to read: {', '.join(forbidden)}. {_RBAC_CURE}"
        )


def _if_served(server: ApiServer, resource: Resource) -> Objects | None:
    """The list in the newest version that answers; None if the cluster has no such kind."""
    failure = None
    for version in resource.versions:
        root = resource.root(version)
        try:
            return server.list(f"{root}/{resource.plural}", resource.kind)
        except Refused as refusal:
            # RBAC answers before routing does, so a kind that does not exist is forbidden too.
            if refusal.status != 404 and (refusal.status != 403 or _exists(server, root)):
                failure = failure or refusal
    if failure:
        raise failure
    return None


def _exists(server: ApiServer, root: str) -> bool:
    try:
        server.get(root)
    except Refused as refusal:
        return refusal.status != 404
    return True


def _is_forbidden(error: SourceError) -> bool:
    return isinstance(error, Refused) and error.status == 403


def _measured_at(objects: Objects, seen_at: datetime) -> datetime:
    """Usage is some seconds old. A lone snapshot's minute starts with it, so that they overlap."""
    times = [parse_instant(pod["timestamp"]) for pod in objects.of("PodMetrics")]
    typical = median_low(times or [seen_at])
    return max(min(typical, seen_at), seen_at - timedelta(seconds=59))
