"""Kubernetes objects into the warehouse."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Literal

from hindsight.analysis.units import plural
from hindsight.jobs.console import log
from hindsight.jobs.sources.kubernetes.facts import has_run
from hindsight.jobs.sources.kubernetes.manifests import store_manifests
from hindsight.jobs.sources.kubernetes.metrics import store_metrics
from hindsight.jobs.sources.kubernetes.reading import Objects
from hindsight.jobs.sources.kubernetes.sightings import Listing, store_sightings
from hindsight.jobs.warehouse.database import Warehouse

Source = Literal["import", "snapshot"]

_HAVE_OWN_TABLES = {"Pod", "Node", "PodMetrics", "NodeMetrics"}


def store_objects(
    warehouse: Warehouse,
    documents: Iterable[object],
    *,
    source: Source,
    seen_at: datetime | None = None,
) -> dict[str, int]:
    """Store what is of use, and count it by kind. Call `settle` afterwards."""
    objects = Objects()
    objects.add(documents)
    store_listing(warehouse, objects, source, Listing(seen_at, seen_at) if seen_at else None)
    if objects.skipped:
        counts = (f"{kind} ({count:,})" for kind, count in sorted(objects.skipped.items()))
        total = plural(objects.skipped.total(), "object")
        log.info("Skipped %s of kinds that are not read: %s.", total, ", ".join(counts))
    return objects.counts()


def store_listing(
    warehouse: Warehouse,
    objects: Objects,
    source: Source,
    listing: Listing | None,
    whole_kinds: Collection[str] = (),
) -> None:
    kinds = objects.counts().keys() - _HAVE_OWN_TABLES
    manifests = [item for kind in kinds for item in objects.of(kind)]
    manifests += [pod for pod in objects.of("Pod") if not has_run(pod)]
    with warehouse.transaction():
        store_manifests(warehouse, manifests, source, whole_kinds)
        store_metrics(warehouse, objects)
        store_sightings(warehouse, objects, listing)
