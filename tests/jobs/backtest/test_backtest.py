"""One small cluster with many kinds of container, checked against SQL and against `recommend`."""

import re
import shutil
from datetime import UTC, datetime

import duckdb
import pytest

from hindsight.analysis.learning import pooled
from hindsight.jobs.advice import advice
from hindsight.jobs.backtest import backtest, history, tasks
from support.cli import Hindsight
from support.outside import ROOT

CUT = "2026-01-07T00:00:00Z"
SCORES = "reserved, slack, shortfall_share, shortfall_core_hours, changes_per_day"
REQUESTS = """SELECT method, workload, container, resource, epoch(start_time), request
    FROM backtest_requests ORDER BY ALL"""
# Synthetic: a last day that is not whole.
# app-0 has two containers, app-1 a rollout, app-2 starts late, app-3 ends early, app-4 has holes
# in its CPU, app-5 no request, and app-6 a resize. app-1 and app-7 have two pods.
USAGE = """
SELECT
    TIMESTAMPTZ '2026-01-01 00:00:00Z' + to_minutes(30 * step) AS timestamp,
    'shop' AS namespace, 'Deployment' AS workload_kind, 'app-' || app AS workload,
    format('app-{}-r{}-{}', app, if(app = 1, step // 130, 0), pod) AS pod,
    ['main', 'proxy'][container] AS container,
    if(app = 4 AND step % 3 = 0, NULL, round(
        (0.03 + app / 9) * (1.3 + sin(step * pi() / 24 + app))
        * (0.7 + hash(app, pod, step) % 600 / 1000), 3)) AS cpu_cores,
    (2 + app) * 1000000 * (100 + hash(step // 48, app) % 25 + hash(step, pod) % 9)::BIGINT
        AS memory_bytes,
    if(app = 5, NULL, if(app = 6 AND step >= 170, 2, 0.5)) AS cpu_request_cores,
    if(app = 5, NULL, 2 ** 31)::BIGINT AS memory_request_bytes
FROM range(8 * 48 + 10) AS steps(step), range(11) AS apps(app), range(2) AS pods(pod),
    range(1, 3) AS containers(container)
WHERE (pod = 0 OR app IN (1, 7)) AND (container = 1 OR app = 0)
    AND (app <> 2 OR step >= 110) AND (app <> 3 OR step < 200)
"""
# From the cut on: other use, other requests, a container gone, and new ones.
OTHER_FUTURE = f"""
WITH same AS ({USAGE})
FROM same WHERE timestamp < '{CUT}'
UNION ALL
SELECT * REPLACE (cpu_cores * 7 AS cpu_cores, memory_bytes // 3 AS memory_bytes,
    9 AS cpu_request_cores)
FROM same WHERE timestamp >= '{CUT}' AND workload <> 'app-8'
UNION ALL
SELECT * REPLACE ('aaa' AS workload, 'aaa-0' AS pod, 90 AS cpu_cores)
FROM same WHERE timestamp >= '{CUT}' AND workload = 'app-8'
UNION ALL
SELECT * REPLACE ('new' AS container) FROM same WHERE timestamp >= '{CUT}' AND workload = 'app-10'
"""
command = Hindsight()


def imported(folder, empty_database, rows):
    db, file = folder / "hindsight.duckdb", folder / "usage.parquet"
    shutil.copy(empty_database, db)
    duckdb.sql(rows).write_parquet(str(file))
    command("import", "usage", file, "--db", db)
    return db


