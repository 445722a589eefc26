"""Pods and containers on messy clusters, through a real Prometheus. One namespace to a case."""

import json

import pytest

from support.prometheus import T0, series
from support.state_series import GIB, HOUR, MIB, SPAN, Node, Pod, served, steps, without

INIT = "init_container_resource_requests"


def controller(kind, namespace, name, owner_kind="", owner_name=""):
    label = "job_name" if kind == "job" else kind
    labels = {"namespace": namespace, label: name, "pod": "ksm-0"}
    owner = {"owner_kind": owner_kind, "owner_name": owner_name, "owner_is_controller": "true"}
    return series(f"kube_{kind}_owner", 1, end=HOUR, **labels, **owner)


def overwritten(pod, node):
    """As Prometheus stores it without honor_labels, from a target that has a node label."""
    own = {"exported_namespace": "shop", "exported_pod": pod}
    target = Pod("monitoring", "ksm-0", node="ksm-node", uid=pod, container="ksm", **own)
    placed = {"exported_node": node, "node": "ksm-node"}
    return target.add("info", **placed).add(
        "container_resource_requests", 0.5, resource="cpu", exported_container="app", **placed
    )


def with_sidecar(namespace, migrate):
    return (
        Pod(namespace)
        .running()
        .requests("proxy", metric=INIT, cpu=0.1)
        .requests("migrate", metric=INIT, cpu=migrate)
        .add("init_container_info", container="proxy", restart_policy="Always")
        .add("init_container_info", container="migrate")
    )


RESIZED = steps(0, 0.5, 1200, 1.0, 1320, 0.5)

