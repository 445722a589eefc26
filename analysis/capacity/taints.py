"""Taints: which ones describe a node, and which only a moment of its life."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

_PASSING_PREFIXES = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
    "karpenter.sh/",
    "aws-node-termination-handler/",
    "cloud.google.com/impending-node-termination",
    "node.cluster.x-k8s.io/",
    "readiness.k8s.io/",
)
# The convention of network and storage agents, such as node.cilium.io/agent-not-ready.
_PASSING_SUFFIXES = ("not-ready", "/uninitialized")


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


def lasting_taints(
    taints: Iterable[Mapping[str, Any]] | None, startup_keys: Collection[str] = ()
) -> tuple[Taint, ...]:
    """Without those of start-up, node conditions and removal; sorted."""
    every = {
        Taint(*(str(taint.get(part) or "") for part in Taint._fields)) for taint in taints or ()
    }
    return tuple(
        taint
        for taint in sorted(every)
        if not taint.key.startswith(_PASSING_PREFIXES)
        and not taint.key.endswith(_PASSING_SUFFIXES)
        and taint.key not in startup_keys
    )


def tolerated(taints: Iterable[Taint], tolerations: Collection[Mapping[str, Any]]) -> bool:
    """Whether the scheduler would let a pod onto a node with these taints."""
    return all(
        any(_tolerates(toleration, taint) for toleration in tolerations)
        for taint in taints
        if taint.effect != "PreferNoSchedule"
    )


def _tolerates(toleration: Mapping[str, Any], taint: Taint) -> bool:
    if (toleration.get("effect") or taint.effect) != taint.effect:
        return False
    if toleration.get("operator") == "Exists":
        return (toleration.get("key") or taint.key) == taint.key
    return (toleration.get("key"), toleration.get("value") or "") == (taint.key, taint.value)
