"""The VPA objects and checkpoints in `manifests`, matched to workloads."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from hindsight.analysis.vpa.buckets import Resource
from hindsight.analysis.vpa.checkpoint import load_status
from hindsight.analysis.vpa.policy import (
    Policy,
    as_list,
    as_mapping,
    parse_policy,
    resource_amounts,
)
from hindsight.analysis.vpa.recommender import States
from hindsight.analysis.workload import Workload
from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError
from hindsight.jobs.phrases import some_of
from hindsight.jobs.warehouse.database import Warehouse

UNKNOWN_KIND = "Unknown"
NO_POLICY = Policy()

LiveFigures = tuple[int | None, int | None, int | None]  # Lower bound, target, upper bound.


@dataclass(frozen=True)
class Autoscaler:
    name: str
    policies: Mapping[str, Policy]
    annotations: Mapping[str, Any]
    live: Mapping[tuple[str, Resource], LiveFigures]
    spec: Mapping[str, Any]
    entries: Mapping[str, Mapping[str, Any]]  # What each of `policies` was read from.

    def policy(self, container: str) -> Policy:
        """The container's own entry, else that of `*`; they are never blended."""
        policy = self.policies.get(container) or self.policies.get("*", NO_POLICY)
        asked = self.annotations.get(f"vpa-post-processor.kubernetes.io/{container}_integerCPU")
        return replace(policy, whole_cores=True) if asked in ("true", True) else policy


@dataclass
class VpaObjects:
    # Every stored workload, with the times of its first and last sample if it has any.
    workloads: dict[Workload, tuple[int | None, int | None]]
    autoscalers: dict[Workload, Autoscaler] = field(default_factory=dict)
    checkpoints: dict[tuple[Workload, str], States] = field(default_factory=dict)

    def known(self) -> set[Workload]:
        return self.workloads.keys() | {workload for workload, _ in self.checkpoints}

    def policy(self, workload: Workload, container: str) -> Policy:
        autoscaler = self.autoscalers.get(workload)
        return autoscaler.policy(container) if autoscaler else NO_POLICY


def read_objects(warehouse: Warehouse, *, with_checkpoints: bool) -> VpaObjects:
    spans = warehouse.execute("recommend/workloads").fetchall()
    objects = VpaObjects({Workload(*row[:3]): row[3:] for row in spans})
    kinds: dict[tuple[str, str], list[str]] = defaultdict(list)
    for workload in objects.workloads:
        kinds[workload.namespace, workload.name].append(workload.kind)
    stored: dict[str, list[_Stored]] = defaultdict(list)
    for kind, namespace, name, text in warehouse.execute("recommend/vpa_objects").fetchall():
        stored[kind].append(_Stored(namespace, name, json.loads(text)))
    targets = _add_autoscalers(objects, stored["VerticalPodAutoscaler"], kinds)
    if with_checkpoints:
        _add_checkpoints(objects, stored["VerticalPodAutoscalerCheckpoint"], targets, kinds)
    known = objects.known()
    if strays := [w for w, vpa in objects.autoscalers.items() if vpa.policies and w not in known]:
        log.warning(
            f"Some VPA objects' policies apply to nothing, because no such workload is stored: "
            f"{some_of(strays)}. Check their namespace and targetRef."
        )
    return objects


class _Stored(NamedTuple):
    namespace: str
    name: str
    manifest: Mapping[str, Any]

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    def part(self, *path: str) -> Mapping[str, Any]:
        part = self.manifest
        for name in path:
            part = as_mapping(part.get(name), name)
        return part


