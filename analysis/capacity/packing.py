"""Pack pods onto as few nodes as can be found, and bound how few there could be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hindsight.analysis.capacity import packing_kernels
from hindsight.analysis.capacity.cluster_history import Flags, Floats, Ints, totals_by

# The search stops this near to the lower bound, which on fewer than 50 nodes means at it.
_NEAR_ENOUGH = 1.02
_LANES = 8
_FEW_SHAPES = 40
# Small cases get further tries, since one node too many is a large error there.
_MOST_TRIES = 24
_PODS_TO_TRY = 1500
_KINDS_TO_TRY = 3


@dataclass(frozen=True)
class Demand:
    """Pods by shape: its amounts, how many there are, and its row in `clashes`."""

    sizes: Ints
    counts: Ints
    classes: Ints
    clashes: Flags

    @cached_property
    def total(self) -> Ints:
        return self.counts @ self.sizes

    @cached_property
    def most_apart(self) -> int:
        """The pods of the largest class that allows one to a host."""
        apart = self.clashes[self.classes, self.classes]
        return int(np.bincount(self.classes, self.counts * apart, 1).max())

    @staticmethod
    def joined(parts: Sequence["Demand"]) -> "Demand":
        if len(parts) == 1:
            return parts[0]
        columns = zip(*((part.sizes, part.counts, part.classes) for part in parts), strict=True)
        sizes, counts, classes = map(np.concatenate, columns)
        return Demand(sizes, counts, classes, parts[0].clashes)

    def only(self, shapes: Flags | Ints) -> "Demand":
        return Demand(self.sizes[shapes], self.counts[shapes], self.classes[shapes], self.clashes)


@dataclass(frozen=True)
class Packing:
    shape_of: Ints  # For each pod.
    node_of: Ints  # For each pod.
    kind_of: Ints  # For each node.


def fewest_nodes(demand: Demand, room: Ints) -> int:
    """No packing onto nodes with this much room has fewer."""
    if not len(demand.counts):
        return 0
    room = np.maximum(room, 1)
    bounds = [1, demand.most_apart, (-(-demand.total // room)).max()]
    # A node holds at most k pods that each take more than 1/(k + 1) of it.
    large = np.flatnonzero((demand.sizes * 5 > room).any(axis=1))
    if len(large):
        k = np.arange(1, 5)[:, None]
        over = demand.sizes[large] * (k[:, :, None] + 1) > room
        bounds.append((-(-(demand.counts[large] @ over) // k)).max())
    return int(max(bounds))


def least_price(demand: Demand, rooms: Ints, prices: Floats, nodes: int) -> float:
    """No mix of these kinds of node, at least `nodes` of them, holds the pods for less."""
    unit_prices = np.where(rooms > 0, prices[:, None] / np.maximum(rooms, 1), np.inf).min(axis=0)
    by_resource = demand.total * np.where(np.isfinite(unit_prices), unit_prices, 0)
    return float(max(by_resource.max(), nodes * prices.min()))


def pack(demand: Demand, room: Ints) -> Packing:
    """A feasible packing onto nodes of one kind, which must have room for each shape."""
    if (demand.sizes > room).any():
        raise ValueError("a pod is larger than the node")
    bound = fewest_nodes(demand, room)
    if bound == 0:
        return Packing(demand.counts, demand.counts, demand.counts)
    best = None
    for shape_of, node_of in _attempts(demand, room, bound):
        nodes = int(node_of.max()) + 1
        if best is None or nodes < len(best.kind_of):
            best = Packing(shape_of, node_of, np.zeros(nodes, int))
        if nodes <= bound * _NEAR_ENOUGH:
            break
    assert best is not None
    return best


def _attempts(demand: Demand, room: Ints, bound: int) -> Iterator[tuple[Ints, Ints]]:
    scale = np.maximum(room, 1)
    shares = demand.sizes / scale
    scarcity = demand.total / scale / bound
    size = shares @ scarcity
    order = np.argsort(-size, kind="stable")
    shape_of = np.repeat(order, demand.counts[order])
    yield (
        shape_of,
        packing_kernels.deal(shape_of, demand.sizes, demand.classes, demand.clashes, room, bound),
    )

    lane = np.arange(len(size))
    if len(size) > _FEW_SHAPES:
        cpu_part = shares[:, 0] / np.maximum(shares[:, 0] + shares[:, 1], 1e-12)
        lane = np.where(shares[:, 2] > 0, _LANES + 1, (cpu_part * _LANES).astype(int))
    order = np.lexsort((-size, lane))
    lanes = np.r_[0, np.flatnonzero(np.diff(lane[order])) + 1, len(order)]
    laid = demand.only(order)
    least = laid.sizes
    if len(size) > _FEW_SHAPES:
        least = np.vstack([np.minimum.accumulate(part) for part in np.split(least, lanes[1:-1])])
    appeal = (shares * scarcity / scale)[order]
    random, noise = np.random.default_rng(0), np.ones((len(order), 1))
    for _ in range(np.clip(_PODS_TO_TRY // len(shape_of), 1, _MOST_TRIES)):
        shape, node_of = packing_kernels.fill(
            laid.sizes, laid.counts, laid.classes, laid.clashes, room, lanes, least, appeal * noise
        )
        yield order[shape], node_of
        noise = random.lognormal(0, 0.5, noise.shape)


def pack_cheaply(demand: Demand, rooms: Ints, prices: Floats) -> Packing | None:
    """A feasible packing onto any mix of kinds of node; None if some pod fits no kind."""
    fitting = np.asarray((demand.sizes[:, None] <= rooms).all(axis=2))
    if not fitting.any(axis=1).all():
        return None
    if len(rooms) == 1 or not len(demand.counts):
        return pack(demand, rooms[0])
    needed = (-(-demand.total // np.maximum(rooms, 1))).max(axis=1)
    promise = np.lexsort((needed, needed * prices))
    tries = (
        _pack_in_turn(demand, rooms, prices, fitting, np.r_[first, promise])
        for first in promise[:_KINDS_TO_TRY]
    )
    return min(tries, key=lambda packing: (prices[packing.kind_of].sum(), len(packing.kind_of)))


def _pack_in_turn(
    demand: Demand, rooms: Ints, prices: Floats, fitting: Flags, kinds: Ints
) -> Packing:
    """Each kind takes the pods that those before it cannot. Then each node is made smallest."""
    taker = kinds[fitting[:, kinds].argmax(axis=1)]
    shapes, nodes, count = [], [], 0
    for kind in np.unique(taker):
        taken = np.flatnonzero(taker == kind)
        part = pack(demand.only(taken), rooms[kind])
        shapes.append(taken[part.shape_of])
        nodes.append(part.node_of + count)
        count += len(part.kind_of)
    shape_of, node_of = np.concatenate(shapes), np.concatenate(nodes)
    holds = (totals_by(node_of, demand.sizes[shape_of], count)[:, None] <= rooms).all(axis=2)
    return Packing(shape_of, node_of, np.where(holds, prices, np.inf).argmin(axis=1))
