"""Why under-used nodes stay. Nodes have 4 cores and cost 0.25 an hour; windows are two hours."""

import duckdb
import pytest

from support.node_groups import at, budget, daemon, load, node, one_per_host, pod, waste
from support.replays import workload

SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"
KARPENTER = {"karpenter.sh/nodepool": "main"}
WEB = {"app.kubernetes.io/name": "web"}


def verdicts(hindsight, **tables):
    waste(hindsight, "--no-packing", **tables)
    return hindsight.query(
        "SELECT node, rule, blocker, node_hours FROM node_blockers ORDER BY 1, start_time"
    )


def nodes_named(names, **columns):
    return [node(name, **columns) for name in names]


def cases(described, **node_columns):
    """One nearly empty node for each pod, and one large node with room for them all."""
    nodes = [node(name, **node_columns) for name in described]
    pods = [pod(name, name, 0.4, **columns) for name, columns in described.items()]
    big = {"cpu": 64, "gib": 256}
    return {"nodes": [*nodes, node("big", **big)], "pods": [*pods, pod("filler", "big", 40)]}


HELD = {
    "bare": {"workload_kind": "Pod"},
    "custom": {"owner_kind": "StrimziPodSet"},
    "disk": {"constraints": {"localVolumes": ["cache"]}},
    "excused": {"constraints": {"localVolumes": ["cache"]}, "annotations": {SAFE: "true"}},
    "listed": {
        "constraints": {"localVolumes": ["cache"]},
        "annotations": {f"{SAFE}-local-volumes": "logs,cache"},
    },
    "precious": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}},
    "system": {"namespace": "kube-system", "annotations": {SAFE: "false"}},
    "timed": {"annotations": {"karpenter.sh/do-not-disrupt": "30m"}},
    "unsafe": {"annotations": {"cluster_autoscaler_kubernetes_io_safe_to_evict": "false"}},
}


def test_cluster_autoscalers_rules_hold_in_its_order(hindsight):
    assert verdicts(hindsight, **cases(HELD)) == [
        ("bare", "bare-pod", "shop/bare", 2),
        ("custom", "custom-controller", "shop/custom", 2),
        ("disk", "local-storage", "shop/disk", 2),
        ("excused", "nothing-visible", "main", 2),
        ("listed", "nothing-visible", "main", 2),
        ("precious", "nothing-visible", "main", 2),
        # After its first hour a kube-system pod passes, and its annotation is not consulted.
        ("system", "kube-system-pod", "kube-system/system", 1),
        ("system", "nothing-visible", "main", 1),
        ("timed", "nothing-visible", "main", 2),
        ("unsafe", "safe-to-evict", "shop/unsafe", 2),
    ]
    said = hindsight.value("SELECT explanation FROM node_blockers WHERE node = 'excused'")
    assert "Not seen" in said and "minimum size" in said


def test_rules_that_the_deployed_flags_turn_off_hold_no_node(hindsight):
    waived = ("custom-controller-pods", "local-storage", "system-pods")
    flags = [f"--skip-nodes-with-{name}=false" for name in waived]
    scaler = workload("Deployment", "scaler")
    scaler["spec"]["template"]["spec"]["containers"][0] |= {
        "image": "cluster-autoscaler",
        "args": [*flags, "--ignore-daemonsets-utilization"],
    }
    tables = cases(HELD)
    tables["pods"].append(daemon("disk", 2))  # With it 0.6; without it 0.4 of 2 cores.
    rows = verdicts(hindsight, manifests=[scaler], **tables)
    assert [row for row in rows if row[1] != "nothing-visible"] == [
        ("bare", "bare-pod", "shop/bare", 2),
        ("system", "safe-to-evict", "kube-system/system", 2),
        ("unsafe", "safe-to-evict", "shop/unsafe", 2),
    ]
    utilization = hindsight.value("SELECT utilization FROM node_blockers WHERE node = 'disk'")
    assert utilization == pytest.approx(0.2)


