"""Which pods VPA's updater wants to change, and how many of them it may touch at once."""

from collections.abc import Sequence
from typing import NamedTuple

from hindsight.analysis.replay.vpa.model import (
    NO_AMOUNT,
    RESOURCES,
    TARGET,
    Container,
    EvictionRequirement,
)
from hindsight.analysis.replay.vpa_settings import VpaSettings

# By container, then resource: the lower bound, the target and the upper bound.
Recommendation = Sequence[Sequence[Sequence[int]]]


class Priority(NamedTuple):
    outside: bool  # Some request is missing, or beyond a bound.
    scale_up: bool
    difference: float  # Between the pod's requests and its targets: CPU's share plus memory's.


def priority(containers: Sequence[Container], recommendation: Recommendation) -> Priority:
    outside = scale_up = False
    difference = 0.0
    for resource in RESOURCES:
        requested, recommended, counts = 0, 0, False
        for container, amounts in zip(containers, recommendation, strict=True):
            (lower, target, upper), request = amounts[resource], container.requests[resource]
            if target == NO_AMOUNT:
                continue
            requested, recommended, counts = requested + request, recommended + target, True
            scale_up = scale_up or not request or request < target
            outside = outside or not request or request < lower or NO_AMOUNT < upper < request
        if counts:
            # Upstream sums thousandths of a byte, which shows where nothing is requested.
            scale = 1000 if resource else 1
            total = max(float(requested * scale), 1.0)
            difference += abs(total - float(recommended * scale)) / total
    return Priority(outside, scale_up, difference)


def least_age(urge: Priority, settings: VpaSettings, *, quick_oom: bool) -> int | None:
    """The age from which the updater accepts a pod. None is never."""
    if quick_oom:
        return 0 if urge.difference else None
    if urge.outside:
        return 0
    return settings.lifetime_threshold if urge.difference >= settings.update_threshold else None


def meets_requirements(
    containers: Sequence[Container],
    recommendation: Recommendation,
    requirements: Sequence[EvictionRequirement],
) -> bool:
    def meets(container: Container, targets: list[int], requirement: EvictionRequirement) -> bool:
        sign = 1 if requirement.target_higher else -1
        return any(
            sign * (max(targets[resource], 0) - container.requests[resource]) > 0
            for resource in requirement.resources
        )

    for container, amounts in zip(containers, recommendation, strict=True):
        targets = [each[TARGET] for each in amounts]
        if max(targets) != NO_AMOUNT and (
            not all(container.requests) or all(meets(container, targets, r) for r in requirements)
        ):
            return True
    return False


def configured(controller: str | None, wanted: int, running: int) -> int:
    """The replicas of which the tolerance is a share. Those of a custom controller count as 0."""
    if controller in ("Job", "DaemonSet"):
        return running
    known = (None, "ReplicaSet", "ReplicationController", "StatefulSet")
    return wanted if controller in known else 0


def is_disruptable(configured: int, running: int, done: int, tolerance: float) -> bool:
    """`done` counts this round's evictions and resizes."""
    spare = int(configured * tolerance)
    return running - done > configured - spare or (running == configured and not spare and not done)


def quality_of_service(containers: Sequence[Container]) -> str:
    if all(all(each.requests) and each.requests == each.limits for each in containers):
        return "Guaranteed"
    sized = any(any(each.requests) or any(each.limits) for each in containers)
    return "Burstable" if sized else "BestEffort"
