"""What a Pod or a Node says of itself, under the names of our columns."""

import math
from collections.abc import Iterable, Iterator
from datetime import datetime
from fractions import Fraction

from hindsight.analysis import pod_requests
from hindsight.analysis.pod_requests import Requests, Role
from hindsight.analysis.units import parse_instant
from hindsight.jobs.sources.kubernetes.kinds import STATIC_POD_SOURCE
from hindsight.jobs.sources.kubernetes.reading import Object
from hindsight.jobs.sources.kubernetes.shapes import amount

_PLACEMENT_RULES = (
    "nodeSelector",
    "affinity",
    "topologySpreadConstraints",
    "priority",
    "priorityClassName",
)
_PAST_TIMES = {
    "creationTimestamp",
    "finishedAt",
    "lastHeartbeatTime",
    "lastTransitionTime",
    "startTime",
    "startedAt",
}


def node_facts(node: Object) -> Object:
    metadata, spec, status = node["metadata"], node.get("spec", {}), node.get("status", {})
    capacity = _amounts(status.get("capacity"))
    allocatable = _amounts(status.get("allocatable")) or capacity
    return {
        "uid": metadata.get("uid"),
        "began_at": _time(metadata.get("creationTimestamp")),
        "cpu_capacity_cores": _cores(capacity.get("cpu")),
        "memory_capacity_bytes": _whole(capacity.get("memory")),
        "cpu_allocatable_cores": _cores(allocatable.get("cpu")),
        "memory_allocatable_bytes": _whole(allocatable.get("memory")),
        "max_pods": _whole(allocatable.get("pods")),
        "gpu_allocatable": float(sum(allocatable[gpu] for gpu in gpu_names(allocatable))),
        "labels": metadata.get("labels", {}),
        "annotations": metadata.get("annotations", {}),
        "taints": spec.get("taints", []),
        "provider_id": spec.get("providerID") or None,
        "kubelet_version": status.get("nodeInfo", {}).get("kubeletVersion") or None,
        "os_image": status.get("nodeInfo", {}).get("osImage") or None,
        "ready": _has(node, "Ready") if _condition(node, "Ready") else None,
        "cordoned": spec.get("unschedulable", False),
    }


def has_run(pod: Object) -> bool:
    """False for a Pod as it stands in a repository, which no cluster has seen."""
    metadata = pod["metadata"]
    return bool(pod.get("status") or pod["spec"].get("nodeName") or "creationTimestamp" in metadata)


def pod_facts(pod: Object) -> Object:
    metadata, spec, status = pod["metadata"], pod["spec"], pod.get("status", {})
    annotations = dict(metadata.get("annotations", {}))
    is_static = annotations.pop(STATIC_POD_SOURCE, "api") != "api"
    node = spec.get("nodeName") or None
    owner = controller(pod) or ({"kind": "Node", "name": node} if is_static else {})
    finished = status.get("phase") in ("Succeeded", "Failed")
    bound_at = _since(pod, "PodScheduled") or _time(status.get("startTime")) if node else None
    return {
        "uid": metadata.get("uid"),
        "node": node,
        "owner_kind": owner.get("kind"),
        "owner": owner.get("name"),
        "began_at": bound_at or _time(metadata.get("creationTimestamp")),
        "finished": finished,
        "ends_at": _finish_time(pod) if finished else _time(metadata.get("deletionTimestamp")),
        "ready_time": _since(pod, "Ready"),
        "labels": metadata.get("labels", {}),
        "annotations": annotations,
        "tolerations": spec.get("tolerations", []),
        "constraints": _constraints(metadata["name"], spec),
        **_sizes(pod),
    }


def controller(item: Object) -> Object | None:
    """The owner that manages an object; failing that, its first one."""
    owners: list[Object] = item["metadata"].get("ownerReferences", [])
    return max(owners, key=lambda owner: owner.get("controller", False), default=None)


def latest_time(item: Object) -> datetime | None:
    """The latest moment at which an object says that something happened."""
    return max((time for time in _past_times(item) if time.year > 1970), default=None)


def _past_times(item: Object) -> Iterator[datetime]:
    status = item.get("status", {})
    states = [state for _, state in _container_states(item)]
    for part in (item["metadata"], status, *status.get("conditions", []), *states):
        yield from (parse_instant(part[key]) for key in _PAST_TIMES.intersection(part))


def _sizes(pod: Object) -> Object:
    resize = _resize_status(pod)
    infeasible = resize == "Infeasible"
    members = list(_containers(pod))
    model = pod_requests.Pod(
        [pod_requests.Container(role, _requests(spec, status)) for role, spec, status in members],
        Requests(_amounts(pod["spec"].get("resources", {}).get("requests")), *_granted(pod)),
        _amounts(pod["spec"].get("overhead")),
        infeasible,
    )
    gpus = gpu_names(name for container in model.containers for name in container.requests.spec)
    containers = []
    for (role, spec, status), container in zip(members, model.containers, strict=True):
        in_force = status if resize and "resources" in status else spec
        limits = _amounts(in_force.get("resources", {}).get("limits"))
        held = container.requests.held
        containers.append(
            {
                "container": spec["name"],
                "role": role,
                "cpu_request_cores": _cores(held("cpu", infeasible=infeasible)),
                "memory_request_bytes": _whole(held("memory", infeasible=infeasible)),
                "cpu_limit_cores": _cores(limits.get("cpu")),
                "memory_limit_bytes": _whole(limits.get("memory")),
                "oom_times": _oom_times(status),
            }
        )
    return {
        "resize_status": resize,
        "cpu_request_cores": _cores(pod_requests.effective_request(model, "cpu")),
        "memory_request_bytes": _whole(pod_requests.effective_request(model, "memory")),
        "gpu_request": float(sum(pod_requests.effective_request(model, gpu) for gpu in gpus)),
        "containers": containers,
    }


