"""The records in which a cluster's state is kept, so that kernels can read it.

A node has a slot, which is its row in every array and is used again once it has gone.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Row = Any  # One element of an array of records.

VACANT, BOOTING, READY, LEAVING = range(4)
HOST, ZONE = range(2)  # The first two topology keys.
AVOID, NEED, SPREAD, SOFT_SPREAD, WEIGH = range(5)  # What a rule asks of a topology domain.

# Eviction costs are whole multiples of 2^-27, so that their sums are exact.
COST_UNIT = 1 << 27


def record(whole: str, *, real: str = "", flags: str = "") -> np.dtype[np.void]:
    kinds = ((whole, "i8"), (real, "f8"), (flags, "?"))
    return np.dtype([(name, kind) for names, kind in kinds for name in names.split()], align=True)


def grown(array: Array, shape: Sequence[int], fill: int = 0) -> Array:
    larger = np.zeros(shape, array.dtype)
    if fill:
        larger[...] = fill
    larger[tuple(slice(length) for length in array.shape)] = array
    return larger


NODE = record(
    "state cpu memory gpu slots"  # What is free.
    " cpu_allocatable memory_allocatable"
    " cpu_scored memory_scored"  # Requests, with the scheduler's stand-ins for unset ones.
    " count movable"  # Its pods, and those of them that are no daemons.
    " version last_event disruption created cpu_capacity memory_capacity gpu_capacity"
    # From here on the autoscaler's. `pool` and `type` are -1 if there is none.
    " pool type nominated_until",
    real="price",
    flags="closed stamped spot protected",
)
# A node's pods are kept in the order in which an autoscaler would place them; daemons come last.
HELD = record("order shape bound")
SHAPE = record(
    "cpu memory gpu manner first_tally end_tally first_rule end_rule"
    " cost pdb"  # `pdb` is -1 if none restrains its eviction.
    " hold stuck",  # The ages until which it blocks disruption, and cannot be drained.
    flags="daemon",
)
RULE = record(
    "kind key tally amount min_domains",  # `amount` is a skew or a weight.
    flags="counts_itself honors_affinity honors_taints needs_all_keys",
)
# How one manner of choosing nodes sees one node.
SUIT = np.dtype(
    [("admitted", "?"), ("selected", "?"), ("tolerated", "?"), ("dislike", "i2"), ("liking", "i2")],
    align=True,
)
