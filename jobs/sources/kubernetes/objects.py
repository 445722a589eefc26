"""Kubernetes objects into the warehouse."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from hindsight.jobs.sources.kubernetes.manifests import store_manifests
from hindsight.jobs.sources.kubernetes.reading import Objects
from hindsight.jobs.warehouse.database import Warehouse


def store_objects(
    warehouse: Warehouse,
    documents: Iterable[object],
    *,
    source: Literal["import", "snapshot"],
    seen_at: datetime | None = None,
) -> dict[str, int]:
    """Store what is of use, and count it by kind. Call `settle` afterwards."""
    objects = Objects()
    objects.add(documents)
    kinds = set(objects.counts()) - {"Pod", "Node", "PodMetrics", "NodeMetrics"}
    store_manifests(warehouse, [item for kind in kinds for item in objects.of(kind)], source)
    return objects.counts()
