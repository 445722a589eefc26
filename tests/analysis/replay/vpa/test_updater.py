"""VPA's modes and rules. Rounds are at 60 s, 120 s and so on; expected values are by hand."""

import numpy as np
import pytest

from hindsight.analysis.replay.model import Pdb
from hindsight.analysis.replay.vpa.admission import capped, given
from hindsight.analysis.replay.vpa.model import (
    CPU,
    Container,
    ContainerPolicy,
    EvictionRequirement,
    LimitRange,
    MemoryPeaks,
    Oom,
    VpaObject,
)
from hindsight.analysis.replay.vpa_settings import described, proposals_in_force, vpa_settings
from hindsight.analysis.units import GIB, SECOND_US
from support.replay_cases import HOUR, at
from support.vpa_clusters import VpaCase, evictions, steady_usage, timeline, times

HALVED = timeline({0: 1})  # For pods of two cores.


@pytest.fixture
def case():
    case = VpaCase()
    case.node("n", "XL")
    return case


@pytest.mark.parametrize(
    ("mode", "evicted", "resized", "core_minutes"),
    [
        ("Off", 0, 0, 2 * 2 * 60 + 2 * 30),
        ("Initial", 0, 0, 2 * 2 * 60 + 30),
        ("Recreate", 2, 0, (2 + 59) + (4 + 58) + 30),
        ("InPlaceOrRecreate", 0, 2, (2 + 59) + (4 + 58) + 30),
        ("InPlace", 0, 2, 2 * (2 + 59) + 30),
    ],
)
def test_each_mode_treats_running_and_new_pods(case, mode, evicted, resized, core_minutes):
    case.replica(case.app(2, "n", "n", timeline=HALVED), None, 1800)
    outcome = case.replay(updateMode=mode)
    figures = outcome.vpa.total
    assert (outcome.pods_evicted, figures.vpa_evictions) == (evicted, evicted)
    assert (figures.resizes_attempted, figures.resizes_applied) == (resized, resized)
    assert outcome.requested_core_hours == pytest.approx(core_minutes / 60)
    assert figures.added_core_hours == pytest.approx(core_minutes / 60 - 5)


def test_modes_come_from_vpa_objects_unless_one_is_set(case):
    for vpa in (VpaObject("Recreate"), VpaObject("InPlace"), None):
        case.app(2, "n", "n", timeline=HALVED, vpa=vpa)
    case.app(1, "n", "n", vpa=VpaObject("Recreate"))  # It has no usage.

    def updates(**overrides):
        figures = case.replay(**overrides).vpa.workloads.values()
        return [(each.vpa_evictions, each.resizes_applied) for each in figures]

    assert updates() == [(2, 0), (0, 2), (0, 0), (0, 0)]
    assert updates(updateMode="Recreate") == [(2, 0), (2, 0), (2, 0), (0, 0)]


@pytest.mark.parametrize(("target", "when"), [(1.8, [11 * HOUR, 11 * HOUR + 60]), (1.81, [])])
def test_within_its_bounds_a_pod_needs_12_hours_and_10_percent(case, target, when):
    case.app(2, "n", "n", timeline=timeline({0: (1, target, 3)}))
    assert evictions(case.replay(30 * HOUR, updateMode="Recreate")) == when


def test_a_pod_is_updated_when_a_bound_passes_its_request(case):
    steps = {0: (0.5, 1, 9), 600: (0.5, 1, 2), 1230: (0.5, 1, 1.999)}
    case.app(2, "n", "n", timeline=timeline(steps))
    assert evictions(case.replay(updateMode="Recreate")) == [1260, 1320]


@pytest.mark.parametrize(
    ("pods", "settings", "when"),
    [
        (1, {}, []),
        (1, {"min-replicas": 1}, [60]),
        (4, {}, [60, 60, 120, 120]),
        (4, {"eviction-tolerance": 0}, [60, 120, 180, 240]),
        (4, {"eviction-tolerance": 1}, [60, 60, 60, 60]),
        (4, {"eviction-tolerance": 1, "eviction-rate-limit": 1 / 90}, [60, 120, 240, 300]),
        (2, {"updater-interval": "5m"}, [300, 600]),
    ],
)
def test_how_many_pods_go_at_once(case, pods, settings, when):
    case.app(2, *"n" * pods, timeline=HALVED)
    assert evictions(case.replay(updateMode="Recreate", **settings)) == when


