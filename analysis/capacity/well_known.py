"""The labels and annotations by which autoscalers know a node, as `spelled` gives them."""

from collections.abc import Iterable

from hindsight.analysis.capacity.selectors import spelled
from hindsight.analysis.capacity.taints import Taint

SAFE_TO_EVICT = spelled("cluster-autoscaler.kubernetes.io/safe-to-evict")
SCALE_DOWN_DISABLED = spelled("cluster-autoscaler.kubernetes.io/scale-down-disabled")
DO_NOT_DISRUPT = spelled("karpenter.sh/do-not-disrupt")
KARPENTER_POOLS = (spelled("karpenter.sh/nodepool"), spelled("karpenter.sh/provisioner-name"))

_CONTROL_PLANE = {
    spelled(f"node-role.kubernetes.io/{role}") for role in ("control-plane", "master")
}


def is_control_plane(label_keys: Iterable[str], taints: Iterable[Taint]) -> bool:
    keys = (*label_keys, *(taint.key for taint in taints))
    return not _CONTROL_PLANE.isdisjoint(map(spelled, keys))
