"""Stranded capacity: free room that the cluster's pods cannot take, as something else ran out.

A node has 1 core and 12 GiB free, and the most memory-heavy pods ask for 4 GiB a core. They could
take 4 GiB before the CPU runs out, so 8 GiB are stranded by cpu. Pods count as divisible.
"""

import numpy as np
from numpy.typing import NDArray

# The columns of every array here. Pod slots can strand the others, but are not stranded themselves.
LIMITS = ("pods", "cpu", "memory", "gpu")

# The most lopsided tenth is ignored, or one odd pod would hide all that is stranded.
_QUANTILE = 0.9
_ROUNDING = 1e-9

Amounts = NDArray[np.float64]


def appetites(shapes: Amounts, hours: Amounts) -> Amounts:
    """At [r, o]: the most of r that these pods take for each unit of o; infinite if unbounded.

    `shapes` has a row of requests for each kind of pod, and `hours` says how long such pods ran.
    Each counts by how much of r it requested. Where none asks for r, the answer is NaN.
    """
    most = np.full((len(LIMITS), len(LIMITS)), np.nan)
    for wanted in range(1, len(LIMITS)):
        asking = shapes[:, wanted] > 0
        if not asking.any():
            continue
        with np.errstate(divide="ignore"):
            ratios = shapes[asking, wanted, None] / shapes[asking]
        weights = shapes[asking, wanted] * hours[asking]
        most[wanted] = np.quantile(ratios, _QUANTILE, 0, method="inverted_cdf", weights=weights)
    return most


def stranded(free: Amounts, most: Amounts) -> tuple[Amounts, NDArray[np.intp]]:
    """For each row of free room and each resource: how much is stranded, and by which limit.

    NaN in `free` is a limit that the node does not have, or that is unknown. Where no pod asks
    for a resource, only a limit that is used up strands it, and GPUs never do.
    """
    free = np.maximum(free, 0)
    with np.errstate(invalid="ignore"):
        takeable = free[:, None, :] * most  # NaN where pods need none of a limit that is used up.
    used_up = (free == 0) & (np.array(LIMITS) != "gpu")
    takeable[np.isnan(most) & used_up[:, None, :]] = 0
    takeable[np.isnan(takeable) | np.eye(len(LIMITS), dtype=bool)] = np.inf
    left = free - takeable.min(axis=2)
    left[:, LIMITS.index("pods")] = 0
    return np.where(left > _ROUNDING * free, left, 0.0), takeable.argmin(axis=2)
