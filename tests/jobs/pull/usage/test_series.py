"""cAdvisor's series on messy clusters, through a real Prometheus. One namespace to a case."""

import pytest

from support.cli import Hindsight
from support.prometheus import START, T0, running_prometheus, series, write_blocks
from support.victoria import running_victoria

MIB = 2**20
HOUR = 3600
CPU = "container_cpu_usage_seconds_total"
MEMORY = "container_memory_working_set_bytes"
WINDOW = ("--start", START, "--end", "2026-01-01T01:00:00Z")


def app(namespace, **more):
    return {"namespace": namespace, "pod": "web-1", "container": "app", "id": "/a"} | more


def steady(cores, memory, labels, **timing):
    timing = {"end": HOUR} | timing
    return [
        series(CPU, lambda t: 100 + cores * t, **timing, **labels),
        series(MEMORY, memory, **timing, **labels),
    ]


def runtime(namespace, pod, container=None, **more):
    """As a cAdvisor in a DaemonSet labels a cgroup, under its scrape target's own labels."""
    stated = {"pod_namespace": namespace, "pod_name": pod, "container_name": container}
    return app("daemon", pod="cadvisor-0", container="cadvisor", job="alone", **more) | {
        f"container_label_io_kubernetes_{name}": value for name, value in stated.items() if value
    }


POD_CGROUP = "/kubepods/burstable/pod11111111-2222-3333-4444-555555555555"
HONOURED = {"job": "honouring", "container": "exporter"}

CASES = [
    *steady(0.5, 200 * MIB, runtime("alone", "web-1", "app")),
    *steady(0.1, MIB, runtime("alone", "web-1", id="/p", image="sandbox")),
    *steady(9, 9000 * MIB, runtime(None, None, id="/")),
    *steady(0.25, 9 * MIB, runtime("daemon", "cadvisor-0", "cadvisor", id="/own")),
    *steady(0.5, 200 * MIB, app("honoured", job="honouring", image="web")),
    *steady(0.6, 201 * MIB, app("honoured", **HONOURED, id=POD_CGROUP)),
    *steady(0.1, MIB, app("honoured", **HONOURED, id="/p", image="registry.k8s.io/pause:3.9")),
    *steady(9, 9000 * MIB, app("namesake", **HONOURED, id="/")),
    *steady(0.25, 9 * MIB, app("namesake", **HONOURED, image="exporter")),
    *steady(0.5, MIB, {f"exported_{name}": value for name, value in app("dropped").items()}),
    *steady(0.5, 200 * MIB, app("parent")),
    *steady(0.6, 201 * MIB, app("parent", container="", id="/")),
    *steady(0.5, 200 * MIB, app("pause")),
    *steady(0.1, MIB, app("pause", container="POD", image="pause", id="/p")),
    *steady(0.1, MIB, app("pause", container="", image="pause", id="/q")),
    *steady(0.5, 200 * MIB, app("twice", service="old-kubelet")),
    *steady(0.5, 200 * MIB, app("twice", service="new-kubelet"), start=17),
    *steady(0.5, 200 * MIB, app("twice", metrics_path="/metrics/resource", id=""), start=31),
    # The dead container lingers for five minutes with its counter at rest.
    series(CPU, lambda t: 9000 + min(t, 600), end=900, **app("restart")),
    series(MEMORY, 1000 * MIB, end=900, **app("restart")),
    *steady(0.25, 300 * MIB, app("restart", id="/b"), start=610),
    series(CPU, [9000, 4, 6], **app("replicas", replica="a")),
    series(CPU, [9010, 9010, 9], start=5, **app("replicas", replica="b")),
    *steady(
        0.5,
        200 * MIB,
        app("monitoring", pod="cadvisor-0", container="cadvisor", job="overwriting")
        | {"exported_namespace": "shop", "exported_pod": "web-1", "exported_container": "app"},
    ),
    *steady(
        0.6,
        201 * MIB,
        app("monitoring", pod="cadvisor-0", container="cadvisor", job="overwriting", id="/")
        | {"exported_namespace": "shop", "exported_pod": "web-1"},
    ),
    *steady(0.5, MIB, {"namespace": "legacy", "pod_name": "web-1", "container_name": "app"}),
    *steady(0.5, MIB, {"namespace": "legacy", "pod_name": "web-1", "container_name": "POD"}),
    series(CPU, lambda t: 0.25 * t, end=HOUR, **app("cores", cpu="cpu00")),
    series(CPU, lambda t: 0.5 * t, end=HOUR, **app("cores", cpu="cpu01")),
    series(CPU, [0], start=0, **app("jitter")),
    series(CPU, [59], start=59, **app("jitter")),
    series(CPU, [59 + 62 * 2], start=121, **app("jitter")),
    series(MEMORY, [5 * MIB], start=59, **app("jitter")),
    series(MEMORY, [7 * MIB], start=121, **app("jitter")),
    *steady(0.5, MIB, app("slow"), step=120, end=601),
    series(MEMORY, [450 * MIB, 450 * MIB, 1100 * MIB, 450 * MIB], step=15, **app("peak")),
    *steady(0.5, MIB, app("silent"), end=600),
    *steady(0.5, MIB, app("silent"), start=1800, end=2400),
    series(MEMORY, [MIB, "NaN", -5, 1.8e19, "+Inf", MIB], **app("impossible")),
    series(CPU, [9000, 9030, 0, 9090, 1e12, 9150, 9149, 9179], **app("impossible")),
    *steady(0.5, 3800 * MIB, app("health")),
    series("container_memory_rss", lambda t: 300 * MIB - t, end=HOUR, **app("health")),
    series("container_cpu_cfs_periods_total", lambda t: 10 * t, end=HOUR, **app("health")),
    series("container_cpu_cfs_throttled_periods_total", lambda t: t, end=HOUR, **app("health")),
    series("container_oom_events_total", [0, 0, 1, 3, 3], **app("health")),
]


