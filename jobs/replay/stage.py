"""One history, set up with today's settings, on which scenarios are planned and played."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from hindsight.analysis.replay.cluster_autoscaler.groups import NodeGroup
from hindsight.analysis.replay.cluster_autoscaler_settings import cluster_autoscaler_settings
from hindsight.analysis.replay.karpenter_settings import karpenter_settings
from hindsight.analysis.replay.model import Inputs
from hindsight.analysis.replay.vpa_settings import VpaSettings
from hindsight.analysis.vpa.flags import RecommenderFlags
from hindsight.jobs.errors import NotEnoughData
from hindsight.jobs.recommend.settings import RecommendSettings
from hindsight.jobs.replay.detection import detect, read_signs
from hindsight.jobs.replay.history import History
from hindsight.jobs.replay.names import AUTOSCALER, Overrides, autoscaler_meant, read_today
from hindsight.jobs.replay.node_groups import read_node_groups
from hindsight.jobs.replay.platforms import run_by_provider
from hindsight.jobs.replay.replayed import Replayed
from hindsight.jobs.replay.scenarios import NodeSettings, Planner, Scenario
from hindsight.jobs.replay.settings import CLUSTER_AUTOSCALER, KARPENTER, NONE, AutoscalerSettings
from hindsight.jobs.replay.tasks import ReplayAll, Task
from hindsight.jobs.replay.todays_flags import todays_flags
from hindsight.jobs.warehouse.manifests import manifests
from hindsight.jobs.warehouse.runs import Run


class Stage:
    def __init__(
        self,
        run: Run,
        history: History,
        cluster: AutoscalerSettings,
        recommender: RecommenderFlags,
        feeding: RecommendSettings,
        *,
        meant: str | None = None,
        overrule: bool = False,
    ) -> None:
        """`meant` is the autoscaler whose settings were named. With `overrule`, --autoscaler says
        what ran, and not only what to replay."""
        self.run, self.history, self._feeding = run, history, feeding
        self.pools = manifests(run.warehouse, "NodePool")
        facts = read_today(cluster.today)
        stated = facts.pop(AUTOSCALER, None) or autoscaler_meant(facts)
        self.today = detect(
            read_signs(run),
            history.assumptions,
            platform=cluster.platform,
            given=stated or cluster.autoscaler,
            overrule=overrule or stated is not None,
            fallback=meant or KARPENTER,
        )
        vpa_runs = run.warehouse.row("replay_vpa/acting_objects")["objects"] > 0
        self.planner = Planner(
            NONE if cluster.autoscaler == NONE else self.today.autoscaler,
            {KARPENTER: self._karpenter, CLUSTER_AUTOSCALER: self._cluster_autoscaler},
            {**self._updater_flags(vpa_runs), **facts},
            recommender,
            vpa_runs=vpa_runs,
            today_is_known=bool(self.pools or history.observed),
        )
        self._with_vpa: dict[RecommenderFlags, Inputs] = {}

    def _deployed(self, program: str) -> Overrides | None:
        return todays_flags(self.run.warehouse, program, self.history.assumptions)

    def _updater_flags(self, vpa_runs: bool) -> Overrides:
        if (flags := self._deployed("vpa-updater")) is None and vpa_runs:
            self.history.assumptions.note(
                "The flags of VPA's updater are unknown, so today's are taken to be the defaults. "
                "Import its Deployment to use yours."
            )
        return flags or {}

    def _karpenter(self, overrides: Overrides) -> NodeSettings:
        return karpenter_settings(self.pools, {**self._karpenter_flags, **overrides})

    @cached_property
    def _karpenter_flags(self) -> Overrides:
        """1.13 stands for all that came before the Balanced policy."""
        flags, gate = self._deployed(KARPENTER), "SpotToSpotConsolidation"
        has_spot = any(node.capacity_type == "spot" for node in self.history.inputs.nodes)
        ran = self.today.autoscaler == KARPENTER
        if flags is None and ran and has_spot and gate not in self.planner.today:
            hidden = run_by_provider(self.today.platform, KARPENTER)
            self.history.assumptions.note(
                f"Karpenter's feature gates are unknown, so today's {gate} is taken to be off. If "
                f"yours is on, give --today {gate}=true"
                + ("." if hidden else ", or import its Deployment.")
            )
        minor = self.run.warehouse.row("replay/karpenter_version")["minor"]
        version = {"version": "1.13"} if minor is not None and minor < 14 else {}
        return {**(flags or {}), **version}

    def _cluster_autoscaler(self, overrides: Overrides) -> NodeSettings:
        return cluster_autoscaler_settings(
            self._groups, {**self._cluster_autoscaler_flags, **overrides}
        )

    @cached_property
    def _groups(self) -> tuple[NodeGroup, ...]:
        ran_karpenter = self.today.autoscaler == KARPENTER and self.today.source == "detected"
        history = self.history
        return read_node_groups(self.run, history.inputs, ran_karpenter, history.assumptions)

    @cached_property
    def _cluster_autoscaler_flags(self) -> Overrides:
        if (flags := self._deployed(CLUSTER_AUTOSCALER)) is not None:
            return flags
        provider = run_by_provider(self.today.platform, CLUSTER_AUTOSCALER)
        if self.today.autoscaler == CLUSTER_AUTOSCALER:
            self.history.assumptions.note(
                "cluster-autoscaler's flags are unknown, so today's are taken to be the defaults. "
                "Give yours with --today NAME=VALUE"
                + ("." if provider else ", or import its Deployment.")
            )
        return provider.defaults if provider else {}

    def read_usage(self, scenarios: Sequence[Scenario]) -> None:
        """Once for each set of the recommender's flags, so name all scenarios that will come."""
        wanted: dict[RecommenderFlags, list[VpaSettings]] = defaultdict(list)
        for scenario in scenarios:
            if scenario.with_vpa and scenario.recommender not in self._with_vpa:
                wanted[scenario.recommender].append(scenario.vpa)
        for flags, settings in wanted.items():
            from hindsight.jobs.replay.vpa.inputs import with_vpa_inputs

            fed = with_vpa_inputs(self.run, self.history, flags, self._feeding, settings)
            self._with_vpa[flags] = fed.inputs

    def inputs(self, scenario: Scenario) -> Inputs:
        return self._with_vpa[scenario.recommender] if scenario.with_vpa else self.history.inputs

    def play(
        self,
        replay_all: ReplayAll,
        scenarios: Sequence[Scenario],
        seeds: Sequence[int] = (0,),
        why: str | None = None,
    ) -> list[Replayed]:
        """`why` is asked of the last scenario. Nodes and moves are kept for the first seed."""
        for scenario in scenarios:
            _check_enough(self.history.inputs, scenario)
        self.read_usage(scenarios)
        work = [
            (
                self.inputs(each),
                Task(each, seed, not n, None if n or each is not scenarios[-1] else why),
            )
            for each in scenarios
            for n, seed in enumerate(seeds)
        ]
        results = iter(replay_all(work))
        return [Replayed(each, [next(results) for _ in seeds]) for each in scenarios]


def _check_enough(inputs: Inputs, scenario: Scenario) -> None:
    if scenario.kind == NONE:
        if not inputs.nodes:
            raise NotEnoughData(
                "with --autoscaler none pods run on the nodes of history, and none is known in "
                "the window. Run `hindsight import nodes`, or give --autoscaler karpenter."
            )
    elif not inputs.instance_types and not inputs.nodes:
        raise NotEnoughData(
            "no instance type is known, so nothing could be launched. Give some with "
            "`hindsight import prices`, or add the history of nodes."
        )
