"""The report: one HTML file that needs no network and no script."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from hindsight.analysis import units
from hindsight.reports import capacity, overview, wording
from hindsight.reports.costs import SOURCES, Costs
from hindsight.reports.figures import figures
from hindsight.reports.node_groups import node_groups
from hindsight.reports.replays import sweep_of
from hindsight.reports.results import Results
from hindsight.reports.workloads import mismatches

# However large the cluster, the page holds no more rows than these. Parquet has the rest.
_MOST_CONTAINERS = 100
_MOST_ROWS = 25
_MOST_ASIDES = 10


def page_content(results: Results) -> dict[str, Any]:
    """All that the templates show."""
    breakdowns = capacity.breakdowns(results)
    costs = Costs(results.rows("price_sources"), results.row("savings"))
    coverage = results.rows("coverage", most=_MOST_ASIDES)
    charts = {each.resource: capacity.capacity_chart(results, each) for each in breakdowns}
    leading = [each for each in breakdowns if each.resource != "gpu"]
    headline, shown = overview.headline(leading), figures(results, leading, costs)
    caveats = list(overview.caveats(results, leading, costs, coverage))
    sweep = sweep_of(results.rows("replays"), costs)
    if sweep and sweep.figure:
        shown, caveats = [sweep.figure, *shown], [*caveats, sweep.caveat]
    return {
        "results": results,
        "summary": overview.summary(results, headline, shown),
        "headline": headline,
        "figures": shown,
        "leading": leading,
        "caveats": caveats,
        "sweep": sweep,
        "breakdowns": breakdowns,
        "capacity_charts": {resource: chart for resource, chart in charts.items() if chart},
        "stranded": results.rows("stranded"),
        "unmet_demand": results.rows("unmet_demand", most=_MOST_ASIDES),
        "set_aside": results.rows("set_aside", most=_MOST_ASIDES),
        "mismatches": mismatches(results),
        "recommendations": results.rows("recommendations", most=_MOST_CONTAINERS),
        "costs": costs,
        "teams": results.rows("teams", priced=costs.priced, most=_MOST_ROWS),
        "node_groups": node_groups(results, costs),
        "blockers": results.rows("blockers", priced=costs.priced, most=_MOST_ROWS),
        "findings": results.rows("findings", most=_MOST_ROWS),
        "coverage": coverage,
        "most_warnings": _MOST_ROWS,
    }


def render_page(content: dict[str, Any], files: Sequence[str]) -> str:
    """A section with nothing to show is left out; Data quality says why."""
    sections = {
        "capacity": ("Capacity", content["breakdowns"]),
        "replay": ("Replay", content["sweep"]),
        "requests": ("Requests", content["recommendations"]),
        "teams": ("Teams", content["teams"]),
        "groups": ("Node groups", content["node_groups"]),
        "blockers": ("Blockers", content["blockers"]),
        "findings": ("Findings", content["findings"]),
        "aside": (None, content["set_aside"] or content["unmet_demand"]),
        "quality": ("Data quality", True),
    }
    titles = {name: title for name, (title, shown) in sections.items() if shown}
    return _environment().get_template("index.html").render(content, sections=titles, files=files)


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        amount=wording.amount,
        instant=units.format_instant,
        length_of_time=wording.length,
        number=wording.number,
        plural=units.plural,
        sentence=wording.sentence,
        share=wording.share,
        span=wording.span,
    )
    environment.globals.update(
        HOUR_UNITS=wording.HOUR_UNITS,
        PARTS=capacity.PARTS,
        PRICE_SOURCES=SOURCES,
        RESOURCE_NAMES=wording.RESOURCE_NAMES,
        UNITS=wording.UNITS,
    )
    return environment
