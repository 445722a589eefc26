"""Requests that a container could get, and how likely its next slot is to exceed each.

Its own recent slots are the forecast, each blurred by how little the others agree with it. All
sizes are logarithms, so that nothing here depends on a container's scale or on other containers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindsight.analysis.learning.schedule import Whole
from hindsight.analysis.learning.sketch import LEVELS, Sketch
from hindsight.analysis.units import MIB
from hindsight.analysis.vpa.buckets import Resource

Floats = NDArray[np.float32]

LEAST: dict[Resource, int] = {"cpu": 10, "memory": 32 * MIB}
_HISTORY_DAYS = 14
_MEDIAN, _BUSY, _HIGH, _TOP, _PEAK = (LEVELS.tolist().index(x) for x in (0.5, 0.93, 0.96, 0.98, 1))
# The share of a slot's samples that each quantile stands for.
_SHARES = np.diff([0, *(LEVELS[1:] + LEVELS[:-1]) / 2, 1]).astype(np.float32)

# Candidates lie close together just above the sizes at which use has stopped before.
_AROUND_USUAL = np.sinh(np.linspace(-2.6, 3.4, 27), dtype=np.float32) * 0.15
_AROUND_PEAK = np.sinh(np.linspace(-3.6, 3.6, 19), dtype=np.float32) * 0.06 + 0.003
_JUST_ABOVE = np.array([0.003, 0.02, 0.045, 0.08], np.float32)

# A past slot weighs half with each `_HALF_LIFE` slots of age, plus what these add.
_HALF_LIFE = 1
_ANY_AGE = 0.04
_SAME_TIME_OF_DAY = 0.15
_SAME_WEEKDAY = 0.1
_CLOSING_WEIGHT = 0.06  # Of the level at which the last slot ended.

_LEAST_BLUR = 0.003
_MOST_DRIFT = 0.2
_AT_ONCE = 3  # Containers whose working arrays stay in the processor's cache.


class Options(NamedTuple):
    """By container and candidate, from the smallest request up."""

    requests: Floats
    risk: Floats  # The share of CPU samples above the request, or the chance that memory's peak is.
    marks: Floats  # By container: sizes of its past, to hold a request against.
    habits: Floats  # By container: how much it varies.


def exceedance(resource: Resource, quantiles: Floats, requests: Floats) -> Floats:
    """What `risk` turned out to be in a slot with these quantiles."""
    if resource == "memory":
        return (quantiles[:, -1:] > requests).astype(np.float32)
    return np.asarray((quantiles[:, None] > requests[..., None]) @ _SHARES)


def excess_above(quantiles: Floats, requests: Floats) -> Floats:
    """By how much a slot's mean sample exceeded each request."""
    return np.asarray(np.maximum(quantiles[:, None] - requests[..., None], 0) @ _SHARES)


