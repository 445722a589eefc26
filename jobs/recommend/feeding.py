"""Run stored history through the recommender."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindsight.analysis.units import HOUR_US, MINUTE_US
from hindsight.analysis.vpa.estimate import KINDS, percentile
from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.analysis.vpa.histogram import FOREVER, NEVER, Records, near_ties
from hindsight.analysis.vpa.recommender import Recommender, States
from hindsight.analysis.vpa.skim import Batch, Skimmer
from hindsight.analysis.workload import Workload
from hindsight.jobs.recommend.moment import Moment
from hindsight.jobs.recommend.objects import VpaObjects
from hindsight.jobs.recommend.roster import Roster, read_roster
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.recommend.shards import Part, Shard, each_shard
from hindsight.jobs.tasks.workers import Workers
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.sample_scan import days

_MOST_SORTED_ROWS = 2_000_000
_MOST_NAMED_SERIES = 2000


class Peak(NamedTuple):
    """The value that a pod's memory window left in the histogram."""

    track: int
    window_end_us: int
    time_us: int
    peak_bytes: int
    is_oom: bool
    used_bytes: int  # What an OOM kill's bump was added to.


@dataclass
class FedHistory:
    """The recommender as it stands at a moment, with what is needed to account for it."""

    flags: RecommenderFlags
    settings: RecommendSettings
    objects: VpaObjects
    moment: Moment
    roster: Roster
    recommender: Recommender
    seen: Records  # For each track: first_us, last_us, and the counts of cpu and memory samples.
    remembered: NDArray[np.bool_]  # For each aggregate.
    states: States  # For each container.
    peaks: list[Peak]  # Those still remembered: all for chosen workloads, else of OOM-killed pods.


def feed_history(
    warehouse: Warehouse,
    flags: RecommenderFlags,
    settings: RecommendSettings,
    objects: VpaObjects,
    moment: Moment,
    only: Collection[Workload] | None = None,
    workers: Workers | None = None,
) -> FedHistory:
    roster = read_roster(warehouse, flags, objects, moment, only)
    task = partial(_feed_shard, flags, moment, only is None)
    shards = each_shard(task, warehouse, roster, moment, settings.hold_samples, workers)
    recommender, seen, remembered, states, peaks = _joined(shards, flags, roster, moment)
    since_us = np.where(remembered, recommender.aggregates["created_us"], FOREVER)
    since_us = since_us[recommender.tracks["aggregate"]]
    peaks = [peak for peak in peaks if peak.time_us >= since_us[peak.track]]
    return FedHistory(
        flags, settings, objects, moment, roster, recommender, seen, remembered, states, peaks
    )


class _Fed(NamedTuple):
    recommender: Recommender
    seen: Records
    remembered: NDArray[np.bool_]
    states: States
    peaks: list[Peak]


def new_recommender(flags: RecommenderFlags, roster: Roster) -> Recommender:
    rules = [roster.containers[place].rules for place in roster.container_of_aggregate]
    return Recommender(flags, roster.aggregate_of_track, rules)


def _feed_shard(flags: RecommenderFlags, moment: Moment, everything: bool, shard: Shard) -> _Fed:
    roster = shard.roster
    recommender = new_recommender(flags, roster)
    skimmer = Skimmer(recommender, roster.routes)
    watched = np.full(len(roster.tracks), not everything)
    watched[roster.ooms["track"]] = True
    feeder = _Feeder(shard, moment, skimmer, watched)

    feeder.feed(everything=everything)
    remembered = _remembered(skimmer, roster, moment)
    states = _states(recommender, roster, remembered, moment)
    if (doubtful := _doubtful(states, skimmer, roster)).any():
        skimmer.select(doubtful, always_strict=True)
        feeder.feed(everything=False)
        remembered = _remembered(skimmer, roster, moment)
        states = _states(recommender, roster, remembered, moment)
    return _Fed(recommender, skimmer.seen, remembered, states, list(feeder.peaks.values()))


def _joined(
    shards: Iterator[tuple[Part, _Fed]], flags: RecommenderFlags, roster: Roster, moment: Moment
) -> _Fed:
    first = next(shards)
    if len(first[0].containers) == len(roster.containers):
        return first[1]
    whole, peaks = new_recommender(flags, roster), []
    seen = np.zeros(len(roster.tracks), first[1].seen.dtype)
    remembered = np.zeros(len(whole.aggregates), bool)
    for (_, aggregates, tracks), fed in chain([first], shards):
        own = fed.recommender
        whole.tracks[tracks], seen[tracks] = own.tracks, fed.seen
        whole.aggregates[aggregates], remembered[aggregates] = own.aggregates, fed.remembered
        whole.cpu[aggregates], whole.memory[aggregates] = own.cpu, own.memory
        peaks += [peak._replace(track=int(tracks[peak.track])) for peak in fed.peaks]
    whole.tracks["aggregate"] = roster.aggregate_of_track
    return _Fed(whole, seen, remembered, _states(whole, roster, remembered, moment), peaks)


