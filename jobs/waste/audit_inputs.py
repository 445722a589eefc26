"""Read the window's nodes, pods and node groups for the audit."""

import json
from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from hindsight.analysis.capacity.allocatable import DEFAULT_MAX_PODS
from hindsight.analysis.capacity.cluster_history import (
    ClusterHistory,
    Ints,
    Nodes,
    NodeSpec,
    Pods,
    PodSpec,
)
from hindsight.analysis.capacity.placement import REQUIRED, Placement
from hindsight.analysis.capacity.selectors import spelled_labels
from hindsight.analysis.capacity.taints import lasting_taints
from hindsight.analysis.units import to_micros
from hindsight.jobs.console import log
from hindsight.jobs.phrases import listed
from hindsight.jobs.sources.kubernetes.facts import pod_facts
from hindsight.jobs.sources.kubernetes.shapes import Each, Misshapen, anything, prune, text
from hindsight.jobs.warehouse.runs import Run

_TEMPLATE_KEYS = ("namespace", "workload_kind", "workload")
_TEMPLATE_FACTS = ("labels", "annotations", "tolerations", "constraints")

_TESTS = [{"key": text, "operator": text, "values": [text]}]
_SELECTOR = {"matchLabels": Each(text), "matchExpressions": _TESTS, "matchFields": _TESTS}
_POD_TERM = {
    **dict.fromkeys(("labelSelector", "namespaceSelector"), _SELECTOR),
    "namespaces": [text],
    "topologyKey": text,
}
_CONSTRAINTS = {
    "nodeSelector": Each(text),
    "affinity": {
        "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [_SELECTOR]}},
        **{name: {REQUIRED: [_POD_TERM]} for name in ("podAffinity", "podAntiAffinity")},
    },
    **{
        name: [anything]
        for name in ("topologySpreadConstraints", "hostPorts", "localVolumes", "claims")
    },
}


@dataclass(frozen=True)
class AuditInputs:
    history: ClusterHistory
    placement: Placement
    given: dict[str, dict[str, Any]]  # Bounds and templates, by node group.
    pools: dict[str, Any]  # The spec of each NodePool.
    currency: str

    def bound(self, group: str, name: str) -> int | None:
        """A group's `min_size` or `max_size`, if it is known."""
        return self.given.get(group, {}).get(name)


def read_inputs(run: Run, startup_taints: Collection[str]) -> AuditInputs | None:
    """Also makes the TEMP tables `audit_nodes` and `audit_pods`. None if there are no nodes."""
    warehouse, window = run.warehouse, run.window
    warehouse.execute("audit/nodes", default_max_pods=DEFAULT_MAX_PODS)
    table = warehouse.relation("audit/node_arrays").to_arrow_table()
    if not len(table):
        return None
    with known_specs(run):
        warehouse.execute("audit/pods", start=window.start, end=window.end)
    nodes, pods = _nodes(table, startup_taints), _pods(run)
    groups = dict(zip(nodes.group.tolist(), table["node_group"].to_pylist(), strict=True))
    names = [groups[number] for number in range(len(groups))]
    return AuditInputs(
        ClusterHistory(to_micros(window.start), to_micros(window.end), names, nodes, pods),
        Placement(nodes.specs, pods.specs),
        {row["node_group"]: row for row in warehouse.rows("audit/node_groups", end=window.end)},
        {row["name"]: json.loads(row["spec"]) for row in warehouse.rows("audit/node_pools")},
        table["currency"][0].as_py(),
    )


def amounts(table: pa.Table) -> Ints:
    columns = ("millicores", "memory_bytes", "milligpus", "slots")
    return np.column_stack([table[name].to_numpy() for name in columns])


def _arrays(table: pa.Table, **columns: str) -> dict[str, Any]:
    """Copies, since kernels are compiled anew for read-only arrays."""
    return {field: table[column].to_numpy().copy() for field, column in columns.items()}


