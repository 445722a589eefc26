"""One synthetic fortnight with a workload for each rule, through `hindsight backtest`."""

import shutil
from pathlib import Path

import duckdb
import pytest

from hindsight.analysis.units import parse_instant
from hindsight.jobs.advice.advice import advise
from hindsight.jobs.advice.settings import AdviceSettings
from hindsight.jobs.settings import DatabaseSettings, WindowSettings
from hindsight.jobs.team_settings import TeamSettings
from hindsight.jobs.warehouse.database import open_warehouse
from hindsight.jobs.warehouse.runs import recorded_run
from hindsight.jobs.warehouse.windows import analysis_window
from hindsight.jobs.waste.price_settings import PriceSettings
from support.cli import Hindsight

MIB = 1 << 20
PRICES = ("--cpu-price", 0.04, "--memory-price", 0.005)

# Cores and MiB as SQL over m (minutes from a Monday), and which minutes have a sample.
SHAPES = {
    "steady": ("0.2 + 0.01 * noise", "400", "true"),
    "daily": ("0.5 + 0.3 * sin(m * 2 * pi() / 1440)", "400", "true"),
    "weekly": ("if(m // 1440 % 7 < 5, 1, 0.2)", "400", "true"),
    "bursty": ("if(noise > 0.98, 1.5, 0.1)", "400", "true"),
    "leaking": ("0.2", "200 + m % 1000", "true"),
    "growing": ("0.2", "400 + m / 50 + 20 * noise", "true"),
    "starting": ("if(m % 4320 < 10, 1.8, 0.1)", "400", "true"),
    "stepped": ("if(m < 11000, 0.2, 1)", "400", "true"),
    "idle": ("0.001", "30", "true"),
    "spiked": ("0.2", "if(m = 100, 1501, 400)", "true"),
    "killed": ("0.2", "400", "true"),
    "scaled": ("0.2", "400", "true"),
    "keda": ("0.2", "400", "true"),
    "meshed": ("0.2", "400", "true"),
    "throttled": ("0.2", "400", "true"),
    "cached": ("0.2", "1990", "true"),
    "bare": ("0.2", "400", "true"),
    "cpuless": ("NULL", "400", "true"),
    "memoryless": ("0", "NULL", "true"),
    "lone": ("0.2", "400", "true"),
    "young": ("0.2", "400", "m >= 20100"),
    "retired": ("0.2", "400", "m < 7200"),
    "drifting": ("0.2 + if(m >= 17280, 0.02, 0)", "400", "true"),
}
MANIFESTS = """
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {namespace: shop, name: scaled}
spec:
  scaleTargetRef: {kind: Deployment, name: scaled}
  metrics:
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 40}}}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {namespace: shop, name: keda-hpa-keda}
spec: {scaleTargetRef: {kind: Deployment, name: keda}, targetCPUUtilizationPercentage: 40}
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {namespace: shop, name: growing}
spec:
  targetRef: {kind: Deployment, name: growing}
  resourcePolicy: {containerPolicies: [{containerName: "*", minAllowed: {cpu: 700m}}]}
---
apiVersion: v1
kind: LimitRange
metadata: {namespace: shop, name: floor}
spec: {limits: [{type: Container, min: {memory: 100Mi}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: steady}
spec: {template: {spec: {containers: [{name: app, resources: {limits: {cpu: 4, memory: 3Gi}}}]}}}
"""


def write_usage(path, names=SHAPES):
    selects = [
        f"""SELECT TIMESTAMPTZ '2026-01-05 00:00Z' + to_minutes(m) AS timestamp,
            'shop' AS namespace, 'Deployment' AS workload_kind, '{name}' AS workload, container,
            '{name}-' || {"m // 4320" if name == "starting" else "'a'"} AS pod,
            ({cpu})::DOUBLE AS cpu_cores, (({memory}) * {MIB})::BIGINT AS memory_bytes,
            {"NULL" if name in ("bare", "lone") else 2}::DOUBLE AS cpu_request_cores,
            {"NULL" if name in ("bare", "lone") else 2048 * MIB}::BIGINT AS memory_request_bytes
        FROM (SELECT range AS m, hash(range) % 1000 / 1000 AS noise FROM range(0, 20160, 10)),
            unnest({["app", "proxy"] if name == "meshed" else ["app"]}) AS names (container)
        WHERE {when}"""
        for name, (cpu, memory, when) in SHAPES.items()
        if name in names
    ]
    duckdb.sql(" UNION ALL ".join(selects)).write_parquet(str(path))


