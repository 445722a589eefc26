"""One line of the doctor's verdict."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from hindsight.analysis.units import format_instant, from_micros

_MOST_LISTED = 5


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "note", "doubled", "warning", "missing"]
    found: str
    costs: str | None = None
    fix: str | None = None


def some_of(names: Iterable[str], most: int = _MOST_LISTED) -> str:
    """`a, b, c, d, e and 7 more`."""
    ordered = sorted(set(names))
    more = f" and {len(ordered) - most:,} more" if len(ordered) > most else ""
    return ", ".join(ordered[:most]) + more


def instant(time_ms: int) -> str:
    """To the minute, which is as exact as the probes are."""
    return format_instant(from_micros(time_ms // 60_000 * 60_000_000))
