"""Compare scenarios on cost and churn. A difference within the spread over seeds is a tie."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

_ROUNDING = 1e-9


class Estimate(NamedTuple):
    """The first seed's figure, and the highest less the lowest over all seeds."""

    value: float
    spread: float = 0.0


class Point(NamedTuple):
    cost: Estimate
    churn: Estimate


def estimate(by_seed: Sequence[float]) -> Estimate:
    return Estimate(by_seed[0], max(by_seed) - min(by_seed))


def compare(one: Estimate, other: Estimate) -> Literal["lower", "tie", "higher"]:
    noise = max(one.spread, other.spread) + _ROUNDING * max(abs(one.value), abs(other.value))
    if abs(one.value - other.value) <= noise:
        return "tie"
    return "lower" if one.value < other.value else "higher"


def ties(one: Point, other: Point) -> bool:
    return all(compare(a, b) == "tie" for a, b in zip(one, other, strict=True))


def _beats(one: Point, other: Point) -> bool:
    """Clearly better in one and no higher in the other. Were a tie enough there, points could
    beat each other in a ring, and leave no front."""
    pairs = list(zip(one, other, strict=True))
    return any(compare(a, b) == "lower" for a, b in pairs) and all(
        compare(Estimate(a.value), Estimate(b.value)) != "higher" for a, b in pairs
    )


def on_front(points: Sequence[Point]) -> list[bool]:
    return [not any(_beats(other, point) for other in points) for point in points]
