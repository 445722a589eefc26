"""The sweep within `run`, and what the report makes of it."""

from pathlib import Path

import duckdb
import pytest

from support.browser import figures, report_reader, table, words
from support.replays import HOUR, node_pool

DAY = 24 * HOUR
LEAD = "Saving that a replay reaches"


@pytest.fixture(scope="module")
def read():
    with report_reader() as reader:
        yield reader


def oversized(cluster, start=0, end=10 * HOUR, **more):
    """An L at 0.50 an hour, whose one pod would fit an S at 0.125."""
    cluster.node("n1", "L", start=start, end=end, **more)
    cluster.pod(1.5, "n1", start, end, labels={"team": "<b>red</b>"})
    cluster.store()


def test_the_report_leads_with_the_saving_against_todays_settings(cluster, hindsight, read):
    cluster.add(node_pool(disruption={"consolidationPolicy": "WhenEmpty"}))
    oversized(cluster, node_group="default")
    assert f"{LEAD}  $3.73 in 10 hours" in " ".join(hindsight("run").stdout.split("\n"))
    page = read()
    # 0.375 for ten hours, less the L's last 135 s or so, and the S's first 15 s.
    assert next(iter(figures(page).items())) == (LEAD, "$3.73 in 10 hours")
    observed, baseline, best, *_ = table(page, "#replay")
    assert observed[:2] == ["What really happened", "$5.00"]
    assert baseline[:2] == ["1. WhenEmpty after 0s baseline front", "$5.00"]
    assert best[-1] == "<b>red</b> 1"
    assert "10 node-hours against 10 (0%)" in words(page, "#replay .caveats")
    assert page.locator("#replay .chart .mark-symbol path").count() == 6 + 1  # And a ring.
    assert duckdb.sql("SELECT count(*) FROM 'out/replays.parquet'").fetchall() == [(6,)]


def test_where_karpenter_did_not_run_the_saving_is_a_ceiling(cluster, hindsight, read):
    oversized(cluster)
    assert "(at most 75% of the cost)" in hindsight("run").stdout
    page = read()
    assert figures(page)[LEAD] == "$3.73 in 10 hours"
    assert "At most, under Karpenter" in words(page, ".figures")
    assert "history cannot check the replay" in words(page, "#overview .caveats")


def test_a_saving_owns_up_to_the_pods_that_it_leaves_pending(cluster, hindsight, read):
    cluster.pod(40, end=10 * HOUR)
    oversized(cluster)
    hindsight("run")
    assert "It ends with 1 pod pending." in words(read(), ".figures")


def test_only_the_last_seven_days_are_swept(cluster, hindsight):
    oversized(cluster, -30 * DAY, 0)
    assert "over 7d under 5 settings" in hindsight("run").stderr
    assert hindsight.query("SELECT DISTINCT observed_node_hours FROM replays") == [(168,)]


def test_it_is_skipped_with_its_reason_or_turned_off(cluster, hindsight):
    oversized(cluster, end=HOUR // 2)
    said = hindsight("run").stderr
    assert "The sweep was skipped: the history of pods and nodes lasts 30m" in said
    assert LEAD not in Path("out/index.html").read_text()
    assert "sweep" not in hindsight("run", "--no-sweep").stderr
    assert hindsight.value("SELECT count(*) FROM replays") == 0
