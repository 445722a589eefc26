"""One resource's samples of some containers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hindsight.analysis.learning.schedule import Real, Whole
from hindsight.analysis.vpa.buckets import Resource

# Samples are in cores and bytes, and requests in millicores and bytes.
AMOUNTS_PER_VALUE: dict[Resource, int] = {"cpu": 1000, "memory": 1}


class Samples(NamedTuple):
    """In order of series, then time."""

    resource: Resource
    containers: int
    container: Whole  # From 0 up to `containers`.
    series: NDArray[np.int32]
    time_us: Whole
    step_us: Whole
    value: Real

    def first_us(self, never: int) -> Whole:
        firsts = np.full(self.containers, never)
        np.minimum.at(firsts, self.container, self.time_us)
        return firsts

    def cells(self, origin_us: int, length_us: int, count: int) -> Whole:
        """Each sample's place in a table of containers by `count` spans of time."""
        return self.container * count + (self.time_us - origin_us) // length_us