def test_karpenter_minds_only_its_own_annotation(hindsight):
    rows = verdicts(hindsight, **cases(HELD, labels=KARPENTER))
    assert [row for row in rows if row[1] != "nothing-visible"] == [
        ("precious", "do-not-disrupt", "shop/precious", 2),
        ("timed", "do-not-disrupt", "shop/timed", 0.5),
    ]
    assert hindsight.query("SELECT DISTINCT autoscaler FROM node_blockers") == [("karpenter",)]


def test_the_threshold_is_inclusive_and_daemonsets_count_towards_it(hindsight):
    pods = [
        pod("memory", "a", 1.2, gib=9),  # 0.5625 of its memory.
        pod("half", "b", 2, gib=4),
        *(daemon("c", 1), pod("rest", "c", 1.2)),  # 0.55, but 0.4 without the DaemonSet.
        daemon("d", 2.1),
    ]
    waste(hindsight, "--no-packing", nodes=nodes_named("abcd"), pods=pods)
    assert hindsight.query("SELECT node, rule, round(utilization, 6) FROM node_blockers") == [
        ("b", "nothing-visible", 0.5),
        ("c", "daemonset-requests", 0.55),
        ("d", "daemonset-requests", 0.525),
    ]
    hindsight("waste", "--no-packing", "--scale-down-utilization-threshold", "0.3")
    assert hindsight.query("SELECT node FROM node_blockers") == [("d",)]


def test_two_nodes_cannot_both_count_on_the_same_room(hindsight):
    pods = [pod("one", "a", 1.8), pod("two", "b", 1.8), pod("three", "c", 2.2)]
    rows = verdicts(hindsight, nodes=nodes_named("abc"), pods=pods)
    assert rows == [("a", "nothing-visible", "main", 2), ("b", "no-room", "main", 2)]


def test_room_must_be_on_a_node_that_the_pod_may_use(hindsight):
    taints = [{"key": "batch", "effect": "NoSchedule"}]
    nodes = [
        node("a", labels={"disk": "ssd"}),
        node("b"),
        node("c"),
        node("cordoned", cordoned=True, labels={"disk": "ssd"}),
        node("tainted", node_group="batch", taints=taints, labels={"disk": "ssd"}),
    ]
    apart = {"labels": {"app": "db"}, "constraints": one_per_host("db")}
    pods = [
        pod("picky", "a", 0.5, constraints={"nodeSelector": {"disk": "ssd"}}),
        *(pod(f"db-{name}", name, 0.1, **apart) for name in "abc"),
        pod("filler-1", "cordoned", 2.5),
        pod("filler-2", "tainted", 2.5),
    ]
    verdicts(hindsight, nodes=nodes, pods=pods)
    assert hindsight.query("SELECT node, rule, pod FROM node_blockers") == [
        ("a", "no-room", "picky"),
        ("b", "no-room", "db-b"),
        ("c", "no-room", "db-c"),
    ]


