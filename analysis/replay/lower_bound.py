"""A cost below which no fleet could have held the pods that ran.

Put a price on each resource such that no machine's allocatable is worth more than the machine.
Then any fleet costs at least what its pods' requests are worth. We try many such price lists, and
at each instant take the one by which the pods are worth most.
"""

import numpy as np

from hindsight.analysis.capacity.cluster_history import Floats, Ints
from hindsight.analysis.units import GIB, HOUR_US

_BYTES_PER_MILLICORE = 2.0 ** np.arange(-2, 6.5, 0.5) * GIB / 1000
_PRICE_LISTS = np.vstack([np.eye(4), [(1, 1 / ratio, 0, 0) for ratio in _BYTES_PER_MILLICORE]])


def cost_lower_bound(sizes: Floats, prices: Floats, times: Ints, changes: Ints, end: int) -> float:
    """`changes` are those of the running pods' total requests, at the rising `times`."""
    if not len(times) or not len(prices):
        return 0.0
    last = np.r_[times[1:] != times[:-1], True]
    running = np.cumsum(changes, axis=0)[last].astype(float)
    rate = np.zeros(len(running))
    for weights in _PRICE_LISTS:
        worth = (sizes * weights).sum(axis=1)
        if worth.any():
            scale = (prices[worth > 0] / worth[worth > 0]).min()
            rate = np.maximum(rate, np.einsum("ij,j->i", running, weights) * scale)
    return float((rate * np.diff(np.r_[times[last], end])).sum() / HOUR_US)
