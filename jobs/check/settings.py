"""The limits of `check`, and exemptions from them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import NamedTuple

from hindsight.analysis.replay.knobs import amount, fraction, share
from hindsight.analysis.setting import setting
from hindsight.analysis.units import parse_duration
from hindsight.jobs.errors import suggest

EVERY_TEAM = "*"
_EXEMPTION = re.compile(r"(?:(?P<check>(?:max|min)-[a-z-]+):)?(?P<subject>.+)@(?P<day>[^@]+)", re.S)


_READERS: dict[str, Callable[[str], float]] = {
    "max-idle-share": share,
    "max-wasted-cost": amount,
    "max-under-requested-memory": amount,
    "max-evictions-per-day": amount,
    "min-coverage": share,
    "max-age": lambda text: parse_duration(text).total_seconds() / 3600,
    "max-growth": fraction,
}


class Limit(NamedTuple):
    check: str
    team: str | None  # None for the whole cluster.
    value: float


class Exemption(NamedTuple):
    text: str
    check: str | None  # None for all of them.
    subject: str  # A team, * or NAMESPACE/WORKLOAD.
    last_day: date


def _limit(about: str, value: str) -> tuple[str, ...]:
    return setting((), about, metavar=f"[TEAM=]{value}")


@dataclass(frozen=True)
class CheckSettings:
    """Limits"""

    max_idle_share: tuple[str, ...] = _limit(
        "Idle over requested, for CPU and for memory. Like each limit, it is the cluster's; with "
        "TEAM= one team's; and with *= that of every other team.",
        "SHARE",
    )
    max_wasted_cost: tuple[str, ...] = _limit(
        "Money a month for idle requests and, in the whole cluster, unallocated capacity.", "MONEY"
    )
    max_under_requested_memory: tuple[str, ...] = _limit(
        "Containers that ran out of memory, or used more than they request.", "COUNT"
    )
    max_evictions_per_day: tuple[str, ...] = _limit(
        "Pods that were moved because their node was removed.", "COUNT"
    )
    min_coverage: tuple[str, ...] = _limit(
        "The share of the run's window, and of a team's requests, that has data.", "SHARE"
    )
    max_age: tuple[str, ...] = _limit("From the run's last data until now.", "DURATION")
    max_growth: tuple[str, ...] = _limit(
        "The rise in requests and in cost since the run before.", "SHARE"
    )
    exempt: tuple[str, ...] = setting(
        (),
        "Leave a team, a NAMESPACE/WORKLOAD or * out of one check or all, up to and including a "
        "day, as in max-idle-share:shop/web@2026-03-01.",
        metavar="[CHECK:]WHO@DAY",
    )
    junit: Path | None = setting(None, "Also write the results as JUnit XML.", metavar="FILE")

    def __post_init__(self) -> None:
        self.exemptions()
        if not self.limits():
            raise ValueError(
                "no limit is set, so there is nothing to check. Give one, such as "
                "--max-idle-share 0.6 or --max-age 36h, or put it under [check] in hindsight.toml."
            )

    def limits(self) -> list[Limit]:
        """Of two for the same check and team, the later."""
        values = {}
        for check, read in _READERS.items():
            for text in getattr(self, check.replace("-", "_")):
                team, _, value = text.rpartition("=")
                try:
                    values[check, team.strip() or None] = read(value.strip())
                except ValueError as error:
                    raise ValueError(f"--{check}: {error}") from None
        return [Limit(check, team, value) for (check, team), value in values.items()]

    def exemptions(self) -> list[Exemption]:
        return [_exemption(text) for text in self.exempt]


def _exemption(text: str) -> Exemption:
    match = _EXEMPTION.fullmatch(text.strip())
    try:
        last_day = date.fromisoformat(match["day"].strip() if match else "")
    except ValueError:
        match = None
    if not match:
        raise ValueError(f"--exempt {text!r} needs the day it expires, as in shop@2026-03-01")
    if (check := match["check"]) and check not in _READERS:
        raise ValueError(f"--exempt {text}: there is no check {check}.{suggest(check, _READERS)}")
    return Exemption(text, check, match["subject"].strip(), last_day)
