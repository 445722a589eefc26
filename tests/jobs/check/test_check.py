"""`check`, on two teams that share one node of 4 cores and 16 GiB, which costs 8 an hour."""

import json
import shutil
import time
from contextlib import chdir
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.cli import Hindsight
from support.ledger import RATES, START, Cluster, at, only

ODD = '<ü> "a=b"'
LATER = "2999-01-01"
QUICK = ("--no-sweep", "--no-packing")


@pytest.fixture(scope="module")
def database(tmp_path_factory, empty_database):
    """Two runs of two hours. In the second, shop adds a pod, and mail has usage for one hour."""
    folder = tmp_path_factory.mktemp("check")
    with chdir(folder):
        shutil.copy(empty_database, ".")
        cluster = Cluster(Hindsight())
        cluster.node(end=240)
        mail = {"labels": {"team": ODD}}
        for pod, start, until, used, more in (
            ("shop/web-1", 0, 240, (0.2, 1), {}),
            ("shop/api-1", 120, 240, (0.6, 3), {}),
            ("mail/smtp-1", 0, 180, (0.9, 2), mail),
        ):
            cluster.pod(pod, (1, 2), start=start, end=240, **more)
            cluster.container(pod, "app", (1, 2), start, 240)
            cluster.usage(pod, used, range(start, until))
        cluster.load()
        for start in (0, 120):
            Hindsight()("run", "--start", at(start), "--end", at(start + 120), *QUICK, *RATES)
        Hindsight()(
            "waste", "--since", "10m", "--no-packing"
        )  # An experiment, which no check may see.
    return folder / "hindsight.duckdb"


@pytest.fixture
def check(hindsight, database):
    def run(*limits, code):
        result = hindsight("check", "--db", database, *limits, "--format", "json", code=code)
        run.said = result.stderr
        return json.loads(result.stdout)

    return run


def outcome(row):
    return row["status"], pytest.approx(row["value"])


@pytest.mark.parametrize(
    ("limit", "status"),
    [("0.41", "fail"), ("42%", "unknown"), ("0.58", "unknown"), ("0.59", "pass")],
)
def test_unknown_usage_might_be_idle_too(check, limit, status):
    # Of 6 core-hours, 1.6 + 0.8 + 0.1 are idle, which is 5/12, and 1 is unmeasured.
    rows = check("--max-idle-share", limit, code=int(status != "pass"))
    assert outcome(only(rows, measure="idle cpu")) == (status, 5 / 12)
    assert outcome(only(rows, measure="idle memory")) == ("pass", 2 / 12)


def test_each_measure_by_hand(check):
    limits = ["--max-wasted-cost=4000", "--max-wasted-cost=shop=1000", "--max-growth=0.4"]
    limits += ["--max-under-requested-memory=*=0", "--max-evictions-per-day=0", "--max-age=36h"]
    rows = check(*limits, "--min-coverage=1", f"--min-coverage={ODD}=0.6", code=1)

    def found(check, team=None, **more):
        return outcome(only(rows, check=check, team=team, **more))

    # An hour: 1.25 idle cores and 1 idle GiB; 1 core and 10 GiB unallocated, less 1 GiB of burst.
    assert found("max-wasted-cost") == ("unknown", (1.25 + 0.25 + 1 + 9 / 4) * 730)
    assert found("max-wasted-cost", "shop") == ("fail", (1.2 + 0.25) * 730)
    assert found("max-under-requested-memory", "shop") == ("fail", 1)
    assert found("max-under-requested-memory", ODD) == ("pass", 0)
    assert found("max-evictions-per-day") == ("pass", 0)
    assert found("min-coverage") == ("pass", 1)
    assert found("min-coverage", ODD) == ("fail", 0.5)
    assert found("max-growth", measure="growth of cpu requests") == ("fail", 0.5)
    assert found("max-growth", measure="growth of cost") == ("pass", 0)
    age = (time.time() - START.timestamp()) / 3600 - 4
    assert only(rows, check="max-age", status="fail")["value"] == pytest.approx(age, abs=0.1)
    check("--max-age", f"{age + 1:.0f}h", code=0)


def test_a_first_run_has_no_growth_and_a_misspelt_team_no_pass(check):
    rows = check("--run", 1, "--max-growth", 9, "--max-idle-share", "shpo=1", code=1)
    assert [(row["status"], row["detail"]) for row in rows] == [
        ("unknown", "The run has no such team. Did you mean shop?"),
        ("unknown", "No earlier run is kept."),
    ]


