"""The containers whose requests are furthest from VPA's target, each with its chart and reasons."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from markupsafe import Markup

from hindsight.analysis.units import GIB, MIB
from hindsight.reports import charts
from hindsight.reports.charts import Step, Trace
from hindsight.reports.results import Query, Results, Row
from hindsight.reports.wording import RESOURCE_NAMES

_MOST_OF_A_KIND = 4
_CONTAINER = ("namespace", "workload_kind", "workload", "container")
# An upper bound that is further above all else is cut off, or it would flatten the chart.
_HEADROOM_FOR_BOUND = 1.5


class Plot(NamedTuple):
    svg: Markup
    step: timedelta
    bound_cut_off: bool
    peak: float  # The highest sample, in the recommendation's unit.


@dataclass(frozen=True)
class Mismatch:
    row: Row
    explanation: list[str]  # Its lines, of which the first is the summary.
    plot: Plot | None  # None if the window has no sample of it.
    steers_hpa: bool


def shown_workloads(query: Query, run_id: int) -> list[tuple[str, str, str]]:
    """The namespace, kind and name of each workload that the page will explain."""
    rows = query("report/mismatches", run_id=run_id, most=_MOST_OF_A_KIND)
    return sorted({(row["namespace"], row["workload_kind"], row["workload"]) for row in rows})


def mismatches(results: Results) -> dict[str, list[Mismatch]]:
    """By direction: over, under, or unset where no request is known."""
    rows = results.rows("mismatches", most=_MOST_OF_A_KIND)
    steps = _usage_steps(results, list(dict.fromkeys(map(_container, rows))))
    explanations = {
        (_container(row), row["resource"]): row["explanation"].splitlines()
        for row in results.rows("explanations")
    }
    scaled = {tuple(row.values()) for row in results.rows("hpa_targets")}
    found: dict[str, list[Mismatch]] = defaultdict(list)
    for row in rows:
        explanation = explanations.get((_container(row), row["resource"]), [])
        plot = _plot(row, steps[_container(row)])
        steers_hpa = (row["namespace"], row["workload"], row["resource"]) in scaled
        found[row["direction"]].append(Mismatch(row, explanation, plot, steers_hpa))
    return dict(found)


def _container(row: Row) -> tuple[str, ...]:
    return tuple(row[column] for column in _CONTAINER)


def _usage_steps(
    results: Results, containers: Sequence[tuple[str, ...]]
) -> dict[tuple[str, ...], list[Row]]:
    chosen = [
        {"chart": chart, **dict(zip(_CONTAINER, names, strict=True))}
        for chart, names in enumerate(containers)
    ]
    steps: dict[tuple[str, ...], list[Row]] = {names: [] for names in containers}
    for row in results.rows("usage_steps", containers=chosen, most_steps=charts.MOST_STEPS):
        steps[containers[row["chart"]]].append(row)
    return steps


def _plot(row: Row, steps: Sequence[Row]) -> Plot | None:
    resource = row["resource"]
    peaks = [step[f"{resource}_peak"] for step in steps if step[f"{resource}_peak"] is not None]
    if not peaks:
        return None
    # Samples are in cores and bytes, recommendations in millicores and bytes.
    scale = 1000 if resource == "cpu" else 1
    lower, target, upper = (row[name] / scale for name in ("lower_bound", "target", "upper_bound"))
    tallest = max(*peaks, target, *(step[f"{resource}_request"] or 0 for step in steps))
    cut_off = upper > _HEADROOM_FOR_BOUND * tallest
    unit, size = _unit(resource, tallest)
    top = 1.12 * (tallest if cut_off else max(tallest, upper)) / size
    start, end = steps[0]["start_time"], steps[-1]["end_time"]

    def over_time(statistic: str) -> list[Step]:
        column = f"{resource}_{statistic}"
        known = (step for step in steps if step[column] is not None)
        return [Step(step["start_time"], step["end_time"], step[column] / size) for step in known]

    killed = [step for step in steps if step["oom_kills"] and resource == "memory"]
    traces = [
        Trace("peak", "area", over_time("peak")),
        Trace("mean", "area", over_time("mean")),
        Trace("bounds", "area", [Step(start, end, upper / size, lower / size)]),
        Trace("request", "line", over_time("request")),
        Trace("target", "dashes", [Step(start, end, target / size)]),
        Trace("oom", "crosses", [Step(s["start_time"], s["end_time"], top) for s in killed]),
    ]
    about = (
        f"{RESOURCE_NAMES[resource]} usage of {row['namespace']}/{row['workload']}, container "
        f"{row['container']}, against its request and VPA’s target and bounds"
    )
    svg = charts.time_chart(traces, unit=f"{unit} per pod", top=top, about=about)
    return Plot(svg, steps[0]["end_time"] - start, cut_off, max(peaks) * scale)


def _unit(resource: str, tallest: float) -> tuple[str, float]:
    if resource == "cpu":
        return ("cores", 1) if tallest >= 1 else ("millicores", 0.001)
    return ("GiB", GIB) if tallest >= 2 * GIB else ("MiB", MIB)
