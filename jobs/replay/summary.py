"""Print a replay or a sweep: its rows, and how far to trust them."""

import json
from collections.abc import Iterator, Sequence

import pyarrow as pa

from hindsight.analysis.replay.model import Verdict
from hindsight.analysis.units import format_instant, plural
from hindsight.jobs.console import log
from hindsight.jobs.replay.replay import Findings
from hindsight.jobs.replay.scenarios import is_proposal
from hindsight.jobs.replay.tables import Row
from hindsight.jobs.rows import print_rows, print_table
from hindsight.jobs.settings import RowFormat
from hindsight.jobs.warehouse.runs import Run
from hindsight.reports.replay_trust import calibration
from hindsight.reports.wording import UNKNOWN, money, number

_MOST_TEAMS = 2


def print_scenarios(run: Run, findings: Findings, row_format: RowFormat, *, compared: bool) -> None:
    """Rows go to standard output, and all that is said about them to standard error."""
    for line in _remarks(run, findings):
        log.info("%s", line)
    if row_format == "table":
        _print_readable(findings, compared)
    else:
        with run.warehouse.lend(varied_settings=_varied(findings)):
            print_rows(run.warehouse.relation("replay/printed"), row_format)


def _varied(findings: Findings) -> pa.Table:
    """A column for each setting that was varied. A baseline outside the grid shows its own."""
    names = dict.fromkeys(name for each in findings.replayed for name in each.scenario.varied)
    rows = []
    for place, (each, row) in enumerate(zip(findings.replayed, findings.rows, strict=True)):
        in_force = json.loads(row["settings"]) | dict(each.scenario.varied)
        values = {name: in_force.get(name, in_force.get(name.rpartition(".")[2])) for name in names}
        rows.append({"place": place, "scenario": row["scenario"], **values})
    texts = dict.fromkeys(("scenario", *names), pa.string())
    return pa.Table.from_pylist(rows, pa.schema({"place": pa.int64(), **texts}))


def _remarks(run: Run, findings: Findings) -> Iterator[str]:
    inputs, rows, assumed = findings.history.inputs, findings.rows, findings.history.assumptions
    yield (
        f"Replayed {plural(len(inputs.replicas), 'pod')} from {format_instant(run.window.start)} "
        f"to {format_instant(run.window.end)}."
    )
    baseline = next((row for row in rows if row["is_baseline"]), None)
    yield calibration(baseline).text
    for sentence in assumed.sentences:
        if sentence not in assumed.warned:
            yield f"- {sentence}"
    proposed = {name for each in findings.replayed for name in each.scenario.proposals}
    proposed |= {n for each in findings.replayed for n in each.scenario.varied if is_proposal(n)}
    if proposed:
        yield f"* Proposed, and not in upstream Karpenter: {', '.join(sorted(proposed))}."
    if len(rows) > 2 and rows[0]["seeds"] == 1:
        yield "With one seed, small differences may be chance: --seeds 5 tells which are ties."
    yield ""


def _print_readable(findings: Findings, compared: bool) -> None:
    """A sweep's rows go by the values that were varied, which are shorter than their names."""
    settings = _varied(findings).drop_columns(["place", "scenario"]).to_pylist()
    lines = []
    for row, varied in zip(findings.rows, settings, strict=True):
        heading = {name + "*" * is_proposal(name): text or "" for name, text in varied.items()}
        marks = ["baseline"] * (row["is_baseline"] and bool(varied))
        marks += ["pareto"] * bool(compared and row["pareto"])
        named = {"scenario": row["scenario"] + " *" * bool(row["proposed_settings"])}
        lines.append((heading or named) | _line(row, ", ".join(marks)))
    if findings.history.observed:
        lines.insert(0, {next(iter(lines[0])): "(observed)"} | _observed_line(findings.rows[0]))
    names = [name for name in lines[-1] if any(line.get(name) for line in lines)]
    cells = [[line.get(name, "") for name in names] for line in lines]
    for column in range(names.index("cost"), names.index("pending_min") + 1):
        width = max(len(names[column]), *(len(line[column]) for line in cells))
        for line in cells:
            line[column] = line[column].rjust(width)
    print_table(names, cells)


def _observed_line(row: Row) -> dict[str, str]:
    return {
        "cost": money(row["observed_cost"], row["currency"]),
        "node_hours": number(row["observed_node_hours"]),
        "launched": f"{row['observed_nodes_launched']:,}",
        "removed": f"{row['observed_nodes_removed']:,}",
    }


def _line(row: Row, marks: str) -> dict[str, str]:
    cost, evicted = money(row["cost"], row["currency"]), f"{row['pods_evicted']:,}"
    teams = list(json.loads(row["evictions_by_team"]).items())
    shown = [f"{team} {count:,}" for team, count in teams[:_MOST_TEAMS]]
    several = row["seeds"] > 1
    return {
        "cost": cost,
        "cost_spread": money(row["cost_spread"], row["currency"]) if several else "",
        "saving": _saving(row),
        "node_hours": number(row["node_hours"]),
        "launched": f"{row['nodes_launched']:,}",
        "removed": f"{row['nodes_removed']:,}",
        "evicted": evicted,
        "churn_spread": f"{row['churn_spread']:,}" if several else "",
        "pending_min": number(row["pod_pending_seconds"] / 60),
        "note": marks,
        "evicted_by_team": ", ".join(shown + ["…"] * (len(teams) > _MOST_TEAMS)),
    }


def _saving(row: Row) -> str:
    if row["is_baseline"] or "churn_against_baseline" not in row:
        return ""
    if row.get("cost_against_baseline") == "tie":
        return "tie"
    return money(row["saving"], row["currency"]) if "saving" in row else UNKNOWN


def print_verdicts(run: Run, verdicts: Sequence[Verdict], node: str, row_format: RowFormat) -> None:
    time = pa.timestamp("us", "UTC")
    table = pa.table(
        {
            "node": pa.array([node] * len(verdicts), pa.string()),
            "start_time": pa.array([verdict.start for verdict in verdicts], time),
            "end_time": pa.array([verdict.end for verdict in verdicts], time),
            "rule": pa.array([verdict.rule for verdict in verdicts], pa.string()),
            "move": pa.array(
                [v.move if v.move is None else v.move + 1 for v in verdicts], pa.int64()
            ),
            "reason": pa.array([verdict.reason for verdict in verdicts], pa.string()),
        }
    )
    rows = run.warehouse.connection.from_arrow(table)
    print_rows(rows, row_format, rows.select("start_time, end_time, rule, reason"))
