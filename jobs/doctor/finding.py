"""One line of the doctor's verdict."""

from typing import Literal, NamedTuple

from hindsight.analysis.units import format_instant, from_micros


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "note", "doubled", "warning", "missing"]
    found: str
    costs: str | None = None
    fix: str | None = None


def instant(time_ms: int) -> str:
    """To the minute, which is as exact as the probes are."""
    return format_instant(from_micros(time_ms // 60_000 * 60_000_000))
