"""Karpenter's decisions, worked by hand from upstream's rules, through `import` and `replay`.

Types S, M, L and XL have 2, 4, 8 and 16 cores, at a sixteenth of a dollar a core.
"""

import pytest

from support.replays import HOUR, MINUTE, at, node_pool, pdb, seconds, workload

TYPE = "node.kubernetes.io/instance-type"


def test_a_claim_grows_while_any_type_holds_it(cluster):
    for cpu in (3, 3, 1, 1):
        cluster.pod(cpu)
    row = cluster.replay()
    assert cluster.launched() == ["L"]
    assert row["cost"] == pytest.approx(0.5, abs=0.001)
    assert row["pod_pending_seconds"] == 4 * 61  # The batch's idle second, and the node's start.


@pytest.mark.parametrize("known_from", ["manifest", "pod"])
def test_a_daemon_set_makes_that_claim_a_size_larger(cluster, known_from):
    for cpu in (3, 3, 1, 1):
        cluster.pod(cpu)
    if known_from == "manifest":
        cluster.add(workload("DaemonSet", "agent", "200m"))
    else:
        cluster.pod(0.2, kind="DaemonSet")
    cluster.replay()
    assert cluster.launched() == ["XL"]


def test_a_late_pod_is_planned_onto_a_booting_node(cluster):
    for start in (0, 0.5, 1.2, 3):
        cluster.pod(1, start=start)
    cluster.replay()
    assert cluster.launched() == ["M"]
    assert cluster.move_times() == [2.2]


def test_weight_chooses_the_pool_and_price_does_not(cluster):
    cluster.add(node_pool("a", {TYPE: ["L"]}, weight=50), node_pool("b", {TYPE: ["S"]}))
    cluster.pod(1)
    cluster.replay()
    assert cluster.launched("instance_type, node_group") == [("L", "a")]


@pytest.mark.parametrize(("cpu", "launched"), [(6, []), (3, ["M"])])
def test_a_pools_limit_counts_the_nodes_that_it_has(cluster, cpu, launched):
    cluster.add(node_pool(limits={"cpu": "20"}))
    cluster.node("full", "XL", 16)
    cluster.pod(cpu)
    row = cluster.replay()
    assert cluster.launched() == launched
    assert row["pods_pending_at_end"] == 1 - len(launched)


def test_two_nodes_are_not_merged_into_their_own_type(cluster):
    cluster.node("n1", "M", 1, 1)
    cluster.node("n2", "M", 1)
    row = cluster.replay()
    assert cluster.moves() == [("delete", "single-node", ["n2"])]
    assert cluster.moves("saving_per_hour, pods_evicted, evicted_pods") == [
        (0.25, 1, ["shop/pod-3"])
    ]
    assert (row["nodes_launched"], row["nodes_removed"], row["pods_evicted"]) == (0, 1, 1)


def test_a_node_is_replaced_by_the_cheapest_type_and_both_are_paid_for_meanwhile(cluster):
    cluster.node("n1", "L", 1.5)
    row = cluster.replay("nodeStartTime=2m", "nodeStopTime=30s")
    assert cluster.launched() == ["S"]
    (began,) = cluster.move_times()
    assert 15 <= began <= 25
    assert row["cost"] == pytest.approx((0.5 * (began + 150) + 0.125 * (HOUR - began)) / HOUR)


@pytest.mark.parametrize("nodes", [[("M", 3), ("M", 3)], [("XL", 8, 1)]])
def test_nothing_moves_without_one_strictly_cheaper_replacement(cluster, nodes):
    for number, node in enumerate(nodes):
        cluster.node(f"n{number}", *node)
    row = cluster.replay()
    assert cluster.moves() == []
    assert row["cost"] == row["observed_cost"]


def test_three_nodes_merge_into_one_if_the_budget_allows(cluster):
    for name in "abc":
        cluster.node(name, "L", 1)
    cluster.replay()
    assert cluster.moves() == [("replace", "multi-node", ["a", "b", "c"])]
    assert cluster.launched() == ["M"]
    cluster.replay(budget=None)
    assert cluster.moves("action, len(removed_nodes)")[0] == ("delete", 1)


@pytest.mark.parametrize(("version", "first"), [("1.14", "b"), ("1.13", "a")])
def test_the_version_orders_the_candidates(cluster, version, first):
    cluster.add(node_pool())
    cluster.node("a", "S", 0.5, node_group="default")
    cluster.node("b", "L", 0.5, 0.5, 0.5, node_group="default")
    cluster.node("other", "S", node_group="static")
    cluster.replay(f"version={version}", "expireAfter=Never", budget="1")
    assert cluster.moves()[0] == ("delete", "single-node", [first])
    assert "other" in cluster.survivors()


