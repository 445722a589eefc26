"""OOM kills, nodes, policies and the autoscalers' series, through a real Prometheus."""

import json

import pytest

from support.prometheus import T0, series
from support.state_series import (
    GIB,
    HOUR,
    MIB,
    SPAN,
    WHEN,
    Exported,
    Node,
    Pod,
    served,
    steps,
    without,
)

STAMP = "container_status_last_terminated_timestamp"
TERMINATED = "container_status_terminated_reason"
KILLED = {"container": "app", "reason": "OOMKilled"}
BOUNDS = "verticalpodautoscaler_status_recommendation_containerrecommendations_"
DISRUPTED = "karpenter_nodeclaims_disrupted_total"


def vpa(prefix, namespace, cpu="", memory=""):
    labels = {"target_kind": "Deployment", "target_name": "web", "container": "app"}
    return (
        Exported(prefix, namespace=namespace, verticalpodautoscaler="web-vpa", **labels)
        .add(f"lowerbound{cpu}", 0.025, resource="cpu")
        .add(f"target{cpu}", steps(0, 0.587, 1800, 1.168), resource="cpu")
        .add(f"upperbound{cpu}", 2, resource="cpu")
        .add(f"target{memory}", 262144000, resource="memory")
    )


def disrupted(counts, pod, **labels):
    labels = {"reason": "empty", "nodepool": "default", "job": "karpenter"} | labels
    return series(DISRUPTED, counts, pod=pod, **labels)


