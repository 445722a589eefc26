"""The ledger, on clusters small enough to work by hand."""

import pytest

from support.ledger import RATES, Cluster, assert_has, at, only, total


@pytest.fixture
def cluster(hindsight):
    return Cluster(hindsight)


def test_capacity_splits_into_its_parts_and_idle_is_never_netted_against_burst(cluster):
    cluster.node(reserved=(0.5, 2), max_pods=10)
    cluster.pod("web-1", (2, 6))
    cluster.usage("web-1", (0.5, 1), range(30), request=(1.5, 4))
    cluster.usage("web-1", (2.5, 5), range(30, 60), request=(1.5, 4))
    cluster.usage("web-1", (0.75, 1), request=(0.5, 2), container="proxy")
    cluster.pod("agent-1", (0.25, 1), workload_kind="DaemonSet")

    rows = cluster.waste(*RATES)

    assert len(rows) == 2
    cpu, memory = only(rows, resource="cpu"), only(rows, resource="memory")
    assert_has(cpu, capacity=4, reserved=0.5, requested=2.25, unallocated=1.25, cost=4)
    assert_has(cpu, used=2.25, idle=0.5, burst=0.75, unmeasured=0.25, daemonset_requested=0.25)
    assert_has(memory, capacity=16, reserved=2, requested=7, used=4, idle=2.5, burst=0.5, cost=4)
    assert_has(memory, unit="GiB-hours", price_source="flat-rate", currency="USD")
    assert_has(cpu, hour="2026-01-01T00:00:00Z", node_group="general", node_group_inferred=False)
    assert_has(cpu, node_hours=1, pod_slot_hours=10, pod_hours=2, covered_hours=1, gap_hours=0)
    assert cluster.table("node_capacity") == rows


def test_a_sample_holds_for_at_most_its_step_and_is_cut_at_hours_resizes_and_ends(cluster):
    for node in ("gap", "null", "hour", "resize", "lone", "late"):
        cluster.node(node, end=120)
    cluster.pod("gap-1", (1, 1), "gap")
    cluster.usage("gap-1", (0.5, 1), [0, 10, 20, 50], request=(1, 1))
    cluster.pod("null-1", (1, 1), "null")
    cluster.usage("null-1", (0.5, 1), [0, 15, 30], request=(1, 1))
    cluster.usage("null-1", (None, 1), [45], request=(1, 1))
    cluster.pod("hour-1", (1, 1), "hour", end=120)
    cluster.usage("hour-1", (0.6, 1), [40], request=(1, 1))
    cluster.usage("hour-1", (0.3, 1), [70], request=(1, 1))
    for start, end, size in ((0, 15, (1, 1)), (15, 60, (3, 1))):
        cluster.pod("resize-1", size, "resize", start, end)
        cluster.container("resize-1", "app", size, start, end)
    cluster.usage("resize-1", (2, 1), [0, 30])
    cluster.pod("lone-1", (1, 1), "lone")
    cluster.usage("lone-1", (0.6, 1), [5], request=(1, 1))
    # A pulled row is dated at the start of its minute, which may be before the pod's.
    cluster.pod("late-1", (1, 1), "late", start=10.75, end=12.5)
    cluster.usage("late-1", (0.6, 1), [10, 11, 12, 13], request=(1, 1))

    rows = cluster.waste()

    def cpu(node, hour="00"):
        return only(rows, node=node, resource="cpu", hour=f"2026-01-01T{hour}:00:00Z")

    assert_has(cpu("gap"), used=0.5 * 4 / 6, idle=0.5 * 4 / 6, unmeasured=2 / 6)
    assert_has(cpu("null"), used=0.375, unmeasured=0.25)
    assert total(rows, "unmeasured", node="null", resource="memory") == 0
    assert_has(cpu("hour"), used=0.6 / 3, unmeasured=2 / 3)
    assert_has(cpu("hour", "01"), used=0.6 / 6 + 0.3 / 2, unmeasured=1 / 3)
    assert_has(cpu("resize"), requested=2.5, used=2, burst=0.25, idle=0.75)
    assert_has(cpu("lone"), used=0.01, unmeasured=59 / 60)
    assert_has(cpu("late"), requested=1.75 / 60, used=0.6 * 1.75 / 60, unmeasured=0)
    assert all(row["node"] for row in rows)