@pytest.mark.parametrize(
    ("gate", "cheaper", "replaced"), [("false", 20, False), ("true", 20, True), ("true", 14, False)]
)
def test_spot_is_replaced_only_with_the_gate_and_15_cheaper_types(cluster, gate, cheaper, replaced):
    cluster.price("L", 8, 0.2, capacity_type="spot")
    for number in range(cheaper):
        cluster.price(f"small-{number}", 2, 0.05 + number / 1000, capacity_type="spot")
    cluster.node("n1", "L", 1, capacity_type="spot")
    cluster.replay(f"SpotToSpotConsolidation={gate}")
    assert cluster.launched() == ["small-0"] * replaced


@pytest.mark.parametrize(("dearest", "launched"), [(0.3, []), (0.2, ["spot"])])
def test_the_dearest_spot_offering_must_be_cheaper(cluster, dearest, launched):
    cluster.price("M", 4, 0.25, capacity_type="on-demand")
    cluster.price("M", 4, 0.1, capacity_type="spot", zone="a")
    cluster.price("M", 4, dearest, capacity_type="spot", zone="b")
    cluster.node("n1", "M", 3, capacity_type="on-demand", zone="a")
    cluster.replay()
    assert cluster.launched("capacity_type") == launched


@pytest.mark.parametrize("start", [0, 10 * MINUTE])
def test_consolidate_after_counts_from_the_last_event_that_is_no_daemon_sets(cluster, start):
    cluster.node("n1", "L")
    cluster.pod(1, "n1", start=0)
    cluster.pod(6, "n1", end=7 * MINUTE)
    cluster.pod(0.1, "n1", start=12 * MINUTE, kind="DaemonSet")
    cluster.replay("consolidateAfter=10m", start=start)
    # An idle loop looks again within five minutes.
    assert 17 * MINUTE + 15 <= cluster.move_times()[0] <= 22 * MINUTE + 25


@pytest.mark.parametrize(("version", "survivors"), [("1.14", ["n1", "n2"]), ("1.13", ["n2"])])
def test_a_node_within_its_wait_is_no_destination(cluster, version, survivors):
    cluster.node("n1", "S", 1)
    cluster.node("n2", "M")
    cluster.pod(2, "n2", start=-2 * MINUTE)
    cluster.replay("consolidateAfter=10m", f"version={version}", end=5 * MINUTE)
    assert cluster.survivors() == survivors


def test_a_node_that_is_not_ready_uses_up_budget(cluster):
    for number in range(19):
        cluster.node(f"full-{number}", "S", 2)
    for number in range(5):
        cluster.node(f"empty-{number}", "S")
    cluster.node("broken", "S", 2, ready=False)
    cluster.replay(budget=None)
    assert cluster.moves("rule, len(removed_nodes)")[0] == ("emptiness", 2)  # ceil(2.5) - 1.


def test_a_scheduled_budget_holds_until_five(cluster):
    office_hours = {"schedule": "0 9 * * mon-fri", "duration": "8h", "reasons": ["Underutilized"]}
    cluster.add(node_pool(budgets=[{"nodes": "100%"}, {"nodes": "0", **office_hours}]))
    cluster.node("idle", "L", 1.5)
    cluster.node("empty", "S", cordoned=True)
    cluster.replay(budget=None, end=6 * HOUR)
    assert [rule for _, rule, _ in cluster.moves()] == ["emptiness", "single-node"]
    assert 5 * HOUR <= cluster.move_times()[1] <= 5 * HOUR + 6 * MINUTE


@pytest.mark.parametrize(
    ("budgets", "launched"),
    [
        ([pdb("strict", "web", maxUnavailable=0)], []),
        ([pdb("strict", "web", minAvailable="100%")], []),
        ([pdb("lax", "web", maxUnavailable=1)], ["S"]),
        ([pdb(name, "web", maxUnavailable=5) for name in ("one", "two")], []),
    ],
)
def test_pdbs_block_by_allowance_and_by_number(cluster, budgets, launched):
    cluster.node("n1", "L")
    for _ in range(3):
        cluster.pod(0.5, "n1", of="web")
    cluster.add(workload("Deployment", "web", labels={"app": "web"}), *budgets)
    cluster.replay()
    assert cluster.launched() == launched


