"""`doctor` on a real Prometheus that holds one small cluster for each kind of trouble."""

import csv
import io
from pathlib import Path

import pytest

from support.prometheus import START, T0, running_prometheus, series, write_blocks
from support.proxy import query_api_only, refusal, running_proxy
from support.servers import free_port
from support.victoria import running_victoria

END = "2026-01-01T02:00:00Z"
MEMORY, CPU = "container_memory_working_set_bytes", "container_cpu_usage_seconds_total"
REQUESTS = "kube_pod_container_resource_requests"
REASON = "kube_pod_container_status_last_terminated_reason"
CADVISOR = (
    *(MEMORY, CPU, "container_memory_rss", "container_oom_events_total"),
    *("container_cpu_cfs_periods_total", "container_cpu_cfs_throttled_periods_total"),
)


def healthy():
    """Two nodes with a pod each, as (metric, labels)."""
    for n in "12":
        pod, node = {"namespace": "shop", "pod": f"web-{n}"}, {"node": f"n{n}", "job": "ksm"}
        for metric in CADVISOR:
            yield metric, {**pod, "job": "kubelet", "container": "app", "id": f"/{n}/app"}
        yield MEMORY, {**pod, "job": "kubelet", "id": f"/{n}"}
        pod["job"] = "ksm"
        yield "kube_pod_info", pod | node
        yield "kube_pod_owner", pod | {"owner_kind": "ReplicaSet", "owner_name": "web-abc"}
        yield "kube_pod_status_phase", pod | {"phase": "Running"}
        yield "kube_pod_labels", pod | {"label_team": "shop"}
        yield REQUESTS, pod | node | {"container": "app", "resource": "cpu"}
        yield "kube_pod_container_status_restarts_total", pod | {"container": "app"}
        yield REASON, pod | {"container": "app", "reason": "OOMKilled"}
        yield "kube_node_status_allocatable", node | {"resource": "cpu"}
        yield "kube_node_status_capacity", node | {"resource": "cpu"}
        yield "kube_node_labels", node | {"label_karpenter_sh_nodepool": "default"}
    yield "kube_replicaset_owner", {"namespace": "shop", "replicaset": "web-abc", "job": "ksm"}


def without(*prefixes):
    return [row for row in healthy() if not row[0].startswith(prefixes)]


def relabelled(prefix, change):
    return [(m, change(labels) if m.startswith(prefix) else labels) for m, labels in healthy()]


def renamed(prefix, **names):
    return relabelled(prefix, lambda labels: {names.get(k, k): v for k, v in labels.items()})


def copied(prefix, **changes):
    copies = [(m, labels | changes) for m, labels in healthy() if m.startswith(prefix)]
    return [*healthy(), *copies]


def on_second_node(labels):
    return labels.get("pod") == "web-2"


def displaced(labels):
    own = {f"exported_{k}" if k in ("namespace", "pod") else k: v for k, v in labels.items()}
    return own | {"namespace": "monitoring", "pod": "ksm-0"}


# Each cluster's series, and for each check that must not be ok, its status and some of its words.
TROUBLE = {
    "healthy": (list(healthy()), {}),
    "no-cadvisor": (without("container_"), {"cAdvisor": ("missing", "cAdvisor=true", "recommend")}),
    "no-cpu": (without(CPU), {"cAdvisor": ("missing", CPU)}),
    "no-ksm": (without("kube_"), {"kube-state-metrics": ("missing", "kubeStateMetrics.enabled")}),
    "no-requests": (without(REQUESTS), {"requests": ("missing", REQUESTS, "waste")}),
    "no-pod-owner": (without("kube_pod_owner"), {"owners": ("missing", "kube_pod_owner")}),
    "no-parents": (without("kube_replicaset"), {"owners": ("missing", "kube_replicaset_owner")}),
    "no-reasons": (without(REASON), {"OOM reasons": ("missing", REASON)}),
    "no-throttling": (without("container_cpu_cfs"), {"throttling": ("missing", "cfs_periods")}),
    "no-allow-list": (
        without("kube_node_labels", "kube_pod_labels"),
        {
            "node labels": ("missing", "--metric-labels-allowlist=nodes=[*]"),
            "team labels": ("missing", "pods=[team]", "metricLabelsAllowlist"),
        },
    ),
    "other-team-label": (
        renamed("kube_pod_labels", label_team="label_squad"),
        {"team labels": ("note", "squad", "--team-label")},
    ),
    "no-container-label": (
        renamed("container_", container="ctr"),
        {"container labels": ("missing", "ctr", "--container-label")},
    ),
    "unknown-dialect": (
        renamed("container_", pod="k8s_po"),
        {"container labels": ("missing", "k8s_po", "--pod-label")},
    ),
    "legacy": (renamed("container_", pod="pod_name", container="container_name"), {}),
    "displaced": (
        relabelled("kube_", displaced),
        {"kube-state-metrics": ("note", "2 pods and 2 nodes", "exported_pod", "honorLabels")},
    ),
    "two-kubelets": (
        copied("container_", service="old-kubelet"),
        {"kubelet copies": ("doubled", 'service="old-kubelet"', "2 containers")},
    ),
    "resource-endpoint": (
        copied(MEMORY, id="", metrics_path="/metrics/resource"),
        {"kubelet copies": ("doubled", "kubelet.serviceMonitor.resource=false")},
    ),
    "restarted": (copied("container_", id="/new"), {}),
    "two-ksms": (
        copied("kube_", job="endpoints"),
        {"kube-state-metrics copies": ("doubled", 'job="endpoints" and job="ksm"')},
    ),
    "opencost": (
        copied(REQUESTS, job="opencost"),
        {"cost tool copies": ("doubled", REQUESTS, "EMIT_KSM_V1_METRICS=false")},
    ),
    "windows": (
        [(m, ls) for m, ls in healthy() if not (m in CADVISOR and on_second_node(ls))],
        {"node usage": ("missing", "1 of 2: n2", "unmeasured")},
    ),
    "cri-dockerd": (
        relabelled("container_", lambda ls: ls | {"container": ""} if on_second_node(ls) else ls),
        {"node usage": ("missing", "On n2 the series name no container")},
    ),
}