def ages(slots_per_day: int) -> Whole:
    """The past slots that are looked at: with several a day, the latest and those at this hour."""
    if slots_per_day == 1:
        return np.arange(1, _HISTORY_DAYS + 1)
    day = slots_per_day
    return np.unique([1, 2, 3, 4, 6, day // 2, day - 1, day + 1, *range(day, 8 * day, day)])


def recent_counts(sketch: Sketch, rows: Whole, slot: int, slots_per_day: int) -> Whole:
    """The samples of each slot that is looked at."""
    slots = slot - ages(slots_per_day)
    return np.where(slots >= 0, sketch.counts[np.ix_(rows, np.maximum(slots, 0))], 0)


def options(
    resource: Resource, sketch: Sketch, rows: Whole, slot: int, slots_per_day: int
) -> Options:
    """From the slots before `slot` alone. Each of `rows` must have some `recent_counts`."""

    def sized(amounts: Floats) -> Floats:
        return np.asarray(np.log(np.maximum(amounts, LEAST[resource] / 2)))

    counts = recent_counts(sketch, rows, slot, slots_per_day)
    past = sized(sketch.quantiles[np.ix_(rows, np.maximum(slot - ages(slots_per_day), 0))])
    past[counts == 0] = np.nan
    weights = _weights(counts, slots_per_day)
    mean = np.einsum("csl,cs->cl", np.nan_to_num(past), weights)
    since = max(slot - _HISTORY_DAYS * slots_per_day, 0)
    peak = sized(np.fmax.reduce(sketch.quantiles[rows, since:slot, _PEAK], axis=1))
    usual = mean[:, _HIGH if resource == "cpu" else _PEAK]
    plateau = np.fmax.reduce(past[..., _HIGH if resource == "cpu" else _TOP], axis=1)
    peaks, last_place = np.sort(past[..., _PEAK]), np.count_nonzero(counts, axis=1) - 1
    typical_peak = peaks[np.arange(len(rows)), (last_place + 1) // 2]
    closing = sized(sketch.closing[rows, slot - 1])
    closing = np.where(np.isnan(closing), usual, closing)

    anchors = usual, peak, plateau, typical_peak
    steps: tuple[NDArray[np.floating], ...] = _AROUND_USUAL, _AROUND_PEAK, _JUST_ABOVE, _JUST_ABOVE
    sizes = np.hstack([anchor[:, None] + own for anchor, own in zip(anchors, steps, strict=True)])
    sizes = np.maximum(np.sort(sizes), np.float32(np.log(LEAST[resource])))

    spread = mean[:, _HIGH] - mean[:, _MEDIAN]
    drift = _drift(past[..., _BUSY if resource == "cpu" else _TOP], spread)
    risk = _blurred_risk(resource, past, weights, sizes, drift, spread)
    stays = _above((sizes - closing[:, None]) / (_LEAST_BLUR + drift[:, None] / 2))
    last, day_before = past[:, 0], past[:, ages(slots_per_day).searchsorted(max(slots_per_day, 2))]
    marks = np.column_stack(
        [*anchors, closing, mean[:, _MEDIAN], last[:, [_MEDIAN, _HIGH, _PEAK]], day_before[:, _TOP]]
    )
    return Options(
        np.exp(sizes),
        (1 - _CLOSING_WEIGHT) * risk + _CLOSING_WEIGHT * stays,
        np.where(np.isnan(marks), usual[:, None], marks),
        np.column_stack([drift, spread, mean[:, _PEAK] - mean[:, _HIGH]]),
    )


def _weights(counts: Whole, slots_per_day: int) -> Floats:
    """A slot with under half the samples of the fullest counts for less."""
    age = ages(slots_per_day)
    weights = 2.0 ** ((1 - age) / _HALF_LIFE) + _ANY_AGE
    weights += _SAME_WEEKDAY * (age % (7 * slots_per_day) == 0)
    if slots_per_day > 1:
        weights += _SAME_TIME_OF_DAY * (age % slots_per_day == 0)
    weights = weights * np.minimum(2 * counts / counts.max(axis=1, keepdims=True), 1)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def _guessed_drift(spread: Floats) -> Floats:
    """With nothing else to go on: what varies within a slot will vary between slots."""
    return np.minimum(0.03 + 0.3 * spread, _MOST_DRIFT)


def _drift(levels: Floats, spread: Floats) -> Floats:
    """How far a container's level usually moves from one slot to the next."""
    moves = np.minimum(abs(np.diff(levels)), 2 * _MOST_DRIFT)
    weights = 2.0 ** (-np.arange(1, levels.shape[1]) / 4) * ~np.isnan(moves)
    moved = np.nansum(moves * weights, axis=1) + _guessed_drift(spread) / 2
    return np.asarray(np.minimum(moved / (weights.sum(axis=1) + 0.5), _MOST_DRIFT), np.float32)


def _blurred_risk(
    resource: Resource, past: Floats, weights: Floats, sizes: Floats, drift: Floats, spread: Floats
) -> Floats:
    """A size that two other slots also reached is a ceiling or a habit, and is blurred least."""
    points, shares = (past, _SHARES) if resource == "cpu" else (past[..., _PEAK:], np.ones(1))
    by_level = np.ascontiguousarray(points.swapaxes(1, 2))
    gaps = np.sort(abs(by_level[..., None] - by_level[:, :, None]))[..., 1:3].swapaxes(1, 2)
    gap = np.where(np.isnan(gaps), _guessed_drift(spread)[:, None, None, None], gaps).mean(axis=3)
    most = (drift / 4 + 0.04 * np.minimum(spread, 0.5))[:, None, None]
    blur = _LEAST_BLUR + np.clip(gap, most / 4, most)
    flat = (len(past), -1, 1)
    points, blur = np.nan_to_num(points).reshape(flat), blur.reshape(flat)
    masses = (weights[..., None] * shares).astype(np.float32).reshape(len(past), 1, -1)
    parts = (slice(start, start + _AT_ONCE) for start in range(0, len(past), _AT_ONCE))
    return np.concatenate(
        [masses[own] @ _above((sizes[own, None] - points[own]) / blur[own]) for own in parts]
    )[:, 0]


def _above(distances: Floats) -> Floats:
    """The upper tail of Student's t with two degrees of freedom, which expects surprises."""
    return np.asarray(0.5 - 0.5 * distances / np.sqrt(2 + distances * distances))