@pytest.mark.parametrize(("value", "earliest"), [("30m", 30 * MINUTE), ("true", None), ("yes", 0)])
def test_do_not_disrupt(cluster, value, earliest):
    cluster.node("n1", "L")
    cluster.pod(1.5, "n1", start=0, annotations={"karpenter.sh/do-not-disrupt": value})
    cluster.replay()
    times = cluster.move_times()
    assert times == [] if earliest is None else earliest <= times[0] <= earliest + 6 * MINUTE


def _pool_of_eighty_pods(cluster, odd_one):
    """8 M and 2 L. All are full but the odd one."""
    sizes = ["M"] * 8 + ["L"] * 2
    sizes.remove(odd_one[0])
    cluster.node("odd", *odd_one)
    left = 80 - len(odd_one[1:])
    for number, size in enumerate(sizes):
        pods = left if number == 8 else 8
        left -= pods
        cores = 4 if size == "M" else 8
        cluster.node(f"n{number}", size, cores - 0.25 * (pods - 1), *[0.25] * (pods - 1))


def test_balanced_replaces_an_oversized_node(cluster):
    _pool_of_eighty_pods(cluster, ("L", 0.5, 0.5, 0.5))
    cluster.replay("consolidationPolicy=Balanced", budget="1")
    assert cluster.moves() == [("replace", "single-node", ["odd"])]


def test_balanced_leaves_a_marginal_move_unless_k_is_raised(cluster):
    _pool_of_eighty_pods(cluster, ("M", *[0.225] * 8))
    assert cluster.replay("consolidationPolicy=Balanced", budget="1")["nodes_removed"] == 0
    # The score is (0.125 / 3) / (9 / 90) = 0.417.
    raised = cluster.replay("consolidationPolicy=Balanced", "balancedK=2.5", budget="1")
    assert (raised["nodes_removed"], raised["proposed_settings"]) == (1, "balancedK")
    assert cluster.replay(budget="1")["pods_evicted"] == 8


@pytest.mark.parametrize(("version", "rules"), [("1.14", ["emptiness"]), ("1.13", [])])
def test_a_pod_that_costs_nothing_leaves_its_node_empty(cluster, version, rules):
    cluster.node("n1", "M")
    free = {"controller.kubernetes.io/pod-deletion-cost": "-134217728"}
    cluster.pod(1, "n1", annotations=free)
    cluster.replay("consolidationPolicy=WhenEmpty", f"version={version}")
    assert [rule for _, rule, _ in cluster.moves()][:1] == rules


def test_expiry_counts_from_before_the_window_and_ignores_budgets(cluster, hindsight):
    cluster.node("old", "S", 2, start=-720 * HOUR + 10 * MINUTE)
    row = cluster.replay(budget="0")
    assert cluster.moves()[0] == ("delete", "expiry", ["old"])
    assert cluster.move_times()[0] == 10 * MINUTE
    assert (cluster.launched(), row["pods_evicted"]) == (["S"], 1)
    starts = hindsight.query("SELECT DISTINCT start_time FROM replay_nodes WHERE node = 'old'")
    assert [seconds(start) for (start,) in starts] == [0]


def test_a_move_is_dropped_if_a_pod_blocks_it_during_validation(cluster):
    cluster.node("n1", "L", 1.5)
    cluster.pod(0.1, "n1", start=5, annotations={"karpenter.sh/do-not-disrupt": "true"})
    assert cluster.replay()["pods_evicted"] == 0
    assert cluster.moves() == []


def test_pods_are_not_moved_to_a_node_that_is_still_booting(cluster):
    cluster.node("n1", "S", 1)
    cluster.node("n2", "M", start=-10, end=2 * MINUTE, ready=False)
    cluster.node("n2", "M", start=2 * MINUTE, ready=True)
    cluster.pod(2.5, "n2", start=-5)
    cluster.replay()
    assert cluster.moves() == [("delete", "single-node", ["n1"])]
    assert cluster.move_times()[0] >= 2 * MINUTE + 15


def test_open_stretches_last_until_an_end_that_lies_after_them(cluster, hindsight):
    cluster.node("n1", "S", 2, start=0)
    cluster.store()
    (row,) = hindsight.rows("replay", "--end", at(10 * HOUR))
    assert (row["node_hours"], row["cost"], row["observed_node_hours"]) == (10, 1.25, 10)
    assert hindsight.value("SELECT end_time FROM replay_nodes") is None
