"""`report`, on two periods between which a team took its advice. All its names are hostile."""

import json
import re
import shutil
import subprocess
from contextlib import chdir
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

from hindsight.jobs.pull.prune import prune
from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.warehouse.database import open_warehouse
from support.browser import figures, table, words
from support.cli import Hindsight
from support.outside import program
from support.prometheus import T0
from support.small_cluster import DAY, FLAT_RATES, names, write
from support.state_series import GIB

ODD = (
    "=\"><img src=x onerror=alert(1)></svg><script>alert(2)</script>{{ 7*7 }}&amp;'|[a](b)@all שלום"
)
WEB, TEAM = f"../{ODD}", f"../../t{ODD}"
CLUSTER = 'a"b\\c'


def load_period(hindsight, first_day, pods):
    """Three days. A node costs 4 + 16/4 = 8 an hour; a pod uses a quarter of a core and 1 GiB."""
    span = {"start_time": T0 + first_day * DAY, "end_time": T0 + (first_day + 3) * DAY}
    size = {"cpu_capacity_cores": 4, "memory_capacity_bytes": 16 * GIB, "node_group": f"g{ODD}"}
    size |= {"cpu_allocatable_cores": 4, "memory_allocatable_bytes": 16 * GIB}
    nodes, rows, usage = {}, [], []
    for name, (node, cores, memory) in pods.items():
        pod = names(name) | {"pod": f"{name}-{first_day}"}
        pod |= {"cpu_request_cores": cores, "memory_request_bytes": memory}
        nodes[node] = {"node": node} | span | size
        team = TEAM if name == WEB else "quiet"
        rows.append(pod | span | {"node": node, "labels": json.dumps({"team": team})})
        sample = pod | {"container": f"c{ODD}", "cpu_cores": 0.25, "memory_bytes": GIB}
        usage += [sample | {"timestamp": time} for time in range(*span.values(), 600)]
    tables = {"nodes": list(nodes.values()), "pods": rows, "usage": usage}
    files = [f"--import={name}={write(name, content)}" for name, content in tables.items()]
    window = ("--start", span["start_time"], "--end", span["end_time"])
    hindsight("run", *files, *window, *FLAT_RATES, "--no-sweep", "--no-packing")


@pytest.fixture(scope="module")
def periods(tmp_path_factory, empty_database):
    """Runs 1 and 2, and an experiment. Returns the folder, and the requests that were adopted."""
    folder, hindsight = tmp_path_factory.mktemp("periods"), Hindsight()
    with chdir(folder):
        shutil.copy(empty_database, ".")
        Path("hindsight.toml").write_text(f"cluster = '{CLUSTER}'")
        before = {WEB: ("a", 1, 2 * GIB), "stubborn": ("b", 1, 2 * GIB), "old": ("b", 1, 2 * GIB)}
        load_period(hindsight, 0, before)
        (advised,) = set(
            hindsight.query("SELECT cpu_request_cores, memory_request_bytes FROM advice")
        )
        load_period(hindsight, 3, {WEB: ("a", *advised), "stubborn": ("a", 1, 2 * GIB)})
        hindsight("recommend", "--pod-recommendation-min-cpu-millicores", 7777)
    return folder, advised


@pytest.fixture
def twice(periods, hindsight):
    shutil.copy(periods[0] / "hindsight.duckdb", ".")
    return hindsight


def test_two_periods_side_by_side_with_what_the_advice_really_saved(periods, twice, read):
    cores, memory = periods[1]
    assert 0.25 < cores < 0.5
    released = f"${730 * ((1 - cores) + 0.25 * (2 - memory / GIB)):,.0f} a month"
    printed = twice("report", "--compare").stdout
    assert re.search(r"Cost of the nodes, a month +\$11,680 +\$5,840 +−50%", printed)
    assert f"shop/{WEB}/c{ODD}  adopted  {released}" in printed
    page = read("out/changes.html")
    rows = {row[0]: row[1:] for row in table(page, "#periods")}
    assert rows["Nodes mean"] == ["2", "1", "−1", "−50%"]
    assert rows["CPU used cores"][:2] == ["0.75", "0.5"]
    # The bill fell by far more, since a workload ended too.
    assert figures(page) == {
        "Advice adopted": "1 of 3",
        "Released, on paper": released,
        "Really saved": released,
    }
    assert "The bill fell by $5,840 a month" in words(page, "#adopted")
    assert [row[2] for row in table(page, "#adoption")] == ["adopted", "ended", "not yet"]
    assert ["shop/old", "quiet", "gone"] in table(page, "#workloads")
    summary = ("report", "--format", "markdown", "--compare")
    both = (twice(*summary, "3d").stdout, twice(*summary, 2, "--run", 1).stdout)
    for text in both:
        assert "| Cost of the nodes, a month | $11,680 | $5,840 | −50% |" in text
        assert f"| Really saved | {released} |" in text


