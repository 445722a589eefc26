"""What a state series is about, whoever scraped it and however it was spelt.

Copies from a second exporter, a second job or a second Prometheus get the same identity, and so
are merged before anything is joined or added.
"""

from collections.abc import Callable
from typing import NamedTuple

from hindsight.jobs.pull.dialect import Dialect
from hindsight.jobs.pull.state.labels import as_json, keys_as_json
from hindsight.jobs.pull.state.metrics import Metric
from hindsight.jobs.sources.prometheus.series import Labels


class Identity(NamedTuple):
    """A row of `_store.state_series`. What does not apply is empty."""

    kind: str  # These four name the object.
    namespace: str
    name: str
    part: str = ""  # Tells apart the rows of one object, such as a quota's resources.
    uid: str = ""
    fact: str = ""  # These three name the attribute.
    container: str = ""
    item: str = ""  # Such as the resource, the phase or an owner's kind.
    detail: str = ""  # What the series says in its labels, as text or JSON.
    note: str = ""  # A container's role, a pod's priority class, or that an owner is no controller.
    node: str = ""
    # A scrape target may have a label `node`. It displaces a bound pod's own to `exported_node`,
    # which proves that it is the target's. A pending pod has none to displace, and looks bound.
    exporter_node: str = ""
    doubtful_node: str = ""


# Azure may give values in lower case.
_PROPER_CASE = {
    word.lower(): word
    for words in (
        "ReplicaSet Deployment StatefulSet DaemonSet Job CronJob Node Pod Rollout",
        "ReplicationController DeploymentConfig Container PersistentVolumeClaim",
        "NoSchedule PreferNoSchedule NoExecute Exists Equal",
    )
    for word in words.split()
} | {"<none>": ""}
_RESOURCES = {"cpu": "cpu", "memory": "memory", "pods": "pods", "gpu_intel_com_i915": "gpu"}
_SIZES = {"request", "limit", "overhead", "effective_request", "capacity", "allocatable"}
_OF_CONTAINERS = {"container", "request", "limit", "restarts", "oom", "last_oom", "last_terminated"}
_NAMING_THE_NODE = {"info", "request", "limit", "effective_request"}
_KEY_PREFIXES = {"labels": "label_", "annotations": "annotation_", "node_selector": "nodeselector_"}
_EXPORTER_CONTAINERS = ("kube-state-metrics", "kube-rbac-proxy")
_CONTROLLER_NAME_LABELS = {
    "ReplicaSet": "replicaset",
    "Job": "job_name",
    "ReplicationController": "replicationcontroller",
}
_AUTOSCALER_LABELS = (
    *("capacity_type", "consolidation_type", "decision", "direction", "eviction_result", "method"),
    *("node_group", "nodepool", "policy", "reason", "resource_type", "state", "type"),
)
_SOFTWARE_LABELS = ("kubelet_version", "os_image")
_SCRAPER_LABELS = ("job", "service", "endpoint", "prometheus")

Said = tuple[str, str, str]  # The item, the detail and the note.
_NOTHING_MORE: Said = ("", "", "")


def identify(labels: Labels, metric: Metric, dialect: Dialect) -> Identity | None:
    """None for a series that names no object, or says nothing that is kept."""
    identity = _READERS[metric.kind](labels, metric, dialect)
    return identity if identity and identity.name else None


def _own(labels: Labels, name: str) -> str:
    return labels.get("exported_" + name) or labels.get(name, "")


def _proper(labels: Labels, name: str) -> str:
    value = _own(labels, name)
    return _PROPER_CASE.get(value.lower(), value)


def _resource(labels: Labels) -> str:
    name = _own(labels, "resource").lower()
    return _RESOURCES.get(name) or ("gpu" if name.endswith(("_gpu", "/gpu")) else "")


def _owner(labels: Labels, kind_label: str, name_label: str) -> tuple[str, str]:
    kind = _proper(labels, kind_label)
    return kind, _own(labels, name_label) if kind else ""


def _taint_or_toleration(labels: Labels) -> str:
    fields: dict[str, object] = {
        "key": _own(labels, "key"),
        "operator": _proper(labels, "operator"),
        "value": _own(labels, "value"),
        "effect": _proper(labels, "effect"),
    }
    fields = {name: value for name, value in fields.items() if value}
    if (seconds := labels.get("toleration_seconds", "")).isdecimal():
        fields["tolerationSeconds"] = int(seconds)
    return as_json(fields)