@pytest.fixture(scope="module")
def pulled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("usage")
    write_blocks(CASES, folder)
    with running_prometheus(folder) as server:
        result = Hindsight()("pull", "--prometheus", server.url, *WINDOW, "--db", folder / "db")
    return folder / "db", result.stderr


@pytest.fixture
def rows(pulled):
    def of(namespace):
        return Hindsight().query(
            f"SELECT (epoch(timestamp) - {T0}) / 60, pod, container, cpu_cores, memory_bytes "
            f"FROM usage WHERE namespace = '{namespace}' ORDER BY ALL",
            pulled[0],
        )

    return of


def an_hour_of(cores, memory):
    """The first scrape has no interval before it, so its minute has no CPU."""
    return [(m, "web-1", "app", cores if m else None, memory) for m in range(60)]


@pytest.mark.parametrize("namespace", ["parent", "pause"])
def test_rows_of_the_pod_and_its_sandbox_are_no_containers(rows, namespace):
    assert rows(namespace) == an_hour_of(0.5, 200 * MIB)


def test_a_kubelet_that_is_scraped_three_times_counts_once(rows):
    assert rows("twice") == an_hour_of(0.5, 200 * MIB)


def test_the_old_and_new_container_of_a_restart_are_never_added(rows):
    usage = [row[3:] for row in rows("restart")]
    assert usage[1:11] == [(1.0, 1000 * MIB)] * 10
    assert usage[11:15] == [(0.25, 1000 * MIB)] * 4
    assert usage[15:] == [(0.25, 300 * MIB)] * 45


def test_replicas_that_see_a_reset_at_different_times_give_one_reset(rows):
    assert [row[3] for row in rows("replicas")] == [round(4 / 60, 6), round(2 / 60, 6)]


def test_labels_that_the_scrape_overwrote_are_recovered(rows):
    assert rows("shop") == an_hour_of(0.5, 200 * MIB)
    assert rows("monitoring") == []


