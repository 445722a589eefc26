"""From `--set` and `--vary` to the scenarios that are replayed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from difflib import get_close_matches
from itertools import product
from math import prod
from typing import Any

from hindsight.analysis.replay.karpenter_settings import (
    KNOBS,
    KarpenterSettings,
    described,
    karpenter_settings,
    knob_name,
    proposals_in_force,
)
from hindsight.analysis.replay.model import Delays
from hindsight.analysis.units import SECOND_US, parse_duration, to_micros
from hindsight.jobs.errors import InputError

Overrides = Mapping[str, str]

BASELINE = "baseline"
# Facts of the cloud and the workloads, and no autoscaler's settings. By field of `Delays`.
DELAYS = {"nodeStartTime": "node_start", "nodeStopTime": "node_stop", "podStartTime": "pod_start"}
# Only what Karpenter really offers. WhenEmpty needs no more than one wait to show what it costs.
_DEFAULT_GRID: tuple[Overrides, ...] = (
    *(
        {"consolidationPolicy": policy, "consolidateAfter": wait}
        for policy in ("WhenEmptyOrUnderutilized", "Balanced")
        for wait in ("0s", "15m")
    ),
    {"consolidationPolicy": "WhenEmpty", "consolidateAfter": "15m"},
)

_MOST_SCENARIOS = 1000


@dataclass(frozen=True)
class Scenario:
    name: str
    autoscaler: KarpenterSettings | None
    delays: Mapping[str, int]  # Those that were set, by field of `Delays`.
    varied: Overrides = field(default_factory=dict)
    is_baseline: bool = False

    def settings(self, delays: Delays) -> dict[str, str]:
        """All that is in force, given the delays of history."""
        delays = replace(delays, **self.delays)
        own = described(self.autoscaler) if self.autoscaler else {}
        waits = {name: f"{getattr(delays, key) / SECOND_US:g}s" for name, key in DELAYS.items()}
        return {"autoscaler": "karpenter" if self.autoscaler else "none", **own, **waits}

    @property
    def proposals(self) -> list[str]:
        return proposals_in_force(self.autoscaler) if self.autoscaler else []

    def acts_like(self, other: "Scenario") -> bool:
        return (self.autoscaler, self.delays) == (other.autoscaler, other.delays)


def _setting_name(written: str) -> str:
    """In its proper spelling, with its NodePool if it has one."""
    pool, dot, name = written.rpartition(".")
    folded = {delay.lower(): delay for delay in DELAYS}
    if (plain := re.sub(r"[-_]", "", written).lower()) in folded:
        return folded[plain]
    try:
        return pool + dot + knob_name(name)
    except ValueError as error:
        if near := get_close_matches(plain, folded, n=1, cutoff=0.7):
            raise InputError(
                f"there is no setting {written!r}; did you mean {folded[near[0]]}?"
            ) from None
        raise InputError(str(error)) from None


def _pairs(texts: Iterable[str], flag: str, example: str) -> Iterable[tuple[str, str]]:
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise InputError(f"{flag} {text!r} needs a name and a value, as in {flag} {example}")
        yield _setting_name(name), value


def read_overrides(texts: Iterable[str]) -> dict[str, str]:
    return dict(_pairs(texts, "--set", "consolidateAfter=15m"))


def read_grid(texts: Iterable[str]) -> list[Overrides]:
    """Every combination, the last setting changing fastest."""
    axes: dict[str, list[str]] = {}
    for name, text in _pairs(texts, "--vary", "consolidateAfter=0s,5m,30m"):
        values = [value.strip() for value in text.split(",")]
        if not all(values):
            raise InputError(f"--vary {name}={text} has an empty value; take out the spare comma")
        axes[name] = list(dict.fromkeys([*axes.get(name, ()), *values]))
    if (count := prod(map(len, axes.values()))) > _MOST_SCENARIOS:
        raise InputError(
            f"--vary makes {count:,} scenarios, and the most is {_MOST_SCENARIOS:,}. Try fewer "
            "values, and then more of them around the best."
        )
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def default_grid(overrides: Overrides) -> list[Overrides]:
    """What was set is not varied. Karpenter 1.13 has no Balanced policy."""
    is_old = "1.13" in overrides.get("version", "")
    points = (
        tuple(pair for pair in point.items() if pair[0] not in overrides)
        for point in _DEFAULT_GRID
        if not (is_old and "Balanced" in point.values())
    )
    return [dict(point) for point in dict.fromkeys(points)]


@dataclass(frozen=True)
class Planner:
    autoscaler: str
    node_pools: Sequence[Mapping[str, Any]]
    today_is_known: bool  # With neither nodes nor NodePools, there is no today to compare with.

    def plan(self, overrides: Overrides, grid: Sequence[Overrides]) -> list[Scenario]:
        """The baseline comes first, unless it is one of those that were asked for."""
        # How long a node takes to start is no choice, so it holds for the baseline too.
        facts = {name: value for name, value in overrides.items() if name in DELAYS}
        baseline = replace(self._scenario(facts, {}), name=BASELINE, is_baseline=True)
        asked = [self._scenario(overrides, varied) for varied in grid]
        for number, scenario in enumerate(asked):
            if scenario.acts_like(baseline):
                asked[number] = replace(baseline, varied=scenario.varied)
                return asked
        return [baseline, *asked] if self.today_is_known else asked

    def _scenario(self, overrides: Overrides, varied: Overrides) -> Scenario:
        given = {**overrides, **varied}
        name = " ".join(f"{key}={value}" for key, value in (varied or given).items())
        own = {key: value for key, value in given.items() if key not in DELAYS}
        delays = {DELAYS[key]: _delay(key, given[key]) for key in given.keys() & DELAYS.keys()}
        if self.autoscaler == "none":
            if own:
                raise InputError(
                    f"{', '.join(own)} would change nothing with --autoscaler none. "
                    "Give --autoscaler karpenter."
                )
            return Scenario(name, None, delays, varied)
        try:
            return Scenario(name, karpenter_settings(self.node_pools, own), delays, varied)
        except ValueError as error:
            raise InputError(str(error)) from None


def _delay(name: str, text: str) -> int:
    try:
        delay = parse_duration(text)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
    if delay > timedelta(days=1):
        raise InputError(f"{name}: {text} is longer than a day; write it like 90s")
    return to_micros(delay)


def is_proposal(name: str) -> bool:
    knob = KNOBS.get(name.rpartition(".")[2])
    return knob is not None and not knob.upstream
