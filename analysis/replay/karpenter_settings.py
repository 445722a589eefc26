"""Karpenter's settings: NodePools from their manifests, and overrides under upstream's names."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from hindsight.analysis.capacity.taints import Taint
from hindsight.analysis.replay.disruption_budgets import Budget, read_budget
from hindsight.analysis.replay.knobs import (
    Knob,
    amount,
    choice,
    duration,
    find_name,
    share,
    show_duration,
    show_truth,
    truth,
)
from hindsight.analysis.units import (
    HOUR_US,
    SECOND_US,
    parse_quantity,
)

POLICIES = ("WhenEmpty", "WhenEmptyOrUnderutilized", "Balanced")
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte")
LIMIT_UNITS = {"cpu": 1000, "memory": 1, "nvidia.com/gpu": 1000, "amd.com/gpu": 1000, "nodes": 1}


class PoolRequirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()
    min_values: int = 0


@dataclass(frozen=True)
class NodePool:
    """Durations are microseconds, and None is Never."""

    name: str = "default"
    # It stands in for manifests: it manages every node, and gives a node any label that pods ask.
    assumed: bool = False
    weight: int = 0
    requirements: tuple[PoolRequirement, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    limits: Mapping[str, int] = field(default_factory=dict)  # In millicores, bytes and so on.
    static: bool = False
    policy: str = "WhenEmptyOrUnderutilized"
    consolidate_after: int | None = 0
    expire_after: int | None = 720 * HOUR_US
    expiry_overridden: bool = False  # Then history's expiries are not replayed.
    termination_grace: int | None = None
    budgets: tuple[Budget, ...] = (Budget(10, percent=True),)
    cost_tolerance: float = 0.0
    price_improvement: float = 0.0
    balanced_k: float = 2.0


@dataclass(frozen=True)
class KarpenterSettings:
    pools: tuple[NodePool, ...] = (NodePool(assumed=True),)
    version: str = "1.14"
    spot_to_spot: bool = False
    batch_idle: int = SECOND_US
    batch_max: int = 10 * SECOND_US
    preference_policy: str = "Respect"
    min_values_policy: str = "Strict"


def _version(text: str) -> str:
    return choice("1.13", "1.14")(re.sub(r"^v?(\d+\.\d+)(\.\d+)?$", r"\1", text))


def _duration_or_never(text: str) -> int | None:
    return None if text.lower() == "never" else duration(text)


def _lifetime(text: str) -> int | None:
    if (lifetime := _duration_or_never(text)) == 0:
        raise ValueError("nodes would expire as they are launched; give a longer time, or Never")
    return lifetime


def _positive(text: str) -> float:
    if not (number := amount(text)):
        raise ValueError("it must be above 0")
    return number


KNOBS: dict[str, Knob] = {
    "consolidationPolicy": Knob("policy", ", ".join(POLICIES), choice(*POLICIES)),
    "consolidateAfter": Knob(
        "consolidate_after",
        "How long a node's pods must not change, or Never",
        _duration_or_never,
        show_duration,
    ),
    "budget": Knob(
        "budgets",
        "Nodes that may be disrupted at once, such as 3 or 10%; replaces all budgets",
        lambda text: (read_budget({"nodes": text}),),
        lambda budgets: "; ".join(map(str, budgets)) or "none",
    ),
    "expireAfter": Knob("expire_after", "A node's lifetime, or Never", _lifetime, show_duration),
    "terminationGracePeriod": Knob(
        "termination_grace", "The longest drain, or Never", _duration_or_never, show_duration
    ),
    "costTolerance": Knob(
        "cost_tolerance", "Least saving, in money per hour", amount, "{:g}".format, upstream=False
    ),
    "priceImprovement": Knob(
        "price_improvement",
        "Least saving, as a share of the removed nodes' price",
        share,
        "{:g}".format,
        upstream=False,
    ),
    "balancedK": Knob(
        "balanced_k", "Balanced needs a score of 1/k", _positive, "{:g}".format, upstream=False
    ),
    "version": Knob("version", "1.14 or 1.13", _version),
    "SpotToSpotConsolidation": Knob(
        "spot_to_spot",
        "The feature gate: true or false",
        truth,
        show_truth,
    ),
    "batchIdleDuration": Knob("batch_idle", "Quiet that ends a batch", duration, show_duration),
    "batchMaxDuration": Knob("batch_max", "The longest batch", duration, show_duration),
    "preferencePolicy": Knob("preference_policy", "Respect or Ignore", choice("Respect", "Ignore")),
    "minValuesPolicy": Knob(
        "min_values_policy", "Strict or BestEffort", choice("Strict", "BestEffort")
    ),
}


_ALIASES = {
    "k": "balancedK",
    "budgets": "budget",
    "karpenterversion": "version",
    "spottospot": "SpotToSpotConsolidation",
}


def knob_name(written: str) -> str:
    """The name in `KNOBS` of `NAME` or `POOL.NAME`, in any case and with or without dashes."""
    return find_name(written.rpartition(".")[2], KNOBS, _ALIASES, "Karpenter")


def per_pool(knob: Knob) -> bool:
    return knob.attribute in NodePool.__dataclass_fields__


def karpenter_settings(
    manifests: Iterable[Mapping[str, Any]] = (), overrides: Mapping[str, str] | None = None
) -> KarpenterSettings:
    """From whole NodePool objects, and `NAME` or `POOL.NAME` overrides. Raises ValueError."""
    pools = tuple(map(read_node_pool, manifests))
    settings = KarpenterSettings(pools) if pools else KarpenterSettings()
    # What is said of one pool beats what is said of all.
    for written, text in sorted((overrides or {}).items(), key=lambda pair: "." in pair[0]):
        settings = _overridden(settings, written, str(text).strip())
    if settings.version == "1.13" and any(pool.policy == "Balanced" for pool in settings.pools):
        raise ValueError("Karpenter 1.13 has no Balanced policy; set version=1.14")
    return settings


def _overridden(settings: KarpenterSettings, written: str, text: str) -> KarpenterSettings:
    knob, only = KNOBS[knob_name(written)], written.rpartition(".")[0]
    try:
        change = {knob.attribute: knob.read(text)}
    except ValueError as error:
        raise ValueError(f"{written}: {error}") from None
    if only and not per_pool(knob):
        raise ValueError(f"{written}: this holds for all NodePools; leave out '{only}.'")
    if not per_pool(knob):
        return replace(settings, **change)
    names = [pool.name for pool in settings.pools]
    if only and only not in names:
        raise ValueError(f"{written}: there is no NodePool {only!r}; there are {', '.join(names)}")
    pools = (_changed(p, change) if only in ("", p.name) else p for p in settings.pools)
    return replace(settings, pools=tuple(pools))


def _changed(pool: NodePool, change: Mapping[str, Any]) -> NodePool:
    changed = replace(pool, **change)
    if changed.expire_after == pool.expire_after:
        return changed
    return replace(changed, expiry_overridden=True)


def described(settings: KarpenterSettings) -> dict[str, str]:
    """Every setting in force, as `NAME`, or as `POOL.NAME` where the pools differ."""
    shown = {}
    for name, knob in KNOBS.items():
        if not per_pool(knob):
            shown[name] = knob.show(getattr(settings, knob.attribute))
            continue
        texts = {f"{p.name}.{name}": knob.show(getattr(p, knob.attribute)) for p in settings.pools}
        shown |= (
            texts if len(set(texts.values())) > 1 else dict.fromkeys([name], *{*texts.values()})
        )
    return shown


def proposals_in_force(settings: KarpenterSettings) -> list[str]:
    """The settings that upstream does not have, where they change anything."""
    return [
        name
        for name, knob in KNOBS.items()
        if not knob.upstream
        and any(
            getattr(pool, knob.attribute) != getattr(NodePool(), knob.attribute)
            for pool in settings.pools
        )
    ]


def read_node_pool(manifest: Mapping[str, Any]) -> NodePool:
    name = str((manifest.get("metadata") or {}).get("name") or "default")
    try:
        return _node_pool(name, manifest.get("spec") or {})
    except (ValueError, TypeError, AttributeError) as error:
        raise ValueError(f"NodePool {name}: {error}") from None


def _node_pool(name: str, spec: Mapping[str, Any]) -> NodePool:
    template, disruption = spec.get("template") or {}, dict(spec.get("disruption") or {})
    metadata, node = template.get("metadata") or {}, template.get("spec") or {}
    if disruption.get("consolidationPolicy") == "WhenUnderutilized":  # Its name in v1beta1.
        disruption["consolidationPolicy"] = "WhenEmptyOrUnderutilized"
    given = {
        KNOBS[key].attribute: KNOBS[key].read(str(value))
        for key, value in (disruption | dict(node)).items()
        if key in KNOBS and per_pool(KNOBS[key]) and value is not None
    }
    if disruption.get("budgets") is not None:
        given["budgets"] = tuple(map(read_budget, disruption["budgets"]))
    return NodePool(
        name,
        weight=int(spec.get("weight") or 0),
        requirements=tuple(map(_requirement, node.get("requirements") or ())),
        labels={key: str(value) for key, value in (metadata.get("labels") or {}).items()},
        annotations={key: str(value) for key, value in (metadata.get("annotations") or {}).items()},
        taints=tuple(
            Taint(*(str(taint.get(part) or "") for part in Taint._fields))
            for taint in node.get("taints") or ()
        ),
        limits={
            key: int(parse_quantity(value) * LIMIT_UNITS.get(key, 1))
            for key, value in (spec.get("limits") or {}).items()
        },
        static=spec.get("replicas") is not None,
        **given,
    )


def _requirement(part: Mapping[str, Any]) -> PoolRequirement:
    operator = choice(*_OPERATORS)(str(part.get("operator")))
    values = tuple(map(str, part.get("values") or ()))
    if operator[:2] in ("Gt", "Lt") and not (len(values) == 1 and values[0].isdecimal()):
        raise ValueError(f"{part.get('key')} {operator} needs one whole number")
    return PoolRequirement(str(part.get("key")), operator, values, int(part.get("minValues") or 0))
