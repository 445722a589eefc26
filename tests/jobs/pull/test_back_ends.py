"""A whole pull of a messy store gives the same rows by every transport, on real servers."""

import pytest

from support.cli import Hindsight
from support.prometheus import running_prometheus, series, write_blocks
from support.state_series import GIB, HOUR, MIB, SPAN, WHEN, Node, Pod, Pulled, steps, without
from support.victoria import running_victoria

CPU = "container_cpu_usage_seconds_total"
MEMORY = "container_memory_working_set_bytes"
TABLES = (
    "usage",
    "container_health",
    "containers",
    "pods",
    "nodes",
    "ooms",
    "restarts",
    "coverage",
)
GAP = (HOUR, HOUR + 1200)
TIMING = {"start": -120, "end": 2 * HOUR, "step": 30}
# Remote read adds these to every series, and one is the name of a cluster that others bear.
EXTERNAL_LABELS = "global: {external_labels: {cluster: prod, replica: a}}"


def usage(cores, memory, **more):
    labels = {"namespace": "shop", "pod": "web-1", "container": "app", "id": "/a"} | TIMING | more
    return [
        series(CPU, lambda t: 1000 + cores * t, **labels),
        series(MEMORY, memory, **labels),
        series("container_memory_rss", memory // 2, **labels),
    ]


def overwritten(all_series):
    """A second scrape of the same exporter, without honor_labels."""
    target = {"namespace": "monitoring", "pod": "ksm-0", "container": "ksm", "job": "endpoints"}
    return [
        one._replace(
            labels={f"exported_{k}" if k in target else k: v for k, v in one.labels.items()}
            | target
        )
        for one in all_series
    ]


WEB = (
    Pod("shop", cluster="prod", **TIMING)
    .info()
    .owner("ReplicaSet", "web-5d4f")
    .phases(-120, "Running")
    .requests(cpu=steps(-120, 0.5, 1800, 1), memory=GIB)
    .restarts(steps(-120, 0, 600, 1))
    .last_reason(steps(600, 1))
)
OWNER = {"replicaset": "web-5d4f", "owner_kind": "Rollout", "owner_name": "web"}
STORE = [
    *usage(0.25, 200 * MIB, cluster="prod", service="old"),
    *usage(0.25, 200 * MIB, cluster="prod", service="new", start=-113),
    *usage(0.3, 201 * MIB, cluster="prod", container="", id="/"),
    *usage(4, 8 * GIB, cluster="dev"),
    *WEB,
    *overwritten(WEB),
    # Other shards of kube-state-metrics have the pod's owner and its node.
    series("kube_replicaset_owner", 1, cluster="prod", namespace="shop", **OWNER, **TIMING),
    *Node("n1", cluster="prod", instance="shard-2", **TIMING | {"start": -109}).sized(),
    *Node("n1", cluster="dev", **TIMING).sized(cpu=64),
]


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    folder, stored = tmp_path_factory.mktemp("back_ends"), without(STORE, *GAP)
    write_blocks(stored, folder)
    with (
        running_prometheus(folder, config=EXTERNAL_LABELS) as prometheus,
        running_victoria(stored, folder / "victoria") as victoria,
    ):
        yield {"prometheus": prometheus.url, "victoria": victoria}


def pulled(url, transport, folder):
    options = ("--transport", transport, "--cluster", "prod")
    return Pulled(url, folder / "hindsight.duckdb").pull(0, 2 * HOUR, *options)


@pytest.fixture(scope="module")
def streamed(urls, tmp_path_factory):
    return pulled(urls["prometheus"], "remote-read", tmp_path_factory.mktemp("streamed"))


def test_remote_read_gives_the_chosen_cluster_once(streamed):
    assert streamed.query(
        "SELECT workload_kind, workload, container, cpu_cores, memory_bytes, count(*) "
        "FROM usage GROUP BY ALL"
    ) == [("Rollout", "web", "app", 0.25, 200 * MIB, 100)]
    assert streamed.query(f"SELECT {SPAN}, node, cpu_request_cores FROM pods ORDER BY ALL") == [
        (0, 1800, "n1", 0.5),
        (1800, 2 * HOUR, "n1", 1),
    ]
    assert streamed.query(f"SELECT {SPAN}, cpu_capacity_cores FROM nodes") == [(0, 2 * HOUR, 4)]
    assert streamed.query(f"SELECT {WHEN}, pod, container FROM ooms") == [(600, "web-1", "app")]
    assert streamed.query(f"SELECT {SPAN} FROM coverage WHERE status = 'gap'") == [GAP, GAP]
    assert streamed.warnings.count("for 83.3% of the window: 20m missing from") == 1


@pytest.mark.parametrize(
    ("server", "transport"),
    [("prometheus", "range"), ("victoria", "export"), ("victoria", "range")],
)
def test_the_other_transports_give_the_same_rows(urls, streamed, tmp_path, server, transport):
    other = pulled(urls[server], transport, tmp_path)
    for table in TABLES:
        rows = f"FROM {table} ORDER BY ALL"
        assert other.query(rows) == streamed.query(rows) != []


@pytest.mark.parametrize("server", ["prometheus", "victoria"])
def test_with_no_cluster_chosen_both_are_listed(urls, tmp_path, server):
    window = ("--start", "2026-01-01", "--end", "2026-01-02")
    said = Hindsight().error("pull", "--prometheus", urls[server], *window, "--db", tmp_path / "db")
    assert "several clusters: dev, prod" in said
