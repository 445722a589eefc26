"""Find the labels that remote read appends to series, and the query API does not."""

import re
from dataclasses import dataclass
from itertools import combinations

from hindsight.jobs.sources.prometheus import query_api
from hindsight.jobs.sources.prometheus.connection import Connection
from hindsight.jobs.sources.prometheus.faults import NotOffered
from hindsight.jobs.sources.prometheus.promql import literal_pattern, selector_text
from hindsight.jobs.sources.prometheus.series import Labels, Matcher, Selector

_MOST_ALSO_STORED = 3  # Each doubles the number of queries in a request.


@dataclass(frozen=True)
class ExternalLabels:
    pairs: Labels
    also_stored: tuple[str, ...]  # Names that some series carry themselves, with the same value.

    def variants(self) -> list[tuple[tuple[Matcher, ...], frozenset[tuple[str, str]]]]:
        """Matchers that part the series by which labels are their own, and the pairs to remove."""
        names = self.also_stored
        return [
            (
                tuple(Matcher(name, "!=" if name in own else "=", "") for name in names),
                frozenset(pair for pair in self.pairs.items() if pair[0] not in own),
            )
            for count in range(len(names) + 1)
            for own in combinations(names, count)
        ]


def literal(matcher: Matcher) -> Matcher:
    """Prometheus reads `name="its external value"` as "has no such label"; a regex is safe."""
    if matcher.operator == "=" and matcher.value:
        return Matcher(matcher.label, "=~", literal_pattern(matcher.value))
    return matcher


def find_external_labels(connection: Connection, example: Labels, time_ms: int) -> ExternalLabels:
    """`example` is a series as remote read gave it, which has a sample at `time_ms`."""
    pairs = _configured(connection)
    if pairs is None:
        pairs = _by_comparison(connection, example, time_ms)
    also_stored = []
    for name, value in pairs.items():
        stored = query_api.look_up(connection, f"label/{name}/values")
        if not isinstance(stored, list) or value in stored:
            also_stored.append(name)
    if len(also_stored) > _MOST_ALSO_STORED:
        raise _inseparable(connection)
    return ExternalLabels(pairs, tuple(also_stored))


def _configured(connection: Connection) -> dict[str, str] | None:
    """None where the configuration is not shown, as by Mimir or behind a strict proxy."""
    data = query_api.look_up(connection, "status/config")
    text = str(data.get("yaml")) if isinstance(data, dict) else ""
    if not (section := re.search(r"^global:\n(?:(?: .*)?\n)*", text, re.MULTILINE)):
        return None
    if "external_labels" not in section[0]:
        return {}
    import yaml

    try:
        return dict(yaml.load(section[0], yaml.BaseLoader)["global"]["external_labels"])
    except (yaml.YAMLError, LookupError, TypeError, ValueError):
        return None


def _by_comparison(connection: Connection, example: Labels, time_ms: int) -> dict[str, str]:
    """Ask the query API for the same series, each label being either the same or absent."""
    matchers = tuple(
        Matcher(name, "=~", f"{literal_pattern(value)}|")
        for name, value in example.items()
        if name != "__name__"
    )
    selector = selector_text(Selector(example.get("__name__", ""), matchers))
    found = query_api.instant_query(connection, f"count_over_time({selector}[10m])", time_ms + 1000)
    stored = [labels for labels, _ in found if labels.items() <= example.items()]
    if not stored:
        raise _inseparable(connection)
    own = {"__name__", *max(stored, key=len)}
    return {name: value for name, value in example.items() if name not in own}


def _inseparable(connection: Connection) -> NotOffered:
    return NotOffered(
        f"remote read from {connection.name} adds external labels that cannot be told from the "
        "series' own. Use --transport range."
    )