CASES = [
    *Node("n1").sized(),
    *Pod("twice").running(cpu=RESIZED),
    *Pod("twice", job="endpoints", start=17).running(cpu=RESIZED),
    *Pod("blip").running(cpu=steps(0, 0.5, 1200, 1.0, 1260, 0.5)),
    *Pod("blip", replica="b", start=17).running(),
    *Pod("opencost", end=1800).running(),
    *Pod("opencost", job="opencost", uid="", start=31, end=1860)
    .requests(cpu=0.5, memory=GIB)
    .add("container_resource_requests_cpu_cores", 0.5, container="app", node="n1"),
    *overwritten("web-1", "n1"),
    *overwritten("queued", ""),
    *Pod("openshift", "shop-3-x")
    .info()
    .owner("ReplicationController", "shop-3")
    .owner("DeploymentConfig", "shop", owner_is_controller="false"),
    controller("replicationcontroller", "openshift", "shop-3", "DeploymentConfig", "shop"),
    *Pod("cron", "a").owner("Job", "backup-1700000000"),
    *Pod("cron", "b").owner("Job", "backup-28333333"),
    *Pod("cron", "c").owner("Job", "once-28333333"),
    controller("job", "cron", "backup-1700000000", "CronJob", "backup"),
    controller("job", "cron", "backup-28333333", "CronJob", "backup"),
    controller("job", "cron", "once-28333333", "<none>", "<none>"),
    *Pod("owners", "ray").owner("RayCluster", "train"),
    *Pod("owners", "canary").owner("ReplicaSet", "web-5d9c7b6f4d"),
    *Pod("owners", "bare-set").owner("ReplicaSet", "old-5d9c7b6f4d"),
    *Pod("owners", "bare-x2x9k").owner("<none>", "<none>"),
    *Pod("owners", "etcd-n1").owner("Node", "n1"),
    *Pod("owners", "kube-apiserver-n1").owner("Node", "n1"),
    controller("replicaset", "owners", "web-5d9c7b6f4d", "Rollout", "web"),
    controller("replicaset", "owners", "old-5d9c7b6f4d"),
    *Pod("guessed", "a").owner("ReplicaSet", "web-5d9c7b6f4d"),
    *Pod("guessed", "b").info(created_by_kind="DaemonSet", created_by_name="agent"),
    *Pod("guessed", "db-0").info(),
    *Pod("azure")
    .info()
    .owner("replicaset", "web-1a")
    .add("status_phase", steps(0, 0, 600, 1), phase="succeeded"),
    controller("replicaset", "azure", "web-1a", "deployment", "web"),
    *Pod("reused", "db-0", uid="a", end=1200).running(cpu=1),
    *Pod("reused", "db-0", uid="b", node="n2", start=1800).running(cpu=2),
    *Pod("no-uid", "db-0", uid="", end=1200).running(cpu=1),
    *Pod("no-uid", "db-0", uid="", start=1800).running(cpu=1),
    # Version 1 has the uid on kube_pod_info alone, so the other series run on through the swap.
    *Pod("v1", "db-0", uid="a", end=1200).info(),
    *Pod("v1", "db-0", uid="b", start=1320).info(),
    *without(
        Pod("v1", "db-0", uid="").add(
            "container_resource_requests_cpu_cores", 0.25, container="app", node="n1"
        ),
        1200,
        1320,
    ),
    *Pod("finished", "seen").info().requests(cpu=4).phases(0, "Running", 600, "Succeeded"),
    *Pod("finished", "evicted").info().requests(cpu=4).phases(0, "Failed"),
    *Pod("finished", "timed")
    .info()
    .phases(0, "Running", 600, "Succeeded")
    .times(completion_time=575),
    *Pod("revived").info().phases(0, "Running", 600, "Failed", 720, "Running"),
    *Pod("crashing").running().times(completion_time=575),
    *Pod("queued", node="").info().requests(cpu=2).phases(0, "Pending"),
    *Pod("bound").info().requests(cpu=4).phases(0, "Pending"),
    *Pod("scheduled", node="", start=600, end=900).info().requests(cpu=1),
    *Pod("scheduled", start=900, end=1800).info().requests(cpu=1),
    *Pod("scheduled", start=600, end=1800).times(
        created=570, status_scheduled_time=850, status_ready_time=1000
    ),
    *Pod("short", start=660)
    .info()
    .requests(cpu=1)
    .phases(0, "Succeeded")
    .times(start_time=610, completion_time=640),
    *Pod("deleted", end=1800).running().add("deletion_timestamp", T0 + 1755, start=1740),
    *Pod("lone", start=600, end=601).running(),
    *Pod("brisk", start=600, end=900, step=15).running(),
    *Pod("turned-ready", start=600)
    .running()
    .add("status_ready", steps(0, 0, 720, 1), condition="true"),
    *Pod("was-ready").add("status_ready", steps(0, 1, 600, 0, 720, 1), condition="true"),
    *with_sidecar("sidecar", migrate=0.2),
    *with_sidecar("big-init", migrate=2).add("overhead_cpu_cores", 0.25),
    *Pod("other-init", "joined")
    .running()
    .add(INIT, 0.1, container="proxy", resource="cpu", restart_policy="Always"),
    *Pod("other-init", "old").running().add(f"{INIT}_cpu_cores", 2, container="migrate"),
    *Pod("scheduler").running(),
    *Pod("scheduler", uid="", job="scheduler", start=20).add("resource_request", 3, resource="cpu"),
    *Pod("gpu").running(memory=1363148800).requests(nvidia_com_gpu=2),
    *Pod("best-effort").info().restarts(0),
    *Pod("resized")
    .running(cpu=steps(0, 0.5, 1200, 1.0))
    .requests("helper", cpu=0.1)
    .requests(metric="container_resource_limits", memory=steps(2400, 128 * MIB)),
    *Pod("impossible", "negative").running(cpu=-1),
    *Pod("impossible", "no-number").running(cpu="NaN", memory="+Inf"),
    *Pod("impossible", "spike").running(memory=steps(0, GIB, 600, 1e19, 660, GIB)),
    *Pod("described")
    .info(priority_class="high")
    .add("labels", label_team='it\'s "us"', label_app_kubernetes_io_name="web", label_my_key="x")
    .add(
        "annotations",
        annotation_karpenter_sh_do_not_disrupt="true",
        annotation_kubectl_kubernetes_io_last_applied_configuration="hunter2",
    )
    .add("tolerations", key="gpu", operator="Exists", effect="NoExecute", toleration_seconds="30")
    .add("nodeselectors", nodeselector_kubernetes_io_os="linux")
    .add("spec_volumes_persistentvolumeclaims_info", persistentvolumeclaim="data", volume="v"),
]


@pytest.fixture(scope="module")
def pulled(tmp_path_factory):
    with served(CASES, tmp_path_factory.mktemp("pods")) as server:
        return server.pull()


def sizes(pulled, namespace):
    return pulled.rows("pods", namespace, f"{SPAN}, node, cpu_request_cores")


def workloads(pulled, namespace):
    return pulled.rows("pods", namespace, "pod, workload_kind, workload, workload_guessed")


def test_an_exporter_scraped_twice_gives_one_pod_and_one_request(pulled):
    assert sizes(pulled, "twice") == [
        (0, 1200, "n1", 0.5),
        (1200, 1320, "n1", 1.0),
        (1320, HOUR, "n1", 0.5),
    ]


def test_a_value_that_one_replica_saw_briefly_does_not_hold_for_ever(pulled):
    assert sizes(pulled, "blip")[-1][1:] == (HOUR, "n1", 0.5)


