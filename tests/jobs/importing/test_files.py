"""What `import` promises of tables: all or nothing, no contradictions, and a round trip."""

import json
import shutil
from pathlib import Path

import duckdb
import pytest

from hindsight.jobs.warehouse import usage as usage_store
from support.imports import HEADER, SAMPLES, USAGE, samples, saved

REQUESTS = "cpu_request_cores,memory_request_bytes"
PODS = f"namespace,workload_kind,workload,pod,start_time,end_time,{REQUESTS}"
NODES = (
    "node,start_time,cpu_capacity_cores,memory_capacity_bytes,"
    "cpu_allocatable_cores,memory_allocatable_bytes"
)
PRICES = "instance_type,cpu_cores,memory_bytes,price_per_hour"
TABLES = {
    "usage": f"""{HEADER},cpu_request_cores,memory_request_bytes
        2026-01-01T00:00:00.000001Z,007,Job,=1+1,-5,"a,""b",0.30000000000000004,,,1
        2026-01-01T00:01:00Z,007,Job,=1+1,-5,''@c,,9007199254740991,1e-9,""",
    "containers": """namespace,pod,container,role,start_time,cpu_request_cores,memory_request_bytes
        shop,web-1,proxy,Sidecar,2026-01-01,100m,""",
    "ooms": "timestamp,namespace,pod,container,memory_request_bytes\n1767225600123,a,b,c,1Gi",
    "pods": f"""{PODS},node,labels,tolerations,start_clipped
        shop,Deployment,web,web-1,2026-01-01,,1,1Gi,<none>,"a=b,c=","[{{""operator"":""Exists""}}]",yes""",
    "nodes": f"""{NODES},taints,max_pods,capacity_type
        n1,2026-01-01,4,16Gi,3920m,15Gi,gpu:NoSchedule,58,ON_DEMAND""",
    "prices": f"{PRICES},zone\nm,2,8Gi,$0.096,\nm,2,8Gi,0.1,a",
    "node-groups": "node_group,min_size,max_size,labels\ngeneral,0,10,team=shop",
}


def everything(hindsight, db="hindsight.duckdb"):
    return {
        table: hindsight.query(f"FROM {table.replace('-', '_')} ORDER BY ALL", db)
        for table in TABLES
    }


def test_what_is_exported_imports_to_the_same_rows(hindsight):
    for table, text in TABLES.items():
        hindsight.load(table, text, "--cluster=prod")
    assert hindsight.query("SELECT workload, container FROM usage ORDER BY timestamp") == [
        ("=1+1", 'a,"b'),
        ("=1+1", "'@c"),
    ]
    assert hindsight.query("SELECT node, labels, start_clipped FROM pods") == [
        (None, '{"a":"b","c":""}', True)
    ]
    assert hindsight.query("SELECT taints, cpu_allocatable_cores, capacity_type FROM nodes") == [
        ('[{"key":"gpu","effect":"NoSchedule"}]', 3.92, "on-demand")
    ]

    def unsourced(db):  # Stretches that were made from samples come back as imported ones.
        tables = everything(hindsight, db)
        return tables | {"containers": [row[:-1] for row in tables["containers"]]}

    before = unsourced("hindsight.duckdb")
    assert all(before.values())
    for form in ("csv", "json", "parquet"):
        for table in TABLES:
            exported = hindsight("sql", f"FROM {table.replace('-', '_')}", "--format", form)
            hindsight("import", table, "-", "--db", f"{form}.db", stdin=exported.stdout_bytes)
        assert unsourced(f"{form}.db") == before, form


def test_importing_again_changes_nothing(hindsight):
    states = []
    for _ in range(2):
        for table, text in TABLES.items():
            hindsight.load(table, text)
        states.append(everything(hindsight))
    assert states[0] == states[1]


