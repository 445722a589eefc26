"""From tallies to scores, and which of two ways of sizing did better."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hindsight.analysis.learning.schedule import Real
from hindsight.analysis.learning.tally import Tally
from hindsight.analysis.vpa.buckets import RESOURCES, Resource

PERCENTILES = (0.5, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99, 1.0)
MARGINS = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)
_NOISE = 1e-9


class Tuning(NamedTuple):
    """VPA's two flags that decide a resource's target."""

    percentile: float
    margin: float


def total(tally: Tally) -> Tally:
    """The tally of all containers as one."""
    return Tally(*(column.sum(keepdims=True) for column in tally))


def ratio(part: Real, whole: Real) -> Real:
    """NaN where the whole is 0."""
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def scores(resource: Resource, tally: Tally) -> dict[str, Real]:
    """By their columns' names; NaN where nothing was scored."""
    is_cpu = resource == "cpu"
    columns = {
        "samples": tally.samples,
        "container_days": tally.container_days,
        "reserved": tally.reserved,
        "slack": tally.slack,
        "shortfall_share": ratio(tally.short, tally.samples if is_cpu else tally.container_days),
        "shortfall_core_hours": tally.excess if is_cpu else tally.excess * np.nan,
        "changes_per_day": ratio(tally.changes, tally.request_days),
    }
    return {name: np.where(tally.samples > 0, column, np.nan) for name, column in columns.items()}


def is_as_safe(resource: Resource, own: Tally, rival: Tally) -> bool:
    """No more shortfall on any score. Both are of the same samples."""
    return bool(
        own.short.sum() <= rival.short.sum()
        and (resource != "cpu" or own.excess.sum() <= rival.excess.sum() + _NOISE)
    )


def best_tunings(
    curves: Mapping[Resource, Mapping[Tuning, Tally]], in_force: Mapping[Resource, Tuning]
) -> dict[Resource, Tuning]:
    """The flags that reserve least with no more shortfall than those in force.

    VPA has one margin for both resources, so their shares of today's reservation weigh the same.
    A tie goes to the flags in force, then to less shortfall, then to the nearest percentile.
    """

    def rank(resource: Resource, tuning: Tuning) -> tuple[float, ...]:
        own, rival = curves[resource][tuning], curves[resource][in_force[resource]]
        share = own.reserved.sum() / rival.reserved.sum() if rival.reserved.sum() else 1.0
        is_safe = is_as_safe(resource, own, rival)
        moved = abs(tuning.percentile - in_force[resource].percentile)
        return share if is_safe else np.inf, tuning != in_force[resource], own.short.sum(), moved

    def best_at(margin: float, resource: Resource) -> Tuning:
        tunings = [tuning for tuning in curves[resource] if tuning.margin == margin]
        return min(tunings, key=lambda tuning: rank(resource, tuning))

    choices = [
        {resource: best_at(margin, resource) for resource in RESOURCES}
        for margin in sorted({tuning.margin for tuning in curves["cpu"]})
    ]
    return min(choices, key=lambda choice: np.sum([rank(*c) for c in choice.items()], 0).tolist())
