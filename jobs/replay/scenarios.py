"""From `--set` and `--vary` to the scenarios that are replayed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from hindsight.analysis.replay import cluster_autoscaler_settings as ca
from hindsight.analysis.replay import karpenter_settings as karpenter
from hindsight.analysis.replay import knobs, vpa_settings
from hindsight.analysis.replay.model import Delays
from hindsight.analysis.replay.vpa_settings import VpaSettings
from hindsight.analysis.units import SECOND_US, parse_duration, to_micros
from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.jobs.errors import InputError
from hindsight.jobs.recommend.flag_texts import overridden
from hindsight.jobs.recording import as_recorded
from hindsight.jobs.replay.names import (
    AUTOSCALER,
    DELAY,
    DELAYS,
    RECOMMENDER,
    VPA,
    Overrides,
    of_family,
    owners,
)
from hindsight.jobs.replay.settings import CLUSTER_AUTOSCALER, KARPENTER, NONE, TITLES

NodeSettings = karpenter.KarpenterSettings | ca.ClusterAutoscalerSettings | None

BASELINE = "baseline"
_MODELS: dict[str, Any] = {KARPENTER: karpenter, CLUSTER_AUTOSCALER: ca}


@dataclass(frozen=True)
class Scenario:
    """Two are equal if they would be replayed alike."""

    name: str = field(compare=False)
    kind: str  # Of the node autoscaler.
    autoscaler: NodeSettings
    delays: Mapping[str, int]  # Those that were set, by field of `Delays`.
    vpa: VpaSettings
    recommender: RecommenderFlags
    given: Overrides = field(default_factory=dict, compare=False)  # All of it, beyond today's.
    varied: Overrides = field(default_factory=dict, compare=False)
    is_baseline: bool = field(default=False, compare=False)
    with_vpa: bool = field(default=False, compare=False)  # Even if it only measures.
    by_objects: bool = field(default=False, compare=False)  # VPA objects choose the modes.

    @property
    def node_settings(self) -> dict[str, str]:
        return dict(_MODELS[self.kind].described(self.autoscaler)) if self.autoscaler else {}

    def settings(self, delays: Delays) -> dict[str, str]:
        """All that is in force, given the delays of history."""
        delays = replace(delays, **self.delays)
        waits = {name: f"{getattr(delays, key) / SECOND_US:g}s" for name, key in DELAYS.items()}
        vpa = vpa_settings.described(self.vpa)
        if not self.with_vpa:
            vpa = {name: vpa[name] for name in ("updateMode", "requests")}
        if self.by_objects:
            vpa["updateMode"] = "per VPA object"
        flags = {name: _flag_text(value) for name, value in as_recorded(self.recommender).items()}
        flags = flags if self.with_vpa else {}
        return {AUTOSCALER: self.kind, **self.node_settings, **vpa, **flags, **waits}

    @property
    def proposals(self) -> list[str]:
        own = _MODELS[self.kind].proposals_in_force(self.autoscaler) if self.autoscaler else []
        return [*own, *vpa_settings.proposals_in_force(self.vpa)]


@dataclass(frozen=True)
class Planner:
    """Makes scenarios out of today's settings and what is said to differ from them."""

    autoscaler: str  # Of the baseline.
    builders: Mapping[str, Callable[[Overrides], NodeSettings]]  # These raise ValueError.
    today: Overrides
    recommender: RecommenderFlags
    vpa_runs: bool  # A stored VPA object changes pods.
    today_is_known: bool  # With neither nodes nor NodePools, there is no today to compare with.

    def plan(self, overrides: Overrides, grid: Sequence[Overrides]) -> list[Scenario]:
        """The baseline comes first, unless it is one of those that were asked for."""
        baseline = self.baseline(overrides)
        by_name: dict[str, Scenario] = {}
        for varied in grid:
            scenario = self.scenario(overrides, varied)
            by_name.setdefault(scenario.name, scenario)
        asked = list(by_name.values())
        _check_used([*overrides, *(name for point in grid for name in point)], asked)
        _check_used(list(self.today), [baseline, *asked])
        if baseline in asked:
            twin = asked[place := asked.index(baseline)]
            asked[place] = replace(twin, name=BASELINE, is_baseline=True)
        elif self.today_is_known:
            asked.insert(0, baseline)
        # Time above the request means something only beside that of the others.
        with_vpa = any(scenario.with_vpa for scenario in asked)
        return [replace(scenario, with_vpa=with_vpa) for scenario in asked]

    def baseline(self, overrides: Overrides) -> Scenario:
        # How long a node takes to start is no choice, so it holds for the baseline too.
        facts = of_family(overrides, DELAY)
        return replace(self.scenario(facts, {}), name=BASELINE, is_baseline=True)

    def scenario(self, overrides: Overrides, varied: Overrides) -> Scenario:
        """The settings of another node autoscaler are left out."""
        kind = {**overrides, **varied}.get(AUTOSCALER, self.autoscaler)
        families = (AUTOSCALER, DELAY, VPA, RECOMMENDER, kind)
        given, varied = of_family({**overrides, **varied}, *families), of_family(varied, *families)
        named = {AUTOSCALER: kind} if kind != self.autoscaler else {}
        named |= varied or {name: text for name, text in given.items() if name != AUTOSCALER}
        in_force = {**self.today, **given}
        try:
            nodes = None if kind == NONE else self.builders[kind](of_family(in_force, kind))
            vpa = vpa_settings.vpa_settings(of_family(in_force, VPA))
            recommender = overridden(self.recommender, of_family(given, RECOMMENDER))
        except ValueError as error:
            raise InputError(str(error)) from None
        if vpa.update_mode == "Off" and not self.vpa_runs:
            vpa = replace(vpa, update_mode=None)
        return Scenario(
            " ".join(f"{key}={value}" for key, value in named.items()),
            kind,
            nodes,
            {DELAYS[n]: _delay(n, text) for n, text in of_family(in_force, DELAY).items()},
            vpa,
            recommender,
            given,
            varied,
            with_vpa=self.vpa_runs or bool(of_family(given, VPA, RECOMMENDER)),
            by_objects=self.vpa_runs and vpa.update_mode is None,
        )


def _check_used(names: Sequence[str], scenarios: Sequence[Scenario]) -> None:
    kinds = list(dict.fromkeys(scenario.kind for scenario in scenarios))
    used = {AUTOSCALER, DELAY, VPA, RECOMMENDER, *kinds}
    if idle := [name for name in dict.fromkeys(names) if used.isdisjoint(owners(name))]:
        replayed = " or ".join(TITLES[kind] for kind in kinds)
        raise InputError(
            f"{', '.join(idle)} would change nothing with {replayed}. "
            f"Give --autoscaler {owners(idle[0])[0]}."
        )


def _flag_text(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(value) or "unset"
    if isinstance(value, bool):
        return knobs.show_truth(value)
    return "unset" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)


def _delay(name: str, text: str) -> int:
    try:
        delay = parse_duration(text)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
    if delay > timedelta(days=1):
        raise InputError(f"{name}: {text} is longer than a day; write it like 90s")
    return to_micros(delay)