def test_requests_of_pods_and_of_their_containers_need_not_match(cluster):
    for node in ("init", "pooled", "partial", "none", "more", "unsized"):
        cluster.node(node)
    cluster.pod("init-1", (2, 1), "init")
    cluster.container("init-1", "migrate", (2, 1), role="init")
    cluster.container("init-1", "app", (0.5, 1))
    cluster.usage("init-1", (1.5, 1), range(15), container="migrate")
    cluster.usage("init-1", (0.25, 1), range(15, 60))
    cluster.pod("pooled-1", (1, 1), "pooled")
    cluster.usage("pooled-1", (0.25, 0.25))
    cluster.usage("pooled-1", (0.25, 0.25), range(30), container="proxy")
    cluster.usage("pooled-1", (1.25, 0.25), range(30, 60), container="proxy")
    cluster.pod("partial-1", (1, 1), "partial")
    cluster.usage("partial-1", (0.25, 0.25))
    cluster.usage("partial-1", (None, 0.25), container="proxy")
    cluster.pod("none-1", (0, 0), "none")
    cluster.container("none-1", "app", (None, None))
    cluster.usage("none-1", (0.5, 1))
    cluster.pod("more-1", (1, 1), "more")
    cluster.usage("more-1", (0.5, 1), request=(2, 1))
    cluster.pod("unsized-1", (None, None), "unsized")
    cluster.usage("unsized-1", (0.5, 1), request=(2, 1))

    rows = cluster.waste()

    def cpu(node):
        return only(rows, node=node, resource="cpu")

    # Once the init container is done, 1.5 of the 2 cores belong to no container.
    assert_has(cpu("init"), requested=2, burst=0, idle=0.5 / 4 + 0.25 * 0.75, unmeasured=1.5 * 0.75)
    assert_has(cpu("pooled"), requested=1, used=1, idle=0.25, burst=0.25, unmeasured=0)
    assert_has(cpu("partial"), used=0.25, idle=0, unmeasured=0.75)
    assert_has(cpu("none"), requested=0, used=0.5, burst=0.5)
    assert_has(cpu("more"), requested=1, idle=0.5, unmeasured=0)
    assert_has(cpu("unsized"), requested=2, idle=1.5, unallocated=2)
    assert "containers of 1 workload (shop/more) request more than their pods" in cluster.said
    assert "2 workloads (shop/partial and shop/pooled), only the pod's request" in cluster.said
    costs = cluster.table("workload_costs")
    assert_has(only(costs, workload="init", container=None, resource="cpu"), requested=1.125)
    assert_has(only(costs, workload="pooled", resource="cpu"), container=None, idle=0.25)


def test_pods_hold_capacity_from_binding_until_they_or_their_node_end(cluster):
    for node in ("finished", "pulling", "brief", "windows", "queue"):
        cluster.node(node)
    cluster.node("gone", end=30)
    cluster.pod("job-1", (4, 1), "finished", end=15)
    cluster.pod("stuck-1", (4, 1), "pulling")
    cluster.pod("brief-1", (1, 1), "brief", start=10 / 60, end=40 / 60)
    cluster.pod("dotnet-1", (2, 1), "windows")
    cluster.pod("orphan-1", (2, 1), "gone", end=None)
    cluster.pod("stray-1", (1, 1), "unlisted")
    cluster.usage("stray-1", (0.25, 1))
    for number in range(5):
        cluster.pod(f"queued-{number}", (2, 1), None, end=30)
    cluster.pod("queued-0", (2, 1), "queue", start=30)
    cluster.usage("queued-0", (1, 1), range(30, 60))

    rows = cluster.waste()

    def cpu(node):
        return only(rows, node=node, resource="cpu")

    assert_has(cpu("finished"), requested=1, unallocated=3)
    assert_has(cpu("pulling"), requested=4, unmeasured=4, idle=0)
    assert_has(cpu("brief"), requested=30 / 3600, unmeasured=30 / 3600)
    assert_has(cpu("windows"), requested=2, unmeasured=2, idle=0, used=0)
    assert_has(cpu("gone"), capacity=2, requested=1, node_hours=0.5)
    assert_has(cpu("unlisted"), capacity=None, unallocated=None, cost=None, requested=1, idle=0.75)
    assert_has(cpu("queue"), requested=1, used=0.5)
    assert all(row["node"] for row in rows)
    (waiting,) = cluster.table("unmet_demand")
    assert_has(waiting, workload="queued", pods=5, pod_hours=2.5, cpu_core_hours=5)
    assert "no container usage for 5 nodes" in cluster.said
    assert "1 node (unlisted) that the nodes table lacks" in cluster.said
    assert "1 node (gone) before the node's start or after its end" in cluster.said
    assert "1 workload (shop/queued) waited for a node" in cluster.said


