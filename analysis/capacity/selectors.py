"""Label selectors and node affinity. Keys are compared as kube-state-metrics spells them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

Labels = Mapping[str, str]
Selector = Mapping[str, Any]

# Stands for `metadata.name` among a node's labels; no label is spelled like it.
NODE_NAME = "."


@cache
def spelled(key: str) -> str:
    """`eks.amazonaws.com/capacityType` gives `eks_amazonaws_com_capacity_type`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", re.sub(r"\W", "_", key, flags=re.ASCII)).lower()


def spelled_labels(labels: Mapping[str, Any]) -> dict[str, str]:
    return {spelled(key): str(value) for key, value in labels.items() if value is not None}


def requirements(selector: Selector) -> Iterator[tuple[str, str, list[str]]]:
    """The key, operator and values of each part of a label selector or a node selector term."""
    for key, value in (selector.get("matchLabels") or {}).items():
        yield key, "In", [str(value)]
    for field in ("matchExpressions", "matchFields"):
        for part in selector.get(field) or ():
            key = NODE_NAME if field == "matchFields" else str(part.get("key"))
            yield key, part.get("operator"), [str(value) for value in part.get("values") or ()]


def matches(selector: Selector, labels: Labels) -> bool:
    """An empty selector matches everything. The labels must be `spelled_labels`."""
    return all(
        _holds(labels.get(key if key == NODE_NAME else spelled(key)), operator, values)
        for key, operator, values in requirements(selector)
    )


def _holds(found: str | None, operator: str, values: list[str]) -> bool:
    if operator in ("Gt", "Lt"):
        try:
            excess = int(found or "") - int(values[0])
        except (ValueError, IndexError):
            return False
        return excess > 0 if operator == "Gt" else excess < 0
    return {
        "In": found in values,
        "NotIn": found not in values,
        "Exists": found is not None,
        "DoesNotExist": found is None,
    }.get(operator, False)


class SelectorIndex:
    """Finds which of many selectors match a pod, without trying each."""

    def __init__(self, selectors: Iterable[tuple[int, str | None, Selector]]) -> None:
        """Each has a number and a namespace, which is None for all namespaces."""
        self._filed: dict[tuple[str | None, object], list[tuple[int, Selector]]] = {}
        for number, namespace, selector in selectors:
            pair = next(iter(spelled_labels(selector.get("matchLabels") or {}).items()), None)
            self._filed.setdefault((namespace, pair), []).append((number, selector))
        self._namespaces = {namespace for namespace, _ in self._filed}

    def matching(self, namespace: str, labels: Labels) -> frozenset[int]:
        return frozenset(
            number
            for place in self._namespaces & {namespace, None}
            for pair in (None, *labels.items())
            for number, selector in self._filed.get((place, pair), ())
            if matches(selector, labels)
        )