def written(table, text):
    path = Path(f"{table}.csv")
    path.write_text("".join(line.strip() + "\n" for line in text.splitlines()))
    return path


def requests_of(db, method, workload, resource):
    return Hindsight().value(
        f"""SELECT list(request ORDER BY start_time) FROM backtest_requests
        WHERE (method, workload, resource) = ('{method}', '{workload}', '{resource}')""",
        db,
    )


def advice_of(db, table="advice"):
    with duckdb.connect(str(db), read_only=True) as connection:
        rows = connection.sql(f"FROM {table}").to_arrow_table().to_pylist()
    return {row["workload"] + "/proxy" * (row.get("container") == "proxy"): row for row in rows}


@pytest.fixture(scope="module")
def database(tmp_path_factory, empty_database):
    folder, hindsight = tmp_path_factory.mktemp("advice"), Hindsight()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        shutil.copy(empty_database, "hindsight.duckdb")
        write_usage("usage.parquet")
        Path("manifests.yaml").write_text(MANIFESTS)
        files = {"usage": Path("usage.parquet"), "manifests": Path("manifests.yaml")}
        files["ooms"] = written(
            "ooms",
            f"""timestamp,namespace,pod,container,memory_request_bytes
            2026-01-06T00:00:00Z,shop,killed-a,app,{2048 * MIB}
            2026-01-18T23:00:00Z,shop,stillborn-0,app,{128 * MIB}""",
        )
        files["containers"] = written(
            "containers",
            f"""namespace,pod,container,role,start_time,cpu_request_cores,memory_request_bytes,cpu_limit_cores,memory_limit_bytes
            shop,meshed-a,proxy,sidecar,2026-01-05,1,{1024 * MIB},,
            shop,meshed-a,migrate,init,2026-01-05,0.1,{64 * MIB},,
            shop,throttled-a,app,app,2026-01-05,0.5,{2048 * MIB},1,
            shop,cached-a,app,app,2026-01-05,2,{2048 * MIB},,{2048 * MIB}""",
        )
        files["pods"] = written(
            "pods",
            f"""namespace,workload_kind,workload,pod,start_time,cpu_request_cores,memory_request_bytes
            shop,Deployment,lone,lone-a,2026-01-05,3,{1024 * MIB}""",
        )
        hindsight.load_files(files)
        with duckdb.connect("hindsight.duckdb") as connection:  # Only `pull` fills this table.
            connection.execute(
                f"""INSERT INTO _store.health
                SELECT series_id, first_us // 60000000, if(pod = 'cached-a', 300, 400) * {MIB},
                    1000, if(pod = 'cached-a', 0, 400), 0
                FROM _store.series WHERE pod IN ('cached-a', 'throttled-a')"""
            )
        hindsight("backtest", *PRICES)
    return folder / "hindsight.duckdb"


@pytest.fixture(scope="module")
def advice(database):
    return advice_of(database)


@pytest.fixture
def own_copy(hindsight, database):
    return shutil.copy(database, "hindsight.duckdb")


def test_an_oversized_container_shrinks_and_keeps_its_limits(advice):
    row = advice["steady"]
    assert (row["status"], row["current_cpu_request_cores"]) == ("change", 2)
    assert 0.2 < row["cpu_request_cores"] <= 0.3
    assert row["cpu_request"] == f"{row['cpu_request_cores'] * 1000:.0f}m"
    assert 400 * MIB <= row["memory_request_bytes"] <= 512 * MIB
    assert (row["cpu_limit"], row["memory_limit"]) == ("4", "3Gi")
    assert row["cautions"] == "Its samples are 10m apart, which hides short peaks."


def test_the_saving_is_priced_for_a_month(advice):
    row = advice["steady"]
    cores, gibibytes = 2 - row["cpu_request_cores"], 2 - row["memory_request_bytes"] / 2**30
    assert row["cpu_saving_cores"] == pytest.approx(cores)
    assert row["saving_per_month"] == pytest.approx(730 * (0.04 * cores + 0.005 * gibibytes))


