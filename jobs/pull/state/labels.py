"""Kubernetes' labels and annotations, out of the metric labels that carry them."""

import json
import re
from collections.abc import Mapping

_WELL_KNOWN_KEYS = (
    "app.kubernetes.io/component",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/managed-by",
    "app.kubernetes.io/name",
    "app.kubernetes.io/part-of",
    "app.kubernetes.io/version",
    "k8s-app",
    "pod-template-hash",
    "controller-revision-hash",
    "statefulset.kubernetes.io/pod-name",
    "kubernetes.io/arch",
    "kubernetes.io/hostname",
    "kubernetes.io/metadata.name",
    "kubernetes.io/os",
    "kubernetes.io/role",
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "node.kubernetes.io/instance-type",
    "node.kubernetes.io/lifecycle",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
    "alpha.eksctl.io/nodegroup-name",
    "eks.amazonaws.com/capacityType",
    "eks.amazonaws.com/compute-type",
    "eks.amazonaws.com/nodegroup",
    "cloud.google.com/gke-accelerator",
    "cloud.google.com/gke-nodepool",
    "cloud.google.com/gke-preemptible",
    "cloud.google.com/gke-spot",
    "cloud.google.com/machine-family",
    "kubernetes.azure.com/agentpool",
    "kubernetes.azure.com/mode",
    "kubernetes.azure.com/scalesetpriority",
    "kops.k8s.io/instancegroup",
    "karpenter.sh/capacity-type",
    "karpenter.sh/do-not-consolidate",
    "karpenter.sh/do-not-disrupt",
    "karpenter.sh/do-not-evict",
    "karpenter.sh/initialized",
    "karpenter.sh/nodepool",
    "karpenter.sh/provisioner-name",
    "karpenter.sh/registered",
    "cluster-autoscaler.kubernetes.io/enable-ds-eviction",
    "cluster-autoscaler.kubernetes.io/safe-to-evict",
    "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes",
    "cluster-autoscaler.kubernetes.io/scale-down-disabled",
    "controller.kubernetes.io/pod-deletion-cost",
)

# Any other annotation may hold a secret, as kubectl's last-applied-configuration does.
_KEPT_ANNOTATION = re.compile(
    r"(karpenter_sh|cluster_autoscaler_kubernetes_io)_.*|controller_kubernetes_io_pod_deletion_cost"
    r"|(.*_)?(team|owner|squad|department|cost_?center)",
    re.IGNORECASE,
)


def _letters(key: str) -> str:
    """What is left of a key in every version of kube-state-metrics, and in every store."""
    return re.sub(r"[^a-z0-9]", "", key.lower())


_REAL_SPELLINGS = {_letters(key): key for key in _WELL_KNOWN_KEYS}


def keys_as_json(labels: Mapping[str, str], prefix: str) -> str:
    """The object that the labels with this prefix spell; "" if there are none."""
    found = {
        name.removeprefix(prefix): value
        for name, value in labels.items()
        if name.startswith(prefix)
    }
    kept = {
        _REAL_SPELLINGS.get(_letters(key), key): value
        for key, value in sorted(found.items())
        if prefix != "annotation_" or _KEPT_ANNOTATION.fullmatch(key)
    }
    return as_json(kept) if kept else ""


def as_json(value: Mapping[str, object]) -> str:
    """One text for one value, so that equal objects compare as equal."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
