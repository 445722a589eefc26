"""Each flag and rule of cluster-autoscaler on its own. Type M has 4 cores and 16 GiB."""

from collections import Counter
from dataclasses import replace

import pytest

from hindsight.analysis.capacity.taints import Taint
from hindsight.analysis.churn.fixed import FixedEvent
from hindsight.analysis.replay.cluster_autoscaler.autoscaler import ClusterAutoscaler
from hindsight.analysis.replay.cluster_autoscaler_settings import (
    cluster_autoscaler_settings,
    described,
    proposals_in_force,
)
from hindsight.analysis.replay.model import Pdb
from hindsight.analysis.replay.simulate import simulate
from hindsight.analysis.replay.world import World
from support.group_cases import SAFE_TO_EVICT, GroupCase
from support.replay_cases import HOUR, REQUIRED, ZONE, at, machine, seconds, term


@pytest.fixture
def case():
    case = GroupCase()
    case.node("n", "M")
    case.refuge()
    return case


@pytest.mark.parametrize(
    ("pod", "rule"),
    [
        ({"kind": "Pod"}, "bare-pod"),
        ({"kind": "Workflow"}, "custom-controller"),
        ({"annotations": {SAFE_TO_EVICT: "false"}}, "safe-to-evict"),
        ({"annotations": {SAFE_TO_EVICT: "on-completion"}}, "on-completion"),
        ({"constraints": {"nodeSelector": {"kubernetes.io/hostname": "n"}}}, "no-room"),
        ({"kind": "CronJob"}, "underutilized"),
        ({"kind": "Pod", "annotations": {SAFE_TO_EVICT: "true"}}, "underutilized"),
        ({"annotations": {"karpenter.sh/do-not-disrupt": "true"}}, "underutilized"),
    ],
)
def test_what_blocks_a_drain(case, pod, rule):
    case.pod(0.5, "n", **pod)
    assert case.why("n")[-1][1] == rule


def test_only_bare_pods_block_once_custom_controllers_are_trusted(case):
    case.node("bare", "M")
    case.pod(0.5, "n", kind="Workflow")
    case.pod(0.5, "bare", kind="Pod")
    assert case.removals("skip-nodes-with-custom-controller-pods=false") == {"n": 610}


def test_the_timer_runs_while_a_pod_completes(case):
    case.pod(0.5, "n", end=905, annotations={SAFE_TO_EVICT: "on-completion"})
    assert case.removals() == {"n": 910}


def test_a_small_replica_set_blocks(case):
    case.pod(0.5, "n", count=2)
    assert case.why("n", "min-replica-count=3") == [(0, "min-replica-count")]
    assert case.removals("min-replica-count=2") == {"n": 610}


