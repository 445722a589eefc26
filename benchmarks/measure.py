"""Time a process, and see what it and a server used."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

HINDSIGHT = str(Path(sys.executable).with_name("hindsight"))
# A small process starts the command, since a child inherits its parent's peak memory.
_GO_BETWEEN = """
import resource, subprocess, sys, time
began = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def measure(command: Sequence[object]) -> Cost:
    """Wall time with start-up, and peak resident memory. The command must succeed."""
    arguments = [str(part) for part in command]
    go_between = [sys.executable, "-c", _GO_BETWEEN, *arguments]
    ended = subprocess.run(go_between, capture_output=True, text=True, check=False)
    if ended.returncode:
        sys.exit(f"{' '.join(arguments)} failed:\n{ended.stderr}")
    seconds, peak = ended.stdout.split()
    return Cost(float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024))


def cpu_seconds(pid: int) -> float:
    """User and system time of a running process, on Linux."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def tree_use(pid: int) -> tuple[float, int]:
    """The CPU seconds so far and the resident bytes of a process and all below it, on Linux.

    A library that several of them have loaded is counted in each.
    """
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:  # It has just ended.
        return 0, 0
    below = [tree_use(int(child)) for child in " ".join(lists).split()]
    seconds = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")  # With ended children.
    resident = int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
    return seconds + sum(use[0] for use in below), resident + sum(use[1] for use in below)
