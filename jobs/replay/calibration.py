"""Hold the replay of today's settings against what really happened."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from hindsight.analysis.tolerances import MOST_REPLAY_ERROR
from hindsight.analysis.units import MINUTE_US, from_micros
from hindsight.jobs.phrases import listed
from hindsight.jobs.replay.detection import Today
from hindsight.jobs.replay.history import History
from hindsight.jobs.replay.platforms import PLATFORMS
from hindsight.jobs.replay.replayed import Replayed
from hindsight.jobs.replay.settings import NONE, TITLES
from hindsight.reports.wording import money, number, share

Row = dict[str, Any]
Life = tuple[int, int | None]

_ROUNDING = 1e-9
_MOST_STEPS = 400
_STEP_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440)


@dataclass(frozen=True)
class Calibration:
    row: Row  # Of `replay_calibration`.
    doubt: str | None  # Why the replay's savings cannot be relied on, as a clause.

    @property
    def churn_is_rough(self) -> bool:
        error = self.row["launches_error"]
        return error is None or _is_off(error)


def calibrate(history: History, today: Today, baseline: Replayed | None) -> Calibration:
    figures = _figures(history, baseline)
    doubt, verdict = None, "close"
    if baseline is None or not figures.get("observed_node_hours"):
        doubt, verdict = "no real nodes are known, so nothing checks the replay", "unchecked"
        said = ["No real nodes are known, so nothing checks the replay."]
    elif baseline.scenario.kind == NONE:
        doubt, verdict = "no autoscaler is replayed", "unchecked"
        said = ["Nodes come and go as they really did, so there is nothing to check."]
    else:
        said = [_who_ran(today), _comparison(figures, history)]
        if misses := _misses(figures):
            what, verdict = next(iter(misses)), "off"
            doubt = (
                f"the replay of today's settings is {misses[what]} off what really "
                f"happened in {what}, and calibration allows {MOST_REPLAY_ERROR:.0%}"
            )
            said.append(
                f"That is off by more than {MOST_REPLAY_ERROR:.0%}, "
                "so take the differences as rough."
            )
            if [*misses] == ["node-hours"] and figures["cost_error"] is not None:
                said.append(
                    "The cost agrees, so the replay may only have chosen nodes of other sizes, "
                    "which in a small fleet can hang on --seed."
                )
    row = {
        "autoscaler": today.autoscaler,
        "autoscaler_source": today.source,
        "platform": today.platform,
        "evidence": list(today.evidence),
        "verdict": verdict,
        "launches_error": None,
        **figures,
        "currency": history.currency,
        "summary": " ".join(said),
    }
    return Calibration(row, doubt)


def _is_off(error: float) -> bool:
    return abs(error) > MOST_REPLAY_ERROR + _ROUNDING


def _misses(figures: Row) -> dict[str, str]:
    """The figures that are too far off, the gravest first, and by how much."""
    errors = {"node-hours": figures["node_hours_error"], "cost": figures["cost_error"] or 0}
    worst_first = sorted(errors.items(), key=lambda pair: -abs(pair[1]))
    misses = {what: f"{abs(error):.1%}" for what, error in worst_first if _is_off(error)}
    ours, real = figures["nodes_launched"], figures["observed_nodes_launched"]
    # Launches hang on the scheduler's ties, so two seeds of one replay can be a fifth apart. What
    # counts is a gap beyond two standard deviations of the difference between two Poisson counts.
    if abs(ours - real) > 2 * math.sqrt(ours + real):
        if not real:
            misses["launches"] = "far"
        elif _is_off(error := figures["launches_error"]):
            misses["launches"] = f"{abs(error):.1%}"
    return misses


def _figures(history: History, baseline: Replayed | None) -> Row:
    real = history.observed
    figures: Row = {}
    if real:
        figures["observed_node_hours"], figures["observed_cost"] = real.node_hours, real.cost
        figures["observed_nodes_launched"] = real.nodes_launched
    if baseline:
        figures["node_hours"] = baseline.first.node_hours
        figures["cost"] = baseline.first.cost if baseline.priced else None
        # As in history, a node counts whoever launched it.
        figures["nodes_launched"] = len(_launches(_lives(baseline), history.inputs.start))
    if real and baseline:
        for error, name in (
            ("node_hours_error", "node_hours"),
            ("cost_error", "cost"),
            ("launches_error", "nodes_launched"),
        ):
            figures[error] = _error(figures[name], figures[f"observed_{name}"])
    return figures


def _error(replayed: float | None, observed: float | None) -> float | None:
    if replayed == observed == 0:
        return 0.0
    return replayed / observed - 1 if replayed is not None and observed else None


def _who_ran(today: Today) -> str:
    where = f" on {PLATFORMS[today.platform].title}" if today.platform else ""
    what = f"{TITLES[today.autoscaler]}{where}"
    if today.source == "detected":
        return f"History shows {what}: {listed(today.evidence)}."
    return f"Today's autoscaler is {'taken to be ' * (today.source == 'assumed')}{what}."


def _comparison(figures: Row, history: History) -> str:
    def signed(name: str) -> str:
        error = figures[name]
        if error is None:
            return ""
        return f" ({'+' * (round(error, 3) > 0)}{share(round(error, 3), 1)})"

    hours = map(number, (figures["node_hours"], figures["observed_node_hours"]))
    parts = [" node-hours against ".join(hours) + signed("node_hours_error")]
    if figures["cost_error"] is not None and not history.prices_assumed:
        costs = (money(figures[name], history.currency) for name in ("cost", "observed_cost"))
        parts.append(" against ".join(costs) + signed("cost_error"))
    launches = figures["nodes_launched"], figures["observed_nodes_launched"]
    parts.append("launches {:,} against {:,}".format(*launches) + signed("launches_error"))
    return f"The baseline against what really happened: {'; '.join(parts)}."


def _lives(replayed: Replayed) -> list[Life]:
    # A view, since a cast would load all of Arrow's compute functions.
    starts, ends = (
        [time for part in column.chunks for time in part.view(pa.int64()).to_pylist()]
        for column in replayed.result.nodes.select(["start_time", "end_time"]).columns
    )
    return list(zip(starts, ends, strict=True))


def _launches(lives: Iterable[Life], start: int) -> list[int]:
    return [born for born, _ in lives if born > start]


def timeline(history: History, baseline: Replayed | None) -> list[Row]:
    """The rows of `replay_timeline`."""
    if baseline is None or history.observed is None:
        return []
    start, end = history.inputs.start, history.inputs.end
    least = -(-(end - start) // (_MOST_STEPS * MINUTE_US))
    step = next((minutes for minutes in _STEP_MINUTES if minutes >= least), least) * MINUTE_US
    edges = [*range(start, end, step), end]
    columns: dict[str, list[Any]] = {
        "start_time": list(map(from_micros, edges[:-1])),
        "end_time": list(map(from_micros, edges[1:])),
    }
    real = [(node.start, node.end) for node in history.inputs.nodes]
    for prefix, lives in (("", _lives(baseline)), ("observed_", real)):
        columns[f"{prefix}nodes"] = _mean_counts(lives, edges)
        launched, _ = np.histogram(_launches(lives, start), edges)
        columns[f"{prefix}nodes_launched"] = launched.tolist()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _mean_counts(lives: Sequence[Life], edges: Sequence[int]) -> list[float]:
    starts = np.array([born for born, _ in lives], np.int64)
    ends = np.array([edges[-1] if gone is None else gone for _, gone in lives], np.int64)
    return [
        float((ends.clip(begin, until) - starts.clip(begin, until)).sum() / (until - begin))
        for begin, until in pairwise(edges)
    ]
