"""When pods and nodes were seen, and the stretches that follow from it.

A listing shows what exists at one instant. It says nothing of pods that have gone, so stretches
cover only the time that was watched: however old a pod is, a lone sighting counts for a minute.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import pyarrow as pa

from hindsight.analysis.units import format_instant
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
CONTROLLER_KINDS = ("ReplicaSet", "Job", "ReplicationController")
_TABLES: tuple[Table, ...] = ("nodes", "pods", "containers", "ooms")


@dataclass(frozen=True)
class Listing:
    """A look at the cluster whose time is known."""

    seen_at: datetime
    since: datetime
    whole: bool = False  # It covers every namespace, even those in which it shows no pod.
    after_gap: bool = False


def store_sightings(warehouse: Warehouse, objects: Objects, listing: Listing | None) -> None:
    """Note pods, nodes and their owners, and derive all records of source kubernetes anew."""
    rows = list(_sightings(objects, dating=listing is None))
    controllers = [_controller(item) for kind in CONTROLLER_KINDS for item in objects.of(kind)]
    if not rows and not controllers and not (listing and listing.whole):
        return
    with warehouse.lend(
        new_sightings=pa.Table.from_pylist(rows, _SIGHTINGS),
        new_controllers=pa.Table.from_pylist(controllers, _CONTROLLERS),
    ):
        warehouse.execute("kubernetes/add_controllers")
        if listing:
            warehouse.execute("kubernetes/add_listing", **vars(listing))
        elif rows:
            _add_dump(warehouse, max(filter(None, (r["latest_time"] for r in rows)), default=None))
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


def _sightings(objects: Objects, *, dating: bool) -> Iterator[Object]:
    for node in objects.of("Node"):
        yield _sighting(node, facts.node_facts(node))
    for pod in filter(facts.has_run, objects.of("Pod")):
        yield _sighting(pod, facts.pod_facts(pod))
    # Measurements make no stretch, but they date the files that were saved with them.
    for kind in ("PodMetrics", "NodeMetrics") if dating else ():
        if times := list(filter(None, map(facts.latest_time, objects.of(kind)))):
            yield _sighting({"kind": kind, "metadata": {"name": ""}}, {}) | {
                "latest_time": max(times)
            }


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


def _add_dump(warehouse: Warehouse, latest_inside: datetime | None) -> None:
    """Files that complete each other, such as nodes.json and pods.json, count as one moment."""
    match = warehouse.row("kubernetes/matching_dump", latest_inside=latest_inside)
    moment = max(filter(None, (latest_inside, match["latest_time"])), default=match["seen_at"])
    moment = moment or borrowed_time(warehouse, "These pods and nodes hold")
    warehouse.execute("kubernetes/add_dump", dump=match["dump"], seen_at=moment)
