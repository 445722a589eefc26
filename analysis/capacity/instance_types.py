"""An instance type on offer, and what its name gives away."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

Provider = Literal["aws", "gcp", "azure"]

_NAMES: dict[Provider, re.Pattern[str]] = {
    "aws": re.compile(r"[a-z]+-?\d[a-z0-9-]*\.(nano|micro|small|medium|\d*x?large|metal.*)"),
    "gcp": re.compile(
        r"[a-z]\d[a-z]?-(standard|high|mega|ultra|hyper|custom|micro|small|medium).*"
    ),
    "azure": re.compile(r"(standard|basic)_[a-z]+\d.*"),
}
_PROVIDER_IDS: dict[str, Provider] = {"aws": "aws", "gce": "gcp", "azure": "azure"}
_ARM = re.compile(r"a1\.|[a-z]+\d+g[a-z]*\.|(t2a|c4a|n4a|a4x)-|standard_[a-z]+[\d-]+p")
_BURSTABLE = re.compile(r"t\d[a-z]?\.|(e2|f1|g1)-(micro|small|medium)|standard_b")


@dataclass(frozen=True)
class Offering:
    """A row of a price list. With no zone or capacity type, it matches any."""

    instance_type: str
    cpu_cores: float
    memory_bytes: int
    price_per_hour: float
    capacity_type: str | None = None
    zone: str | None = None
    cpu_allocatable_cores: float | None = None
    memory_allocatable_bytes: int | None = None
    max_pods: int | None = None
    gpus: float | None = None


@cache
def provider_of(instance_type: str | None, provider_id: str | None = None) -> Provider | None:
    """The cloud, from the form of a type's name or else from a node's `spec.providerID`."""
    for provider, pattern in _NAMES.items():
        if pattern.fullmatch((instance_type or "").lower()):
            return provider
    return _PROVIDER_IDS.get((provider_id or "").partition(":")[0])


@cache
def architecture_of(instance_type: str | None) -> str | None:
    """`arm64` or `amd64`; None if the name is no cloud's."""
    if not instance_type or not provider_of(instance_type):
        return None
    return "arm64" if _ARM.match(instance_type.lower()) else "amd64"


@cache
def is_burstable(instance_type: str) -> bool:
    """True for a type that cannot keep its vCPUs busy at its list price."""
    return bool(provider_of(instance_type) and _BURSTABLE.match(instance_type.lower()))
