"""The ledger on real data, against totals that were computed from the source files."""

import json
from datetime import UTC, datetime

import pytest
import zstandard

from support.ledger import GIB, Cluster, total
from support.outside import shared


def openshift(name, *labels):
    """The values of a range query's result, by those labels and time."""
    with zstandard.open(shared(f"data/prometheus/openshift-1h/{name}.json.zst")) as file:
        return {
            (*(series["metric"][label] for label in labels), time): float(value)
            for series in json.load(file)
            for time, value in series["values"]
        }


def minute(seconds):
    return {
        "start_time": datetime.fromtimestamp(seconds, UTC).isoformat(),
        "end_time": datetime.fromtimestamp(seconds + 60, UTC).isoformat(),
    }


def load_openshift(cluster):
    sizes = {
        f"{resource}_{kind}_{unit}": openshift(f"node-{kind}-{resource}-{unit}", "node")
        for kind in ("capacity", "allocatable")
        for resource, unit in (("cpu", "cores"), ("memory", "bytes"))
    }
    for node, time in sizes["cpu_capacity_cores"]:
        size = {column: values[node, time] for column, values in sizes.items()}
        cluster.add("nodes", node=node, **minute(time), **size)
    requested_cpu, requested_memory, cpu, memory = (
        openshift(f"pod-{kind}-{resource}", "namespace", "pod", "node")
        for kind in ("request", "usage")
        for resource in ("cpu-cores", "memory-bytes")
    )
    for key in requested_cpu | requested_memory | cpu | memory:
        namespace, pod, node, time = key
        names = {"namespace": namespace, "workload_kind": "Pod", "workload": pod, "pod": pod}
        request = {
            "cpu_request_cores": requested_cpu.get(key, 0),
            "memory_request_bytes": requested_memory.get(key, 0),
        }
        cluster.add("pods", **names, node=node, **minute(time), **request)
        if key in cpu or key in memory:
            used = {"cpu_cores": cpu.get(key), "memory_bytes": memory.get(key)}
            cluster.add("usage", **names, container="all", timestamp=time, **used)


def test_an_hour_of_openshift_gives_its_known_totals(hindsight):
    cluster = Cluster(hindsight)
    load_openshift(cluster)

    rows = cluster.waste()

    def totals(column):
        return total(rows, column, resource="cpu"), total(rows, column, resource="memory") * GIB

    assert len(rows) == 10
    assert totals("capacity")[0] == pytest.approx(28)
    assert totals("requested") == pytest.approx((27.903, 39_439_200_256))
    assert totals("unallocated") == pytest.approx((25.5 - 27.903, 109_738_110_976 - 39_439_200_256))
    assert totals("used") == pytest.approx((3.233243, 59_424_052_428.8))
    assert totals("unmeasured") == pytest.approx((27.903 - 11.103, 11_200_000_000))
    assert "Requests exceed allocatable on 3 nodes" in cluster.said


def ledger_of(hindsight, name):
    hindsight("import", "usage", shared(f"data/usage/{name}.parquet"))
    cluster = Cluster(hindsight)
    return cluster.waste(), cluster.said


def test_bitbrains_uses_its_known_share_of_what_it_requested(hindsight):
    rows, said = ledger_of(hindsight, "bitbrains-rnd-2013-08")

    for resource, share in (("cpu", 0.1307), ("memory", 0.0534)):
        used, requested = (total(rows, part, resource=resource) for part in ("used", "requested"))
        assert used / requested == pytest.approx(share, abs=0.0001)
    assert {(row["node"], row["capacity"], row["cost"]) for row in rows} == {(None, None, None)}
    assert "No nodes are known" in said


def test_kruize_holds_no_sample_across_its_holes(hindsight):
    rows, said = ledger_of(hindsight, "kruize-openshift-15min")

    used, requested = hindsight.query(
        """SELECT sum(cpu_cores * hours), sum(cpu_request_cores * hours) FROM (
            SELECT *, least(900, epoch(lead(timestamp) OVER later - timestamp)) / 3600 AS hours
            FROM usage WINDOW later AS (PARTITION BY namespace, pod, container ORDER BY timestamp)
        )"""
    )[0]
    assert total(rows, "used", resource="cpu") == pytest.approx(used)
    assert total(rows, "requested", resource="cpu") == pytest.approx(requested)
    assert "A CPU or memory request is unknown for" in said


def test_without_any_requests_idle_is_unknown(hindsight):
    rows, said = ledger_of(hindsight, "google-2011-10d")

    assert total(rows, "used", resource="cpu") == pytest.approx(237_396.894 / 12)
    assert {(row["requested"], row["idle"], row["burst"]) for row in rows} == {(None, None, None)}
    assert hindsight.value("SELECT count(idle) FROM workload_costs") == 0
    assert hindsight.value("SELECT count(idle) FROM team_costs") == 0
    assert "No cpu or memory requests are known" in said