def _said(labels: Labels, metric: Metric) -> Said | None:
    """What the labels of a pod's, a node's or a controller's series say."""
    fact = metric.fact
    if fact in _SIZES:
        resource = metric.resource or _resource(labels)
        return (resource, "", _role(labels, metric)) if resource else None
    if fact in _KEY_PREFIXES:
        return "", keys_as_json(labels, _KEY_PREFIXES[fact]), ""
    if fact in ("oom", "last_oom"):
        return ("", "", metric.role) if _own(labels, "reason").lower() == "oomkilled" else None
    return _SAYINGS[fact](labels, metric) if fact in _SAYINGS else ("", "", metric.role)


def _info(labels: Labels, metric: Metric) -> Said:
    if metric.kind == "node":
        software = {key: _own(labels, key) for key in _SOFTWARE_LABELS if _own(labels, key)}
        return as_json(software) if software else "", _own(labels, "provider_id"), ""
    return *_owner(labels, "created_by_kind", "created_by_name"), labels.get("priority_class", "")


def _ownership(labels: Labels, _: Metric) -> Said:
    controls = labels.get("owner_is_controller", "").lower() != "false"
    return *_owner(labels, "owner_kind", "owner_name"), "" if controls else "no controller"


def _readiness(labels: Labels, metric: Metric) -> Said | None:
    said = _own(labels, "condition").lower(), _own(labels, "status").lower()
    is_wanted = said == ("ready", "true") if metric.kind == "node" else said[0] == "true"
    return _NOTHING_MORE if is_wanted else None


def _role(labels: Labels, metric: Metric) -> str:
    keeps_running = metric.role and labels.get("restart_policy", "").lower() == "always"
    return "sidecar" if keeps_running else metric.role


_SAYINGS: dict[str, Callable[[Labels, Metric], Said | None]] = {
    "info": _info,
    "owner": _ownership,
    "ready": _readiness,
    "container": lambda labels, metric: ("", "", _role(labels, metric)),
    "phase": lambda labels, _: (_own(labels, "phase").lower(), "", ""),
    "claim": lambda labels, _: ("", _own(labels, "persistentvolumeclaim"), ""),
    "taint": lambda labels, _: ("", _taint_or_toleration(labels), ""),
    "toleration": lambda labels, _: ("", _taint_or_toleration(labels), ""),
}


def _target_node(labels: Labels) -> str:
    return f"{labels.get('job', '')}/{labels['node']}" if "node" in labels else ""


def _pod(labels: Labels, metric: Metric, dialect: Dialect) -> Identity | None:
    namespace, said, fact = dialect.namespace(labels), _said(labels, metric), metric.fact
    if said is None or not namespace:
        return None
    container = dialect.container(labels) if fact in _OF_CONTAINERS else ""
    node = exporter_node = doubtful_node = ""
    if fact in _NAMING_THE_NODE:
        node = dialect.node(labels)
        if "exported_node" in labels:
            exporter_node = _target_node(labels)
        elif ("exported_pod" in labels or "exported_namespace" in labels) and (
            node == labels.get("node")
        ):
            doubtful_node = _target_node(labels)
    pod, uid = dialect.pod(labels), _own(labels, "uid")
    return Identity(
        "pod", namespace, pod, "", uid, fact, container, *said, node, exporter_node, doubtful_node
    )


def _node(labels: Labels, metric: Metric, dialect: Dialect) -> Identity | None:
    if (said := _said(labels, metric)) is None:
        return None
    return Identity(
        "node",
        "",
        dialect.node(labels),
        fact=metric.fact,
        item=said[0],
        detail=said[1],
        exporter_node=_target_node(labels) if "exported_node" in labels else "",
    )


def _controller(labels: Labels, metric: Metric, dialect: Dialect) -> Identity:
    name = _own(labels, _CONTROLLER_NAME_LABELS[metric.kind])
    item, detail, note = _ownership(labels, metric)
    namespace = dialect.namespace(labels)
    return Identity(metric.kind, namespace, name, fact="owner", item=item, detail=detail, note=note)


