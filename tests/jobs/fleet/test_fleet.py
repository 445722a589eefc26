"""A fleet of three: eu and us share the team `sales`, and the third's Prometheus is down."""

import json
import shutil
from contextlib import chdir
from pathlib import Path
from unittest.mock import Mock

import pytest

from support.browser import figures, table
from support.cli import Hindsight
from support.ledger import Cluster
from support.servers import free_port

DOWN = "<b>/../down"
DAY = 1440
CLOSED = f"http://127.0.0.1:{free_port()}"
TWO = "[clusters.a]\n[clusters.b]\n"
SETTINGS = f"""
cpu-price = 1
memory-price = 0.25
sweep = false

[clusters.eu]
import = ["nodes=nodes.jsonl", "pods=pods.jsonl", "usage=usage.jsonl"]
team-map = "teams.yaml"

[clusters.us]
import = ["nodes=nodes.jsonl", "pods=pods.jsonl", "usage=usage.jsonl"]
team-map = "teams.yaml"
cpu-price = 2
check.max-idle-share = 0.5

[clusters."{DOWN}"]
prometheus = "{CLOSED}"
token = "hunter2"
retries = 0
"""


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A node of 4 cores and 16 GiB for a day, and a pod that uses a quarter of its requests."""
    with chdir(folder := tmp_path_factory.mktemp("sources")):
        cluster = Cluster(Mock())  # Only its files are wanted.
        cluster.node(end=DAY)
        cluster.pod("web-1", (1, 4), end=DAY)
        cluster.usage("web-1", (0.25, 1), range(0, DAY, 10), (1, 4))
        cluster.load()
        Path("teams.yaml").write_text("shop: sales")
        Path("hindsight.toml").write_text(SETTINGS)
    return folder


@pytest.fixture(scope="module")
def fleet(sources, tmp_path_factory):
    folder = shutil.copytree(sources, tmp_path_factory.mktemp("fleet"), dirs_exist_ok=True)
    with chdir(folder):
        (folder / "said.txt").write_text(Hindsight()("run", "--workers", 1, code=3).output)
    return folder


@pytest.fixture
def there(hindsight, fleet, monkeypatch):
    monkeypatch.chdir(fleet)
    return hindsight


def test_the_report_totals_the_clusters_and_shows_the_one_that_failed(fleet, read):
    assert f"Error: {DOWN}: " in (fleet / "said.txt").read_text()
    page = read(fleet / "out/index.html")
    assert page.get_by_role("alert").inner_text().startswith(f"{DOWN} failed, and is left out.")
    # 8 and 12 an hour, for 730 hours.
    assert figures(page)["Cost of the nodes"] == "$14,600 a month"
    assert [row[:2] for row in table(page, "#clusters")] == [
        ["eu", "done"],
        ["us", "done"],
        [DOWN, "failed"],
    ]
    # Idle: 0.75 cores and 3 GiB in each, which is 1.5 and 2.25 an hour.
    assert table(page, "#teams") == [["sales", "$14,600", "$2,738", "2", "1.5", "8", "6", "eu, us"]]
    links = page.locator("main a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert len(links) == 4
    assert all((fleet / "out" / link).is_file() for link in links)


def test_sql_sees_all_clusters_or_the_one_that_is_named(there):
    statement = (
        "SELECT cluster, sum(cost)::INTEGER AS cost FROM node_capacity GROUP BY ALL ORDER BY 1"
    )
    assert there.rows("sql", statement) == [
        {"cluster": "eu", "cost": 192},
        {"cluster": "us", "cost": 288},
    ]
    assert there.rows("sql", statement, "--cluster", "us") == [{"cluster": "us", "cost": 288}]
    assert there.rows("sql", statement, "--db", "hindsight-eu.duckdb")[0]["cost"] == 192
    (team,) = there.rows("sql", "SELECT *, format_memory(1024) FROM fleet_teams")
    assert (team["clusters"], team["cost_per_month"]) == (["eu", "us"], pytest.approx(14600))
    asked = there.rows("sql", "--query", "team-costs")
    assert [(row["cluster"], row["total_cost"]) for row in asked] == [("eu", 192), ("us", 288)]
    assert "read-only" in there.error("sql", "DELETE FROM cluster_0.main.pods")


def test_rows_that_leave_a_cluster_out_say_so(hindsight, fleet):
    for name in ("hindsight.toml", "hindsight-eu.duckdb"):
        shutil.copy(fleet / name, name)
    result = hindsight("sql", "SELECT DISTINCT cluster FROM pods", "--format", "csv", code=3)
    assert result.stdout == "cluster\neu\n"
    assert "us: there is no database" in result.stderr


def test_check_holds_each_cluster_to_its_own_limits(there):
    Path("wide.toml").write_text(f"max-idle-share = 0.8\n{SETTINGS}")
    result = there("--config", "wide.toml", "check", "--format", "json", code=1)
    statuses = {(row["cluster"], row["status"]) for row in json.loads(result.stdout)}
    assert statuses == {("eu", "pass"), ("us", "fail"), (DOWN, "unknown")}


@pytest.mark.parametrize(
    ("settings", "arguments", "expected"),
    [
        ("[clusters.eu]", ["waste"], "Give --cluster one of: eu"),
        ("[clusters.prod]", ["run", "--cluster", "prd"], "Did you mean prod?"),
        ("[[clusters]]\nname = 'eu'", ["run"], "[clusters.NAME]"),
        ("[clusters.eu]\npromethus = 'x'", ["run"], "[clusters.eu]: there is no setting promethus"),
        ("[clusters.a]\ndb = 'x'\n[clusters.b]\ndb = 'x'", ["run"], "a and b have the same db"),
        ("[clusters.a]\nout = 'out'", ["run"], "the fleet and a have the same out"),
        ("[clusters.a]\nsince = 'long'", ["run"], "[clusters.a]: "),
        ("[clusters.a]\ntenant = 'a'\n[clusters.b]", ["run", "--tenant", "x"], "one source to all"),
        ("[clusters.a]\nselect = ['a=1']\n[clusters.b]", ["run", "--select=b=1"], "one source to"),
        (TWO, ["run", "--import", "usage=usage.csv"], "HINDSIGHT_IMPORT would give one source"),
        (TWO, ["run", "--kubeconfig", "hindsight.toml"], "a and b would read the same cluster"),
        (f"{TWO}cluster = 'a'", ["run", "--prometheus", CLOSED], "a and b would read the same"),
        ("[clusters.a]", ["report", "--run", 1], "are for one cluster"),
    ],
)
def test_a_mistake_in_the_fleet_is_explained(hindsight, settings, arguments, expected):
    Path("hindsight.toml").write_text(settings)
    assert expected in hindsight.error(*arguments)


def test_report_rebuilds_the_fleets_page_and_one_cluster_does_not_replace_it(hindsight, fleet):
    for path in (fleet / "hindsight.toml", *fleet.glob("hindsight-??.duckdb")):
        shutil.copy(path, path.name)
    assert f"Error: {DOWN}: there is no database" in hindsight.error("report")
    summary = Path("out/summary.md").read_text()
    assert "| Cost of the nodes | $14,600 a month | in 2 of 3 clusters |" in summary
    shutil.rmtree("out/clusters/us")
    hindsight("report", "--cluster", "us")
    assert Path("out/clusters/us/index.html").is_file()
    assert Path("out/summary.md").read_text() == summary
    assert hindsight("report", "--format", "markdown", code=2).stdout == summary


def test_a_cluster_has_its_name_in_the_fleet_whatever_its_database_calls_it(hindsight, fleet):
    Path("hindsight.toml").write_text(
        f"[clusters.\"it's\"]\ndb = '{fleet}/hindsight-eu.duckdb'\ncluster = 'eu'"
    )
    joined = "SELECT cluster FROM nodes JOIN fleet_clusters USING (cluster)"
    assert hindsight.rows("sql", joined) == [{"cluster": "it's"}]


def test_each_warning_names_its_cluster_but_is_recorded_without_it(fleet, there):
    said = (fleet / "said.txt").read_text()
    assert all(f"Warning: {name}: There was no hindsight-{name}" in said for name in ("eu", "us"))
    notes = there.value("SELECT warnings FROM runs", "hindsight-eu.duckdb")
    assert notes[0].startswith("There was no")


def test_what_bends_a_total_is_said_beside_it(hindsight, fleet):
    cluster = Cluster(hindsight)  # Unpriced, two days before eu, and with no usage after an hour.
    cluster.node(start=-2 * DAY, end=-DAY)
    cluster.pod("web-1", (1, 4), start=-2 * DAY, end=-DAY)
    cluster.usage("web-1", (0.25, 1), range(-2 * DAY, 60 - 2 * DAY, 10), (1, 4))
    cluster.load()
    hindsight("run", "--no-sweep")
    Path("hindsight.toml").write_text(
        f"[clusters.eu]\ndb = '{fleet}/hindsight-eu.duckdb'\n"
        "[clusters.old]\ndb = 'hindsight.duckdb'\ncluster = 'default'"
    )
    result = hindsight("sql", "SELECT caveats FROM fleet_clusters", "--format", "json")
    assert "`caveats` in fleet_clusters for old." in result.stderr
    eu, old = (row["caveats"] for row in json.loads(result.stdout))
    leads = ["Old figures", "In no total of money", "Idle figures are too low"]
    assert (eu, [caveat.partition(":")[0] for caveat in old]) == ([], leads)
    summary = hindsight("report", "--format", "markdown").stdout
    assert "$5,840 a month | in 1 of 2 clusters" in summary
    assert all(f"**old.** {lead}" in summary for lead in leads)


@pytest.fixture
def settings_of(hindsight, monkeypatch):
    """What a run would give the cluster `a`."""
    Path("hindsight.toml").write_text(
        "since = '1d'\ntoken = 'top'\ncpu-price = 1\n"
        "[clusters.a]\nstart = '2026-01-01'\ntoken-file = 'a'\ncpu-price = 2\nout = 'own'\n"
        "[clusters.b]\n"
    )
    monkeypatch.setattr("hindsight.jobs.fleet.run.run_fleet", run := Mock())
    return lambda *flags, **env: hindsight("run", *flags, env=env) and run.call_args[0][1]["a"]


def test_flags_beat_the_environment_then_the_cluster_then_the_rest_of_the_file(settings_of):
    own = settings_of()
    assert (own["cpu_price"], own["since"], own["token"], own["out"]) == (
        2,
        None,
        None,
        Path("own"),
    )
    assert settings_of(HINDSIGHT_CPU_PRICE="3")["cpu_price"] == 3
    typed = settings_of("--cpu-price", 4, "--since", "2d", "--out", "x", HINDSIGHT_CPU_PRICE="3")
    assert (typed["cpu_price"], typed["start"], typed["out"]) == (4, None, Path("x/clusters/a"))


def test_a_cluster_keeps_its_settings_with_a_database_that_is_named(hindsight, fleet):
    shutil.copy(fleet / "hindsight-us.duckdb", "copy.duckdb")
    Path("hindsight.toml").write_text("max-idle-share = 0.9\n[clusters.us]\nmax-idle-share = 0.5")
    hindsight("check", "--db", "copy.duckdb", "--cluster", "us", code=1)
    assert "copy.duckdb is used alone" in hindsight("check", "--db", "copy.duckdb").stderr