@pytest.mark.parametrize(
    ("namespace", "exporters"), [("alone", "daemon"), ("honoured", "namesake")]
)
def test_the_exporters_name_on_other_cgroups_makes_no_container(rows, namespace, exporters):
    assert rows(namespace) == an_hour_of(0.5, 200 * MIB)
    assert [row[3:] for row in rows(exporters)[1:]] == [(0.25, 9 * MIB)] * 59


def test_exported_labels_are_read_where_the_targets_own_were_dropped(rows):
    assert rows("dropped") == an_hour_of(0.5, MIB)


def test_legacy_label_names_are_detected(rows):
    assert rows("legacy") == an_hour_of(0.5, MIB)


def test_counters_of_single_cores_add_up(rows):
    assert {row[3] for row in rows("cores")} == {0.75}


def test_cpu_is_the_increase_over_the_time_that_really_passed(rows):
    assert [row[3:] for row in rows("jitter")] == [(1.0, 5 * MIB), (2.0, 5 * MIB), (2.0, 7 * MIB)]


def test_slow_scrapes_still_give_a_row_a_minute(rows):
    assert rows("slow") == an_hour_of(0.5, MIB)[:11]


def test_memory_is_the_highest_scrape_of_the_minute(rows):
    assert rows("peak") == [(0, "web-1", "app", None, 1100 * MIB)]


def test_a_long_silence_gives_no_rows_and_no_rate(rows):
    usage = {row[0]: row[3] for row in rows("silent")}
    assert list(usage) == [*range(10), *range(30, 40)]
    assert (usage[30], usage[31]) == (None, 0.5)


def test_impossible_values_are_counted_and_left_out(rows, pulled):
    assert [row[3] for row in rows("impossible")] == [None, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5]
    assert {row[4] for row in rows("impossible")} == {MIB, None}
    assert "7 usage samples had impossible values" in pulled[1]


def test_rss_throttling_and_killed_workers_are_kept_by_the_hour(pulled):
    columns = "namespace, peak_rss_bytes, cpu_periods, cpu_throttled_periods, oom_events"
    found = Hindsight().query(f"SELECT {columns} FROM container_health", pulled[0])
    assert found == [("health", 300 * MIB, 59 * 600, 59 * 60, 3)]


def test_usage_without_owner_metrics_is_kept_and_the_lack_is_named(pulled):
    assert "kube_pod_owner" in pulled[1]
    assert "guessed" in pulled[1]


def test_unknown_labels_are_an_error_until_they_are_named(hindsight, prometheus):
    url = prometheus(steady(0.5, MIB, {"ns": "shop", "unit": "web-1", "ctr": "app"}))
    message = hindsight.error("pull", "--prometheus", url, *WINDOW, code=3)
    assert "ctr, ns, unit" in message
    assert "--container-label" in message

    labels = ("--namespace-label", "ns", "--pod-label", "unit", "--container-label", "ctr")
    hindsight("pull", "--prometheus", url, *WINDOW, *labels)
    found = hindsight.query("SELECT namespace, pod, container, count(*) FROM usage GROUP BY ALL")
    assert found == [("shop", "web-1", "app", 60)]


def test_a_runtime_without_container_labels_gives_no_usage_and_says_so(hindsight, prometheus):
    pod = {"namespace": "shop", "pod": "web-1"}
    url = prometheus([*steady(0.5, MIB, pod), series("kube_pod_info", 1, end=HOUR, **pod)])
    result = hindsight("pull", "--prometheus", url, *WINDOW)
    assert "Container usage is missing" in result.stderr
    assert hindsight.value("SELECT count(*) FROM usage") == 0


