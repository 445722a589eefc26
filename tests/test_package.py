"""The package as it is installed from a git URL, which builds its wheel on the way."""

import os
import subprocess
import sys

from support.outside import ROOT

FOLDERS = ("analysis", "jobs", "queries", "reports")


def run(*command, **options):
    done = subprocess.run(
        [str(part) for part in command], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_it_installs_whole_under_one_name_and_runs_from_any_folder(tmp_path):
    site = tmp_path / "site"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--target",
        site,
        f"git+{ROOT.as_uri()}",
    )

    committed = run("git", "ls-tree", "-r", "--name-only", "HEAD", *FOLDERS, cwd=ROOT).split("\n")
    assert [name for name in committed if not (site / "hindsight" / name).exists()] == []
    assert {path.name.split("-")[0] for path in site.iterdir()} == {
        "bin",
        "hindsight",
        "kube_hindsight",
    }

    (tmp_path / "ooms.csv").write_text(
        "timestamp,namespace,pod,container,memory_request_bytes\n2026-01-01,shop,web-1,app,1Gi\n"
    )
    there = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    origin = run(sys.executable, "-c", "import hindsight.queries as q; print(q.FOLDER)", **there)
    assert origin.startswith(str(site))
    run(site / "bin/hindsight", "import", "ooms", "ooms.csv", **there)
    assert "1073741824" in run(site / "bin/hindsight", "sql", "FROM ooms", **there)