def scraped(cluster, rows, value=1, **timing):
    timing = {"start": 6600, "end": 7200, "step": 30} | timing
    present = [(metric, {k: v for k, v in labels.items() if v}) for metric, labels in rows]
    return [
        series(metric, value, **timing, cluster=cluster, **labels) for metric, labels in present
    ]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doctor")
    all_series = [s for name, (rows, _) in TROUBLE.items() for s in scraped(name, rows)]
    all_series += scraped("slow", healthy(), start=0, step=180)
    all_series += scraped("stopped", healthy(), start=0, end=1800)
    all_series += scraped("gap", healthy(), lambda t: None if 4500 < t < 6000 else 1, start=0)
    all_series += scraped("week", without("kube_"), start=-9 * 86400, step=300)[:2]
    all_series += scraped("ksm-moved", healthy(), end=6900)
    all_series += scraped(
        "ksm-moved", relabelled("kube_", lambda ls: ls | {"instance": "b"}), start=6900
    )
    write_blocks(all_series, folder)
    with running_prometheus(folder) as server:
        yield server.url


@pytest.fixture
def doctor(hindsight, url):
    def run(*flags, url=url):
        rows = hindsight.rows("doctor", "--prometheus", url, *flags)
        return {row["check"]: row for row in rows}

    return run


def complaints(rows):
    always = ("history", "other objects")  # Minutes of data, and no HPAs.
    return {
        c: row["status"] for c, row in rows.items() if row["status"] != "ok" and c not in always
    }


@pytest.mark.parametrize("cluster", TROUBLE)
def test_each_trouble_is_found_with_its_cost_and_cure_and_nothing_else_is(doctor, cluster):
    rows, expected = doctor("--end", END, "--cluster", cluster), TROUBLE[cluster][1]
    assert complaints(rows) == {check: status for check, (status, *_) in expected.items()}
    for check, (_, *words) in expected.items():
        said = " ".join(rows[check][column] for column in ("found", "costs", "fix"))
        assert [word for word in words if word not in said] == []


def test_what_was_found_is_described_and_no_database_is_made(doctor):
    found = {c: row["found"] for c, row in doctor("--end", END, "--cluster", "legacy").items()}
    assert found["back end"].startswith("Prometheus ")
    assert "remote read" in found["transport"]
    assert found["scrape interval"] == "30s."
    assert found["container labels"] == (
        "2 containers in 2 pods, named by namespace, pod_name, container_name."
    )
    assert list(Path().iterdir()) == []


def test_an_exporter_that_moved_is_not_taken_for_two(doctor):
    assert complaints(doctor("--end", END, "--cluster", "ksm-moved")) == {}


def test_the_flag_that_is_offered_mends_the_dialect(doctor):
    assert complaints(doctor("--end", END, "--cluster=unknown-dialect", "--pod-label=k8s_po")) == {}


def test_several_clusters_are_listed_and_a_wrong_one_is_named(doctor):
    row = doctor("--end", END)["clusters"]
    assert row["status"] == "warning"
    assert all(name in row["found"] for name in TROUBLE)
    assert "--cluster" in row["fix"]
    assert "but not prod" in doctor("--end", END, "--cluster", "prod")["clusters"]["found"]


