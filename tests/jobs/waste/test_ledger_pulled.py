"""The ledger on what a real Prometheus gives: phases, outages, and history that was pruned."""

import pytest

from support.ledger import Cluster, assert_has, only, total
from support.prometheus import START, T0, series
from support.state_series import GIB, HOUR, Node, Pod, without

END = 4 * HOUR


def cadvisor(pod, container):
    labels = {"namespace": "shop", "pod": pod, "container": container, "id": f"/{pod}"}
    return [
        series("container_cpu_usage_seconds_total", lambda t: t / 4, end=END + 120, **labels),
        series("container_memory_working_set_bytes", GIB, end=END + 120, **labels),
    ]


def scrapes():
    def pod(name, node, cpu, *phases):
        exported = Pod("shop", name, node=node, end=END + 120).info().owner()
        return exported.phases(*phases).requests(cpu=cpu, memory=GIB)

    everything = [
        *Node("n1", end=END + 120).sized(),
        *Node("dockerd", end=END + 120).sized(),
        *pod("web", "n1", 1, 0, "Running"),
        *pod("job", "n1", 1.5, 0, "Running", 1800, "Succeeded"),
        *pod("pulling", "n1", 0.25, 0, "Pending"),
        *pod("queued", "", 2, 0, "Pending"),
        *pod("unlabelled", "dockerd", 2, 0, "Running"),
        *cadvisor("web", "app"),
        *cadvisor("unlabelled", ""),
    ]
    return without(everything, 2 * HOUR, 3 * HOUR)


def test_a_pulled_cluster_keeps_its_hours_when_the_samples_are_pruned(hindsight, prometheus):
    pull = ("pull", "--prometheus", prometheus(scrapes()), "--end", T0 + END)
    hindsight(*pull, "--start", START)
    cluster = Cluster(hindsight)

    rows = cluster.waste()

    def cpu(node, hour):
        return only(rows, node=node, resource="cpu", hour=f"2026-01-01T0{hour}:00:00Z")

    assert_has(cpu("n1", 0), requested=1 + 0.75 + 0.25, gap_hours=0)
    assert_has(cpu("n1", 1), requested=1.25, capacity=4, reserved=1)
    assert cpu("n1", 1)["idle"] == pytest.approx(0.75, abs=0.75 / 59)  # A rate needs two scrapes.
    assert_has(cpu("n1", 2), requested=1.25, unmeasured=1.25, idle=0, gap_hours=1)
    assert_has(cpu("dockerd", 1), requested=2, unmeasured=2, idle=0)
    assert_has(only(cluster.table("unmet_demand"), workload="queued"), cpu_core_hours=8)
    assert "gaps of 1h in all, the first in the hour from 2026-01-01 02:00 UTC" in cluster.said
    assert "no container usage for 1 node (dockerd)" in cluster.said

    hindsight(*pull, "--start", T0 + 3 * HOUR, "--keep", "1h")
    assert total(cluster.waste(), "capacity", resource="cpu") == 8
    assert cluster.table("node_capacity ORDER BY hour, node, resource") == rows

    # An old record stretches the window back over hours whose samples are gone.
    cluster.node("retired", end=60)
    cluster.waste()
    assert cluster.table("node_capacity ORDER BY hour, node, resource") == rows
    assert "node_capacity keeps 3 hours as worked out earlier" in cluster.said
