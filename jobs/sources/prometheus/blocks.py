"""Bring decoded samples into the shape that `SeriesBlock` promises."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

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


def reordered(block: SeriesBlock) -> SeriesBlock:
    """The slow way, for series that came in pieces, out of order or with samples repeated."""
    bounds = zip(block.labels, block.offsets[:-1], block.offsets[1:], strict=True)
    return SeriesBlock.of(
        (labels, block.times_ms[a:b], block.values[a:b]) for labels, a, b in bounds
    )


def joined(blocks: Sequence[SeriesBlock]) -> SeriesBlock:
    """One block out of several, in which a label set may stand twice and times may fall."""
    blocks = [block for block in blocks if block.labels]
    if not blocks:
        return SeriesBlock.of([])
    block = blocks[0]
    if len(blocks) > 1:
        block = without_empty_series(
            [labels for block in blocks for labels in block.labels],
            np.concatenate([np.diff(block.offsets) for block in blocks]),
            np.concatenate([block.times_ms for block in blocks]),
            np.concatenate([block.values for block in blocks]),
        )
    rises = block.times_ms[1:] > block.times_ms[:-1]
    rises[block.offsets[1:-1] - 1] = True
    distinct = {frozenset(labels.items()) for labels in block.labels}
    return block if rises.all() and len(distinct) == len(block.labels) else reordered(block)
