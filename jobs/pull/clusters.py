"""Pick one cluster out of a store, and never mix two."""

from collections.abc import Iterable

from hindsight.jobs.errors import InputError
from hindsight.jobs.pull.dialect import LabelSettings
from hindsight.jobs.sources.prometheus.series import Labels, Matcher
from hindsight.jobs.warehouse.database import Warehouse

_SPELLINGS = ("cluster", "cluster_name", "k8s_cluster_name", "k8s_cluster", "kube_cluster")
_UNLABELLED = "default"


def cluster_labels(settings: LabelSettings) -> tuple[str, ...]:
    """The labels that may name a cluster. None are left once --select has settled it."""
    names = (settings.cluster_label,) if settings.cluster_label else _SPELLINGS
    return () if settings.selected.keys() & set(names) else names


def find_clusters(series: Iterable[Labels], settings: LabelSettings) -> dict[str, Matcher]:
    """The clusters that these series name, each with the matcher that picks it."""
    series = list(series)
    for label in cluster_labels(settings):
        values = {labels.get(label, "") for labels in series}
        if values - {""}:
            return {value or _UNLABELLED: Matcher(label, "=", value) for value in sorted(values)}
    return {}


def cluster_matchers(
    found: dict[str, Matcher], chosen: str | None, settings: LabelSettings
) -> tuple[Matcher, ...]:
    """What every selector needs in order to read the chosen cluster only."""
    selected = tuple(Matcher(label, "=", value) for label, value in settings.selected.items())
    return (*selected, found[chosen]) if len(found) > 1 and chosen in found else selected


def choose_cluster(warehouse: Warehouse, found: dict[str, Matcher], source: str) -> str | None:
    """The name in `found` that belongs in this database."""
    if len(found) == 1 and warehouse.chosen_cluster == _UNLABELLED:
        return next(iter(found))  # History that was never named joins a store's only cluster.
    try:
        return warehouse.choose_cluster(set(found), source)
    except InputError as error:
        label, _, value = next(iter(found.values()))
        if warehouse.chosen_cluster is None:
            raise
        raise InputError(
            f"{error} If it only has another name there, add --select {label}={value}."
        ) from None
