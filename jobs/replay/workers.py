"""Replay each scenario and seed, on all cores where that is worth starting processes for."""

import gc
import multiprocessing
import os
import pickle
import signal
import time
from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

from hindsight.analysis.replay.model import Inputs
from hindsight.analysis.units import MINUTE_US
from hindsight.jobs.console import progress
from hindsight.jobs.errors import InputError
from hindsight.jobs.replay.outcomes import Result, as_result
from hindsight.jobs.replay.scenarios import Scenario

COMPILER = "compiler"

# A worker takes about a second and a half to import and to load its kernels.
_SECONDS_WORTH_WORKERS = 4
_WORK_WORTH_WORKERS = 10_000  # Pods and minutes, which take about as long each to replay.


class Task(NamedTuple):
    scenario: Scenario
    seed: int
    in_detail: bool
    why: str | None = None


def _replay(inputs: Inputs, task: Task) -> Result:
    from hindsight.analysis.replay.simulate import simulate  # Slow, and only a worker may need it.

    inputs = replace(inputs, delays=replace(inputs.delays, **task.scenario.delays))
    outcome = simulate(inputs, task.scenario.autoscaler, task.seed, task.why)
    return as_result(task.scenario.name, outcome, inputs, in_detail=task.in_detail)


def replay_all(inputs: Inputs, tasks: Sequence[Task], workers: int | None) -> list[Result]:
    """In the tasks' order. How the work is shared out changes no result."""
    for process in multiprocessing.active_children():
        if process.name == COMPILER:  # Waiting is quicker than compiling the same beside it.
            process.join()
    results: list[Result] = []
    with progress("Replaying", len(tasks)) as advance:
        for result in _results(inputs, tasks, workers):
            results.append(result)
            advance(1)
    return results


def _results(inputs: Inputs, tasks: Sequence[Task], workers: int | None) -> Iterator[Result]:
    work = len(inputs.replicas) + (inputs.end - inputs.start) // MINUTE_US
    worth_it = workers is not None or work >= _WORK_WORTH_WORKERS
    for done, task in enumerate(tasks):
        left = len(tasks) - done
        if worth_it and (processes := min(workers or cores(), left)) > 1:
            yield from _in_workers(inputs, tasks[done:], processes)
            return
        began = time.monotonic()
        yield _replay(inputs, task)
        # The first replay also loads the kernels, so it says little of the others.
        worth_it = done > 0 and (time.monotonic() - began) * (left - 1) > _SECONDS_WORTH_WORKERS


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _in_workers(inputs: Inputs, tasks: Sequence[Task], processes: int) -> Iterator[Result]:
    # Not forked, since a child would inherit DuckDB's threads and its hold on the file.
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield from pool.map(partial(_replay_pickled, pickle.dumps(inputs)), tasks)
    except BrokenProcessPool:
        raise InputError(
            "a replay's process was killed, most likely for lack of memory. Give fewer --workers, "
            "or a shorter window. Nothing was stored."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, with no traceback.
    gc.set_threshold(100_000, 20, 100)


_unpickled = lru_cache(maxsize=1)(pickle.loads)


def _replay_pickled(inputs: bytes, task: Task) -> Result:
    return _replay(_unpickled(inputs), task)