def test_node_rules_and_the_minimum_come_before_pods(hindsight):
    disabled = {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
    master = {"node-role.kubernetes.io/control-plane": ""}
    nodes = [
        node("a", annotations=disabled),
        *nodes_named("bc"),
        node("d", node_group="solo"),
        node("e", node_group="masters", labels=master),
    ]
    pods = [pod(name, name, 0.1, workload_kind="Pod") for name in "ade"]
    groups = [{"node_group": "main", "min_size": 2}, {"node_group": "solo", "min_size": 1}]
    assert verdicts(hindsight, nodes=nodes, pods=pods, node_groups=groups) == [
        ("a", "scale-down-disabled", "a", 2),
        ("b", "nothing-visible", "main", 2),
        ("c", "group-minimum", "main", 2),
        ("d", "group-minimum", "solo", 2),
        ("e", "control-plane", "masters", 2),
    ]


def web_cluster():
    pods = [pod(f"web-{n}", "a", 0.5, labels=WEB) for n in range(3)]
    return {
        "nodes": [node("a"), node("big", cpu=16, gib=64)],
        "pods": [*pods, pod("filler", "big", 10)],
    }


def test_budgets_come_from_manifests(hindsight):
    """Each app has three pods on a Karpenter node of its own."""
    budgets = [
        budget("a", "a", minAvailable=3),
        budget("b", "b", minAvailable="70%"),  # 2.1 rounds up to 3.
        budget("c", "c", minAvailable=2),
        budget("d", "d", {"disruptionsAllowed": 0}, minAvailable=2),
        budget("e", "other", maxUnavailable=0),
        *(budget(name, "f", maxUnavailable=5) for name in ("f1", "f2")),
    ]
    nodes = [*nodes_named("abcdef", labels=KARPENTER), node("big", cpu=64, gib=256)]
    pods = [
        pod(f"{app}-{n}", app, 0.5, labels={"app.kubernetes.io/name": app})
        for app in "abcdef"
        for n in range(3)
    ]
    pods.append(pod("filler", "big", 40))
    rules = [row[1] for row in verdicts(hindsight, manifests=budgets, nodes=nodes, pods=pods)]
    assert rules == ["pdb", "pdb", "nothing-visible", "pdb", "nothing-visible", "several-pdbs"]


def test_a_budget_is_totalled_as_money_a_month(hindsight):
    cluster = web_cluster()
    cluster["pods"].append(pod("web-3", "big", 0.5, start=1.5, labels=WEB))
    rows = verdicts(hindsight, manifests=[budget("keep", "web", minAvailable=3)], **cluster)
    assert rows == [("a", "pdb", "shop/keep", 1.5), ("a", "nothing-visible", "main", 0.5)]
    # 1.5 hours at 0.25 is 0.375 in two hours, or 136.875 in 730.
    assert hindsight.query(
        "SELECT cost, monthly_cost, extrapolated, explanation FROM blocker_costs WHERE rule = 'pdb'"
    ) == [
        (
            0.375,
            136.875,
            True,
            "PDB shop/keep kept 1 under-used node for 1.5 node-hours, and costs up to 136.88 USD "
            "a month (extrapolated from 2h).",
        )
    ]
    # Of a bill of 0.5 an hour, 0.4 is committed, so only 0.1 an hour is cash.
    hindsight("waste", "--no-packing", "--committed-spend", "0.4")
    assert hindsight.value("SELECT sum(cash_cost) FROM blocker_costs") == pytest.approx(0.2)


def test_a_budgets_recorded_status_says_when_it_held(hindsight):
    load(hindsight, **web_cluster())
    with duckdb.connect("hindsight.duckdb") as connection:
        connection.executemany(
            "INSERT INTO pdbs VALUES ('default', 'shop', ?, ?, ?, ?, 3, 3, 3)",
            [("web-pdb", at(0), at(1), 1), ("web-pdb", at(1), at(2), 0), ("odd", at(0), at(2), 0)],
        )
    assert "PDB shop/odd may hold nodes" in hindsight("waste", "--no-packing").stderr
    ((start, blocker, said),) = hindsight.query(
        "SELECT epoch(start_time), blocker, explanation FROM node_blockers WHERE rule = 'pdb'"
    )
    assert (start, blocker) == (at(1).timestamp(), "shop/web-pdb")
    assert "matched by name" in said


def test_a_workloads_manifest_stands_in_for_pods_that_were_never_read(hindsight):
    spec = {"containers": [{"name": "app"}], "volumes": [{"name": "tmp", "emptyDir": {}}]}
    deployment = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"namespace": "shop", "name": "web"},
        "spec": {"template": {"metadata": {"labels": WEB}, "spec": spec}},
    }
    rows = verdicts(hindsight, manifests=[deployment], **web_cluster())
    assert rows == [("a", "local-storage", "shop/web", 2)]


