"""The long-running containers of the window, grouped by workload, each with its size today."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from hindsight.analysis.advice.model import RESOURCES
from hindsight.analysis.units import DAY_US, HOUR_US
from hindsight.analysis.vpa.pod_parts import parts_by_resource
from hindsight.analysis.vpa.policy import resource_amounts
from hindsight.analysis.workload import Workload
from hindsight.jobs.recommend.pod_sizes import PodSize, read_pod_sizes
from hindsight.jobs.warehouse.database import Warehouse

JOB_KINDS = ("CronJob", "Job")
# How long a workload may go unseen and still be there. A service may scale to zero for a night.
_PATIENCE_US = {"CronJob": 8 * DAY_US, "Job": HOUR_US, "Pod": HOUR_US}


@dataclass
class Container:
    """CPU is in millicores and memory in bytes, by resource."""

    id: int
    workload: Workload
    name: str
    team: str
    role: str
    declared: bool  # Whether its spec is known, so that a missing request is known to be unset.
    requests: dict[str, int | None]
    limits: dict[str, int | None]
    init_requests: dict[str, int]  # Of its pod's largest init container.
    inits_guaranteed: bool
    last_seen_us: int
    oom_kills: int
    last_kill: datetime | None
    process_kills: int
    killed_at_limit: int
    killed_at_request: int
    peak_rss: int | None
    throttled_share: float | None
    pruned_peak: int | None
    ended: bool = field(default=False, init=False)

    @property
    def key(self) -> tuple[str, ...]:
        return *self.workload, self.name

    def __str__(self) -> str:
        return f"{self.workload.title}/{self.name}"


def read_containers(warehouse: Warehouse, start_us: int, end_us: int) -> list[Container]:
    """By id. Leaves the TEMP table `advice_members`, and needs `workload_teams`."""
    warehouse.execute("recommend/borrowed_workloads")
    warehouse.execute("advice/members", start_us=start_us, end_us=end_us)
    rows = warehouse.rows("advice/containers", start_us=start_us, end_us=end_us)
    containers = [_container(row) for row in rows]
    templates = {row[:4]: row[4:] for row in warehouse.execute("advice/templates").fetchall()}
    for container in containers:
        if not container.declared and (template := templates.get(container.key)):
            _declare(container, *template)
    if unknown := [c for c in containers if not c.declared and None in c.requests.values()]:
        sizes = read_pod_sizes(warehouse, start_us, end_us, newest_only=True)
        for container in unknown:
            for size in sizes.get(container.workload, ()):
                _take_from_pod(container, size)
    return containers


def _take_from_pod(container: Container, size: PodSize) -> None:
    """A pod's request tells that of its only container."""
    for name, parts in parts_by_resource(size.requests, size.members, {}).items():
        if not container.requests[name] and not parts.guessed:
            container.requests[name] = parts.apps.get(container.name) or None


def _container(row: dict[str, Any]) -> Container:
    def by_resource(column: str) -> dict[str, Any]:
        return {name: row.pop(column.format(name)) or None for name in RESOURCES}

    return Container(
        id=row.pop("container_id"),
        workload=Workload(row.pop("namespace"), row.pop("workload_kind"), row.pop("workload")),
        name=row.pop("container"),
        requests=by_resource("{}_request"),
        limits=by_resource("{}_limit"),
        init_requests={name: amount or 0 for name, amount in by_resource("init_{}").items()},
        **row,
    )


def _declare(container: Container, role: str, resources: str) -> None:
    """Samples state no limits or role, but the workload's manifest does."""
    stated = json.loads(resources)
    limits = resource_amounts(stated.get("limits"), "limits")
    requests = limits | resource_amounts(stated.get("requests"), "requests")
    container.role, container.declared = role, True
    for name in ("cpu", "memory"):
        container.limits[name] = limits.get(name) or None
        container.requests[name] = container.requests[name] or requests.get(name) or None


def by_workload(containers: list[Container], now_us: int) -> dict[Workload, list[Container]]:
    """Also marks those that have ended: with their workload, or by leaving its pods."""
    grouped: dict[Workload, list[Container]] = defaultdict(list)
    for container in containers:
        if container.role != "init":
            grouped[container.workload].append(container)
    for workload, members in grouped.items():
        last_us = min(now_us, max(member.last_seen_us for member in members))
        gone = last_us < now_us - _PATIENCE_US.get(workload.kind, DAY_US)
        for member in members:
            member.ended = gone or member.last_seen_us < last_us - HOUR_US
    return grouped
