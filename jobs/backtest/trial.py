"""Gather what the tasks find, and set each method's requests between their two passes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from hindsight.analysis.learning.floors import Kills, floors
from hindsight.analysis.learning.learned import learned_requests
from hindsight.analysis.learning.profiles import PROFILES, vpa_profiles
from hindsight.analysis.learning.schedule import NO_REQUEST, Schedule, Whole
from hindsight.analysis.learning.scores import MARGINS, PERCENTILES, Tuning, total
from hindsight.analysis.learning.sketch import Sketch
from hindsight.analysis.learning.tally import Tally
from hindsight.analysis.vpa.buckets import Resource
from hindsight.analysis.vpa.estimate import percentile
from hindsight.analysis.vpa.timeline import Timeline
from hindsight.jobs.backtest.results import BESIDE_CURRENT, Result, name_of
from hindsight.jobs.backtest.tasks import Contender, Piece, Scored, Scoring, Studied


class Trial:
    """One resource's back-test. `learned` pools all containers, hence two passes over them."""

    def __init__(
        self, resource: Resource, schedule: Schedule, timeline: Timeline, kills: Kills
    ) -> None:
        self._kills = kills
        self._resource, self._schedule, self._timeline = resource, schedule, timeline
        margin = timeline.flags.recommendation_margin_fraction
        self._in_force = Tuning(percentile(timeline.flags, resource, "target"), margin)
        self._tested = timeline.sampled(resource).T.copy()
        self._requests = {"krr": np.full(self._tested.shape, NO_REQUEST)}
        self._sketches = [Sketch.empty(len(self._tested), schedule.slots) for _ in range(2)]
        self._tallies: dict[str, Tally] = defaultdict(lambda: Tally.empty(len(self._tested)))
        self._curve: dict[Tuning, Tally] = defaultdict(lambda: Tally.empty(1))

    def take_study(self, studied: Studied) -> None:
        places = studied.places
        self._requests["krr"][places] = studied.krr
        self._tested[places] &= studied.is_warm & (studied.krr >= 0)
        for sketch, census in zip(self._sketches, studied.censuses, strict=True):
            _fill(sketch, places, census.sketch())

    def set_requests(self, current: Whole) -> None:
        def where_tested(requests: Whole) -> Whole:
            return np.where(self._tested, requests, NO_REQUEST)

        vpa = vpa_profiles(self._timeline, self._resource, self._in_force)
        past, latest = self._sketches
        rival = where_tested(vpa["balanced"])
        least = floors(self._timeline, self._resource, self._kills, rival)
        learned = learned_requests(self._resource, self._schedule, past, latest, rival, least)
        self._requests["current"] = current
        for profile in PROFILES:
            self._requests[name_of("vpa", profile)] = vpa[profile]
            self._requests[name_of("learned", profile)] = learned[profile]
        self._requests = {name: where_tested(own) for name, own in self._requests.items()}

    def scoring(self, piece: Piece) -> Scoring:
        places = piece.places
        requests: dict[Contender, Whole] = {n: own[places] for n, own in self._requests.items()}
        requests[BESIDE_CURRENT] = np.where(requests["current"] < 0, NO_REQUEST, requests["vpa"])
        timeline = _of_containers(self._timeline, places)
        for level in sorted({*PERCENTILES, self._in_force.percentile}):
            for margin in sorted({*MARGINS, self._in_force.margin}):
                targets = timeline.targets(self._resource, level, margin).T
                requests[Tuning(level, margin)] = np.where(
                    self._tested[places], targets, NO_REQUEST
                )
        return Scoring(piece, requests)

    def take_scores(self, scored: Scored) -> None:
        for name, marks in scored.marks.items():
            tally = marks.tally(self._resource)
            if isinstance(name, Tuning):
                for whole, part in zip(self._curve[name], total(tally), strict=True):
                    whole += part
            else:
                _fill(self._tallies[name], scored.places, tally)

    def result(self) -> Result:
        is_known = np.asarray(self._timeline.recommended(self._resource).any(axis=0))
        return Result(
            self._resource, is_known, self._requests, self._tallies, self._curve, self._in_force
        )


def _fill(wholes: Iterable[Any], places: Whole, parts: Iterable[Any]) -> None:
    for whole, part in zip(wholes, parts, strict=True):
        whole[places] = part


def _of_containers(timeline: Timeline, places: Whole) -> Timeline:
    return replace(
        timeline,
        policies=[timeline.policies[place] for place in places],
        buckets=timeline.buckets[:, places],
        readings=timeline.readings[:, places],
        sharing_floor=timeline.sharing_floor[:, places],
    )
