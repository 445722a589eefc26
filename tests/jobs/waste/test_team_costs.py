"""Who pays: teams, and what no team owns."""

from pathlib import Path

import pytest

from support.ledger import RATES, Cluster, assert_has, only, total


@pytest.fixture
def cluster(hindsight):
    return Cluster(hindsight)


def test_teams_pay_the_greater_of_request_and_usage_and_share_the_rest(cluster):
    cluster.node(size=(8, 16), reserved=(1, 0))
    cluster.pod("shop/web-1", (2, 0))
    cluster.usage("shop/web-1", (0.5, 0), request=(1.5, 0))
    cluster.usage("shop/web-1", (1.5, 0), request=(0.5, 0), container="proxy")
    cluster.pod("data/etl-1", (1, 0))
    cluster.pod("shop/agent-1", (0.5, 0), workload_kind="DaemonSet")
    cluster.pod("kube-system/dns-1", (0.5, 0))

    cluster.waste(*RATES, "--shared-namespace", "kube-*")

    rows = cluster.table("team_costs")
    cpu = {row["team"]: row for row in rows if row["resource"] == "cpu"}
    costs = {team: row["cost"] for team, row in cpu.items()}
    assert costs == {"shop": 3, "data": 1, "(shared)": 1, "(reserved)": 1, "(unallocated)": 2}
    assert_has(cpu["shop"], allocated=3, requested=2, used=2, idle=1, idle_cost=1, is_team=True)
    assert_has(cpu["shop"], unallocated_share=1.5, shared_share=1.5, total_cost=6)
    assert_has(cpu["data"], unmeasured=1, unallocated_cost=0.5, shared_cost=0.5, total_cost=2)
    assert_has(cpu["(unallocated)"], is_team=False, total_cost=0, price_source="flat-rate")
    # No team asked for memory, so there is nobody to share its cost.
    assert_has(only(rows, team="(unallocated)", resource="memory"), cost=4, total_cost=4)
    assert total(rows, "cost") == total(rows, "total_cost") == 12
    containers = cluster.table("workload_costs WHERE resource = 'cpu'")
    assert_has(only(containers, container="app"), requested=1.5, idle=1, burst=0, cost=1.5)
    assert_has(only(containers, container="proxy"), requested=0.5, idle=0, burst=1, cost=1.5)
    assert_has(only(containers, workload="dns"), team="kube-system", shared=True, unmeasured=0.5)


def test_the_idle_cost_of_requests_that_were_never_measured_is_unknown(cluster, hindsight):
    cluster.node()
    cluster.pod("dark/web-1", (1, 4))
    cluster.pod("asleep/web-1", (1, 4))
    cluster.usage("asleep/web-1", (0, 0))

    cluster.waste(*RATES)

    for table in ("team_costs WHERE is_team AND", "workload_costs WHERE"):
        rows = cluster.table(f"{table} resource = 'cpu'")
        assert {row["team"]: row["idle_cost"] for row in rows} == {"dark": None, "asleep": 1}
    lines = [line.split() for line in hindsight("waste", *RATES).stdout.splitlines()]
    assert ["dark", "1.00", "unknown", "4.00", "unknown", "2.00", "unknown", "4.00"] in lines


def test_costs_follow_the_nodes_price_and_are_cut_at_midnight(cluster):
    for kind, price in (("cheap", 1), ("dear", 3)):
        cluster.add(
            "prices", instance_type=kind, cpu_cores=4, memory_bytes=16 << 30, price_per_hour=price
        )
        cluster.node(kind, start=-60, end=120, instance_type=kind)
        cluster.pod(f"{kind}/web-1", (2, 8), kind, start=-30, end=120)

    cluster.waste()

    rows = cluster.table("team_costs")
    assert total(rows, "cost", team="cheap", day="2025-12-31T00:00:00Z") == pytest.approx(0.25)
    assert total(rows, "cost", team="dear", day="2026-01-01T00:00:00Z") == pytest.approx(3)
    assert total(rows, "cost") == pytest.approx(12)


def test_a_team_comes_from_the_pod_its_namespace_the_map_or_the_namespaces_name(cluster, hindsight):
    cluster.node()
    cluster.pod("labelled/own-1", (1, 1), end=30, labels={"example.com/owner": "before"})
    cluster.pod("labelled/own-2", (1, 1), start=30, labels={"example_com_owner": "after"})
    for pod in ("labelled/web-1", "shop-eu/web-1", "shop-eu/db-0", "o'brien/web-1"):
        cluster.pod(pod, (0.5, 1))
    Path("namespace.yaml").write_text(
        "{apiVersion: v1, kind: Namespace, "
        "metadata: {name: labelled, labels: {example.com/owner: platform}}}"
    )
    hindsight("import", "manifests", "namespace.yaml")
    Path("teams.yaml").write_text("'*/db': storage\nshop-*: storefront\nlabelled: ignored\n")

    cluster.waste("--team-label", "example.com/owner", "--team-map", "teams.yaml")

    rows = cluster.table("team_costs WHERE is_team AND resource = 'cpu'")
    teams = ("before", "after", "platform", "storefront", "storage", "o'brien")
    assert {row["team"]: row["requested"] for row in rows} == dict.fromkeys(teams, 0.5)
    assert "stands for a team" not in cluster.said
    cluster.waste()
    assert "--metric-labels-allowlist=pods=[team],namespaces=[team]" in cluster.said


def test_a_bad_team_map_is_refused_with_the_cure(cluster, hindsight):
    cluster.node()
    cluster.load()
    faults = {
        "- shop": "does not map patterns to teams",
        "storefront: [shop, cart]": "'storefront' needs the name of one team",
        "a/b/c: storefront": "'a/b/c' is not a pattern",
        "# nothing": "holds no patterns",
    }
    for text, complaint in faults.items():
        Path("teams.yaml").write_text(text)
        assert complaint in hindsight.error("waste", "--team-map", "teams.yaml")
    assert "cannot read absent.yaml" in hindsight.error("waste", "--team-map", "absent.yaml")