@pytest.mark.parametrize("order", [1, -1])
def test_a_minute_that_is_pulled_and_imported_counts_once(hindsight, prometheus, order):
    url = prometheus(steady(0.5, 200 * MIB, app("shop"), start=-60, end=120))
    text = "timestamp,namespace,workload_kind,workload,pod,container,cpu_cores,memory_bytes\n"
    text += "".join(f"{T0 + t},shop,StatefulSet,web,web-1,app,0.75,300Mi\n" for t in (80, 140))
    steps = [
        lambda: hindsight("pull", "--prometheus", url, *WINDOW),
        lambda: hindsight.load("usage", text),
    ]
    for step in steps[::order]:
        step()
    assert hindsight.query(
        f"SELECT epoch(timestamp) - {T0}, cpu_cores, memory_bytes FROM usage ORDER BY ALL"
    ) == [(0, 0.5, 200 * MIB), (60, 0.5, 300 * MIB), (140, 0.75, 300 * MIB)]


def test_an_empty_window_is_an_error(hindsight, prometheus):
    url = prometheus(steady(0.5, MIB, app("shop")))
    message = hindsight.error(
        "pull", "--prometheus", url, "--start", "2025-06-01", "--end", "2025-06-02", code=3
    )
    assert "has no container usage" in message


def test_clusters_that_a_dotted_label_names_are_not_mixed(hindsight, tmp_path):
    odd = {"example.com/cost-centre": "7"}
    prod, dev = (app("data", **{"k8s.cluster.name": name}, **odd) for name in ("prod", "dev"))
    with running_victoria([*steady(1, MIB, prod), *steady(2, MIB, dev)], tmp_path / "vm") as url:
        assert "dev, prod" in hindsight.error("pull", "--prometheus", url, *WINDOW)
        chosen = "--cluster", "dev", "--select", "example.com/cost-centre=7"
        for transport in ("export", "range"):
            where = "--db", f"{transport}.duckdb"
            hindsight(
                "pull", "--prometheus", url, *WINDOW, *chosen, "--transport", transport, *where
            )
            cores = "SELECT DISTINCT cpu_cores FROM usage WHERE cpu_cores IS NOT NULL"
            assert hindsight.rows("sql", cores, *where) == [{"cpu_cores": 2}]


class TestSeveralClusters:
    @pytest.fixture
    def url(self, prometheus):
        """`dev` is gone by the window's end, where the survey looks."""
        return prometheus(
            [
                *steady(1, 8192 * MIB, app("data", cluster="prod")),
                *steady(0.1, 1024 * MIB, app("data", cluster="dev"), end=1200),
            ]
        )

    def test_they_are_refused_and_listed(self, hindsight, url):
        assert "dev, prod" in hindsight.error("pull", "--prometheus", url, *WINDOW)
        assert hindsight.value("SELECT count(*) FROM usage") == 0
        assert "dev, prod" in hindsight.error("pull", "--prometheus", url, *WINDOW)

    def test_each_can_be_chosen(self, hindsight, url):
        for name, expected in {"prod": (60, 8192 * MIB), "dev": (20, 1024 * MIB)}.items():
            for _ in range(2):  # The second pull looks only at the gaps.
                hindsight("pull", "--prometheus", url, *WINDOW, "--cluster", name, "--db", name)
            found = hindsight.query(
                "SELECT cluster, count(*), max(memory_bytes) FROM usage GROUP BY ALL", name
            )
            assert found == [(name, *expected)]

    def test_a_misspelt_name_can_be_corrected(self, hindsight, url):
        message = hindsight.error("pull", "--prometheus", url, *WINDOW, "--cluster", "prd")
        assert "no cluster prd, only prod" in message
        hindsight("pull", "--prometheus", url, *WINDOW, "--cluster", "prod")
        assert "holds cluster prod" in hindsight.error(
            "pull", "--prometheus", url, *WINDOW, "--cluster", "dev"
        )

    def test_select_gives_the_cluster_another_name(self, hindsight, url):
        hindsight("pull", "--prometheus", url, *WINDOW, "--cluster=eu", "--select=cluster=dev")
        assert hindsight.query("SELECT cluster, count(*) FROM usage GROUP BY ALL") == [("eu", 20)]