def test_slow_scrapes_are_measured(doctor):
    row = doctor("--end", END, "--cluster", "slow")["scrape interval"]
    assert (row["status"], row["found"]) == ("warning", "3m.")


def test_old_data_is_found_and_examined_with_short_probes(doctor, url):
    with running_proxy(url) as proxy:
        rows = doctor("--end", "2026-11-20", "--cluster", "stopped", url=proxy.url)
    assert complaints(rows) == {"newest data": "warning"}
    assert "2026-01-01 00:" in rows["newest data"]["found"]
    assert rows["newest data"]["found"].split("00:")[1][:2] in ("29", "30")
    assert "older than the whole window" in rows["newest data"]["found"]
    lists = [request.form for request in proxy.requests if "start" in request.form]
    assert max(int(form["end"][0]) - int(form["start"][0]) for form in lists) <= 31 * 86400
    counts = [r.query for r in proxy.requests if "count_over_time" in r.query]
    assert max(int(query.rpartition("[")[2][:-4]) for query in counts) <= 7200


def test_history_is_measured_against_the_eight_days_of_vpa(doctor):
    short, long = (doctor("--end", END, "--cluster", name)["history"] for name in ("gap", "week"))
    assert (short["status"], long["status"]) == ("warning", "ok")
    assert short["found"].startswith(("About 2h,", "About 1h59m,"))
    assert long["found"].startswith(("About 9d,", "About 9d1h,", "About 9d2h,"))


def test_history_is_found_on_a_server_that_refuses_older_times(doctor, url):
    def rule(request, forward):
        is_old = float(request.form.get("time", ["inf"])[0]) < T0 - 3600
        return refusal(503, "see -denyQueriesOutsideRetention") if is_old else forward()

    with running_proxy(url, rule) as proxy:
        found = doctor("--end", END, "--cluster", "gap", url=proxy.url)["history"]["found"]
    assert found.startswith(("About 2h,", "About 1h59m,"))


def test_a_gap_in_the_window_is_noticed(doctor):
    # Nothing came from 01:15 to 01:40. Ten checks look back six minutes from 01:03, 01:09...
    row = doctor("--end", END, "--cluster", "gap")["gaps"]
    assert row["found"].startswith("No data at 3 of 10 times")


def test_a_server_with_no_cluster_in_it_is_examined_all_the_same(doctor):
    rows = doctor("--end", "2025-06-01")
    assert complaints(rows) == dict.fromkeys(
        ("newest data", "cAdvisor", "kube-state-metrics"), "missing"
    )


def test_other_back_ends_give_the_same_verdict(doctor, url, tmp_path):
    flags = "--end", "2026-01-20", "--cluster", "two-ksms"
    expected = {"newest data": "warning", "kube-state-metrics copies": "doubled"}
    with running_victoria(scraped("two-ksms", TROUBLE["two-ksms"][0]), tmp_path) as victoria:
        rows = doctor(*flags, url=victoria)
    assert rows["back end"]["found"].startswith("VictoriaMetrics")
    assert complaints(rows) == expected
    with running_proxy(url, query_api_only) as proxy:
        assert complaints(doctor(*flags, url=proxy.url)) == expected | {"transport": "note"}


def test_people_get_sentences_and_programs_get_rows(hindsight, url):
    command = "doctor", "--prometheus", url, "--end", END, "--cluster", "no-ksm"
    lines = [" ".join(line.split()) for line in hindsight(*command).stdout.splitlines()]
    at = next(i for i, line in enumerate(lines) if line.startswith("missing kube-state-metrics No"))
    assert [line.split()[0] for line in lines[at + 1 : at + 3]] == ["Costs:", "Fix:"]
    table = csv.reader(io.StringIO(hindsight(*command, "--format", "csv").stdout))
    assert next(table) == ["check", "status", "found", "costs", "fix"]


def test_a_source_that_fails_is_exit_code_3(hindsight, url):
    nowhere = f"127.0.0.1:{free_port()}"
    assert "cannot connect" in hindsight.error(
        "doctor", "--prometheus", nowhere, "--retries=0", code=3
    )
    with running_proxy(url, lambda *_: refusal(401, "no org id")) as proxy:
        assert "--tenant" in hindsight.error("doctor", "--prometheus", proxy.url, code=3)


def test_without_a_server_it_shows_what_was_pulled(hindsight, url):
    assert "--prometheus" in hindsight.error("doctor")
    hindsight("pull", "--prometheus", url, "--start", START, "--end", END, "--cluster", "gap")
    usage = [row for row in hindsight.rows("doctor") if row["signal"] == "usage"]
    assert [row["status"] for row in usage] == ["complete", "gap", "complete"]
    assert {row["status"] for row in hindsight.rows("doctor", "--since", "10m")} == {"complete"}
