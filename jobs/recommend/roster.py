"""Who is recommended for: the containers of workloads, their aggregates and their pods."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hindsight.analysis.units import HOUR_US
from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.analysis.vpa.histogram import FOREVER, NEVER, Records
from hindsight.analysis.vpa.policy import MemoryRules, Policy
from hindsight.analysis.vpa.recommender import EVENT, States
from hindsight.analysis.vpa.skim import ROUTE
from hindsight.analysis.workload import Workload
from hindsight.jobs.console import log
from hindsight.jobs.phrases import some_of
from hindsight.jobs.recommend.moment import Moment, after_checkpoint
from hindsight.jobs.recommend.objects import NO_POLICY, VpaObjects
from hindsight.jobs.warehouse.database import Warehouse


class Track(NamedTuple):
    """A row of recommend/tracks. The `pod_` fields are None if `pods` does not know the pod."""

    namespace: str
    workload_kind: str
    workload: str
    container: str
    pod: str
    pod_set: str
    series_id: int
    step_us: int
    first_us: int
    last_us: int
    from_us: int
    pod_start_us: int | None
    pod_end_us: int | None
    pod_bound_us: int | None  # None too if it was running when observation began.
    pod_ready_us: int | None
    pod_live: bool | None
    pod_gone: bool | None
    declared: bool  # True if a source other than its samples shows the container there now.
    sized_us: int
    cpu_request: int | None
    memory_request: int | None
    memory_limit: int | None


@dataclass
class Container:
    """A container name within a workload."""

    workload: Workload
    name: str
    policy: Policy
    rules: MemoryRules
    checkpoint: States | None = None
    tracks: list[int] = field(default_factory=list)

    @property
    def from_us(self) -> int:
        """Earlier events are in its checkpoint already."""
        return after_checkpoint(int(self.checkpoint.last_us[0])) if self.checkpoint else NEVER


@dataclass
class Roster:
    containers: list[Container]
    tracks: list[Track]
    aggregate_of_track: list[int]
    container_of_aggregate: list[int]
    routes: Records
    ooms: Records  # As events, in time order.


def read_roster(
    warehouse: Warehouse,
    flags: RecommenderFlags,
    objects: VpaObjects,
    moment: Moment,
    only: Collection[Workload] | None,
    first_now_us: int | None = None,
) -> Roster:
    """With `first_now_us`, it serves every moment from that one to `moment`."""
    first = moment if first_now_us is None else moment._replace(now_us=first_now_us)
    tracks = _read_tracks(warehouse, flags, objects, first, moment.now_us)
    checkpoints = _usable_checkpoints(objects, first)
    if only is not None:
        tracks = [track for track in tracks if track[:3] in only]
        checkpoints = {key: state for key, state in checkpoints.items() if key[0] in only}
    names = sorted({(track[:3], track.container) for track in tracks} | checkpoints.keys())
    places = {name: place for place, name in enumerate(names)}
    containers, usual_rules = [], NO_POLICY.memory_rules(flags)
    for owner, name in names:
        workload = Workload(*owner)
        policy = objects.policy(workload, name)
        rules = policy.memory_rules(flags) if policy.per_vpa else usual_rules
        containers.append(
            Container(workload, name, policy, rules, checkpoints.get((workload, name)))
        )
    aggregates: dict[tuple[int, str], int] = {}
    aggregate_of_track, routes = [], []
    for index, track in enumerate(tracks):
        place = places[track[:3], track.container]
        containers[place].tracks.append(index)
        aggregate_of_track.append(aggregates.setdefault((place, track.pod_set), len(aggregates)))
        later = tracks[index + 1] if index + 1 < len(tracks) else None
        until_us = later.from_us if later and later[:5] == track[:5] else FOREVER
        from_us = max(track.from_us, containers[place].from_us)
        routes.append((track.series_id, from_us, until_us, FOREVER))
    route_array = np.array(routes, ROUTE)
    ooms = _read_ooms(warehouse, tracks, route_array, moment)
    np.minimum.at(route_array["first_oom_us"], ooms["track"], ooms["time_us"])
    owners = [place for place, _ in aggregates]
    return Roster(containers, tracks, aggregate_of_track, owners, route_array, ooms)


def _read_tracks(
    warehouse: Warehouse, flags: RecommenderFlags, objects: VpaObjects, first: Moment, now_us: int
) -> list[Track]:
    """What is forgotten by the first moment leaves no trace, so it need not be read at all."""
    policies = [policy for vpa in objects.autoscalers.values() for policy in vpa.policies.values()]
    lifetime_us = max(policy.memory_rules(flags).lifetime_us for policy in (NO_POLICY, *policies))
    warehouse.execute("recommend/borrowed_workloads")
    rows = warehouse.execute(
        "recommend/tracks",
        start_us=first.start_us,
        first_now_us=first.now_us,
        now_us=now_us,
        forgotten_us=first.now_us // HOUR_US * HOUR_US - lifetime_us,
        never=NEVER,
        forever=FOREVER,
    )
    return [Track(*row) for row in rows.fetchall()]


def _usable_checkpoints(objects: VpaObjects, moment: Moment) -> dict[tuple[Workload, str], States]:
    usable = {
        key: state
        for key, state in objects.checkpoints.items()
        if not moment.chosen or state.last_us[0] <= moment.now_us
    }
    if later := objects.checkpoints.keys() - usable.keys():
        log.warning(
            f"The checkpoints of {some_of(workload for workload, _ in later)} are left out: "
            "they hold samples from after the time asked for. Give a later time to use them."
        )
    return usable


def _read_ooms(
    warehouse: Warehouse, tracks: list[Track], routes: Records, moment: Moment
) -> Records:
    window = {"start_us": moment.start_us, "end_us": moment.now_us + 1}
    rows = warehouse.execute("recommend/ooms", **window).fetchall()
    lives: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, track in enumerate(tracks if rows else ()):
        lives[track.namespace, track.pod, track.container].append(index)
    events = [
        (time_us, request, -1, index, True)
        for *name, time_us, request in rows
        for index in lives.get(tuple(name), ())
        if routes[index]["from_us"] <= time_us < routes[index]["until_us"]
    ]
    return np.array(events, EVENT)