def test_virtual_and_fargate_nodes_are_listed_and_left_out_with_their_pods(cluster):
    cluster.node()
    cluster.node("virtual-1", size=(10000, 40000))
    cluster.node("fargate-a", size=(2, 4), end=30)
    for name, node in (("web-1", "n1"), ("aci-1", "virtual-1"), ("lambda-1", "fargate-a")):
        cluster.pod(name, (0.25, 1), node, end=30)
        cluster.usage(name, (0.1, 1), range(30))

    rows = cluster.waste(*RATES)

    assert {row["node"] for row in rows} == {"n1"}
    assert total(cluster.table("team_costs"), "cost") == pytest.approx(8)
    aside = cluster.table("set_aside_nodes")
    assert_has(only(aside, node="virtual-1"), reason="virtual", pods=1, cpu_core_hours=0.125)
    assert_has(only(aside, node="fargate-a"), reason="fargate", end_time="2026-01-01T00:30:00Z")
    assert "2 nodes (fargate-a and virtual-1)" in cluster.said


def test_stranded_capacity_names_what_ran_out(cluster):
    for node in ("cpu", "memory", "even", "empty", "half"):
        cluster.node(node, max_pods=110)
    cluster.node("slots", max_pods=2)
    cluster.node("gpu", gpu_allocatable=2, max_pods=110)
    cluster.pod("crunch-1", (4, 4), "cpu")
    cluster.pod("cache-1", (2, 16), "memory")
    cluster.pod("web-1", (2, 8), "even")
    cluster.pod("agent-1", (0.1, 4), "empty", workload_kind="DaemonSet")
    cluster.pod("crunch-2", (3, 3), "half")
    cluster.pod("web-2", (0.5, 2), "slots")
    cluster.pod("web-3", (0.5, 2), "slots")
    cluster.pod("train-1", (4, 4), "gpu", gpu_request=1)

    rows = cluster.waste()

    found = {
        (row["node"], row["resource"]): (row["stranded"], row["stranded_by"])
        for row in rows
        if row["stranded"] or row["stranded_by"]
    }
    assert found == {
        ("cpu", "memory"): (12, "cpu"),
        ("memory", "cpu"): (2, "memory"),
        ("half", "memory"): (
            13 - 8,
            "cpu",
        ),  # One free core can take 8 GiB, with the cache's shape.
        ("slots", "cpu"): (3, "pods"),
        ("slots", "memory"): (12, "pods"),
        ("gpu", "memory"): (12, "cpu"),
        ("gpu", "gpu"): (1, "cpu"),
    }
    assert_has(only(rows, resource="gpu"), capacity=2, requested=1, unmeasured=1, unit="GPU-hours")


def test_cordoned_and_unready_time_is_shown_as_such_and_not_as_stranded(cluster):
    cluster.node(end=30, ready=True)
    cluster.node(start=30, end=45, ready=True, cordoned=True)
    cluster.node(start=45, ready=False, cordoned=True)
    cluster.pod("crunch-1", (4, 4))

    memory = only(cluster.waste(), resource="memory")

    assert_has(memory, cordoned_hours=0.5, unready_hours=0.25, node_hours=1)
    assert_has(memory, unallocated=12, stranded=6, unschedulable=6)


def test_taints_show_cordoned_and_unready_time_where_no_column_does(cluster):
    for state in ("unschedulable", "not-ready", "unreachable", "disk-pressure"):
        cluster.node(state, taints=[{"key": f"node.kubernetes.io/{state}", "effect": "NoSchedule"}])

    rows = [row for row in cluster.waste() if row["resource"] == "cpu"]

    states = ("cordoned_hours", "unready_hours", "unschedulable")
    assert {row["node"]: [row[name] for name in states] for row in rows} == {
        "unschedulable": [1, 0, 4],
        "not-ready": [0, 1, 4],
        "unreachable": [0, 1, 4],
        "disk-pressure": [0, 0, 0],
    }


def test_without_pods_the_requests_on_nodes_are_unknown_and_not_zero(cluster):
    cluster.node()
    cluster.usage("web-1", (0.5, 1), request=(2, 2))

    rows = cluster.waste(*RATES)

    on_node, loose = only(rows, node="n1", resource="cpu"), only(rows, node=None, resource="cpu")
    assert_has(on_node, capacity=4, cost=4, requested=None, used=None, unallocated=None)
    assert_has(on_node, stranded=None, pod_hours=None)
    assert_has(loose, capacity=None, cost=None, requested=2, used=0.5, idle=1.5)
    assert "No pod is known to have run on any node, so the nodes' requests" in cluster.said
    assert total(cluster.table("team_costs"), "cost", team="(unknown)") == pytest.approx(8)


