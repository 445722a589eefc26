"""Kubernetes objects into the warehouse."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from difflib import get_close_matches
from typing import Literal

from hindsight.analysis.units import plural
from hindsight.jobs.console import log
from hindsight.jobs.sources.kubernetes.facts import has_run
from hindsight.jobs.sources.kubernetes.kinds import WORKLOAD_KINDS
from hindsight.jobs.sources.kubernetes.manifests import store_manifests
from hindsight.jobs.sources.kubernetes.metrics import store_metrics
from hindsight.jobs.sources.kubernetes.reading import Objects
from hindsight.jobs.sources.kubernetes.sightings import (
    CONTROLLER_KINDS,
    Listing,
    add_controllers,
    add_dumps,
    add_listing,
    derive_records,
)
from hindsight.jobs.warehouse.database import Warehouse

Source = Literal["import", "snapshot"]

_HAVE_OWN_TABLES = {"Pod", "Node", "PodMetrics", "NodeMetrics"}
_SHAPE_HISTORY = {*_HAVE_OWN_TABLES, *CONTROLLER_KINDS}
_TARGET_FIELDS = {"VerticalPodAutoscaler": "targetRef", "HorizontalPodAutoscaler": "scaleTargetRef"}


def store_objects(
    warehouse: Warehouse,
    documents: Iterable[object],
    *,
    source: Source,
    seen_at: datetime | None = None,
) -> dict[str, int]:
    """Store what is of use, and count it by kind. Call `settle` afterwards.

    A document may be a list, which holds the documents of one file.
    """
    objects, parts = Objects(), []
    for part in _parts(documents):
        parts.append(Objects())
        parts[-1].add(part)
        objects.extend(parts[-1])
    with warehouse.transaction():
        if not objects.counts().keys() & _SHAPE_HISTORY:
            _store_as_given(warehouse, objects, source)
        elif seen_at:
            store_listing(warehouse, objects, source, Listing(seen_at, seen_at))
        else:
            _store_as_given(warehouse, objects, source)
            add_dumps(warehouse, parts)
            derive_records(warehouse)
    _warn_of_misspelt_targets(objects)
    if objects.skipped:
        counts = (f"{kind} ({count:,})" for kind, count in sorted(objects.skipped.items()))
        total = plural(objects.skipped.total(), "object")
        log.info("Skipped %s of kinds that are not read: %s.", total, ", ".join(counts))
    return objects.counts()


def _warn_of_misspelt_targets(objects: Objects) -> None:
    """Any kind can be a target, so only one that is very near a common kind is doubted."""
    common = {kind.lower(): kind for kind in WORKLOAD_KINDS}
    for autoscaler, field in _TARGET_FIELDS.items():
        specs = (item.get("spec", {}) for item in objects.of(autoscaler))
        kinds = {spec[field]["kind"] for spec in specs if field in spec}
        for kind in sorted(kinds - WORKLOAD_KINDS):
            for near in get_close_matches(kind.lower(), common, n=1, cutoff=0.85):
                log.warning(
                    f"A {autoscaler} has {field}.kind {kind}, and so applies to no {common[near]}. "
                    "If that is a slip, correct it and import the file again."
                )


def store_listing(
    warehouse: Warehouse,
    objects: Objects,
    source: Source,
    listing: Listing,
    whole_kinds: Collection[str] = (),
) -> None:
    """Store what was seen at a known time. Call it within a transaction."""
    _store_as_given(warehouse, objects, source, whole_kinds)
    add_listing(warehouse, objects, listing)
    derive_records(warehouse)


def _store_as_given(
    warehouse: Warehouse, objects: Objects, source: Source, whole_kinds: Collection[str] = ()
) -> None:
    """All that needs no time, or brings its own."""
    kinds = objects.counts().keys() - _HAVE_OWN_TABLES
    manifests = [item for kind in kinds for item in objects.of(kind)]
    manifests += [pod for pod in objects.of("Pod") if not has_run(pod)]
    store_manifests(warehouse, manifests, source, whole_kinds)
    store_metrics(warehouse, objects)
    add_controllers(warehouse, objects)


def _parts(documents: Iterable[object]) -> Iterator[list[object]]:
    """What may have been saved at different times: each List, and each file's other objects."""
    loose = []
    for document in documents:
        if isinstance(document, list):
            yield from _parts(document)
        elif isinstance(document, dict) and "items" in document:
            yield [document]
        else:
            loose.append(document)
    yield loose
