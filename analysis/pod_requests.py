"""What the scheduler counts a pod as requesting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

Amounts = Mapping[str, Fraction]
Role = Literal["app", "sidecar", "init"]

_NOTHING = Fraction(0)


@dataclass(frozen=True)
class Requests:
    """Requests by resource. The three differ while an in-place resize is under way."""

    spec: Amounts = field(default_factory=dict)
    allocated: Amounts | None = None  # What the kubelet has admitted, if it says.
    actual: Amounts | None = None  # What the runtime has applied, if it says.

    def stages(self, *, infeasible: bool) -> list[Amounts]:
        """The sizes that hold room on the node. An infeasible spec will never be tried again."""
        allocated = self.allocated or self.actual or self.spec
        granted = [allocated, self.actual or allocated]
        return granted if infeasible else [*granted, self.spec]

    def held(self, resource: str, *, infeasible: bool) -> Fraction | None:
        """The largest of those sizes; None if no request is set."""
        stages = self.stages(infeasible=infeasible)
        return max((stage[resource] for stage in stages if resource in stage), default=None)


@dataclass(frozen=True)
class Container:
    role: Role
    requests: Requests


@dataclass(frozen=True)
class Pod:
    containers: Sequence[Container]  # Sidecars and init containers in the order that they start.
    pod_level: Requests = field(default_factory=Requests)
    overhead: Amounts = field(default_factory=dict)
    resize_infeasible: bool = False


def effective_request(pod: Pod, resource: str) -> Fraction:
    """Cores, bytes or devices. A resize counts at the pod's largest total, not each container's."""
    infeasible = pod.resize_infeasible
    if resource in pod.pod_level.spec and _may_be_set_for_pod(resource):
        request = pod.pod_level.held(resource, infeasible=infeasible) or _NOTHING
    else:
        roles = [container.role for container in pod.containers]
        stages = zip(
            *(c.requests.stages(infeasible=infeasible) for c in pod.containers), strict=True
        )
        totals = (_peak(roles, [size.get(resource) for size in stage]) for stage in stages)
        request = max(totals, default=_NOTHING)
    return request + pod.overhead.get(resource, _NOTHING)


def _may_be_set_for_pod(resource: str) -> bool:
    return resource in ("cpu", "memory") or resource.startswith("hugepages-")


def _peak(roles: Sequence[Role], sizes: Sequence[Fraction | None]) -> Fraction:
    """The most that runs at once: an init container runs beside the sidecars before it only."""
    apps = sidecars = start_up = _NOTHING
    for role, size in zip(roles, sizes, strict=True):
        if not size:
            continue
        if role == "app":
            apps += size
        elif role == "sidecar":
            sidecars += size
        else:
            start_up = max(start_up, sidecars + size)
    return max(apps + sidecars, start_up)
