"""Walk the recommender through stored history, and note what it said at each of many moments."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from hindsight.analysis.units import HOUR_US, MINUTE_US
from hindsight.analysis.vpa.buckets import RESOURCES
from hindsight.analysis.vpa.estimate import KINDS, percentile
from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.analysis.vpa.histogram import FOREVER, Records
from hindsight.analysis.vpa.skim import Skimmer
from hindsight.analysis.vpa.timeline import Timeline
from hindsight.analysis.vpa.walker import KEEPER, Walker
from hindsight.jobs.console import log
from hindsight.jobs.phrases import some_of
from hindsight.jobs.recommend.feeding import new_recommender
from hindsight.jobs.recommend.moment import Moment
from hindsight.jobs.recommend.objects import VpaObjects, read_objects
from hindsight.jobs.recommend.roster import Container, Roster, read_roster
from hindsight.jobs.recommend.samples import SampleSource
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.recommend.shards import Part, Shard, each_shard
from hindsight.jobs.tasks.workers import Workers
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.sample_scan import days

_MOST_SORTED_ROWS = 1_500_000
_Found = tuple[Records, NDArray[np.int16]]  # A walker's readings and buckets.


@dataclass(frozen=True)
class Walk:
    objects: VpaObjects
    roster: Roster
    timeline: Timeline  # Its containers are the roster's.

    @property
    def containers(self) -> list[Container]:
        return self.roster.containers


def walk(
    warehouse: Warehouse,
    flags: RecommenderFlags,
    settings: RecommendSettings,
    moments_us: Sequence[int] | NDArray[np.int64],
    *,
    percentiles: Collection[float] = (),
    start_us: int = 0,
    objects: VpaObjects | None = None,
    workers: Workers | None = None,
) -> Walk:
    """What `recommend --at` gives at each of one or more ascending moments.

    Events count from `start_us`. `percentiles` are kept besides those that the flags name.
    """
    moments = np.array(moments_us, np.int64)
    first_us, last = int(moments[0]), Moment(start_us, int(moments[-1]), chosen=True)
    objects = objects or read_objects(warehouse, with_checkpoints=not settings.ignore_checkpoints)
    objects = _without_later_checkpoints(objects, first_us)
    roster = read_roster(warehouse, flags, objects, last, None, first_us)
    own = {percentile(flags, resource, kind) for resource in RESOURCES for kind in KINDS}
    fractions = sorted(own.union(percentiles))
    task = partial(_walk_shard, flags, moments, fractions, last, settings.hold_samples)
    shards = each_shard(task, warehouse, roster, last, settings.hold_samples, workers)
    readings, buckets = _joined(shards, len(roster.containers))
    readings, buckets = readings.T, buckets.swapaxes(0, 1)
    sharing = _sharing_floor(warehouse, roster, moments, readings["known"])
    policies = [container.policy for container in roster.containers]
    timeline = Timeline(flags, moments, policies, fractions, buckets, readings, sharing)
    return Walk(objects, roster, timeline)


def _walk_shard(
    flags: RecommenderFlags,
    moments_us: NDArray[np.int64],
    fractions: Sequence[float],
    last: Moment,
    hold: bool,
    shard: Shard,
) -> _Found:
    roster, source = shard
    recommender = new_recommender(flags, roster)
    walker = Walker(
        recommender,
        np.array(roster.container_of_aggregate, np.int64),
        {place: c.checkpoint for place, c in enumerate(roster.containers) if c.checkpoint},
        _keepers(roster),
        moments_us,
        fractions,
        len(roster.containers),
    )
    if roster.containers:
        stretches = list(_stretches(roster, int(moments_us[0]), last, hold))
        _feed(walker, Skimmer(recommender, roster.routes), source, roster.ooms, stretches)
    return walker.readings, walker.buckets


def _joined(shards: Iterator[tuple[Part, _Found]], containers: int) -> _Found:
    part, found = next(shards)
    if len(part.containers) == containers:
        return found
    readings, buckets = (np.empty((containers, *each.shape[1:]), each.dtype) for each in found)
    for own, each in chain([(part, found)], shards):
        readings[own.containers], buckets[own.containers] = each
    return readings, buckets


def _without_later_checkpoints(objects: VpaObjects, first_us: int) -> VpaObjects:
    kept = {key: own for key, own in objects.checkpoints.items() if own.last_us[0] <= first_us}
    if later := objects.checkpoints.keys() - kept.keys():
        log.warning(
            f"Looking back, the checkpoints of {some_of(workload for workload, _ in later)} are "
            "left out, because they hold what was then the future. Stored samples stand in."
        )
    return replace(objects, checkpoints=kept)


def _keepers(roster: Roster) -> Records:
    """An aggregate that has only OOM kills goes at the first whole hour after its last pod."""
    ends_us = [(track.pod_gone and track.pod_end_us) or FOREVER for track in roster.tracks]
    keepers = np.empty(len(ends_us), KEEPER)
    keepers["aggregate"] = roster.aggregate_of_track
    keepers["first_us"] = [track.first_us for track in roster.tracks]
    keepers["dropped_us"] = -(-np.array(ends_us, np.int64) // HOUR_US) * HOUR_US
    return keepers


def _stretches(
    roster: Roster, first_now_us: int, last: Moment, hold: bool
) -> Iterator[tuple[int, int]]:
    """Days; or parts of a day, where too many samples would have to be sorted at once."""
    spans = [(track.first_us, track.last_us, track.step_us) for track in roster.tracks]
    firsts, lasts, steps = np.array(spans, np.int64).reshape(-1, 3).T
    steps = np.minimum(steps, MINUTE_US) if hold else steps
    begin_us = min(max(int(firsts.min(initial=FOREVER)), last.start_us), first_now_us)
    for start, end in days(begin_us, last.now_us + 1):
        rows = (np.maximum(np.minimum(lasts, end) - np.maximum(firsts, start), 0) // steps).sum()
        parts = min(int(rows) // _MOST_SORTED_ROWS + 1, 48)
        yield from pairwise(start + (end - start) * part // parts for part in range(parts + 1))


def _feed(
    walker: Walker,
    skimmer: Skimmer,
    source: SampleSource,
    ooms: Records,
    stretches: Sequence[tuple[int, int]],
) -> None:
    with source.reading("Recommending through history", len(stretches)) as advance:
        for start, end in stretches:
            first, last = np.searchsorted(ooms["time_us"], (start, end))
            events = skimmer.events(start, source.scan(start, end), ooms[first:last])
            walker.advance(start, end, events, skimmer.seen["first_us"])
            advance(1)


def _sharing_floor(
    warehouse: Warehouse, roster: Roster, moments_us: NDArray[np.int64], known: NDArray[np.bool_]
) -> NDArray[np.int16]:
    """VPA also shares the floor with a live pod's container that has no samples yet."""
    places = {
        (track.namespace, track.pod, track.container): roster.container_of_aggregate[aggregate]
        for track, aggregate in zip(roster.tracks, roster.aggregate_of_track, strict=True)
    }
    window = {"start_us": int(moments_us[0]), "end_us": int(moments_us[-1]) + 1}
    present = known.T.copy()
    for row in warehouse.execute("recommend/declared", **window).fetchall():
        if (place := places.get(row[:3])) is not None:
            present[place, slice(*moments_us.searchsorted(row[3:]))] = True
    members = defaultdict(list)
    for place, container in enumerate(roster.containers):
        if not container.policy.off:
            members[container.workload].append(place)
    sharing = np.zeros(present.shape, np.int16)
    for own in members.values():
        sharing[own] = present[own].sum(axis=0)
    return sharing.T
