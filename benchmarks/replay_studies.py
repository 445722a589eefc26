"""Sweep Karpenter's thresholds over a flapping HPA and two public traces, and print the tables.

    python benchmarks/replay_studies.py DATA [flapping] [simkube] [alibaba]

DATA holds prices/aws-us-east-1.csv and traces/. docs/replay-studies.md says where they are from.
"""

import argparse
import csv
import io
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from hindsight.jobs.sources.files.text import read_text
from hindsight.jobs.sources.kubernetes.facts import pod_facts

Row = dict[str, Any]

HINDSIGHT = str(Path(sys.executable).with_name("hindsight"))
GIB, DAY = 2**30, 86400
# Neither the synthetic case nor Alibaba's trace has a date.
ORIGIN = int(datetime(2026, 1, 1, tzinfo=UTC).timestamp())
# One sweep each: a threshold at a time, with the others at their defaults.
SWEEPS = (
    "consolidateAfter=0s,1m,5m,15m,1h",
    "costTolerance=0.01,0.05,0.2",
    "priceImprovement=0.1,0.3,0.6",
    "consolidationPolicy=Balanced,WhenEmpty",
)
COLUMNS = ("nodes_launched", "nodes_removed", "pods_evicted")


class Trace(NamedTuple):
    pods: list[Row]
    start: int
    end: int


def instant(seconds: int | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat()


def pod(
    workload: tuple[str, str, str], name: str, start: int, end: int | None, *size: float
) -> Row:
    sizes = zip(("cpu_request_cores", "memory_request_bytes", "gpu_request"), size, strict=True)
    return {
        **dict(zip(("namespace", "workload_kind", "workload"), workload, strict=True)),
        "pod": name,
        "start_time": instant(start),
        "end_time": instant(end),
        **dict(sizes),
    }


def flapping(_: Path) -> Trace:
    """Synthetic: for a day, an eighth replica comes or goes every ten minutes."""
    spans: list[tuple[int, int | None]] = [(ORIGIN, None)] * 7
    spans += [(start, start + 600) for start in range(ORIGIN + 600, ORIGIN + DAY, 1200)]
    web = ("shop", "Deployment", "web")
    pods = [pod(web, f"web-{n}", *span, 1, 2 * GIB, 0) for n, span in enumerate(spans)]
    return Trace(pods, ORIGIN, ORIGIN + DAY)


def simkube(data: Path) -> Trace:
    """Each replica of a Deployment is a pod, and the newest goes first."""
    events = json.loads(read_text(data / "traces/simkube/large_trace.json.zst"))["events"]
    pods: list[Row] = []
    running: dict[tuple[str, str, str], list[Row]] = defaultdict(list)
    for event in events:
        for item in event["applied_objs"]:
            metadata, spec = item["metadata"], item["spec"]
            workload = (metadata["namespace"], item["kind"], metadata["name"])
            facts = pod_facts({"metadata": metadata, "spec": spec["template"]["spec"]})
            size = facts["cpu_request_cores"], facts["memory_request_bytes"], 0
            own = running[workload]
            while len(own) > spec["replicas"]:
                own.pop()["end_time"] = instant(event["ts"])
            while len(own) < spec["replicas"]:
                own.append(pod(workload, f"{workload[2]}-{len(pods)}", event["ts"], None, *size))
                pods.append(own[-1])
    # The last state is held for the rest of an hour, so that the timers run out.
    return Trace(pods, events[0]["ts"], events[0]["ts"] + 3600)


def alibaba(data: Path) -> Trace:
    """Its last 34 days, in which 99% of the pods arrive. A shared GPU counts as a whole one."""
    text = read_text(data / "traces/alibaba-gpu-2023/openb_pod_list_default.csv.zst")
    rows = list(csv.DictReader(io.StringIO(text)))
    pods = [
        pod(
            (row["qos"].lower(), "Pod", row["name"]),
            row["name"],
            ORIGIN + int(row["creation_time"]),
            ORIGIN + int(row["deletion_time"]),
            int(row["cpu_milli"]) / 1000,
            int(row["memory_mib"]) * 2**20,
            int(row["num_gpu"]),
        )
        for row in rows
    ]
    end = ORIGIN + max(int(row["deletion_time"]) for row in rows)
    return Trace(pods, end - 34 * DAY, end)


STUDIES: dict[str, Callable[[Path], Trace]] = {
    study.__name__: study for study in (flapping, simkube, alibaba)
}


def swept(trace: Trace, prices: Path, seeds: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:

        def hindsight(*words: object) -> str:
            command = [HINDSIGHT, *map(str, words)]
            return subprocess.check_output(command, cwd=folder, text=True)

        Path(folder, "pods.jsonl").write_text("".join(json.dumps(p) + "\n" for p in trace.pods))
        hindsight("import", "pods", "pods.jsonl")
        hindsight("import", "prices", prices.absolute())
        window = ("--start", instant(trace.start), "--end", instant(trace.end))
        for axis in SWEEPS:
            yield from json.loads(
                hindsight("sweep", "--vary", axis, *window, "--seeds", seeds, "--format", "json")
            )


def markdown(rows: list[Row]) -> str:
    lines = [
        "| Setting | Cost | Against defaults | Launched | Removed | Evicted | Pending minutes |",
        "|---|--:|--:|--:|--:|--:|--:|",
    ]
    base = rows[0]
    for row in rows:
        spread = max(row["cost_spread"] or 0, base["cost_spread"] or 0)
        change = row["cost"] - base["cost"]
        against = "tie" if abs(change) <= spread + 1e-9 else f"{change / base['cost']:+.1%}"
        cells = [
            "defaults" if row is base else f"`{row['scenario']}`",
            f"${row['cost']:,.2f}",
            "" if row is base else against,
            *(f"{row[name]:,}" for name in COLUMNS),
            f"{row['pod_pending_seconds'] / 60:,.0f}",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("studies", nargs="*", metavar="|".join(STUDIES))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.studies) - STUDIES.keys():
        parser.error(f"there is no study {', '.join(unknown)}")
    for name in arguments.studies or STUDIES:
        trace = STUDIES[name](arguments.data)
        rows = list(swept(trace, arguments.data / "prices/aws-us-east-1.csv", arguments.seeds))
        print(f"\n{name}: {len(trace.pods):,} pods\n\n{markdown(rows)}", flush=True)


if __name__ == "__main__":
    main()
