"""When the nodes of one group were not alike."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from hindsight.analysis.capacity.cluster_history import Ints, Nodes, NodeSpec
from hindsight.analysis.capacity.selectors import NODE_NAME, spelled
from hindsight.analysis.units import MINUTE_US

# Agents add labels and devices, and lift taints, in a node's first minutes.
_STARTING_US = 10 * MINUTE_US
# cluster-autoscaler's own tolerance for memory capacity between similar groups.
SAME_MEMORY = 0.015
# Labels that differ by design, or that other findings cover, as kube-state-metrics spells them.
_OWN_LABELS = re.compile(
    r"hostname|topology|failure_domain|instance_type|(instance|node|machine|zone)_?(id|name)$"
    r"|private_node|_image|launch_template|k8s_io_cloud_provider|node_image_version|gke_os_"
    r"|consolidated_additional_properties|node_pool_version|kubernetes_azure_com_os_sku_"
    r"|csi_|exclude_from_external_load_balancers|controller_revision_hash"
)


@dataclass(frozen=True)
class Difference:
    """A stretch of time in which more than one value was to be found."""

    start: int
    end: int
    nodes_by_value: dict[Hashable, list[str]]  # The most common value first.


def settled(nodes: Nodes) -> Ints:
    """The stretches that show a node as it is once it has started."""
    first = np.r_[True, (np.diff(nodes.node) != 0) | (nodes.start[1:] != nodes.end[:-1])]
    born = nodes.start[first][np.cumsum(first) - 1]
    return np.flatnonzero(np.roll(first, -1) | (nodes.end - born > _STARTING_US))


def differences(nodes: Nodes, rows: Ints, values: Sequence[Hashable]) -> Iterator[Difference]:
    """`values` has one for each of `rows`; None is unknown, and differs from nothing."""
    if len(set(values) - {None}) < 2:
        return
    events = sorted(
        (int(times[row]), change, position)
        for position, row in enumerate(rows)
        if values[position] is not None
        for times, change in ((nodes.start, 1), (nodes.end, -1))
    )
    live: set[int] = set()
    counts: Counter[Hashable] = Counter()
    seen: set[int] = set()
    since = None
    for time, batch in groupby(events, key=lambda event: event[0]):
        begun = []
        for _, change, position in batch:
            counts[values[position]] += change
            live ^= {position}
            begun += [position] * (change > 0)
        counts = +counts
        if len(counts) > 1:
            since, seen = (time, set(live)) if since is None else (since, seen)
            seen.update(begun)
        elif since is not None:
            names = defaultdict(set)
            for position in seen:
                names[values[position]].add(nodes.specs[rows[position]].name)
            ranked = sorted(names, key=lambda value: (-len(names[value]), str(value)))
            yield Difference(since, time, {value: sorted(names[value]) for value in ranked})
            since = None


def memory_classes(amounts: Sequence[int]) -> list[int]:
    """Each amount, as the smallest of those that it is practically equal to."""
    classes: dict[int, int] = {}
    floor = 0
    for amount in sorted(set(amounts)):
        floor = classes[amount] = floor if amount <= floor * (1 + SAME_MEMORY) else amount
    return [classes[amount] for amount in amounts]


def label_values(nodes: Sequence[NodeSpec]) -> Iterator[tuple[str, list[str | bool | None]]]:
    """Each label that should be the same on all, with each node's value; False where unset.

    Where only some nodes show all their labels, those that do not are not said to lack one.
    """
    keys = {spelled(key): key for key in sorted({k for n in nodes for k in n.labels or ()})[::-1]}
    hostname = ("kubernetes.io/hostname", "kubernetes_io_hostname")
    whole = [any(key in (node.labels or ()) for key in hostname) for node in nodes]
    trusted = whole if any(whole) else [bool(node.labels) for node in nodes]
    unset = [False if shows_all else None for shows_all in trusted]
    for key, shown in sorted(keys.items()):
        if _OWN_LABELS.search(key):
            continue
        values = [
            node.selectable.get(key, absent) for node, absent in zip(nodes, unset, strict=True)
        ]
        pairs = {(n.selectable[NODE_NAME], v) for n, v in zip(nodes, values, strict=True) if v}
        is_name = pairs and all(name == value for name, value in pairs)
        is_unique = len({value for _, value in pairs}) == len(pairs) > 3
        if not (is_name or is_unique):
            yield shown, values