def _containers(pod: Object) -> Iterator[tuple[Role, Object, Object]]:
    """Each container's role, spec and status, in the order that they start."""
    statuses = {status["name"]: status for status in _container_statuses(pod)}
    for spec in pod["spec"].get("initContainers", []):
        role: Role = "sidecar" if spec.get("restartPolicy") == "Always" else "init"
        yield role, spec, statuses.get(spec["name"], {})
    for spec in pod["spec"]["containers"]:
        yield "app", spec, statuses.get(spec["name"], {})


def _container_statuses(pod: Object) -> list[Object]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]


def _container_states(pod: Object) -> Iterator[tuple[str, Object]]:
    for status in _container_statuses(pod):
        for key in ("lastState", "state"):
            yield from status.get(key, {}).items()


def _requests(spec: Object, status: Object) -> Requests:
    resources = spec.get("resources", {})
    # The API server makes a limit the request where none is set; a file may not have been there.
    asked = _amounts(resources.get("limits")) | _amounts(resources.get("requests"))
    # A status lists only what can be resized, so devices keep their spec.
    fixed = {name: size for name, size in asked.items() if name not in ("cpu", "memory")}
    allocated, actual = (fixed | size if size else None for size in _granted({"status": status}))
    return Requests(asked, allocated, actual)


def _granted(holder: Object) -> tuple[dict[str, Fraction], dict[str, Fraction]]:
    status = holder.get("status", {})
    actual = status.get("resources", {}).get("requests")
    return _amounts(status.get("allocatedResources")), _amounts(actual)


def _resize_status(pod: Object) -> str | None:
    """From the conditions, or from `status.resize` of Kubernetes 1.27 to 1.32."""
    if _has(pod, "PodResizePending"):
        reason = _condition(pod, "PodResizePending").get("reason")
        return "Infeasible" if reason == "Infeasible" else "Deferred"
    if _has(pod, "PodResizeInProgress"):
        return "InProgress"
    word: str | None = pod.get("status", {}).get("resize")
    return "InProgress" if word == "Proposed" else word or None


def _oom_times(status: Object) -> list[str]:
    ends = (status.get(key, {}).get("terminated", {}) for key in ("lastState", "state"))
    times = (_time(end.get("finishedAt")) for end in ends if end.get("reason") == "OOMKilled")
    return [time for time in times if time]


def _finish_time(pod: Object) -> str | None:
    ends = (_time(state.get("finishedAt")) for _, state in _container_states(pod))
    return max(filter(None, ends), default=None)


def _constraints(pod_name: str, spec: Object) -> Object:
    volumes = spec.get("volumes", [])
    found = {
        "hostPorts": [
            f"{port['hostPort']}/{port.get('protocol', 'TCP')}"
            for container in (*spec.get("initContainers", []), *spec["containers"])
            for port in container.get("ports", [])
            if port.get("hostPort")
        ],
        "localVolumes": [
            volume.get("name")
            for volume in volumes
            if "hostPath" in volume
            or ("emptyDir" in volume and volume["emptyDir"].get("medium") != "Memory")
        ],
        # A generic ephemeral volume's claim is named after the pod.
        "claims": [
            volume.get("persistentVolumeClaim", {}).get("claimName")
            or f"{pod_name}-{volume.get('name')}"
            for volume in volumes
            if "persistentVolumeClaim" in volume or "ephemeral" in volume
        ],
    }
    rules = {name: spec[name] for name in _PLACEMENT_RULES if name in spec}
    return {name: rule for name, rule in (rules | found).items() if rule not in ("", [], {})}


def _condition(item: Object, kind: str) -> Object:
    conditions = item.get("status", {}).get("conditions", [])
    return next((condition for condition in conditions if condition.get("type") == kind), {})


def _has(item: Object, kind: str) -> bool:
    return str(_condition(item, kind).get("status")).lower() == "true"


def _since(item: Object, kind: str) -> str | None:
    return _time(_condition(item, kind).get("lastTransitionTime")) if _has(item, kind) else None


def _time(written: str | None) -> str | None:
    """In one spelling, which sorts. Runtimes give the epoch for a time that they have lost."""
    moment = parse_instant(written) if written else None
    return moment.isoformat() if moment and moment.year > 1970 else None


def gpu_names(resources: Iterable[str]) -> set[str]:
    return {name for name in resources if name.endswith(("/gpu", "gpu.intel.com/i915"))}


def _amounts(written: Object | None) -> dict[str, Fraction]:
    return {name: amount(size) for name, size in (written or {}).items()}


def _cores(size: Fraction | None) -> float | None:
    """The scheduler counts whole millicores, and rounds up."""
    return None if size is None else math.ceil(size * 1000) / 1000


def _whole(size: Fraction | None) -> int | None:
    return None if size is None else math.ceil(size)
