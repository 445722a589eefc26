"""Which PodDisruptionBudgets cover a pod, and when they allowed no eviction."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hindsight.analysis.capacity.cluster_history import ClusterHistory, Flags, Ints, PodSpec
from hindsight.analysis.capacity.placement import numbered
from hindsight.analysis.capacity.selectors import SelectorIndex


@dataclass(frozen=True)
class Budget:
    namespace: str
    name: str
    spec: Mapping[str, Any] | None  # None if only its metrics are known.
    last_allowed: int | None  # From the manifest's status, if that belongs to the window's end.
    statuses: Sequence[tuple[int, int, int]]  # Start, end and disruptions allowed, in order.


@dataclass(frozen=True)
class Coverage:
    cover: Ints  # For each pod spec, its entry in `sets`.
    sets: Sequence[tuple[int, ...]]  # Budgets by position. The first is empty.
    # One row per stretch for which a budget allowed no eviction.
    budget: Ints
    start: Ints
    end: Ints


def budget_coverage(history: ClusterHistory, budgets: Sequence[Budget]) -> Coverage:
    pods = history.pods
    cover, sets = numbered([(), *covering_budgets(pods.specs, budgets)])
    pod_cover = cover[1:][pods.spec]
    order = np.argsort(pod_cover, kind="stable")
    rows_of_set = np.split(order, np.searchsorted(pod_cover[order], np.arange(1, len(sets))))
    rows_of_budget: dict[int, list[Ints]] = {}
    for members, rows in zip(sets, rows_of_set, strict=True):
        for number in members:
            rows_of_budget.setdefault(number, []).append(rows)
    spent = [np.empty((0, 3), int)]
    for number, parts in rows_of_budget.items():
        rows = np.concatenate(parts)
        start, end = _exhausted(budgets[number], history, rows)
        spent.append(np.column_stack((np.full(len(start), number), start, end)))
    return Coverage(cover[1:], sets, *np.vstack(spent).T)


def covering_budgets(pods: Sequence[PodSpec], budgets: Sequence[Budget]) -> list[tuple[int, ...]]:
    """By selector. Where that or a pod's labels are unknown, a budget named after its workload."""
    index = SelectorIndex(
        (number, budget.namespace, budget.spec["selector"])
        for number, budget in enumerate(budgets)
        if budget.spec and budget.spec.get("selector") is not None
    )
    named = {
        (budget.namespace, re.sub(r"-pdb$|^pdb-", "", budget.name)): number
        for number, budget in enumerate(budgets)
    }
    covering = []
    for pod in pods:
        found = set(index.matching(pod.namespace, pod.labels))
        namesake = named.get((pod.namespace, pod.workload))
        if namesake is not None and (budgets[namesake].spec is None or not pod.labels):
            found.add(namesake)
        covering.append(tuple(sorted(found)))
    return covering


def _exhausted(budget: Budget, history: ClusterHistory, rows: Ints) -> tuple[Ints, Ints]:
    """Its own status says when. Where there is none, its spec and the count of its pods do."""
    start, end = np.sort(history.pods.start[rows]), np.sort(history.pods.end[rows])
    statuses = np.array(budget.statuses, int).reshape(-1, 3)
    changes = np.unique(np.r_[start, end, statuses[:, :2].ravel()])
    times = changes[:-1]
    count = start.searchsorted(times, "right") - end.searchsorted(times, "right")
    spent = _spent_by_spec(budget.spec or {}, count)
    if len(statuses):
        status = statuses[statuses[:, 0].searchsorted(times, "right") - 1]
        spent = np.where((status[:, 0] <= times) & (times < status[:, 1]), status[:, 2] < 1, spent)
    elif budget.last_allowed is not None and changes[-1] == history.end:
        spent[-1] = budget.last_allowed < 1
    edges = np.flatnonzero(np.diff(np.r_[0, spent & (count > 0), 0]))
    return changes[edges[::2]], changes[edges[1::2]]


def _spent_by_spec(spec: Mapping[str, Any], pods: Ints) -> Flags:
    """If all the pods were healthy. A percentage is rounded up."""

    def amount(field: str) -> Ints | None:
        match = re.fullmatch(r"(\d{1,9})(%?)", str(spec.get(field)))
        if match is None:
            return None
        return -(-pods * int(match[1]) // 100) if match[2] else np.full(len(pods), int(match[1]))

    if (unavailable := amount("maxUnavailable")) is not None:
        return unavailable < 1
    available = amount("minAvailable")
    return np.zeros(len(pods), bool) if available is None else pods <= available
