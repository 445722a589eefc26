"""The settings of VPA's updater and admission controller, under upstream's names."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from hindsight.analysis.replay import knobs
from hindsight.analysis.replay.knobs import Knob, choice, duration, interval, show_duration
from hindsight.analysis.replay.vpa.model import Mode
from hindsight.analysis.units import HOUR_US, MINUTE_US, SECOND_US, parse_quantity

MODES = ("Off", "Initial", "Recreate", "InPlaceOrRecreate", "InPlace")
RESIZE_POLICIES = (
    "upstream",
    "cap-allocatable",
    "cap-daemonsets",
    "fit-available",
    "skip-infeasible",
)
_LARGEST_MILLICORES = 10**9
_number = "{:g}".format


@dataclass(frozen=True)
class VpaSettings:
    """Durations are microseconds. None leaves a setting to each workload's VPA object."""

    update_mode: Mode | None = None  # Off for a workload with no object.
    right_sized: bool = False
    resize_policy: str = "upstream"
    requests_only: bool | None = None
    min_replicas: int = 2
    eviction_tolerance: float = 0.5
    update_threshold: float = 0.1
    lifetime_threshold: int = 12 * HOUR_US
    evict_after_oom: int = 10 * MINUTE_US
    interval: int = MINUTE_US
    rate_limit: float = -1.0
    rate_burst: int = 1
    skip_disruption_budget: bool = False
    boost_factor: int | None = None
    boost_millicores: int | None = None
    boost_duration: int | None = None
    boost_failure_rate: float = 0.0
    max_boost_millicores: int = 0
    kubernetes: tuple[int, int] = (1, 35)
    resize_duration: int = 0


def _mode(text: str) -> str:
    return "Recreate" if text.lower() == "auto" else choice(*MODES)(text)


def _millicores(text: str) -> int:
    if not 0 <= (millicores := math.ceil(parse_quantity(text) * 1000)) <= _LARGEST_MILLICORES:
        raise ValueError(f"{text!r} is no amount of CPU; write it like 500m or 2")
    return millicores


def _seconds(text: str) -> int:
    return duration(f"{text}s" if text.isdecimal() else text)


def _rate(text: str) -> float:
    return -1.0 if text == "-1" else knobs.amount(text) or -1.0


def _kubernetes(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"v?1\.(\d{2})(\.\d+)?", text)
    if not match or int(match[1]) < 33:
        raise ValueError(f"{text!r} is no version that resizes in place; give 1.33 or later")
    return 1, int(match[1])


def _or_unset(show: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: "unset" if value is None else show(value)


KNOBS: dict[str, Knob] = {
    "updateMode": Knob(
        "update_mode",
        f"For every workload: {', '.join(MODES)}",
        _mode,
        lambda mode: mode or "Off",
    ),
    "requests": Knob(
        "right_sized",
        "history, or right-sized: the recommended requests, set once by a rollout",
        lambda text: choice("history", "right-sized")(text) == "right-sized",
        lambda on: "right-sized" if on else "history",
        upstream=False,
    ),
    "resizePolicy": Knob(
        "resize_policy", ", ".join(RESIZE_POLICIES), choice(*RESIZE_POLICIES), upstream=False
    ),
    "controlledValues": Knob(
        "requests_only",
        "For every container: RequestsAndLimits or RequestsOnly",
        lambda text: choice("RequestsAndLimits", "RequestsOnly")(text) == "RequestsOnly",
        _or_unset(lambda only: "RequestsOnly" if only else "RequestsAndLimits"),
    ),
    "min-replicas": Knob("min_replicas", "Fewer live pods are left alone", knobs.whole(0)),
    "eviction-tolerance": Knob(
        "eviction_tolerance", "The share of replicas updated at once", knobs.share, _number
    ),
    "pod-update-threshold": Knob(
        "update_threshold", "The least change to a pod within its bounds", knobs.fraction, _number
    ),
    "in-recommendation-bounds-eviction-lifetime-threshold": Knob(
        "lifetime_threshold", "The least age of a pod within its bounds", duration, show_duration
    ),
    "evict-after-oom-threshold": Knob(
        "evict_after_oom", "An OOM kill this soon after a start is quick", duration, show_duration
    ),
    "updater-interval": Knob("interval", "Between the updater's rounds", interval, show_duration),
    "eviction-rate-limit": Knob(
        "rate_limit", "Evictions a second, and resizes; -1 is no limit", _rate, _number
    ),
    "eviction-rate-burst": Knob("rate_burst", "The rate limit's burst", knobs.whole(1)),
    "in-place-skip-disruption-budget": Knob(
        "skip_disruption_budget",
        "Resize whatever the tolerance and min-replicas: true or false",
        knobs.truth,
        knobs.show_truth,
    ),
    "startupBoost.factor": Knob(
        "boost_factor", "Multiplies every new pod's CPU", knobs.whole(1), _or_unset(str)
    ),
    "startupBoost.quantity": Knob(
        "boost_millicores", "Is added to every new pod's CPU", _millicores, _or_unset("{}m".format)
    ),
    "startupBoost.durationSeconds": Knob(
        "boost_duration",
        "How long a boost outlasts Ready",
        _seconds,
        _or_unset(lambda micros: str(micros // SECOND_US)),
    ),
    "startupBoost.failureRate": Knob(
        "boost_failure_rate",
        "The share of pods that cannot be unboosted",
        knobs.share,
        _number,
        upstream=False,
    ),
    "max-allowed-cpu-boost": Knob(
        "max_boost_millicores", "Caps a boosted container; 0 is no cap", _millicores, "{}m".format
    ),
    "kubernetesVersion": Knob(
        "kubernetes",
        "From 1.36, the API server refuses a resize above allocatable",
        _kubernetes,
        lambda version: "{}.{}".format(*version),
    ),
    "resizeDuration": Knob(
        "resize_duration",
        "How long an admitted resize stays in progress",
        duration,
        show_duration,
        upstream=False,
    ),
}
_ALIASES = {
    "startupBoost.duration": "startupBoost.durationSeconds",
    "startupBoost.cpu.factor": "startupBoost.factor",
    "startupBoost.cpu.quantity": "startupBoost.quantity",
    "startupBoost.cpu.durationSeconds": "startupBoost.durationSeconds",
}


def knob_name(written: str) -> str:
    """Its name in `KNOBS`. Raises ValueError."""
    return knobs.find_name(written, KNOBS, _ALIASES, "VPA")


def vpa_settings(overrides: Mapping[str, str] | None = None) -> VpaSettings:
    """Raises ValueError."""
    given = {}
    for written, text in (overrides or {}).items():
        knob = KNOBS[knob_name(written)]
        try:
            given[knob.attribute] = knob.read(str(text).strip())
        except ValueError as error:
            raise ValueError(f"{written}: {error}") from None
    if "boost_factor" in given and "boost_millicores" in given:
        raise ValueError("a boost has startupBoost.factor or startupBoost.quantity; set only one")
    return VpaSettings(**given)


def described(settings: VpaSettings) -> dict[str, str]:
    """Every setting in force."""
    values = {name: getattr(settings, knob.attribute) for name, knob in KNOBS.items()}
    return {
        name: KNOBS[name].show(value)
        for name, value in values.items()
        if value is not None or name == "updateMode"
    }


def proposals_in_force(settings: VpaSettings) -> list[str]:
    """The settings that upstream does not have, where they change anything."""
    # Anyone can set requests by a rollout today.
    return [
        name
        for name, knob in KNOBS.items()
        if not knob.upstream
        and name != "requests"
        and getattr(settings, knob.attribute) != getattr(VpaSettings(), knob.attribute)
    ]