def test_an_exemption_holds_until_it_expires(check):
    limit = ("--max-idle-share", "shop=0.5")
    rows = check(*limit, "--exempt", f"shop/w*@{LATER}", code=0)
    assert outcome(only(rows, measure="idle cpu")) == ("pass", 0.4)
    assert (
        check(*limit, "--exempt", f"max-idle-share:shop@{LATER}", code=0)[0]["status"] == "exempt"
    )
    check(*limit, "--exempt", f"max-age:shop@{LATER}", code=1)
    check(*limit, "--exempt", "shop@2020-01-01", code=1)
    assert "shop@2020-01-01 has expired" in check.said


def test_limits_come_from_the_settings_file_and_go_into_junit(hindsight, database, check):
    Path("hindsight.toml").write_text(
        f'[check]\nmax-idle-share = [0.9, "*=0.3"]\nexempt = "shop@{LATER}"\njunit = "ci/unit.xml"'
    )
    check(code=1)
    suite = ElementTree.parse("ci/unit.xml").find("testsuite")
    assert [(case.get("classname"), *(part.tag for part in case)) for case in suite] == [
        *[("default",)] * 2,
        *[(f"default, {ODD}", "failure")] * 2,
        ("default, shop", "skipped"),
    ]
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["5", "2", "1"]
    assert "Give --junit a file" in hindsight.error("check", "--db", database, "--junit", "ci")


def test_missing_data_passes_no_limit_however_wide(hindsight):
    cluster = Cluster(hindsight)
    cluster.pod("web-1", (1, 2))
    cluster.load()
    assert "no finished `run`" in hindsight.error("check", "--max-idle-share", 1)
    hindsight("run", "--no-sweep")
    wide = ["--max-idle-share=1", "--max-wasted-cost=1e9", "--max-under-requested-memory=99"]
    wide += ["--max-evictions-per-day=99", "--min-coverage=0", "--max-age=5000w", "--max-growth=9"]
    rows = json.loads(hindsight("check", *wide, "--format", "json", code=1).stdout)
    assert {row["status"] for row in rows} == {"unknown"}
    assert len({row["check"] for row in rows}) == len(wide)


def test_a_gap_lowers_no_rate_and_a_long_one_passes_only_if_that_is_allowed(hindsight, database):
    shutil.copy(database, "hindsight.duckdb")
    cluster = Cluster(hindsight)
    cluster.node("n2", 540, 600)
    cluster.pod("big-1", (4, 8), "n2", 540, 600)
    cluster.usage("big-1", (1, 8), range(540, 600), (4, 8))
    cluster.usage("lone-1", (0, 0), [120, 121, 598, 599], (0, 0))  # Its container spans the gap.
    cluster.load()
    hindsight("run", "--since", "8h", *QUICK, *RATES)
    assert hindsight.value("SELECT arg_max(coverage, run_id) FROM runs") == 3 / 8
    hindsight("check", "--max-idle-share", 1, code=1)
    rows = hindsight.rows("check", "--min-coverage=0.375", "--max-growth=1")
    # Two hours of 3 cores and one of 4, against 3 cores. The nodes cost the same.
    assert outcome(only(rows, measure="growth of cpu requests")) == ("pass", 1 / 9)
    assert outcome(only(rows, measure="growth of cost")) == ("pass", 0)
    # The two hours waste 4.75 each. The last has 3 idle cores and 8 GiB unallocated.
    result = hindsight("check", "--max-wasted-cost=3000", "--format", "json", code=1)
    waste = only(json.loads(result.stdout), measure="waste")
    assert outcome(waste) == ("fail", (2 * 4.75 + 5) / 3 * 730)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "no limit is set"),
        (["--max-idle-share", "50"], "as 0.1 or 10%"),
        (["--max-wasted-cost", "nan"], "not a number"),
        (["--max-age", "2 days"], "not a duration"),
        (["--max-age", "1d", "--exempt", "shop"], "the day it expires"),
        (["--max-age", "1d", "--exempt", f"max-idle:shop@{LATER}"], "Did you mean max-idle-share?"),
    ],
)
def test_a_bad_limit_is_explained(hindsight, arguments, expected):
    assert expected in hindsight.error("check", *arguments)
