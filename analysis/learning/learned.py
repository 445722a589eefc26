"""`learned`: for each container, the request that costs least once shortfall has a price.

The prices hold for the whole cluster, so risk is taken where it saves most.
"""

from typing import NamedTuple

import numpy as np

from hindsight.analysis.learning import risk
from hindsight.analysis.learning.pooled import PooledModel
from hindsight.analysis.learning.profiles import PROFILES
from hindsight.analysis.learning.risk import Floats, Options
from hindsight.analysis.learning.schedule import Real, Schedule, Whole
from hindsight.analysis.learning.sketch import Sketch
from hindsight.analysis.learning.steering import Steering
from hindsight.analysis.vpa.buckets import LARGEST_AMOUNT, Resource

# Where steering starts. A CPU sample above the request costs as much as reserving 2.5 mean requests
# for its time, and the use above it 8 times itself. A day short of memory costs 12 mean requests.
_FIRST_PRICES: dict[Resource, tuple[float, ...]] = {"cpu": (2.5, 8), "memory": (12,)}
# A day's slots often fall short together, so each risks less than a day of its own.
_SLOTS_APART = 0.7
_PROFILE_PRICES = np.array([0.5, 1, 3]).reshape(-1, 1, 1)
# No container is made to pay for the others beyond this.
_MOST_RISK: dict[Resource, float] = {"cpu": 0.2, "memory": 0.5}
_CHUNK = 256  # Containers at a time, to bound memory.


class _Plan(NamedTuple):
    """What was decided at a moment, for the containers that had a recent past."""

    rows: Whole
    options: Options
    requests: Whole  # By profile and container.
    vpa: Whole


def learned_requests(
    resource: Resource,
    schedule: Schedule,
    past: Sketch,
    latest: Sketch,
    vpa: Whole,
    floors: Whole | int = 0,
) -> dict[str, Whole]:
    """For each profile, wherever `vpa` has a request. VPA's stands in for lack of recent samples.

    `latest` is `past` with its slots shifted to end with the window.
    """
    learner = _Learner(resource, schedule.slots_per_day, len(vpa))
    requests, least = np.stack([vpa] * len(PROFILES)), np.broadcast_to(floors, vpa.shape)
    slots = [*schedule.first_slots.tolist(), schedule.slots]
    for moment, slot in enumerate(slots):
        is_last = moment == len(slots) - 1
        sketch = latest if is_last else past
        if plan := learner.plan(sketch, slot, vpa[:, moment], least[:, moment]):
            requests[:, plan.rows, moment] = plan.requests
            for held in () if is_last else range(slot, slots[moment + 1]):
                learner.observe(plan, past, held)
    return dict(zip(PROFILES, requests, strict=True))


class _Learner:
    """Reads only the rows of containers that have a request, so later ones change nothing."""

    def __init__(self, resource: Resource, slots_per_day: int, containers: int) -> None:
        self._resource, self._slots_per_day = resource, slots_per_day
        self._pooled = PooledModel(slots_per_day)
        self._steering = Steering(len(_FIRST_PRICES[resource]), slots_per_day)
        self._day_last_short = np.full((containers, 2), -1)

    def plan(self, sketch: Sketch, slot: int, vpa: Whole, floors: Whole) -> _Plan | None:
        resource, per_day = self._resource, self._slots_per_day
        rows = np.flatnonzero(vpa >= 0)
        counts = risk.recent_counts(sketch, rows, slot, per_day)
        rows, counts = rows[counts.any(axis=1)], counts[counts.any(axis=1)]
        if not len(rows):
            return None
        chunks = np.split(rows, range(_CHUNK, len(rows), _CHUNK))
        parts = [risk.options(resource, sketch, chunk, slot, per_day) for chunk in chunks]
        options = Options(*map(np.concatenate, zip(*parts, strict=True)))
        chances = self._pooled.risk(options)
        volumes = counts.mean(axis=1, where=counts > 0)
        shortfalls = self._expected_shortfalls(options.requests, chances, volumes, vpa[rows])
        prices = self._steering.factors * _FIRST_PRICES[resource]
        burden = sum(price * own for price, own in zip(prices, shortfalls, strict=True))
        is_fair = chances <= np.maximum(_MOST_RISK[resource], chances[:, -1:])
        costs = np.where(is_fair, options.requests, np.inf) + _PROFILE_PRICES * burden
        cheapest = options.requests[np.arange(len(rows)), costs.argmin(axis=2)]
        requests = np.minimum(cheapest.round(), LARGEST_AMOUNT).astype(np.int64)
        return _Plan(rows, options, np.maximum(requests, floors[rows]), vpa[rows])

    def _expected_shortfalls(
        self, requests: Floats, chances: Floats, volumes: Real, vpa: Whole
    ) -> list[Real]:
        """For each score, container and candidate, in the unit of requests."""
        if self._resource == "memory":
            # A day counts once, however many pods the request is paid for.
            day_cost = (vpa * volumes).mean() / volumes * self._slots_per_day**_SLOTS_APART
            return [day_cost[:, None] * chances]
        strips = (chances[:, 1:] + chances[:, :-1]) / 2 * np.diff(requests)
        excess = np.pad(strips[:, ::-1].cumsum(axis=1)[:, ::-1], ((0, 0), (0, 1)))
        return [np.average(vpa, weights=volumes) * chances, excess]

    def observe(self, plan: _Plan, sketch: Sketch, slot: int) -> None:
        seen = sketch.counts[plan.rows, slot] > 0
        if not seen.any():
            return
        rows = plan.rows[seen]
        quantiles, counts = sketch.quantiles[rows, slot], sketch.counts[rows, slot]
        both = plan.requests[PROFILES.index("balanced")], plan.vpa
        requests = np.column_stack(both)[seen].astype(np.float32)
        above = risk.exceedance(self._resource, quantiles, requests)
        if self._resource == "cpu":
            shortfall = [counts @ above, counts @ risk.excess_above(quantiles, requests)]
        else:
            day, before = slot // self._slots_per_day, self._day_last_short[rows]
            shortfall = [((above > 0) & (before < day)).sum(axis=0)]
            self._day_last_short[rows] = np.where(above > 0, day, before)
        self._steering.record(*np.transpose(shortfall))
        options = Options(*(column[seen] for column in plan.options))
        outcomes = risk.exceedance(self._resource, quantiles, options.requests)
        self._pooled.learn(options, outcomes, np.maximum(requests[:, -1], 1))
