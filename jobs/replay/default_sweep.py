"""The sweep within `run`: a few of Karpenter's own settings, over the last seven days."""

import logging
from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta

from hindsight.analysis.units import format_duration, plural
from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError, NotEnoughData
from hindsight.jobs.replay.history import History, read_history
from hindsight.jobs.replay.replay import replay
from hindsight.jobs.replay.scenarios import default_grid
from hindsight.jobs.replay.settings import DefaultSweepSettings, ReplaySettings
from hindsight.jobs.replay.window import replay_window
from hindsight.jobs.settings import WindowSettings
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.node_facts import prepare_nodes
from hindsight.jobs.waste.price_settings import PriceSettings

_LONGEST = timedelta(days=7)
_SHORTEST = timedelta(hours=1)
# A replay's time grows with the pods that come and go.
_MOST_PODS_UNASKED = 200_000


def default_sweep(
    run: Run,
    settings: DefaultSweepSettings,
    prices: PriceSettings,
    teams: TeamSettings,
    startup_taints: Collection[str],
) -> None:
    """Raises NotEnoughData with the reason for which it is left out."""
    last_days = WindowSettings(max(run.window.start, run.window.end - _LONGEST), run.window.end)
    run = replace(run, window=replay_window(run.warehouse, last_days))
    try:
        _check_time(run.window.end - run.window.start, "the history of pods and nodes lasts")
        history = _load(run, prices, startup_taints)
        watched = run.window.end - run.window.start - history.unwatched
        _check_time(watched, "pods and nodes were watched for")
        pods, grid = len(history.inputs.replicas), default_grid({})
        _check_pods(pods, settings)
        log.info(
            f"Replaying {plural(pods, 'pod')} over "
            f"{format_duration(run.window.end - run.window.start)} under "
            f"{plural(len(grid), 'setting')} of Karpenter. --no-sweep leaves this out."
        )
        replay(run, history, ReplaySettings(), grid, teams)
    except InputError as error:  # Such as a faulty NodePool, which is no reason to lose the report.
        raise NotEnoughData(str(error)) from None


def _load(run: Run, prices: PriceSettings, startup_taints: Collection[str]) -> History:
    def told_before(_: logging.LogRecord) -> bool:
        return False

    log.addFilter(told_before)  # The ledger has said all that there is to say of prices.
    try:
        prepare_nodes(run, prices, startup_taints)
    finally:
        log.removeFilter(told_before)
    return read_history(run, prices, startup_taints)


def _check_time(length: timedelta, what: str) -> None:
    if length < _SHORTEST:
        raise NotEnoughData(
            f"{what} {format_duration(length)}, and an autoscaler's timers need at least "
            f"{format_duration(_SHORTEST)}. Pull or import more."
        )


def _check_pods(pods: int, settings: DefaultSweepSettings) -> None:
    if not pods:
        raise NotEnoughData("no pod but DaemonSets' is known in the last seven days.")
    if pods > _MOST_PODS_UNASKED and not settings.sweep:
        raise NotEnoughData(
            f"replaying {pods:,} pods under several settings could take many minutes. Give "
            "--sweep to do so anyway, or --no-sweep to leave it out for good."
        )