@pytest.fixture(scope="module", autouse=True)
def trees_and_no_advice():
    """So few containers would never reach the pooled model. Advice has tests of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pooled, "_LEAST_EXPERIENCE", 40)
        patch.setattr(advice, "advise", lambda *_, **__: None)
        yield


@pytest.fixture(scope="module")
def db(tmp_path_factory, empty_database):
    db = imported(tmp_path_factory.mktemp("backtest"), empty_database, USAGE)
    command("backtest", "--db", db)
    return db


@pytest.fixture
def copy(db, tmp_path):
    return shutil.copy(db, tmp_path / "copy.duckdb")


def assert_documented_query_gives_the_scores(db):
    (query,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/backtests.md").read_text(), re.DOTALL)
    stored = command.query(f"SELECT method, resource, {SCORES} FROM backtests ORDER BY ALL", db)
    assert len(stored) == 8
    assert stored == [pytest.approx(row) for row in sorted(command.query(query, db))]


def test_the_documented_query_gives_the_scores(db):
    assert_documented_query_gives_the_scores(db)


@pytest.mark.parametrize(("every", "hours"), [("8h", 8), ("3d", 72)])
def test_other_cadences_are_scored_the_same_way(copy, every, hours):
    command("backtest", "--db", copy, "--resize-every", every, "--start", "2026-01-04T05:00:00Z")
    longest = "SELECT max(epoch(end_time - start_time)) / 3600 FROM backtest_requests"
    assert command.value(longest, copy) == hours
    assert_documented_query_gives_the_scores(copy)


def test_changing_the_future_changes_no_earlier_request(db, tmp_path, empty_database):
    other = imported(tmp_path, empty_database, OTHER_FUTURE)
    command("backtest", "--db", other)
    cut = datetime.fromisoformat(CUT).timestamp()
    ours, theirs = command.query(REQUESTS, db), command.query(REQUESTS, other)
    assert [row for row in ours if row[4] <= cut] == [row for row in theirs if row[4] <= cut]
    changed = {row[0] for row in set(ours) - set(theirs) if row[1] == "app-7"}
    assert changed == {"current", "vpa", "krr", "learned"}


def test_the_request_for_now_is_the_one_that_a_longer_back_test_scores(db, copy):
    command("backtest", "--db", copy, "--end", CUT)
    columns = "method, workload, container, resource, request"
    now = f"SELECT {columns} FROM backtest_containers WHERE request IS NOT NULL ORDER BY ALL"
    then = f"SELECT {columns} FROM backtest_requests WHERE start_time = '{CUT}' ORDER BY ALL"
    assert command.query(now, copy) == command.query(then, db) != []


def test_small_batches_that_part_a_containers_pods_give_the_same_results(db, copy, monkeypatch):
    monkeypatch.setattr(history, "BATCH_SAMPLES", 400)
    pods_of_app_7 = []

    def study(piece):
        if piece.places.tolist() == [9]:  # After app-0 twice, app-1, app-10 and app-2 to app-6.
            pods_of_app_7.append(len(set(piece.samples.series)))
        return tasks.study(piece)

    monkeypatch.setattr(backtest, "study", study)
    command("backtest", "--db", copy)
    assert pods_of_app_7 == [1, 1, 1, 1]  # Each pod and resource by itself.
    assert command.query(REQUESTS, copy) == command.query(REQUESTS, db)
    for table in ("backtests", "backtest_vpa_curve", "backtest_profiles"):
        rows = f"SELECT {SCORES}, samples, container_days FROM {table}"
        assert command.query(rows, copy) == [pytest.approx(r) for r in command.query(rows, db)]


def test_vpa_is_recommend_at_each_moment(db, copy):
    for day in (4, 8):
        moment = datetime(2026, 1, day, tzinfo=UTC)
        rows = command.rows("recommend", "--db", copy, "--end", moment.isoformat())
        targets = {(r["workload"], r["container"], r["resource"]): r["target"] for r in rows}
        ours = {
            row[1:4]: row[5]
            for row in command.query(REQUESTS, db)
            if (row[0], row[4]) == ("vpa", moment.timestamp())
        }
        assert ours == {key: t for key, t in targets.items() if day > 4 or key[0] != "app-2"}


def test_krr_is_the_highest_p95_of_a_pod_and_the_peak_plus_15_percent(db):
    rows = command.query(
        """SELECT request, if(resource = 'cpu', ceil(round(max(p95) * 1000, 6)),
            ceil(max(peak) * 1.15 / 2**20) * 2**20)
        FROM (
            SELECT workload, container, resource, start_time, request, pod,
                quantile_cont(cpu_cores, 0.95) AS p95, max(memory_bytes) AS peak
            FROM backtest_requests JOIN usage USING (workload, container)
            WHERE method = 'krr' AND timestamp < start_time GROUP BY ALL)
        GROUP BY workload, container, resource, start_time, request""",
        db,
    )
    assert len(rows) > 100
    assert [row for row in rows if row[0] != row[1]] == []


def test_methods_share_their_stretches_but_current_has_none_without_a_request(db):
    rows = command.query(
        """SELECT DISTINCT workload = 'app-5', list(method ORDER BY method) FROM backtest_requests
        GROUP BY workload, container, resource, start_time, end_time ORDER BY ALL""",
        db,
    )
    assert rows == [
        (False, ["current", "krr", "learned", "vpa"]),
        (True, ["krr", "learned", "vpa"]),
    ]
    unknown = """SELECT DISTINCT request, reserved, reason FROM backtest_containers
        WHERE method = 'current' AND workload = 'app-5'"""
    assert command.query(unknown, db) == [(None, None, "No request is set or known.")]
    reason = "SELECT reason FROM backtests WHERE method = 'current' AND resource = 'cpu'"
    assert "known for only" in command.value(reason, db)


def test_a_late_container_waits_for_its_warm_up_and_current_follows_a_resize(db):
    first = "SELECT day(min(start_time)) FROM backtest_requests WHERE workload = 'app-2'"
    assert command.value(first, db) == 5  # Its first sample is on the 3rd, at 07:00.
    sizes = """SELECT list(request ORDER BY start_time) FROM backtest_requests
        WHERE (method, workload, resource) = ('current', 'app-6', 'cpu')"""
    assert command.value(sizes, db) == [500] * 3 + [2000] * 5  # Resized on the 4th, at 13:00.


def test_profiles_are_ordered_and_balanced_is_the_method_that_won(db):
    disordered = """SELECT count(*) FROM (
        SELECT list(request ORDER BY place) AS sizes, list(-shortfall_share ORDER BY place) AS risks
        FROM backtest_profiles,
            (SELECT list_position(['economy', 'balanced', 'safe'], profile) AS place)
        GROUP BY workload, container, resource)
        WHERE sizes <> list_sort(sizes) OR risks <> list_sort(risks)"""
    assert command.value(disordered, db) == 0
    columns = f"method, workload, container, resource, request, {SCORES}"
    balanced = f"SELECT {columns} FROM backtest_profiles WHERE profile = 'balanced' ORDER BY ALL"
    winners = f"""SELECT {columns} FROM backtest_containers WHERE (method, resource) IN (
        SELECT if(offered, 'learned', 'vpa'), resource FROM backtests WHERE method = 'learned')
        ORDER BY ALL"""
    assert command.query(balanced, db) == command.query(winners, db) != []


def test_other_flags_give_the_scores_that_the_curve_promised(db, copy):
    flags = (
        "--target-cpu-percentile={:g} --target-memory-percentile={:g} "
        "--recommendation-margin-fraction={:g}"
    )
    printed = command("backtest", "--db", copy, *flags.format(0.5, 0.5, 0.5).split()).stdout
    curve = f"SELECT resource, {SCORES} FROM backtest_vpa_curve WHERE {{}} ORDER BY ALL"
    vpa = f"SELECT resource, {SCORES} FROM backtests WHERE method = 'vpa' ORDER BY ALL"
    promised = command.query(curve.format("percentile = 0.5 AND margin = 0.5"), db)
    assert promised == command.query(vpa, copy) == command.query(curve.format("in_force"), copy)

    best = (
        "SELECT percentile, margin, in_force FROM backtest_vpa_curve WHERE best ORDER BY resource"
    )
    (cpu, margin, in_force), (memory, _, _) = command.query(best, copy)
    assert not in_force
    assert flags.format(cpu, memory, margin) in printed
    assert re.search(r"^memory +vpa .* GiB-hours +100.0%", printed, re.MULTILINE)


def test_scores_by_hand_with_no_requests_and_no_memory(hindsight):
    # 70m for a day, so KRR sets 70m and VPA 81m x 1.15. The next day has 70m, 70m, 70m and 1 core.
    lines = [
        f"2026-01-0{1 + step // 4}T{step % 4 * 6:02}:00:00Z,a,Deployment,w,w-1,c,{cores},"
        for step, cores in enumerate([0.07] * 7 + [1])
    ]
    header = "timestamp,namespace,workload_kind,workload,pod,container,cpu_cores,memory_bytes"
    hindsight.load("usage", "\n".join([header, *lines]))
    rows = {(row["method"], row["resource"]): row for row in hindsight.rows("backtest")}
    krr = [rows["krr", "cpu"][name] for name in SCORES.split(", ")]
    assert krr == pytest.approx([0.07 * 24, 0, 0.25, 0.93 * 6, 0])
    assert rows["vpa", "cpu"]["reserved"] == pytest.approx(0.093 * 24)
    assert rows["current", "cpu"]["reserved"] is rows["vpa", "memory"]["reserved"] is None
    assert rows["current", "cpu"]["reason"] == "No request is set or known."
    assert "No container has memory samples" in rows["learned", "memory"]["reason"]
    assert rows["learned", "cpu"]["offered"] is False

    assert "set at 2026-01-03 00:00 UTC" in hindsight.error("backtest", "--warm-up", "25h")
    assert "whole number of days" in hindsight.error("backtest", "--resize-every", "5h")
