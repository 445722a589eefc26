from pathlib import Path

import pytest

from support.ledger import RATES, Cluster, assert_has, at, only

DAY = 1440
LIMITS = """
apiVersion: v1
kind: ResourceQuota
metadata: {name: compute, namespace: shop}
spec: {hard: {requests.cpu: 50, pods: 1000}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec: {limits: {cpu: 400}}
"""


def near(value):
    return pytest.approx(value, abs=0.02)


def growing(hindsight, days):
    """Each day shop gets one more node and a pod of one core on it. mail stays as it is."""
    cluster = Cluster(hindsight)
    for day in range(days):
        cluster.node(f"n{day}", day * DAY, days * DAY)
        cluster.pod(f"shop/web-{day}", (1, 2), f"n{day}", day * DAY, days * DAY)
    cluster.node("fixed", 0, days * DAY, node_group="fixed")
    cluster.pod("mail/smtp-0", (3, 2), "fixed", 0, days * DAY)
    cluster.usage("mail/smtp-0", (0.5, 1), range(0, days * DAY, 60), (3, 2))
    cluster.load()


def test_a_cluster_that_grows_by_a_node_a_day(hindsight):
    growing(hindsight, 30)
    Path("limits.yaml").write_text(LIMITS)
    hindsight("import", "manifests", "limits.yaml")
    hindsight.load("node-groups", "node_group,max_size\ngeneral,45")
    rows = hindsight.rows("forecast", *RATES)

    def row(name, metric, horizon=30):
        scope = {"default": "cluster", "general": "node_group", "fixed": "node_group"}.get(name)
        scope = scope or ("namespace" if metric.startswith("peak_") else "team")
        return only(rows, scope=scope, name=name, metric=metric, horizon_days=horizon)

    # January 30 has 30 pods, so March 1 has 60. A node costs 8 an hour.
    assert_has(row("shop", "cpu_requested"), current=27, method="trend", enough_history=True)
    assert_has(row("default", "cost"), day="2026-03-01T00:00:00Z", unit="USD/day", note=None)
    assert row("shop", "cpu_requested")["forecast"] == near(60)
    assert row("default", "cpu_requested")["forecast"] == near(63)
    assert row("general", "nodes", 90)["forecast"] == near(120)
    assert row("default", "cost")["forecast"] == pytest.approx(61 * 8 * 24, rel=1e-3)
    assert_has(row("mail", "cpu_used"), forecast=0.5, method="seasonal-naive")
    assert "never changed" in row("mail", "cpu_used")["note"]
    assert "shorter than the horizon" in row("general", "nodes", 90)["note"]
    for metric in ("cost", "nodes"):
        teams = sum(row(team, metric)["current"] for team in ("shop", "mail"))
        assert teams == pytest.approx(row("default", metric)["current"])

    def reached(*key):
        return (row(*key)["limit_reached_on"] or "")[:10]

    assert reached("general", "peak_nodes") == "2026-02-14"  # The 45th day.
    assert reached("shop", "peak_cpu_requested") == "2026-02-19"
    assert reached("general", "peak_cpu_capacity") == ""
    assert reached("general", "peak_cpu_capacity", 90) == "2026-04-10"  # 100 nodes of 4 cores.
    assert reached("shop", "peak_pods", 90) == ""
    assert_has(row("fixed", "peak_cpu_requested"), limit_name="allocatable", limit_value=4)

    rows = hindsight.rows("forecast", *RATES, "--growth", "shop=50%@2026-02-05", "--growth", "0.1")
    assert row("shop", "cpu_requested")["forecast"] == near(60 * 1.5 * 1.1)
    assert row("mail", "cpu_requested")["forecast"] == near(3 * 1.1)
    assert row("default", "cpu_requested")["growth"] == pytest.approx(1.1 * (1 + 27 / 60) - 1)
    assert reached("shop", "peak_cpu_requested") == "2026-02-05"
    assert "Did you mean shop?" in hindsight.error("forecast", "--since=2d", "--growth", "shpo=1%")

    # The ledger and the teams' shares now hold later days, which an earlier end must not see.
    rows = hindsight.rows("forecast", "--end", at(12 * DAY))
    assert row("shop", "cpu_requested")["forecast"] == near(42)
    assert_has(row("shop", "cpu_requested", 90), forecast=None, history_days=12)
    assert row("shop", "cpu_requested", 90)["note"].startswith("Too little history: 12 days")
    assert_has(row("default", "cost"), forecast=None, current=None)
    assert "No prices are known" in row("default", "cost")["note"]


def test_a_hole_in_the_history_is_no_drop_in_usage(hindsight):
    cluster = Cluster(hindsight)
    minutes = [m for m in range(0, 16 * DAY, 60) if not 9.5 * DAY <= m < 13 * DAY]
    cluster.usage("web-0", (2, 1), minutes)
    cluster.load()
    rows = hindsight.rows("forecast")
    used = only(rows, scope="cluster", metric="cpu_used", horizon_days=30)
    assert_has(used, current=2, forecast=2, history_days=12)
    said = hindsight("forecast", "--since", "3d")
    assert "too little for a forecast of 30 days" in said.stderr
    assert "too little history" in said.stdout
    assert "no UTC day is known" in hindsight.error("forecast", "--since", "6h")


def test_a_cost_that_is_mostly_assumed_is_not_forecast(hindsight):
    cluster = Cluster(hindsight)
    cluster.node("known", end=DAY, instance_type="m5.xlarge")
    cluster.node("odd", end=DAY, instance_type="home-made")
    cluster.load()
    cost = only(hindsight.rows("forecast"), scope="cluster", metric="cost", horizon_days=30)
    assert cost["current"] is None
    assert "too few" in cost["note"]


@pytest.mark.parametrize("growth", ["lots", "20", "-150%", "20%@someday"])
def test_a_growth_that_makes_no_sense_is_refused(hindsight, growth):
    assert "write" in hindsight.error("forecast", f"--growth={growth}").lower()
