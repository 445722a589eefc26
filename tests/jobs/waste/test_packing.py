"""How low a group could go. Nodes have 4 cores and cost 0.25 an hour; windows are two hours."""

from pytest import approx

from support.node_groups import GIB, MIB, at, daemon, load, node, one_per_host, pod, price, waste
from support.outside import shared

COUNTS = "SELECT nodes, packed_nodes, lower_bound_nodes FROM node_group_packing"


def spread(count, cpu, gib=0.125, nodes=None, **columns):
    """One pod to a node."""
    return {
        "nodes": [node(f"n{n}", **(nodes or {})) for n in range(count)],
        "pods": [pod(f"web-{n}", f"n{n}", cpu, gib, **columns) for n in range(count)],
    }


def test_each_node_carries_its_daemonsets(hindsight):
    cluster = spread(10, 1)
    cluster["pods"] += [daemon(f"n{n}", 0.5) for n in range(10)]
    warnings = waste(hindsight, **cluster)
    # 3.5 cores hold three pods, so ten need four nodes.
    assert hindsight.query(COUNTS) == [(10, 4, 4)] * 2
    assert hindsight.query(
        "SELECT sum(cost), sum(packed_cost), sum(lower_bound_cost), sum(saving), sum(cash_saving), "
        "sum(recommended_cost), any_value(note) FROM node_group_packing"
    ) == [(5, 2, 2, 3, 3, None, "There are no recommendations.")]
    assert "hindsight recommend" in warnings
    assert "known only from metrics" in hindsight.value(
        "SELECT max(unseen) FROM node_group_packing"
    )

    # Of 2.5 an hour, 2 are committed.
    hindsight("waste", "--committed-spend", "2")
    assert hindsight.query("SELECT saving, cash_saving FROM node_group_packing") == [(1.5, 0.5)] * 2
    hindsight("waste", "--no-packing")
    assert hindsight.query(COUNTS) == []


def test_every_limit_of_a_node_binds(hindsight):
    groups = {
        "apart": spread(5, 0.1, labels={"app": "web"}, constraints=one_per_host("web")),
        "exact": spread(40, 0.1, 0.125),
        "gpus": spread(5, 0.1, nodes={"gpu_allocatable": 2}, gpu_request=1),
        "memory": spread(5, 0.1, 6),
        "minimum": spread(5, 0.1),
        "ports": spread(5, 0.1, constraints={"hostPorts": [{"hostPort": 80}]}),
        "slots": spread(5, 0.1, nodes={"max_pods": 2}),
    }
    nodes, pods = [], []
    for name, cluster in groups.items():
        nodes += [n | {"node": name + n["node"], "node_group": name} for n in cluster["nodes"]]
        pods += [p | {"node": name + p["node"], "namespace": name} for p in cluster["pods"]]
    waste(hindsight, nodes=nodes, pods=pods, node_groups=[{"node_group": "minimum", "min_size": 2}])
    assert dict(hindsight.query("SELECT node_group, packed_nodes FROM node_group_packing")) == {
        "apart": 5, "exact": 1, "gpus": 3, "memory": 3, "minimum": 2, "ports": 5, "slots": 3,
    }  # fmt: skip


def test_an_hour_is_packed_at_its_peak(hindsight):
    cluster = spread(3, 1)
    cluster["pods"] += [pod(f"job-{n}", f"n{n}", 2, start=1.25, end=1.5) for n in range(2)]
    waste(hindsight, **cluster)
    assert hindsight.query(
        "SELECT epoch(peak_time), pods, packed_nodes FROM node_group_packing"
    ) == [
        (at(0).timestamp(), 3, 1),
        (at(1.25).timestamp(), 5, 2),
    ]


def test_part_of_an_hour_costs_part_of_the_price_and_never_more_than_what_ran(hindsight):
    nodes = [node("a", end=1.5), node("b", start=0.5, end=0.75), node("c", start=1, end=1.5)]
    pods = [pod("web", "a", 3, end=1.5), pod("job", "b", 3, start=0.5, end=0.75)]
    waste(hindsight, nodes=nodes, pods=pods)
    assert hindsight.query("SELECT node_hours, cost, packed_cost FROM node_group_packing") == [
        (1.25, 0.3125, 0.3125),
        (1, 0.25, 0.125),
    ]
    load(hindsight, prices=[price("M", 4, 16, 0.25), price("N", 4, 16, 0.2)])
    hindsight("waste")
    # The same nodes at four fifths of the price.
    assert hindsight.query("SELECT instance_type, cost, saving FROM instance_type_ranking") == [
        ("N", approx(0.4375 * 0.8), approx(0.4375 * 0.2)),
        ("M", approx(0.4375), 0),
    ]


def test_a_mixed_group_is_packed_onto_its_cheapest_mix_but_not_onto_spot(hindsight):
    large = {"cpu": 8, "gib": 32, "instance_type": "L"}
    nodes = [node("l1", **large), node("l2", **large), node("m"), node("s", capacity_type="spot")]
    pods = [pod("big", "l1", 6), pod("mid", "l2", 3), pod("small", "m", 2), pod("tiny", "s", 1)]
    prices = [
        price("M", 4, 16, 0.25),
        price("L", 8, 32, 0.45),
        price("M", 4, 16, 0.1, capacity_type="spot"),
    ]
    waste(hindsight, nodes=nodes, pods=pods, prices=prices)
    # L holds 6 + 2, M holds 3, and the spot node stays.
    assert (
        hindsight.query("SELECT packed_nodes, packed_cost FROM node_group_packing")
        == [(3, approx(0.8))] * 2
    )


