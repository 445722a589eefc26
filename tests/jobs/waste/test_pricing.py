"""Where a node's price and group come from."""

import duckdb
import pytest
from pytest import approx

from support.node_groups import at, load, node, pod, price, waste


def prices(hindsight):
    rows = hindsight.query("SELECT node, price_per_hour, price_source FROM node_prices")
    return {name: (amount and round(amount, 6), source) for name, amount, source in rows}


def test_the_most_specific_imported_price_holds(hindsight):
    offers = [
        price("M", 4, 16, 0.25),
        price("M", 4, 16, 0.27, zone="west"),
        price("M", 4, 16, 0.10, capacity_type="spot"),
        price("M", 4, 16, 0.08, capacity_type="spot", zone="east"),
    ]
    nodes = [
        node("plain", zone="east"),
        node("west", zone="west", capacity_type="on-demand"),
        node("spot-west", zone="west", capacity_type="spot"),
        node("spot-east", zone="east", capacity_type="spot"),
    ]
    waste(hindsight, "--discount", "0.2", "--spot-discount", "0.5", nodes=nodes, prices=offers)
    assert {name: amount for name, (amount, _) in prices(hindsight).items()} == {
        "plain": 0.2, "west": 0.216, "spot-west": 0.1, "spot-east": 0.08,
    }  # fmt: skip


def test_sources_are_tried_in_order_and_named(hindsight):
    types = {"a": "M", "b": "m5.large", "c": "m5.xlarge", "d": "odd", "e": None}
    load(hindsight, nodes=[node(name, instance_type=kind) for name, kind in types.items()])
    with duckdb.connect("hindsight.duckdb") as connection:
        connection.executemany(
            "INSERT INTO exported_prices VALUES ('default', ?, ?, ?, ?, NULL, ?, ?, ?)",
            [
                ("karpenter", None, "M", "on-demand", at(0), at(2), 9),
                ("karpenter", None, "m5.large", "spot", at(0), at(2), 0.01),
                ("karpenter", None, "m5.large", "on-demand", at(0), at(1.5), 0.1),
                ("karpenter", None, "m5.large", "on-demand", at(1.5), at(9), 0.2),
                ("opencost", "e", None, None, at(5), at(6), 0.3),
            ],
        )
    warnings = hindsight("waste").stderr
    assert prices(hindsight) == {
        "a": (0.25, "imported"),
        "b": (0.125, "cluster"),
        "c": (0.192, "built-in"),
        "d": (0.194236, "assumed"),  # 4 × 0.031611 + 16 × 0.004237
        "e": (0.3, "cluster"),
    }
    assert "no price is known for odd" in warnings and "several sources" in warnings
    hindsight("waste", "--cpu-price", "0.02", "--memory-price", "0.005")
    assert prices(hindsight)["d"] == (0.16, "flat-rate")


def test_a_spot_node_without_a_spot_price_is_not_quietly_cheap(hindsight):
    assert "--spot-discount" in waste(hindsight, nodes=[node("a", capacity_type="spot")])
    assert prices(hindsight) == {"a": (0.25, "imported")}
    assert "--spot-discount" not in hindsight("waste", "--spot-discount", "0.6").stderr
    assert prices(hindsight) == {"a": (0.1, "imported")}


def test_a_price_is_split_as_in_opencosts_own_example(hindsight):
    """Base rates that come to 30, 30 and 10, on a node that costs 35, give 15, 15 and 5."""
    rates = ("--cpu-price", "7.5", "--memory-price", "1.875", "--gpu-price", "10")
    nodes = [node("a", end=1, gpu_allocatable=1)]
    waste(
        hindsight,
        *rates,
        nodes=nodes,
        pods=[pod("web", "a", 1, end=1)],
        prices=[price("M", 4, 16, 35)],
    )
    costs = dict(hindsight.query("SELECT resource, cost FROM node_capacity WHERE cost > 0"))
    assert costs == approx({"cpu": 15, "memory": 15, "gpu": 5})


