"""Figures as the report prints them. An unknown figure is a dash, and a small one is never 0."""

import math
import re
from datetime import datetime, timedelta

from hindsight.analysis.units import GIB, MIB, format_amount, format_instant, plural

UNKNOWN = "–"
RESOURCE_NAMES = {"cpu": "CPU", "memory": "Memory", "gpu": "GPU"}
IN_A_SENTENCE = RESOURCE_NAMES | {"memory": "memory"}
UNITS = {"cpu": "cores", "memory": "GiB", "gpu": "GPUs"}
HOUR_UNITS = {"cpu": "core-hours", "memory": "GiB-hours", "gpu": "GPU-hours"}

_NOISE = 1e-9  # What sums of doubles leave where the answer is zero.


def number(value: float | None) -> str:
    """`12,345`, `12.3`, `1.23`, `0.012`."""
    if value is None:
        return UNKNOWN
    if abs(value) < _NOISE:
        return "0"
    magnitude = math.floor(math.log10(abs(value)))
    decimals = max(0, 2 - magnitude) if magnitude >= 0 else 1 - magnitude
    text = f"{value:,.{decimals}f}".replace("-", "−")
    return text.rstrip("0").removesuffix(".") if decimals else text


def amount(value: float | None, resource: str) -> str:
    """Millicores or bytes, as they are written in a manifest: `250m`, `1.5Gi`."""
    return UNKNOWN if value is None else format_amount(resource, value)


def quantity(value: float | None, resource: str) -> str:
    """The same for a request or limit, which is not rounded: `2 cores`, `1280Mi`."""
    if not value:
        return UNKNOWN if value is None else "none"
    if resource == "cpu":
        return f"{round(value)}m" if round(value) % 1000 else plural(round(value / 1000), "core")
    exact = (
        f"{value / size:.0f}{unit}"
        for size, unit in ((GIB, "Gi"), (MIB, "Mi"))
        if value % size == 0
    )
    return next(exact, None) or amount(value, resource)


def money(value: float | None, currency: str, *, cents_below: float = 100) -> str:
    """`$1,235`, `$12.35`, `−12.35 EUR`."""
    if value is None:
        return UNKNOWN
    size = abs(value)
    if size < _NOISE:
        digits = "0"
    elif size < 0.01:
        digits = number(size)
    else:
        digits = f"{size:,.0f}" if size >= cents_below else f"{size:.2f}"
    sign = "−" if value <= -_NOISE else ""
    return f"{sign}${digits}" if currency == "USD" else f"{sign}{digits}\N{NBSP}{currency}"


def share(part: float | None, whole: float | None) -> str:
    """`37%`. Nearly none and nearly all are not rounded to 0% and 100%."""
    if part is None or not whole:
        return UNKNOWN
    percent = round(100 * part / whole, 6) + 0.0
    if 0 < percent < 0.1:
        return "<0.1%"
    if 99.9 < percent < 100:
        return ">99.9%"
    decimals = 1 if abs(percent) < 1 or 99 < percent < 100 else 0
    return f"{percent:,.{decimals}f}".removesuffix(".0").replace("-", "−") + "%"


def fine_share(part: float | None) -> str:
    """`4.37%`, where small differences decide."""
    return UNKNOWN if part is None else f"{number(100 * part)}%"


def signed(text: str) -> str:
    """A difference, as one of the functions above prints it, with its sign in any case."""
    return text if text.startswith(("−", UNKNOWN)) or not text.strip("$0%") else f"+{text}"


def span(start: datetime, end: datetime) -> str:
    """`2026-01-05 to 2026-01-19 UTC`, with times of day only where there are any."""
    first, last = (format_instant(moment).removesuffix(" UTC") for moment in (start, end))
    if first.endswith(" 00:00") and last.endswith(" 00:00"):
        first, last = first.removesuffix(" 00:00"), last.removesuffix(" 00:00")
    return f"{first} to {last} UTC"


def length(duration: timedelta) -> str:
    """`14 days`, `1.5 hours`, `1 minute`."""
    for unit, size, least in (("day", 86400, 2), ("hour", 3600, 1), ("minute", 60, 1)):
        if (count := round(duration.total_seconds() / size, 1)) >= least:
            return f"{count:g} {unit}{'' if count == 1 else 's'}"
    return plural(math.ceil(duration.total_seconds()), "second")


def sentence(text: str) -> str:
    """With a capital first letter, unless a name such as a path or an address comes first."""
    return text if re.match(r"\S*[./_=]\w", text) else text[:1].upper() + text[1:]
