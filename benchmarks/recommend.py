"""Time `recommend` against a plain DuckDB sum over the same synthetic rows, at two history lengths.

    python -m benchmarks.recommend [--deployments 150] [--days 8 32] [--keep FOLDER]

The ratio is that of the whole command (opening the database, reading, recommending, storing and
printing) within a process that has loaded its libraries. A whole process is timed apart.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from click.testing import CliRunner

from benchmarks.measure import HINDSIGHT, measure
from hindsight.jobs.cli import main
from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.warehouse.database import open_warehouse
from hindsight.jobs.warehouse.stretches import settle
from hindsight.jobs.warehouse.usage import Origin, add_usage

REPEATS = 3
PLAIN_SUM = "SELECT sum(cpu_cores), sum(memory_bytes) FROM usage"

# As `pull` stores them: a row a minute, microcores and whole pages. Each Deployment has one to four
# replicas of two containers, a daily rhythm with noise, and a rollout every four days.
SYNTHETIC_USAGE = """
SELECT
    TIMESTAMPTZ '2026-01-01 00:00:00Z' + to_minutes(minute) AS timestamp,
    'team-' || app % 12 AS namespace,
    'Deployment' AS workload_kind,
    'app-' || app AS workload,
    format('app-{}-r{}-{}', app, (minute + app * 97) // 5760, replica) AS pod,
    ['main', 'proxy'][container + 1] AS container,
    round(
        (0.02 + hash(app, container) % 1500 / 1000) * (1.2 + sin(minute * pi() / 720 + app))
        * (0.8 + hash(app, replica, container, minute) % 4000 / 10000), 6
    ) AS cpu_cores,
    4096 * round(
        (20000 + hash(container, app) % 400000) * (1 + 0.1 * sin(minute * pi() / 720 + app))
        * (1 + hash(minute, app, replica, container) % 500 / 10000)
    )::BIGINT AS memory_bytes,
    NULL AS cpu_request_cores,
    NULL AS memory_request_bytes
FROM range($first, $last) AS minutes(minute), (
    FROM range($apps) AS apps(app), range(4) AS replicas(replica), range(2) AS containers(container)
    WHERE replica <= app % 4
) AS series
"""


def build(path: Path, deployments: int, days: int) -> None:
    with open_warehouse(DatabaseSettings(db=path), "create") as warehouse:
        for day in range(0, days, 4):
            span = {"first": day * 1440, "last": min(day + 4, days) * 1440, "apps": deployments}
            rows = warehouse.connection.sql(SYNTHETIC_USAGE, params=span)
            add_usage(warehouse, rows, Origin.IMPORT)
        settle(warehouse)


def best_of(work) -> tuple[float, float]:
    """The least wall and CPU seconds, after one run to warm up."""
    timings = []
    for _ in range(REPEATS + 1):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        timings.append((time.perf_counter() - wall, time.process_time() - cpu))
    return min(wall for wall, _ in timings[1:]), min(cpu for _, cpu in timings[1:])


def query(path: Path, statement: str):
    with open_warehouse(DatabaseSettings(db=path), "read") as warehouse:
        return warehouse.connection.execute(statement).fetchone()


def compare(path: Path, days: int) -> None:
    # VPA forgets a ReplicaSet 8 days after its end, and `recommend` skips what is forgotten.
    # Here it must remember everything, so that every row counts as work done.
    arguments = ["recommend", "--db", str(path), "--format", "csv"]
    arguments.append(f"--memory-aggregation-interval-count={days + 1}")

    def recommend() -> None:
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output

    (rows,) = query(path, "SELECT count(*) FROM usage")
    sum_wall, sum_cpu = best_of(lambda: query(path, PLAIN_SUM))
    wall, cpu = best_of(recommend)
    seconds, peak = measure([HINDSIGHT, *arguments])
    print(
        f"{days:>4} {rows:>12,} {sum_wall:>7.2f} {wall:>12.2f} {wall / sum_wall:>6.2f} "
        f"{cpu / sum_cpu:>10.2f} {rows / wall / 1e6:>9.1f} {seconds:>10.2f} {peak / 1e6:>8.0f}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--deployments", type=int, default=150)
    parser.add_argument("--days", type=int, nargs="+", default=[8, 32])
    parser.add_argument("--keep", type=Path, help="keep the databases here, and reuse them")
    options = parser.parse_args()
    print(f"{options.deployments} synthetic Deployments, {os.cpu_count()} cores")
    print("days         rows   sum s  recommend s  ratio  CPU ratio  M rows/s  process s  peak MB")
    with tempfile.TemporaryDirectory(prefix="hindsight-") as scratch:
        for length in options.days:
            database = (options.keep or Path(scratch)) / f"{options.deployments}x{length}.duckdb"
            if not database.exists():
                build(database, options.deployments, length)
            compare(database, length)
