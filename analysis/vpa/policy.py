"""What a VerticalPodAutoscaler object says about a container."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from hindsight.analysis.units import SECOND_US, parse_quantity, to_micros
from hindsight.analysis.vpa.buckets import LARGEST_AMOUNT, RESOURCES, Resource, amount
from hindsight.analysis.vpa.flags import RecommenderFlags

_PER_VPA_FIELDS = (
    "oomBumpUpRatio",
    "oomMinBumpUp",
    "memoryAggregationIntervalSeconds",
    "memoryAggregationIntervalCount",
)
_LONGEST_US = 2**60


class MemoryRules(NamedTuple):
    interval_us: int
    lifetime_us: int  # How long an aggregate outlives its last sample.
    least_bump: int
    bump_ratio: float


@dataclass(frozen=True)
class Policy:
    """An entry of `resourcePolicy.containerPolicies`. Caps are amounts, and 0 is no cap."""

    off: bool = False
    resources: tuple[Resource, ...] = RESOURCES
    min_allowed: Mapping[Resource, int] = field(default_factory=dict)
    max_allowed: Mapping[Resource, int] = field(default_factory=dict)
    per_vpa: Mapping[str, float] = field(default_factory=dict)  # Behind the gate PerVPAConfig.
    whole_cores: bool = False

    def memory_rules(self, flags: RecommenderFlags) -> MemoryRules:
        own = self.per_vpa if self.per_vpa and flags.per_vpa_config else {}
        interval_us = int(own.get("memoryAggregationIntervalSeconds", 0)) * SECOND_US
        interval_us = min(interval_us or to_micros(flags.memory_aggregation_interval), _LONGEST_US)
        count = own.get("memoryAggregationIntervalCount", flags.memory_aggregation_interval_count)
        return MemoryRules(
            interval_us,
            min(interval_us * int(count), _LONGEST_US),
            amount(own.get("oomMinBumpUp", flags.oom_min_bump_up_bytes)),
            float(own.get("oomBumpUpRatio", flags.oom_bump_up_ratio)),
        )


def quantity_amount(resource: Resource, quantity: object) -> int:
    """Whole millicores or bytes, rounded up as Kubernetes does."""
    exact = _not_negative(quantity) * (1000 if resource == "cpu" else 1)
    return min(math.ceil(exact), 1000 * LARGEST_AMOUNT)


def resource_amounts(quantities: object, where: str) -> dict[Resource, int]:
    """The CPU and memory of a map such as `minAllowed`."""
    named = as_mapping(quantities, where)
    try:
        return {name: quantity_amount(name, named[name]) for name in RESOURCES if name in named}
    except ValueError as error:
        raise ValueError(f"in {where}, {error}") from None


def as_mapping(value: object, where: str) -> Mapping[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise ValueError(f"{where} must be a map of names to values")
    return value or {}


def as_list(value: object, where: str) -> list[Any]:
    if value is not None and not isinstance(value, list):
        raise ValueError(f"{where} must be a list")
    return value or []


def parse_policy(entry: Mapping[str, Any]) -> Policy:
    """Raises ValueError, naming the field, for what the API server would refuse."""
    mode = "Off" if entry.get("mode") is False else entry.get("mode")  # YAML's bare Off is false.
    if mode not in (None, "Auto", "Off"):
        raise ValueError(f"mode is {mode!r}, but must be Auto or Off")
    resources = RESOURCES if (named := entry.get("controlledResources")) is None else named
    if named is not None and any(n not in RESOURCES for n in as_list(named, "controlledResources")):
        raise ValueError(f"controlledResources is {named!r}, but may hold only cpu and memory")
    return Policy(
        off=mode == "Off",
        resources=tuple(resource for resource in RESOURCES if resource in resources),
        min_allowed=resource_amounts(entry.get("minAllowed"), "minAllowed"),
        max_allowed=resource_amounts(entry.get("maxAllowed"), "maxAllowed"),
        per_vpa={
            name: _per_vpa_value(name, entry[name])
            for name in _PER_VPA_FIELDS
            if entry.get(name) is not None
        },
    )


def _per_vpa_value(name: str, value: object) -> float:
    try:
        exact = _not_negative(value)
    except ValueError as error:
        raise ValueError(f"in {name}, {error}") from None
    if name.startswith("memoryAggregation") and (exact < 1 or exact.denominator > 1):
        raise ValueError(f"{name} is {value!r}, but must be a whole number from 1 up")
    return math.ceil(exact * 1000) / 1000


def _not_negative(quantity: object) -> Fraction:
    if (exact := parse_quantity(quantity)) < 0:
        raise ValueError(f"{quantity!r} is negative")
    return exact
