"""What keeps cluster-autoscaler 1.36 or Karpenter 1.14 from removing a node."""

from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from hindsight.analysis.capacity.cluster_history import NodeSpec, PodSpec
from hindsight.analysis.capacity.selectors import spelled
from hindsight.analysis.capacity.taints import Taint, tolerated
from hindsight.analysis.capacity.well_known import (
    DO_NOT_DISRUPT,
    KARPENTER_POOLS,
    SAFE_TO_EVICT,
    SCALE_DOWN_DISABLED,
    is_control_plane,
)
from hindsight.analysis.units import HOUR_US, parse_duration, to_micros

FOR_EVER = 2**61

_SAFE_VOLUMES = spelled("cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes")
_DISRUPTED = Taint("karpenter.sh/disrupted", "", "NoSchedule")
_KNOWN_CONTROLLERS = (None, "ReplicaSet", "ReplicationController", "StatefulSet", "Job")


class Rule(IntEnum):
    """In the order in which they are tried."""

    CONTROL_PLANE = 0
    SCALE_DOWN_DISABLED = 1
    NODE_DO_NOT_DISRUPT = 2
    CONSOLIDATION_DISABLED = 3
    GROUP_MINIMUM = 4
    DAEMONSET_REQUESTS = 5
    DO_NOT_DISRUPT = 6
    SAFE_TO_EVICT = 7
    BARE_POD = 8
    CUSTOM_CONTROLLER = 9
    KUBE_SYSTEM_POD = 10
    LOCAL_STORAGE = 11
    PDB = 12
    SEVERAL_PDBS = 13
    WHEN_EMPTY_POLICY = 14
    NO_ROOM = 15
    NOTHING_VISIBLE = 16

    def __str__(self) -> str:
        return self.name.lower().replace("_", "-")


@dataclass(frozen=True)
class Hold:
    """A rule that holds a pod until it is `until_age` old, and whether its budgets then count."""

    rule: Rule = Rule.NOTHING_VISIBLE
    until_age: int = FOR_EVER
    budgeted: bool = False


def cluster_autoscaler_hold(pod: PodSpec, budgets: int, waived: Container[Rule] = ()) -> Hold:
    """The first drainability rule that settles a pod which `budgets` PDBs cover.

    `waived` has the rules that its flags turn off.
    """
    safe = pod.annotations.get(SAFE_TO_EVICT)
    if not pod.movable:
        return Hold()
    if safe == "true":  # The autoscaler skips its PDB check, but the API server does not.
        return Hold(budgeted=True)
    if safe == "on-completion":
        return Hold(Rule.SAFE_TO_EVICT)
    if pod.owner_kind == "Pod":
        return Hold(Rule.BARE_POD)
    if pod.owner_kind not in _KNOWN_CONTROLLERS and Rule.CUSTOM_CONTROLLER not in waived:
        return Hold(Rule.CUSTOM_CONTROLLER)
    if pod.namespace == "kube-system" and not budgets and Rule.KUBE_SYSTEM_POD not in waived:
        return Hold(Rule.KUBE_SYSTEM_POD, until_age=HOUR_US)
    if safe == "false":
        return Hold(Rule.SAFE_TO_EVICT)
    disposable = pod.annotations.get(_SAFE_VOLUMES, "").split(",")
    kept = any(name not in disposable for name in pod.constraints.get("localVolumes") or ())
    if kept and Rule.LOCAL_STORAGE not in waived:
        return Hold(Rule.LOCAL_STORAGE)
    return Hold(budgeted=True)


def karpenter_hold(pod: PodSpec, budgets: int) -> Hold:
    """Bare pods and local storage do not hold Karpenter; a DaemonSet's annotation does."""
    # A pod that would come straight back is never evicted, so its budgets do not matter.
    if pod.tolerations is None:
        evicted = pod.movable
    else:
        evicted = pod.owner_kind != "Node" and not tolerated([_DISRUPTED], pod.tolerations)
    annotation = pod.annotations.get(DO_NOT_DISRUPT)
    if annotation == "true":
        return Hold(Rule.DO_NOT_DISRUPT)
    if evicted and budgets > 1:
        return Hold(Rule.SEVERAL_PDBS)
    with suppress(ValueError):
        return Hold(Rule.DO_NOT_DISRUPT, to_micros(parse_duration(annotation or "")), evicted)
    return Hold(budgeted=evicted)


def is_karpenters(node: NodeSpec, pools: Mapping[str, Any]) -> bool:
    """`pools` has the spec of each NodePool by name."""
    return node.group in pools or any(map(node.label, KARPENTER_POOLS))


def node_rule(node: NodeSpec, pools: Mapping[str, Any]) -> Rule:
    """What holds a node whatever its pods are. WHEN_EMPTY_POLICY holds only one that has some."""
    if is_control_plane(node.labels or (), node.taints or ()):
        return Rule.CONTROL_PLANE
    if not is_karpenters(node, pools):
        disabled = node.annotations.get(SCALE_DOWN_DISABLED) == "true"
        return Rule.SCALE_DOWN_DISABLED if disabled else Rule.NOTHING_VISIBLE
    if node.annotations.get(DO_NOT_DISRUPT) == "true":
        return Rule.NODE_DO_NOT_DISRUPT
    pool = pools.get(node.group) or {}
    disruption = pool.get("disruption") or {}
    frozen = {
        reason
        for budget in disruption.get("budgets") or ()
        if str(budget.get("nodes")) in ("0", "0%") and not budget.get("schedule")
        for reason in budget.get("reasons") or ("Empty", "Underutilized")
    }
    never = disruption.get("consolidateAfter") == "Never" or pool.get("replicas") is not None
    if never or frozen >= {"Empty", "Underutilized"}:
        return Rule.CONSOLIDATION_DISABLED
    if "Underutilized" in frozen or disruption.get("consolidationPolicy") == "WhenEmpty":
        return Rule.WHEN_EMPTY_POLICY
    return Rule.NOTHING_VISIBLE