def _doubtful(states: States, skimmer: Skimmer, roster: Roster) -> NDArray[np.bool_]:
    """The aggregates of those containers whose figures could depend on the order of feeding."""
    owners = np.array(roster.container_of_aggregate, np.int64)
    doubtful = np.zeros(len(roster.containers), bool)
    doubtful[owners[skimmer.disordered]] = True
    for kind in KINDS:
        fraction = percentile(skimmer.recommender.flags, "cpu", kind)
        doubtful |= near_ties(states.histograms["cpu"], fraction)
    return doubtful[owners]


def _remembered(skimmer: Skimmer, roster: Roster, moment: Moment) -> NDArray[np.bool_]:
    """An aggregate that has only OOM kills goes at the first whole hour after its last pod."""
    hour_us, recommender = moment.now_us // HOUR_US * HOUR_US, skimmer.recommender
    gone = [bool(t.pod_gone) and (t.pod_end_us or FOREVER) <= hour_us for t in roster.tracks]
    keeps = ~np.array(gone, bool) | (skimmer.seen["last_us"] != NEVER)
    kept = np.zeros(len(recommender.aggregates), bool)
    kept[recommender.tracks["aggregate"][keeps]] = True
    return recommender.exists(moment.now_us) & kept


def _states(
    recommender: Recommender, roster: Roster, remembered: NDArray[np.bool_], moment: Moment
) -> States:
    places = np.where(remembered, np.array(roster.container_of_aggregate, np.int64), -1)
    states = recommender.merged(places, len(roster.containers), moment.now_us)
    for place, container in enumerate(roster.containers):
        if container.checkpoint:
            states.absorb(container.checkpoint, np.array([place]), recommender.flags)
    return states


class _Feeder:
    def __init__(
        self, shard: Shard, moment: Moment, skimmer: Skimmer, watched: NDArray[np.bool_]
    ) -> None:
        (self._roster, self._source), self._moment = shard, moment
        self._skimmer, self._watched = skimmer, watched
        self._few_series = 0
        self.peaks: dict[tuple[int, int], Peak] = {}

    def feed(self, *, everything: bool) -> None:
        """Feed the skimmer's selected tracks, from their first event to now."""
        self._few_series = 0 if everything else _MOST_NAMED_SERIES
        selected = self._skimmer.selected
        self.peaks = {key: peak for key, peak in self.peaks.items() if not selected[peak.track]}
        firsts = np.array([track.first_us for track in self._roster.tracks], np.int64)
        first_us = int(
            np.maximum(firsts, self._roster.routes["from_us"])[selected].min(initial=FOREVER)
        )
        ooms = self._roster.ooms[selected[self._roster.ooms["track"]]]
        start_us, end_us = max(first_us, self._moment.start_us), self._moment.now_us + 1
        if start_us >= end_us:
            return
        with self._source.reading("Recommending", end_us - start_us) as advance:
            for start, end in self._stretches(start_us, end_us):
                first, last = np.searchsorted(ooms["time_us"], (start, end))
                self._note_peaks(
                    *self._skimmer.feed(start, end, self._scan(start, end), ooms[first:last])
                )
                advance(end - start)

    def _stretches(self, start_us: int, end_us: int) -> Iterator[tuple[int, int]]:
        """Days; or parts of a day, where too many samples would have to be sorted at once."""
        for start, end in days(start_us, end_us):
            rows = self._skimmer.strict_tracks(start, end) * (end - start) // MINUTE_US
            parts = min(rows // _MOST_SORTED_ROWS + 1, 24)
            yield from pairwise(start + (end - start) * part // parts for part in range(parts + 1))

    def _scan(self, start_us: int, end_us: int) -> Iterator[Batch]:
        series_ids = self._skimmer.series_ids
        if not len(series_ids):
            return iter(())
        few = series_ids.tolist() if len(series_ids) <= self._few_series else None
        return self._source.scan(start_us, end_us, few)

    def _note_peaks(self, events: Records, outcomes: Records) -> None:
        """A later peak of the same window replaces an earlier one."""
        noted = np.flatnonzero(self._watched[events["track"]] & (outcomes["peak_bytes"] >= 0))
        noted = noted[np.argsort(events["track"][noted], kind="stable")]
        windows = events["track"][noted], outcomes["window_end_us"][noted]
        noted = noted[np.diff(windows, append=-1).any(axis=0)]  # The last of each.
        events, outcomes = events[noted], outcomes[noted]
        columns = (
            events["track"],
            outcomes["window_end_us"],
            events["time_us"],
            outcomes["peak_bytes"],
            events["is_oom"],
            outcomes["used_bytes"],
        )
        rows = zip(*(column.tolist() for column in columns), strict=True)
        self.peaks.update({row[:2]: Peak(*row) for row in rows})
