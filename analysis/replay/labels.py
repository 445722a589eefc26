"""The labels that a node has by virtue of its type and place."""

import re

from hindsight.analysis.capacity.instance_types import architecture_of, provider_of
from hindsight.analysis.capacity.selectors import NODE_NAME, spelled, spelled_labels
from hindsight.analysis.replay.model import InstanceType, NodeRecord
from hindsight.analysis.units import MIB

HOSTNAME = "kubernetes.io/hostname"
ZONE_LABEL = "topology.kubernetes.io/zone"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
ARCHITECTURE = "kubernetes.io/arch"
SYSTEM = "kubernetes.io/os"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
NODE_POOL = "karpenter.sh/nodepool"

# Older names for the same labels.
ALIASES = {
    spelled(old): spelled(new)
    for old, new in {
        "failure-domain.beta.kubernetes.io/zone": ZONE_LABEL,
        "topology.ebs.csi.aws.com/zone": ZONE_LABEL,
        "beta.kubernetes.io/instance-type": INSTANCE_TYPE,
        "beta.kubernetes.io/arch": ARCHITECTURE,
        "beta.kubernetes.io/os": SYSTEM,
    }.items()
}
# EKS Auto Mode gives Karpenter's labels under its own prefix.
_AWS_PREFIXES = ("karpenter.k8s.aws/instance-", "eks.amazonaws.com/instance-")
_AWS_NAME = re.compile(r"(([a-z]+)-?(\d+)[^.]*)\.(.+)")


def type_labels(kind: InstanceType) -> dict[str, str | None]:
    """None marks a label that the type is known to lack. Of one left out, nothing is known."""
    labels: dict[str, str | None] = {INSTANCE_TYPE: kind.name}
    if architecture := architecture_of(kind.name):
        labels[ARCHITECTURE] = architecture
    gpus = kind.capacity.milligpus // 1000
    facts: dict[str, str | None] = {
        "cpu": str(round(kind.capacity.millicores / 1000)),
        "memory": str(kind.capacity.memory_bytes // MIB),
        "gpu-count": str(gpus) if gpus else None,
    }
    if not gpus:
        facts |= dict.fromkeys(("gpu-name", "gpu-manufacturer", "gpu-memory"))
    if provider_of(kind.name) == "aws" and (name := _AWS_NAME.fullmatch(kind.name.lower())):
        facts |= zip(("family", "category", "generation", "size"), name.groups(), strict=True)
        labels |= {prefix + fact: facts[fact] for prefix in _AWS_PREFIXES for fact in facts}
    return labels | dict(kind.labels)


def selectable(node: NodeRecord, kind: InstanceType | None) -> dict[str, str]:
    """What selectors see. History often lacks the labels that every real node has."""
    implied = {SYSTEM: "linux", ARCHITECTURE: architecture_of(node.instance_type) or "amd64"}
    known = {
        HOSTNAME: node.name,
        INSTANCE_TYPE: node.instance_type,
        ZONE_LABEL: node.zone,
        CAPACITY_TYPE: node.capacity_type,
    }
    labels = spelled_labels(implied | {CAPACITY_TYPE: "on-demand"})
    for layer in (type_labels(kind) if kind else {}, known, node.labels):
        labels |= spelled_labels(layer)
    older = {old: labels[new] for old, new in ALIASES.items() if new in labels}
    return older | labels | {NODE_NAME: node.name}
