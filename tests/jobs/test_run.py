"""`run` and its report, on clusters that are small enough to work out by hand."""

import csv
import json
import time
from datetime import timedelta
from pathlib import Path

import duckdb
import polars as pl
import pytest

from support.apiserver import running_apiserver
from support.browser import figures, report_reader, table, words
from support.kubernetes_objects import forget_real_clusters, node, pod, thing
from support.outside import shared
from support.prometheus import START, T0, series
from support.servers import free_port
from support.state_series import GIB, HOUR, Node, Pod

DAY = 24 * HOUR
FLAT_RATES = ("--cpu-price", 1, "--memory-price", 0.25)


@pytest.fixture(scope="module")
def read():
    with report_reader() as read:
        yield read


def load(hindsight, name, rows):
    with Path(f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    hindsight("import", name, f"{name}.csv")


def names(name):
    return {
        "namespace": "shop",
        "workload_kind": "Deployment",
        "workload": name,
        "pod": f"{name}-1",
    }


def load_state(hindsight, pods=("web", "api"), *, hours=4, group="pool", team="sales"):
    """A node of 4 cores and 16 GiB for each pod, which asks for 1 core and 2 GiB."""
    span = {"start_time": T0, "end_time": T0 + hours * HOUR}
    size = {"cpu_capacity_cores": 4, "memory_capacity_bytes": 16 * GIB}
    size |= {"cpu_allocatable_cores": 3, "memory_allocatable_bytes": 12 * GIB}
    asked = {"cpu_request_cores": 1, "memory_request_bytes": 2 * GIB}
    asked["labels"] = json.dumps({"team": team})
    load(hindsight, "nodes", [{"node": each, "node_group": group} | span | size for each in pods])
    load(hindsight, "pods", [names(each) | {"node": each} | span | asked for each in pods])


def load_usage(hindsight, pods=("web", "api"), *, minutes=range(240), container="app"):
    """Each pod uses a quarter of a core and 1 GiB."""
    sample = {"container": container, "cpu_cores": 0.25, "memory_bytes": GIB}
    sample |= {"cpu_request_cores": 1, "memory_request_bytes": 2 * GIB}
    rows = [{"timestamp": T0 + 60 * m} | names(each) | sample for each in pods for m in minutes]
    load(hindsight, "usage", rows)


def scraped(name, *, start=0, end):
    """The same usage, as cAdvisor gives it."""
    labels = {
        "namespace": "shop",
        "pod": name,
        "container": "app",
        "id": f"/{name}",
        "job": "kubelet",
    }
    span = {"start": start, "end": end}
    return [
        series("container_cpu_usage_seconds_total", lambda t: (t - start) / 4, **span, **labels),
        series("container_memory_working_set_bytes", GIB, **span, **labels),
    ]


def warnings(hindsight):
    return hindsight.value("SELECT warnings FROM runs ORDER BY run_id DESC LIMIT 1")


def test_a_priced_cluster_by_hand(hindsight, read):
    load_state(hindsight)
    load_usage(hindsight)
    printed = hindsight("run", *FLAT_RATES).stdout
    page = read()
    # A node costs 4 + 16/4 = 8 an hour, and one would do. A pod idles 0.75 cores and 1 GiB.
    assert figures(page) == {
        "Saving that a replay reaches": "$31.83 in 4 hours",  # The other goes after 75 s.
        "Cost of the nodes": "$64.00",
        "Saving with today’s requests": "$32.00",
        "Saving with VPA’s requests": "$32.00",
        "Idle requests, on paper": "$8.00",
    }
    assert "your flat rates" in words(page, ".figures")
    assert "a month" not in words(page, ".figures")
    assert "Do not resize anything from it" in words(page, ".caveats")
    assert [(row[0], row[2], row[4]) for row in table(page, "#capacity")] == [
        ("Used, less burst", "2", "8"),
        ("Idle", "6", "8"),
        ("Unmeasured", "0", "0"),
        ("Unallocated, less stranded", "16", "32"),
        ("Stranded", "0", "48"),
        ("Reserved", "8", "32"),
        ("Capacity", "32", "128"),
    ]
    assert table(page, "#teams")[0][6] == "$64.00"
    assert table(page, "#groups")[0][:5] == ["pool", "2", "1", "1", "1"]
    assert "Pods requested 25% of the CPU and used 6%." in printed
    assert "Report: out/index.html" in printed
    assert hindsight.query("SELECT command, settings ->> 'cpu-price' FROM runs") == [("run", "1.0")]


def test_risks_of_a_smaller_request_are_flagged(hindsight, read):
    load_usage(hindsight)
    spike = {"timestamp": T0 + 30, "container": "app", "cpu_cores": 0.9, "memory_bytes": GIB}
    load(hindsight, "usage", [names("api") | spike])
    metric = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 60}}
    spec = {
        "scaleTargetRef": {"kind": "Deployment", "name": "web"},
        "metrics": [{"type": "Resource", "resource": metric}],
    }
    hpa = thing("autoscaling/v2", "HorizontalPodAutoscaler", "scaler", spec=spec)
    Path("hpa.json").write_text(json.dumps(hpa))
    hindsight("import", "manifests", "hpa.json")
    hindsight("run")
    cards = read().locator(".workload")
    for flag, title in (("Peaked at 900m", "shop/api CPU"), ("An HPA scales", "shop/web CPU")):
        assert words(cards.filter(has_text=flag), ".title").startswith(title)


