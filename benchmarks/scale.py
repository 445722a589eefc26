"""The whole nightly job on a large synthetic cluster: time, memory and disk for each stage.

    PYTHONPATH=tests python -m benchmarks.scale [--nodes 100 1000] [--days 14] [--memory-limit 4GB]

All days but the last are stored already, and `hindsight run` pulls that from a real Prometheus.
Other arguments are handed on to it.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import duckdb

from benchmarks.measure import HINDSIGHT, cpu_seconds, tree_use
from support.prometheus import running_prometheus

END = date(2026, 1, 15)
# Writing a cluster takes minutes, so it is kept.
CLUSTERS = Path(".tools/clusters")
_STAGE_BEGINS = re.compile(r"(?:Running|Writing) the (.+)\.")
_SECONDS_BETWEEN_LOOKS = 0.05


@dataclass
class Stage:
    name: str
    seconds: float = 0
    cpu_seconds: float = 0
    peak_bytes: int = 0
    spilled_bytes: int = 0
    database_bytes: int = 0

    def row(self) -> str:
        sizes = self.peak_bytes, self.database_bytes, self.spilled_bytes
        cells = [f"{self.seconds:.1f} s", f"{self.cpu_seconds:.1f} s", *map(_megabytes, sizes)]
        return f"| {' | '.join([self.name, *cells])} |"


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"


def _size(files: Iterable[Path]) -> int:
    total = 0
    for file in files:
        with suppress(OSError):  # It has just been deleted.
            total += file.stat().st_size
    return total


def _spilled(pid: int, database: Path) -> int:
    """DuckDB's temporary files, kept replays, and the open files that have no name."""
    files = [*Path(f"{database}.tmp").glob("*"), *Path(f"{database}.resume").glob("*")]
    with suppress(OSError):
        files += [file for file in Path(f"/proc/{pid}/fd").iterdir() if not file.stat().st_nlink]
    return _size(files)


def cluster(nodes: int, days: int) -> Path:
    folder = CLUSTERS / f"{nodes}-nodes-{days}-days"
    if not (folder / "stored.duckdb").exists():
        shutil.rmtree(folder, ignore_errors=True)
        command = [sys.executable, "-m", "benchmarks.big_cluster", str(folder)]
        subprocess.run([*command, f"--nodes={nodes}", f"--days={days}"], check=True)
    return folder


def watched(command: Sequence[object], database: Path) -> list[Stage]:
    """Runs the command, whose log says when each stage begins."""
    stages = [Stage("start and pull")]
    process = subprocess.Popen(
        [*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )

    def follow() -> None:
        for line in process.stderr or ():
            print(line, end="", file=sys.stderr)
            if begun := _STAGE_BEGINS.match(line):
                print(stages[-1].row(), file=sys.stderr)
                stages.append(Stage(begun[1]))

    (reader := threading.Thread(target=follow)).start()
    then, cpu_then = time.perf_counter(), 0.0
    while process.poll() is None:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        stage, now, (cpu, resident) = stages[-1], time.perf_counter(), tree_use(process.pid)
        stage.seconds += now - then
        stage.cpu_seconds += max(cpu - cpu_then, 0)
        then, cpu_then = now, max(cpu, cpu_then)
        stage.peak_bytes = max(stage.peak_bytes, resident)
        stage.spilled_bytes = max(stage.spilled_bytes, _spilled(process.pid, database))
        stage.database_bytes = max(stage.database_bytes, _size([database, Path(f"{database}.wal")]))
    reader.join()
    if process.returncode:
        print(f"THE RUN FAILED, with exit code {process.returncode}.")
    return stages


def whole(stages: Sequence[Stage]) -> Stage:
    return Stage(
        "whole job",
        sum(stage.seconds for stage in stages),
        sum(stage.cpu_seconds for stage in stages),
        max(stage.peak_bytes for stage in stages),
        max(stage.spilled_bytes for stage in stages),
        max(stage.database_bytes for stage in stages),
    )


def describe(database: Path) -> str:
    counts = {
        "usage rows": "count(*) FROM _store.samples",
        "pods": "count(DISTINCT (namespace, pod)) FROM pods",
        "nodes": "count(DISTINCT node) FROM nodes",
        "workloads": "count(DISTINCT (namespace, workload)) FROM pods",
        "replays": "count(DISTINCT scenario) FROM replays",
    }
    query = ", ".join(f"(SELECT {count})" for count in counts.values())
    with duckdb.connect(database, read_only=True) as connection:
        (row,) = connection.execute(f"SELECT {query}").fetchall()
    return ", ".join(f"{number:,} {name}" for name, number in zip(counts, row, strict=True))


def run(nodes: int, days: int, arguments: Sequence[str]) -> None:
    folder, window = cluster(nodes, days), ("--start", END - timedelta(days), "--end", END)
    with tempfile.TemporaryDirectory(dir=folder) as scratch, running_prometheus(folder) as server:
        database, out = Path(scratch, "hindsight.duckdb"), Path(scratch, "out")
        shutil.copy(folder / "stored.duckdb", database)
        places = "--prometheus", server.url, "--db", database, "--out", out
        before, load = cpu_seconds(server.pid), os.getloadavg()[0]
        stages = watched([HINDSIGHT, "run", *places, *window, *arguments], database)
        print(f"\n{nodes:,} nodes on average; in all {describe(database)}\n")
        print("| Stage | Time | CPU | Peak memory | Database | Spilled |\n|---" + "|--:" * 5 + "|")
        print("\n".join(stage.row() for stage in (*stages, whole(stages))))
        print(
            f"\nPrometheus used {cpu_seconds(server.pid) - before:.1f} s of CPU. The report takes "
            f"{_megabytes(_size(out.rglob('*')))}. Load average: {load:.1f} before, "
            f"{os.getloadavg()[0]:.1f} after.",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nodes", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--days", type=int, default=14)
    parser.add_argument("--memory-limit", default="4GB")
    options, others = parser.parse_known_args()
    for nodes in options.nodes:
        run(nodes, options.days, ["--memory-limit", options.memory_limit, *others])


if __name__ == "__main__":
    main()