def _namespace(labels: Labels, metric: Metric, dialect: Dialect) -> Identity:
    detail = keys_as_json(labels, _KEY_PREFIXES[metric.fact])
    return Identity("namespace", "", dialect.namespace(labels), fact=metric.fact, detail=detail)


def _hpa(labels: Labels, metric: Metric, dialect: Dialect) -> Identity:
    said: dict[str, object] = {}
    if metric.fact == "scale_target":
        kind, name = _owner(labels, "scaletargetref_kind", "scaletargetref_name")
        said = {"kind": kind or None, "name": name or None}
    elif metric.fact == "target_metric":
        container = dialect.container(labels)
        is_own = "exported_container" in labels or not container.startswith(_EXPORTER_CONTAINERS)
        said = {
            "metric": _own(labels, "metric_name"),
            "type": _own(labels, "metric_target_type").lower(),
            "container": container if container and is_own else None,
        }
    name = _own(labels, "horizontalpodautoscaler") or _own(labels, "hpa")
    return Identity("hpa", dialect.namespace(labels), name, fact=metric.fact, detail=as_json(said))


def _pdb(labels: Labels, metric: Metric, dialect: Dialect) -> Identity:
    name = _own(labels, "poddisruptionbudget")
    return Identity("pdb", dialect.namespace(labels), name, fact=metric.fact)


def _quota(labels: Labels, _: Metric, dialect: Dialect) -> Identity:
    name, resource = _own(labels, "resourcequota"), _own(labels, "resource")
    fact = _own(labels, "type").lower()
    return Identity("quota", dialect.namespace(labels), name, resource, fact=fact)


def _limit_range(labels: Labels, _: Metric, dialect: Dialect) -> Identity:
    part = as_json({"type": _proper(labels, "type"), "resource": _own(labels, "resource")})
    name, fact = _own(labels, "limitrange"), _own(labels, "constraint").lower()
    return Identity("limit_range", dialect.namespace(labels), name, part, fact=fact)


def _vpa(labels: Labels, metric: Metric, dialect: Dialect) -> Identity | None:
    if (resource := metric.resource or _resource(labels)) not in ("cpu", "memory"):
        return None
    kind = _proper(labels, "target_kind") or None
    part = as_json({"kind": kind, "container": dialect.container(labels), "resource": resource})
    name = _own(labels, "target_name") or _own(labels, "verticalpodautoscaler")
    return Identity("vpa", dialect.namespace(labels), name, part, fact=metric.fact, item=resource)


def _price(labels: Labels, metric: Metric, dialect: Dialect) -> Identity | None:
    subject = {
        "node": dialect.node(labels) or _own(labels, "instance")
        if metric.fact == "opencost"
        else "",
        "instance_type": _own(labels, "instance_type"),
        "capacity_type": _own(labels, "capacity_type").lower(),
        "zone": _own(labels, "zone"),
    }
    part = as_json({key: value for key, value in subject.items() if value})
    is_named = subject["node"] or subject["instance_type"]
    return Identity("price", "", metric.fact, part, fact="price") if is_named else None


def _autoscaler(labels: Labels, metric: Metric, _: Dialect) -> Identity:
    """Each process counts for itself, and each scraper sees its resets at other times.

    So these series stay apart: `item` is the process, `note` the scraper, `detail` all the rest.
    """
    name = labels["__name__"].lower()
    kept = ("version",) if name.endswith("build_info") else _AUTOSCALER_LABELS
    own = {label: value for label in kept if (value := _own(labels, label))}
    scraper = {
        label: value
        for label, value in labels.items()
        if label in _SCRAPER_LABELS or "replica" in label
    }
    return Identity(
        metric.kind,
        "",
        name,
        as_json(own),
        fact=metric.fact,
        item=labels.get("instance") or labels.get("pod", ""),
        detail=as_json(dict(labels)),
        note=as_json(scraper),
    )


_READERS: dict[str, Callable[[Labels, Metric, Dialect], Identity | None]] = {
    "pod": _pod,
    "node": _node,
    **dict.fromkeys(_CONTROLLER_NAME_LABELS, _controller),
    "namespace": _namespace,
    "hpa": _hpa,
    "pdb": _pdb,
    "quota": _quota,
    "limit_range": _limit_range,
    "vpa": _vpa,
    "price": _price,
    "counter": _autoscaler,
    "gauge": _autoscaler,
}
