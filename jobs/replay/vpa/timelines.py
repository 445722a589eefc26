"""What VPA's status would have said of each workload, all through the window."""

import math
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from hindsight.analysis.replay.vpa.model import NO_AMOUNT, Timeline
from hindsight.analysis.units import MINUTE_US, plural
from hindsight.analysis.vpa.buckets import RESOURCES
from hindsight.analysis.vpa.estimate import KINDS
from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.analysis.workload import Workload
from hindsight.jobs.recommend.caveats import SPARSE_US
from hindsight.jobs.recommend.flag_texts import unlike_the_clusters
from hindsight.jobs.recommend.objects import VpaObjects
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.recommend.walk import Walk, walk
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.replay.vpa.series import Sampled
from hindsight.jobs.warehouse.database import Warehouse

_MOST_READINGS = 1_500_000  # Of one container at one moment; each takes 48 bytes.
_ROUND_MINUTES = (1, 2, 5, 10, 15, 30, 60)


def read_timelines(
    warehouse: Warehouse,
    window: range,
    flags: RecommenderFlags,
    settings: RecommendSettings,
    objects: VpaObjects,
    sampled: Sampled,
    assumptions: Assumptions,
) -> dict[Workload, Timeline]:
    """Each step is `recommend --end` at its time: a sample that starts then is still to come."""
    times = np.arange(window.start, window.stop, _step_us(window, sampled, assumptions))
    walked = walk(warehouse, flags, settings, times - 1, objects=objects)
    _note_history(walked, settings, assumptions)
    if difference := unlike_the_clusters(warehouse, flags):
        assumptions.note(difference)
    amounts = _amounts(walked)
    places = defaultdict(list)
    for place, container in enumerate(walked.containers):
        if workload := sampled.replayed_as.get(container.workload):
            places[workload].append(place)
    timelines = {}
    for workload, own in places.items():  # A workload's containers are adjacent.
        steps = amounts[own[0] : own[-1] + 1].swapaxes(0, 1)
        if (steps != NO_AMOUNT).any():
            changes = np.append(True, (steps[1:] != steps[:-1]).any(axis=(1, 2, 3)))
            kept = slice(None) if changes.all() else changes
            names = tuple(walked.containers[place].name for place in own)
            timelines[workload] = Timeline(names, times[kept], steps[kept])
    return timelines


def _step_us(window: range, sampled: Sampled, assumptions: Assumptions) -> int:
    count = sum(len({each.container for each in own}) for own in sampled.series.values())
    needed = len(window) / MINUTE_US * count / _MOST_READINGS
    minutes = next((step for step in _ROUND_MINUTES if step >= needed), math.ceil(needed / 60) * 60)
    if minutes > 1:
        assumptions.note(
            f"VPA's recommendations are renewed every {minutes} minutes here, and not every "
            "minute, to bound memory. Updates come up to that much later, and may be fewer."
        )
    return minutes * MINUTE_US


def _amounts(walked: Walk) -> NDArray[np.int64]:
    """By container, step, resource and kind."""
    amounts = np.empty((*walked.timeline.readings.T.shape, len(RESOURCES), len(KINDS)), np.int64)
    for index, resource in enumerate(RESOURCES):
        # VPA would give its floor to a resource without samples; here that means missing data.
        has_samples = walked.timeline.sampled(resource)
        for place, kind in enumerate(KINDS):
            figures = np.where(has_samples, walked.timeline.figures(resource, kind), NO_AMOUNT)
            amounts[:, :, index, place] = figures.T
    return amounts


def _note_history(walked: Walk, settings: RecommendSettings, assumptions: Assumptions) -> None:
    if not walked.timeline.readings["known"][0].any():
        assumptions.note(
            "No usage is stored from before the window, so VPA starts cold, and its first targets "
            "rest on minutes. For a VPA that has been running, give a --start some days later."
        )
    sparse = {track[:3] for track in walked.roster.tracks if track.step_us >= SPARSE_US}
    if sparse and not settings.hold_samples:
        assumptions.note(
            f"The samples of {plural(len(sparse), 'workload')} are more than a minute apart, which "
            "widens VPA's bounds, so that it updates less. --hold-samples corrects that."
        )
