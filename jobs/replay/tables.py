"""Compare the scenarios, and store them."""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from hindsight.analysis.replay.pareto import compare, estimate, on_front, ties
from hindsight.analysis.replay.vpa.model import Figures
from hindsight.analysis.units import from_micros
from hindsight.analysis.workload import Workload
from hindsight.jobs.replay.detection import Today
from hindsight.jobs.replay.history import History
from hindsight.jobs.replay.replayed import Replayed, left_pending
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
_FROM_USAGE = (
    "unmet_core_hours",
    "cpu_above_request_hours",
    "memory_above_request_hours",
    "cpu_above_request_core_hours",
    "likely_oom_kills",
)
_BY_WORKLOAD = (
    "vpa_evictions",
    "resizes_applied",
    "resizes_deferred",
    "resizes_infeasible",
    "boosted_core_hours",
    "hpa_added_pod_hours",
    "cpu_above_request_hours",
    "memory_above_request_hours",
    "likely_oom_kills",
)


def store_results(
    run: Run, history: History, today: Today, replayed: Sequence[Replayed], aside: Collection[str]
) -> list[Row]:
    """Returns the rows of `replays`. Call it after `prepare_teams`."""
    teams = {
        Workload(row["namespace"], row["workload_kind"], row["workload"]): row["team"]
        for row in run.warehouse.rows("replay/teams")
    }
    disturbed = [_disturbed(each, teams) for each in replayed]
    shared = _shared_columns(run, history, today)
    rows = [
        _own_columns(each, history, workloads) | _vpa_columns(each) | comparison | shared
        for each, workloads, comparison in zip(
            replayed, disturbed, _comparisons(replayed, history, aside), strict=True
        )
    ]
    run.store_rows("replays", rows)
    run.store("replay_nodes", pa.concat_tables(each.result.nodes for each in replayed))
    run.store("replay_moves", pa.concat_tables(each.result.moves for each in replayed))
    run.store_rows("replay_evictions", [row for workloads in disturbed for row in workloads])
    run.store_rows("replay_templates", _templates(replayed))
    return rows


def _known(figures: Figures) -> Row:
    row = vars(figures) | ({} if figures.measured_hours else dict.fromkeys(_FROM_USAGE))
    if row.pop("unknown_limits") and not figures.likely_oom_kills:
        row["likely_oom_kills"] = None
    return row


def _vpa_columns(replayed: Replayed) -> Row:
    vpa, scenario = replayed.first.vpa, replayed.scenario
    figures = _known(vpa.total if vpa else Figures())
    if not scenario.by_objects and scenario.vpa.update_mode in (None, "Off"):
        figures["unmet_core_hours"] = None  # There is no target to fall short of.
    return figures | {
        "boost_nodes_launched": vpa.boost_nodes_launched if vpa else 0,
        "boost_nodes_removed": vpa.boost_nodes_removed if vpa else 0,
    }


def _disturbed(replayed: Replayed, teams: Mapping[Workload, str]) -> list[Row]:
    outcome, rows = replayed.first, []
    resized = outcome.vpa.workloads if outcome.vpa else {}
    for workload in sorted({*outcome.evictions, *outcome.pending_seconds, *resized}):
        of_vpa = _known(resized.get(workload) or Figures())
        figures = {
            "pods_evicted": outcome.evictions.get(workload, 0),
            "pod_pending_seconds": outcome.pending_seconds.get(workload, 0.0),
            **{name: of_vpa[name] for name in _BY_WORKLOAD},
        }
        if any(figures.values()):
            names = dict(zip(("namespace", "workload_kind", "workload"), workload, strict=True))
            team = teams.get(workload, workload.namespace)
            rows.append({"scenario": replayed.scenario.name, "team": team, **names, **figures})
    return rows


def _shared_columns(run: Run, history: History, today: Today) -> Row:
    observed = asdict(history.observed) if history.observed else {}
    return {
        "start_time": run.window.start,
        "end_time": run.window.end,
        "currency": history.currency,
        "observed_autoscaler": None if today.source == "assumed" else today.autoscaler,
        **{f"observed_{name}": value for name, value in observed.items()},
        "assumptions": history.assumptions.sentences,
    }


def _own_columns(replayed: Replayed, history: History, workloads: Sequence[Row]) -> Row:
    scenario, outcome, by_team = replayed.scenario, replayed.first, Counter[str]()
    for row in workloads:
        by_team[row["team"]] += row["pods_evicted"]
    return {
        "scenario": scenario.name,
        "settings": json.dumps(scenario.settings(history.inputs.delays)),
        "proposed_settings": ", ".join(scenario.proposals) or None,
        "is_baseline": scenario.is_baseline,
        "cost": outcome.cost if replayed.priced else None,
        **{name: getattr(outcome, name) for name in _TOTALS},
        **{f"fixed_{name}": count for name, count in replayed.result.fixed._asdict().items()},
        "useless_launches": outcome.groups.useless_launches if outcome.groups else None,
        "churn": replayed.point.churn.value,
        "evictions_by_team": json.dumps(dict((+by_team).most_common())),
        "seeds": len(replayed.by_seed),
        **_spreads(replayed),
    }


def _spreads(replayed: Replayed) -> Row:
    outcomes = [result.totals for result in replayed.by_seed]
    counted = ("nodes_removed", "pods_evicted", "pod_pending_seconds")
    spreads = {
        "cost": replayed.point.cost.spread if replayed.priced else None,
        "churn": replayed.point.churn.spread,
        **{name: estimate([getattr(each, name) for each in outcomes]).spread for name in counted},
    }
    return {f"{name}_spread": v if len(outcomes) > 1 else None for name, v in spreads.items()}


def _comparisons(
    replayed: Sequence[Replayed], history: History, aside: Collection[str]
) -> list[Row]:
    baseline = next((each for each in replayed if each.scenario.is_baseline), None)
    pending = {id(e) for e in replayed if baseline and left_pending(e, baseline, history)}
    swept = [each for each in replayed if each.priced and each.scenario.name not in aside]
    rivals = [each for each in swept if id(each) not in pending]
    front = dict.fromkeys(map(id, swept), False)
    front |= zip(map(id, rivals), on_front([each.point for each in rivals]), strict=True)
    rows = []
    for each in replayed:
        twins = [o.scenario.name for o in replayed if o is not each and ties(each.point, o.point)]
        row: Row = {"pareto": front.get(id(each)), "ties_with": twins}
        if baseline:
            row["churn_against_baseline"] = compare(each.point.churn, baseline.point.churn)
            row["leaves_pods_pending"] = id(each) in pending
        if baseline and baseline.priced and each.priced:
            row["cost_against_baseline"] = compare(each.point.cost, baseline.point.cost)
            row["saving"] = baseline.first.cost - each.first.cost
        rows.append(row)
    return rows


def _templates(replayed: Sequence[Replayed]) -> list[dict[str, object]]:
    return [
        {
            "scenario": each.scenario.name,
            "node_group": use.group,
            "source": use.source,
            "start_time": from_micros(use.start),
            "end_time": from_micros(use.end),
            "template_instance_type": use.template_type,
            "instance_type": use.launched_type,
            "difference": use.difference,
            "nodes_launched": use.nodes_launched,
            "useless_launches": use.useless_launches,
            "refused_workloads": sorted(use.refused),
        }
        for each in replayed
        for use in (each.first.groups.templates if each.first.groups else ())
    ]
