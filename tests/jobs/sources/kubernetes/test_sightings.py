"""The time for which a listed pod or node holds. Times are seconds after midnight."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.sources.kubernetes.objects import store_objects
from hindsight.jobs.warehouse.database import open_warehouse
from hindsight.jobs.warehouse.stretches import settle
from support.kubernetes_objects import (
    T0,
    at,
    node,
    owned_by,
    pod,
    pod_metrics,
    save,
    terminated,
    thing,
)
from support.prometheus import START, series

SPAN = f"epoch(start_time) - {T0.timestamp()}, epoch(end_time) - {T0.timestamp()}"


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    database = DatabaseSettings(tmp_path_factory.mktemp("sightings") / "hindsight.duckdb")
    with open_warehouse(database, "create") as opened:
        yield opened


@pytest.fixture
def history(warehouse):
    """Call it with (time or None, objects) for each import, for the stretches that result."""

    def stretches(*imports, table="pods", columns="pod"):
        warehouse.connection.execute("DELETE FROM _store.sightings; DELETE FROM _store.listings")
        for seconds, items in imports:
            seen_at = None if seconds is None else T0 + timedelta(seconds=seconds)
            store_objects(warehouse, items, source="import", seen_at=seen_at)
        settle(warehouse)
        query = f"SELECT {columns}, {SPAN} FROM {table} ORDER BY 1, start_time"
        return warehouse.connection.execute(query).fetchall()

    return stretches


CLIPPED = "pod, start_clipped, end_clipped"


def test_sightings_far_apart_count_for_a_minute_each_however_old_the_pod(history):
    assert history((0, [pod("a")]), (3600, [pod("a")]), columns=CLIPPED) == [
        ("a", True, True, 0, 60),
        ("a", True, True, 3600, 3660),
    ]


def test_close_sightings_make_one_stretch_with_exact_times_inside(history):
    done = terminated(200) | {"phase": "Succeeded"}
    leaving = pod("leaves", metadata={"deletionTimestamp": at(25)})
    later = [pod("stays"), pod("new", bound=130), pod("job", status=done)]
    later += [pod("brief", bound=150, status=done)]
    assert history(
        (0, [pod("stays"), pod("goes"), pod("job"), leaving]), (300, later), columns=CLIPPED
    ) == [
        ("brief", False, False, 150, 200),
        ("goes", True, False, 0, 300),
        ("job", True, False, 0, 200),
        ("leaves", True, False, 0, 25),
        ("new", False, True, 130, 360),
        ("stays", True, True, 0, 360),
    ]


def test_a_pod_that_had_finished_holds_nothing(history):
    evicted = pod("b", status={"phase": "Failed"})
    items = [pod("a", status=terminated(-5) | {"phase": "Succeeded"}), evicted]
    assert history((0, items), (60, items)) == []


def test_binding_resizing_and_a_reused_name_each_start_a_stretch(history):
    imports = [
        (0, [pod("a", node=None)]),
        (60, [pod("a", bound=20)]),
        (120, [pod("a", bound=20, metadata={"labels": {"new": "label"}})]),
        (180, [pod("a", bound=20, cpu="1")]),
        (240, [pod("a", bound=230, cpu="1", metadata={"uid": "second"})]),
    ]
    assert history(*imports, columns="pod, uid, node, cpu_request_cores") == [
        ("a", "a", None, 0.5, 0, 20),
        ("a", "a", "n1", 0.5, 20, 180),
        ("a", "a", "n1", 1, 180, 230),
        ("a", "second", "n1", 1, 230, 300),
    ]
    assert history(*imports, table="containers", columns="pod, cpu_request_cores") == [
        ("a", 0.5, 0, 180),
        ("a", 1, 180, 230),
        ("a", 1, 230, 300),
    ]


def test_nodes_come_are_cordoned_and_go(history):
    assert history(
        (0, [node()]),
        (60, [node(heartbeat=50), node("n2", created=45)]),
        (120, [node(spec={"unschedulable": True}), node("n2", created=45)]),
        (180, [node("n2", created=45)]),
        table="nodes",
        columns="node, cordoned, end_clipped",
    ) == [
        ("n1", False, False, 0, 120),
        ("n1", True, False, 120, 180),
        ("n2", False, True, 45, 240),
    ]


def test_a_list_of_one_namespace_ends_no_pod_of_another(history):
    other = pod("b", metadata={"namespace": "other"})
    assert history((0, [pod("a")]), (10, [other])) == [("a", 0, 60), ("b", 10, 70)]


@settings(
    max_examples=3,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(st.sampled_from(["1", "2", None]), min_size=4, max_size=4),
    st.permutations([0, 1, 2, 3, 1]),
)
def test_the_order_and_repeats_of_imports_do_not_matter(history, sizes, order):
    imports = [(60 * i, [pod("z"), *([pod("a", cpu=sizes[i])] if sizes[i] else [])]) for i in order]
    by_minute = [None] * 4
    *of_a, of_z = history(*imports, columns="pod, cpu_request_cores::INTEGER::VARCHAR")
    for _, size, start, end in of_a:
        by_minute[int(start // 60) : int(end // 60)] = [size] * int((end - start) // 60)
    assert by_minute == sizes
    assert len(of_a) == sum(1 for i, size in enumerate(sizes) if size and sizes[:i][-1:] != [size])
    assert of_z[2:] == (0, 240)


@pytest.mark.parametrize("step", [1, -1])
def test_files_without_a_time_line_up_at_the_latest_time_inside_any(history, step):
    other = pod("b", bound=-9000, metadata={"namespace": "other", "deletionTimestamp": at(9999)})
    files = [[node(heartbeat=100)], [pod("a")], [other], [pod("a")], [pod_metrics("a", at(130))]]
    imports = [(None, items) for items in files[::step]]
    assert history(*imports) == [("a", 130, 190), ("b", 130, 190)]
    assert history(*imports, table="nodes", columns="node") == [("n1", 130, 190)]


def test_dumps_of_different_days_stay_apart_even_in_one_import(hindsight):
    day = 86400
    hindsight(
        "import",
        "manifests",
        save("nodes-1.json", node(heartbeat=0)),
        save("nodes-2.json", node(heartbeat=day)),
        save("pods-1.json", pod("kept"), pod("old", bound=-60)),
        save("pods-2.json", pod("kept"), pod("new", bound=day - 60)),
    )
    assert hindsight.query(f"SELECT pod, {SPAN} FROM pods ORDER BY 2, 1") == [
        ("kept", 0, 60),
        ("old", 0, 60),
        ("kept", day, day + 60),
        ("new", day, day + 60),
    ]


def test_the_clock_is_the_last_resort_and_is_owned_up_to(hindsight):
    timeless = save("node.json", thing("v1", "Node", "n1", None, status={"capacity": {"cpu": 4}}))
    assert (
        "which is now. Give the true time with --at."
        in hindsight("import", "manifests", timeless).stderr
    )
    started = hindsight.value("SELECT epoch(start_time) FROM nodes")
    assert abs(started - datetime.now(UTC).timestamp()) < 600
    hindsight("import", "manifests", save("pods.json", pod("a", bound=7)))
    assert hindsight.query(f"SELECT {SPAN} FROM nodes") == [(7, 67)]


def test_what_was_seen_fills_in_the_pulled_history_of_what_still_lives(hindsight, prometheus):
    def state(metric, value=1, **labels):
        return series(metric, value, end=600, **labels)

    pulled = [state("kube_node_info", node="n1")]
    pulled += [state("kube_node_status_allocatable", 4, node="n1", resource="cpu", unit="core")]
    for name, uid in (("a", "a"), ("b", "an-earlier-b")):
        names = {"namespace": "shop", "pod": name, "uid": uid}
        pulled += [
            state("kube_pod_info", node="n1", **names),
            state("kube_pod_status_phase", phase="Running", **names),
            state("container_memory_working_set_bytes", 4096, container="app", **names),
            state("container_cpu_usage_seconds_total", lambda t: t, container="app", **names),
        ]
    tags = {"labels": {"team": "sales"}} | owned_by("StatefulSet", "db")
    living = [pod(name, metadata=tags, status={"resize": "Deferred"}) for name in "ab"]
    living += [node(labels={"karpenter.sh/nodepool": "general"}), pod_metrics("a", at(555))]
    hindsight("import", "manifests", save("now.json", *living), "--at", at(570))
    hindsight("pull", "--prometheus", prometheus(pulled), "--start", START, "--end", at(600))
    # The snapshot's sample gives way to the pulled one of its minute.
    assert hindsight.query("SELECT workload, count(*) FROM usage WHERE pod = 'a' GROUP BY 1") == [
        ("db", 10)
    ]
    assert hindsight.query(
        f"SELECT pod, workload, labels ->> 'team', resize_status, {SPAN} FROM pods "
        "WHERE source = 'prometheus' ORDER BY pod"
    ) == [("a", "db", "sales", "Deferred", 0, 600), ("b", "b", None, None, 0, 600)]
    assert hindsight.query(f"SELECT source, node_group, {SPAN} FROM nodes ORDER BY 3") == [
        ("prometheus", "general", 0, 600),
        ("kubernetes", "general", 600, 630),
    ]