def test_an_annotated_node_stays_and_so_does_a_groups_minimum(case):
    case.node(
        "kept", "M", annotations={"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
    )
    case.node("other", "M")
    assert case.why("kept") == [(0, "scale-down-disabled")]
    assert len(case.removals("default.min-size=2")) == 1
    assert len(case.removals("cores-total=24:100")) == 1
    assert case.removals("scale-down-enabled=false") == {}


def test_a_pdb_with_nothing_left_blocks(case):
    case.pdbs.append(Pdb("shop/web", min_available=1))
    case.pod(0.5, "n", pdbs=(0,))
    (verdict,) = case.run(why="n").verdicts
    assert (verdict.rule, verdict.pod) == ("pdb", "shop/app-0")


def test_a_drain_waits_for_each_replacement_that_a_pdb_needs(case):
    case.pdbs.append(Pdb("shop/web", max_unavailable=1))
    case.pod(0.5, "n", count=3, pdbs=(0,))
    (move,) = case.run().moves
    assert [seconds(eviction.time) for eviction in move.evicted] == [615, 625, 635]


def test_a_drain_that_the_api_server_refuses_is_given_up(case):
    case.pdbs.append(Pdb("shop/web", max_unavailable=0))
    case.pod(0.5, "n", pdbs=(0,), annotations={SAFE_TO_EVICT: "true"})
    case.pod(0.5, "n")
    outcome = case.run(length=1200)
    assert [(m.rule, m.action, len(m.evicted)) for m in outcome.moves] == [
        ("failed-drain", "evict", 1)
    ]
    assert (outcome.nodes_removed, outcome.problems[0].kind) == (0, "stalled-drain")


def test_a_failed_drain_starts_no_cooldown(case):
    """It is given up at 735 s. The other node has been unneeded since 200 s."""
    case.pdbs.append(Pdb("shop/web", max_unavailable=0))
    case.pod(0.5, "n", pdbs=(0,), annotations={SAFE_TO_EVICT: "true"})
    case.node("other", "M")
    case.pod(4, "other", end=200)
    assert 800 < case.removals()["other"] <= 820


def test_only_the_gpus_count_on_a_gpu_node():
    case = GroupCase(machine("G", 8, gpus=4), machine("XL", 16, gpus=4))
    case.refuge()
    case.node("n", "G")
    case.pod(7, "n", gpus=1)
    assert case.removals() == {"n": 610}
    assert case.removals("scale-down-gpu-utilization-threshold=0.2") == {}


def test_static_pods_are_ignored_by_their_own_flag(case):
    case.daemon(2.5)
    case.shapes[0] = replace(case.shapes[0], workload=case.shapes[0].workload._replace(kind="Node"))
    assert case.removals("ignore-daemonsets-utilization=true") == {}
    assert case.removals("ignore-mirror-pods-utilization=true") == {"n": 610}


def test_a_group_has_its_own_threshold_and_timer(case):
    case.node("b", "M", 2.4, group="batch")
    flags = "batch.scale-down-utilization-threshold=0.6", "batch.scale-down-unneeded-time=20m"
    removals = case.removals(*flags, "frequent-loops-enabled=false")
    assert removals == {"n": 610, "b": 1210}


def test_an_unready_node_waits_longer(case):
    case.node("sick", "M", broken=True)
    assert case.removals("frequent-loops-enabled=false") == {"n": 610, "sick": 1210}
    assert case.removals("scale-down-unready-enabled=false") == {"n": 610}


def test_one_loop_above_the_threshold_resets_the_timer(case):
    case.pod(3, start=295, end=305, constraints={"nodeSelector": {"kubernetes.io/hostname": "n"}})
    assert case.removals() == {"n": 920}


def test_the_scheduler_shuns_an_unneeded_node():
    case = GroupCase()
    case.node("idle", "M")
    case.node("busy", "M", 2.5)
    case.pod(1, start=100)
    assert [move.rule for move in case.run().moves] == ["empty"]
    assert [move.rule for move in case.run("max-bulk-soft-taint-count=0").moves] == [
        "underutilized"
    ]


def test_a_groups_own_cooldown_restarts_its_timers(case):
    case.group("default", "M")
    case.node("full", "M", 4)
    case.pod(0.1, "n", constraints={"hostPorts": ["80/TCP"]}, end=400)
    case.pod(0.1, "refuge", constraints={"hostPorts": ["80/TCP"]})
    case.pod(3, start=290, constraints={"hostPorts": ["80/TCP"]})
    slow = "frequent-loops-enabled=false"
    assert case.removals(slow, "scale-down-delay-type-local=true") == {"n": 300 + 600 + 610}


def test_a_removal_starts_a_cooldown_if_asked(case):
    case.node("b", "M", 1)
    case.pod(1, "n")
    assert sorted(case.removals("scale-down-delay-after-delete=5m").values()) == [610, 911]


def test_expendable_pods_neither_add_nor_keep_a_node():
    case = GroupCase()
    case.node("n", "M")
    case.pod(3, "n", count=1, constraints={"priority": -11})
    case.pod(3, constraints={"priority": -11})
    outcome = case.run()
    assert (outcome.nodes_launched, outcome.nodes_removed, outcome.pods_pending_at_end) == (0, 1, 2)
    assert case.launched("expendable-pods-priority-cutoff=-11") == ["default"]


def test_an_expendable_pod_makes_way():
    case = GroupCase()
    case.node("n", "M")
    case.pod(3, "n", constraints={"priority": -11})
    case.pod(3, start=100, name="web")
    outcome = case.run()
    assert outcome.nodes_launched == 0
    assert {workload.name for workload in outcome.pending_seconds} == {"app-0"}


@pytest.mark.parametrize(
    ("flags", "launched"),
    [
        ((), {"small": 4}),
        (("expander=least-nodes",), {"large": 1}),
        (("expander=most-pods", "small.max-size=3"), {"large": 1}),
        (("small.max-size=3",), {"small": 3, "large": 1}),
        (("expander=priority", "large.priority=5"), {"large": 1}),
        (("expander=priority+least-waste",), {"small": 4}),
        (("max-nodes-total=2",), {"small": 2}),
        (("cores-total=0:7",), {"small": 3}),
        (("memory-total=0:9",), {"small": 1}),
    ],
)
def test_expanders_bounds_and_limits(flags, launched):
    case = GroupCase()
    case.group("small", "S")
    case.group("large", "XL")
    case.pod(2, count=4)
    assert Counter(case.launched(*flags, length=300)) == launched


def test_the_random_expander_follows_the_seed():
    case = GroupCase()
    case.pod(1)
    assert len({case.launched("expander=random", seed=seed, length=60)[0] for seed in range(8)}) > 1


def test_the_estimator_packs_the_largest_pods_first():
    case = GroupCase()
    case.group("general", "M")
    case.pod(1, count=2)
    case.pod(3, count=2)
    assert len(case.run(length=60).moves[0].launched) == 2


def test_the_estimator_keeps_to_anti_affinity_and_taints():
    case = GroupCase()
    case.group("general", "L")
    case.group("tainted", "S", taints=[{"key": "gpu", "effect": "NoSchedule"}])
    apart = {"affinity": {"podAntiAffinity": {REQUIRED: [term("web")]}}}
    case.pod(1, count=3, name="web", constraints=apart)
    outcome = case.run(length=300)
    assert [move.launched for move in outcome.moves] == [("general-1", "general-2", "general-3")]


def test_a_spread_over_zones_gets_a_node_in_each():
    case = GroupCase()
    for zone in "abc":
        case.node(f"n{zone}", "M", 4, group=zone, zone=zone)
    spread = term("web", ZONE) | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    case.pod(1, count=3, name="web", constraints={"topologySpreadConstraints": [spread]})
    assert sorted(case.launched(length=300)) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("flags", "pod", "time"),
    [
        ((), {}, 113),
        (("frequent-loops-enabled=false",), {}, 110),
        (("new-pod-scale-up-delay=1m",), {}, 163),
        ((), {"gpus": 1}, 133),
        ((), {"annotations": {"cluster-autoscaler.kubernetes.io/pod-scale-up-delay": "2m"}}, 223),
    ],
)
def test_young_pods_wait(flags, pod, time):
    case = GroupCase(machine("G", 4, gpus=1))
    case.pod(1, start=103, **pod)
    assert seconds(case.run(*flags, length=300).moves[0].time) == time


