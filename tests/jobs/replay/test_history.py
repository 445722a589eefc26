"""What a replay makes of the stored history, and what it says when that falls short."""

import pytest

from support.replays import HOUR, MINUTE, at, node_pool, seconds, workload

ZONE = "topology.kubernetes.io/zone"
QUIET = "consolidateAfter=Never"


def test_the_old_autoscalers_evictions_are_not_demand(cluster):
    """Both pods were moved to a new node, and overlapped with their heirs. One M holds them."""
    cluster.node("old", "M", end=32 * MINUTE)
    cluster.node("new", "M", start=29 * MINUTE)
    for _ in range(2):
        cluster.pod(2, "old", end=30 * MINUTE + 30, of="web")
        cluster.pod(2, "new", start=30 * MINUTE, of="web")
    row = cluster.replay()
    assert (row["nodes_launched"], row["pod_pending_seconds"], row["node_hours"]) == (0, 0, 1)
    assert (row["observed_nodes_launched"], row["observed_nodes_removed"]) == (1, 1)
    assert row["observed_cost"] == pytest.approx(0.25 * 63 / 60)
    assert "1 node-hours against 1.05 (−5%)" in cluster.said


def test_a_job_that_has_to_wait_ends_later(cluster):
    cluster.node("n1", "S", start=10 * MINUTE, end=30 * MINUTE)
    cluster.node("n0", "S", 2)
    cluster.pod(2, "n1", start=10 * MINUTE, end=20 * MINUTE, kind="Job")
    cluster.replay("nodeStartTime=5m")
    assert cluster.move_times()[1] >= 25 * MINUTE


def test_pods_and_nodes_are_held_through_a_monitoring_gap(cluster):
    for clipped in (
        {"end": 10 * MINUTE, "end_clipped": True},
        {"start": 40 * MINUTE, "start_clipped": True},
    ):
        cluster.node("n1", "S", **clipped)
        cluster.pod(2, "n1", of="web", **clipped)
    row = cluster.replay()
    assert (row["node_hours"], row["observed_node_hours"]) == (1, 1)
    assert (row["nodes_launched"], row["observed_nodes_launched"]) == (0, 0)
    assert "not watched for 30m" in cluster.said


def test_with_no_autoscaler_nodes_follow_history(cluster):
    cluster.node("n1", "L", 1)
    cluster.node("n2", "M", start=15 * MINUTE, end=45 * MINUTE)
    (row,) = cluster.rows("replay", "--autoscaler", "none")
    assert (row["cost"], row["observed_cost"], row["pods_evicted"]) == (0.625, 0.625, 0)


def test_virtual_and_fargate_nodes_are_set_aside_with_their_pods(cluster):
    cluster.node("n1", "S", 2)
    cluster.node("fargate-ip-1", 2, 2)
    row = cluster.replay()
    assert (row["node_hours"], row["pod_pending_seconds"]) == (1, 0)
    assert "set aside: 1 node with 1 pod" in cluster.said


def test_a_pod_that_fits_nowhere_is_reported_and_stays_pending(cluster):
    cluster.pod(64, of="giant")
    row = cluster.replay()
    assert (row["pod_pending_seconds"], row["pods_pending_at_end"], row["cost"]) == (HOUR, 1, 0)
    assert "Warning: Pods fit nowhere: shop/giant" in cluster.said


def test_a_type_that_has_no_price_is_reported_and_its_node_counted(cluster):
    cluster.node("n1", "L", 1, instance_type="z9.odd")
    row = cluster.replay()
    assert (row["node_hours"], cluster.moves()) == (1, [])
    assert "Unknown instance type: z9.odd" in cluster.said
    assert "no price is known for z9.odd" in cluster.said


def test_an_unknown_request_is_borrowed_from_the_workload_and_reported(cluster):
    cluster.pod(3, of="web")
    cluster.pod(None, of="web")
    cluster.replay()
    assert cluster.launched() == ["L"]
    assert "A request of 1 pod is unknown (shop/web)" in cluster.said


def test_without_any_request_there_is_nothing_to_replay(cluster):
    cluster.pod(None, memory_request_bytes=None)
    assert "no pod's requests are known" in cluster.run("replay", code=2).stderr


def test_without_prices_or_nodes_nothing_can_be_launched(cluster):
    cluster.pod(1)
    cluster.store(priced=False)
    assert "hindsight import prices" in cluster.run("replay", code=2).stderr


def test_without_a_price_list_only_the_types_that_ran_are_launched(cluster):
    cluster.node("n1", 4, 4, instance_type="m5.xlarge")
    cluster.pod(0.1)
    cluster.store(priced=False)
    cluster.replay()
    assert cluster.launched("instance_type, price_per_hour") == [("m5.xlarge", 0.192)]


def test_a_node_of_no_type_goes_by_its_size(cluster):
    cluster.node("n1", 8, 1.5)
    cluster.replay()
    assert cluster.moves("action, saving_per_hour") == [("replace", 0.375)]