def test_the_method_and_risk_are_the_back_tests(hindsight, database, advice):
    offered = dict(
        hindsight.query(
            "SELECT resource, offered FROM backtests WHERE method = 'learned'", database
        )
    )
    row = advice["daily"]
    for resource, won in offered.items():
        assert row[f"{resource}_method"] == ("learned" if won else "vpa")
    assert row["cpu_shortfall_share"] == hindsight.value(
        "SELECT shortfall_share FROM backtest_profiles "
        "WHERE (profile, workload, resource) = ('balanced', 'daily', 'cpu')",
        database,
    )
    assert f"CPU requests of {row['cpu_method']} (balanced)" in row["risk"]


def test_the_share_above_the_advice_can_be_counted_in_sql(hindsight, database, advice):
    row = advice["bursty"]
    counted = hindsight.value(
        f"SELECT avg((cpu_cores > {row['cpu_request_cores']})::INT) FROM usage "
        "WHERE workload = 'bursty'",
        database,
    )
    assert row["cpu_above_advice_share"] == pytest.approx(counted)


def test_advice_made_on_a_quiet_sunday_covers_monday(advice):
    assert advice["weekly"]["cpu_request_cores"] >= 1


def test_a_peak_that_vpa_has_forgotten_is_still_covered(advice):
    assert advice["spiked"]["memory_request_bytes"] >= 1501 * MIB


def test_memory_grows_after_a_kill_even_with_no_sample(advice):
    killed, stillborn = advice["killed"], advice["stillborn"]
    assert (killed["memory_request"], killed["memory_reason"]) == ("2560Mi", "oom")
    assert "OOM-killed 1 time" in killed["cautions"]
    assert (stillborn["memory_request"], stillborn["cpu_request"]) == ("240Mi", None)


def test_an_hpa_keeps_its_scaling_point(advice):
    scaled, keda = advice["scaled"], advice["keda"]
    assert (scaled["cpu_request"], scaled["hpa_cpu_target_percent"]) == ("1", 80)
    assert "from 40% to 80%" in scaled["cautions"]
    assert (keda["cpu_request"], keda["cpu_saving_cores"]) == ("2", 0)


def test_throttling_and_page_cache_are_heeded(advice):
    throttled, cached = advice["throttled"], advice["cached"]
    assert (throttled["cpu_request"], throttled["cpu_limit"]) == ("500m", "1500m")
    assert "throttled in 40%" in throttled["cautions"]
    assert (cached["memory_request"], cached["memory_limit"]) == ("2Gi", "2Gi")
    assert "page cache" in cached["cautions"]


def test_a_limit_range_is_a_floor(advice):
    assert advice["idle"]["memory_request_bytes"] >= 100 * MIB


def test_a_native_sidecar_is_sized_and_said_to_be_untested(hindsight, database, advice):
    row = advice["meshed/proxy"]
    assert (row["role"], row["method"], row["memory_request"]) == ("sidecar", "krr", "480Mi")
    assert row["cpu_request"] == "200m"
    assert row["cpu_shortfall_share"] is None
    assert "not back-tested" in row["risk"]
    assert not hindsight.query("FROM advice WHERE container = 'migrate'", database)


def test_an_unknown_request_gets_advice_and_no_saving(advice):
    row = advice["bare"]
    assert row["memory_request_bytes"] >= 400 * MIB
    assert (row["status"], row["cpu_saving_cores"], row["saving_per_month"]) == (
        "change",
        None,
        None,
    )


def test_a_pods_request_is_that_of_its_only_container(database, advice):
    assert advice["lone"]["current_cpu_request_cores"] == 3
    assert requests_of(database, "current", "lone", "cpu") == [3000] * 13


def test_learned_saves_nothing_by_ignoring_a_kill_or_a_min_allowed(database):
    # The kill is at the first moment, so the second is the first to know of it.
    learned, vpa = (requests_of(database, name, "killed", "memory") for name in ("learned", "vpa"))
    assert learned[0] < 500 * MIB
    assert learned[1] == vpa[1] > 2048 * MIB
    assert learned[-1] < vpa[-1]
    assert set(requests_of(database, "learned", "growing", "cpu")) == {700}


def test_each_resource_is_advised_apart(advice):
    cpuless, memoryless = advice["cpuless"], advice["memoryless"]
    assert (cpuless["cpu_request"], cpuless["cpu_reason"]) == (None, "not-enough-data")
    assert cpuless["memory_request_bytes"] >= 400 * MIB
    assert memoryless["memory_request"] is None
    assert "not enough data for memory: no samples" in memoryless["cautions"]


