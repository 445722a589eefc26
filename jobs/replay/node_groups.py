"""cluster-autoscaler's node groups and flags, as imported or else as history suggests them."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import le

from hindsight.analysis.capacity.instance_types import architecture_of, is_burstable
from hindsight.analysis.capacity.placement import REQUIRED
from hindsight.analysis.capacity.selectors import requirements, spelled, spelled_labels
from hindsight.analysis.capacity.well_known import KARPENTER_POOLS, is_control_plane
from hindsight.analysis.replay.cluster_autoscaler.groups import NodeGroup
from hindsight.analysis.replay.labels import ALIASES, CAPACITY_TYPE, ZONE_LABEL
from hindsight.analysis.replay.model import Inputs, InstanceType, NodeRecord
from hindsight.analysis.units import GIB
from hindsight.jobs.deployed import deployed_flags
from hindsight.jobs.phrases import listed
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.replay.group_eras import Eras, Row, template_labels
from hindsight.jobs.replay.group_notes import note_groups, note_pools
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.manifests import manifests
from hindsight.jobs.warehouse.runs import Run

_ZONE = spelled(ZONE_LABEL)
_MANY_TYPES = 20
_USUAL_SIZES = {(cores * 1000, cores * gib * GIB, 0) for cores in (4, 8, 16) for gib in (2, 4, 8)}
_ANY_ZONE = "unknown"  # Pods that spread over zones need nodes that name one.


@dataclass
class _Draft:
    row: Row  # Of `node_groups`; empty if nothing was imported for it.
    nodes: list[NodeRecord] = field(default_factory=list)
    zones: Sequence[str] = ()
    from_pool: bool = False


def read_node_groups(
    run: Run, inputs: Inputs, ran_karpenter: bool, assumptions: Assumptions
) -> tuple[NodeGroup, ...]:
    rows = run.warehouse.rows("audit/node_groups", end=run.window.end)
    pools = {each["metadata"]["name"] for each in manifests(run.warehouse, "NodePool")}
    given = {row["node_group"]: row for row in rows} | _bounds_from_flags(run.warehouse, rows)
    if ran_karpenter and not any(_is_karpenters(node, pools) for node in inputs.nodes):
        pools = {str(node.group) for node in inputs.nodes}
    return node_groups(inputs, given, pools, assumptions)


def node_groups(
    inputs: Inputs, given: Mapping[str, Row], pools: set[str], assumptions: Assumptions
) -> tuple[NodeGroup, ...]:
    """`pools` names Karpenter's NodePools."""
    eras, zonal = Eras(inputs), _zones_asked(inputs)
    drafts = {name: _Draft(row) for name, row in given.items()}
    workers = list(filter(_is_worker, inputs.nodes))
    all_alike = len({node.group for node in workers}) == 1
    for node in workers:
        name = _imported_group(node, given, all_alike) or str(node.group)
        is_karpenters = name not in given and _is_karpenters(node, pools)
        if is_karpenters or (name not in given and name.startswith("inferred-")):
            name = _split_name(node, is_karpenters, by_zone=zonal is not None)
        drafts.setdefault(name, _Draft({}, from_pool=is_karpenters)).nodes.append(node)
    planned = any(
        not draft.nodes and (draft.row.get("instance_type") or draft.row.get("cpu_cores"))
        for draft in drafts.values()
    )
    for draft in drafts.values():
        if planned and draft.from_pool:
            draft.row = {"max_size": 0}
    if not (planned or workers):
        drafts = dict(_from_prices(inputs, given, zonal, assumptions)) or drafts
    groups = [_group(name, drafts[name], eras, inputs, zonal) for name in sorted(drafts)]
    note_groups(groups, {name: draft.row for name, draft in drafts.items()}, inputs, assumptions)
    note_pools([name for name in sorted(drafts) if drafts[name].from_pool], planned, assumptions)
    return tuple(group for group in groups if group.eras)


def _is_worker(node: NodeRecord) -> bool:
    return not is_control_plane(node.labels, node.taints)


def _is_karpenters(node: NodeRecord, pools: set[str]) -> bool:
    return node.group in pools or any(spelled(key) in KARPENTER_POOLS for key in node.labels)


def _imported_group(node: NodeRecord, given: Mapping[str, Row], all_alike: bool) -> str | None:
    """A node that names no group joins the imported one of its type, or else the only one."""
    if node.group in given or not str(node.group).startswith("inferred-"):
        return None
    like = [
        name
        for name, row in given.items()
        if (row.get("instance_type") or "").lower() == (node.instance_type or "?").lower()
        and _zone_of(row) in (None, node.zone)
    ]
    if not like and len(given) == 1 and all_alike:
        return next(iter(given))
    return like[0] if like else None


def _split_name(node: NodeRecord, is_karpenters: bool, *, by_zone: bool) -> str:
    parts = [str(node.group)]
    if is_karpenters and not parts[0].startswith("inferred-"):
        parts.append(str(node.instance_type))
    parts += ["spot"] * (node.capacity_type == "spot")
    return "-".join(parts + ([node.zone] if by_zone and node.zone else []))


def _zone_of(row: Row) -> str | None:
    labels = spelled_labels(template_labels(row) or {})
    return next((value for key, value in labels.items() if ALIASES.get(key, key) == _ZONE), None)