def test_a_pool_that_only_removes_empty_nodes(hindsight):
    pool = {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": "main"},
        "spec": {"disruption": {"consolidationPolicy": "WhenEmpty"}},
    }
    nodes = [node("a"), node("b", end=1.1)]
    pods = [pod("web", "a", 1), pod("job", "b", 1, end=1)]
    assert verdicts(hindsight, nodes=nodes, pods=pods, manifests=[pool]) == [
        ("a", "when-empty-policy", "main", 2),
        ("b", "when-empty-policy", "main", 1),
        ("b", "waiting", "main", 0.1),
    ]


def test_nodes_are_not_called_empty_when_no_pods_are_known(hindsight):
    assert "No pod is known" in waste(hindsight, nodes=nodes_named("ab"))
    for table in ("node_blockers", "blocker_costs", "node_group_packing"):
        assert hindsight.value(f"SELECT count(*) FROM {table}") == 0


def test_assumed_prices_are_not_quoted_as_money(hindsight):
    verdicts(hindsight, nodes=[node("a", instance_type=None)], pods=[pod("web", "a", 1)])
    assert hindsight.value("SELECT explanation FROM blocker_costs") == (
        "Lack of room elsewhere for the pods of main kept 1 under-used node for 2.0 node-hours."
    )


def test_a_time_with_no_pods_at_all_is_a_gap_and_not_an_empty_cluster(hindsight):
    waste(hindsight, nodes=[node("a")], pods=[pod("web", "a", 1, end=1)])
    assert hindsight.query("SELECT rule, node_hours FROM node_blockers") == [("no-room", 1)]
    assert hindsight.query("SELECT packed_nodes FROM node_group_packing") == [(1,), (None,)]


def test_misshapen_constraints_are_ignored_with_a_warning(hindsight):
    shapes = [{"affinity": "x"}, {"nodeSelector": ["x"]}, {"hostPorts": 80}, {"localVolumes": True}]
    pods = [pod(f"odd{n}", "a", 0.1, constraints=shape) for n, shape in enumerate(shapes)]
    warnings = waste(hindsight, nodes=[node("a")], pods=pods)
    assert "shop/odd0, shop/odd1, shop/odd2 and shop/odd3 are ignored" in warnings


def test_a_busy_history_is_judged_on_a_grid_and_still_adds_up(hindsight):
    """1,400 short jobs beside a bare pod that stays for a day."""
    pods = [pod(f"job-{n}", "a", 0.1, start=n / 60, end=(n + 0.5) / 60) for n in range(1400)]
    pods.append(pod("shell", "a", 0.1, end=24, workload_kind="Pod"))
    assert verdicts(hindsight, nodes=[node("a", end=24)], pods=pods) == [
        ("a", "bare-pod", "shop/shell", 24)
    ]


def test_as_many_nodes_can_go_as_arithmetic_allows(hindsight):
    """Sixty cores of equal pods on forty nodes of four cores: fifteen nodes must stay."""
    nodes = nodes_named([f"n{n}" for n in range(40)])
    pods = [pod(f"web-{n}", f"n{n % 40}", 0.5) for n in range(120)]
    verdicts(hindsight, nodes=nodes, pods=pods)
    assert hindsight.query("SELECT rule, nodes, cost FROM blocker_costs") == [
        ("nothing-visible", 25, 12.5),
        ("no-room", 15, 7.5),
    ]


def test_a_pdb_holds_a_pod_that_is_marked_safe_to_evict(hindsight):
    cluster = cases({"web": {"labels": WEB, "annotations": {SAFE: "true"}}})
    rows = verdicts(hindsight, manifests=[budget("guard", "web", maxUnavailable=0)], **cluster)
    assert rows == [("web", "pdb", "shop/guard", 2)]


def test_a_pdb_that_no_pod_has_the_labels_for_is_not_quietly_dropped(hindsight):
    guard = budget("guard", "web", maxUnavailable=0)
    said = waste(hindsight, "--no-packing", manifests=[guard], **cases({"web": {}}))
    assert "PDB shop/guard may hold nodes" in said
