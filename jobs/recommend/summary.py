"""`recommendations` as a table for people."""

from collections import defaultdict
from typing import Any

from hindsight.analysis.units import format_amount
from hindsight.jobs.rows import print_table
from hindsight.jobs.warehouse.database import Warehouse


def print_summary(warehouse: Warehouse) -> None:
    rows = warehouse.rows("recommend/latest")
    kinds: dict[tuple[str, str], set[str]] = defaultdict(set)
    for row in rows:
        kinds[row["namespace"], row["workload"]].add(row["workload_kind"])
    with_live = any(row["live_target"] is not None for row in rows)
    amounts = {"request": "current_request", "target": "target"}
    amounts |= {"live target": "live_target"} if with_live else {}
    amounts |= {"lower": "lower_bound", "upper": "upper_bound"}
    names = [
        "workload",
        "container",
        "resource",
        "pods",
        *amounts,
        "reason",
        "confidence",
        "coverage",
    ]
    lines = [
        [
            _name(row, kinds),
            row["container"],
            row["resource"],
            "-" if row["replicas"] is None else row["replicas"],
            *(_amount(row, column) for column in amounts.values()),
            row["reason"] + (f", {row['oom_kills']} OOM" if _was_killed(row) else ""),
            f"{row['confidence']:.2f}",
            "-" if row["coverage"] is None else f"{row['coverage']:.0%}",
        ]
        for row in rows
    ]
    print_table(names, lines)
    print()
    if any(row["low_confidence"] for row in rows):
        print("? marks an upper bound that rests on too little history to be summed or used.")
    print("Amounts are rounded; --format csv is exact. `hindsight explain WORKLOAD` says why.")


def _name(row: dict[str, Any], kinds: dict[tuple[str, str], set[str]]) -> str:
    """As `explain` takes it: with the kind only where two kinds share the name."""
    namespace, name = row["namespace"], row["workload"]
    kind = f"{row['workload_kind']}/" if len(kinds[namespace, name]) > 1 else ""
    return f"{namespace}/{kind}{name}"


def _was_killed(row: dict[str, Any]) -> bool:
    return bool(row["resource"] == "memory" and row["oom_kills"])


def _amount(row: dict[str, Any], column: str) -> str:
    if row[column] is None:
        return "-"
    doubt = "?" if column == "upper_bound" and row["low_confidence"] else ""
    return format_amount(row["resource"], row[column]) + doubt