def _parsed(written: str | None) -> Any:
    return None if written is None else json.loads(written)


def _nodes(table: pa.Table, startup_taints: Collection[str]) -> Nodes:
    parsed = cache(_parsed)
    taints = cache(
        lambda written: lasting_taints(_parsed(written), startup_taints) if written else None
    )
    specs = [
        NodeSpec(
            name=row["node"],
            group=row["node_group"],
            group_inferred=row["node_group_inferred"],
            instance_type=row["instance_type"],
            zone=row["zone"],
            capacity_type=row["capacity_type"],
            provider_id=row["provider_id"],
            cores=row["cpu_capacity_cores"] or row["millicores"] / 1000,
            memory_bytes=row["memory_capacity_bytes"] or row["memory_bytes"],
            slots_known=row["slots_known"],
            price_source=row["price_source"],
            labels=parsed(row["labels"]),
            taints=taints(row["taints"]),
            annotations=spelled_labels(parsed(row["annotations"]) or {}),
        )
        for row in table.to_pylist()
    ]
    return Nodes(
        specs,
        allocatable=amounts(table),
        **_arrays(table, node="node_id", group="group_id", start="start_us", end="end_us"),
        **_arrays(table, sized="sized", schedulable="schedulable", spot="spot"),
        **_arrays(table, price="price_per_hour"),
    )


def _constraints(written: str | None) -> dict[str, Any] | None:
    """None if they are misshapen, as those of an imported table may be."""
    try:
        return dict(prune(_parsed(written) or {}, _CONSTRAINTS, strict=False))
    except Misshapen:
        return None


def _pod_specs(run: Run) -> list[PodSpec]:
    parsed, constraints = cache(_parsed), cache(_constraints)
    labels = cache(lambda written: spelled_labels(_parsed(written) or {}))
    rows = run.warehouse.rows("audit/pod_specs")
    if misshapen := {
        f"{row['namespace']}/{row['workload']}"
        for row in rows
        if constraints(row["pod_constraints"]) is None
    }:
        log.warning(
            f"The constraints of {listed(sorted(misshapen))} are ignored, because they do not have "
            "the form of a pod's spec. Mend that column and import `pods` again."
        )
    return [
        PodSpec(
            namespace=row["namespace"],
            workload=row["workload"],
            owner_kind=row["controller"],
            labels=labels(row["pod_labels"]),
            annotations=labels(row["pod_annotations"]),
            tolerations=parsed(row["pod_tolerations"]),
            constraints=constraints(row["pod_constraints"]) or {},
            fully_seen=row["fully_seen"] and constraints(row["pod_constraints"]) is not None,
        )
        for row in rows
    ]


def _pods(run: Run) -> Pods:
    table = run.warehouse.relation("audit/pod_arrays").to_arrow_table()
    return Pods(
        _pod_specs(run),
        requests=amounts(table),
        **_arrays(table, spec="spec", pod="pod_id", node="node_id", sized="sized"),
        **_arrays(table, start="start_us", end="end_us", born="born_us"),
    )


def known_specs(run: Run) -> AbstractContextManager[None]:
    """Within it, queries can read `read_pods` and `pod_templates`."""
    run.warehouse.execute("audit/read_pods")
    return run.warehouse.lend(pod_templates=_pod_templates(run))


def _pod_templates(run: Run) -> pa.Table:
    rows = []
    for row in run.warehouse.rows("audit/pod_templates"):
        template = json.loads(row["template"])
        metadata = template.get("metadata", {}) | {"name": row["workload"]}
        facts = pod_facts(template | {"metadata": metadata})
        rows.append(row | {name: json.dumps(facts[name]) for name in _TEMPLATE_FACTS})
    schema = pa.schema(dict.fromkeys((*_TEMPLATE_KEYS, *_TEMPLATE_FACTS), pa.string()))
    return pa.Table.from_pylist(rows, schema)