CASES = [
    *Pod("sticky")
    .running(memory=128 * MIB)
    .restarts(steps(0, 0, 600, 1, 1800, 2))
    .last_reason(steps(600, 1))
    .restarts(steps(0, 0, 900, 1), container="sibling")
    .last_reason(steps(900, 1), "Error", container="sibling"),
    *Pod("sticky", job="copy", start=17)
    .restarts(steps(0, 0, 600, 1, 1800, 2))
    .last_reason(steps(600, 1)),
    *Pod("old-kill").running().restarts(3).last_reason(1),
    *Pod("old-kill", "stamped").restarts(3).last_reason(1).add(STAMP, T0 - 500, container="app"),
    *Pod("mixed")
    .restarts(steps(0, 0, 600, 1, 1200, 2, 1800, 3))
    .last_reason(steps(0, 0, 600, 1, 1200, 0, 1800, 1)),
    # The back-off puts each restart well after its kill.
    *Pod("stamped")
    .running(memory=steps(0, 128 * MIB, 1500, 256 * MIB))
    .restarts(steps(0, 0, 720, 1, 2100, 2))
    .last_reason(steps(600, 1))
    .add(STAMP, steps(600, T0 + 590, 1800, T0 + 1777), container="app"),
    *Pod("never")
    .info()
    .phases(0, "Running", 600, "Failed")
    .restarts(0)
    .add(TERMINATED, steps(600, 1), **KILLED)
    .times(completion_time=580),
    *Pod("init", "sidecar")
    .add("init_container_status_restarts_total", steps(0, 0, 720, 1), container="app")
    .add("init_container_status_last_terminated_reason", steps(600, 1), **KILLED)
    .add(f"init_{STAMP}", steps(600, T0 + 590), container="app"),
    *Pod("init", "never")
    .phases(0, "Pending", 1200, "Failed")
    .info()
    .add(f"init_{TERMINATED}", steps(1200, 1), **KILLED),
    *Pod("caught-down")
    .restarts(steps(0, 0, 660, 1))
    .add(TERMINATED, steps(600, 1, 660, None), **KILLED)
    .last_reason(steps(660, 1)),
    *Pod("backing-off").restarts(0).last_reason(steps(3480, 1)),
    *Pod("loop", start=600)
    .requests(metric="container_resource_limits", memory=128 * MIB)
    .times(created=550)
    .restarts(steps(600, 1, 660, 4))
    .last_reason(1),
    *Node("labelled")
    .sized()
    .add("info", provider_id="aws:///us-east-1a/i-1")
    .add("status_allocatable", 4, resource="nvidia_com_gpu")
    .add(
        "labels",
        label_node_kubernetes_io_instance_type="m6i.xlarge",
        label_eks_amazonaws_com_nodegroup="general",
        label_eks_amazonaws_com_capacity_type="SPOT",
    ),
    *Node("labelled", job="opencost", start=31).sized().add("labels", label_team="ml"),
    *Node("draining", start=600, end=3000)
    .sized()
    .times(created=565)
    .add("status_condition", steps(0, 0, 720, 1), condition="Ready", status="true")
    .add("status_condition", 1, condition="MemoryPressure", status="false")
    .add("spec_unschedulable", steps(0, 0, 2400, 1))
    .add("spec_taint", end=900, key="starting", effect="NoSchedule"),
    *without(Node("hiccup").sized().add("spec_taint", key="a", effect="NoExecute"), 600, 1200),
    *Node("hiccup").add("created", steps(0, T0 - 9, 600, None, 1200, T0 - 9)),
    *Node("recreated").sized().add("created", steps(0, T0 - 99, 1800, T0 + 1790)),
    *Node("returned", end=600).sized().add("info", provider_id="gce://p/z/returned"),
    *Node("returned", start=1800).sized().add("info", provider_id="gce://p/z/returned"),
    *Node("old-names").add("status_allocatable_cpu_cores", 2).add("status_capacity_pods", 30),
    *Node("virtual-1").sized(cpu=10000, memory=4096 * GIB),
    *Node("fargate-a").sized(cpu=2).add("labels", label_eks_amazonaws_com_compute_type="fargate"),
    *Exported("kube_namespace_", namespace="shop", pod="ksm-0")
    .add("labels", end=600, label_team="old", label_gone="x")
    .add("labels", start=600, label_team="checkout")
    .add("annotations", annotation_example_com_owner="ann", annotation_token="hunter2"),
    *Exported(
        "kube_horizontalpodautoscaler_",
        namespace="shop",
        horizontalpodautoscaler="web-hpa",
        container="kube-state-metrics",
    )
    .add("info", scaletargetref_kind="Deployment", scaletargetref_name="web")
    .add("spec_min_replicas", 2)
    .add("spec_max_replicas", 10)
    .add("status_current_replicas", steps(0, 2, 1200, 5))
    .add("spec_target_metric", 80, metric_name="cpu", metric_target_type="utilization"),
    *Exported("kube_hpa_", namespace="old", hpa="web").add("spec_max_replicas", 3),
    *Exported("kube_poddisruptionbudget_status_", namespace="shop", poddisruptionbudget="web")
    .add("pod_disruptions_allowed", steps(0, 1, 600, 0))
    .add("expected_pods", 3),
    *Exported("kube_resourcequota", namespace="shop", resourcequota="q", resource="requests.cpu")
    .add("", 20, type="hard")
    .add("", 7.5, type="used"),
    *Exported("kube_limitrange", namespace="shop", limitrange="r", type="Container")
    .add("", 64 * MIB, resource="memory", constraint="defaultRequest")
    .add("", GIB, resource="memory", constraint="max"),
    *vpa("kube_" + BOUNDS, "built-in"),
    *vpa("acme_vpa_", "renamed"),
    *vpa("acme_vpa_", "suffixed", "_cpu", "_memory"),
    series(
        "karpenter_cloudprovider_instance_type_offering_price_estimate",
        steps(0, 0.07, 1800, 0.08),
        end=HOUR,
        instance_type="m6i.xlarge",
        capacity_type="spot",
        zone="us-east-1a",
        node="where-karpenter-runs",
    ),
    series("node_total_hourly_cost", 0.19, end=HOUR, node="labelled", instance_type="m6i.xlarge"),
    # Two replicas see one reset at different times. Then another pod takes the lead.
    disrupted([9000, 9000, 4, 6, 6], "first", replica="a"),
    disrupted([9000, 9000, 9000, 6], "first", replica="b", start=10),
    series("karpenter_build_info", 1, end=HOUR, pod="second", job="karpenter", version="1.9.0"),
    disrupted([1, 1, 3], "second", start=1200),
    # A new target label makes a new series, which is no rise.
    disrupted([500, 500], "relabelled", start=2400),
    disrupted([500, 500], "relabelled", start=2520, chart="2"),
    series("cluster_autoscaler_unneeded_nodes_count", steps(0, 3, 600, 1), end=HOUR, pod="leader"),
    series("cluster_autoscaler_unneeded_nodes_count", 0, start=7, end=HOUR, pod="standby"),
]


