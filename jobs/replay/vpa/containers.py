"""The containers of each pod shape, with requests that add up to the shape's."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hindsight.analysis.replay.model import PodShape
from hindsight.analysis.replay.vpa.model import CPU, MEMORY, Container, PodContainers, Usage
from hindsight.analysis.vpa.buckets import Resource
from hindsight.analysis.vpa.pod_parts import Member, parts_by_resource
from hindsight.analysis.vpa.policy import resource_amounts
from hindsight.analysis.workload import Workload
from hindsight.jobs.phrases import counted
from hindsight.jobs.recommend.pod_sizes import PodSize, read_pod_sizes
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.replay.vpa.series import Name
from hindsight.jobs.warehouse.database import Warehouse

Specs = Mapping[str, Mapping[str, Any]]  # A pod template's containers, by name.


def read_containers(
    warehouse: Warehouse,
    window: range,
    shapes: Sequence[PodShape],
    usage: Mapping[Workload, Mapping[str, Usage]],
    assumptions: Assumptions,
) -> dict[int, PodContainers]:
    sizes: dict[Name, list[PodSize]] = {}
    sizes.update(read_pod_sizes(warehouse, window.start, window.stop, newest_only=False).items())
    templates = _templates(warehouse)
    found, guessed, unlimited = {}, set(), set()
    for place, shape in enumerate(shapes):
        workload, requests = shape.workload, shape.requests[:2]
        specs = templates.get(workload, {})
        members = [_filled(m, specs) for m in _members(sizes.get(workload, ()), requests, specs)]
        if not (apps := [member for member in members if member.role == "app"]):
            continue
        weights = _mean_usage(usage.get(workload, {})) if len(apps) > 1 else {}
        cpu, memory = parts_by_resource(requests, members, weights).values()
        containers = (
            _container(app, (cpu.apps[app.name] or 0, memory.apps[app.name] or 0), specs)
            for app in apps
        )
        beside, floor = (cpu.beside, memory.beside), (cpu.floor, memory.floor)
        pod = PodContainers(tuple(containers), beside, floor, all(app.declared for app in apps))
        found[place] = _with_sidecars(pod, members)
        if workload in usage and (cpu.guessed or memory.guessed):
            guessed.add(workload)
        if workload in usage and not pod.limits_known:
            unlimited.add(workload)
    _note(guessed, unlimited, assumptions)
    return found


def _with_sidecars(pod: PodContainers, members: Sequence[Member]) -> PodContainers:
    """Take each out of what stands beside the app containers, if the pod's request covers it."""
    for member in (each for each in members if each.role == "sidecar"):
        cpu, memory = member.cpu_request or 0, member.memory_request or 0
        rest = pod.beside[CPU] - cpu, pod.beside[MEMORY] - memory
        if min(rest) >= 0:
            sidecar = _container(member, (cpu, memory), {})._replace(sidecar=True)
            pod = pod._replace(containers=(*pod.containers, sidecar), beside=rest)
    return pod


def _templates(warehouse: Warehouse) -> dict[Name, Specs]:
    rows = warehouse.execute("audit/pod_templates").fetchall()
    return {
        row[:3]: {spec.get("name"): spec for spec in json.loads(row[3])["spec"]["containers"] or ()}
        for row in rows
    }


def _members(sizes: Sequence[PodSize], requests: tuple[int, ...], specs: Specs) -> list[Member]:
    """Those of a pod of this size, or else of the newest, or else of the template."""
    known = [size for size in reversed(sizes) if size.members]
    if known:
        return next((size for size in known if size.requests == requests), known[0]).members
    return [Member(name, "app") for name in specs]


def _filled(member: Member, specs: Specs) -> Member:
    """Samples show no limits, and may show no requests. The workload's template does."""
    if member.declared or member.name not in specs:
        return member
    resources = specs[member.name].get("resources") or {}
    limits = resource_amounts(resources.get("limits"), "limits")
    requests = limits | resource_amounts(resources.get("requests"), "requests")
    return member._replace(
        declared=True,
        cpu_request=requests.get("cpu") if member.cpu_request is None else member.cpu_request,
        memory_request=(
            requests.get("memory") if member.memory_request is None else member.memory_request
        ),
        cpu_limit=limits.get("cpu"),
        memory_limit=limits.get("memory"),
    )


def _mean_usage(usage: Mapping[str, Usage]) -> dict[Resource, dict[str, float]]:
    return {
        "cpu": {n: float(np.nansum(u.millicores)) / len(u.times) for n, u in usage.items()},
        "memory": {n: float(np.nansum(u.memory_bytes)) / len(u.times) for n, u in usage.items()},
    }


def _container(member: Member, requests: tuple[int, int], specs: Specs) -> Container:
    cpu, memory = (
        max(limit, request) if limit else 0
        for limit, request in zip((member.cpu_limit, member.memory_limit), requests, strict=True)
    )
    policies = specs.get(member.name, {}).get("resizePolicy") or ()
    restarts = any(policy.get("restartPolicy") == "RestartContainer" for policy in policies)
    return Container(member.name, requests, (cpu, memory), restarts)


def _note(guessed: set[Workload], unlimited: set[Workload], assumptions: Assumptions) -> None:
    if guessed:
        assumptions.note(
            f"In {counted(guessed)}, the containers' requests are unknown or exceed their pod's. "
            "The pod's request is shared among them, by their usage or their requests."
        )
    if unlimited:
        assumptions.note(
            f"The limits of {counted(unlimited)} are unknown and taken as not set, so likely OOM "
            "kills there are unknown. `hindsight import containers` or `manifests` shows them."
        )
