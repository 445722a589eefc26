"""`recommendations` as a table for people."""

from collections import defaultdict
from collections.abc import Iterator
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
            ", ".join([row["reason"], *_flags(row)]),
            f"{row['confidence']:.2f}",
            "-" if row["coverage"] is None else f"{row['coverage']:.0%}",
        ]
        for row in rows
    ]
    print_table(names, lines)
    print()
    if boosts := warehouse.rows("recommend/latest_boosts"):
        _print_boosts(boosts, kinds)
    if any(row["low_confidence"] for row in rows):
        print("? marks an upper bound that rests on too little history to be summed or used.")
    if any(row["current_request"] is None for row in rows):
        print("A request of - is unset or unknown. `hindsight import containers` gives it.")
    print("Amounts are rounded; --format csv is exact. `hindsight explain WORKLOAD` says why.")


def _name(row: dict[str, Any], kinds: dict[tuple[str, str], set[str]]) -> str:
    """As `explain` takes it: with the kind only where two kinds share the name."""
    namespace, name = row["namespace"], row["workload"]
    kind = f"{row['workload_kind']}/" if len(kinds[namespace, name]) > 1 else ""
    return f"{namespace}/{kind}{name}"


def _flags(row: dict[str, Any]) -> Iterator[str]:
    if row["resource"] == "memory" and row["oom_kills"]:
        yield f"{row['oom_kills']} OOM"
    if row["fits_node"] is False:
        cap = row["max_allowed_to_fit"]
        yield "fits no node" + (
            f" (maxAllowed {format_amount(row['resource'], cap)})" if cap else ""
        )
    if percent := row["hpa_target_percent"]:
        adjusted = row["hpa_adjusted_target_percent"]
        yield f"HPA {percent:g}%" + (f" to {adjusted:g}%" if adjusted else "")


def _print_boosts(rows: list[dict[str, Any]], kinds: dict[tuple[str, str], set[str]]) -> None:
    amounts = {
        "start-up": "startup_millicores",
        "steady target": "steady_target_millicores",
        "in request": "request_inflation_millicores",
        "in target": "target_inflation_millicores",
    }
    lines = [
        [
            _name(row, kinds),
            row["container"],
            row["starts"],
            *(
                "-" if row[key] is None else format_amount("cpu", row[key])
                for key in amounts.values()
            ),
            row["factor"],
            f"{row['duration_seconds']}s",
        ]
        for row in rows
    ]
    print("CPU that only start-ups need, and the start-up boost that would serve instead:")
    print_table(["workload", "container", "starts", *amounts, "factor", "duration"], lines)
    print()


def _amount(row: dict[str, Any], column: str) -> str:
    if row[column] is None:
        return "-"
    doubt = "?" if column == "upper_bound" and row["low_confidence"] else ""
    return format_amount(row["resource"], row[column]) + doubt
