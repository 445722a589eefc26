"""When pods and nodes were seen, and the stretches that follow from it.

A listing shows what exists at one instant. It says nothing of pods that have gone, so stretches
cover only the time that was watched: however old a pod is, a lone sighting counts for a minute.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

import pyarrow as pa

from hindsight.analysis.units import format_instant, parse_instant
from hindsight.jobs.console import log
from hindsight.jobs.sources.kubernetes import facts
from hindsight.jobs.sources.kubernetes.reading import Object, Objects
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.stretches import Table, add_records

_SIGHTINGS = pa.schema(
    {
        **dict.fromkeys(("kind", "namespace", "name", "facts"), pa.string()),
        "latest_time": pa.timestamp("us", "UTC"),
    }
)
_CONTROLLERS = pa.schema(
    dict.fromkeys(("namespace", "kind", "name", "owner_kind", "owner"), pa.string())
)
_NEVER = datetime.max.replace(tzinfo=UTC)
CONTROLLER_KINDS = ("ReplicaSet", "Job", "ReplicationController")
_TABLES: tuple[Table, ...] = ("nodes", "pods", "containers", "ooms")


@dataclass(frozen=True)
class Listing:
    """A look at the cluster whose time is known."""

    seen_at: datetime
    since: datetime
    whole: bool = False  # It covers every namespace, even those in which it shows no pod.
    after_gap: bool = False


def add_listing(warehouse: Warehouse, objects: Objects, listing: Listing) -> None:
    with warehouse.lend(new_sightings=pa.Table.from_pylist(_sightings(objects), _SIGHTINGS)):
        warehouse.execute("kubernetes/add_listing", **vars(listing))


def add_dumps(warehouse: Warehouse, files: Iterable[Objects]) -> None:
    """Date files by what is inside. Those that complete each other count as one moment."""
    sighted = filter(None, (_sightings(file) + _measurement_times(file) for file in files))
    dated = [(_latest(row["latest_time"] for row in rows), rows) for rows in sighted]
    for latest_inside, rows in sorted(dated, key=lambda file: file[0] or _NEVER):
        with warehouse.lend(new_sightings=pa.Table.from_pylist(rows, _SIGHTINGS)):
            match = warehouse.row("kubernetes/matching_dump", latest_inside=latest_inside)
            moment = (
                _latest([latest_inside, match["latest_time"]])
                or match["seen_at"]
                or borrowed_time(warehouse, "These pods and nodes hold")
            )
            warehouse.execute("kubernetes/add_dump", dump=match["dump"], seen_at=moment)


def add_controllers(warehouse: Warehouse, objects: Objects) -> None:
    rows = [_controller(item) for kind in CONTROLLER_KINDS for item in objects.of(kind)]
    with warehouse.lend(new_controllers=pa.Table.from_pylist(rows, _CONTROLLERS)):
        warehouse.execute("kubernetes/add_controllers")


def derive_records(warehouse: Warehouse) -> None:
    """Make all records of source kubernetes anew, so that the order of imports does not matter."""
    warehouse.execute("kubernetes/sighted_stretches")
    warehouse.execute("kubernetes/forget_records")
    for table in _TABLES:
        records = warehouse.relation(f"kubernetes/{table}").to_arrow_table()
        add_records(warehouse, table, records, "kubernetes")


def borrowed_time(warehouse: Warehouse, what: str) -> datetime:
    """A time for input that holds none, chosen so that it lines up with what is stored."""
    seen: datetime | None = warehouse.row("kubernetes/latest_minute")["start_time"]
    moment = seen or datetime.now(UTC).replace(microsecond=0)
    log.warning(
        "%s no time, so %s was taken, which is %s. Give the true time with --at.",
        what,
        format_instant(moment),
        "the last minute of the stored history" if seen else "now",
    )
    return moment


def _sightings(objects: Objects) -> list[Object]:
    nodes = [_sighting(node, facts.node_facts(node)) for node in objects.of("Node")]
    pods = filter(facts.has_run, objects.of("Pod"))
    return nodes + [_sighting(pod, facts.pod_facts(pod)) for pod in pods]


def _measurement_times(objects: Objects) -> list[Object]:
    """Measurements make no stretch, but they date the files that were saved with them."""
    return [
        {"kind": kind, "namespace": "", "name": "", "facts": "{}", "latest_time": latest}
        for kind in ("PodMetrics", "NodeMetrics")
        if (latest := _latest(parse_instant(item["timestamp"]) for item in objects.of(kind)))
    ]


def _latest(times: Iterable[datetime | None]) -> datetime | None:
    return max(filter(None, times), default=None)


def _sighting(item: Object, known: Object) -> Object:
    return {
        "kind": item["kind"],
        "namespace": item["metadata"].get("namespace", ""),
        "name": item["metadata"]["name"],
        "facts": json.dumps(known, sort_keys=True, separators=(",", ":")),
        "latest_time": facts.latest_time(item),
    }


def _controller(item: Object) -> Object:
    owner = facts.controller(item) or {}
    return {
        "namespace": item["metadata"]["namespace"],
        "kind": item["kind"],
        "name": item["metadata"]["name"],
        "owner_kind": owner.get("kind"),
        "owner": owner.get("name"),
    }
