"""Measure what Prometheus' samples, in place of a live VPA's, do to the recommendations.

    python benchmarks/sampling.py [--containers 20] [--days 8] [--seed 1]

A synthetic signal, known second by second, is sampled both ways, and both sets of rows go through
`hindsight import usage` and `hindsight recommend`. The table gives ours over the live VPA's.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from click.testing import CliRunner

from hindsight.jobs.cli import main

DAY = 86_400
START_S = 1_767_225_600
SHAPES = ("steady", "daily", "bursts of 10 s", "bursts of 5 min")
SCRAPE_S = 30
METRICS_SERVER_S = 15


def signal(shape: str, seconds: int, draw: np.random.Generator):
    """Cores and bytes in each second."""
    cpu = draw.uniform(0.1, 2) * draw.lognormal(0, 0.3, seconds)
    drift = np.repeat(draw.normal(1, 0.02, seconds // 20), 20)
    memory = draw.uniform(3e8, 4e9) * drift
    if shape == "daily":
        rhythm = np.sin(2 * np.pi * np.arange(seconds) / DAY + draw.uniform(0, 7))
        cpu, memory = cpu * (1 + 0.7 * rhythm), memory * (1 + 0.2 * rhythm)
    elif shape != "steady":
        # CPU is fivefold for about a tenth of the time; memory doubles about twice a day.
        length = 10 if shape == "bursts of 10 s" else 300
        for series, chance, factor in ((cpu, 0.1, 5), (memory, 2 * length / DAY, 2)):
            series *= np.where(
                np.repeat(draw.random(seconds // length) < chance, length), factor, 1
            )
    return cpu, memory


def as_live_vpa(cpu, memory, draw: np.random.Generator):
    """Once a minute, metrics-server's last rate over 15 s, rounded up, and its last reading."""
    counter = np.cumsum(cpu)
    times = np.arange(60 + draw.integers(60), len(cpu) - 60, 60)
    cores = (counter[times] - counter[times - METRICS_SERVER_S]) / METRICS_SERVER_S
    return times, np.ceil(cores * 1000) / 1000, memory[times]


def as_pulled(cpu, memory, draw: np.random.Generator):
    """Each minute's rate over the scrape intervals that end in it, and its highest scrape."""
    counter = np.cumsum(cpu)
    minutes = np.arange(60, len(cpu) - 60, 60)
    scrapes = minutes[:, None] + np.arange(draw.integers(SCRAPE_S), 60, SCRAPE_S)
    cores = (counter[scrapes[:, -1]] - counter[scrapes[:, 0] - SCRAPE_S]) / 60
    return minutes, cores.round(6), memory[scrapes].max(axis=1)


def usage_rows(containers: int, days: int, seed: int) -> pa.Table:
    draw, tables = np.random.default_rng(seed), []
    for number in range(containers * len(SHAPES)):
        cpu, memory = signal(SHAPES[number % len(SHAPES)], days * DAY, draw)
        # A second live VPA differs only in the second at which it samples, which shows the noise.
        for view, sample in enumerate((as_live_vpa, as_live_vpa, as_pulled)):
            times, cores, used = sample(cpu, memory, draw)
            names = {
                "namespace": f"view-{view}",
                "workload_kind": "Deployment",
                "workload": f"w{number}",
                "pod": f"w{number}-a-1",
                "container": "app",
            }
            columns = {name: pa.repeat(value, len(times)) for name, value in names.items()}
            timestamps = pa.array(START_S + times, pa.timestamp("s", "UTC"))
            amounts = {"cpu_cores": cores, "memory_bytes": used.astype(np.int64)}
            tables.append(pa.table({"timestamp": timestamps, **columns, **amounts}))
    return pa.concat_tables(tables)


def hindsight(*arguments: object) -> str:
    result = CliRunner().invoke(main, [str(part) for part in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def spread(ratios: list[float]) -> str:
    low, middle, high = np.percentile(ratios, [10, 50, 90])
    return f"{middle:.2f} ({low:.2f} to {high:.2f})"


def report(rows: list[dict], containers: int) -> None:
    found = {(row["namespace"], row["workload"], row["resource"]): row for row in rows}
    columns = [(2, "lower_bound"), (2, "target"), (2, "upper_bound"), (1, "target")]
    print(
        "| Resource | Signal | Lower bound | Target | Upper bound | Target of a second live VPA |"
    )
    print("|---|---|---|---|---|---|")
    for resource in ("cpu", "memory"):
        for first, shape in enumerate(SHAPES):
            names = [f"w{n}" for n in range(first, containers * len(SHAPES), len(SHAPES))]
            cells = [
                spread(
                    [
                        found[f"view-{view}", w, resource][c] / found["view-0", w, resource][c]
                        for w in names
                    ]
                )
                for view, c in columns
            ]
            print(f"| {resource} | {shape} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--containers", type=int, default=20, help="for each kind of signal")
    parser.add_argument("--days", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="hindsight-") as folder:
        file, database = Path(folder, "usage.parquet"), Path(folder, "hindsight.duckdb")
        pq.write_table(usage_rows(options.containers, options.days, options.seed), file)
        hindsight("import", "usage", file, "--db", database)
        printed = hindsight("recommend", "--db", database, "--format", "json")
    report(json.loads(printed), options.containers)
