"""Charts, as inline SVG.

No name from the cluster is drawn: titles and legends are HTML. Each paint is a variable of the
style sheet, so that one drawing serves light, dark and print.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

import altair as alt
import vl_convert
from markupsafe import Markup

Mark = Literal["area", "line", "dashes", "crosses"]

MOST_STEPS = 168

_WIDTH, _HEIGHT, _TALL = 520, 190, 320
_PADDING = {"left": 50, "right": 26, "top": 26, "bottom": 26}
_TICK_HOURS = (1 / 60, 1 / 12, 0.25, 0.5, 1, 2, 3, 6, 12, 24, 48, 72, 96, 168, 336)
_MOST_TICKS = 5.5
# Of coordinates; an axis label is followed by `<`.
_EXCESS_DIGITS = re.compile(r"(?<=\.\d)\d++(?!<)")


class Step(NamedTuple):
    """A value that held from `start` to `end`. An area fills from `low` up to it."""

    start: datetime
    end: datetime
    value: float | None
    low: float = 0.0


@dataclass(frozen=True)
class Trace:
    paint: str  # A variable of style.css.
    mark: Mark
    steps: Sequence[Step]


def _millis(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def _corners(trace: Trace, top: float) -> list[dict[str, object]]:
    """The outline's points. A step that is unknown or missing breaks it, and draws nothing."""
    corners: list[dict[str, Any]] = []
    for step in trace.steps:
        if step.value is None:
            continue
        start, end = _millis(step.start), _millis(step.end)
        level = {"value": min(step.value, top), "low": min(step.low, top)}
        if trace.mark == "crosses":
            corners.append({"time": start, **level})
        elif not corners or corners[-1]["time"] != start:
            corners += [{"time": time, "piece": len(corners), **level} for time in (start, end)]
        elif level.items() <= corners[-1].items():
            corners[-1]["time"] = end
        else:
            corners[-1] |= level
            corners.append(corners[-1] | {"time": end})
    return corners


def _layer(trace: Trace, top: float) -> dict[str, Any]:
    paint = f"var(--{trace.paint})"
    line = {"type": "line", "interpolate": "step-after", "stroke": paint, "strokeWidth": 1.75}
    cross = "M-1,-1L1,1M-1,1L1,-1"
    mark = {
        "area": {"type": "area", "interpolate": "step-after", "fill": paint},
        "line": line,
        "dashes": line | {"strokeDash": [6, 3]},
        "crosses": {"type": "point", "shape": cross, "stroke": paint, "size": 44, "opacity": 1},
    }[trace.mark]
    encoding: dict[str, Any] = {"detail": {"field": "piece", "type": "nominal"}}
    if trace.mark == "area":
        encoding["y2"] = {"field": "low"}
    return {"data": {"values": _corners(trace, top)}, "mark": mark, "encoding": encoding}