def test_a_window_that_cuts_a_stored_hour_reports_only_itself(hindsight, read):
    load_state(hindsight)
    load_usage(hindsight)
    hindsight("run", *FLAT_RATES)
    hindsight("run", *FLAT_RATES, "--since", "90m", "--committed-spend", 12)
    page = read()
    assert figures(page)["Cost of the nodes"] == "$24.00"
    assert "50% of it is cash" in words(page, ".figures")
    assert table(page, "#capacity")[6][2] == "12"
    assert pl.read_parquet("out/node_capacity.parquet")["hour"].n_unique() == 2


def test_hostile_names_stay_text(hindsight, read):
    name = "\"><img src=x onerror=alert(1)></svg><script>alert(2)</script>{{ 7*7 }}&amp;'שלום"
    load_state(hindsight, (name, "api"), group=f"g{name}", team=f"t{name}")
    load_usage(hindsight, (name, "api"), container=f"c{name}")
    hindsight("run", *FLAT_RATES, "--out", "it's [out]")
    page = read("it's [out]/index.html")
    assert page.locator("img, script").count() == 0
    assert f"shop/{name}" in words(page, ".workload h4")
    assert table(page, "#teams")[0][0] == f"t{name}"
    assert table(page, "#groups")[0][0] == f"g{name}"
    labels = page.locator(".chart").evaluate_all("charts => charts.map(chart => chart.ariaLabel)")
    assert any(f"container c{name}" in label for label in labels)


def test_state_with_no_usage_skips_recommendations_and_calls_nothing_idle(hindsight, read):
    load_state(hindsight)
    hindsight("run")
    page = read()
    assert "The recommender was skipped" in words(page, "#quality")
    assert figures(page)["Idle requests, on paper"] == "Unknown"
    assert table(page, "#teams")[0] == ["sales", "", "8", "–", "16", "–"]
    assert [(row[0], row[2]) for row in table(page, "#capacity")[:3]] == [
        ("Used, less burst", "–"),
        ("Idle", "–"),
        ("Unmeasured", "8"),
    ]


def test_a_skipped_stage_publishes_nothing_of_an_earlier_run(hindsight, read):
    load_state(hindsight)
    load_usage(hindsight, minutes=range(60))
    hindsight("run")
    assert pl.read_parquet("out/recommendations.parquet").height == 4
    hindsight("run", "--since", "2h")
    assert any(note.startswith("The recommender was skipped") for note in warnings(hindsight))
    for name in ("recommendations", "explanations"):
        assert pl.read_parquet(f"out/{name}.parquet").height == 0
        assert hindsight.query(f"FROM {name}") == []
    assert hindsight.value("SELECT count(*) FROM history.recommendations") == 4
    page = read()
    assert page.locator("#requests").count() == 0
    assert figures(page)["Freed with VPA’s requests"] == "Unknown"


def test_a_lone_sample_gives_a_report(hindsight, read):
    load_usage(hindsight, minutes=[0])
    hindsight("run")
    page = read()
    assert "1 minute" in words(page, "header")
    assert "75% of the requested CPU sat idle." in words(page, "#overview h2")
    assert figures(page)["Cost and saving"] == "Unknown"
    assert figures(page)["Used"] == "0.5 cores"


def test_a_window_with_no_data_in_it_claims_no_history(hindsight, read):
    load_usage(hindsight, minutes=[0, 1, 2, 20_000])
    hindsight("run", "--start", T0 + DAY, "--end", T0 + 10 * DAY)
    page = read()
    assert set(figures(page).values()) == {"Unknown"}
    assert "History" not in words(page, ".caveats")
    assert pl.read_parquet("out/node_capacity.parquet").height == 0


