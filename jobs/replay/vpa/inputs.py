"""Add to a replay's inputs all that VPA, HPAs and right-sizing need."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from hindsight.analysis.replay.model import Inputs
from hindsight.analysis.replay.vpa.model import (
    MEMORY,
    LimitRange,
    Oom,
    PodContainers,
    VpaInputs,
    VpaObject,
    WorkloadFacts,
)
from hindsight.analysis.replay.vpa_settings import VpaSettings
from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.analysis.workload import Workload
from hindsight.jobs.recommend.objects import VpaObjects, read_objects
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.replay.history import History
from hindsight.jobs.replay.vpa.containers import read_containers
from hindsight.jobs.replay.vpa.hpas import read_hpas, read_scaling, with_unknown_metrics
from hindsight.jobs.replay.vpa.limit_ranges import read_limit_ranges
from hindsight.jobs.replay.vpa.notes import note_coverage, note_untouched
from hindsight.jobs.replay.vpa.objects import vpa_object
from hindsight.jobs.replay.vpa.rollout import Rollout, read_rollouts
from hindsight.jobs.replay.vpa.series import Sampled, read_series
from hindsight.jobs.replay.vpa.timelines import read_timelines
from hindsight.jobs.replay.vpa.usage import Key, UsageReader
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.runs import Run


def with_vpa_inputs(
    run: Run,
    history: History,
    recommender: RecommenderFlags,
    settings: RecommendSettings,
    wanted: Collection[VpaSettings],
) -> History:
    """Reads only what the `wanted` scenarios need. Notes go to `history.assumptions`."""
    warehouse, inputs, assumptions = run.warehouse, history.inputs, history.assumptions
    window, replayed = range(inputs.start, inputs.end), _replayed(inputs)
    sampled = read_series(warehouse, window.start, window.stop, replayed)
    objects = read_objects(warehouse, with_checkpoints=not settings.ignore_checkpoints)
    vpas = _vpa_objects(objects, sampled, replayed)
    hpas = read_hpas(warehouse, window, sampled.series)
    timelines, rollouts, blind = {}, {}, with_unknown_metrics(hpas)
    if sampled.series and any(_recommends(each, vpas.values()) for each in wanted):
        timelines = read_timelines(
            warehouse, window, recommender, settings, objects, sampled, assumptions
        )
    if sampled.series and any(each.right_sized for each in wanted):
        rollouts = read_rollouts(run, recommender, settings, objects, sampled, blind, assumptions)

    reader = UsageReader(warehouse, window, sampled.series, assumptions)
    usage = reader.samples({(w, s.container) for w, own in sampled.series.items() for s in own})
    containers = read_containers(warehouse, window, inputs.shapes, usage, assumptions)
    limit_ranges = read_limit_ranges(warehouse, window.start, window.stop)
    peaks = reader.peaks(_memory_limited(inputs, containers, rollouts, limit_ranges))
    scaling = read_scaling(hpas, reader, rollouts, assumptions)
    ooms = _ooms(warehouse, window)
    facts = {
        workload: WorkloadFacts(
            vpas.get(workload),
            timelines.get(workload),
            tuple(rollouts.get(workload, Rollout()).containers.values()),
            scaling.get(workload),
            usage.get(workload, {}),
            peaks.get(workload, {}),
            ooms.get(workload, ()),
        )
        for workload in sorted(sampled.series.keys() | vpas.keys())
    }
    note_coverage(replayed, sampled, assumptions)
    note_untouched(inputs, facts, wanted, assumptions)
    return replace(history, inputs=replace(inputs, vpa=VpaInputs(facts, containers, limit_ranges)))


def _replayed(inputs: Inputs) -> set[Workload]:
    """Static pods are the kubelet's, and no controller can resize them."""
    shapes = {replica.shape for replica in inputs.replicas}
    shapes.update(daemon_set.shape for daemon_set in inputs.daemon_sets)
    workloads = {inputs.shapes[shape].workload for shape in shapes}
    return {workload for workload in workloads if workload.kind != "Node"}


def _vpa_objects(
    objects: VpaObjects, sampled: Sampled, replayed: Collection[Workload]
) -> dict[Workload, VpaObject]:
    return {
        workload: vpa_object(target, autoscaler)
        for target, autoscaler in objects.autoscalers.items()
        if (workload := sampled.replayed_as.get(target, Workload(*target))) in replayed
    }


def _recommends(settings: VpaSettings, vpas: Collection[VpaObject]) -> bool:
    modes = [settings.update_mode] if settings.update_mode else [vpa.mode for vpa in vpas]
    return any(mode != "Off" for mode in modes)


def _memory_limited(
    inputs: Inputs,
    containers: Mapping[int, PodContainers],
    rollouts: Mapping[Workload, Rollout],
    limit_ranges: Mapping[str, LimitRange],
) -> set[Key]:
    sized = [(inputs.shapes[shape].workload, pod.containers) for shape, pod in containers.items()]
    sized += [(workload, tuple(own.containers.values())) for workload, own in rollouts.items()]
    return {
        (workload, container.name)
        for workload, own in sized
        for container in own
        if container.limits[MEMORY]
        or limit_ranges.get(workload.namespace, LimitRange()).default_limit[MEMORY]
    }


def _ooms(warehouse: Warehouse, window: range) -> dict[Workload, list[Oom]]:
    rows = warehouse.execute("replay_vpa/ooms", start_us=window.start, end_us=window.stop)
    ooms = defaultdict(list)
    for row in rows.fetchall():
        ooms[Workload(*row[:3])].append(Oom(*row[3:]))
    return ooms
