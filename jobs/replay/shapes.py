"""What the scheduler would see of each pod: its size, its constraints, its volumes and its PDBs."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from hindsight.analysis.capacity.budgets import Budget, covering_budgets
from hindsight.analysis.capacity.cluster_history import PodSpec
from hindsight.analysis.capacity.selectors import requirements, spelled, spelled_labels
from hindsight.analysis.capacity.taints import Taint
from hindsight.analysis.replay.model import NodeRecord, Pdb, PodShape, Resources
from hindsight.analysis.units import plural
from hindsight.analysis.workload import Workload
from hindsight.jobs.phrases import listed
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.replay.omissions import note_priorities, note_templates
from hindsight.jobs.sources.kubernetes.facts import pod_facts
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.manifests import manifests
from hindsight.jobs.warehouse.runs import Run

Row = dict[str, Any]

DAEMON_KINDS = ("DaemonSet", "Node")

# These differ from pod to pod, and would make every replica a shape of its own.
_OWN_LABELS = (
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "controller-uid",
    "job-name",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-name",
    "batch.kubernetes.io/job-completion-index",
)
WITHOUT_OWN_LABELS = json.dumps(dict.fromkeys([*_OWN_LABELS, *map(spelled, _OWN_LABELS)]))
_ZONE_KEYS = ("zone", "zones")  # The end of a topology key, for every storage driver's spelling.


@dataclass(frozen=True)
class Shapes:
    shapes: list[PodShape]  # By `spec` of the table `replay_pods`.
    spec_seen: list[bool]
    pdbs: list[Pdb]


def read_shapes(run: Run, nodes: Sequence[NodeRecord], assumptions: Assumptions) -> Shapes:
    rows, named = run.warehouse.rows("replay/pod_specs"), {node.name: node for node in nodes}
    parsed = cache(lambda text: json.loads(text or "null"))
    borne: dict[Workload, set[Taint]] = defaultdict(set)
    for row in rows:
        row["workload"] = Workload(row["namespace"], row["kind"], row["name"])
        row["homes"] = [named[name] for name in row["nodes"] if name in named]
        row["constraints"] = parsed(row["pod_constraints"]) or {}
        borne[row["workload"]].update(taint for node in row["homes"] for taint in node.taints)
    shapes = [
        PodShape(
            row["workload"],
            Resources(row["millicores"], row["memory_bytes"], row["milligpus"]),
            labels=parsed(row["pod_labels"]) or {},
            annotations=parsed(row["pod_annotations"]) or {},
            tolerations=parsed(row["pod_tolerations"]) or _tolerating(borne[row["workload"]]),
            constraints=row["constraints"],
            zone=zone,
            owner_kind=row["owner_kind"],
        )
        for row, zone in zip(rows, _zones(run.warehouse, rows, assumptions), strict=True)
    ]
    pdbs, covers = _pdbs(run, shapes, assumptions)
    shapes = [replace(s, pdbs=c) if c else s for s, c in zip(shapes, covers, strict=True)]
    # Only a template says where a DaemonSet runs: its pods' affinity names their own node.
    seen = [row["has_template" if row["kind"] == "DaemonSet" else "spec_seen"] for row in rows]
    _note_unseen(shapes, seen, assumptions)
    _note_dedicated(rows, assumptions)
    note_priorities([shape for shape, read in zip(shapes, seen, strict=True) if read], assumptions)
    note_templates(run.warehouse, shapes, assumptions)
    return Shapes(shapes, seen, pdbs)


def _tolerating(taints: Iterable[Taint]) -> list[dict[str, str]]:
    """Where tolerations are unknown, a workload evidently had those for the nodes that ran it."""
    return [{"operator": "Equal", **taint._asdict()} for taint in sorted(taints)]


def daemon_templates(warehouse: Warehouse) -> list[PodShape]:
    shapes = []
    for manifest in manifests(warehouse, "DaemonSet"):
        metadata, template = manifest["metadata"], manifest.get("spec", {}).get("template", {})
        if not template.get("spec", {}).get("containers"):
            continue
        facts = pod_facts(template | {"metadata": template.get("metadata", {}) | {"name": ""}})
        cores, gpus = (round(facts[key] * 1000) for key in ("cpu_request_cores", "gpu_request"))
        shapes.append(
            PodShape(
                Workload(metadata.get("namespace") or "default", "DaemonSet", metadata["name"]),
                Resources(cores, facts["memory_request_bytes"], gpus),
                **{key: facts[key] for key in ("labels", "annotations", "tolerations")},
                constraints=facts["constraints"],
            )
        )
    return shapes


def _volume_zones(warehouse: Warehouse) -> dict[tuple[str, str], str | None]:
    """By claim. None for a volume that is known, and not confined to one zone."""
    by_volume, by_claim = {}, {}
    for volume in manifests(warehouse, "PersistentVolume"):
        spec = volume.get("spec", {})
        terms = spec.get("nodeAffinity", {}).get("required", {}).get("nodeSelectorTerms", [])
        rules = [rule for term in terms for rule in requirements(term)]
        rules += requirements({"matchLabels": volume["metadata"].get("labels")})
        zones = {
            zone
            for key, operator, values in rules
            if operator == "In" and key.rpartition("/")[2] in _ZONE_KEYS
            for zone in values
        }
        by_volume[volume["metadata"]["name"]] = only = min(zones) if len(zones) == 1 else None
        if claim := spec.get("claimRef"):
            by_claim[claim.get("namespace"), claim.get("name")] = only
    for claim in manifests(warehouse, "PersistentVolumeClaim"):
        if (name := claim.get("spec", {}).get("volumeName")) in by_volume:
            by_claim[claim["metadata"].get("namespace"), claim["metadata"]["name"]] = by_volume[
                name
            ]
    return by_claim


def _zones(warehouse: Warehouse, rows: Sequence[Row], assumptions: Assumptions) -> list[str | None]:
    """A claim whose volume is unknown is taken for a zonal disk, if it was seen in one zone."""
    known = _volume_zones(warehouse)
    # A generic ephemeral volume, which is named after its pod, is made anew wherever that goes.
    claims = [
        [
            (row["namespace"], claim)
            for claim in row["constraints"].get("claims") or ()
            if not str(claim).startswith(f"{row['pod']}-")
        ]
        for row in rows
    ]
    seen_in: dict[tuple[str, str], set[str]] = defaultdict(set)
    for row, own in zip(rows, claims, strict=True):
        for claim in own:
            seen_in[claim].update(node.zone for node in row["homes"] if node.zone)
    guessed = {c: min(zones) for c, zones in seen_in.items() if len(zones) == 1 and c not in known}
    if guessed:
        assumptions.note(
            f"The volumes of {plural(len(guessed), 'claim')} are unknown, so their pods stay in "
            "the zone where they ran."
        )
    zones = {**known, **guessed}
    return [next(filter(None, map(zones.get, own)), None) for own in claims]


def _pdbs(
    run: Run, shapes: Sequence[PodShape], assumptions: Assumptions
) -> tuple[list[Pdb], list[tuple[int, ...]]]:
    start, end = run.window.start, run.window.end
    budgets = [
        Budget(
            r["namespace"],
            r["name"],
            json.loads(r["spec"] or "null"),
            r["last_allowed"],
            r["statuses"],
        )
        for r in run.warehouse.rows("audit/budgets", start=start, end=end, history_end=end)
    ]
    if not budgets:
        return [], [()] * len(shapes)
    covers = covering_budgets([_for_selectors(shape) for shape in shapes], budgets)
    used = {number for cover in covers for number in cover}
    if idle := [f"{b.namespace}/{b.name}" for n, b in enumerate(budgets) if n not in used]:
        assumptions.note(
            f"No pod is known to be covered by PDB {listed(idle, 3)}. If one is, the replay "
            "evicts too freely: `hindsight snapshot` shows selectors and labels."
        )
    return list(map(_pdb, budgets)), covers


def _for_selectors(shape: PodShape) -> PodSpec:
    namespace, _, name = shape.workload
    return PodSpec(namespace, name, None, spelled_labels(shape.labels), {}, None, {}, False)


def _pdb(budget: Budget) -> Pdb:
    """With no spec, the most that its status ever allowed."""
    name, spec = f"{budget.namespace}/{budget.name}", budget.spec or {}
    if spec.keys() & {"minAvailable", "maxUnavailable"}:
        return Pdb(name, spec.get("minAvailable"), spec.get("maxUnavailable"))
    allowed = max((status[2] for status in budget.statuses), default=budget.last_allowed)
    return Pdb(name, max_unavailable=allowed)


def _note_unseen(
    shapes: Sequence[PodShape], seen: Sequence[bool], assumptions: Assumptions
) -> None:
    movable = [
        (shape, read)
        for shape, read in zip(shapes, seen, strict=True)
        if shape.workload.kind not in DAEMON_KINDS
    ]
    workloads = plural(len({shape.workload for shape, _ in movable}), "workload")
    if unread := {shape.workload for shape, read in movable if not read}:
        assumptions.constraints_unseen = True
        assumptions.note(
            f"For {len(unread):,} of {workloads}, the data does not show affinity, topology "
            "spread, host ports or priority, and may lack selectors, PDBs and do-not-disrupt "
            "annotations. Such constraints keep nodes, so savings are a ceiling. `hindsight "
            "snapshot` or `hindsight import manifests` shows them."
        )


def _note_dedicated(rows: Sequence[Row], assumptions: Assumptions) -> None:
    """A taint keeps others out. Only a selector, which history may not show, keeps a pod in."""
    dedicated, free = set[str](), set[str]()
    for row in rows:
        selects = row["constraints"].keys() & {"nodeSelector", "affinity"}
        if row["spec_seen"] or selects or row["kind"] in DAEMON_KINDS:
            continue
        for node in row["homes"]:
            fenced = any(taint.effect != "PreferNoSchedule" for taint in node.taints)
            (dedicated if fenced else free).add(f"{row['namespace']}/{row['name']}")
    if names := sorted(dedicated - free):
        assumptions.warn(
            f"{listed(names, 3)} ran on tainted nodes only, and no selector is known that keeps "
            "them there. The replay may move them to other nodes, and so overstate the saving. "
            "`hindsight snapshot` or `hindsight import manifests` shows selectors."
        )


def namespace_labels(warehouse: Warehouse) -> Mapping[str, Mapping[str, str]]:
    rows = warehouse.rows("replay/namespace_labels")
    return {row["namespace"]: json.loads(row["labels"]) or {} for row in rows}
