"""A NodePool's disruption budgets, with their reasons and schedules."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from cronsim import CronSim, CronSimError

from hindsight.analysis.units import MINUTE_US, from_micros, parse_duration, to_micros

UNLIMITED = 2**31
NEVER = 2**62

_REASONS = ("Empty", "Underutilized", "Drifted")
_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}


@dataclass(frozen=True)
class Budget:
    nodes: int
    percent: bool = False
    reasons: tuple[str, ...] = ()  # None at all stands for every reason.
    schedule: str | None = None  # In UTC.
    duration: int = 0

    def __str__(self) -> str:
        text = f"{self.nodes}{'%' if self.percent else ''}"
        text += f" for {' and '.join(self.reasons)}" if self.reasons else ""
        return text + (
            f" at {self.schedule} for {self.duration // MINUTE_US}m" * bool(self.schedule)
        )

    def active(self, now: int) -> bool:
        if self.schedule is None:
            return True
        return _next_firing(self.schedule, (now - self.duration) // MINUTE_US) <= now


@lru_cache(maxsize=256)
def _next_firing(schedule: str, after_minute: int) -> int:
    cron = CronSim(_MACROS.get(schedule, schedule), from_micros(after_minute * MINUTE_US))
    firing = next(cron, None)
    return NEVER if firing is None else to_micros(firing)


def read_budget(entry: Mapping[str, Any]) -> Budget:
    nodes = str(entry.get("nodes", "10%"))
    if not re.fullmatch(r"\d{1,9}|(100|\d\d?)%", nodes):
        raise ValueError(f"{nodes!r} is not a budget; write it like 3 or 10%")
    reasons = tuple(entry.get("reasons") or ())
    if not set(reasons) <= set(_REASONS):
        raise ValueError(f"a budget's reasons are {', '.join(_REASONS)}, not {list(reasons)}")
    schedule, duration = entry.get("schedule"), entry.get("duration")
    if (schedule is None) != (duration is None):
        raise ValueError("a budget needs both a schedule and a duration, or neither")
    if schedule is not None:
        schedule = str(schedule).strip().replace("?", "*")
        try:
            _next_firing(schedule, 0)
        except CronSimError:
            raise ValueError(f"{schedule!r} is not a schedule; write it like 0 9 * * 1-5") from None
    length = to_micros(parse_duration(str(duration or 0)))
    return Budget(int(nodes.rstrip("%")), nodes.endswith("%"), reasons, schedule, length)


def allowed_disruptions(budgets: Iterable[Budget], reason: str, now: int, nodes: int) -> int:
    """The least of the active budgets for this reason. Percentages round up."""
    return min(
        (
            -(-budget.nodes * nodes // 100) if budget.percent else budget.nodes
            for budget in budgets
            if (not budget.reasons or reason in budget.reasons) and budget.active(now)
        ),
        default=UNLIMITED,
    )
