"""The cloud template from which cluster-autoscaler imagines a group's first node."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hindsight.analysis.capacity.cluster_history import (
    CPU,
    GPU,
    MEMORY,
    RESOURCES,
    SLOTS,
    ClusterHistory,
    Flags,
    Ints,
    totals_by,
)
from hindsight.analysis.capacity.instance_types import Provider
from hindsight.analysis.capacity.taints import Taint
from hindsight.analysis.units import MIB

# Every provider's template carries a stand-in for kube-proxy, in place of real static pods.
STAND_IN: Ints = np.array([100, 0, 0, 1])

_AWS_PREFIX = "k8s.io/cluster-autoscaler/node-template"


@dataclass(frozen=True)
class Gap:
    """What the template and a real node offer, and what is taken before any other pod comes."""

    template: Ints
    real: Ints
    daemonsets: Ints
    static: Ints

    @property
    def template_room(self) -> Ints:
        return self.template - self.daemonsets - STAND_IN

    @property
    def real_room(self) -> Ints:
        return self.real - self.daemonsets - self.static

    def seems_to_hold(self, requests: Ints) -> Flags:
        return np.asarray((requests <= self.template_room).all(axis=1))


def fixed_loads(history: ClusterHistory) -> tuple[Ints, Ints]:
    """For each node, what its DaemonSet pods and its static pods took once all had started."""
    pods, count = history.pods, history.node_count
    rows = np.flatnonzero(~pods.movable & (pods.node >= 0))
    latest = np.zeros(count, int)
    np.maximum.at(latest, pods.node[rows], pods.start[rows])
    rows = rows[pods.end[rows] > latest[pods.node[rows]]]
    static = np.array([pods.specs[spec].owner_kind == "Node" for spec in pods.spec[rows]], int)
    totals = totals_by(pods.node[rows] * 2 + static, pods.requests[rows], count * 2)
    daemonsets, statics = totals.reshape(count, 2, RESOURCES).transpose(1, 0, 2)
    return daemonsets, statics


def template_tags(
    provider: Provider | None, gap: Gap, labels: Mapping[str, str], taints: Sequence[Taint]
) -> dict[str, str]:
    """Tags that make the template offer no more than a real node; AWS's unless on Azure."""
    offered = gap.real - np.maximum(gap.static - STAND_IN, 0)
    resources = {
        CPU: ("cpu", f"{offered[CPU]}m"),
        MEMORY: ("memory", f"{offered[MEMORY] // MIB}Mi"),
        SLOTS: ("pods", str(offered[SLOTS])),
        GPU: ("nvidia.com/gpu", str(offered[GPU] // 1000)),
    }
    tags = [
        *(("resources", *tag) for n, tag in resources.items() if offered[n] != gap.template[n]),
        *(("label", key, value) for key, value in sorted(labels.items())),
        *(("taint", taint.key, f"{taint.value}:{taint.effect}") for taint in taints),
    ]
    if provider == "azure":  # Its tag names take no slash.
        return {
            f"{_AWS_PREFIX}/{part}/{key.replace('_', '~2')}".replace("/", "_"): value
            for part, key, value in tags
        }
    return {f"{_AWS_PREFIX}/{part}/{key}": value for part, key, value in tags}