def test_a_cost_tools_copies_and_old_names_are_not_added(pulled):
    assert sizes(pulled, "opencost") == [(0, 1800, "n1", 0.5)]
    assert pulled.rows("containers", "opencost", "container, cpu_request_cores") == [("app", 0.5)]


def test_exported_labels_name_the_pod_and_the_exporters_node_binds_nothing(pulled):
    assert pulled.rows("pods", "shop", "pod, node") == [("queued", None), ("web-1", "n1")]
    assert pulled.rows("containers", "shop", "DISTINCT container") == [("app",)]
    assert pulled.rows("pods", "monitoring", "pod") == []


def test_a_pod_with_two_owners_has_one_workload(pulled):
    assert workloads(pulled, "openshift") == [("shop-3-x", "DeploymentConfig", "shop", False)]


def test_a_cron_job_is_found_through_its_jobs_owner_and_not_their_names(pulled):
    assert workloads(pulled, "cron") == [
        ("a", "CronJob", "backup", False),
        ("b", "CronJob", "backup", False),
        ("c", "Job", "once-28333333", False),
    ]


def test_the_highest_known_owner_is_the_workload_whatever_its_kind(pulled):
    assert workloads(pulled, "owners") == [
        ("bare-set", "ReplicaSet", "old-5d9c7b6f4d", False),
        ("bare-x2x9k", "Pod", "bare-x2x9k", False),
        ("canary", "Rollout", "web", False),
        ("etcd-n1", "Pod", "etcd-n1", False),
        ("kube-apiserver-n1", "Pod", "kube-apiserver-n1", False),
        ("ray", "RayCluster", "train", False),
    ]


def test_without_owner_metrics_the_workload_is_a_marked_guess(pulled):
    assert workloads(pulled, "guessed") == [
        ("a", "Deployment", "web", True),
        ("b", "DaemonSet", "agent", True),
        ("db-0", "StatefulSet", "db", True),
    ]
    assert "kube_replicaset_owner is missing for 1 pod," in pulled.warnings
    assert pulled.warnings.count("kube_pod_owner is missing") == 1


def test_values_in_lower_case_are_understood(pulled):
    columns = f"workload_kind, workload, {SPAN}"
    assert pulled.rows("pods", "azure", columns) == [("Deployment", "web", 0, 600)]


def test_a_reused_name_gives_two_pods(pulled):
    assert pulled.rows("pods", "reused", f"uid, {SPAN}, node, cpu_request_cores") == [
        ("a", 0, 1200, "n1", 1),
        ("b", 1800, HOUR, "n2", 2),
    ]


def test_a_pod_without_uid_ends_when_it_is_seen_to_be_away(pulled):
    assert sizes(pulled, "no-uid") == [(0, 1200, "n1", 1), (1800, HOUR, "n1", 1)]


def test_series_without_uid_are_shared_out_between_the_pods_of_their_name(pulled):
    assert pulled.rows("pods", "v1", f"uid, {SPAN}, cpu_request_cores") == [
        ("a", 0, 1200, 0.25),
        ("b", 1320, HOUR, 0.25),
    ]


def test_a_finished_pod_reserves_nothing(pulled):
    assert pulled.rows("pods", "finished", f"pod, {SPAN}, end_clipped") == [
        ("seen", 0, 600, False),
        ("timed", 0, 575, False),
    ]
    assert pulled.rows("containers", "finished", f"pod, {SPAN}") == [("seen", 0, 600)]


def test_a_running_pod_does_not_end_when_its_container_is_down(pulled):
    assert sizes(pulled, "crashing") == [(0, HOUR, "n1", 0.5)]


def test_a_pod_that_runs_again_had_not_finished(pulled):
    assert pulled.rows("pods", "revived", SPAN) == [(0, HOUR)]


def test_a_queued_pod_is_demand_on_no_node(pulled):
    assert sizes(pulled, "queued") == [(0, HOUR, None, 2)]


def test_a_bound_pod_reserves_before_it_runs(pulled):
    assert sizes(pulled, "bound") == [(0, HOUR, "n1", 4)]


def test_exported_times_date_creation_binding_and_deletion(pulled):
    assert sizes(pulled, "scheduled") == [(570, 850, None, 1), (850, 1800, "n1", 1)]
    assert sizes(pulled, "deleted") == [(0, 1755, "n1", 0.5)]


def test_a_job_shorter_than_the_step_gets_its_thirty_seconds(pulled):
    assert sizes(pulled, "short") == [(610, 640, "n1", 1)]


