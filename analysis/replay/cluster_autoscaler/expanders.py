"""Choose among the groups that could take pending pods, and share nodes among like groups."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hindsight.analysis.capacity.differences import SAME_MEMORY
from hindsight.analysis.capacity.selectors import spelled_labels
from hindsight.analysis.replay.cluster import Cluster
from hindsight.analysis.replay.cluster_autoscaler.fleet import Group
from hindsight.analysis.replay.cluster_autoscaler.groups import lasting_labels
from hindsight.analysis.replay.cluster_autoscaler.templates import Template
from hindsight.analysis.units import GIB, MIB

# The price expander's rates for what pods request, by the hour, and its stabilising pod.
_CORE_PRICE, _GIB_PRICE, _GPU_PRICE = 0.033174, 0.004446, 0.7
_STABILIZER = 0.5 * _CORE_PRICE + 500 * MIB / GIB * _GIB_PRICE
_PREFERRED_CORES = ((2, 1), (6, 2), (20, 4), (60, 8), (200, 16), (math.inf, 32))  # By nodes.
_GPU_UNFITNESS = 1000
_SAME_ROOM = 0.05
# The labels by which providers name a group or its place, which balancing overlooks.
_GROUP_LABELS = re.compile(
    r"node_?group|node_?pool|agentpool|poolname|instancegroup|launch_template|^lifecycle$|_region$"
    r"|creation_source|resource_name_suffix|node_image_version|consolidated_additional_properties"
)


class Option(NamedTuple):
    group: Group
    template: Template
    nodes: int
    pods: list[int]  # The shapes of those that it places.
    requested: tuple[int, int, int]  # By those: millicores, bytes and thousandths of a GPU.
    similar: Sequence[Group]


def _waste(option: Option, cluster: Cluster) -> float:
    cpu, memory = (size * option.nodes for size in option.template.record.capacity[:2])
    unused_cpu = (cpu - option.requested[0]) / max(cpu, 1)
    return unused_cpu + (memory - option.requested[1]) / max(memory, 1)


def _price(option: Option, cluster: Cluster) -> float:
    """The nodes' cost over the pods' worth; more if their size suits the cluster badly."""
    record = option.template.record
    if record.price_per_hour is None:
        return math.inf
    worth = (
        option.requested[0] / 1000 * _CORE_PRICE
        + option.requested[1] / GIB * _GIB_PRICE
        + option.requested[2] / 1000 * _GPU_PRICE
    )
    preferred = next(cores for most, cores in _PREFERRED_CORES if cluster.registered <= most)
    ratio = max(record.capacity.millicores, 1) / 1000 / preferred
    unfitness = 1 + (max(ratio, 1 / ratio) - 1) * (1 - math.tanh((option.nodes - 1) / 15))
    if record.capacity.milligpus:
        unfitness = _GPU_UNFITNESS
    return unfitness * (record.price_per_hour * option.nodes + _STABILIZER) / (worth + _STABILIZER)


def _priority(option: Option, cluster: Cluster) -> float:
    priority = option.group.settings.priority
    return math.inf if priority is None else -priority


# The lowest score wins.
_SCORES: dict[str, Callable[[Option, Cluster], float]] = {
    "least-waste": _waste,
    "most-pods": lambda option, cluster: -len(option.pods),
    "least-nodes": lambda option, cluster: option.nodes,
    "price": _price,
    "priority": _priority,
}


def choose(options: list[Option], expanders: Sequence[str], cluster: Cluster) -> Option:
    for name in expanders:
        if name == "random" or len(options) == 1:
            break
        scores = [_SCORES[name](option, cluster) for option in options]
        best = min(scores)
        options = [option for option, score in zip(options, scores, strict=True) if score == best]
    return cluster.random.choice(options) if len(options) > 1 else options[0]


def _near(ours: Sequence[int], theirs: Sequence[int], tolerance: float) -> bool:
    return all(abs(a - b) <= tolerance * max(a, b) for a, b in zip(ours, theirs, strict=True))


def _compared_labels(template: Template) -> dict[str, str]:
    labels = spelled_labels(lasting_labels(template.record.labels))
    return {key: value for key, value in labels.items() if not _GROUP_LABELS.search(key)}


def are_similar(one: Template, other: Template) -> bool:
    ours, theirs = one.record, other.record
    return (
        ours.instance_type == theirs.instance_type
        and ours.capacity._replace(memory_bytes=0) == theirs.capacity._replace(memory_bytes=0)
        and _near(ours.capacity, theirs.capacity, SAME_MEMORY)
        and _near(ours.allocatable, theirs.allocatable, _SAME_ROOM)
        and _near(one.room, other.room, _SAME_ROOM)
        and _compared_labels(one) == _compared_labels(other)
    )
