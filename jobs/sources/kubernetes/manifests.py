"""Keep the latest of each object in `manifests`."""

import json
from collections.abc import Collection, Iterable

import pyarrow as pa

from hindsight.jobs.sources.kubernetes.reading import Object
from hindsight.jobs.warehouse.database import Warehouse

_COLUMNS = pa.schema(dict.fromkeys(("kind", "namespace", "name", "manifest"), pa.string()))


def store_manifests(
    warehouse: Warehouse, items: Iterable[Object], source: str, whole_kinds: Collection[str] = ()
) -> None:
    """Of `whole_kinds` these are all that exist, so the source's other ones are forgotten."""
    rows = [
        {
            "kind": item["kind"],
            "namespace": item["metadata"].get("namespace"),
            "name": item["metadata"]["name"],
            "manifest": json.dumps(item, separators=(",", ":")),
        }
        for item in items
    ]
    with warehouse.lend(new_manifests=pa.Table.from_pylist(rows, _COLUMNS)):
        warehouse.execute(
            "kubernetes/store_manifests",
            cluster=warehouse.cluster,
            source=source,
            whole_kinds=list(whole_kinds),
        )