def _add_autoscalers(
    objects: VpaObjects, stored: Sequence[_Stored], kinds: Mapping[tuple[str, str], list[str]]
) -> dict[tuple[str, str], Workload]:
    """Gives the target of each VPA, by its namespace and name."""
    targets, aimless, outranked = {}, [], []
    for vpa in stored:
        try:
            target, autoscaler = vpa.part("spec", "targetRef"), _autoscaler(vpa)
        except ValueError as error:
            raise InputError(
                f"the VerticalPodAutoscaler {vpa} is malformed: {error}. Correct it, and bring it "
                "in again with `hindsight import manifests`."
            ) from None
        if not (target.get("kind") and target.get("name")):
            aimless.append(vpa)
            continue
        workload = Workload(vpa.namespace, str(target["kind"]), str(target["name"]))
        if kinds.get((workload.namespace, workload.name)) == [UNKNOWN_KIND]:
            workload = workload._replace(kind=UNKNOWN_KIND)
        targets[vpa.namespace, vpa.name] = workload
        if objects.autoscalers.setdefault(workload, autoscaler) is not autoscaler:
            outranked.append(vpa)
    if aimless:
        log.warning(
            f"These VPA objects are ignored, because their spec.targetRef lacks a kind or a name: "
            f"{some_of(aimless)}. Add it, and import them again."
        )
    if outranked:
        log.warning(
            f"These VPA objects are ignored, because an older one, or one earlier by name, targets "
            f"the same workload: {some_of(outranked)}. Keep one for each workload."
        )
    return targets


def _autoscaler(vpa: _Stored) -> Autoscaler:
    chosen: dict[str, Mapping[str, Any]] = {}
    entries = vpa.part("spec", "resourcePolicy").get("containerPolicies")
    for item in as_list(entries, "containerPolicies"):
        entry = as_mapping(item, "each of containerPolicies")
        if not (name := str(entry.get("containerName") or "")):
            raise ValueError("an entry of containerPolicies has no containerName; '*' means all")
        if name == "*" or name not in chosen:  # As in VPA: the last `*`, but the first by name.
            chosen[name] = entry
    policies = {name: parse_policy(entry) for name, entry in chosen.items()}
    live: dict[tuple[str, Resource], LiveFigures] = {}
    entries = vpa.part("status", "recommendation").get("containerRecommendations")
    for item in as_list(entries, "containerRecommendations"):
        entry = as_mapping(item, "each of containerRecommendations")
        lower, target, upper = (
            resource_amounts(entry.get(name), name)
            for name in ("lowerBound", "target", "upperBound")
        )
        for resource, value in target.items():
            key = str(entry.get("containerName")), resource
            live[key] = lower.get(resource), value, upper.get(resource)
    annotations = vpa.part("metadata", "annotations")
    return Autoscaler(vpa.name, policies, annotations, live, vpa.part("spec"), chosen)


def _add_checkpoints(
    objects: VpaObjects,
    stored: Sequence[_Stored],
    targets: Mapping[tuple[str, str], Workload],
    kinds: Mapping[tuple[str, str], list[str]],
) -> None:
    refused, unplaced = [], []
    for checkpoint in stored:
        try:
            spec, state = checkpoint.part("spec"), load_status(checkpoint.part("status"))
            if not (spec.get("vpaObjectName") and spec.get("containerName")):
                raise ValueError("its spec lacks vpaObjectName or containerName")
        except ValueError as error:
            refused.append(f"{checkpoint} ({error})")
            continue
        named = checkpoint.namespace, str(spec["vpaObjectName"])
        if not (workload := targets.get(named)):
            candidates = kinds.get(named, [])
            workload = Workload(
                named[0], candidates[0] if len(candidates) == 1 else UNKNOWN_KIND, named[1]
            )
            if len(candidates) != 1:
                unplaced.append("/".join(named))
        key = workload, str(spec["containerName"])
        if key not in objects.checkpoints or state.last_us > objects.checkpoints[key].last_us:
            objects.checkpoints[key] = state
    if refused:
        log.warning(
            f"These checkpoints are ignored, as VPA would ignore them: {some_of(refused)}. "
            "Save them again with `kubectl get verticalpodautoscalercheckpoints -A -o json`."
        )
    if unplaced:
        log.warning(
            f"The checkpoints of {some_of(unplaced)} match no VPA object and no single stored "
            f"workload, so they are listed under their vpaObjectName, with kind {UNKNOWN_KIND}. "
            "Import the VPA objects too, to place them."
        )
