"""Gaps, pulls in pieces and sparse exporters, through a real Prometheus."""

import pytest

from support.state_series import (
    GIB,
    HOUR,
    SPAN,
    WHEN,
    Exported,
    Node,
    Pod,
    Pulled,
    served,
    steps,
    without,
)

DAY = 24 * HOUR
GAP = (2 * HOUR, 8 * HOUR)
CLIPPED = f"{SPAN}, start_clipped, end_clipped"
VPA = "kube_customresource_verticalpodautoscaler_status_recommendation_containerrecommendations_"
TABLES = ("pods", "containers", "nodes", "ooms", "restarts", "live_recommendations")

# Scraped at 25 s past the minute for ten hours, with a gap of six.
TEN_HOURS = {"start": 25, "end": 10 * HOUR}
INTERRUPTED = [
    *Node("steady", **TEN_HOURS).sized().add("spec_taint", key="a", effect="NoSchedule"),
    *Node("lost", start=25, end=5 * HOUR).sized(),
    *Pod("steady", **TEN_HOURS).running().restarts(2).last_reason(1),
    *Pod("no-uid", uid="", **TEN_HOURS).running(),
    *Node("returned", start=25, end=HOUR + 540).sized(),
    *Node("returned", start=HOUR + 1225, end=10 * HOUR).sized(),
    *Pod("resized", **TEN_HOURS).running(cpu=steps(0, 1, 5 * HOUR, 2)),
    *Pod("killed", **TEN_HOURS)
    .restarts(steps(0, 0, HOUR, 1, 5 * HOUR, 30))
    .last_reason(steps(HOUR, 1)),
    *Pod("replaced", uid="a", start=25, end=5 * HOUR).running(),
    *Pod("replaced", uid="b", start=5 * HOUR + 25, end=10 * HOUR).running(),
    *Pod("dated", start=5 * HOUR + 25, end=10 * HOUR).running().times(created=5 * HOUR),
    *Exported(VPA, namespace="steady", target_name="web", container="app", **TEN_HOURS).add(
        "target", 0.25, resource="cpu"
    ),
]

# These come from other exporters, which ran on through the gap.
UNINTERRUPTED = [
    *Pod("scheduled", uid="", job="scheduler", **TEN_HOURS).add("resource_request", resource="cpu"),
    *Exported(VPA, namespace="apart", target_name="web", container="app", **TEN_HOURS).add(
        "target", 0.25, resource="cpu"
    ),
]

# Each on a day of its own, since what is missing is judged across a whole database.
ONLY_REQUESTS = Pod("sparse", uid="", start=DAY, end=DAY + HOUR).requests(cpu=0.5, memory=GIB)
ONLY_OWNERS = Pod("sparse", uid="", start=2 * DAY, end=2 * DAY + HOUR).info().owner("Job", "once")
LATER = {"start": 3 * DAY + 2 * HOUR, "end": 3 * DAY + 3 * HOUR}
TWO_CLUSTERS = [
    *Pod("data", "db-0", uid="a", env="prod", **LATER).running(cpu=8),
    *Pod("data", "db-0", uid="b", env="dev", **LATER).running(cpu=1),
]
ONLY_RESTARTS = Pod("sparse", uid="", start=3 * DAY, end=3 * DAY + HOUR).restarts(0)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    cases = [*without(INTERRUPTED, *GAP), *UNINTERRUPTED]
    cases += [*ONLY_REQUESTS, *ONLY_OWNERS, *ONLY_RESTARTS, *TWO_CLUSTERS]
    with served(cases, tmp_path_factory.mktemp("history"), end=4 * DAY) as server:
        yield server.url


@pytest.fixture(scope="module")
def whole(url, tmp_path_factory):
    return Pulled(url, tmp_path_factory.mktemp("whole") / "db").pull(0, 10 * HOUR)


@pytest.fixture
def fresh(url, tmp_path):
    return Pulled(url, tmp_path / "db")


def test_a_gap_is_no_churn(whole):
    assert whole.query(f"SELECT {CLIPPED} FROM nodes WHERE node = 'steady'") == [
        (0, 10 * HOUR, True, True)
    ]
    for namespace in ("steady", "no-uid"):
        assert whole.rows("pods", namespace, CLIPPED) == [(0, 10 * HOUR, True, True)]


def test_other_exporters_do_not_hide_a_gap(whole):
    assert whole.query(f"SELECT {SPAN} FROM coverage WHERE status = 'gap'") == [GAP]


def test_what_came_or_went_during_a_gap_is_clipped_to_its_edges(whole):
    assert whole.query(f"SELECT {CLIPPED} FROM nodes WHERE node = 'lost'") == [
        (0, GAP[0], True, True)
    ]
    assert whole.rows("pods", "replaced", f"uid, {CLIPPED}") == [
        ("a", 0, GAP[0], True, True),
        ("b", GAP[1], 10 * HOUR, True, True),
    ]


