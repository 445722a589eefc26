"""What `learned` keeps of each container's samples in each slot."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindsight.analysis.learning.samples import AMOUNTS_PER_VALUE, Samples
from hindsight.analysis.learning.schedule import Schedule, Whole

# Closer towards the top, where requests lie.
LEVELS = np.array([0.1, 0.3, 0.5, 0.68, 0.8, 0.88, 0.93, 0.96, 0.98, 0.993, 1.0])

_PARTS_OF_A_SLOT = 12
_SIZE_BITS = 32
# Setting these last bits of a float32 raises it by under 0.025%, and leaves few distinct sizes.
_ROUNDED_UP = (1 << 11) - 1


class Sketch(NamedTuple):
    """By container and slot, in millicores or bytes; NaN if it has no sample."""

    counts: Whole
    quantiles: NDArray[np.float32]  # Then by `LEVELS`.
    closing: NDArray[np.float32]  # The peak of the slot's last twelfth.

    @staticmethod
    def empty(containers: int, slots: int) -> "Sketch":
        return Sketch(
            np.zeros((containers, slots), np.int64),
            np.full((containers, slots, len(LEVELS)), np.nan, np.float32),
            np.full((containers, slots), np.nan, np.float32),
        )


class Census(NamedTuple):
    """How often each size was seen. Those of different pods add up, which quantiles do not."""

    keys: Whole  # Ascending: a container's slot, followed by the bits of a size.
    counts: Whole
    peaks: NDArray[np.float32]  # By container, slot and twelfth.

    def joined(self, other: "Census") -> "Census":
        keys, places = np.unique(np.append(self.keys, other.keys), return_inverse=True)
        counts = np.bincount(places, np.append(self.counts, other.counts)).astype(np.int64)
        return Census(keys, counts, np.fmax(self.peaks, other.peaks))

    def sketch(self) -> Sketch:
        peaks = np.fmax.reduce(self.peaks, axis=2, keepdims=True)
        before = np.append(0, self.counts.cumsum())
        bounds = before[self.keys.searchsorted(np.arange(peaks.size + 1) << _SIZE_BITS)]
        counts = np.diff(bounds).reshape(peaks.shape)
        ranks = bounds[:-1].reshape(peaks.shape) + np.ceil(counts * LEVELS).astype(np.int64)
        sizes = np.append(0, self.keys).astype(np.uint32).view(np.float32)
        # A slot with no sample has no peak, so its quantiles become NaN.
        quantiles = np.minimum(sizes[before.searchsorted(ranks)], peaks)
        return Sketch(counts[..., 0], quantiles, self.peaks[..., -1])


def censuses(samples: Samples, schedule: Schedule) -> list[Census]:
    """Two. The second has its slots shifted back, so that the last one ends with the window."""
    origins_us = schedule.origin_us, schedule.end_us - schedule.slots * schedule.slot_us
    taken = {origin_us: _census(samples, schedule, origin_us) for origin_us in set(origins_us)}
    return [taken[origin_us] for origin_us in origins_us]


def _census(samples: Samples, schedule: Schedule, origin_us: int) -> Census:
    sizes = np.abs(samples.value * AMOUNTS_PER_VALUE[samples.resource], dtype=np.float32)
    part_us, parts_in_all = schedule.slot_us // _PARTS_OF_A_SLOT, schedule.slots * _PARTS_OF_A_SLOT
    parts = samples.cells(origin_us, part_us, parts_in_all)
    peaks = np.full((samples.containers, schedule.slots, _PARTS_OF_A_SLOT), np.nan, np.float32)
    firsts = _run_starts(parts)
    np.fmax.at(peaks.reshape(-1), parts[firsts], np.maximum.reduceat(sizes, firsts))
    # Floats with no sign are in the same order as their bits.
    keys = np.sort(parts // _PARTS_OF_A_SLOT << _SIZE_BITS | (sizes.view(np.uint32) | _ROUNDED_UP))
    firsts = _run_starts(keys)
    return Census(keys[firsts], np.diff(firsts, append=len(keys)), peaks)


def _run_starts(keys: Whole) -> Whole:
    is_start = np.ones(len(keys), bool)
    is_start[1:] = keys[1:] != keys[:-1]
    return np.flatnonzero(is_start)
