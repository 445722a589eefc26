"""Replay each scenario and seed as a task, unless an interrupted command has finished it."""

import multiprocessing
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import NamedTuple

from hindsight.analysis.replay.model import Inputs
from hindsight.analysis.units import MINUTE_US, plural
from hindsight.jobs.console import log, progress
from hindsight.jobs.replay.outcomes import Result, as_result
from hindsight.jobs.replay.scenarios import Scenario
from hindsight.jobs.tasks.parcels import Shared
from hindsight.jobs.tasks.resuming import Finished, fingerprint
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.warehouse.sample_scan import small_cache

COMPILER = "compiler"

# A process takes about a second and a half to import and to load its kernels.
_SECONDS_WORTH_PROCESSES = 4
_WORK_WORTH_PROCESSES = 10_000  # Pods and minutes, which take about as long each to replay.
_BUSY_MINUTES_PER_POD = 20  # Between a few pods, an autoscaler sleeps.
_BYTES_PER_POD = 20_000  # What a replay holds, with its inputs.


class Task(NamedTuple):
    scenario: Scenario
    seed: int
    in_detail: bool
    why: str | None = None


Work = tuple[Inputs, Task]  # Many share their inputs, which are large. Tasks and results are small.
ReplayAll = Callable[[Sequence[Work]], list[Result]]
_Item = tuple[Shared[Inputs], Task]


def _replay(item: _Item) -> Result:
    from hindsight.analysis.replay.simulate import simulate  # Slow, and only a worker may need it.

    inputs, task = item[0].value, item[1]
    scenario = task.scenario
    inputs = replace(inputs, delays=replace(inputs.delays, **scenario.delays))
    vpa = scenario.vpa if scenario.with_vpa else None
    outcome = simulate(inputs, scenario.autoscaler, task.seed, task.why, vpa)
    return as_result(scenario.name, outcome, inputs, in_detail=task.in_detail)


@contextmanager
def replaying(run: Run) -> Iterator[ReplayAll]:
    """Unless the block ends well, what has finished is kept for another try."""
    finished = Finished.of(run.warehouse.settings.db)
    try:
        yield _Replays(run, finished).replay_all
    finally:
        run.workers.rest()
    finished.forget()


class _Replays:
    def __init__(self, run: Run, finished: Finished) -> None:
        self._workers, self._warehouse, self._finished = run.workers, run.warehouse, finished
        self._shared: dict[int, tuple[Shared[Inputs], str]] = {}

    def replay_all(self, work: Sequence[Work]) -> list[Result]:
        """In the order given. How the work is shared out changes no result."""
        for process in multiprocessing.active_children():
            if process.name == COMPILER:  # Waiting is quicker than compiling the same beside it.
                process.join()
        keyed = [self._keyed(*each) for each in work]
        results: dict[str, Result] = self._finished.found(key for key, _ in keyed)
        if results:
            log.info(
                f"Resuming: {len(results):,} of {plural(len(work), 'replay')} had finished "
                "before an interruption, and will not be repeated."
            )
        items = {key: item for key, item in keyed if key not in results}
        keys, played = list(items), self._played(list(items.values()))
        with (
            small_cache(self._warehouse),
            progress("Replaying", len(items)) as advance,
            closing(played),
        ):
            for position, result in played:
                results[keys[position]] = result
                self._finished.keep(keys[position], result)
                advance(1)
        return [results[key] for key, _ in keyed]

    def _keyed(self, inputs: Inputs, task: Task) -> tuple[str, _Item]:
        """The key stands for all that the result depends on."""
        if id(inputs) not in self._shared:
            self._shared[id(inputs)] = Shared(inputs), fingerprint(inputs)
        shared, of_inputs = self._shared[id(inputs)]
        return fingerprint((of_inputs, task)), (shared, task)

    def _played(self, items: Sequence[_Item]) -> Generator[tuple[int, Result], None, None]:
        """As they finish: here, until it is worth starting processes."""
        workers = self._workers
        worth_it = workers.settings.workers is not None
        at_once = self._fitting(items)
        for done, item in enumerate(items):
            left = len(items) - done
            pays = workers.started or (left > 1 and (worth_it or _is_long(item[0].value)))
            if pays and at_once != 1:
                with closing(workers.outcomes(_replay, items[done:], at_once=at_once)) as outcomes:
                    yield from ((done + place, each.result()) for place, each in outcomes)
                return
            began = time.monotonic()
            yield done, _replay(item)
            # The first replay also loads the kernels, so it says little of the others.
            seconds_left = (time.monotonic() - began) * (left - 1)
            worth_it = done > 0 and seconds_left > _SECONDS_WORTH_PROCESSES

    def _fitting(self, items: Sequence[_Item]) -> int | None:
        """How many processes --memory-limit leaves room for, if that is fewer than there are."""
        workers, memory = self._workers, self._warehouse.settings.memory
        pods = max((len(shared.value.replicas) for shared, _ in items), default=0)
        fitting = memory.processes(workers.count, _BYTES_PER_POD * pods)
        if workers.remote or fitting == workers.count:
            return None
        workers.rest()
        return fitting


def _is_long(inputs: Inputs) -> bool:
    pods, minutes = len(inputs.replicas), (inputs.end - inputs.start) // MINUTE_US
    return pods + min(minutes, _BUSY_MINUTES_PER_POD * pods) >= _WORK_WORTH_PROCESSES