def test_a_creation_time_within_a_gap_is_a_real_start(whole):
    assert whole.rows("pods", "dated", CLIPPED) == [(5 * HOUR, 10 * HOUR, False, True)]


def test_a_size_holds_through_a_gap_until_another_is_seen(whole):
    assert whole.rows("pods", "resized", f"{SPAN}, cpu_request_cores") == [
        (0, GAP[1] + 25, 1),
        (GAP[1] + 25, 10 * HOUR, 2),
    ]


def test_a_flag_that_returns_after_a_gap_is_no_new_kill(whole):
    assert whole.rows("ooms", "steady", WHEN) == []


def test_of_the_restarts_during_a_gap_only_the_last_is_known_to_be_a_kill(whole):
    assert whole.rows("restarts", "killed", f"{WHEN}, restarts") == [
        (HOUR + 25, 1),
        (GAP[1] + 25, 29),
    ]
    assert whole.rows("ooms", "killed", WHEN) == [(HOUR + 25,), (GAP[1] + 25,)]


def test_the_documented_custom_resource_names_are_read_by_default(whole):
    assert whole.rows("live_recommendations", "steady", "workload, target") == [("web", 250)]


def test_nothing_is_bridged_across_time_that_was_not_pulled(fresh):
    fresh.pull(600, 1200).pull(1800, 2400)
    assert fresh.rows("pods", "steady", CLIPPED) == [
        (600, 1200, True, True),
        (1800, 2400, True, True),
    ]


def test_an_absence_just_after_unpulled_time_is_still_seen(fresh):
    fresh.pull(0, 600).pull(HOUR + 600, 2 * HOUR)
    assert fresh.query(f"SELECT {SPAN} FROM nodes WHERE node = 'returned' ORDER BY ALL") == [
        (0, 600),
        (HOUR + 1225, 2 * HOUR),
    ]


def test_pulls_in_pieces_end_with_the_rows_of_one_pull(whole, fresh):
    fresh.pull(6 * HOUR, 10 * HOUR).pull(0, HOUR).pull(1800, 9 * HOUR)
    for table in (*TABLES, "_store.state_runs"):
        everything = f"SELECT row::VARCHAR FROM {table} AS row ORDER BY ALL"
        assert fresh.query(everything) == whole.query(everything) != []


def test_pruning_leaves_the_rows_of_a_shorter_pull(fresh):
    fresh.pull(0, 9 * HOUR).pull(9 * HOUR, 10 * HOUR, "--keep", "1h")
    assert fresh.rows("pods", "steady", CLIPPED) == [(9 * HOUR, 10 * HOUR, True, True)]
    assert fresh.rows("live_recommendations", "steady", SPAN) == [(9 * HOUR, 10 * HOUR)]
    assert fresh.query("SELECT * FROM restarts") == []
    assert fresh.query("SELECT * FROM _store.state_series WHERE name = 'lost'") == []


def test_requests_alone_are_enough_for_a_pod(fresh):
    fresh.pull(DAY, DAY + HOUR)
    columns = f"{SPAN}, node, cpu_request_cores, memory_request_bytes, workload_guessed"
    assert fresh.rows("pods", "sparse", columns) == [(DAY, DAY + HOUR, "n1", 0.5, GIB, True)]
    for metric in ("kube_pod_owner", "kube_pod_status_phase", "kube_node_status_allocatable"):
        assert f"{metric} is missing" in fresh.warnings
    assert "kube_pod_info" not in fresh.warnings
    assert "--metric-labels-allowlist=pods=[" in fresh.warnings


def test_without_the_request_metric_requests_are_unknown_and_not_zero(fresh):
    fresh.pull(2 * DAY, 2 * DAY + HOUR)
    columns = "workload, node, cpu_request_cores, memory_request_bytes, gpu_request"
    assert fresh.rows("pods", "sparse", columns) == [("once", "n1", None, None, None)]
    assert "kube_pod_container_resource_requests is missing" in fresh.warnings
    assert "kube_job_owner is missing" in fresh.warnings


def test_pods_whose_node_is_not_exported_are_warned_of(fresh):
    fresh.pull(3 * DAY, 3 * DAY + HOUR)
    assert fresh.rows("pods", "sparse", "node") == [(None,)]
    assert "kube_pod_info is missing" in fresh.warnings


def test_clusters_that_an_unknown_label_tells_apart_are_noticed(whole, fresh):
    assert "Several clusters" not in whole.warnings  # Where pods follow each other in a name.
    assert "for 1 name such as data/db-0" in fresh.pull(*LATER.values()).warnings


def test_a_vpa_prefix_that_is_no_metric_name_is_refused(hindsight, url):
    message = hindsight.error("pull", "--prometheus", url, "--vpa-metric-prefix", 'a"}')
    assert "--vpa-metric-prefix" in message
