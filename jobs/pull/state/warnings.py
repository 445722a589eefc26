"""Say what the state series lack, what that costs, and how to mend it."""

from typing import Any

from hindsight.analysis.units import plural
from hindsight.jobs.console import log

_KEEP = "Let kube-state-metrics export it, and Prometheus keep it."


class Inventory:
    """Which facts are stored, as state/inventory lists them."""

    def __init__(self, rows: list[dict[str, Any]]) -> None:
        self.facts = {(row["kind"], row["fact"]): row for row in rows}
        self.kinds = {row["kind"] for row in rows}
        self.names_nodes = any(row["has_node"] for row in rows)

    def has(self, kind: str, *any_of_the_facts: str) -> bool:
        return any((kind, fact) in self.facts for fact in any_of_the_facts)

    def has_labels(self, kind: str) -> bool:
        return self.has(kind, "labels") and bool(self.facts[kind, "labels"]["has_detail"])


def warn_of_namesakes(found: dict[str, Any]) -> None:
    if found["pods"]:
        log.warning(
            f"Several clusters seem to be mixed, so no total can be trusted: two pods with "
            f"different uids bore one name at once, for {plural(found['pods'], 'name')} such as "
            f"{found['example']}. Pull into a new --db, with --cluster-label for the label that "
            "tells the clusters apart and --cluster for its value."
        )


def warn_of_state(stored: Inventory, guessed_owners: list[dict[str, Any]]) -> None:
    for row in guessed_owners:
        log.warning(
            f"{row['missing_metric']} is missing for {plural(row['pods'], 'pod')}, so the "
            f"workload is a guess there (pods.workload_guessed). {_KEEP}"
        )
    for message in (*_missing_metrics(stored), _missing_labels(stored), _impossible(stored)):
        if message:
            log.warning(message)


def _missing_metrics(stored: Inventory) -> list[str]:
    costs = {}
    if "pod" in stored.kinds:
        if not stored.has("pod", "request", "effective_request"):
            costs["kube_pod_container_resource_requests"] = "all requests are unknown"
        if not stored.has("pod", "info") and not stored.names_nodes:
            costs["kube_pod_info"] = "no pod has a node, and all count as waiting for one"
        if not stored.has("pod", "phase"):
            costs["kube_pod_status_phase"] = "finished pods may count as still holding requests"
    if stored.kinds & {"pod", "node"}:
        if not stored.has("node", "allocatable"):
            costs["kube_node_status_allocatable"] = "it is unknown how much room the nodes have"
        elif not stored.has("node", "capacity"):
            costs["kube_node_status_capacity"] = "it is unknown what the nodes reserve"
    return [f"{metric} is missing, so {cost}. {_KEEP}" for metric, cost in costs.items()]


def _missing_labels(stored: Inventory) -> str | None:
    costs, allowed = [], []
    if "node" in stored.kinds and not stored.has_labels("node"):
        costs.append("nodes, so their groups and instance types are unknown")
        allowed.append("nodes=[*]")
    if "pod" in stored.kinds and not (stored.has_labels("pod") or stored.has_labels("namespace")):
        costs.append("pods or namespaces, so teams cannot be read from them")
        allowed += ["pods=[team]", "namespaces=[team]"]
    if not costs:
        return None
    return (
        f"kube-state-metrics exports no labels of {', and none of '.join(costs)}. Start it with "
        f"--metric-labels-allowlist={','.join(allowed)} (in Helm, metricLabelsAllowlist)"
        f"{', with your own label for team' if 'pods=[team]' in allowed else ''}."
    )


def _impossible(stored: Inventory) -> str | None:
    rows = [row for row in stored.facts.values() if row["impossible_series"]]
    if not rows:
        return None
    count = sum(row["impossible_series"] for row in rows)
    first = rows[0]
    return (
        f"Impossible values (not a number, negative or absurdly large) in {count:,} state series "
        f"were left out, such as the {first['fact'].replace('_', ' ')} of {first['kind']} "
        f"{first['impossible_example']}. Check the exporter and any recording rules."
    )