@pytest.mark.parametrize(
    ("listed", "observed", "expected"), [(3.5, 3.75, 3.5), (None, 3.75, 3.75), (None, None, 3.92)]
)
def test_allocatable_is_listed_or_else_observed_or_else_by_formula(
    cluster, listed, observed, expected
):
    cluster.price("m5.xlarge", 4, 0.2, cpu_allocatable_cores=listed)
    if observed:
        cluster.node("n1", 4, 3, instance_type="m5.xlarge", cpu_allocatable_cores=observed)
    cluster.pod(3)
    cluster.replay()
    assert cluster.launched("cpu_allocatable_cores") == [expected]


def test_a_discount_holds_for_old_and_new_nodes_alike(cluster, hindsight):
    cluster.node("n1", "L", 1.5)
    cluster.rows("replay", "--discount", "0.2")
    assert hindsight.query("SELECT price_per_hour FROM replay_nodes ORDER BY 1") == [(0.1,), (0.4,)]


def test_a_templates_anti_affinity_keeps_replicas_apart(cluster):
    term = {
        "labelSelector": {"matchLabels": {"app": "web"}},
        "topologyKey": "kubernetes.io/hostname",
    }
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    cluster.add(workload("Deployment", "web", labels={"app": "web"}, affinity=apart))
    for _ in range(3):
        cluster.pod(0.5, of="web")
    cluster.pod(0.5, of="unseen")
    cluster.replay()
    assert cluster.launched() == ["S", "S", "S"]
    assert "For 1 of 2 workloads, the data does not show affinity" in cluster.said


@pytest.mark.parametrize(("volume", "moved"), [("zonal", False), ("shared", True), (None, False)])
def test_a_volume_pins_its_pod_to_its_zone(cluster, volume, moved):
    cluster.node("a", "S", zone="a")
    cluster.node("b", "S", zone="b")
    cluster.pod(1, "a", kind="StatefulSet", constraints={"claims": ["data"]})
    cluster.pod(1, "b", annotations={"karpenter.sh/do-not-disrupt": "true"})
    if volume:
        term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["a"]}]}
        spec = {"claimRef": {"namespace": "shop", "name": "data"}}
        if volume == "zonal":
            spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
        cluster.add({"kind": "PersistentVolume", "metadata": {"name": "pv"}, "spec": spec})
    assert cluster.replay()["pods_evicted"] == moved


def test_a_workload_tolerates_the_taints_that_it_was_seen_on(cluster):
    cluster.node("n1", "S", taints=[{"key": "dedicated", "value": "db", "effect": "NoSchedule"}])
    cluster.pod(0.5, "n1", of="db")
    cluster.pod(0.5, start=10 * MINUTE, of="db")
    cluster.pod(0.5, start=20 * MINUTE, of="web")
    cluster.replay(QUIET)
    assert cluster.move_times() == [20 * MINUTE + 1]


@pytest.mark.parametrize(("homes", "warned"), [(["n1"], True), (["n1", "n2"], False)])
def test_a_workload_that_may_leave_its_dedicated_nodes_is_warned_of(cluster, homes, warned):
    cluster.node("n1", "S", taints=[{"key": "db", "effect": "NoSchedule"}])
    cluster.node("n2", "S", 0.5)
    for home in homes:
        cluster.pod(0.5, home, of="db")
    cluster.replay()
    assert ("Warning: shop/db ran on tainted nodes only" in cluster.said) == warned


@pytest.mark.parametrize(("first_pod", "warned"), [(2 * HOUR, True), (HOUR, False)])
def test_nodes_that_are_known_long_before_any_pod_are_warned_of(cluster, first_pod, warned):
    cluster.node("n1", "L")
    cluster.pod(1, "n1", start=first_pod)
    cluster.replay(end=3 * HOUR)
    assert ("No pod is known in the window's first" in cluster.said) == warned


def test_a_window_that_ends_before_a_move_can_is_warned_of(cluster, hindsight):
    cluster.node("n1", "L", 1.5)
    cluster.store()
    assert "The window lasts only 1m" in hindsight("replay").stderr
    assert "The window lasts" not in cluster.run("replay").stderr


@pytest.mark.parametrize(("homes", "launched"), [("ab", "M"), ("b", "S")])
def test_a_daemon_set_goes_to_new_nodes_that_are_like_those_that_ran_it(cluster, homes, launched):
    cluster.node("a", "S", 1.5)
    cluster.node("b", "L", 7.5)
    for node in homes:
        cluster.pod(0.5, node, of="agent", kind="DaemonSet")
    cluster.pod(2)
    cluster.replay(QUIET)
    assert cluster.launched() == [launched]


def test_a_daemon_set_has_the_size_that_it_had_at_the_time(cluster):
    cluster.node("a", "S", 1)
    cluster.pod(0.1, "a", end=20 * MINUTE, of="agent", kind="DaemonSet")
    cluster.pod(1, "a", start=20 * MINUTE, of="agent", kind="DaemonSet")
    cluster.pod(1.5, start=0, end=10 * MINUTE)
    cluster.pod(1.5, start=30 * MINUTE)
    cluster.replay("consolidationPolicy=WhenEmpty")
    assert cluster.launched() == ["S", "M"]


