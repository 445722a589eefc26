"""The labels that a node has by virtue of its type and place."""

import re
from collections.abc import Hashable, Mapping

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


class Selectable:
    """What selectors see of a node. History often lacks the labels that every real node has."""

    def __init__(self, types: Mapping[str, InstanceType]) -> None:
        self._types = types
        self._known: dict[Hashable, dict[str, str]] = {}

    def of(self, node: NodeRecord) -> dict[str, str]:
        key = node.instance_type, node.zone, node.capacity_type, *node.labels.items()
        if key not in self._known:
            self._known[key] = self._nameless(node)
        return {spelled(HOSTNAME): node.name, NODE_NAME: node.name, **self._known[key]}

    def _nameless(self, node: NodeRecord) -> dict[str, str]:
        kind = self._types.get((node.instance_type or "").lower())
        usual = {SYSTEM: "linux", ARCHITECTURE: "amd64", CAPACITY_TYPE: "on-demand"}
        recorded = {
            ARCHITECTURE: architecture_of(node.instance_type),
            INSTANCE_TYPE: node.instance_type,
            ZONE_LABEL: node.zone,
            CAPACITY_TYPE: node.capacity_type,
        }
        labels = spelled_labels(usual) | spelled_labels(recorded)
        labels |= spelled_labels(type_labels(kind) if kind else {}) | spelled_labels(node.labels)
        return {old: labels[new] for old, new in ALIASES.items() if new in labels} | labels
