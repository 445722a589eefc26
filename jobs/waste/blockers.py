"""Why under-used nodes stayed: fill `node_blockers` and `blocker_costs`."""

import json
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from hindsight.analysis.capacity.blockers import Judge, Policy, costed_stays
from hindsight.analysis.capacity.budgets import Budget, Coverage, budget_coverage
from hindsight.analysis.capacity.cluster_history import merged
from hindsight.analysis.capacity.commitment import Commitment
from hindsight.analysis.capacity.drain_rules import Rule
from hindsight.analysis.units import HOUR_US, MINUTE_US, format_duration
from hindsight.jobs.console import log
from hindsight.jobs.deployed import deployed_flags, without_hidden
from hindsight.jobs.phrases import listed
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.audit_inputs import AuditInputs

# cluster-autoscaler's --scale-down-unneeded-time.
_WAIT_US = 10 * MINUTE_US
_WAIVERS = {
    ("ignore-daemonsets-utilization", "true"): Rule.DAEMONSET_REQUESTS,
    ("skip-nodes-with-custom-controller-pods", "false"): Rule.CUSTOM_CONTROLLER,
    ("skip-nodes-with-local-storage", "false"): Rule.LOCAL_STORAGE,
    ("skip-nodes-with-system-pods", "false"): Rule.KUBE_SYSTEM_POD,
}


def _waived(warehouse: Warehouse) -> frozenset[Rule]:
    program, names = "cluster-autoscaler", {name for name, _ in _WAIVERS}
    flags = {name: text for name, text in deployed_flags(warehouse, program) or () if name in names}
    shown = {(n, text.lower()) for n, text in without_hidden(flags, program, log.warning).items()}
    return frozenset(rule for flag, rule in _WAIVERS.items() if flag in shown)


def store_blockers(run: Run, inputs: AuditInputs, threshold: float, commitment: Commitment) -> None:
    warehouse, history = run.warehouse, inputs.history
    budgets, coverage = _budgets(run, inputs)
    minimum = np.array([inputs.bound(group, "min_size") or 0 for group in history.groups])
    policy = Policy(threshold, minimum, inputs.pools, coverage, _waived(warehouse))
    judge = Judge(history, inputs.placement, policy)
    if judge.step > MINUTE_US:
        log.info(f"Under-used nodes are judged every {judge.step // MINUTE_US} minutes.")
    stays = costed_stays(history, judge.verdicts(), commitment)

    group, karpenters = history.nodes.group[stays["stretch"]], judge.karpenters[stays["stretch"]]
    budget = pa.array(stays.pop("budget") + 1)
    unseen = [_unseen(inputs, name, theirs) for name in history.groups for theirs in (False, True)]
    stays |= {
        "rule": pa.array([str(rule) for rule in Rule]).take(stays["rule"]),
        "karpenters": karpenters,
        "minimum": minimum[group],
        "budget_name": pa.array(["", *(each.name for each in budgets)]).take(budget),
        "budget_basis": pa.array(["", *map(_basis, budgets)]).take(budget),
        "unseen": pa.array(unseen).take(group * 2 + karpenters),
    }
    with warehouse.lend(stays=pa.table(stays)):
        rows = warehouse.relation("audit/node_blockers", wait_us=_WAIT_US, end_us=history.end)
        run.store("node_blockers", rows)

    start, end = merged(history.nodes.start, history.nodes.end)
    hours = float((end - start).sum() / HOUR_US)
    span = format_duration(timedelta(hours=hours))
    run.store("blocker_costs", warehouse.relation("audit/blocker_costs", hours=hours, span=span))


def _budgets(run: Run, inputs: AuditInputs) -> tuple[list[Budget], Coverage]:
    history_end = run.warehouse.row("warehouse/history_span")["end_time"]
    rows: list[dict[str, Any]] = run.warehouse.rows(
        "audit/budgets", start=run.window.start, end=run.window.end, history_end=history_end
    )
    budgets = [
        Budget(
            row["namespace"],
            row["name"],
            row["spec"] and json.loads(row["spec"]),
            row["last_allowed"],
            row["statuses"],
        )
        for row in rows
    ]
    coverage = budget_coverage(inputs.history, budgets)
    matched = {number for members in coverage.sets for number in members}
    unlabelled = {pod.namespace for pod in inputs.history.pods.specs if not pod.labels}
    if unmatched := [
        f"{row['namespace']}/{row['name']}"
        for number, row in enumerate(rows)
        if number not in matched
        and (row["ran_out"] or (row["ran_out"] is None and row["namespace"] in unlabelled))
    ]:
        log.warning(
            f"PDB {listed(unmatched)} may hold nodes, but the pods concerned are unknown, so no "
            "node is blamed on that. Run `hindsight snapshot`, which reads selectors and pod "
            "labels, or import `pods` with their labels."
        )
    return budgets, coverage


def _basis(budget: Budget) -> str:
    if budget.spec is None:
        return " (matched by name, since its selector is unknown)"
    return "" if budget.statuses else " (by its manifest, since its status was not recorded)"


def _unseen(inputs: AuditInputs, group: str, karpenters: bool) -> str:
    gaps = ["whether an autoscaler manages it, and with what flags"]
    if karpenters:
        known = group in inputs.pools
        gaps = ["Karpenter's timers and scheduled budgets" if known else "its NodePool"]
    elif inputs.bound(group, "min_size") is None:
        gaps.append("the group's minimum size (give it with `hindsight import node-groups`)")
    if not inputs.history.pods.fully_seen:
        gaps.append(
            "the annotations, volumes, affinity and PDBs of pods known only from metrics "
            "(run `hindsight snapshot`)"
        )
    return "; ".join([*gaps, "topology spread, affinity between pods and the zones of volumes"])
