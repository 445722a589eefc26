"""A small synthetic database of each released format, beside a checksum of its migration.

Run as a module, it writes those of today's format. The tests know its figures by hand, so add to
its cluster, but change nothing in it.
"""

import hashlib
import lzma
import tempfile
from contextlib import chdir
from pathlib import Path

import duckdb

from hindsight.jobs.warehouse import migrations
from support import kubernetes_objects as objects
from support.cli import Hindsight
from support.outside import ROOT
from support.prometheus import T0, series
from support.small_cluster import DAY, load, names
from support.state_series import GIB, HOUR, Exported, Pod, served, steps

FOLDER = ROOT / "tests/jobs/warehouse/formats"

PULLED_FROM = 12 * DAY  # Before this, history is imported.
END = PULLED_FROM + HOUR
SWAP = 10 * DAY
TYPES = {"small": (4, 1.0), "large": (8, 2.0)}  # Cores, and the price of an hour.
# Name, type, start and end. The second gives way to another type, and that to the first type again.
NODES = [
    ("a", "small", 0, END),
    ("b", "small", 0, SWAP + 360),
    ("c", "large", SWAP, SWAP + 1800),
    ("d", "small", SWAP + 1440, END),
]
# Workload, pod, node, start and end.
PODS = [
    ("web", "web-1", "a", 0, END),
    ("api", "api-1", "b", 0, SWAP + 300),
    ("api", "api-2", "c", SWAP + 300, SWAP + 1740),
    ("api", "api-3", "d", SWAP + 1740, END),
    ("job", "job-1", None, 11 * DAY, 11 * DAY + HOUR),
]


def checksum(version):
    files = sorted((migrations.FOLDER / version).glob("*.sql"))
    text = "".join(f"{file.name}\n{file.read_text('utf-8')}" for file in files)
    return hashlib.sha256(text.encode()).hexdigest()


def empty_tables(db):
    with duckdb.connect(db, read_only=True) as connection:
        tables = connection.sql("SELECT schema || '.' || name FROM (SHOW ALL TABLES)").fetchall()
        return [
            name for (name,) in tables if not connection.execute(f"FROM {name} LIMIT 1").fetchall()
        ]


def _span(start, end):
    return {"start_time": T0 + start, "end_time": T0 + end}


def _node(name, kind, start, end, group="pool"):
    cores = TYPES[kind][0]
    size = {"cpu_capacity_cores": cores, "memory_capacity_bytes": 4 * cores * GIB}
    size |= {"cpu_allocatable_cores": cores - 0.5, "memory_allocatable_bytes": 3 * cores * GIB}
    return {"node": name, "node_group": group, "instance_type": kind} | _span(start, end) | size


def _pod(workload, pod, node, start, end):
    asked = {"cpu_request_cores": 1 if node else 3, "memory_request_bytes": 2 * GIB}
    return names(workload) | {"pod": pod, "node": node} | _span(start, end) | asked


def _sample(workload, pod, time, cores):
    sample = {"timestamp": T0 + time, "container": "app", "cpu_cores": cores, "memory_bytes": GIB}
    return names(workload) | sample | {"pod": pod, "cpu_request_cores": 1}


def _import_history(hindsight):
    usage = [_sample("web", "web-1", time, 0.5) for time in range(0, PULLED_FROM, HOUR)]
    usage += [_sample("api", "api-3", SWAP + 1740 + 60 * n, 0.1 if n else 2) for n in range(90)]
    killed = {"timestamp": T0 + 11 * DAY, "namespace": "shop", "pod": "api-3", "container": "app"}
    load(
        hindsight,
        usage=usage,
        nodes=[_node(*each) for each in NODES],
        pods=[_pod(*each) for each in PODS],
        ooms=[killed | {"memory_request_bytes": 2 * GIB}],
        prices=[
            {"instance_type": kind, "cpu_cores": cores, "memory_bytes": 4 * cores * GIB}
            | {"price_per_hour": price}
            for kind, (cores, price) in TYPES.items()
        ],
        node_groups=[{"node_group": "pool", "instance_type": "small", "max_size": 4}],
    )