def test_a_series_lasts_one_step_and_a_lone_scrape_one_minute(pulled):
    assert sizes(pulled, "brisk") == [(600, 900, "n1", 0.5)]
    assert sizes(pulled, "lone") == [(600, 660, "n1", 0.5)]


def test_only_the_edges_of_observation_are_marked_as_clipped(pulled):
    assert pulled.rows("pods", "reused", "uid, start_clipped, end_clipped") == [
        ("a", True, False),
        ("b", False, True),
    ]


def test_readiness_is_dated_by_its_time_or_else_by_the_scrape_that_showed_it(pulled):
    ready = f"DISTINCT epoch(ready_time) - {T0}"
    assert pulled.rows("pods", "scheduled", ready) == [(1000,)]
    assert pulled.rows("pods", "turned-ready", ready) == [(720,)]
    assert pulled.rows("pods", "was-ready", ready) == [(None,)]


def test_a_sidecar_adds_to_the_request_and_a_small_init_container_does_not(pulled):
    assert sizes(pulled, "sidecar") == [(0, HOUR, "n1", 0.6)]
    assert pulled.rows("containers", "sidecar", "container, role, cpu_request_cores") == [
        ("app", "app", 0.5),
        ("migrate", "init", 0.2),
        ("proxy", "sidecar", 0.1),
    ]


def test_a_large_init_container_sets_the_request_and_overhead_comes_on_top(pulled):
    assert sizes(pulled, "big-init") == [(0, HOUR, "n1", 2.35)]


def test_init_containers_are_known_under_other_spellings(pulled):
    found = pulled.rows("pods", "other-init", "pod, cpu_request_cores")
    assert found == [("joined", 0.6), ("old", 2)]


def test_the_schedulers_own_figure_holds_where_it_is_exported(pulled):
    columns = "cpu_request_cores, memory_request_bytes"
    assert pulled.rows("pods", "scheduler", columns) == [(3, GIB)]


def test_bytes_stay_exact_and_gpus_are_counted(pulled):
    assert pulled.rows("pods", "gpu", "memory_request_bytes, gpu_request") == [(1300 * MIB, 2)]


def test_a_pod_without_requests_asks_for_zero(pulled):
    assert sizes(pulled, "best-effort") == [(0, HOUR, "n1", 0)]
    assert pulled.rows("containers", "best-effort", "container, cpu_request_cores") == [
        ("app", None)
    ]


def test_a_resize_splits_only_the_stretches_that_it_changes(pulled):
    assert sizes(pulled, "resized") == [(0, 1200, "n1", 0.6), (1200, HOUR, "n1", 1.1)]
    columns = f"container, {SPAN}, cpu_request_cores, memory_limit_bytes"
    assert pulled.rows("containers", "resized", columns) == [
        ("app", 0, 1200, 0.5, None),
        ("app", 1200, 2400, 1.0, None),
        ("app", 2400, HOUR, 1.0, 128 * MIB),
        ("helper", 0, HOUR, 0.1, None),
    ]


def test_impossible_values_are_counted_and_left_out(pulled):
    columns = f"pod, {SPAN}, cpu_request_cores, memory_request_bytes"
    assert pulled.rows("pods", "impossible", columns) == [
        ("negative", 0, HOUR, None, GIB),
        ("no-number", 0, HOUR, None, None),
        ("spike", 0, HOUR, 0.5, GIB),
    ]
    assert "in 4 state series were left out" in pulled.warnings


def test_labels_tolerations_selectors_and_claims_are_kept(pulled):
    (row,) = pulled.rows("pods", "described", "labels, annotations, tolerations, constraints")
    assert [json.loads(text) for text in row] == [
        {"team": 'it\'s "us"', "app.kubernetes.io/name": "web", "my_key": "x"},
        {"karpenter.sh/do-not-disrupt": "true"},
        [{"key": "gpu", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 30}],
        {
            "nodeSelector": {"kubernetes.io/os": "linux"},
            "priorityClassName": "high",
            "claims": ["data"],
        },
    ]


def test_other_annotations_never_reach_the_database(pulled):
    stored = "SELECT count(*) FROM _store.state_series AS row WHERE row::VARCHAR LIKE '%{}%'"
    assert pulled.query(stored.format("do-not-disrupt")) == [(1,)]
    assert pulled.query(stored.format("hunter2")) == [(0,)]


def test_missing_node_labels_are_named_once_with_the_flag(pulled):
    assert pulled.warnings.count("--metric-labels-allowlist=nodes=[") == 1
    assert pulled.query("SELECT node, node_group, cpu_allocatable_cores FROM nodes") == [
        ("n1", None, 3)
    ]
