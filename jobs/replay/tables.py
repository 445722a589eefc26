"""Compare the scenarios, and store them."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from hindsight.analysis.replay.model import Outcome, Workload
from hindsight.analysis.replay.pareto import Point, compare, estimate, on_front, ties
from hindsight.jobs.replay.history import History
from hindsight.jobs.replay.outcomes import Result
from hindsight.jobs.replay.scenarios import Scenario
from hindsight.jobs.warehouse.runs import Run

Row = dict[str, Any]

_TOTALS = (
    "node_hours",
    "nodes_launched",
    "nodes_removed",
    "pods_evicted",
    "pod_pending_seconds",
    "pods_pending_at_end",
    "unpriced_node_hours",
    "cost_lower_bound",
)
_WITHOUT_VPA = {
    **{f"resizes_{state}": 0 for state in ("attempted", "applied", "deferred", "infeasible")},
    "boosted_core_hours": 0.0,
}


@dataclass(frozen=True)
class Replayed:
    scenario: Scenario
    by_seed: Sequence[Result]

    @property
    def first(self) -> Outcome:
        return self.by_seed[0].totals

    @property
    def priced(self) -> bool:
        return not self.first.node_hours or self.first.unpriced_node_hours < self.first.node_hours

    @cached_property
    def point(self) -> Point:
        outcomes = [result.totals for result in self.by_seed]
        return Point(
            estimate([outcome.cost for outcome in outcomes]),
            estimate([outcome.nodes_removed + outcome.pods_evicted for outcome in outcomes]),
        )

    def spreads(self) -> Row:
        counted = ("nodes_removed", "pods_evicted", "pod_pending_seconds")
        spreads = {
            "cost": self.point.cost.spread if self.priced else None,
            "churn": self.point.churn.spread,
            **{n: estimate([getattr(r.totals, n) for r in self.by_seed]).spread for n in counted},
        }
        return {f"{n}_spread": v if len(self.by_seed) > 1 else None for n, v in spreads.items()}


def store_results(run: Run, history: History, replayed: Sequence[Replayed]) -> list[Row]:
    """Returns the rows of `replays`. Call it after `prepare_teams`."""
    teams = {
        Workload(row["namespace"], row["workload_kind"], row["workload"]): row["team"]
        for row in run.warehouse.rows("replay/teams")
    }
    disturbed = [_disturbed(each, teams) for each in replayed]
    shared = _shared_columns(run, history)
    rows = [
        _own_columns(each, history, workloads) | comparison | shared
        for each, workloads, comparison in zip(
            replayed, disturbed, _comparisons(replayed), strict=True
        )
    ]
    details = [each.by_seed[0] for each in replayed]
    with run.warehouse.transaction():
        run.store("replays", _typed(run, "replays", rows))
        run.store("replay_nodes", pa.concat_tables(result.nodes for result in details))
        run.store("replay_moves", pa.concat_tables(result.moves for result in details))
        every = [row for workloads in disturbed for row in workloads]
        run.store("replay_evictions", _typed(run, "replay_evictions", every))
    return rows


def _typed(run: Run, table: str, rows: Sequence[Row]) -> pa.Table:
    empty = run.warehouse.connection.table(f"main.{table}").limit(0).to_arrow_table()
    return pa.Table.from_pylist(rows, empty.drop_columns("cluster").schema)


def _disturbed(replayed: Replayed, teams: Mapping[Workload, str]) -> list[Row]:
    evictions, pending = replayed.first.evictions, replayed.first.pending_seconds
    return [
        {
            "scenario": replayed.scenario.name,
            "team": teams.get(workload, workload.namespace),
            "namespace": workload.namespace,
            "workload_kind": workload.kind,
            "workload": workload.name,
            "pods_evicted": evictions.get(workload, 0),
            "pod_pending_seconds": pending.get(workload, 0.0),
        }
        for workload in sorted({*evictions, *pending})
        if evictions.get(workload) or pending.get(workload)
    ]


def _shared_columns(run: Run, history: History) -> Row:
    observed = asdict(history.observed) if history.observed else {}
    return {
        "start_time": run.window.start,
        "end_time": run.window.end,
        "currency": history.currency,
        **_WITHOUT_VPA,
        "observed_autoscaler": "karpenter" if history.ran_karpenter else None,
        **{f"observed_{name}": value for name, value in observed.items()},
        "assumptions": history.assumptions.sentences,
    }


def _own_columns(replayed: Replayed, history: History, workloads: Sequence[Row]) -> Row:
    scenario, by_team = replayed.scenario, Counter[str]()
    for row in workloads:
        by_team[row["team"]] += row["pods_evicted"]
    return {
        "scenario": scenario.name,
        "settings": json.dumps(scenario.settings(history.inputs.delays)),
        "proposed_settings": ", ".join(scenario.proposals) or None,
        "is_baseline": scenario.is_baseline,
        "cost": replayed.first.cost if replayed.priced else None,
        **{name: getattr(replayed.first, name) for name in _TOTALS},
        "churn": replayed.point.churn.value,
        "evictions_by_team": json.dumps(dict((+by_team).most_common())),
        "seeds": len(replayed.by_seed),
        **replayed.spreads(),
    }


def _comparisons(replayed: Sequence[Replayed]) -> list[Row]:
    priced = [each for each in replayed if each.priced]
    front = dict(zip(map(id, priced), on_front([each.point for each in priced]), strict=True))
    baseline = next((each for each in replayed if each.scenario.is_baseline), None)
    rows = []
    for each in replayed:
        twins = [o.scenario.name for o in replayed if o is not each and ties(each.point, o.point)]
        row: Row = {"pareto": front.get(id(each)), "ties_with": twins}
        if baseline:
            row["churn_against_baseline"] = compare(each.point.churn, baseline.point.churn)
        if baseline and baseline.priced and each.priced:
            row["cost_against_baseline"] = compare(each.point.cost, baseline.point.cost)
            row["saving"] = baseline.first.cost - each.first.cost
        rows.append(row)
    return rows
