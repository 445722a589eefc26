"""metrics-server's measurements into `usage` and `node_usage`."""

from collections.abc import Sequence
from datetime import datetime

import pyarrow as pa

from hindsight.analysis.units import parse_instant
from hindsight.jobs.sources.kubernetes.reading import Object, Objects
from hindsight.jobs.sources.kubernetes.shapes import amount
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.usage import Origin, add_usage

_MEASURED = {
    "timestamp": pa.timestamp("us", "UTC"),
    "cpu_cores": pa.float64(),
    "memory_bytes": pa.int64(),
}
_NODE_USAGE = pa.schema({"node": pa.string(), **_MEASURED})
_USAGE = pa.schema(
    {
        **dict.fromkeys(
            ("namespace", "workload_kind", "workload", "pod", "container"), pa.string()
        ),
        **_MEASURED,
        "cpu_request_cores": pa.float64(),
        "memory_request_bytes": pa.int64(),
    }
)


def measured(timestamp: datetime, usage: Object) -> Object:
    """The columns of a sample, from checked quantities."""
    cpu, memory = usage.get("cpu"), usage.get("memory")
    return {
        "timestamp": timestamp,
        "cpu_cores": None if cpu is None else float(amount(cpu)),
        "memory_bytes": None if memory is None else int(amount(memory)),
    }


def store_metrics(warehouse: Warehouse, objects: Objects) -> None:
    containers = [
        {
            "namespace": pod["metadata"]["namespace"],
            "pod": pod["metadata"]["name"],
            "container": container["name"],
            **measured(parse_instant(pod["timestamp"]), container["usage"]),
        }
        for pod in objects.of("PodMetrics")
        for container in pod.get("containers", [])
    ]
    nodes = [
        {
            "node": node["metadata"]["name"],
            **measured(parse_instant(node["timestamp"]), node["usage"]),
        }
        for node in objects.of("NodeMetrics")
    ]
    add_container_usage(warehouse, containers)
    add_node_usage(warehouse, nodes)


def add_container_usage(warehouse: Warehouse, rows: Sequence[Object]) -> int:
    """Returns how many were stored. Old servers list the pause container too, as POD."""
    if real := [row for row in rows if row["container"] != "POD"]:
        add_usage(warehouse, pa.Table.from_pylist(real, _USAGE), Origin.SNAPSHOT)
    return len(real)


def add_node_usage(warehouse: Warehouse, rows: Sequence[Object]) -> None:
    if rows:
        with warehouse.lend(new_node_usage=pa.Table.from_pylist(rows, _NODE_USAGE)):
            warehouse.execute("kubernetes/add_node_usage")