@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
def test_an_export_with_no_rows_imports_with_a_warning(hindsight, form):
    hindsight("import", "usage", saved(USAGE))
    saved(hindsight("sql", "FROM pods", "--format", form).stdout_bytes)
    assert "file has no rows" in hindsight("import", "pods", "file").stderr


def test_rows_with_one_time_merge_and_keep_the_higher_memory(hindsight):
    lower = USAGE.replace("536870912", "536870911").replace("1.125", "")
    hindsight("import", "usage", saved(lower, "a"), saved(USAGE, "b"))
    hindsight("import", "usage", "a")
    assert samples(hindsight) == SAMPLES


def test_a_large_file_goes_in_slices_to_the_same_rows(hindsight, monkeypatch):
    duckdb.sql("""COPY (
        SELECT to_timestamp(1767225600 + 7200 * step) AS timestamp, 'a' AS namespace,
            'Job' AS workload_kind, 'w' AS workload, 'p' || n AS pod, 'c' AS container,
            n / 8 AS cpu_cores, step * 5000 + copy AS memory_bytes, step // 20 AS cpu_request_cores
        FROM range(150) pods(n), range(60) steps(step), range(2) copies(copy)
        WHERE n < 10 OR step BETWEEN 12 AND 23 ORDER BY hash(n, step, copy)
    ) TO 'file' (FORMAT parquet)""")
    hindsight("import", "usage", "file", "--db=whole.db")
    monkeypatch.setattr(usage_store, "SLICE_ROWS", 1000)
    hindsight("import", "usage", "file")
    assert hindsight.value("SELECT count(*) FROM usage") == 10 * 60 + 140 * 12
    assert everything(hindsight) == everything(hindsight, "whole.db")
    for private in ("FROM _store.samples ORDER BY rowid", "FROM _store.series ORDER BY ALL"):
        assert hindsight.query(private) == hindsight.query(private, "whole.db")


@pytest.mark.parametrize(
    "labels", ["MAP {'app': 'web', 'n': '1'}", "{app: 'web', n: 1, other: NULL}", "'app=web; n=1'"]
)
def test_labels_come_in_any_shape(hindsight, labels):
    rows = f"FROM '{saved(NODES + chr(10) + 'n1,2026-01-01,4,9,4,9', 'n.csv')}'"
    duckdb.sql(f"COPY (SELECT *, {labels} AS labels {rows}) TO 'file' (FORMAT parquet)")
    hindsight("import", "nodes", "file")
    assert json.loads(hindsight.value("SELECT labels FROM nodes")) == {"app": "web", "n": "1"}


def test_node_groups_come_as_yaml_and_replace_their_older_rows(hindsight):
    hindsight.load("node-groups", "node_group,max_size\ngpu,1\nother,2")
    text = """node_groups:
  - nodeGroup: gpu
    maxSize: 5
    memory_bytes: 64Gi
    taints: [gpu=true:NoSchedule]
"""
    hindsight("import", "node-groups", saved(text))
    assert hindsight.query(
        "SELECT node_group, max_size, memory_bytes, taints FROM node_groups ORDER BY 1"
    ) == [
        ("gpu", 5, 64 << 30, '[{"key":"gpu","value":"true","effect":"NoSchedule"}]'),
        ("other", 2, None, None),
    ]


