"""Decisions worked by hand from cluster-autoscaler's rules. Type M has 4 cores and 16 GiB.

A node that is unneeded from the start goes in the first loop after ten minutes: at 610 s.
"""

from collections import Counter
from dataclasses import replace

import pytest

from hindsight.analysis.replay.model import InstanceType, Offer, Resources
from hindsight.analysis.units import GIB, MIB
from hindsight.analysis.workload import Workload
from support.group_cases import SAFE_TO_EVICT, GroupCase
from support.replay_cases import HOUR, seconds


@pytest.fixture
def case():
    """With room elsewhere."""
    case = GroupCase()
    case.node("n", "M")
    case.refuge()
    return case


def test_the_fuller_resource_decides(case):
    case.pod(1.2, "n", memory=9 * GIB)
    (verdict,) = case.run(why="n").verdicts
    assert (verdict.rule, verdict.resource) == ("utilization", "memory")
    assert "0.5625 (memory 9Gi of 16Gi)" in verdict.reason


@pytest.mark.parametrize(
    ("version", "goes"),
    [("1.36.1", True), ("1.34.3", True), ("1.34.2", False), ("1.32", True), ("1.31", False)],
)
def test_a_node_at_the_threshold_goes_only_in_newer_versions(case, version, goes):
    case.pod(2, "n", memory=4 * GIB)
    assert case.removals(f"version={version}") == ({"n": 610} if goes else {})


def test_ignored_daemonsets_leave_both_sides_of_the_ratio(case):
    case.daemon(1)
    case.pod(1.2, "n")
    assert case.removals() == {}
    ignoring = "ignore-daemonsets-utilization=true"
    assert case.removals(ignoring, "scale-down-utilization-threshold=0.4") == {"n": 610}
    assert case.removals(ignoring, "scale-down-utilization-threshold=0.39") == {}


def test_an_empty_node_faces_the_threshold_too(case):
    case.daemon(2.1)
    assert case.why("n") == [(0, "utilization")]


def scale_ups_elsewhere(case, *times):
    case.group("other", "M", labels={"for": "batch"})
    for time in times:
        case.pod(3, start=time - 10, constraints={"nodeSelector": {"for": "batch"}})


def test_a_scale_up_in_any_group_holds_every_removal_for_ten_minutes(case):
    assert case.removals() == {"n": 610}
    scale_ups_elsewhere(case, 480)
    assert case.removals("frequent-loops-enabled=false") == {"n": 1080}
    assert case.why("n", "frequent-loops-enabled=false") == [
        (0, "unneeded-time"),
        (610, "cooldown"),
        (1080, "empty"),
    ]


def test_a_scale_up_every_nine_minutes_holds_them_for_ever(case):
    scale_ups_elsewhere(case, *range(480, HOUR, 540))
    assert case.removals() == {}
    assert case.removals("scale-down-delay-type-local=true") == {"n": 601}


@pytest.mark.parametrize("seed", range(8))
def test_imagined_moves_add_up_within_a_loop(seed):
    case = GroupCase()
    for name, cores in {"a": 1.8, "b": 1.8, "c": 2.2}.items():
        case.node(name, "M", cores)
    rules = {v.node: v.rule for v in case.run(why="all", length=600, seed=seed).verdicts}
    assert sorted((rules["a"], rules["b"])) == ["no-room", "unneeded-time"]


def test_local_storage_blocks_a_drain(case):
    case.pod(0.4, "n", constraints={"localVolumes": ["scratch"]})
    assert case.why("n") == [(0, "local-storage")]
    assert case.removals("skip-nodes-with-local-storage=false") == {"n": 610}


@pytest.mark.parametrize(
    "annotations", [{SAFE_TO_EVICT: "true"}, {f"{SAFE_TO_EVICT}-local-volumes": "scratch"}]
)
def test_annotations_free_local_storage(case, annotations):
    case.pod(0.4, "n", constraints={"localVolumes": ["scratch"]}, annotations=annotations)
    assert case.removals() == {"n": 610}


def test_a_blocked_node_is_looked_at_again_after_five_minutes(case):
    case.pod(0.4, "n", end=20, constraints={"localVolumes": ["scratch"]})
    assert case.why("n") == [(0, "local-storage"), (300, "unneeded-time"), (910, "empty")]