@pytest.mark.parametrize(
    ("vpa", "waived", "resized"),
    [(None, "false", 0), (None, "true", 1), (VpaObject(min_replicas=1), "false", 1)],
)
def test_min_replicas_holds_in_place_too(case, vpa, waived, resized):
    case.app(2, "n", timeline=HALVED, vpa=vpa)
    figures = case.figures(updateMode="InPlace", in_place_skip_disruption_budget=waived)
    assert figures.resizes_attempted == resized


def test_a_second_replica_lifts_min_replicas(case):
    case.replica(case.app(2, "n", timeline=HALVED), None, 1000)
    assert evictions(case.replay(updateMode="Recreate")) == [1020]


@pytest.mark.parametrize(("unavailable", "when"), [(0, []), (1, [60, 120, 180, 240])])
def test_evictions_obey_a_pdb(case, unavailable, when):
    case.pdbs.append(Pdb("shop/app", max_unavailable=unavailable))
    case.app(2, *"nnnn", timeline=HALVED, shape={"pdbs": (0,)})
    assert evictions(case.replay(updateMode="Recreate")) == when


def test_a_replacement_that_finds_no_node_stops_the_rest(case):
    case.app(2, "n", "n", timeline=timeline({0: 20}))
    outcome = case.replay(updateMode="Recreate")
    assert (evictions(outcome), outcome.pods_pending_at_end) == ([60], 1)
    assert outcome.vpa.total.unmet_core_hours == pytest.approx(18 + (18 + 59 * 20) / 60)


@pytest.mark.parametrize(("higher", "evicted"), [(True, 0), (False, 2)])
def test_eviction_requirements_choose_a_direction(case, higher, evicted):
    vpa = VpaObject(requirements=(EvictionRequirement((CPU,), higher),))
    case.app(2, "n", "n", timeline=HALVED, vpa=vpa)
    assert case.figures().vpa_evictions == evicted


@pytest.mark.parametrize(("ran_for", "when"), [(599, [120]), (600, [])])
def test_a_quick_oom_updates_a_pod_within_its_bounds(case, ran_for, when):
    ooms = [Oom(at(100), "app", ran_for * SECOND_US)]
    case.app(2, "n", "n", timeline=timeline({0: (1, 1.99, 3)}), ooms=ooms)
    assert evictions(case.replay(updateMode="Recreate")) == when


@pytest.mark.parametrize(("values", "kills"), [("RequestsAndLimits", 1), ("RequestsOnly", 0)])
def test_a_lowered_memory_limit_would_have_killed(case, values, kills):
    """The limit goes from 8Gi to 2Gi. Of three peaks, one comes before that and one is on it."""
    peaks = MemoryPeaks(times(30, 900, 1800), np.arange(3), np.array([3, 2, 3]) * GIB, np.zeros(3))
    case.app(1, "n", "n", gib=4, limits=(0, 8), timeline=HALVED, peaks={"app": peaks})
    assert case.figures(updateMode="InPlace", controlledValues=values).likely_oom_kills == kills


def test_time_above_the_request_follows_each_pods_size(case):
    case.app(2, "n", "n", timeline=HALVED, usage={"app": steady_usage(1.5, 0.5, 2, HOUR)})
    figures = case.figures(updateMode="Recreate")
    assert figures.measured_hours == pytest.approx(2)
    assert figures.cpu_above_request_hours == pytest.approx((59 + 58) / 60)
    assert figures.cpu_above_request_core_hours == pytest.approx(0.5 * (59 + 58) / 60)
    assert figures.memory_above_request_hours == 0


def test_smaller_pods_let_karpenter_remove_a_node():
    case = VpaCase()
    for name in "ab":
        case.node(name, "M")
    case.app(3, "a", "b", timeline=HALVED)
    off, on = (case.replay(karpenter=True, updateMode=mode) for mode in ("Off", "InPlace"))
    assert [node.instance_type for node in off.nodes if node.end is None] in (["M", "M"], ["L"])
    assert [node.instance_type for node in on.nodes if node.end is None] == ["S"]