def test_pods_with_usage_but_no_node_did_not_wait(cluster):
    cluster.pod("web-1", (2, 2), None)
    cluster.usage("web-1", (0.5, 1), range(30))
    cluster.container("db-0", "app", (1, 1))

    cpu = only(cluster.waste(), resource="cpu")

    assert_has(cpu, node=None, requested=3, used=0.25, idle=0.75, unmeasured=2)
    assert cluster.table("unmet_demand") == []


def test_usage_long_before_a_pods_record_is_kept_apart(cluster):
    cluster.node()
    cluster.pod("db-0", (1, 1), start=35)
    cluster.usage("db-0", (0.5, 1), request=(1, 1))

    rows = cluster.waste()

    assert_has(only(rows, node="n1", resource="cpu"), used=0.5 * 25 / 60)
    assert_has(only(rows, node=None, resource="cpu"), used=0.25, requested=0.5)
    assert "Usage of 1 workload (shop/db) belongs to no pod on a node" in cluster.said


def three_hours(cluster):
    cluster.node(end=180)
    cluster.pod("web-1", (2, 2), end=180)
    cluster.usage("web-1", (1, 1), range(0, 180, 20), request=(2, 2))


def stored(cluster, column):
    return [row[column] for row in cluster.table("node_capacity WHERE resource = 'cpu' ORDER BY 2")]


def test_a_window_replaces_its_own_hours_and_keeps_the_others(cluster):
    three_hours(cluster)
    cluster.waste(*RATES)

    rows = cluster.waste("--start", at(60), "--end", at(120), "--cpu-price", 2, "--memory-price", 0)

    assert {row["hour"] for row in rows} == {"2026-01-01T01:00:00Z"}
    assert stored(cluster, "cost") == [4, 8, 4]


def test_part_of_an_hour_never_replaces_more_of_it(cluster):
    three_hours(cluster)

    rows = cluster.waste("--start", at(30), "--end", at(75))
    assert total(rows, "used", resource="cpu") == 0.75  # The sample of 00:20 holds into the window.
    assert stored(cluster, "covered_hours") == [0.5, 0.25]

    rows = cluster.waste("--start", at(75), "--end", at(150))
    assert total(rows, "capacity", resource="cpu") == 5
    assert cluster.hindsight.value("SELECT sum(node_hours) FROM node_prices") == 1.25
    assert stored(cluster, "capacity") == [2, 4, 2]
    assert stored(cluster, "used") == [0.5, 1, 0.5]

    rows = cluster.waste("--start", at(70), "--end", at(85))
    assert_has(only(rows, resource="cpu"), capacity=1, covered_hours=0.25)
    assert stored(cluster, "capacity") == [2, 4, 2]
    assert "The window cuts the hour from 2026-01-01 01:00 UTC" in cluster.said

    cluster.waste()
    assert stored(cluster, "capacity") == [4, 4, 4]


def test_the_summary_leads_with_core_hours_and_shows_only_real_money(cluster, hindsight):
    cluster.node(reserved=(1, 0))
    cluster.pod("web-1", (2, 8))
    cluster.usage("web-1", (0.5, 2))
    cluster.load()

    unpriced = hindsight("waste", "--no-packing").stdout
    priced = hindsight("waste", "--no-packing", *RATES, "--committed-spend", 5).stdout

    def line(text, label):
        return next(row.split() for row in text.splitlines() if row.strip().startswith(label))

    assert line(unpriced, "idle") == ["idle", "1.50", "37.5%", "6.00", "37.5%"]
    assert "USD" not in unpriced
    assert "No prices are known" in unpriced
    assert line(priced, "idle")[-1] == "3.00"
    assert line(priced, "shop") == ["shop", "2.00", "1.50", "8.00", "6.00", "4.00", "3.00", "8.00"]
    assert "flat-rate (1 node)" in priced
    brief = hindsight("waste", "--no-packing", "--since", "1m").stdout
    assert line(brief, "On nodes")[2:] == ["cores", "share", "GiB", "share"]
    assert line(brief, "idle") == line(unpriced, "idle")
    assert "no disks, network or control plane" in priced
    assert "5.00 USD is committed in this window (5.00 an hour), and 3.00 was spent above" in priced


def test_a_commitment_does_not_cover_spot_nodes(cluster, hindsight):
    cluster.node()
    cluster.node("n2", capacity_type="spot")
    cluster.load()

    printed = hindsight("waste", "--no-packing", *RATES, "--committed-spend", 12).stdout

    # Each node costs 8. The 4 that the first leaves of the commitment do not pay for the second.
    assert "and 8.00 was spent above that" in printed
