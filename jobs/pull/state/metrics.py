"""The metrics that describe a cluster's state, and the fact that each of them gives."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from hindsight.analysis.setting import setting

if TYPE_CHECKING:
    from hindsight.jobs.sources.prometheus.series import Selector

_BUILT_IN_VPA_PREFIX = "kube_verticalpodautoscaler_status_recommendation_containerrecommendations"


@dataclass(frozen=True)
class StateSettings:
    """Cluster state"""

    vpa_metric_prefix: str = setting(
        "kube_customresource_verticalpodautoscaler_status_recommendation_containerrecommendations",
        "What comes before _lowerbound, _target and _upperbound in the live VPA's metrics.",
        metavar="PREFIX",
    )

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-zA-Z_:][a-zA-Z0-9_:]*", self.vpa_metric_prefix):
            raise ValueError(
                f"--vpa-metric-prefix {self.vpa_metric_prefix!r} is no start of a metric's name; "
                "use letters, digits and underscores"
            )


class Metric(NamedTuple):
    """Metrics with the same kind and fact are spellings of one thing, and are never added up."""

    kind: str
    fact: str
    resource: str = ""  # Where the metric's name holds it, and no label does.
    role: str = ""  # "init" for the metrics of init containers.


_POD_FACTS = {
    "info": "info",
    "owner": "owner",
    "status_phase": "phase",
    "created": "created",
    "status_scheduled_time": "scheduled",
    "start_time": "started",
    "status_ready_time": "became_ready",
    "status_ready": "ready",
    "completion_time": "completed",
    "deletion_timestamp": "deleted",
    "resource_request": "effective_request",
    "labels": "labels",
    "annotations": "annotations",
    "tolerations": "toleration",
    "nodeselectors": "node_selector",
    "spec_volumes_persistentvolumeclaims_info": "claim",
}
_CONTAINER_FACTS = {
    "info": "container",
    "resource_requests": "request",
    "resource_limits": "limit",
    "status_restarts_total": "restarts",
    "status_terminated_reason": "oom",
    "status_last_terminated_reason": "last_oom",
    "status_last_terminated_timestamp": "last_terminated",
}
_NODE_FACTS = {
    "info": "info",
    "created": "created",
    "status_capacity": "capacity",
    "status_allocatable": "allocatable",
    "status_condition": "ready",
    "spec_unschedulable": "cordoned",
    "spec_taint": "taint",
    "labels": "labels",
    "annotations": "annotations",
}
_HPA_FACTS = {
    "spec_min_replicas": "min_replicas",
    "spec_max_replicas": "max_replicas",
    "status_current_replicas": "current_replicas",
    "status_desired_replicas": "desired_replicas",
    "spec_target_metric": "target_metric",
}
_PDB_FACTS = ("pod_disruptions_allowed", "current_healthy", "desired_healthy", "expected_pods")
_UNIT_SUFFIXES = {"cpu_cores": "cpu", "memory_bytes": "memory"}

_KARPENTER_COUNTERS = (
    "voluntary_disruption_decisions_total",
    "voluntary_disruption_decisions_by_nodepool_total",
    "voluntary_disruption_failed_validations_total",
    "voluntary_disruption_consolidation_timeouts_total",
    "voluntary_disruption_queue_failures_total",
    "nodeclaims_created_total",
    "nodeclaims_disrupted_total",
    "nodeclaims_terminated_total",
    "pods_drained_total",
    "pods_disruption_initiated_total",
    "consolidation_moves_total",
    *(
        f"{duration}_duration_seconds_{part}"
        for duration in ("nodes_lifetime", "nodes_termination", "pods_startup")
        for part in ("count", "sum")
    ),
)
_KARPENTER_GAUGES = (
    "voluntary_disruption_eligible_nodes",
    "nodepools_allowed_disruptions",
    "nodepools_nodes_consuming_budgets",
    "nodepools_cost_total",
    "nodepools_usage",
    "nodepools_limit",
    "build_info",
)
_CLUSTER_AUTOSCALER_COUNTERS = (
    "scaled_up_nodes_total",
    "scaled_down_nodes_total",
    "evicted_pods_total",
    "failed_scale_ups_total",
    "skipped_scale_events_count",
)
_CLUSTER_AUTOSCALER_GAUGES = (
    "nodes_count",
    "unneeded_nodes_count",
    "unremovable_nodes_count",
    "unschedulable_pods_count",
    "scale_down_in_cooldown",
    "cluster_safe_to_autoscale",
    "cluster_cpu_current_cores",
    "cluster_memory_current_bytes",
    "node_group_min_count",
    "node_group_max_count",
    "node_group_target_count",
    "node_group_healthiness",
    "node_group_backoff_status",
)

_METRICS = {
    **{f"kube_pod_{name}": Metric("pod", fact) for name, fact in _POD_FACTS.items()},
    **{
        f"kube_pod_{prefix}_{name}": Metric("pod", fact, role=role)
        for prefix, role in (("container", ""), ("init_container", "init"))
        for name, fact in _CONTAINER_FACTS.items()
    },
    **{
        f"kube_pod_{name}_{suffix}": Metric("pod", fact, resource, role)
        for name, fact, role in (
            ("overhead", "overhead", ""),
            ("container_resource_requests", "request", ""),
            ("container_resource_limits", "limit", ""),
            ("init_container_resource_requests", "request", "init"),
            ("init_container_resource_limits", "limit", "init"),
        )
        for suffix, resource in _UNIT_SUFFIXES.items()
    },
    **{f"kube_node_{name}": Metric("node", fact) for name, fact in _NODE_FACTS.items()},
    **{
        f"kube_node_status_{fact}_{suffix}": Metric("node", fact, resource)
        for fact in ("capacity", "allocatable")
        for suffix, resource in (_UNIT_SUFFIXES | {"pods": "pods"}).items()
    },
    "kube_replicaset_owner": Metric("ReplicaSet", "owner"),
    "kube_job_owner": Metric("Job", "owner"),
    "kube_replicationcontroller_owner": Metric("ReplicationController", "owner"),
    "kube_namespace_labels": Metric("namespace", "labels"),
    "kube_namespace_annotations": Metric("namespace", "annotations"),
    "kube_horizontalpodautoscaler_info": Metric("hpa", "scale_target"),
    **{
        f"kube_{prefix}_{name}": Metric("hpa", fact)
        for prefix in ("horizontalpodautoscaler", "hpa")
        for name, fact in _HPA_FACTS.items()
    },
    **{f"kube_poddisruptionbudget_status_{fact}": Metric("pdb", fact) for fact in _PDB_FACTS},
    "kube_resourcequota": Metric("quota", "amount"),
    "kube_limitrange": Metric("limit_range", "amount"),
    "karpenter_cloudprovider_instance_type_offering_price_estimate": Metric("price", "karpenter"),
    "node_total_hourly_cost": Metric("price", "opencost"),
    **{
        f"{autoscaler}_{name}": Metric(kind, kind)
        for autoscaler, kind, names in (
            ("karpenter", "counter", _KARPENTER_COUNTERS),
            ("karpenter", "gauge", _KARPENTER_GAUGES),
            ("cluster_autoscaler", "counter", _CLUSTER_AUTOSCALER_COUNTERS),
            ("cluster_autoscaler", "gauge", _CLUSTER_AUTOSCALER_GAUGES),
        )
        for name in names
    },
}

# Rows that say nothing which the others do not. They are named by what to leave out, so that a
# store which changes the case of values loses nothing.
_OTHER_RESOURCES = {"resource": "ephemeral_storage|hugepages_.*|attachable_volumes_.*"}
_OTHER_REASONS = {"reason": "Completed|Error|ContainerCannotRun|DeadlineExceeded|Evicted"}
_UNWANTED = {
    "phase": {"phase": "Pending|Unknown"},
    "ready": {"condition": "false|unknown|.*Pressure|.*Unavailable", "status": "false|unknown"},
    "request": _OTHER_RESOURCES,
    "limit": _OTHER_RESOURCES,
    "capacity": _OTHER_RESOURCES,
    "allocatable": _OTHER_RESOURCES,
    "oom": _OTHER_REASONS,
    "last_oom": _OTHER_REASONS,
}


def metrics(settings: StateSettings) -> dict[str, Metric]:
    """Every metric that is read, by name."""
    custom = settings.vpa_metric_prefix.removesuffix("_")
    spellings = (_BUILT_IN_VPA_PREFIX, ""), (custom, ""), (custom, "cpu"), (custom, "memory")
    return _METRICS | {
        f"{prefix}_{bound}_{resource}".removesuffix("_"): Metric("vpa", bound, resource)
        for prefix, resource in spellings
        for bound in ("lowerbound", "target", "upperbound")
    }


def selectors(settings: StateSettings) -> "list[Selector]":
    from hindsight.jobs.sources.prometheus.series import Matcher, Selector

    def matchers(metric: Metric) -> tuple[Matcher, ...]:
        unwanted = {} if metric.resource else _UNWANTED.get(metric.fact, {})
        return tuple(Matcher(label, "!~", values) for label, values in unwanted.items())

    return [Selector(name, matchers(metric)) for name, metric in metrics(settings).items()]
