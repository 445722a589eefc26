"""A saved scrape, in Prometheus' text format or OpenMetrics."""

import math
import re
from array import array
from dataclasses import dataclass, field

from hindsight.jobs.errors import InputError
from hindsight.jobs.sources.files.saved import SavedFile
from hindsight.jobs.sources.files.text import line_blocks, shown

# From 1990 to 2100, which tells the text format's milliseconds from OpenMetrics' seconds.
FIRST_SECOND, LAST_SECOND = 6.3e8, 4.1e9

_QUOTED = r'"(?:[^"\\]++|\\.)*+"'
_SAMPLE = re.compile(
    rf"\s*(?P<series>(?:[a-zA-Z_:][\w:]*+)?+(?:\s*+\{{(?:[^\"}}]++|{_QUOTED})*+\}})?+)"
    r"\s*+(?P<value>[^\s#_]++)(?:\s++(?P<time>[^\s#_]++))?\s*+(?:#.*)?",
    re.ASCII,
)
_LABEL = re.compile(rf"\s*([\w./-]+|{_QUOTED})\s*(?:=\s*({_QUOTED})\s*)?(?:,\s*|$)", re.ASCII)
_ESCAPES = {r"\\": "\\", r"\"": '"', r"\n": "\n"}


@dataclass
class Scraped:
    """One series. A sample that gives no time has NaN."""

    labels: dict[str, str]
    times_ms: "array[float]" = field(default_factory=lambda: array("d"))
    values: "array[float]" = field(default_factory=lambda: array("d"))


def read_scrape(file: SavedFile) -> list[Scraped]:
    found: dict[str, Scraped] = {}
    lines = (line for block in line_blocks(file.path, file.name) for line in block.split("\n")[:-1])
    for number, line in enumerate(lines, 1):
        if line.lstrip()[:1] in ("", "#"):
            continue
        try:
            if not (sample := _SAMPLE.fullmatch(line)):
                raise ValueError(line)
            text, value, time = sample.groups()
            if (series := found.get(text)) is None:
                series = found[text] = Scraped(_labels(text))
            series.values.append(float(value))
            series.times_ms.append(_milliseconds(float(time)) if time else math.nan)
        except ValueError:
            raise InputError(
                f"{file.name}, line {number}: {shown(line)} is not a sample. One looks like "
                'name{label="value"} 1.5, with an optional Unix time from 1990 to 2100. '
                "If the file is cut off, save it again."
            ) from None
    if not found:
        raise InputError(f"{file.name} has no samples. Check the command that wrote it.")
    return list(found.values())


def _milliseconds(time: float) -> float:
    for per_second in (1000, 1):
        if FIRST_SECOND <= time / per_second <= LAST_SECOND:
            return round(time * (1000 // per_second))
    raise ValueError(time)


def _labels(series: str) -> dict[str, str]:
    """Prometheus 3 may quote names, and then puts the metric's within the braces."""
    metric, _, body = series.partition("{")
    labels = {"__name__": metric.strip()} if metric.strip() else {}
    body, position = body[:-1].strip(), 0
    while position < len(body):
        if not (pair := _LABEL.match(body, position)) or not (pair[2] or pair[1][0] == '"'):
            raise ValueError(series)
        name, value = (pair[1], pair[2]) if pair[2] else ("__name__", pair[1])
        if (name := _unquoted(name)) in labels:
            raise ValueError(series)
        labels[name], position = _unquoted(value), pair.end()
    if not labels.get("__name__"):
        raise ValueError(series)
    return labels


def _unquoted(text: str) -> str:
    if not text.startswith('"'):
        return text
    return re.sub(r"\\.", lambda escape: _ESCAPES.get(escape[0], escape[0]), text[1:-1])
