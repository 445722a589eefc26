"""A scenario with what came of it under each seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hindsight.analysis.replay.model import Outcome
from hindsight.analysis.replay.pareto import Point, estimate
from hindsight.analysis.units import SECOND_US
from hindsight.analysis.workload import Workload
from hindsight.jobs.replay.history import History
from hindsight.jobs.replay.outcomes import Result
from hindsight.jobs.replay.scenarios import Scenario

_SECONDS_TO_NOTICE_A_POD = 60


@dataclass(frozen=True)
class Replayed:
    scenario: Scenario
    by_seed: Sequence[Result]

    @property
    def result(self) -> Result:
        return self.by_seed[0]

    @property
    def first(self) -> Outcome:
        return self.result.totals

    @property
    def priced(self) -> bool:
        return not self.first.node_hours or self.first.unpriced_node_hours < self.first.node_hours

    @cached_property
    def point(self) -> Point:
        return Point(
            estimate([result.totals.cost for result in self.by_seed]),
            estimate([result.removals + result.evictions for result in self.by_seed]),
        )


def left_pending(replayed: Replayed, baseline: Replayed, history: History) -> list[Workload]:
    """Those that wait longer than in the baseline, by more than if each of their new pods had
    needed a new node. Whatever that saves is no saving."""
    node_start = replayed.scenario.delays.get("node_start", history.inputs.delays.node_start)
    fair_wait = node_start / SECOND_US + _SECONDS_TO_NOTICE_A_POD
    before, outcome = baseline.first.pending_seconds, replayed.first
    return sorted(
        workload
        for workload, seconds in outcome.pending_seconds.items()
        if seconds - before.get(workload, 0)
        > fair_wait * max(1, history.arrivals[workload] + outcome.evictions.get(workload, 0))
    )
