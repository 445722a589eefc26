"""The HPAs that scale on utilization, with the load that they saw."""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from hindsight.analysis.replay.vpa.model import Hpa, UtilizationTarget
from hindsight.analysis.vpa.buckets import RESOURCES
from hindsight.analysis.workload import Workload
from hindsight.jobs.phrases import counted
from hindsight.jobs.recommend import hpas as stored
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.replay.vpa.rollout import Rollout
from hindsight.jobs.replay.vpa.usage import UsageReader
from hindsight.jobs.warehouse.database import Warehouse

_NO_MAXIMUM = 10_000


def read_hpas(
    warehouse: Warehouse, window: range, workloads: Collection[Workload]
) -> dict[Workload, stored.Hpa]:
    found = stored.read_hpas(warehouse, window.start, window.stop, workloads)
    return {Workload(*name): hpa for name, hpa in found.items()}


def with_unknown_metrics(hpas: Mapping[Workload, stored.Hpa]) -> set[Workload]:
    return {workload for workload, hpa in hpas.items() if not (hpa.targets or hpa.other_metrics)}


def read_scaling(
    found: Mapping[Workload, stored.Hpa],
    usage: UsageReader,
    rollouts: Mapping[Workload, Rollout],
    assumptions: Assumptions,
) -> dict[Workload, Hpa]:
    hpas = {workload: hpa for workload, hpa in found.items() if hpa.targets}
    scaling = {}
    for workload, times, totals in usage.totals(hpas):
        hpa, rollout = hpas[workload], rollouts.get(workload, Rollout())
        targets = tuple(_target(target, rollout) for target in hpa.targets)
        loads = np.column_stack([_load(target, totals) for target in targets])
        most = hpa.max_replicas or _NO_MAXIMUM
        scaling[workload] = Hpa(hpa.min_replicas, most, targets, times, loads)
    if unbounded := {workload for workload in scaling if not hpas[workload].max_replicas}:
        assumptions.note(
            f"The HPA's maxReplicas is unknown for {counted(unbounded)}; none applies."
        )
    if mixed := {workload for workload in scaling if hpas[workload].other_metrics}:
        assumptions.note(
            f"The HPAs of {counted(mixed)} also scale on metrics other than utilization, which are "
            "not known. Those could keep replicas that a larger request removes in the replay."
        )
    if tuned := {workload for workload in scaling if hpas[workload].has_behavior}:
        assumptions.note(
            f"The HPAs of {counted(tuned)} have a `behavior` of their own. The replicas that new "
            "requests add or remove come at once, and go after five minutes, whatever it says."
        )
    if blind := with_unknown_metrics(found):
        assumptions.warn(
            f"The HPAs' metrics are unknown for {counted(blind)}, so their replicas are history's. "
            "Right-sizing does not shrink their CPU requests; VPA does, and new replicas may eat "
            "what that saves. Give the HPAs with `hindsight import manifests`."
        )
    return scaling


def _target(target: stored.UtilizationTarget, rollout: Rollout) -> UtilizationTarget:
    resource = RESOURCES.index(target.resource)
    moved = [
        percent / 100
        for (container, own), percent in rollout.hpa_percents.items()
        if own == resource and target.container in (None, container)
    ]
    return UtilizationTarget(
        resource, target.percent / 100, target.container, min(moved, default=None)
    )


def _load(
    target: UtilizationTarget, totals: Mapping[str, NDArray[np.float64]]
) -> NDArray[np.float64]:
    """NaN where no container that counts has a sample."""
    loads = np.array([own[:, target.resource] for own in totals.values()])
    loads = loads[[target.container in (None, name) for name in totals]]
    return np.where(np.isnan(loads).all(axis=0), np.nan, np.nansum(loads, axis=0))
