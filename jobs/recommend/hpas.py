"""The HorizontalPodAutoscalers in table `hpas` and in `manifests`, matched to workloads."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from hindsight.analysis.vpa.buckets import RESOURCES, Resource
from hindsight.analysis.workload import Workload
from hindsight.jobs.recommend.objects import UNKNOWN_KIND
from hindsight.jobs.warehouse.database import Warehouse

_DEFAULT_CPU_PERCENT = 80  # What the API server gives an HPA with no metric.


class UtilizationTarget(NamedTuple):
    resource: Resource
    container: str | None  # None for the whole pod.
    percent: float


class Hpa(NamedTuple):
    name: str
    min_replicas: int
    max_replicas: int | None  # None if unknown.
    targets: tuple[UtilizationTarget, ...]
    other_metrics: bool  # It also scales on something that no request changes.
    has_behavior: bool


def read_hpas(
    warehouse: Warehouse, start_us: int, end_us: int, workloads: Iterable[tuple[str, str, str]]
) -> dict[Workload, Hpa]:
    """What was exported in the window counts; a manifest fills in what that lacks."""
    merged: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for row in warehouse.rows("recommend/hpas", start_us=start_us, end_us=end_us):
        known = merged[row["namespace"], row["name"]]
        known |= {key: value for key, value in row.items() if known.get(key) is None}
    named = defaultdict(list)
    for workload in map(Workload._make, workloads if merged else ()):
        named[workload.namespace, workload.name].append(workload)
    hpas: dict[Workload, Hpa] = {}
    for row in merged.values():
        for workload in named[row["namespace"], row["workload"] or row["name"]]:
            if workload.kind in (row["workload_kind"] or workload.kind, UNKNOWN_KIND):
                hpas.setdefault(workload, _hpa(row))
    return hpas


def _hpa(row: Mapping[str, Any]) -> Hpa:
    exported = [_map(entry) for entry in _items(json.loads(row["targets"] or "null"))]
    spec = _map(json.loads(row["spec"] or "null"))
    metrics = exported or (list(_stated(spec)) if row["spec"] else [])
    targets = tuple(
        UtilizationTarget(metric["metric"], metric.get("container") or None, metric["target"])
        for metric in metrics
        if str(metric.get("type")).lower() == "utilization"
        and metric.get("metric") in RESOURCES
        and isinstance(metric.get("target"), int | float)
        and 0 < metric["target"] < math.inf
    )
    least = 1 if row["min_replicas"] is None else row["min_replicas"]
    others, has_behavior = len(metrics) > len(targets), bool(spec.get("behavior"))
    return Hpa(row["name"], least, row["max_replicas"], targets, others, has_behavior)


def _stated(spec: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """A spec's metrics in the form of table `hpas`, from any version of the API."""
    if not (metrics := _items(spec.get("metrics"))):
        percent = spec.get("targetCPUUtilizationPercentage") or _DEFAULT_CPU_PERCENT
        yield {"metric": "cpu", "type": "utilization", "target": percent}
    for metric in map(_map, metrics):
        source = _map(metric.get("resource") or metric.get("containerResource"))
        percent = _map(source.get("target")).get("averageUtilization")
        yield {
            "metric": source.get("name"),
            "type": "utilization",
            "container": source.get("container"),
            "target": percent or source.get("targetAverageUtilization"),
        }


def _map(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else []
