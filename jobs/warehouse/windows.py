"""The stretch of stored history that an analysis covers."""

from dataclasses import dataclass
from datetime import datetime

from hindsight.analysis.units import format_instant, to_micros
from hindsight.jobs.errors import InputError, NotEnoughData
from hindsight.jobs.settings import WindowSettings
from hindsight.jobs.warehouse.database import Warehouse


@dataclass(frozen=True)
class Window:
    """From `start` up to, but not including, `end`."""

    start: datetime
    end: datetime


def analysis_window(warehouse: Warehouse, asked: WindowSettings) -> Window:
    """The window asked for, within stored history. What is left open never comes from the clock.

    A stretch with no end lasts until any `--end`.
    """
    if warehouse.row("pull/is_unfinished")["unfinished"]:
        raise InputError(
            f"a pull into {warehouse.settings.db} was interrupted, so its tables do not yet show "
            "all that it stored. Run the pull again: it goes on where it stopped."
        )
    span = warehouse.row("warehouse/history_span")
    if span["start_time"] is None:
        raise NotEnoughData(
            f"{warehouse.settings.db} holds no history yet. "
            "Add some with `hindsight pull`, `hindsight snapshot` or `hindsight import`."
        )
    end = asked.end or span["end_time"]
    start = asked.start or (end - asked.since if asked.since else span["start_time"])
    known_until = end if span["is_open"] else span["end_time"]
    if start >= min(end, known_until) or end <= span["start_time"]:
        raise NotEnoughData(
            f"the window misses the stored history, which runs from "
            f"{format_instant(span['start_time'])} to {format_instant(span['end_time'])}. "
            "Choose times within it, or leave them out."
        )
    return Window(max(start, span["start_time"]), min(end, known_until))


def covered_share(warehouse: Warehouse, asked: WindowSettings, window: Window) -> float | None:
    """Of the window as it was asked for, so that history that is missing at an end counts."""
    end = asked.end or window.end
    start = asked.start or (end - asked.since if asked.since else window.start)
    bounds = {"start_us": to_micros(start), "end_us": to_micros(end)}
    share: float | None = warehouse.row("warehouse/covered_share", **bounds)["share"]
    return share