def test_pods_stay_on_the_nodes_that_they_select(hindsight):
    nodes = [node("a", zone="east"), node("b", zone="west"), node("c", zone="west")]
    pods = [
        pod(
            f"db-{n['node']}",
            n["node"],
            1,
            constraints={"nodeSelector": {"topology.kubernetes.io/zone": n["zone"]}},
        )
        for n in nodes
    ]
    waste(hindsight, nodes=nodes, pods=pods)
    assert hindsight.query(COUNTS) == [(3, 2, 1)] * 2


def test_an_unknown_request_gives_no_figure(hindsight):
    cluster = spread(2, 1)
    cluster["pods"].append(pod("odd", "n0", None, start=1.5))
    assert "could not be packed" in waste(hindsight, **cluster)
    assert hindsight.query("SELECT packed_nodes, saving FROM node_group_packing") == [
        (1, 0.25),
        (None, None),
    ]


def test_recommended_requests_are_packed_but_not_those_without_samples(hindsight):
    cluster = spread(4, 3, gib=6)
    usage = [
        {name: row[name] for name in ("namespace", "workload_kind", "workload", "pod")}
        | {"timestamp": at(minute / 60), "container": "app", "cpu_cores": 0.5, "memory_bytes": None}
        | {"cpu_request_cores": 3, "memory_request_bytes": 6 * GIB}
        for row in cluster["pods"]
        for minute in range(120)
    ]
    load(hindsight, usage=usage, **cluster)
    hindsight("recommend")
    hindsight("waste")
    # About 0.6 cores each would fit one node, but memory has no samples and stays at 6 GiB.
    assert (
        hindsight.query(
            "SELECT packed_nodes, recommended_nodes, recommended_saving FROM node_group_packing"
        )
        == [(4, 2, 0.5)] * 2
    )
    hindsight("waste", "--since", "1h")
    assert hindsight.query("SELECT recommended_nodes FROM node_group_packing") == [(2,)]
    hindsight("recommend", "--end", at(1).isoformat())
    assert "out of date" in hindsight("waste", "--since", "1h").stderr
    assert hindsight.query("SELECT recommended_nodes FROM node_group_packing") == [(None,)]


def test_types_are_ranked_after_their_reservations_and_daemonsets(hindsight):
    def offer(name, cpu, per_hour, allocatable):
        return price(
            name,
            cpu,
            cpu * 4,
            per_hour,
            cpu_allocatable_cores=allocatable,
            memory_allocatable_bytes=cpu * 3 * GIB,
        )

    cluster = spread(6, 1.5)
    cluster["pods"] += [daemon(f"n{n}", 0.5) for n in range(6)]
    prices = [
        price("M", 4, 16, 0.25),  # Two pods each: three nodes.
        offer("S", 2, 0.05, 1.9),  # None fits beside the DaemonSet.
        offer("L", 8, 0.35, 7.9),  # Four each: two nodes.
        offer("XL", 16, 0.9, 15.8),  # One node.
    ]
    waste(hindsight, prices=prices, **cluster)
    assert hindsight.query(
        "SELECT rank, instance_type, in_use, allocatable_source, peak_nodes, cost, saving "
        "FROM instance_type_ranking"
    ) == [
        (1, "L", False, "imported", 2, approx(1.4), approx(0.1)),
        (2, "M", True, "observed", 3, 1.5, 0),
        (3, "XL", False, "imported", 1, approx(1.8), approx(-0.3)),
    ]


def test_a_ranked_type_is_bought_in_the_zones_that_the_group_uses(hindsight):
    zones = {"a": "east", "b": "east", "c": "west"}
    waste(
        hindsight,
        nodes=[node(name, zone=zone) for name, zone in zones.items()],
        pods=[pod(f"web-{name}", name, 3) for name in zones],
        prices=[price("M", 4, 16, 0.1, zone="east"), price("M", 4, 16, 0.4, zone="west")],
    )
    # Keeping the type saves nothing, though its price in the usual zone is half the mean.
    assert hindsight.query("SELECT price_per_hour, saving FROM instance_type_ranking") == [(0.2, 0)]


def test_built_in_types_of_the_same_cloud_and_architecture_are_ranked(hindsight):
    m5 = {"instance_type": "m5.xlarge", "memory_allocatable_bytes": 14162 * MIB}
    waste(hindsight, prices=[], **spread(4, 0.25, 12, nodes=m5))
    rows = hindsight.query(
        "SELECT instance_type, price_source FROM instance_type_ranking WHERE rank > 0"
    )
    # 48 GiB and one core want memory: r5a is the cheapest family of that kind, Graviton aside.
    assert rows[0][0].startswith("r5a.")
    assert len(rows) == 5
    assert all(
        source == "built-in" and "g." not in name and name[0] != "t" for name, source in rows
    )


def test_the_best_of_a_whole_price_list_is_found(hindsight):
    hindsight("import", "prices", shared("data/prices/aws-us-east-1.csv"))
    waste(hindsight, prices=[], **spread(12, 1.5, 5, nodes={"instance_type": "m6g.xlarge"}))
    # Pods of one shape pack by division. The type in use is as imported too.
    best = hindsight.value(
        r"""SELECT min(2 * price_per_hour * ceil(12 / each)) FROM (
            SELECT *, floor(least(
                cpu_allocatable_cores / 1.5, memory_allocatable_bytes / (5 * 2 ** 30), max_pods
            )) AS each
            FROM prices WHERE regexp_matches(instance_type, '^(a1|[a-su-z][a-z]*\d+g[a-z]*)\.')
        ) WHERE each >= 1"""
    )
    assert hindsight.value("SELECT cost FROM instance_type_ranking WHERE rank = 1") == approx(best)