def test_dollars_are_never_relabelled(hindsight):
    nodes = [node("a", instance_type="m5.xlarge")]
    assert "in USD, not EUR" in waste(hindsight, "--currency", "eur", nodes=nodes)
    money = "SELECT price_per_hour, currency FROM node_prices WHERE node = 'a'"
    assert hindsight.query(money) == [(0.192, "USD")]
    load(hindsight, nodes=[node("b")])
    assert "--exchange-rate" in hindsight.error("waste", "--currency", "EUR")
    hindsight("waste", "--currency", "EUR", "--exchange-rate", "0.5")
    assert hindsight.query(money) == [(0.096, "EUR")]
    hindsight("waste", "--currency", "EUR", "--cpu-price", "0.1", "--memory-price", "0")
    assert hindsight.query(money) == [(0.4, "EUR")]


def test_an_exchange_rate_that_converts_nothing_is_pointed_out(hindsight):
    said = waste(hindsight, "--currency", "EUR", "--exchange-rate", "0.5", nodes=[node("a")])
    assert "--exchange-rate converts no node's price" in said
    assert hindsight.value("SELECT price_per_hour FROM node_prices") == 0.25


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ("--discount 20", "0.2"),
        ("--cpu-price 1", "--memory-price"),
        ("--committed-spend -1", "negative"),
        ("--currency euros", "three letters"),
        ("--exchange-rate 0.9", "--currency"),
        ("--scale-down-utilization-threshold 50", "0.5"),
    ],
)
def test_a_bad_setting_is_refused(hindsight, options, cure):
    assert cure in hindsight.error("waste", *options.split())


def test_groups_are_inferred_from_shape_and_taints(hindsight):
    def unnamed(name, gib, key=None, **columns):
        taints = [{"key": key, "effect": "NoSchedule"}] if key else None
        return node(name, gib=gib, node_group=None, instance_type=None, taints=taints) | columns

    nodes = [
        unnamed("a", 15.3),
        unnamed("b", 15.45, "node.kubernetes.io/unschedulable"),
        unnamed("c", 15.3, "warming-up", end_time=at(0.1)),
        unnamed("c", 15.3, start_time=at(0.1)),
        unnamed("d", 15.3, "node-role.kubernetes.io/control-plane"),
        unnamed("e", 30.9),
        unnamed("f", 15.3, gpu_allocatable=1),
        unnamed("late", 15.3, end_time=at(0.1)),
        unnamed("late", 15.3, start_time=at(0.1), node_group="real"),
    ]
    assert "--metric-labels-allowlist" in waste(hindsight, nodes=nodes)
    assert hindsight.query("SELECT node, node_group, node_group_inferred FROM node_prices") == [
        *((name, "inferred-4cpu-16gi", True) for name in "abc"),
        ("d", "inferred-4cpu-16gi-control-plane", True),
        ("e", "inferred-4cpu-32gi", True),
        ("f", "inferred-4cpu-16gi-1gpu", True),
        ("late", "real", False),
    ]


def test_virtual_and_fargate_nodes_are_set_aside(hindsight):
    nodes = [
        node("fargate-a", 2, instance_type=None),
        node("labelled", labels={"type": "virtual-kubelet"}),
        node("tainted", taints=[{"key": "virtual-kubelet.io/provider", "effect": "NoSchedule"}]),
        node("vast", 10000),
        node("virtual-machine-1"),
    ]
    waste(hindsight, nodes=nodes, pods=[pod(f"web-{n['node']}", n["node"], 0.25) for n in nodes])
    assert hindsight.query("SELECT node, set_aside, cost FROM node_prices") == [
        ("fargate-a", "fargate", None),
        *((name, "virtual", None) for name in ("labelled", "tainted", "vast")),
        ("virtual-machine-1", None, 0.5),
    ]
    assert hindsight.query("SELECT DISTINCT nodes, pods FROM node_group_packing") == [(1, 1)]
    assert hindsight.query("SELECT node FROM node_blockers") == [("virtual-machine-1",)]
