"""What a group's pods would have cost on each other instance type."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hindsight.analysis.capacity.cluster_history import RESOURCES, Flags, Floats, Ints
from hindsight.analysis.capacity.group_packing import Peak
from hindsight.analysis.capacity.packing import pack
from hindsight.analysis.capacity.placement import numbered

RANKED = 5
# Types are screened by packing a few peaks. Only the best are then packed for every hour.
_SCREENED_PEAKS = 6
_FINALISTS = RANKED + 2


@dataclass(frozen=True)
class Candidates:
    allocatable: Ints
    prices: Floats  # Two columns: the price of a node that is not spot, and of one that is.
    in_use: Flags


@dataclass(frozen=True)
class Ranked:
    candidate: int
    rank: int | None
    nodes: Ints  # For each hour: two columns, as in `prices`.


class _Costing:
    """Counts nodes for each distinct peak. Types with the same allocatable share the work."""

    def __init__(self, peaks: Sequence[Peak], hours: Floats, candidates: Candidates) -> None:
        self.peak_of_hour, self._peaks = numbered(peaks)
        self._hours, self._candidates = np.bincount(self.peak_of_hour, hours), candidates
        parts = [(n, pool) for n, peak in enumerate(self._peaks) for pool in peak.pools]
        self._pools = [pool for _, pool in parts]
        self._peak = np.array([number for number, _ in parts])
        self._spot = np.array([pool.spot for pool in self._pools], int)
        self._fixed = np.array([pool.fixed for pool in self._pools])
        self._totals = np.array([pool.demand.total for pool in self._pools])
        self._apart = np.array([pool.demand.most_apart for pool in self._pools])
        self._minimum = np.array([peak.minimum for peak in self._peaks])
        self._packed: dict[tuple[bytes, int], int] = {}

    def fitting(self) -> Ints:
        largest = np.array([pool.demand.sizes.max(axis=0, initial=0) for pool in self._pools])
        need = (largest + self._fixed).max(axis=0)
        return np.flatnonzero((need <= self._candidates.allocatable).all(axis=1))

    def bounds(self, candidates: Ints) -> Ints:
        """For each candidate and pool."""
        nodes = np.tile(self._apart, (len(candidates), 1))
        for resource in range(RESOURCES):
            room = (
                self._candidates.allocatable[candidates, resource, None] - self._fixed[:, resource]
            )
            nodes = np.maximum(nodes, -(-self._totals[:, resource] // np.maximum(room, 1)))
        return nodes

    def floor(self, candidates: Ints, nodes: Ints) -> Floats:
        """No more than each candidate would cost, given its `bounds`."""
        prices = self._candidates.prices[candidates]
        needed = (nodes * prices[:, self._spot]) @ self._hours[self._peak]
        least = prices[:, np.unique(self._spot)].min(axis=1) * (self._minimum @ self._hours)
        return np.asarray(np.maximum(needed, least))

    def packed(self, candidate: int, pools: Ints) -> Ints:
        allocatable = self._candidates.allocatable[candidate]
        for number in pools:
            if (key := (allocatable.tobytes(), number)) not in self._packed:
                pool = self._pools[number]
                self._packed[key] = len(pack(pool.demand, allocatable - pool.fixed).kind_of)
        return np.array([self._packed[allocatable.tobytes(), number] for number in pools], int)

    def estimate(self, candidate: int, bounds: Ints) -> float:
        """The cost, if every peak needs as many nodes over its bound as the screened ones do."""
        step = -(-len(self._peaks) // _SCREENED_PEAKS)
        screened = np.flatnonzero(self._peak % step == 0)
        packed = self.packed(candidate, screened)
        nodes = bounds * max(packed.sum() / max(bounds[screened].sum(), 1), 1)
        nodes[screened] = packed
        return self.cost(candidate, self.by_peak(nodes))

    def by_peak(self, nodes: Ints | Floats) -> Floats:
        counts = np.bincount(self._peak * 2 + self._spot, nodes, len(self._peaks) * 2).reshape(
            -1, 2
        )
        counts[:, self._spot.max()] += np.maximum(self._minimum - counts.sum(axis=1), 0)
        return counts.astype(float)

    def in_full(self, candidate: int) -> Floats:
        return self.by_peak(self.packed(candidate, np.arange(len(self._pools))))

    def cost(self, candidate: int, by_peak: Floats) -> float:
        return round(float(self._hours @ by_peak @ self._candidates.prices[candidate]), 9)


def rank_types(peaks: Sequence[Peak], hours: Floats, candidates: Candidates) -> list[Ranked]:
    """The cheapest types that hold every pod, and those in use. Each peak must have pools."""
    costing = _Costing(peaks, hours, candidates)
    fitting = costing.fitting()
    bounds = costing.bounds(fitting)
    floors = costing.floor(fitting, bounds)
    finalists: list[tuple[float, int]] = []
    for position in np.argsort(floors, kind="stable"):
        if len(finalists) == _FINALISTS and floors[position] >= finalists[-1][0]:
            break
        candidate = int(fitting[position])
        finalists.append((costing.estimate(candidate, bounds[position]), candidate))
        finalists = sorted(finalists)[:_FINALISTS]

    in_use = candidates.in_use
    # A pool of many types has too many in use to pack them all.
    wanted = [int(candidate) for candidate in fitting[in_use[fitting]]] if sum(in_use) <= 3 else []
    nodes = {n: costing.in_full(n) for n in {*wanted, *(n for _, n in finalists)}}
    order = sorted(nodes, key=lambda n: (costing.cost(n, nodes[n]), not in_use[n], n))
    return [
        Ranked(n, rank if rank <= RANKED else None, nodes[n][costing.peak_of_hour].astype(int))
        for rank, n in enumerate(order, 1)
        if rank <= RANKED or in_use[n]
    ]
