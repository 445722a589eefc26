"""Read samples out of JSON without making a Python object for each.

Whatever is wrong with the bytes is a ValueError.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hindsight.jobs.sources.prometheus.blocks import without_empty_series
from hindsight.jobs.sources.prometheus.json_kernel import lift_numbers
from hindsight.jobs.sources.prometheus.query_api import labels_of
from hindsight.jobs.sources.prometheus.series import Labels, SeriesBlock


@dataclass(frozen=True)
class LiftedJson:
    rest: bytes  # The JSON, with its arrays of samples emptied.
    numbers: NDArray[np.float64]
    lengths: NDArray[np.int64]  # Of each of those arrays, in order.

    @classmethod
    def of(cls, body: bytes, *, in_pairs: bool) -> "LiftedJson":
        # Sized for the worst case; pages that are never written cost nothing.
        rest, digits = np.empty(len(body), np.uint8), np.empty(len(body), np.uint8)
        ends = np.empty(len(body) // 2 + 1, np.int32)
        arrays = np.empty(len(body) // 11 + 1, np.int64)
        text = np.frombuffer(body, np.uint8)
        size, count, array_count = lift_numbers(text, in_pairs, rest, digits, ends, arrays)
        if size < 0:
            raise ValueError("a list of samples is incomplete or malformed")
        spelt = pa.StringArray.from_buffers(count, pa.py_buffer(ends), pa.py_buffer(digits))
        try:
            parsed = spelt.cast(pa.float64())
        except ValueError:
            raise ValueError("a sample is not a number") from None
        numbers = np.frombuffer(parsed.buffers()[1], np.float64, count) if count else np.empty(0)
        return cls(rest[:size].tobytes(), numbers, np.diff(arrays[: array_count + 1]))


def matrix_block(
    lifted: LiftedJson,
    entries: Sequence[Any],
    start_ms: int,
    end_ms: int,
    *,
    nan_is_stale: bool = False,
) -> SeriesBlock:
    """The samples in [start, end) of a matrix's `entries`. See `joined` for what is left to do."""
    labels = [labels_of(entry) for entry in entries]
    if len(lifted.lengths) != len(entries) or any(entry.get("values") != [] for entry in entries):
        raise ValueError("a series has no list of plain samples")
    times, values = np.rint(lifted.numbers[0::2] * 1000), lifted.numbers[1::2]
    inside = (times >= start_ms) & (times < end_ms)
    if nan_is_stale:
        inside &= ~np.isnan(values)
    return _block(labels, lifted.lengths // 2, times, values, inside)


def export_block(body: bytes, start_ms: int, end_ms: int) -> SeriesBlock:
    """The same for VictoriaMetrics' JSON lines."""
    lifted = LiftedJson.of(body, in_pairs=False)
    lines = [line for line in lifted.rest.splitlines() if line.strip()]
    try:
        entries = json.loads(b"[" + b",".join(lines) + b"]")
    except (ValueError, RecursionError):
        raise ValueError("a line is not valid JSON") from None
    labels = [labels_of(entry) for entry in entries]
    keys = [key for entry in entries for key in entry if key in ("values", "timestamps")]
    counts = lifted.lengths[0::2]
    if (
        not len(keys) == len(lifted.lengths) == 2 * len(entries)
        or any(entry.get("values") != [] or entry.get("timestamps") != [] for entry in entries)
        or (counts != lifted.lengths[1::2]).any()
    ):
        raise ValueError("a series lacks values or timestamps")
    is_time = np.repeat(np.array([key == "timestamps" for key in keys], bool), lifted.lengths)
    times, values = lifted.numbers[is_time], lifted.numbers[~is_time]
    # The only NaN that VictoriaMetrics stores is the staleness marker.
    inside = (times >= start_ms) & (times < end_ms) & ~np.isnan(values)
    return _block(labels, counts, times, values, inside)


def _block(
    labels: Sequence[Labels],
    counts: NDArray[np.int64],
    times_ms: NDArray[np.float64],
    values: NDArray[np.float64],
    wanted: NDArray[np.bool_],
) -> SeriesBlock:
    if not np.isfinite(times_ms).all():
        raise ValueError("a sample has no time")
    series_of_dropped = np.searchsorted(np.cumsum(counts), np.flatnonzero(~wanted), side="right")
    kept = counts - np.bincount(series_of_dropped, minlength=len(counts))
    return without_empty_series(labels, kept, times_ms[wanted].astype(np.int64), values[wanted])
