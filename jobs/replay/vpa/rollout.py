"""The requests that one rollout would set: the advice, or VPA's last targets if there is none."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from hindsight.analysis.replay.vpa.model import Amounts, Container
from hindsight.analysis.units import plural, to_micros
from hindsight.analysis.vpa.buckets import RESOURCES
from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.analysis.workload import Workload
from hindsight.jobs.recommend.objects import VpaObjects
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.recommend.walk import walk
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.replay.vpa.series import Name, Sampled
from hindsight.jobs.warehouse.runs import Run


@dataclass
class Rollout:
    containers: dict[str, Container] = field(default_factory=dict)
    # The HPA's new targets, by container and resource.
    hpa_percents: dict[tuple[str, int], float] = field(default_factory=dict)


def read_rollouts(
    run: Run,
    flags: RecommenderFlags,
    settings: RecommendSettings,
    objects: VpaObjects,
    sampled: Sampled,
    blind: Collection[Workload],
    assumptions: Assumptions,
) -> dict[Workload, Rollout]:
    """`blind` workloads have an HPA whose answer to a new CPU request cannot be replayed."""
    rollouts: dict[Workload, Rollout] = defaultdict(Rollout)
    advice = run.warehouse.rows("replay_vpa/advice", run_id=run.run_id, end=run.window.end)
    for row in advice:
        owner = row["namespace"], row["workload_kind"], row["workload"]
        if workload := sampled.replayed_as.get(owner):
            name, rollout = row["container"], rollouts[workload]
            rollout.containers[name] = Container(name, tuple(row["requests"]), tuple(row["limits"]))
            rollout.hpa_percents |= {(name, r): p for r, p in enumerate(row["hpa_percents"]) if p}
    for owner, name, (cpu, memory) in () if advice else _targets(run, flags, settings, objects):
        if (workload := sampled.replayed_as.get(owner)) and (cpu or memory):
            requests = 0 if workload in blind else cpu, memory
            rollouts[workload].containers[name] = Container(name, requests)
    if count := sum(len(each.containers) for each in rollouts.values()):
        source = "the advice" if advice else "VPA's targets, for lack of advice,"
        assumptions.note(
            f"Right-sized requests are {source} for {plural(count, 'container')}; any others stay. "
            "They are set at the window's start but rest on the usage up to its end, which "
            "flatters them."
        )
    return dict(rollouts)


def _targets(
    run: Run, flags: RecommenderFlags, settings: RecommendSettings, objects: VpaObjects
) -> Iterator[tuple[Name, str, Amounts]]:
    """This run's recommendations. One that has made none gets them from all stored history."""
    if rows := run.warehouse.execute("replay_vpa/targets", run_id=run.run_id).fetchall():
        yield from ((row[:3], row[3], row[4:]) for row in rows)
        return
    walked = walk(run.warehouse, flags, settings, [to_micros(run.window.end) - 1], objects=objects)
    timeline = walked.timeline
    cpu, memory = (
        np.where(timeline.sampled(resource), timeline.figures(resource, "target"), 0)[0].tolist()
        for resource in RESOURCES
    )
    for container, targets in zip(walked.containers, zip(cpu, memory, strict=True), strict=True):
        yield container.workload, container.name, targets