def _import_objects(hindsight):
    fargate = objects.node("fargate-1", labels={"eks.amazonaws.com/compute-type": "fargate"})
    owner = objects.owned_by("Deployment", "mail")
    replicas = objects.thing("apps/v1", "ReplicaSet", "mail-1", metadata=owner)
    budget = {"selector": {"matchLabels": {"app": "web"}}, "maxUnavailable": 1}
    pdb = objects.thing("policy/v1", "PodDisruptionBudget", "web", spec=budget)
    moment = ("--at", T0 + PULLED_FROM)
    hindsight("import", "manifests", objects.save("objects.json", fargate, replicas, pdb), *moment)
    Path("top.txt").write_text(
        "NAME CPU(cores) CPU% MEMORY(bytes) MEMORY%\na 600m 15% 2048Mi 12%\n"
    )
    hindsight("import", "top", "top.txt", *moment)


def _last_hour():
    hour = {"start": PULLED_FROM, "end": END}
    web = hour | {"namespace": "shop", "pod": "web-1", "container": "app", "id": "/web"}
    shop = hour | {"namespace": "shop"}
    rises = steps(0, 0, PULLED_FROM + 600, 1)
    vpa = "kube_verticalpodautoscaler_status_recommendation_containerrecommendations_"
    target = {"target_kind": "Deployment", "target_name": "web", "container": "app"}
    return [
        series("container_cpu_usage_seconds_total", lambda t: t / 2, **web),
        series("container_memory_working_set_bytes", GIB, **web),
        series("container_memory_rss", GIB / 2, **web),
        *Pod("shop", node="a", **hour)
        .info()
        .owner("Deployment", "web")
        .phases(0, "Running")
        .requests(cpu=1, memory=2 * GIB)
        .restarts(rises),
        *Exported("kube_namespace_", **shop).add("labels", label_team="sales"),
        *Exported("kube_hpa_", hpa="api", **shop).add("spec_max_replicas", 3),
        *Exported("kube_poddisruptionbudget_status_", poddisruptionbudget="web", **shop).add(
            "expected_pods"
        ),
        *Exported("kube_resourcequota", resourcequota="all", **shop).add(
            "", 20, resource="requests.cpu", type="hard"
        ),
        *Exported("kube_limitrange", limitrange="all", type="Container", **shop).add(
            "", 8 * GIB, resource="memory", constraint="max"
        ),
        *Exported(vpa, verticalpodautoscaler="web", **shop | target).add(
            "target", 0.587, resource="cpu"
        ),
        series("node_total_hourly_cost", 1, node="a", instance_type="small", **hour),
        series("cluster_autoscaler_unneeded_nodes_count", 1, **hour),
        series("cluster_autoscaler_evicted_pods_total", rises, **hour),
    ]


def _fill(hindsight):
    """In the current folder, so that the database records no path."""
    _import_history(hindsight)
    _import_objects(hindsight)
    with served(_last_hour(), Path.cwd(), start=PULLED_FROM, end=END) as server:
        server.pull(PULLED_FROM, END, "--keep", "265h")  # The first day is left as hourly totals.
    with duckdb.connect("hindsight.duckdb") as connection:
        connection.execute("INSERT INTO _store.demo VALUES (0)")  # Reports then say synthetic.
    hindsight("run", "--workers", 1)


def write_todays():
    version = f"{migrations.latest_version():03d}"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        _fill(Hindsight())
        assert not (empty := empty_tables("hindsight.duckdb")), f"give these some rows: {empty}"
        database = Path("hindsight.duckdb").read_bytes()
    assert folder.encode() not in database and bytes(ROOT) not in database
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{version}.duckdb.xz").write_bytes(lzma.compress(database, preset=9))
    (FOLDER / f"{version}.sha256").write_text(checksum(version) + "\n")


if __name__ == "__main__":
    write_todays()