def test_a_kube_system_pod_blocks_for_its_first_hour(case):
    case.pod(0.4, "n", start=-40 * 60)
    case.shapes[0] = replace(case.shapes[0], workload=Workload("kube-system", "Deployment", "dns"))
    # At 1200 s it is exactly an hour old, which is not yet enough.
    assert case.why("n") == [
        (0, "kube-system-pod"),
        (1500, "unneeded-time"),
        (2110, "underutilized"),
    ]
    assert case.removals("version=1.32") == {}
    assert case.removals("skip-nodes-with-system-pods=false") == {"n": 610}


def test_ten_nodes_go_at_once_and_those_with_pods_singly():
    case = GroupCase()
    case.refuge()
    for number in range(15):
        case.node(f"n{number}", "M", *[0.1] * (number < 3))
    moves = case.run("frequent-loops-enabled=false").moves
    assert Counter((seconds(move.time), move.rule) for move in moves) == {
        (610, "empty"): 10,
        (620, "empty"): 2,
        (620, "underutilized"): 1,
        (630, "underutilized"): 1,
        (640, "underutilized"): 1,
    }


def test_the_templates_daemonsets_take_room_first():
    case = GroupCase()
    case.group("general", "M")
    case.daemon(0.5)
    case.pod(1, count=10)
    (move,) = case.run(length=300).moves
    assert (seconds(move.time), len(move.launched)) == (10, 4)


def sized(name, cores, mib, price, allocatable_mib=None):
    capacity = Resources(cores * 1000, mib * MIB, 0, 110)
    allocatable = capacity._replace(memory_bytes=(allocatable_mib or mib) * MIB)
    return InstanceType(name, capacity, allocatable, (Offer(price),))


def test_least_waste_ignores_the_price():
    case = GroupCase(sized("P", 4, 16384, 0.2), sized("Q", 8, 8192, 0.35), sized("R", 4, 8192, 0.3))
    case.pod(3, memory=4 * GIB)
    assert case.launched() == ["R"]
    assert case.launched("expander=price") == ["P"]


def test_balancing_fills_the_smallest_like_group_first():
    case = GroupCase()
    for zone, size in {"a": 1, "b": 3, "c": 6}.items():
        for number in range(size):
            case.node(f"{zone}{number}", "M", 4, group=zone, zone=zone)
    case.pod(4, count=6)
    assert Counter(case.launched("balance-similar-node-groups=true")) == {"a": 4, "b": 2}
    assert len(set(case.launched())) == 1


@pytest.fixture
def from_zero():
    case = GroupCase(sized("m5.xlarge", 4, 16384, 0.192, allocatable_mib=14800))
    case.group("general", "m5.xlarge", max_size=8)
    case.pod(1, memory=15360 * MIB)
    return case


def test_a_cloud_template_adds_useless_nodes_until_a_real_one_is_a_minute_old(from_zero):
    outcome = from_zero.run()
    # The first is Ready at 70 s, and is the template only after 130 s; the second is Ready at 131.
    assert [seconds(move.time) for move in outcome.moves if move.launched] == [10, 71]
    assert (outcome.groups.useless_launches, outcome.pod_pending_seconds) == (2, HOUR)
    (use,) = outcome.groups.templates
    assert (use.source, use.difference) == ("cloud", "memory 16Gi against 14.5Gi")


@pytest.mark.parametrize(("template", "useless"), [("cloud", 8), ("hybrid", 1)])
def test_the_cloud_template_never_learns_and_the_hybrid_does_at_once(from_zero, template, useless):
    outcome = from_zero.run(f"template={template}", length=900)
    assert outcome.nodes_launched == outcome.groups.useless_launches == useless


def test_the_hybrid_template_learns_from_another_group(from_zero):
    from_zero.refuge("m5.xlarge")
    assert from_zero.launched("template=hybrid") == []


def test_the_cache_hides_a_change_of_type():
    case = GroupCase()
    case.node("old", "M")
    case.group("default", "L")
    case.pod(6, start=1000)
    outcome = case.run()
    assert (outcome.nodes_launched, outcome.pod_pending_seconds) == (0, HOUR - 1000)
    (use,) = outcome.groups.templates
    assert (use.source, use.template_type, use.launched_type) == ("cache", "M", "L")
    for flag in ("template=cloud", "template=hybrid", "node-info-cache-expire-time=1m"):
        outcome = case.run(flag)
        assert (outcome.nodes_launched, outcome.pod_pending_seconds) == (1, 70)
