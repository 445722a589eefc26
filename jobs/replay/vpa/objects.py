"""What a VerticalPodAutoscaler object tells the updater and the admission controller."""

from collections.abc import Mapping
from typing import Any

from hindsight.analysis.replay.vpa.model import (
    Amounts,
    Boost,
    ContainerPolicy,
    EvictionRequirement,
    Mode,
    VpaObject,
)
from hindsight.analysis.units import SECOND_US
from hindsight.analysis.vpa.buckets import RESOURCES, Resource
from hindsight.analysis.vpa.policy import as_list, as_mapping, quantity_amount
from hindsight.analysis.workload import Workload
from hindsight.jobs.errors import InputError
from hindsight.jobs.recommend.objects import Autoscaler

_DIRECTIONS = {"TargetHigherThanRequests": True, "TargetLowerThanRequests": False}


def amounts(named: Mapping[Resource, int]) -> Amounts:
    return named.get("cpu", 0), named.get("memory", 0)


def vpa_object(workload: Workload, autoscaler: Autoscaler) -> VpaObject:
    try:
        update = as_mapping(autoscaler.spec.get("updatePolicy"), "updatePolicy")
        stated = update.get("updateMode", "Auto")
        mode: Mode = "Recreate" if stated == "Auto" else stated
        after_oom = _whole(update, "evictAfterOOMSeconds", least=0)
        requirements = as_list(update.get("evictionRequirements"), "evictionRequirements")
        return VpaObject(
            mode,
            _whole(update, "minReplicas", least=1),
            None if after_oom is None else after_oom * SECOND_US,
            tuple(map(_requirement, requirements)),
            _policies(autoscaler),
            _boost(autoscaler.spec),
        )
    except ValueError as error:
        raise InputError(
            f"the VerticalPodAutoscaler {workload.namespace}/{autoscaler.name} is malformed: "
            f"{error}. Correct it, and bring it in again with `hindsight import manifests`."
        ) from None


def _policies(autoscaler: Autoscaler) -> dict[str, ContainerPolicy]:
    return {
        name: ContainerPolicy(
            policy.off,
            amounts(policy.min_allowed),
            amounts(policy.max_allowed),
            autoscaler.entries[name].get("controlledValues") == "RequestsOnly",
            _boost(autoscaler.entries[name]),
        )
        for name, policy in autoscaler.policies.items()
    }


def _requirement(item: object) -> EvictionRequirement:
    entry = as_mapping(item, "each of evictionRequirements")
    resources, change = as_list(entry.get("resources"), "resources"), entry.get("changeRequirement")
    if not resources or any(resource not in RESOURCES for resource in resources):
        raise ValueError("an eviction requirement's resources must list cpu, memory or both")
    if str(change) not in _DIRECTIONS:
        raise ValueError(f"changeRequirement is {change!r}, but must be {' or '.join(_DIRECTIONS)}")
    return EvictionRequirement(tuple(map(RESOURCES.index, resources)), _DIRECTIONS[str(change)])


def _boost(owner: Mapping[str, Any]) -> Boost | None:
    boosts = as_mapping(owner.get("startupBoost"), "startupBoost")
    if not (cpu := as_mapping(boosts.get("cpu"), "startupBoost.cpu")):
        return None
    seconds = _whole(cpu, "durationSeconds", least=0)
    duration = None if seconds is None else seconds * SECOND_US
    kind = cpu.get("type") or ("Quantity" if "quantity" in cpu else "Factor")
    if kind == "Quantity" and cpu.get("quantity") is not None:
        return Boost(millicores=quantity_amount("cpu", cpu["quantity"]), duration=duration)
    if kind == "Factor" and (factor := _whole(cpu, "factor", least=1)):
        return Boost(factor, duration=duration)
    raise ValueError("startupBoost.cpu needs type Factor and a factor, or Quantity and a quantity")


def _whole(fields: Mapping[str, Any], name: str, *, least: int) -> int | None:
    if (value := fields.get(name)) is None:
        return None
    if not isinstance(value, int | float) or not least <= value < 2**31 or value != int(value):
        raise ValueError(f"{name} is {value!r}, but must be a whole number from {least} up")
    return int(value)
