"""Pick one cluster out of a store, and never mix two."""

from collections.abc import Iterable, Sequence

from hindsight.jobs.errors import InputError
from hindsight.jobs.pull.dialect import LabelSettings
from hindsight.jobs.sources.prometheus.series import Labels, Matcher
from hindsight.jobs.warehouse.database import Warehouse

_SPELLINGS = (
    "cluster",
    "cluster_name",
    "k8s_cluster_name",
    "k8s_cluster",
    "kube_cluster",
    "kubernetes_cluster",
    "cluster_id",
)
_DOTTED = "k8s.cluster.name"
_UNLABELLED = "default"


def _naming_labels(settings: LabelSettings) -> tuple[str, ...]:
    """The labels that may name a cluster. None are left once --select has settled it."""
    names = (settings.cluster_label,) if settings.cluster_label else (*_SPELLINGS, _DOTTED)
    return () if settings.selected.keys() & set(names) else names


def cluster_labels(settings: LabelSettings) -> tuple[str, ...]:
    """Those that a server may be asked about. Before Prometheus 3, a dot is a syntax error."""
    return tuple(n for n in _naming_labels(settings) if n != _DOTTED or settings.cluster_label)


def find_clusters(series: Iterable[Labels], settings: LabelSettings) -> dict[str, Matcher]:
    """The clusters that these series name, each with the matcher that picks it."""
    series = list(series)
    names = set[str]().union(*series)
    for label in filter(names.__contains__, _naming_labels(settings)):
        values = {labels.get(label, "") for labels in series}
        if values - {""}:
            return {value or _UNLABELLED: Matcher(label, "=", value) for value in sorted(values)}
    return {}


def cluster_matchers(
    found: dict[str, Matcher], chosen: str | None, settings: LabelSettings
) -> tuple[Matcher, ...]:
    """What every selector needs in order to read the chosen cluster only."""
    selected = tuple(Matcher(label, "=", value) for label, value in settings.selected.items())
    if not found or chosen is None or found.keys() == {chosen}:
        return selected
    label = next(iter(found.values())).label
    return (*selected, found.get(chosen, Matcher(label, "=", chosen)))


def by_exporter(series: Sequence[Labels]) -> list[list[Labels]]:
    """cAdvisor's series and those of kube-state-metrics, which every cluster has."""
    prefixes = ("container_", ("kube_pod_", "kube_node_"))
    return [[labels for labels in series if labels["__name__"].startswith(p)] for p in prefixes]


class ClusterGuard:
    """Looks at all series that pass, since a second cluster may appear anywhere in a window."""

    def __init__(self, warehouse: Warehouse, settings: LabelSettings, source: str) -> None:
        self._warehouse, self._settings, self._source = warehouse, settings, source
        self._asked_for = warehouse.chosen_cluster
        self._found: dict[str, Matcher] = {}
        self._has_named = False
        self.labels = cluster_labels(settings)
        self.matchers = cluster_matchers({}, None, settings)

    def admits(self, *groups: Iterable[Labels]) -> bool:
        """False if these series hold another cluster too: read them again with `matchers`.

        Each group is from one exporter, as only there does a missing label mean another cluster.
        """
        known = len(self._found)
        for series in groups:
            self._found = find_clusters(series, self._settings) | self._found
        if len(self._found) == known:
            return True
        before = self.matchers
        self.matchers = cluster_matchers(self._found, self._choose(), self._settings)
        return self.matchers == before

    def name_database(self) -> None:
        """Give it the only cluster's name. Call this with the first rows that are stored."""
        if self._asked_for is None and self._found and not self._has_named:
            self._has_named = True
            self._warehouse.choose_cluster(set(self._found), self._source)

    def matches(self, labels: Labels) -> bool:
        """What `matchers` would do on a server."""
        return all(labels.get(label, "") == value for label, _, value in self.matchers)

    def _choose(self) -> str | None:
        names = ", ".join(sorted(self._found))
        if len(self._found) > 1 and self._asked_for is None:
            raise InputError(
                f"{self._source} holds several clusters: {names}. Choose one with --cluster, "
                "and give each its own --db."
            )
        if self._asked_for is None:
            return next(iter(self._found))
        if len(self._found) == 1 and self._asked_for == _UNLABELLED:
            return None  # History that was never named joins a store's only cluster.
        return self._asked_for

    def absence(self) -> str | None:
        """What to tell the user if only other clusters than the chosen one were seen."""
        chosen = self._choose() if self._found else None
        if chosen is None or chosen in self._found:
            return None
        label, _, value = next(iter(self._found.values()))
        return (
            f"{self._source} shows no cluster {chosen}, only {', '.join(sorted(self._found))}. "
            "A database holds one cluster: choose it with --cluster, and give each its own --db. "
            f"If it only goes by another name there, add --select {label}={value}."
        )
