"""Say what a replay of cluster-autoscaler had to assume of its node groups."""

from collections.abc import Mapping, Sequence

from hindsight.analysis.replay.cluster_autoscaler.groups import NodeGroup
from hindsight.analysis.replay.model import Inputs
from hindsight.analysis.units import plural
from hindsight.jobs.phrases import listed
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.replay.group_eras import Row


def note_pools(names: Sequence[str], only_shrink: bool, assumptions: Assumptions) -> None:
    """`names` are the groups that were made of Karpenter's nodes."""
    if names:
        assumptions.note(
            f"Karpenter's nodes are put into {plural(len(names), 'node group')}, one for each "
            f"NodePool and type that ran: {listed(names, 5)}. "
            + (
                "They only shrink, and the imported groups take over."
                if only_shrink
                else "To try groups of your own, run `hindsight import node-groups`."
            )
        )


def note_groups(
    groups: Sequence[NodeGroup], rows: Mapping[str, Row], inputs: Inputs, assumptions: Assumptions
) -> None:
    known = [group for group in groups if group.eras]
    if assumed := [group.name for group in known if group.assumed]:
        assumptions.note(
            f"The bounds of {plural(len(assumed), 'node group')} are assumed to be from 0 with no "
            f"maximum: {listed(assumed, 5)}. Give yours with `hindsight import node-groups`."
        )
    if unknown := [group.name for group in groups if not group.eras]:
        assumptions.warn(
            f"Node group {listed(unknown, 5)} has no node in the window, and its machines are "
            "unknown, so the replay leaves it out. Import its instance_type with `hindsight import "
            "node-groups`, and that type with `hindsight import prices`."
        )
    if unsized := [group.name for group in known if _misses_its_type(group, rows[group.name])]:
        assumptions.warn(
            f"The size of the instance type of node group {listed(unsized, 5)} is unknown, so it "
            "goes on launching what it last did. Add the type with `hindsight import prices`."
        )
    types = {node.name: node.instance_type for node in inputs.nodes}
    if mixed := [group.name for group in known if len({*map(types.get, group.members)}) > 1]:
        assumptions.note(
            f"Node group {listed(mixed, 5)} had several instance types. At each moment it launches "
            "that of its newest real node, and after the last one the imported type, if any."
        )
    workloads = {shape.workload for shape in inputs.shapes}
    if bare := {w.title for w in workloads if w.kind == "Pod"}:
        assumptions.note(
            f"Pods with no known controller keep their nodes: {listed(sorted(bare), 3)}. If they "
            "have one, check that kube_pod_owner is scraped."
        )
    assumptions.note(
        "cluster-autoscaler starts with the window, and remembers no earlier node or timer."
    )


def _misses_its_type(group: NodeGroup, row: Row) -> bool:
    wanted, launched = row.get("instance_type"), group.eras[-1].machine.instance_type
    return bool(wanted) and str(wanted).lower() != str(launched).lower()
