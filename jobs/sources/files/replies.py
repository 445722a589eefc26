"""Saved replies of Prometheus' query API, and lines of VictoriaMetrics' export."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError
from hindsight.jobs.sources.files.documents import read_documents
from hindsight.jobs.sources.files.saved import SavedFile
from hindsight.jobs.sources.files.text import shown

_YEAR_2200_MS = 7_258_118_400_000


class Series(NamedTuple):
    labels: dict[str, str]
    times_ms: NDArray[np.int64]
    values: NDArray[np.float64]


def read_reply(file: SavedFile) -> list[Series]:
    series = []
    results = _results(read_documents(file.path, file.name), file.name, {})
    for number, (result, defaults) in enumerate(results, 1):
        try:
            series.append(_series(result, defaults))
        except (ValueError, TypeError, LookupError, OverflowError):
            raise InputError(
                f"{file.name}, series {number}: {shown(result['metric'])} needs labels that are "
                'text, and samples like [1767225600, "1.5"]. Save the reply again, unchanged.'
            ) from None
    if not series:
        log.warning(f"{file.name} has no series. Check the query and its time range.")
    return series


def _results(
    node: object, name: str, defaults: dict[str, str]
) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    """Each series, however it is wrapped, with the labels that its wrapping gives it."""
    if isinstance(node, list):
        for item in node:
            yield from _results(item, name, defaults)
    elif not isinstance(node, dict):
        raise InputError(
            f"{name} holds {shown(node)} where a series should be. Give a reply of "
            "/api/v1/query or /api/v1/query_range that is a vector or a matrix."
        )
    elif isinstance(node.get("metric"), dict):
        yield node, defaults
    elif isinstance(node.get("status", node.get("resultType")), str) or "result" in node:
        _check_whole(node, name)
        yield from _results(node.get("data", node.get("result")) or [], name, defaults)
    else:
        for namespace, result in node.items():
            yield from _results(result, name, {"namespace": namespace})


def _check_whole(reply: dict[str, Any], name: str) -> None:
    if reply.get("status", "success") != "success":
        cause = shown(reply.get("error", reply["status"]))
        raise InputError(f"{name} is the reply to a query that failed: {cause}. Run it again.")
    if doubts := reply.get("warnings") or (reply.get("isPartial") and "isPartial"):
        first = doubts[0] if isinstance(doubts, list) else doubts
        raise InputError(
            f"{name} may not be whole: the server warned {shown(first)}. Run the query again, or "
            "take the warning out of the file if it does not matter."
        )


def _series(result: dict[str, Any], defaults: dict[str, str]) -> Series:
    labels = defaults | result["metric"]
    "".join([*labels, *labels.values()]).encode()  # Fails unless all of them are text.
    if "timestamps" in result:
        times, values = np.array(result["timestamps"], float), np.array(result["values"], float)
    else:
        is_histogram = "histogram" in result or "histograms" in result
        pairs = (
            [result["value"]] if "value" in result else result.get("values", is_histogram and [])
        )
        if not all(type(pair) is list for pair in pairs):
            raise TypeError(pairs)
        times = np.array([time for time, _ in pairs], float) * 1000
        values = np.array([value for _, value in pairs], float)
    if times.ndim != 1 or times.shape != values.shape:
        raise ValueError(times.shape)
    if not ((times >= 0) & (times < _YEAR_2200_MS)).all():
        raise ValueError(times)
    return Series(labels, np.rint(times).astype(np.int64), values)