@pytest.mark.parametrize(
    ("table", "text", "words"),
    [
        (
            "usage",
            USAGE.replace("web,web-1,app,1", "api,web-1,log,1"),
            "line 3: pod 'shop/web-1' is under 'Deployment/api' here, "
            "and under 'Deployment/web' in file, line 2",
        ),
        ("usage", USAGE.replace("app,1", ",1"), "line 3: container is empty"),
        (
            "pods",
            f"{PODS}\na,Job,x,p,2026-01-02,2026-01-01,1,1",
            "line 2: end_time '2026-01-01' is before",
        ),
        (
            "pods",
            f"{PODS}\na,Job,x,p,2026-01-01,,1,1\na,Job,y,p,2026-01-02,,1,1",
            "line 3: pod 'a/p'",
        ),
        (
            "pods",
            f"{PODS},labels\na,Job,x,p,2026-01-01,,1,1,[1]",
            "line 2: labels '[1]' cannot be read",
        ),
        ("nodes", f"{NODES}\nn1,2026-01-01,4,9,3920,9", "cpu_allocatable_cores '3920' is above"),
        ("nodes", f"{NODES},max_pods\nn1,2026-01-01,4,9,4,9,1.5", "'1.5' is not a whole number"),
        ("nodes", f"{NODES},ready\nn1,2026-01-01,4,9,4,9,maybe", "'maybe' is not true or false"),
        (
            "prices",
            f"{PRICES}\nm,2,8Gi,1\nm,2,8Gi,2",
            "line 3: price_per_hour is '2.0' here, and '1.0' in file, line 2",
        ),
        ("prices", f"{PRICES}\nTotal,2,8Gi,1", "'Total' is no machine. Remove the row"),
        ("prices", f"{PRICES}\nm,2,8,1", "memory_bytes '8' is no machine's size"),
        ("node-groups", "node_group,min_size,max_size\ng,3,0", "min_size '3' is above max_size"),
        ("prices", "apiVersion: v1\nkind: Node", "`hindsight import manifests file`"),
        ("manifests", USAGE, "`hindsight import usage file`"),
        ("manifests", "replicas: 3", "file: document 1 has no kind"),
        ("usgae", USAGE, "Did you mean usage?"),
    ],
)
def test_a_contradiction_is_refused_and_leaves_no_database(hindsight, table, text, words):
    assert words in hindsight.error("import", table, saved(text))
    assert [path.name for path in Path().iterdir()] == ["file"]


def test_a_failed_import_changes_nothing_in_any_of_its_files(hindsight):
    hindsight("import", "usage", saved(USAGE))
    shutil.copy("hindsight.duckdb", "before.db")
    good = saved(USAGE.replace("web", "api"), "good")
    assert "bad, line 2" in hindsight.error(
        "import", "usage", good, saved("apiVersion: v1\n\ta", "bad")
    )
    assert "cannot read absent" in hindsight.error("import", "usage", good, "absent")
    assert everything(hindsight) == everything(hindsight, "before.db")


def test_a_name_may_pass_to_another_workload_and_overlaps_are_told(hindsight):
    result = hindsight.load(
        "pods",
        f"""{PODS}
        a,Job,x,p,2026-01-01,2026-01-02,1,1
        a,Job,y,p,2026-01-02,2026-01-05,1,1
        a,Job,y,p,2026-01-03,2026-01-03,3,1
        a,Job,y,p,2026-01-03,,2,1""",
    )
    assert "first in pods.csv, line 3" in result.stderr
    assert hindsight.query("SELECT workload, day(end_time), cpu_request_cores FROM pods") == [
        ("x", 2, 1),
        ("y", 3, 1),
        ("y", None, 2),
    ]


def test_one_cluster_is_picked_out_of_a_file(hindsight):
    header, first, second = USAGE.splitlines()
    saved(f"cluster,{header}\nprod,{first}\ndev,{second}\n")
    assert "several clusters: dev, prod" in hindsight.error("import", "usage", "file")
    hindsight("import", "usage", "file", "--cluster=prod")
    assert samples(hindsight) == SAMPLES[:1]
    saved(f"cluster,{header}\ndev,{second}\n")
    assert "--set cluster=prod" in hindsight.error("import", "usage", "file")
    hindsight("import", "usage", "file", "--set=cluster=prod")
    assert samples(hindsight) == SAMPLES


def test_an_unknown_capacity_type_is_pointed_out(hindsight):
    result = hindsight.load("nodes", f"{NODES},capacity_type\nn1,2026-01-01,4,9,4,9,sopt")
    assert "capacity_type has values that no price can match" in result.stderr
