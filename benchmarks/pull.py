"""`pull` plus `recommend` against the plain client, on a real Prometheus with a synthetic cluster.

PYTHONPATH=tests python -m benchmarks.pull [--workloads 150] [--times 10]
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import duckdb

from benchmarks.measure import HINDSIGHT, Cost, cpu_seconds, measure
from support.prometheus import Prometheus, running_prometheus

START, LAST_DAY, END = (f"2026-01-0{day}T00:00:00Z" for day in (1, 8, 9))
# Writing the blocks takes minutes, and the same options always give the same bytes.
BLOCKS = Path(".tools/clusters")


class Result(NamedTuple):
    seconds: float
    pull_seconds: float
    server_seconds: float
    peak_bytes: float


def cluster(workloads: int) -> Path:
    folder = BLOCKS / str(workloads)
    if not (folder / "truth.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        options = [f"--workloads={workloads}", "--days=8", f"--end={END}"]
        command = [sys.executable, "-m", "benchmarks.make_cluster", str(folder), *options]
        subprocess.run(command, check=True)
    return folder


def median_of(repeats: int, server: Prometheus, job: Callable[[], list[Cost]]) -> Result:
    results = []
    for _ in range(repeats):
        before = cpu_seconds(server.pid)
        costs = job()
        seconds, peak = sum(c.seconds for c in costs), max(c.peak_bytes for c in costs)
        results.append((seconds, costs[0].seconds, cpu_seconds(server.pid) - before, peak))
    return Result(*map(statistics.median, zip(*results, strict=True)))


def pull(server: Prometheus, database: Path, end: str) -> Cost:
    window = ("--start", START, "--end", end)
    return measure([HINDSIGHT, "pull", "--prometheus", server.url, *window, "--db", database])


def nightly_job(server: Prometheus, database: Path, stored: Path | None = None) -> list[Cost]:
    database.unlink(missing_ok=True)
    if stored:
        shutil.copy(stored, database)
    recommend = [HINDSIGHT, "recommend", "--format", "csv", "--db", database]
    return [pull(server, database, END), measure(recommend)]


def show(name: str, result: Result) -> None:
    print(
        f"{name:<24}{result.seconds:7.2f} s, of which fetching {result.pull_seconds:6.2f} s; "
        f"Prometheus CPU {result.server_seconds:6.2f} s; peak {result.peak_bytes / 1e6:5.0f} MB"
    )


def bytes_per_row(database: Path) -> float:
    with duckdb.connect(database, read_only=True) as connection:
        ((rows,),) = connection.execute("SELECT count(*) FROM usage").fetchall()
    print(f"{'':<24}{rows:,} usage rows in {database.stat().st_size / 1e6:.1f} MB")
    return float(database.stat().st_size / rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", type=int, default=150)
    parser.add_argument("--times", type=int, default=10, help="the larger size; 0 to leave it out")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        database, week = Path(scratch, "all.duckdb"), Path(scratch, "week.duckdb")
        with running_prometheus(cluster(options.workloads)) as server:
            pull(server, week, LAST_DAY)
            nightly_job(server, database, week)  # Compiles the kernels and warms the page cache.
            client = [sys.executable, "-m", "benchmarks.plain_client", server.url, START, END]
            plain = median_of(options.repeats, server, lambda: [measure(client)])
            day = median_of(options.repeats, server, lambda: nightly_job(server, database, week))
            whole = median_of(options.repeats, server, lambda: nightly_job(server, database))
        for name, result in {
            "plain client": plain,
            "eight days": whole,
            "one new day": day,
        }.items():
            show(name, result)
        print(f"bytes a usage row       {bytes_per_row(database):7.2f}  (goal: at most 10)")
        print(f"speed-up, eight days    {plain.seconds / whole.seconds:7.2f}  (at least 8)")
        print(f"speed-up, one new day   {plain.seconds / day.seconds:7.2f}  (at least 10)")
        share = whole.server_seconds / plain.server_seconds
        print(f"share of server CPU     {share:7.3f}  (at most 0.1)")
        if options.times:
            with running_prometheus(cluster(options.workloads * options.times)) as server:
                large = median_of(options.repeats, server, lambda: nightly_job(server, database))
            show(f"{options.times} times the size", large)
            print(f"bytes a usage row       {bytes_per_row(database):7.2f}")
            print(f"growth in time          {large.seconds / whole.seconds:7.2f}  (at most 12)")
            print(f"peak memory, GB         {large.peak_bytes / 1e9:7.2f}  (under 1.5)")


if __name__ == "__main__":
    main()
