"""Findings about groups whose nodes are not alike."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any

from hindsight.analysis.capacity.cluster_history import MEMORY, SLOTS, Ints, Nodes
from hindsight.analysis.capacity.differences import differences, label_values, memory_classes
from hindsight.analysis.units import plural
from hindsight.jobs.phrases import listed
from hindsight.jobs.waste.wording import RESOURCE_NAMES, amount_text

Finding = dict[str, Any]

_SAMPLED = "cluster-autoscaler copies one node to predict the next, so it may"
_CONSEQUENCES = {
    "mixed-instance-types": (
        f"{_SAMPLED} misjudge what fits.",
        "Keep to types of the same size, or give each size its own group.",
    ),
    "mixed-allocatable": (
        f"{_SAMPLED} misjudge what fits.",
        "Replace the odd nodes, or give each size and kubelet configuration its own group.",
    ),
    "mixed-labels": (
        f"{_SAMPLED} misjudge which pods' selectors match.",
        "Set the label in the group's own configuration, or move those nodes to their own group.",
    ),
    "mixed-taints": (
        f"{_SAMPLED} misjudge which pods tolerate it.",
        "Set the taint in the group's own configuration. If it only marks start-up, give it to "
        "--startup-taint, both here and in cluster-autoscaler.",
    ),
    "multiple-zones": (
        f"{_SAMPLED} add a node in the wrong zone for a pod with a zonal volume or spread rule.",
        "If pods depend on zones, use one group to a zone, with --balance-similar-node-groups. "
        "A GKE node pool already is that.",
    ),
}


def mixed_findings(nodes: Nodes, rows: Ints) -> Iterator[Finding]:
    specs = [nodes.specs[row] for row in rows]
    found = partial(_found, nodes, rows)
    types, zones = [node.instance_type for node in specs], [node.zone for node in specs]
    yield from found("mixed-instance-types", None, "instance type", types)
    for resource, name in enumerate(RESOURCE_NAMES):
        amounts = nodes.allocatable[rows, resource].tolist()
        amounts = memory_classes(amounts) if resource == MEMORY else amounts
        known = [
            amount if nodes.sized[row] and (resource != SLOTS or node.slots_known) else None
            for amount, row, node in zip(amounts, rows, specs, strict=True)
        ]
        show = partial(amount_text, resource)
        yield from found("mixed-allocatable", name, f"allocatable {name}", known, show)
    for key, values in label_values(specs):
        yield from found("mixed-labels", key, f"label {key}", values)
    # kube-state-metrics has no series for a node without taints, so unknown counts as none.
    for key in sorted({taint.key for node in specs for taint in node.taints or ()}):
        taints = [
            " and ".join(str(taint) for taint in node.taints or () if taint.key == key) or False
            for node in specs
        ]
        yield from found("mixed-taints", key, f"taint {key}", taints)
    yield from found("multiple-zones", None, "zone", zones)


def _found(
    nodes: Nodes,
    rows: Ints,
    finding: str,
    subject: str | None,
    what: str,
    values: Sequence[Hashable],
    show: Callable[[Any], str] = lambda value: "none" if value is False else value or '""',
) -> Iterator[Finding]:
    consequence, fix = _CONSEQUENCES[finding]
    for difference in differences(nodes, rows, values):
        parts = (
            f"{show(value)} on {names[0] if len(names) == 1 else plural(len(names), 'node')}"
            for value, names in difference.nodes_by_value.items()
        )
        yield {
            "finding": finding,
            "subject": subject,
            "start_time": difference.start,
            "end_time": difference.end,
            "explanation": f"Nodes differ in {what}: {listed(parts)}. {consequence}",
            "fix": fix,
        }
