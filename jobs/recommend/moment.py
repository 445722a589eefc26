"""Which events a recommendation is made from, and the instant at which it is made."""

from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from hindsight.analysis.units import SECOND_US, format_instant, to_micros
from hindsight.jobs.errors import InputError, NotEnoughData
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.settings import WindowSettings
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.windows import Window, analysis_window

_TICK = timedelta(microseconds=1)


class Moment(NamedTuple):
    """Events count from `start_us` up to and including `now_us`."""

    start_us: int
    now_us: int
    chosen: bool  # False if it is simply where stored history ends.


def recommendation_window(
    warehouse: Warehouse, asked: WindowSettings, settings: RecommendSettings
) -> Window:
    """As for any analysis, but it may end after stored history, or rest on checkpoints alone."""
    if settings.at and asked.end and settings.at >= asked.end:
        raise InputError("--at must be earlier than --end. Leave --end out: --at ends the window.")
    if settings.at and asked.start and settings.at < asked.start:
        raise InputError("--at must not be earlier than --start")
    end = settings.at + _TICK if settings.at else asked.end
    try:
        window = analysis_window(warehouse, replace(asked, end=end))
    except NotEnoughData:
        span = warehouse.row("recommend/checkpoint_span")
        if settings.ignore_checkpoints or span["last_time"] is None:
            raise
        window = Window(asked.start or span["start_time"], span["last_time"] + _TICK)
    end = end or window.end
    return Window(min(window.start, end - _TICK), end)


def moment_of(warehouse: Warehouse, window: Window, settings: RecommendSettings) -> Moment:
    """`--at`, else the end of a window that was cut short, else the last stored row."""
    start_us, last_us = to_micros(window.start), to_micros(window.end) - 1
    if settings.at:
        if settings.at < window.start:
            raise NotEnoughData(
                f"--at is before the window, which starts at {format_instant(window.start)}. "
                "Give a later time."
            )
        return Moment(start_us, to_micros(settings.at), chosen=True)
    span = warehouse.row("warehouse/history_span")
    if window.end != span["end_time"]:
        return Moment(start_us, last_us, chosen=True)
    now_us = last_us if settings.hold_samples else to_micros(span["last_time"])
    return Moment(start_us, max(start_us, now_us), chosen=False)


def after_checkpoint(last_sample_us: int) -> int:
    """The first instant that a checkpoint does not hold. It keeps times in whole seconds."""
    return last_sample_us // SECOND_US * SECOND_US + SECOND_US
