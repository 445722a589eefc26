"""Say which pods VPA cannot act on, so that a figure of 0 has its reason beside it."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import accumulate

from hindsight.analysis.replay.model import Inputs
from hindsight.analysis.replay.vpa.model import VpaObject, WorkloadFacts
from hindsight.analysis.replay.vpa_settings import VpaSettings
from hindsight.analysis.units import plural
from hindsight.analysis.workload import Workload
from hindsight.jobs.phrases import counted
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.replay.vpa.series import Sampled


def note_coverage(replayed: set[Workload], sampled: Sampled, assumptions: Assumptions) -> None:
    if replayed and not sampled.series:
        assumptions.warn(
            f"There is no usage for any of the {plural(len(replayed), 'workload')}, so all keep "
            "their requests. Add some with `hindsight pull` or `hindsight import usage`, under "
            "the same workload names as in table pods."
        )
    elif unsampled := replayed - sampled.series.keys():
        assumptions.note(
            f"Requests stay as they are for {counted(unsampled)} of {len(replayed):,}, for lack of "
            "usage."
        )


def note_untouched(
    inputs: Inputs,
    facts: Mapping[Workload, WorkloadFacts],
    wanted: Collection[VpaSettings],
    assumptions: Assumptions,
) -> None:
    running = sum(each.start <= inputs.start and bool(each.node) for each in inputs.replicas)
    if running and any(each.boost_factor or each.boost_millicores for each in wanted):
        assumptions.note(
            f"Only new pods are boosted, and not the {plural(running, 'pod')} already on a node at "
            "the window's start."
        )
    few = {
        workload
        for workload, most in _most_replicas(inputs).items()
        if (own := facts.get(workload))
        and own.timeline
        and any(most < _least_replicas(own.vpa, settings) for settings in wanted)
    }
    if few:
        assumptions.note(
            f"VPA updates no running pod of {counted(few)}, with fewer replicas than min-replicas. "
            "--set min-replicas=1 lifts that, unless a VPA object has its own."
        )


def _least_replicas(vpa: VpaObject | None, settings: VpaSettings) -> int:
    """0 where the rule holds nothing back."""
    mode = settings.update_mode or (vpa.mode if vpa else "Off")
    if mode in ("Off", "Initial") or (settings.skip_disruption_budget and "InPlace" in mode):
        return 0
    return (vpa and vpa.min_replicas) or settings.min_replicas


def _most_replicas(inputs: Inputs) -> dict[Workload, int]:
    changes: dict[Workload, list[tuple[int, int]]] = defaultdict(list)
    for each in inputs.replicas:
        changes[inputs.shapes[each.shape].workload] += (each.start, 1), (each.end or inputs.end, -1)
    return {
        workload: max(accumulate(change for _, change in sorted(own)))
        for workload, own in changes.items()
    }