def _time_axis(start: datetime, end: datetime) -> alt.X:
    hours = (end - start) / timedelta(hours=1)
    apart = next(
        (each for each in _TICK_HOURS if hours / each <= _MOST_TICKS),
        24 * math.ceil(hours / 24 / _MOST_TICKS),
    )
    every = round(apart * 3_600_000)
    ticks = list(range(-(-_millis(start) // every) * every, _millis(end) + 1, every))
    day = "%b %Y" if hours > 366 * 24 else "%b %-d"
    label = f"utcFormat(datum.value, datum.value % 86400000 ? '%H:%M' : '{day}')"
    return alt.X(
        "time",
        type="quantitative",
        scale={"domain": [_millis(start), _millis(end)], "nice": False, "zero": False},
        axis={"values": ticks, "labelExpr": label, "title": None, "grid": False},
    )


def _value_axis(unit: str, top: float) -> alt.Y:
    title = {"titleAngle": 0, "titleAlign": "left", "titleX": -_PADDING["left"] + 2, "titleY": -13}
    whole = {"values": list(range(math.floor(top) + 1))} if unit == "nodes" and top < 6 else {}
    digits = "~s" if top >= 10_000 else ",~r"
    return alt.Y(
        "value",
        type="quantitative",
        stack=None,
        scale={"domain": [0, top], "nice": False},
        axis={"title": unit, "tickCount": 4, "format": digits, "domain": False, "ticks": False}
        | title
        | whole,
    )


def highest(traces: Iterable[Trace]) -> float:
    return max((step.value or 0 for trace in traces for step in trace.steps), default=0)


def time_chart(traces: Sequence[Trace], *, unit: str, top: float, about: str) -> Markup:
    """Later traces lie over earlier ones, and all are cut off at `top`."""
    steps = [step for trace in traces for step in trace.steps]
    start, end = min(step.start for step in steps), max(step.end for step in steps)
    top = top or 1
    # The layers join afterwards, since Altair would take longer to check their points than to draw.
    layers = [_layer(trace, top) for trace in traces]
    return _drawn(layers, _time_axis(start, end), _value_axis(unit, top), about)


class Dot(NamedTuple):
    across: float
    value: float
    label: str
    on_front: bool
    ringed: bool


def front_chart(dots: Sequence[Dot], *, across: str, unit: str, about: str) -> Markup:
    """A scatter in which less is better on both axes, with a line through the Pareto front."""
    low, high = min(dot.value for dot in dots), max(dot.value for dot in dots)
    room = max(high - low, high / 50) / 6 or 1
    widest = max(dot.across for dot in dots) or 4
    x = alt.X(
        "across",
        type="quantitative",
        scale={"domain": [-widest / 25, widest * 1.08], "nice": False},
        axis={"title": across, "tickCount": 5, "tickMinStep": 1, "format": ",d", "grid": False},
    )
    y = _value_axis(unit, high).scale(domain=[max(low - room, 0), high + room], nice=False)
    front = [dot for dot in dots if dot.on_front]
    point = {"type": "point", "size": 70, "opacity": 1, "strokeWidth": 0}
    marks = [
        (front, {"type": "line", "stroke": "var(--target)", "strokeWidth": 1.25}),
        ([dot for dot in dots if not dot.on_front], point | {"fill": "var(--reserved)"}),
        (front, point | {"fill": "var(--target)"}),
        (
            [dot for dot in dots if dot.ringed],
            point | {"size": 230, "stroke": "var(--request)", "strokeWidth": 1},
        ),
        (dots, {"type": "text", "dy": -15, "fill": "var(--ink)", "text": {"expr": "datum.label"}}),
    ]
    layers = [{"data": {"values": [d._asdict() for d in own]}, "mark": mark} for own, mark in marks]
    return _drawn(layers, x, y, about, height=_TALL, padding=_PADDING | {"bottom": 46})


def _drawn(
    layers: Sequence[object],
    x: alt.X,
    y: alt.Y,
    about: str,
    height: int = _HEIGHT,
    padding: dict[str, int] = _PADDING,
) -> Markup:
    ink = {f"{part}Color": "var(--faint-ink)" for part in ("label", "title", "domain", "tick")}
    frame = alt.LayerChart(
        layer=[],
        width=_WIDTH - padding["left"] - padding["right"],
        height=height - padding["top"] - padding["bottom"],
        padding=padding,
        autosize="none",
        background="transparent",
        config={
            "aria": False,
            "view": {"stroke": None},
            "axis": ink | {"gridColor": "var(--rule)", "labelPadding": 5, "labelFlush": False},
        },
    ).encode(x=x, y=y)
    svg = vl_convert.vegalite_to_svg(
        frame.to_dict(validate=False) | {"layer": layers}, allowed_base_urls=[]
    )
    opening = Markup('<svg class="chart" role="img" aria-label="{}" viewBox="0 0 {} {}">')
    drawing = _EXCESS_DIGITS.sub("", svg.partition(">")[2].replace(' aria-hidden="true"', ""))
    return opening.format(about, _WIDTH, height) + Markup(drawing)