def test_a_group_is_raised_to_its_minimum_only_if_asked():
    case = GroupCase()
    case.group("general", "M", min_size=2)
    assert case.launched() == []
    assert case.launched("enforce-node-group-min-size=true") == ["general", "general"]


def test_a_stale_small_template_launches_more_than_is_needed():
    case = GroupCase()
    case.node("old", "M", 4)
    case.group("default", "L")
    case.pod(4, count=4)
    outcome = case.run(length=300)
    assert (outcome.nodes_launched, outcome.groups.useless_launches) == (4, 2)
    assert case.launched("template=hybrid", length=300) == ["default"] * 2


def test_a_removed_taint_lingers_in_the_cache():
    case = GroupCase()
    case.node("old", "M", end=at(700), taints=(Taint("dedicated", "ml", "NoSchedule"),))
    case.group("default", "M", taints=[])
    case.pod(1, start=1000)
    (use,) = case.run().groups.templates
    assert (use.source, use.difference) == ("cache", "taint dedicated=ml:NoSchedule too many")
    assert (seconds(use.start), seconds(use.end), use.refused) == (1010, HOUR, {"shop/app-0"})


def test_the_cloud_replaces_a_lost_node_and_no_cooldown_follows(case):
    case.node("old", "M", 4, end=at(500))
    event = FixedEvent("recorded-expiry", "old", at(-HOUR), at(500), at(0))
    inputs = replace(case.inputs(HOUR), fixed_events=[event])
    moves = simulate(inputs, case.settings(inputs)).moves
    assert [(m.rule, m.removed, len(m.launched)) for m in moves[:2]] == [
        ("recorded-expiry", ("old",), 1),
        ("empty", ("n",), 0),
    ]
    assert seconds(moves[1].time) < 700


def test_a_quiet_week_takes_a_handful_of_loops(case):
    class Counted(ClusterAutoscaler):
        loops = 0

        def _loop(self):
            self.loops += 1
            return super()._loop()

    inputs = case.inputs(7 * 24 * HOUR)
    world = World(inputs, 0)
    model = Counted(world, case.settings(inputs))
    assert world.run(model).nodes_removed == 1
    assert model.loops < 10


def test_settings_read_back_as_they_are_described(case):
    flags = "default.max-size=4", "Expander=price+random", "template=hybrid", "version=v1.33.1"
    settings = case.settings(case.inputs(HOUR), *flags)
    assert cluster_autoscaler_settings(settings.groups, described(settings)) == settings
    assert described(settings)["expander"] == "price,random"
    assert proposals_in_force(settings) == ["template"]


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("scale-down-utilization-treshold=1", "did you mean scale-down-utilization-threshold"),
        ("scale-down-utilization-threshold=50", "more than the whole"),
        ("default.expander=price", "holds for all node groups"),
        ("nope.min-size=1", "there are default, refuge"),
        ("refuge.min-size=2", "above its max-size"),
        ("expander=grpc", "none of least-waste"),
        ("scan-interval=0s", "at least 1s"),
        ("cores-total=9:1", "MIN:MAX"),
        ("version=1.20", "from 1.30 to 1.36"),
    ],
)
def test_a_bad_setting_names_its_cure(case, flag, said):
    with pytest.raises(ValueError, match=said):
        case.settings(case.inputs(HOUR), flag)


def test_a_cluster_may_grow_manyfold_and_shrink_to_nothing():
    case = GroupCase()
    case.group("general", "M")
    case.pod(4, count=70, end=900)
    case.pod(4, count=130, start=30, end=900)
    outcome = case.run(length=2000)
    assert (outcome.nodes_launched, outcome.nodes_removed) == (200, 200)