def test_a_static_pod_stays_with_its_node(cluster):
    cluster.node("a", "S", 1)
    cluster.node("b", "S", 2)
    cluster.pod(1, "a", kind="Pod", owner_kind="Node", pod="etcd-a", of="etcd-a")
    cluster.pod(2, start=MINUTE)
    row = cluster.replay()
    assert (cluster.launched(), row["pods_evicted"]) == (["S"], 0)
    assert cluster.move_times()[0] == MINUTE + 1


def test_a_control_plane_node_is_not_removed(cluster):
    cluster.node("boss", "S", labels={"node-role.kubernetes.io/control-plane": ""})
    cluster.node("worker", "S")
    cluster.replay()
    assert cluster.survivors() == ["boss"]


def test_node_start_time_is_measured_and_can_be_set(cluster):
    for number, wait in enumerate((90, 100, 140), 1):
        start = number * 10 * MINUTE
        cluster.node(f"n{number}", "S", start=start + 40)
        cluster.pod(2, start=start, end=start + wait, pod=f"p{number}", of=f"w{number}")
        cluster.pod(2, f"n{number}", start=start + wait, pod=f"p{number}", of=f"w{number}")
    assert cluster.replay(QUIET)["pod_pending_seconds"] == 3 * 101
    assert "nodeStartTime=100s (the median of 3), nodeStopTime=60s (assumed)" in cluster.said
    assert cluster.replay(QUIET, "nodeStartTime=30s")["pod_pending_seconds"] == 3 * 31


def test_settings_come_from_the_node_pool_and_are_overridden(cluster):
    cluster.add(node_pool(disruption={"consolidateAfter": "2h"}))
    cluster.node("n1", "L", 1.5)
    baseline, asked = cluster.rows("replay", "--set", "consolidateAfter=5m")
    assert [row["settings"]["consolidateAfter"] for row in (baseline, asked)] == ["2h", "5m"]
    assert [row["nodes_removed"] for row in (baseline, asked)] == [0, 1]
    assert asked["saving"] == pytest.approx(0.5 - asked["cost"])


def test_the_replay_starts_when_the_cluster_is_first_known(cluster, hindsight):
    cluster.node("n1", "S", 2, start=30 * MINUTE)
    assert cluster.replay()["node_hours"] == 0.5
    assert seconds(hindsight.value("SELECT window_start FROM runs")) == 30 * MINUTE
    assert "no pod or node is known" in hindsight.error("replay", "--end", at(0))


def test_evictions_are_counted_by_team(cluster, hindsight):
    cluster.node("n1", "L")
    for team in ("red", "red", "blue"):
        cluster.pod(0.5, "n1", labels={"team": team})
    assert cluster.replay(budget=None)["evictions_by_team"] == {"red": 2, "blue": 1}
    by_team = "SELECT team, sum(pods_evicted) FROM replay_evictions GROUP BY ALL ORDER BY ALL"
    assert hindsight.query(by_team) == [("blue", 1), ("red", 2)]


def test_a_taint_that_an_agent_takes_off_a_new_node_keeps_no_pod_away(cluster):
    taint = {"key": "example.com/warming", "effect": "NoSchedule"}
    cluster.node("old", "S", 2)
    cluster.node("new", "S", start=10 * MINUTE, end=11 * MINUTE, taints=[taint])
    cluster.node("new", "S", start=11 * MINUTE, taints=[])
    cluster.pod(2, "new", start=11 * MINUTE, tolerations=[{"key": "other", "operator": "Exists"}])
    (row,) = cluster.rows("replay", "--autoscaler", "none")
    assert row["pod_pending_seconds"] == 0


def test_a_named_startup_taint_keeps_no_pod_away_though_it_never_went(cluster):
    cluster.node("n", "S", taints=[{"key": "example.com/warming", "effect": "NoSchedule"}])
    cluster.pod(1)
    alone = "replay", "--autoscaler", "none"
    (named,) = cluster.rows(*alone, "--startup-taint", "example.com/warming")
    (unnamed,) = cluster.rows(*alone)
    assert named["pod_pending_seconds"] == 0 < unnamed["pod_pending_seconds"]


@pytest.mark.parametrize(("seen", "launched"), [(110, 110), (None, 58)])
def test_a_type_that_never_ran_has_the_clusters_own_max_pods(cluster, seen, launched):
    """By their addresses, a large has 29 pods and an xlarge 58."""
    cluster.price("m5.large", 2, 0.1)
    cluster.price("m5.xlarge", 4, 0.2)
    cluster.node("n", "S", 2, instance_type="m5.large", max_pods=seen)
    cluster.pod(3)
    cluster.replay(QUIET)
    assert cluster.launched("instance_type, max_pods") == [("m5.xlarge", launched)]