def test_young_and_ended_containers_get_no_figures(advice):
    assert (advice["young"]["status"], advice["retired"]["status"]) == ("not enough data", "ended")
    assert "6 samples over 1h" in advice["young"]["cautions"]
    for name in ("young", "retired"):
        assert advice[name]["cpu_request"] is advice[name]["memory_request_bytes"] is None


def test_each_pattern_is_named_and_only_the_idle_may_go(database):
    rows = advice_of(database, "workload_patterns")
    expected = {name: name for name in ("steady", "daily", "weekly", "bursty", "idle")} | {
        "leaking": "growing or leaking",
        "growing": "growing or leaking",
        "starting": "start-up spike",
        "drifting": "steady",
        "stepped": "steady",
        "young": "not enough data",
    }
    assert {name: rows[name]["pattern"] for name in expected} == expected
    assert "moved from 200m to 1000m" in rows["stepped"]["evidence"]
    assert [name for name, row in rows.items() if row["removal_candidate"]] == [
        "idle",
        "memoryless",
    ]
    assert rows["idle"]["cost_per_month"] == pytest.approx(730 * (2 * 0.04 + 2 * 0.005))


def test_a_workloads_profile_beats_its_namespaces(hindsight, own_copy, advice):
    rules = ("shop/daily=safe", "sh*=economy", "shpo=safe")
    result = hindsight("backtest", "--at=2026-01-12", *(f"--profile-for={rule}" for rule in rules))
    assert "The back-test stops at 2026-01-12" in result.stderr
    rows = advice_of(own_copy)
    assert (rows["daily"]["profile"], rows["steady"]["profile"]) == ("safe", "economy")
    assert rows["daily"]["cpu_request_cores"] > advice["daily"]["cpu_request_cores"]
    assert "match no workload: shpo=safe" in result.stderr
    assert rows["steady"]["saving_per_month"] is None


def advise_alone(command="run", end=None):
    """The stage with no back-test before it. Gives the rows, and the warnings."""
    with open_warehouse(DatabaseSettings(), "update") as warehouse:
        window = analysis_window(warehouse, WindowSettings(end=end and parse_instant(end)))
        with recorded_run(warehouse, command, window, {}) as run:
            settings = AdviceSettings(), TeamSettings(), PriceSettings()
            advise(run, *settings, experiment=command != "run")
        ((warnings,),) = warehouse.connection.sql("SELECT last(warnings) FROM runs").fetchall()
    return advice_of("hindsight.duckdb"), " ".join(warnings)


@pytest.fixture
def drifting(hindsight):
    write_usage("usage.parquet", ["drifting"])
    hindsight("import", "usage", "usage.parquet")


def test_without_a_back_test_the_advice_says_so_and_an_experiment_does_not_steer_it(drifting):
    advise_alone("backtest", "2026-01-17")
    rows, warnings = advise_alone()
    assert (rows["drifting"]["method"], rows["drifting"]["cpu_request"]) == ("krr", "225m")
    assert "There is no back-test" in warnings


def test_advice_holds_from_night_to_night_and_repeats_exactly(drifting):
    assert advise_alone(end="2026-01-17")[0]["drifting"]["cpu_request"] == "200m"
    rows, _ = advise_alone()
    assert (rows["drifting"]["cpu_request"], rows["drifting"]["cpu_reason"]) == (
        "200m",
        "last-advice",
    )
    assert advise_alone()[0] == rows


def test_containers_with_no_samples_at_all_have_not_enough_data(hindsight):
    hindsight.load(
        "containers",
        """namespace,pod,container,start_time,cpu_request_cores,memory_request_bytes
        shop,db-0,app,2026-01-05,1,1000000000""",
    )
    rows, warnings = advise_alone()
    assert (rows["db"]["status"], rows["db"]["current_cpu_request_cores"]) == ("not enough data", 1)
    assert "shop/db/app" in warnings


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--profile-for=shop=saef", "Did you mean safe?"),
        ("--profile-for=safe", "names no namespace"),
        ("--min-change=15", "write 15% as 0.15"),
    ],
)
def test_bad_settings_name_their_cure(hindsight, flag, message):
    assert message in hindsight.error("backtest", flag)
