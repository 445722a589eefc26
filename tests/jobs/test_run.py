"""`run`, on clusters that are small enough to work out by hand."""

import time
from datetime import timedelta
from pathlib import Path
from unittest.mock import Mock

import polars as pl
import pytest

from hindsight.jobs.errors import InputError
from support.apiserver import running_apiserver
from support.kubernetes_objects import forget_real_clusters, node, pod, thing
from support.prometheus import T0
from support.servers import free_port
from support.small_cluster import load_state, load_usage, scraped
from support.state_series import HOUR


def warnings(hindsight):
    return hindsight.value("SELECT warnings FROM runs ORDER BY run_id DESC LIMIT 1")


def test_a_skipped_stage_publishes_nothing_of_an_earlier_run(hindsight):
    load_state(hindsight)
    load_usage(hindsight, minutes=range(60))
    hindsight("run")
    assert pl.read_parquet("out/recommendations.parquet").height == 4
    hindsight("run", "--since", "2h")
    assert any(note.startswith("The recommender was skipped") for note in warnings(hindsight))
    for name in ("recommendations", "explanations"):
        assert pl.read_parquet(f"out/{name}.parquet").height == 0
        assert hindsight.query(f"FROM {name}") == []
    assert hindsight.value("SELECT count(*) FROM history.recommendations") == 4


def test_an_interrupted_run_leaves_the_last_ones_results_whole(hindsight, monkeypatch):
    load_state(hindsight)
    load_usage(hindsight)
    hindsight("run", "--no-sweep")
    tables = "recommendations", "team_costs", "advice", "runs"
    before = [hindsight.query(f"FROM {table} ORDER BY ALL") for table in tables]
    assert all(before)
    monkeypatch.setattr("hindsight.jobs.stages.backtest", Mock(side_effect=KeyboardInterrupt))
    hindsight("run", "--recommendation-margin-fraction=1", "--since=2h", code=130)
    assert [hindsight.query(f"FROM {table} ORDER BY ALL") for table in tables] == before
    hindsight("waste")
    assert hindsight.query("SELECT DISTINCT run_id FROM history.recommendations") == [(1,)]


@pytest.mark.parametrize("command", ["run", "demo"])
@pytest.mark.parametrize("out", ["file", "file/below", "broken", "taken"])
def test_a_bad_folder_is_refused_before_any_work(hindsight, command, out):
    Path("file").write_text("mine")
    Path("broken").symlink_to("nowhere")
    Path("taken/index.html").mkdir(parents=True)
    assert f"cannot write a report into {out}" in hindsight.error(command, "--out", out)
    assert not Path("hindsight.duckdb").exists()


def test_a_failed_source_still_gets_a_report_and_keeps_its_password(hindsight):
    url = f"http://me:hunter2@127.0.0.1:{free_port()}"
    assert "there is no report" in hindsight.error("run", "--prometheus", url, code=3)
    load_usage(hindsight)
    result = hindsight("run", "--prometheus", url, "--since", "2h", code=3)
    assert any("latest history instead" in note for note in warnings(hindsight))
    pages = "".join(page.read_text("utf-8") for page in Path("out").rglob("*.html"))
    recorded = str(pl.read_parquet("out/runs.parquet").rows())
    assert "hunter2" not in result.output + pages + recorded


def test_since_means_the_same_to_the_pull_and_the_analyses(hindsight, prometheus):
    now = int(time.time()) - T0
    url = prometheus(scraped("web-1", start=now - 3 * HOUR, end=now - HOUR))
    hindsight("pull", "--prometheus", url, "--since", "4h")
    hindsight("run", "--prometheus", url, "--since", "90m")
    # Counted back from the end of stored history, it would be 90 minutes long.
    length = hindsight.value("SELECT window_end - window_start FROM runs")
    assert timedelta(minutes=25) < length <= timedelta(minutes=31)
    assert any("no series from kube-state-metrics" in note for note in warnings(hindsight))


def test_a_kubeconfig_adds_a_snapshot(hindsight, tmp_path, monkeypatch):
    forget_real_clusters(monkeypatch, tmp_path)
    with running_apiserver(tmp_path) as server:
        for item in (thing("v1", "Namespace", "shop", None), node(), pod("web-1", cpu="500m")):
            server.create(item)
        config = server.kubeconfig(tmp_path / "config", token=server.admin_token)
        # This server has no metrics-server.
        hindsight("run", "--kubeconfig", config, code=3)
    assert "metrics" in warnings(hindsight)[0]
    assert hindsight.query("SELECT pod, cpu_request_cores FROM pods") == [("web-1", 0.5)]


@pytest.mark.parametrize(("fault", "code"), [(InputError("a bad file"), 2), (KeyError("x"), 4)])
def test_a_stage_that_fails_leaves_the_rest_reported(hindsight, monkeypatch, fault, code):
    load_state(hindsight)
    load_usage(hindsight)
    monkeypatch.setattr("hindsight.jobs.stages.recommend", Mock(side_effect=fault))
    said = hindsight.error("run", "--no-sweep", code=code)
    assert "Error: The recommender failed: " in said
    assert "Traceback" not in said
    assert "The recommender failed" in Path("out/index.html").read_text("utf-8")
    assert pl.read_parquet("out/team_costs.parquet").height > 0
    assert "The recommender failed" in hindsight("check", "--max-idle-share", 1, code=1).stdout