def test_the_latest_run_is_published_and_never_an_experiment(periods, twice, read):
    twice("report", "--out", ".")
    assert Path("index.html").read_text("utf-8") == (periods[0] / "out/index.html").read_text(
        "utf-8"
    )
    assert pl.read_parquet("recommendations.parquet")["target"].min() < 7777
    twice("report", "--run", 1, "--out", ".")
    assert figures(read("index.html"))["Cost of the nodes"] == "$11,680 a month"
    assert "No earlier run" in words(read("changes.html"), "main")
    assert twice.value("SELECT count(*) FROM runs") == 3


def test_pruning_the_history_changes_no_figure_of_a_kept_run(twice):
    with open_warehouse(DatabaseSettings(), "update") as warehouse:
        prune(warehouse, timedelta(days=2))
    text = twice("report", "--format", "markdown", "--compare").stdout
    assert "| Cost of the nodes, a month | $11,680 | $5,840 | −50% |" in text


def test_pages_of_workloads_that_are_gone_do_not_linger(periods):
    pages = {page.name for page in (periods[0] / "out/workloads").iterdir()}
    assert len(pages) == 2
    assert "shop_deployment_stubborn.html" in pages


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--run", 3), "run 3 was a `recommend`, not a `run`. Choose one of these: 2, 1."),
        (("--run", 9), "there is no run 9"),
        (("--compare", 2), "run 2 is the one that is reported"),
        (("--compare", "30d"), "no run that ends 30d or more before run 2"),
        (("--compare", "soon"), "a run_id or a duration"),
        (("--run", 1, "--compare"), "no run before run 1"),
    ],
)
def test_a_run_that_cannot_be_reported_is_explained(twice, options, message):
    assert message in twice.error("report", *options)
    assert not Path("out").exists()


def test_a_database_with_no_run_is_explained(hindsight, empty_database):
    assert "Make one with `hindsight run`" in hindsight.error("report", "--db", empty_database)


def test_hostile_names_stay_text_and_steer_no_path(periods, read):
    out = periods[0] / "out"
    assert {path.parent.name for path in periods[0].rglob("*.html")} == {
        "out",
        "teams",
        "workloads",
    }
    for file in out.rglob("*.html"):
        assert not re.search("<img|<script>alert|{{ 49|}}&amp;'", file.read_text("utf-8")), file
    assert table(read(out / "node-groups.html"), "#groups")[0][0] == f"g{ODD}"
    page = read(out / "teams.html")
    page.get_by_role("link", name=TEAM).click()
    assert TEAM in words(page, "h1")
    assert f"shop/{WEB}" in table(page, "#adoption")[0][0]
    assert not re.search("stubborn|shop/old", page.content())
    assert f"container c{ODD}" in page.locator(".workload .chart").first.get_attribute("aria-label")


def test_markdown_is_short_escaped_and_writes_no_folder(twice):
    text = twice("report", "--run", 1, "--format", "markdown").stdout
    assert "| Cost of the nodes | $11,680 a month | $1,152 in 3 days. From your flat" in text
    assert "&lt;script&gt;" in text
    assert not re.search(r"<|(?<!\\)\]\(|@all", text)
    actions = [line for line in text.splitlines() if line.startswith("| Right-size")]
    assert [len(re.split(r"(?<!\\)\|", line)) for line in actions] == [6, 6, 6]
    assert len(text.splitlines()) < 40
    assert not Path("out").exists()
    compared = twice("report", "--format", "markdown", "--compare", "--out", "out").stdout
    assert "| Advice adopted | 1 of 3 |" in compared
    assert Path("out/summary.md").read_text("utf-8") == compared


def test_metrics_pass_promtool_and_leave_out_what_is_unknown(periods, twice, demo):
    text = twice("report", "--format", "prometheus").stdout
    assert text == (periods[0] / "out/metrics.prom").read_text("utf-8")
    assert 'hindsight_cost_per_hour{cluster="a\\"b\\\\c",currency="USD"} 8\n' in text
    assert 'hindsight_cpu_cores{cluster="a\\"b\\\\c",part="used"} 0.5\n' in text
    assert not re.search("replay|coverage", text)
    for each in (text, (demo.folder / "out/metrics.prom").read_text("utf-8")):
        command = [program("promtool"), "check", "metrics"]
        checked = subprocess.run(command, input=each, text=True, capture_output=True)
        assert (checked.returncode, checked.stderr) == (0, "")