def test_a_daemon_set_is_updated_and_new_nodes_count_its_new_size():
    case = VpaCase()
    case.node("a", "S", 0.5)
    case.daemon(0.5)
    daemon = case.app(0.5, timeline=timeline({0: 0.5, 100: 1.5}), shape={"kind": "DaemonSet"})
    case.daemon_sets[0] = type(case.daemon_sets[0])(daemon)
    case.pod(1, start=600)
    outcome = case.replay(karpenter=True, updateMode="InPlace", min_replicas=1)
    assert outcome.vpa.total.resizes_applied == 1
    assert [node.instance_type for node in outcome.nodes] == ["S", "M"]


@pytest.mark.parametrize(
    ("target", "limit_range", "policy", "expected"),
    [
        (900, LimitRange(), ContainerPolicy(), (900, 1800)),
        (900, LimitRange(container_max=(1000, 0)), ContainerPolicy(), (500, 1000)),
        (50, LimitRange(container_min=(80, 0)), ContainerPolicy(), (80, 160)),
        (900, LimitRange(pod_max=(600, 0)), ContainerPolicy(), (300, 600)),
        (50, LimitRange(pod_min=(80, 0)), ContainerPolicy(), (80, 160)),
        (900, LimitRange((0, 0), (1000, 0)), ContainerPolicy(min_allowed=(700, 0)), (700, 1400)),
        (900, LimitRange(), ContainerPolicy(False, (950, 0), (400, 0)), (400, 800)),
        (900, LimitRange(), ContainerPolicy(requests_only=True), (200, 200)),
    ],
)
def test_caps_on_a_container_of_100m_with_a_limit_of_200m(target, limit_range, policy, expected):
    container = Container("app", (100, 0), (200, 0))
    ((cpu, memory),) = capped([container], [[[target] * 3, [-1] * 3]], [policy], limit_range)
    new = given(container, (cpu[1], memory[1]), policy, (0, 0))
    assert (new.requests, new.limits) == ((expected[0], 0), (expected[1], 0))


def test_a_namespaces_limit_range_caps_its_pods(case):
    case.limit_ranges["shop"] = LimitRange(container_max=(4000, 0), default_limit=(2000, 0))
    case.app(1, "n", "n", timeline=timeline({0: 5}))
    assert case.figures(updateMode="InPlace").added_core_hours == pytest.approx(2 * 59 / 60)


def test_a_container_in_mode_off_is_left_alone(case):
    vpa = VpaObject(policies={"app": ContainerPolicy(off=True), "*": ContainerPolicy()})
    case.app(2, "n", "n", timeline=HALVED, vpa=vpa)
    assert case.figures().vpa_evictions == 0


def test_settings_are_read_shown_and_marked():
    settings = vpa_settings({"update-mode": "auto", "resizePolicy": "Fit-Available"})
    assert described(settings)["updateMode"] == "Recreate"
    assert vpa_settings(described(settings)) == settings
    assert proposals_in_force(settings) == ["resizePolicy"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"updateMod": "Off"}, "did you mean updateMode"),
        ({"updateMode": "Always"}, "none of Off, Initial"),
        ({"startupBoost.factor": "1.5"}, "not a whole number of 1 or more"),
        ({"startupBoost.factor": "2", "startupBoost.quantity": "1"}, "set only one"),
        ({"eviction-tolerance": "2"}, "more than the whole"),
        ({"updater-interval": "0"}, "at least 1s"),
    ],
)
def test_a_bad_setting_names_its_cure(overrides, message):
    with pytest.raises(ValueError, match=message):
        vpa_settings(overrides)


@pytest.mark.parametrize(
    ("kind", "rounds"), [("StatefulSet", [60, 60, 120, 120]), ("CloneSet", [60] * 4)]
)
def test_the_tolerance_does_not_hold_for_a_custom_controller(case, kind, rounds):
    case.app(2, *"nnnn", timeline=HALVED, shape={"kind": kind})
    assert evictions(case.replay(updateMode="Recreate")) == rounds
