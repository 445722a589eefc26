"""Bring decoded samples into the shape that `SeriesBlock` promises."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hindsight.jobs.sources.prometheus.faults import TooLarge
from hindsight.jobs.sources.prometheus.series import Labels, SeriesBlock

_MOST_SAMPLES = 32_000_000  # Half a gigabyte once decoded, however small the replies were.
_MOST_SAMPLES_PER_SERIES = 500  # A server's chunks come whole, however short the span.


def check_size(samples: int, series: int, server: str) -> None:
    if samples > (most := max(_MOST_SAMPLES, _MOST_SAMPLES_PER_SERIES * series)):
        raise TooLarge(
            f"one read from {server} holds over {most:,} samples. Narrow the pull with --select."
        )


def without_empty_series(
    labels: Sequence[Labels],
    counts: NDArray[np.int64],
    times_ms: NDArray[np.int64],
    values: NDArray[np.float64],
) -> SeriesBlock:
    present = np.flatnonzero(counts)
    offsets = np.append(0, np.cumsum(counts[present]))
    size = offsets[-1]
    return SeriesBlock(
        [labels[i] for i in present.tolist()], offsets, times_ms[:size], values[:size]
    )


def gathered(series: Iterable[tuple[Labels, ArrayLike, ArrayLike]]) -> SeriesBlock:
    """A block of (labels, times, values), in any order, with repeats or in pieces."""
    label_sets, all_times, all_values = [], [], []
    for labels, times, values in series:
        label_sets.append({name: value for name, value in labels.items() if value})
        all_times.append(np.asarray(times, np.int64))
        all_values.append(np.asarray(values, float))
    if not label_sets:
        return SeriesBlock.empty()
    counts = np.array([len(times) for times in all_times], np.int64)
    samples = np.concatenate(all_times), np.concatenate(all_values)
    return joined([without_empty_series(label_sets, counts, *samples)])


def joined(blocks: Sequence[SeriesBlock]) -> SeriesBlock:
    """One block out of several, in which a label set may stand twice and times may fall.

    Of a series' samples at one time, the first is kept.
    """
    blocks = [block for block in blocks if block.labels]
    if not blocks:
        return SeriesBlock.empty()
    labels, owners = _numbered([labels for block in blocks for labels in block.labels])
    counts = np.concatenate([np.diff(block.offsets) for block in blocks])
    times, values = blocks[0].times_ms, blocks[0].values
    if len(blocks) > 1:
        times = np.concatenate([block.times_ms for block in blocks])
        values = np.concatenate([block.values for block in blocks])
    if len(labels) < len(owners):
        order = np.argsort(np.repeat(owners, counts), kind="stable")
        times, values = times[order], values[order]
        counts = np.bincount(owners, counts).astype(np.int64)
    block = SeriesBlock(labels, np.append(0, np.cumsum(counts)), times, values)
    return block if _is_new_time(block).all() else _in_order_of_time(block)


def _numbered(label_sets: Sequence[Labels]) -> tuple[list[Labels], NDArray[np.int64]]:
    """The distinct ones, and each one's place among them. There may be millions."""
    distinct: list[Labels] = []
    by_content: dict[tuple[str, ...], int] = {}
    by_object: dict[int, int] = {}  # The pieces of a series mostly share one.
    for labels in label_sets:
        if id(labels) not in by_object:
            names = sorted(labels)
            content = (*names, *map(labels.__getitem__, names))
            by_object[id(labels)] = by_content.setdefault(content, len(distinct))
            if len(by_content) > len(distinct):
                distinct.append(labels)
    return distinct, np.array([by_object[id(labels)] for labels in label_sets], np.int64)


def _is_new_time(block: SeriesBlock) -> NDArray[np.bool_]:
    """For each sample, whether it is its series' first or later than the one before."""
    is_new = np.append(True, block.times_ms[1:] > block.times_ms[:-1])
    is_new[block.offsets[:-1]] = True
    return is_new


def _in_order_of_time(block: SeriesBlock) -> SeriesBlock:
    series = np.repeat(np.arange(len(block.labels)), np.diff(block.offsets))
    order = np.lexsort((block.times_ms, series))
    kept = order[_is_new_time(replace(block, times_ms=block.times_ms[order]))]
    counts = np.bincount(series[kept])
    return without_empty_series(block.labels, counts, block.times_ms[kept], block.values[kept])
