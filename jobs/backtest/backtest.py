"""Walk forward through history: set requests from the past, and score them on what came next."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from hindsight.analysis.learning.floors import Kills
from hindsight.analysis.learning.profiles import VPA_PERCENTILES
from hindsight.analysis.learning.schedule import Schedule
from hindsight.analysis.learning.scores import PERCENTILES
from hindsight.analysis.units import format_duration, format_instant, from_micros, to_micros
from hindsight.analysis.vpa.buckets import RESOURCES, Resource
from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.jobs.backtest.history import History
from hindsight.jobs.backtest.results import store_results
from hindsight.jobs.backtest.settings import BacktestSettings
from hindsight.jobs.backtest.tasks import (
    Piece,
    joined,
    score,
    study,
)
from hindsight.jobs.backtest.trial import Trial
from hindsight.jobs.console import progress
from hindsight.jobs.errors import NotEnoughData
from hindsight.jobs.recommend.roster import Container, Roster
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.recommend.shards import SHARDS_AT_ONCE
from hindsight.jobs.recommend.walk import walk
from hindsight.jobs.tasks.workers import Workers
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.teams import prepare_teams
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.warehouse.sample_piles import Piles

_NAMES = ("namespace", "workload_kind", "workload", "container")


def backtest(
    run: Run,
    settings: BacktestSettings,
    flags: RecommenderFlags,
    recommend: RecommendSettings,
    teams: TeamSettings,
) -> None:
    """Fill `backtests` and the tables named like it."""
    warehouse, schedule = run.warehouse, _schedule(run, settings, recommend)
    prepare_teams(warehouse, teams)
    walked = walk(
        warehouse,
        flags,
        recommend,
        schedule.moments_us - 1,
        percentiles={*PERCENTILES, *VPA_PERCENTILES},
        start_us=to_micros(run.window.start),
        workers=run.workers,
    )
    if not any(walked.timeline.sampled(resource)[:-1].any() for resource in RESOURCES):
        raise _nothing_to_score(settings)
    with warehouse.lend(tested_containers=_named(walked.containers)):
        history = History(warehouse, schedule, len(walked.containers))
        kills = _kills(walked.roster)
        trials = {r: Trial(r, schedule, walked.timeline, kills) for r in RESOURCES}
        with history.piled() as piles:
            _two_passes(run.workers, history, piles, schedule, trials)
        results = [trial.result() for trial in trials.values()]
        if not any(result.tallies["vpa"].samples.any() for result in results):
            raise _nothing_to_score(settings)
        store_results(run, schedule, results)


def _schedule(run: Run, settings: BacktestSettings, recommend: RecommendSettings) -> Schedule:
    """Pods and nodes may be known from long before the first sample, which adds nothing here."""
    if (first_us := run.warehouse.row("backtest/first_sample")["first_us"]) is None:
        raise _nothing_to_score(settings)
    start_us, end_us = max(to_micros(run.window.start), first_us), to_micros(run.window.end)
    if recommend.at:
        end_us = min(end_us, to_micros(recommend.at) + 1)
    every_us, warm_up_us = to_micros(settings.resize_every), to_micros(settings.warm_up)
    schedule = Schedule(start_us, end_us, every_us, warm_up_us)
    if not len(schedule.starts_us):
        raise NotEnoughData(
            "there is not enough history to back-test: the first requests would be set at "
            f"{format_instant(from_micros(schedule.first_us))}, after a warm-up of "
            f"{format_duration(settings.warm_up)}, but the window ends at "
            f"{format_instant(from_micros(end_us))}. Add history, widen the window, or give a "
            "shorter --warm-up and --resize-every."
        )
    return schedule


def _nothing_to_score(settings: BacktestSettings) -> NotEnoughData:
    return NotEnoughData(
        "there is not enough usage to back-test: no container has samples after a warm-up of "
        f"{format_duration(settings.warm_up)}. Add some with `hindsight pull` or "
        "`hindsight import`, widen the window, or give a shorter --warm-up."
    )


def _named(containers: Sequence[Container]) -> pa.Table:
    columns = zip(*((*container.workload, container.name) for container in containers), strict=True)
    return pa.table(dict(zip(_NAMES, columns, strict=True), place=np.arange(len(containers))))


def _kills(roster: Roster) -> Kills:
    owners = np.array(roster.container_of_aggregate)[roster.aggregate_of_track]
    return Kills(owners[roster.ooms["track"]], roster.ooms["time_us"])


def _two_passes(
    workers: Workers,
    history: History,
    piles: Piles,
    schedule: Schedule,
    trials: Mapping[Resource, Trial],
) -> None:
    """Batches are the same, and are summed in the same order, wherever they are worked on."""

    def pieces(advance: Callable[[int], object]) -> Iterator[Piece]:
        for places, samples in history.batches(piles):
            yield from (Piece(places, own, schedule) for own in samples.values())
            advance(1)

    at_once = SHARDS_AT_ONCE if workers.remote else min(workers.count, history.threads)
    with progress("Back-testing", 2 * len(history.groups)) as advance:
        for studied in joined(workers.map(study, pieces(advance), "threads", at_once)):
            trials[studied.resource].take_study(studied)
        for resource, current in history.current_requests().items():
            trials[resource].set_requests(current)
        tasks = (trials[piece.samples.resource].scoring(piece) for piece in pieces(advance))
        for scored in joined(workers.map(score, tasks, "threads", at_once)):
            trials[scored.resource].take_scores(scored)
