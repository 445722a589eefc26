"""What a managed node leaves for pods, by its provider's formula. Prefer an observed node."""

import math
from dataclasses import dataclass

from hindsight.analysis.capacity.instance_types import (
    Offering,
    Provider,
    architecture_of,
    is_burstable,
)
from hindsight.analysis.units import GIB, MIB

DEFAULT_MAX_PODS = 110

_EVICTION_MIB = 100
# Tiers of (width, share reserved): millicores, and MiB.
_CPU_TIERS = ((1000, 0.06), (1000, 0.01), (2000, 0.005), (math.inf, 0.0025))
_AKS_CPU_TIERS = ((1000, 0.06), (1000, 0.04), (2000, 0.02), (math.inf, 0.01))
_GKE_MEMORY_TIERS = ((4096, 0.25), (4096, 0.2), (8192, 0.1), (114688, 0.06), (math.inf, 0.02))
_GKE_SHARED_CORE_MILLICORES = 1060
# What the kernel and firmware keep. Karpenter's figure for AWS is on the safe side.
_AWS_OVERHEAD = 0.075
_OVERHEAD = 0.025


@dataclass(frozen=True)
class Allocatable:
    millicores: int
    memory_bytes: int
    pods: int


def estimate_allocatable(provider: Provider, offering: Offering) -> Allocatable:
    """EKS as Karpenter models it, GKE, or AKS from 1.29. An m5.xlarge gives 3920m, 14162Mi, 58."""
    millicores, mib = round(offering.cpu_cores * 1000), offering.memory_bytes // MIB
    pods = offering.max_pods or (_aws_pods(offering) if provider == "aws" else DEFAULT_MAX_PODS)
    cpu_reserved = _tiered(millicores, _AKS_CPU_TIERS if provider == "azure" else _CPU_TIERS)
    if provider == "aws":
        mib -= 64 if architecture_of(offering.instance_type) == "arm64" else 0
        lost = math.ceil(mib * _AWS_OVERHEAD) + 255 + 11 * pods
    elif provider == "azure":
        lost = math.ceil(mib * _OVERHEAD) + min(20 * pods + 50, mib // 4)
    else:
        reserved = _tiered(mib, _GKE_MEMORY_TIERS) if mib >= 1024 else 255
        lost = math.ceil(mib * _OVERHEAD) + reserved
        if offering.instance_type.startswith("e2-") and is_burstable(offering.instance_type):
            cpu_reserved = _GKE_SHARED_CORE_MILLICORES
    memory = max(mib - lost - _EVICTION_MIB, 0) * MIB
    return Allocatable(max(millicores - cpu_reserved, 0), memory, pods)


def _tiered(amount: float, tiers: tuple[tuple[float, float], ...]) -> int:
    reserved = 0.0
    for width, share in tiers:
        reserved += min(amount, width) * share
        amount = max(amount - width, 0)
    return round(reserved)


def _aws_pods(offering: Offering) -> int:
    """The addresses that a size's network interfaces give, in the common families."""
    if is_burstable(offering.instance_type) and offering.cpu_cores <= 2:
        limits, size = ((1, 4), (2, 11), (4, 17), (math.inf, 35)), offering.memory_bytes / GIB
        return next(pods for most, pods in limits if size <= most)
    by_cores = ((1, 8), (2, 29), (12, 58), (48, 234), (math.inf, 737))
    return next(pods for most, pods in by_cores if offering.cpu_cores <= most)
