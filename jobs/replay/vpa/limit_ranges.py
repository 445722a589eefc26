"""Each namespace's LimitRanges as one, from table `limit_ranges` and from `manifests`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from hindsight.analysis.replay.vpa.model import LimitRange
from hindsight.analysis.vpa.buckets import RESOURCES
from hindsight.analysis.vpa.policy import resource_amounts
from hindsight.jobs.errors import InputError
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.manifests import manifests


class _Rule(NamedTuple):
    type: str
    resource: str
    least: int
    most: int
    default_limit: int


def read_limit_ranges(warehouse: Warehouse, start_us: int, end_us: int) -> dict[str, LimitRange]:
    """By namespace. What was exported in the window beats a manifest of the same name."""
    rules, exported = defaultdict(list), set()
    for row in warehouse.rows("replay_vpa/limit_ranges", start_us=start_us, end_us=end_us):
        rules[row["namespace"]].append(_Rule(row["type"], row["resource"], *row["amounts"]))
        exported.add((row["namespace"], row["limit_range"]))
    for manifest in manifests(warehouse, "LimitRange"):
        namespace = manifest["metadata"].get("namespace") or "default"
        if (namespace, name := manifest["metadata"]["name"]) not in exported:
            try:
                rules[namespace] += _stated(manifest)
            except ValueError as error:
                raise InputError(
                    f"the LimitRange {namespace}/{name} is malformed: {error}. Correct it, and "
                    "bring it in again with `hindsight import manifests`."
                ) from None
    return {namespace: _combined(own) for namespace, own in rules.items()}


def _stated(manifest: Mapping[str, Any]) -> Iterator[_Rule]:
    for item in (manifest.get("spec") or {}).get("limits") or ():
        least, most, default = (resource_amounts(item.get(n), n) for n in ("min", "max", "default"))
        default = most | default  # As the API server fills it in.
        for name in RESOURCES:
            amounts = (bound.get(name, 0) for bound in (least, most, default))
            yield _Rule(item.get("type"), name, *amounts)


def _combined(rules: Sequence[_Rule]) -> LimitRange:
    def bounds(kind: str, resource: str) -> tuple[int, int, int]:
        own = [rule for rule in rules if (rule.type, rule.resource) == (kind, resource)]
        return (
            max((rule.least for rule in own), default=0),
            min((rule.most for rule in own if rule.most), default=0),
            next((rule.default_limit for rule in reversed(own) if rule.default_limit), 0),
        )

    containers = zip(bounds("Container", "cpu"), bounds("Container", "memory"), strict=True)
    pods = zip(bounds("Pod", "cpu")[:2], bounds("Pod", "memory")[:2], strict=True)
    return LimitRange(*containers, *pods)