def test_thousands_of_workloads_give_a_small_page(hindsight):
    duckdb.execute(f"""
        COPY (
            SELECT
                to_timestamp({T0} + 60 * minute) AS timestamp, 'team-' || n % 500 AS namespace,
                'Deployment' AS workload_kind, 'app-' || n AS workload, 'app-' || n AS pod,
                'app' AS container, 0.1 AS cpu_cores, {GIB} AS memory_bytes,
                n / 1000 AS cpu_request_cores, {GIB} AS memory_request_bytes
            FROM range(1, 5001) AS a(n), range(3) AS b(minute)
        ) TO 'usage.parquet'
    """)
    hindsight("import", "usage", "usage.parquet")
    hindsight("run")
    page = Path("out/index.html").read_text("utf-8")
    assert len(page) < 400_000
    assert "team-0/app-5000" in page
    assert "first 100 of 5,000" in page
    assert pl.read_parquet("out/recommendations.parquet").height == 10_000


def test_the_folder_keeps_other_files_and_no_drafts(hindsight):
    load_usage(hindsight, minutes=[0])
    Path("out").mkdir()
    Path("out/notes.txt").write_text("mine")
    hindsight("run")
    others = {path.name for path in Path("out").iterdir() if path.suffix != ".parquet"}
    assert others == {"index.html", "notes.txt"}
    assert Path("out/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("command", ["run", "demo"])
@pytest.mark.parametrize("out", ["file", "file/below", "broken", "taken"])
def test_a_bad_folder_is_refused_before_any_work(hindsight, command, out):
    Path("file").write_text("mine")
    Path("broken").symlink_to("nowhere")
    Path("taken/index.html").mkdir(parents=True)
    assert f"cannot write a report into {out}" in hindsight.error(command, "--out", out)
    assert not Path("hindsight.duckdb").exists()


def test_a_failed_source_still_gets_a_report_and_keeps_its_password(hindsight, read):
    url = f"http://me:hunter2@127.0.0.1:{free_port()}"
    assert "there is no report" in hindsight.error("run", "--prometheus", url, code=3)
    load_usage(hindsight)
    result = hindsight("run", "--prometheus", url, "--since", "2h", code=3)
    page = read()
    assert "A source failed." in words(page, "#overview [role=alert]")
    assert "2026-01-01 02:00 to 2026-01-01 04:00 UTC" in words(page, "header")
    assert "latest history instead" in words(page, "#quality")
    recorded = str(pl.read_parquet("out/runs.parquet").rows())
    assert "hunter2" not in result.output + page.content() + recorded


def test_since_means_the_same_to_the_pull_and_the_analyses(hindsight, prometheus):
    now = int(time.time()) - T0
    url = prometheus(scraped("web-1", start=now - 3 * HOUR, end=now - HOUR))
    hindsight("pull", "--prometheus", url, "--since", "4h")
    hindsight("run", "--prometheus", url, "--since", "90m")
    # Counted back from the end of stored history, it would be 90 minutes long.
    length = hindsight.value("SELECT window_end - window_start FROM runs")
    assert timedelta(minutes=25) < length <= timedelta(minutes=31)
    assert any("no series from kube-state-metrics" in note for note in warnings(hindsight))


def test_a_kubeconfig_adds_a_snapshot(hindsight, read, tmp_path, monkeypatch):
    forget_real_clusters(monkeypatch, tmp_path)
    with running_apiserver(tmp_path) as server:
        for item in (thing("v1", "Namespace", "shop", None), node(), pod("web-1", cpu="500m")):
            server.create(item)
        config = server.kubeconfig(tmp_path / "config", token=server.admin_token)
        # This server has no metrics-server.
        hindsight("run", "--kubeconfig", config, code=3)
    page = read()
    assert "metrics" in words(page, "#overview [role=alert]")
    assert "Pods requested 0.5 cores" in words(page, ".resource")


def test_day_one_of_a_default_kube_prometheus_stack(hindsight, prometheus, read):
    span = {"start": -600, "end": 10 * DAY + 600, "step": 240}
    cluster = [
        *Node("n1", **span).add("info").sized(),
        *Node("n2", **span).add("info").sized(),
        *Node("n3", **span).add("info").sized().add("spec_taint", key="db", effect="NoSchedule"),
    ]
    for name, host in (("web-0", "n1"), ("api-0", "n2"), ("db-0", "n3")):
        state = Pod("shop", name, node=host, **span).info().owner("StatefulSet", name[:-2])
        cluster += state.add("status_phase", phase="Running").requests(cpu=1, memory=2 * GIB)
        cluster += scraped(name, start=span["start"], end=span["end"])
    hindsight("run", "--prometheus", prometheus(cluster), "--start", START, "--end", T0 + 10 * DAY)
    page = read()
    # 240 hours of three nodes with 4 cores. The two without the taint could be one.
    assert figures(page) == {
        "Capacity of the nodes": "2,880 core-hours",
        "Freed with today’s requests": "240 node-hours",
        "Freed with VPA’s requests": "240 node-hours",
        "Idle requests, on paper": "540 core-hours",
    }
    assert "$" not in words(page, "main")
    assert "--metric-labels-allowlist=nodes=[*]" in words(page, "#overview")
    groups = table(page, "#groups")
    assert [(row[0].endswith(" inferred"), row[1], row[2]) for row in groups] == [
        (True, "2", "1"),
        (True, "1", "1"),
    ]
    assert "each namespace stands for a team" in words(page, "#quality")


@pytest.mark.parametrize(
    ("name", "workloads"),
    [("bitbrains-rnd-2013-08", 250), ("google-2011-10d", 97), ("kruize-openshift-15min", 12)],
)
def test_real_usage_gives_a_report(hindsight, read, name, workloads):
    source = shared(f"data/usage/{name}.parquet")
    hindsight("import", "usage", source)
    hindsight("run")
    page = read()
    assert f"{workloads} workloads" in words(page, "header")
    assert page.locator(".workload .chart").count() > 0
    assert "$" not in words(page, "main")
    shown = figures(page)
    if name.startswith("google"):  # Its README's sum of cpu_cores, at five minutes a row.
        assert shown["Used"] == f"{237_396.894 / 12:,.0f} core-hours"
        assert shown["Idle requests, on paper"] == "Unknown"
    if name.startswith("bitbrains"):
        totals = page.locator(".resource dd b").all_inner_texts()
        requested, used = (float(total.replace(",", "")) for total in totals[:2])
        assert used / requested == pytest.approx(0.1307, abs=0.001)


def test_a_real_hour_of_openshift_gives_a_report_with_its_totals(hindsight, read):
    folder = shared("data/prometheus/openshift-1h")
    with duckdb.connect() as files:
        files.execute(f"""
            CREATE TABLE samples AS
            SELECT
                regexp_extract(filename, '([a-z-]+).json', 1) AS name, metric['node'] AS node,
                metric['namespace'] AS namespace, metric['pod'] AS pod,
                to_timestamp(unnest("values")[1]::DOUBLE) AS start_time,
                start_time + INTERVAL 1 MINUTE AS end_time,
                unnest("values")[2]::DOUBLE AS value
            FROM read_json(
                '{folder}/*-*-*.json.zst', filename = true,
                columns = {{metric: 'MAP(VARCHAR, VARCHAR)', "values": 'VARCHAR[][]'}}
            );
            COPY (
                PIVOT samples ON name IN (
                    'node-capacity-cpu-cores' AS cpu_capacity_cores,
                    'node-capacity-memory-bytes' AS memory_capacity_bytes,
                    'node-allocatable-cpu-cores' AS cpu_allocatable_cores,
                    'node-allocatable-memory-bytes' AS memory_allocatable_bytes
                ) USING max(value) GROUP BY node, start_time, end_time
            ) TO 'nodes.parquet';
            CREATE TABLE pods AS SELECT *, 'Pod' AS workload_kind, pod AS workload FROM (
                PIVOT samples ON name IN (
                    'pod-request-cpu-cores' AS cpu_request_cores,
                    'pod-request-memory-bytes' AS memory_request_bytes,
                    'pod-usage-cpu-cores' AS cpu_cores,
                    'pod-usage-memory-bytes' AS memory_bytes
                ) USING sum(value) GROUP BY namespace, pod, node, start_time, end_time
            ) WHERE coalesce(cpu_request_cores, memory_request_bytes, cpu_cores, memory_bytes) >= 0;
            COPY (SELECT * EXCLUDE (cpu_cores, memory_bytes) FROM pods) TO 'pods.parquet';
            COPY (
                SELECT
                    * EXCLUDE (node, start_time, end_time),
                    start_time AS timestamp, 'all' AS container
                FROM pods WHERE coalesce(cpu_cores, memory_bytes) IS NOT NULL
            ) TO 'usage.parquet';
        """)
    for name in ("nodes", "pods", "usage"):
        hindsight("import", name, f"{name}.parquet")
    hindsight("run")
    page = read()
    # Capacity, requests and usage, from the data set's README.
    assert page.locator(".resource dd b").all_inner_texts()[:3] == ["28", "27.9", "3.23"]
    assert "requests exceed allocatable" in words(page, ".caveats")
    burst = page.locator('.resource .bar rect[fill="var(--burst)"]').last
    ends = sum(float(burst.get_attribute(name).rstrip("%")) for name in ("x", "width"))
    assert ends == pytest.approx(100 * 59_424_052_429 / (108 * GIB), abs=0.5)
    assert "used at least 12%" in words(page, "#overview h2")
