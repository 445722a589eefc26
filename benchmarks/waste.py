"""Time `hindsight waste` against a plain DuckDB scan of the same usage rows.

    python benchmarks/waste.py --nodes 1000 --days 7

The cluster is synthetic: each node runs ten pods of two containers, sampled every minute. One pod
of the ten is a DaemonSet's, and one is replaced every day.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb

from hindsight.jobs.settings import DatabaseSettings
from hindsight.jobs.warehouse.database import Warehouse, open_warehouse
from hindsight.jobs.warehouse.stretches import add_records, settle

FIRST_MINUTE = 29_453_760  # 2026-01-01 00:00 UTC
PLAIN_SCAN = "SELECT sum(cpu_cores), sum(memory_bytes) FROM usage"

PLAN = """
CREATE TEMP TABLE plan AS
SELECT
    (row_number() OVER (ORDER BY node, slot, day, container) - 1)::INTEGER AS series_id,
    'node-' || node AS node,
    'team-' || (node * 10 + slot) // 5 % 40 AS namespace,
    if(slot = 0, 'DaemonSet', 'Deployment') AS workload_kind,
    if(slot = 0, 'agent', 'app-' || (node * 10 + slot) // 5) AS workload,
    concat_ws('-', 'pod', node, slot, day) AS pod,
    container,
    $first + day * 1440 AS first_minute,
    $first + if(slot = 9, day + 1, $days) * 1440 AS end_minute,
    make_timestamptz(first_minute * 60000000) AS start_time,
    make_timestamptz(end_minute * 60000000) AS end_time,
    0.1 * (1 + hash(workload, container) % 10) AS cpu_request_cores,
    (1 + hash(container, workload) % 16)::BIGINT << 28 AS memory_request_bytes
FROM range($nodes) AS n (node), range(10) AS s (slot), range($days) AS d (day),
    unnest(['app', 'proxy']) AS c (container)
WHERE day = 0 OR slot = 9
"""
NODES = """
SELECT node, 'general' AS node_group, 'm6i.4xlarge' AS instance_type,
    min(start_time) AS start_time, max(end_time) AS end_time, 110 AS max_pods,
    24 AS cpu_capacity_cores, 96::BIGINT << 30 AS memory_capacity_bytes,
    23.5 AS cpu_allocatable_cores, 90::BIGINT << 30 AS memory_allocatable_bytes
FROM plan GROUP BY node
"""
PODS = """
SELECT namespace, workload_kind, workload, pod, node, start_time, end_time,
    sum(cpu_request_cores) AS cpu_request_cores, sum(memory_request_bytes) AS memory_request_bytes
FROM plan GROUP BY ALL
"""
CONTAINERS = """
SELECT namespace, pod, container, start_time, end_time, cpu_request_cores, memory_request_bytes
FROM plan
"""
SERIES = """
INSERT INTO _store.series BY NAME
SELECT series_id, namespace, pod, container, epoch_us(start_time) AS first_us,
    epoch_us(end_time) - 60000000 AS last_us, 60000000 AS step_us
FROM plan
"""
SAMPLES = """
INSERT INTO _store.samples BY NAME
SELECT series_id, minute,
    round(cpu_request_cores * (hash(series_id, minute) % 1300) / 1000, 6) AS cpu_cores,
    (memory_request_bytes // 4096 * (600 + hash(minute, series_id) % 500) // 1000) AS memory_pages
FROM (
    SELECT *, unnest(range($day, $day + 1440)) AS minute
    FROM (FROM plan WHERE first_minute <= $day AND $day < end_minute ORDER BY series_id)
)
"""


def build(path: Path, nodes: int, days: int) -> None:
    with open_warehouse(DatabaseSettings(db=path), "create") as warehouse:
        connection = warehouse.connection
        connection.execute(PLAN, {"first": FIRST_MINUTE, "nodes": nodes, "days": days})
        add_records(warehouse, "nodes", connection.sql(NODES), "import")
        add_records(warehouse, "pods", connection.sql(PODS), "import")
        add_records(warehouse, "containers", connection.sql(CONTAINERS), "import")
        connection.execute(SERIES)
        for day in range(days):
            connection.execute(SAMPLES, {"day": FIRST_MINUTE + day * 1440})
        settle(warehouse)


def scan(path: Path) -> dict[str, Any]:
    started = time.perf_counter()
    with duckdb.connect(str(path), read_only=True) as connection:
        connection.execute(PLAIN_SCAN).fetchall()
    return {"seconds": time.perf_counter() - started}


def waste(path: Path) -> dict[str, Any]:
    """Run the command in this process, with a stopwatch on each of its queries."""
    from hindsight.jobs.cli import main

    parts: dict[str, float] = defaultdict(float)
    execute = Warehouse.execute

    def timed(warehouse: Warehouse, query: str, /, **parameters: object) -> Any:
        started = time.perf_counter()
        result = execute(warehouse, query, **parameters)
        parts[query] += time.perf_counter() - started
        return result

    Warehouse.execute = timed  # type: ignore[method-assign]
    main(["waste", "--db", str(path), "--no-packing"], standalone_mode=False)
    return {"parts": parts}


STEPS: dict[str, Callable[[Path], dict[str, Any]]] = {"scan": scan, "waste": waste}


def in_new_process(step: str, path: Path) -> dict[str, Any]:
    """What the step measured, with the time of the whole process, start-up included."""
    started = time.perf_counter()
    command = [sys.executable, __file__, "--step", step, "--db", str(path)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {"seconds": time.perf_counter() - started} | json.loads(output.splitlines()[-1])


def compare(path: Path, repeats: int) -> None:
    in_new_process("waste", path)  # Compiles the kernels, and warms the page cache.
    runs = [(in_new_process("scan", path), in_new_process("waste", path)) for _ in range(repeats)]
    scan_seconds = statistics.median(plain["seconds"] for plain, _ in runs)
    middle = sorted((ours for _, ours in runs), key=lambda run: run["seconds"])[repeats // 2]
    with duckdb.connect(str(path), read_only=True) as connection:
        ((rows,),) = connection.execute("SELECT count(*) FROM _store.samples").fetchall()
    print(f"{rows:,} usage rows; medians of {repeats} runs")
    print(f"plain scan  {scan_seconds:7.2f} s  {PLAIN_SCAN}")
    print(f"waste       {middle['seconds']:7.2f} s  the whole process, without packing")
    print(f"ratio       {middle['seconds'] / scan_seconds:7.2f}")
    print(f"CPU time    {middle['cpu_seconds']:7.2f} s")
    print(f"peak memory {max(ours['peak_mib'] for _, ours in runs):7,.0f} MiB")
    areas: dict[str, float] = defaultdict(float)
    for query, seconds in middle["parts"].items():
        areas[f"queries/{query.partition('/')[0]}"] += seconds
    areas["start-up, samples and writing"] = middle["seconds"] - sum(areas.values())
    for area, seconds in sorted(areas.items(), key=lambda item: -item[1]):
        print(f"  {seconds:7.2f} s  {area}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--days", type=int, default=7)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--db", type=Path, help="keep the database here, and use it again")
    parser.add_argument("--step", choices=[*STEPS, "build"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step == "build":
        build(options.db, options.nodes, options.days)
    elif options.step:
        result = STEPS[options.step](options.db)
        used = resource.getrusage(resource.RUSAGE_SELF)
        cost = {"peak_mib": used.ru_maxrss / 1024, "cpu_seconds": used.ru_utime + used.ru_stime}
        print(json.dumps(result | cost))
    else:
        with tempfile.TemporaryDirectory() as folder:
            path = options.db or Path(folder, "waste.duckdb")
            if not path.exists():  # Apart, since a child inherits its parent's peak memory.
                size = ["--nodes", str(options.nodes), "--days", str(options.days)]
                step = ["--step", "build", "--db", str(path)]
                subprocess.run([sys.executable, __file__, *step, *size], check=True)
            compare(path, options.repeats)


if __name__ == "__main__":
    main()