def _zones_asked(inputs: Inputs) -> list[str] | None:
    """The zones that pods name; None if no pod depends on zones at all."""
    zones = {shape.zone for shape in inputs.shapes if shape.zone}
    matter = bool(zones)
    for text in {json.dumps(shape.constraints, sort_keys=True) for shape in inputs.shapes}:
        matter = matter or bool(re.search(r'[/_]zone"', text))
        for term in _selector_terms(json.loads(text)):
            for key, operator, values in requirements(term):
                if operator == "In" and ALIASES.get(spelled(key), spelled(key)) == _ZONE:
                    zones.update(values)
    return sorted(zones) if matter else None


def _selector_terms(constraints: Row) -> list[Row]:
    affinity = (constraints.get("affinity") or {}).get("nodeAffinity") or {}
    terms = (affinity.get(REQUIRED) or {}).get("nodeSelectorTerms") or ()
    return [{"matchLabels": constraints.get("nodeSelector")}, *terms]


def _from_prices(
    inputs: Inputs, given: Mapping[str, Row], zonal: Sequence[str] | None, assumptions: Assumptions
) -> Iterator[tuple[str, _Draft]]:
    kinds = [kind for kind in inputs.instance_types if kind.offers]
    if len(given) == len(kinds) == 1:
        ((name, row),) = given.items()
        yield name, _Draft({**row, "instance_type": kinds[0].name})
        return
    chosen = kinds if len(kinds) <= _MANY_TYPES else _usual_types(kinds, inputs)
    if chosen:
        assumptions.note(
            "No node or node group is known, so there is a group for "
            + (
                "each priced type"
                if chosen is kinds
                else f"each of {listed([kind.name for kind in chosen], 12)}"
            )
            + (", in each zone." if zonal is not None else ".")
        )
    for kind in chosen:
        row = {**given.get(kind.name, {}), "instance_type": kind.name}
        zones = _zones_on_offer(kind, inputs, zonal) if zonal is not None else []
        for zone in zones if len(zones) > 1 else ():
            yield f"{kind.name}-{zone}", _Draft(row, zones=[zone])
        if len(zones) < 2:
            yield kind.name, _Draft(row)


def _usual_types(kinds: Sequence[InstanceType], inputs: Inputs) -> list[InstanceType]:
    """The cheapest of each common size, and the cheapest for a pod that none of those holds."""
    wants_arm = any("arm64" in json.dumps(shape.constraints) for shape in inputs.shapes)
    kinds = sorted(kinds, key=lambda kind: min(offer.price_per_hour for offer in kind.offers))
    kinds = [k for k in kinds if wants_arm or architecture_of(k.name) != "arm64"] or kinds
    by_size = {
        (kind.capacity[:3], architecture_of(kind.name)): kind
        for kind in reversed(kinds)
        if kind.capacity[:3] in _USUAL_SIZES and not is_burstable(kind.name)
    }
    chosen = list(by_size.values())
    for requests in sorted({shape.requests for shape in inputs.shapes}, reverse=True):
        if not any(all(map(le, requests, kind.allocatable)) for kind in chosen):
            chosen += islice((k for k in kinds if all(map(le, requests, k.allocatable))), 1)
    return sorted(chosen, key=lambda kind: kind.name)


def _zones_on_offer(
    kind: InstanceType | None, inputs: Inputs, zonal: Sequence[str] | None
) -> list[str]:
    offered = {offer.zone for offer in kind.offers} if kind and kind.offers else {None}
    if None in offered:
        offered |= {node.zone for node in inputs.nodes} | {*(zonal or ())}
    return sorted(zone for zone in offered if zone)


def _group(
    name: str, draft: _Draft, eras: Eras, inputs: Inputs, zonal: Sequence[str] | None
) -> NodeGroup:
    row, nodes = draft.row, draft.nodes
    kind = eras.kind(row.get("instance_type"))
    zones: Sequence[str | None] = draft.zones or sorted({node.zone for node in nodes if node.zone})
    if zone := _zone_of(row):
        zones = [zone, *(other for other in zones if other != zone)]
    if not (zones or nodes):
        zones = _zones_on_offer(kind, inputs, zonal)
        if not (zones or inputs.nodes) and zonal is not None:
            zones = [_ANY_ZONE]
    capacity_type = _capacity_type(draft, kind)
    bounds = row.get("min_size"), row.get("max_size")
    return NodeGroup(
        name,
        eras.of(nodes, row, zones or [None], capacity_type),
        frozenset(node.name for node in nodes),
        capacity_type,
        bounds[0] or 0,
        bounds[1],
        assumed=bounds == (None, None),
    )


def _capacity_type(draft: _Draft, kind: InstanceType | None) -> str | None:
    if draft.nodes:
        return Counter(node.capacity_type for node in draft.nodes).most_common(1)[0][0]
    labels = spelled_labels(template_labels(draft.row) or {})
    said = [
        labels.get(spelled(key), "") for key in (CAPACITY_TYPE, "eks.amazonaws.com/capacityType")
    ]
    only_spot = kind and {offer.capacity_type for offer in kind.offers} == {"spot"}
    return "spot" if only_spot or "spot" in map(str.lower, said) else "on-demand"


def _bounds_from_flags(warehouse: Warehouse, rows: Sequence[Row]) -> dict[str, Row]:
    """`--nodes=MIN:MAX:NAME`, for the groups that nothing else describes."""
    known = {row["node_group"] for row in rows}
    flags = deployed_flags(warehouse, "cluster-autoscaler") or ()
    bounds = (text for name, text in flags if name == "nodes")
    found = filter(None, (re.fullmatch(r"(\d{1,9}):(\d{1,9}):(.+)", text) for text in bounds))
    return {
        m[3]: {"min_size": int(m[1]), "max_size": int(m[2])} for m in found if m[3] not in known
    }