@pytest.fixture(scope="module")
def pulled(tmp_path_factory):
    with served(CASES, tmp_path_factory.mktemp("objects")) as server:
        return server.pull(0, HOUR, "--vpa-metric-prefix", "acme_vpa")


def kills(pulled, namespace):
    return pulled.rows("ooms", namespace, f"{WHEN}, container")


def node(pulled, name, columns):
    return pulled.query(f"SELECT {columns} FROM nodes WHERE node = '{name}' ORDER BY start_time")


def test_a_sticky_flag_gives_one_kill_for_each_of_the_containers_own_restarts(pulled):
    assert pulled.rows("ooms", "sticky", f"{WHEN}, container, memory_request_bytes") == [
        (600, "app", 128 * MIB),
        (1800, "app", 128 * MIB),
    ]


def test_restarts_are_kept_once_for_each_container(pulled):
    assert pulled.rows("restarts", "sticky", f"{WHEN}, container, restarts") == [
        (600, "app", 1),
        (900, "sibling", 1),
        (1800, "app", 1),
    ]


def test_a_kill_from_before_the_window_is_not_counted(pulled):
    assert kills(pulled, "old-kill") == []
    assert pulled.rows("restarts", "old-kill", "pod") == []


def test_a_restart_for_another_reason_is_no_kill(pulled):
    assert kills(pulled, "mixed") == [(600, "app"), (1800, "app")]


def test_an_exported_timestamp_dates_the_kill_and_picks_the_request(pulled):
    assert pulled.rows("ooms", "stamped", f"{WHEN}, memory_request_bytes") == [
        (590, 128 * MIB),
        (1777, 256 * MIB),
    ]


def test_a_kill_that_no_restart_follows_is_counted(pulled):
    assert kills(pulled, "never") == [(580, "app")]
    assert kills(pulled, "backing-off") == [(3480, "app")]


def test_the_kills_of_sidecars_and_init_containers_are_dated_like_any_other(pulled):
    assert pulled.rows("ooms", "init", f"pod, {WHEN}") == [("never", 1200), ("sidecar", 590)]


def test_a_kill_seen_before_and_after_its_restart_is_counted_once(pulled):
    assert kills(pulled, "caught-down") == [(660, "app")]


def test_a_container_killed_before_its_first_sample_keeps_its_kills_and_its_limit(pulled):
    assert kills(pulled, "loop") == [(600, "app"), (620, "app"), (640, "app"), (660, "app")]
    assert pulled.rows("containers", "loop", "memory_limit_bytes") == [(128 * MIB,)]


def test_a_nodes_labels_name_its_group_type_and_market_whoever_exports_them(pulled):
    columns = "node_group, instance_type, capacity_type, zone, labels ->> 'team', gpu_allocatable"
    assert node(pulled, "labelled", columns) == [
        ("general", "m6i.xlarge", "spot", "us-east-1a", "ml", 4)
    ]
    sizes = "cpu_capacity_cores, cpu_allocatable_cores, memory_allocatable_bytes, max_pods"
    assert node(pulled, "labelled", sizes) == [(4, 3, 12 * GIB, 110)]


def test_readiness_taints_and_cordons_split_a_nodes_life(pulled):
    starting = '[{"effect":"NoSchedule","key":"starting"}]'
    assert node(pulled, "draining", f"{SPAN}, ready, cordoned, taints") == [
        (565, 720, False, False, starting),
        (720, 900, True, False, starting),
        (900, 2400, True, False, "[]"),
        (2400, 3000, True, True, "[]"),
    ]


def test_a_node_and_its_taints_outlast_a_silence(pulled):
    assert node(pulled, "hiccup", f"{SPAN}, taints ->> '$[0].key'") == [(0, HOUR, "a")]


def test_a_node_that_is_made_again_under_its_name_has_two_lives(pulled):
    assert node(pulled, "recreated", SPAN) == [(0, 1790), (1790, HOUR)]
    assert node(pulled, "returned", SPAN) == [(0, 600), (1800, HOUR)]


