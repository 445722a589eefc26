"""How few nodes each group could have run, and on which other instance types."""

from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup

from hindsight.reports import charts
from hindsight.reports.capacity import step_hours
from hindsight.reports.results import Results, Row

_MOST_GROUPS = 40
_MOST_CHARTS = 6
_CHEAPEST_TYPES = 3
_TRACES: tuple[tuple[str, str, Literal["area", "line", "dashes", "dots"]], ...] = (
    ("nodes", "ran", "area"),
    ("packed_nodes", "request", "line"),
    ("recommended_nodes", "target", "dashes"),
    ("lower_bound_nodes", "bound", "dots"),
)


@dataclass(frozen=True)
class NodeGroup:
    totals: Row
    chart: Markup | None
    instance_types: list[Row]


def node_groups(results: Results) -> list[NodeGroup]:
    """The costliest first. Only the first few have a chart and other instance types."""
    groups = results.rows("node_groups", most=_MOST_GROUPS)
    detailed = [
        NodeGroup(
            group,
            _chart(results, group["node_group"]),
            results.rows("instance_types", node_group=group["node_group"], most=_CHEAPEST_TYPES),
        )
        for group in groups[:_MOST_CHARTS]
    ]
    return detailed + [NodeGroup(group, None, []) for group in groups[_MOST_CHARTS:]]


def _chart(results: Results, group: str) -> Markup | None:
    rows = results.rows("node_group_steps", node_group=group, step_hours=step_hours(results))
    if len(rows) < 3:
        return None
    traces = [
        charts.Trace(
            paint,
            mark,
            [charts.Step(row["start_time"], row["end_time"], row[column]) for row in rows],
        )
        for column, paint, mark in _TRACES
    ]
    about = f"Nodes of {group} over time: those that ran, and how few would have done"
    return charts.time_chart(traces, unit="nodes", top=1.1 * charts.highest(traces), about=about)
