"""The limits that a forecast may reach: quotas, NodePool limits and node groups' max_size."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hindsight.analysis.units import GIB, parse_quantity
from hindsight.jobs.console import log
from hindsight.jobs.phrases import listed
from hindsight.jobs.warehouse.manifests import manifests
from hindsight.jobs.warehouse.runs import Run

_QUOTA_METRICS = {
    "cpu": "cpu_requested",
    "requests.cpu": "cpu_requested",
    "memory": "memory_requested",
    "requests.memory": "memory_requested",
    "requests.nvidia.com/gpu": "gpu_requested",
    "limits.cpu": "cpu_limits",
    "limits.memory": "memory_limits",
    "pods": "pods",
    "count/pods": "pods",
}
_POOL_METRICS = {"cpu": "cpu_capacity", "memory": "memory_capacity", "nodes": "nodes"}


class Key(NamedTuple):
    scope: str
    name: str
    metric: str


class Limit(NamedTuple):
    name: str
    value: float
    # The quota and resource whose own history is stored in `quotas`.
    quota: str | None = None
    resource: str | None = None


def read_limits(run: Run) -> dict[Key, Limit]:
    """The tightest for each series. A quota that Prometheus shows beats its manifest."""
    limits: dict[Key, Limit] = {}
    for key, limit in sorted(_stated(run), key=lambda pair: -pair[1].value):
        limits[key] = limit
    for row in reversed(run.warehouse.rows("forecast/quotas", end=run.window.end)):
        if metric := _QUOTA_METRICS.get(row["resource"]):
            name, value = f"ResourceQuota {row['quota']}", _in_unit(metric, row["hard"])
            limit = Limit(name, value, row["quota"], row["resource"])
            limits[Key("namespace", row["namespace"], metric)] = limit
    return limits


def _stated(run: Run) -> Iterator[tuple[Key, Limit]]:
    for row in run.warehouse.rows("audit/node_groups", end=run.window.end):
        if row["max_size"] is not None:
            yield Key("node_group", row["node_group"], "nodes"), Limit("max_size", row["max_size"])
    for pool in manifests(run.warehouse, "NodePool"):
        name = pool["metadata"]["name"]
        for metric, value in _amounts((pool.get("spec") or {}).get("limits"), _POOL_METRICS):
            yield Key("node_group", name, metric), Limit(f"NodePool {name}", value)
    scoped = []
    for quota in manifests(run.warehouse, "ResourceQuota"):
        spec, name = quota.get("spec") or {}, quota["metadata"]["name"]
        namespace = quota["metadata"].get("namespace") or "default"
        if spec.get("scopes") or spec.get("scopeSelector"):
            scoped.append(f"{namespace}/{name}")
            continue
        for metric, value in _amounts(spec.get("hard"), _QUOTA_METRICS):
            yield Key("namespace", namespace, metric), Limit(f"ResourceQuota {name}", value)
    if scoped:
        log.warning(
            f"ResourceQuota {listed(scoped)} counts only some pods, so it is forecast only if "
            "Prometheus has its kube_resourcequota."
        )


def _amounts(
    stated: Mapping[str, Any] | None, metrics: Mapping[str, str]
) -> Iterator[tuple[str, float]]:
    for resource, quantity in (stated or {}).items():
        if metric := metrics.get(resource):
            yield metric, _in_unit(metric, float(parse_quantity(quantity)))


def _in_unit(metric: str, amount: float) -> float:
    return amount / GIB if metric.startswith("memory") else amount