def test_old_metric_names_are_read_and_what_is_missing_is_null(pulled):
    columns = "cpu_allocatable_cores, cpu_capacity_cores, max_pods, ready"
    assert node(pulled, "old-names", columns) == [(2, None, 30, None)]


def test_virtual_and_fargate_nodes_are_stored_as_they_claim_to_be(pulled):
    assert node(pulled, "virtual-1", "cpu_capacity_cores") == [(10000,)]
    assert node(pulled, "fargate-a", "labels") == [
        ('{"eks.amazonaws.com/compute-type":"fargate"}',)
    ]


def test_a_namespace_has_its_latest_labels_and_only_annotations_that_name_a_team(pulled):
    assert pulled.query("SELECT namespace, labels, annotations FROM namespaces") == [
        ("shop", '{"team":"checkout"}', '{"example_com_owner":"ann"}')
    ]


def test_an_hpa_is_kept_with_its_workload_and_its_target(pulled):
    columns = f"{SPAN}, workload_kind, workload, min_replicas, max_replicas, current_replicas"
    assert pulled.rows("hpas", "shop", columns) == [
        (0, 1200, "Deployment", "web", 2, 10, 2),
        (1200, HOUR, "Deployment", "web", 2, 10, 5),
    ]
    ((targets,),) = pulled.rows("hpas", "shop", "DISTINCT targets")
    assert json.loads(targets) == [
        {"metric": "cpu", "type": "utilization", "container": None, "target": 80}
    ]
    assert pulled.rows("hpas", "old", "hpa, workload, max_replicas") == [("web", None, 3)]


def test_budgets_quotas_and_limit_ranges_are_kept(pulled):
    assert pulled.rows("pdbs", "shop", f"{SPAN}, disruptions_allowed, expected_pods") == [
        (0, 600, 1, 3),
        (600, HOUR, 0, 3),
    ]
    assert pulled.rows("quotas", "shop", "resource, hard, used, unit") == [
        ("requests.cpu", 20, 7.5, "cores")
    ]
    assert pulled.rows("limit_ranges", "shop", "type, default_request, maximum, minimum, unit") == [
        ("Container", 64 * MIB, GIB, None, "bytes")
    ]


@pytest.mark.parametrize("namespace", ["built-in", "renamed", "suffixed"])
def test_the_live_vpas_recommendations_are_kept_in_millicores_and_bytes(pulled, namespace):
    columns = f"workload, container, resource, {SPAN}, lower_bound, target, upper_bound"
    assert pulled.rows("live_recommendations", namespace, columns) == [
        ("web", "app", "cpu", 0, 1800, 25, 587, 2000),
        ("web", "app", "cpu", 1800, HOUR, 25, 1168, 2000),
        ("web", "app", "memory", 0, HOUR, None, 262144000, None),
    ]


def test_prices_are_kept_from_karpenter_and_opencost(pulled):
    columns = f"source, node, instance_type, capacity_type, zone, {SPAN}, price_per_hour"
    assert pulled.query(f"SELECT {columns} FROM exported_prices ORDER BY ALL") == [
        ("karpenter", None, "m6i.xlarge", "spot", "us-east-1a", 0, 1800, 0.07),
        ("karpenter", None, "m6i.xlarge", "spot", "us-east-1a", 1800, HOUR, 0.08),
        ("opencost", "labelled", "m6i.xlarge", None, None, 0, HOUR, 0.19),
    ]


def test_a_counters_reset_counts_once_and_its_processes_add_up(pulled):
    columns = f"{WHEN}, metric, labels ->> 'reason', increase"
    assert pulled.query(f"SELECT {columns} FROM autoscaler_counters ORDER BY ALL") == [
        (120, DISRUPTED, "empty", 4),
        (180, DISRUPTED, "empty", 2),
        (1200, DISRUPTED, "empty", 1),
        (1320, DISRUPTED, "empty", 2),
    ]


def test_a_standby_autoscalers_zero_does_not_hide_the_leaders_gauge(pulled):
    unneeded = f"SELECT {SPAN}, value FROM autoscaler_gauges WHERE metric LIKE '%unneeded%'"
    assert sorted(pulled.query(unneeded)) == [(0, 600, 3), (600, HOUR, 1)]
