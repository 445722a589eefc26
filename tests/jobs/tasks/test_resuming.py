"""An interrupted sweep goes on where it stopped."""

import os
import shutil
from contextlib import chdir
from itertools import count
from pathlib import Path

import pytest

from hindsight.jobs.console import known_as
from hindsight.jobs.replay import tasks
from hindsight.jobs.tasks import resuming
from support.cli import Hindsight
from support.replays import HOUR, Cluster, at

SWEEP = ("sweep", "--autoscaler", "cluster-autoscaler", "--start", at(0), "--end", at(HOUR))
SWEEP += ("--vary", "scale-down-unneeded-time=1m,5m,10m,20m", "--workers", 1, "--format", "csv")
KEPT = Path("hindsight.duckdb.resume")


@pytest.fixture(scope="module")
def interrupted(tmp_path_factory):
    """After two of its four replays."""
    with chdir(folder := tmp_path_factory.mktemp("sweep")), pytest.MonkeyPatch.context() as patch:
        cluster = Cluster(Hindsight())
        for number in range(5):
            cluster.node(f"n{number}", "M", 0.5)
        cluster.store()
        Path("whole.csv").write_text(Hindsight()(*SWEEP).stdout)
        assert not KEPT.exists()
        replay, calls = tasks._replay, count()

        def until_ctrl_c(item):
            if next(calls) == 2:
                raise KeyboardInterrupt
            return replay(item)

        patch.setattr(tasks, "_replay", until_ctrl_c)
        Hindsight()(*SWEEP, code=130)
    return folder


@pytest.fixture
def replayed(hindsight, interrupted, monkeypatch):
    """The scenarios that are replayed from now on."""
    shutil.copytree(interrupted, ".", dirs_exist_ok=True)
    replay, names = tasks._replay, []
    monkeypatch.setattr(
        tasks, "_replay", lambda item: names.append(item[1].scenario.name) or replay(item)
    )
    return names


def test_another_process_resumes_and_gives_the_same_rows(hindsight, replayed):
    result = hindsight.installed(*SWEEP, env=os.environ | {"PYTHONHASHSEED": "1"})
    assert "Resuming: 2 of 4 replays" in result.stderr
    assert result.stdout == Path("whole.csv").read_text()
    assert not KEPT.exists()


def test_a_temporary_copy_of_a_database_resumes_from_the_users_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def opened(copy, place):
        with known_as(copy, place):
            return resuming.Finished.of(copy)

    opened(Path("/first/a.duckdb"), "s3://costs/a.duckdb").keep("key", 7)
    assert opened(Path("/second/a.duckdb"), "s3://costs/a.duckdb").found(["key"]) == {"key": 7}
    assert opened(Path("/second/a.duckdb"), "s3://other/a.duckdb").found(["key"]) == {}


def test_only_what_is_missing_or_damaged_is_replayed(hindsight, replayed):
    damaged = min(KEPT.iterdir())
    damaged.write_bytes(damaged.read_bytes()[:-1])
    assert hindsight(*SWEEP).stdout == Path("whole.csv").read_text()
    assert len(replayed) == 3


@pytest.mark.parametrize("change", ["history", "setting", "seed", "version"])
def test_nothing_stale_is_reused(hindsight, replayed, monkeypatch, change):
    if change == "history":
        cluster = Cluster(hindsight)
        cluster.pod(0.1, start=600)
        cluster.store(priced=False)
    if change == "version":
        monkeypatch.setattr(resuming, "version", lambda _: "99")
        monkeypatch.setattr(resuming, "_code", resuming._code.__wrapped__)
    options = {"setting": ("--set", "scan-interval=30s"), "seed": ("--seed", 1)}.get(change, ())
    assert "Resuming" not in hindsight(*SWEEP, *options).stderr
    assert len(replayed) >= 4
