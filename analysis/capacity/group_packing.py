"""How few nodes could have held a group's pods, hour by hour."""

from dataclasses import dataclass

import numpy as np

from hindsight.analysis.capacity.cluster_history import (
    GPU,
    ClusterHistory,
    Flags,
    Floats,
    Ints,
    Sweep,
    split_by_hour,
    sums_by,
    totals_by,
)
from hindsight.analysis.capacity.inferred_groups import advertised_memory
from hindsight.analysis.capacity.packing import Demand, fewest_nodes, least_price, pack_cheaply
from hindsight.analysis.capacity.placement import Placement, numbered
from hindsight.analysis.units import HOUR_US


@dataclass(frozen=True)
class Fleet:
    """A number of nodes, with their price for an hour and the part of that which is spot."""

    nodes: float = 0
    price: float = 0.0
    spot_price: float = 0.0

    def __add__(self, other: "Fleet") -> "Fleet":
        return Fleet(
            self.nodes + other.nodes, self.price + other.price, self.spot_price + other.spot_price
        )

    @staticmethod
    def of(nodes: int, price: float, spot: bool) -> "Fleet":
        return Fleet(nodes, price, price if spot else 0.0)


UNKNOWN = Fleet(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Pool:
    """Nodes of a group that could swap pods: alike in capacity type, platform, taints and the
    labels that those pods select. Pods are only packed within their pool."""

    demand: Demand
    fixed: Ints  # What DaemonSet and static pods take of each node.
    rooms: Ints  # What each kind of node then has left.
    prices: Floats
    spot: bool
    occupied: Fleet | None  # The nodes that had pods, if each could hold its own.

    def packed(self) -> Fleet:
        options = [self.occupied] if self.occupied else []
        if packing := pack_cheaply(self.demand, self.rooms, self.prices):
            price = float(self.prices[packing.kind_of].sum())
            options.append(Fleet.of(len(packing.kind_of), price, self.spot))
        return min(options, key=lambda fleet: (round(fleet.price, 9), fleet.nodes), default=UNKNOWN)


@dataclass(frozen=True, eq=False)
class Peak:
    """A group at one instant. It has no pools if its pods, a request or a size are unknown."""

    ran: Fleet
    pods: int
    minimum: int
    pools: list[Pool]

    def packed(self) -> Fleet:
        if not self.pools:
            return UNKNOWN
        return self._at_least_minimum(sum((pool.packed() for pool in self.pools), Fleet()))

    def bound(self) -> Fleet:
        """It lets pods move between pools, but not between spot and other nodes."""
        if not self.pools:
            return UNKNOWN
        total = Fleet()
        for spot in {pool.spot for pool in self.pools}:
            pools = [pool for pool in self.pools if pool.spot == spot]
            demand = Demand.joined([pool.demand for pool in pools])
            rooms = np.vstack([pool.rooms for pool in pools])
            prices = np.concatenate([pool.prices for pool in pools])
            nodes = fewest_nodes(demand, rooms.max(axis=0))
            total += Fleet.of(nodes, least_price(demand, rooms, prices, nodes), spot)
        cheapest = min(pool.prices.min() for pool in self.pools)
        return Fleet(max(total.nodes, self.minimum), max(total.price, self.minimum * cheapest))

    def _at_least_minimum(self, fleet: Fleet) -> Fleet:
        if not fleet.nodes < self.minimum:
            return fleet
        short, pool = self.minimum - int(fleet.nodes), min(self.pools, key=lambda p: p.prices.min())
        return fleet + Fleet.of(short, short * float(pool.prices.min()), pool.spot)


class Group:
    """One node group's share of the history."""

    def __init__(
        self, history: ClusterHistory, placement: Placement, number: int, minimum: int
    ) -> None:
        nodes, pods = history.nodes, history.pods
        self._history, self._placement, self._minimum = history, placement, minimum
        self.stretches = np.flatnonzero(nodes.group == number)
        self.pods = np.flatnonzero(np.isin(pods.node, nodes.node[self.stretches], kind="table"))
        self.specs = [nodes.specs[stretch] for stretch in self.stretches.tolist()]
        self._start, self._end = nodes.start[self.stretches], nodes.end[self.stretches]

        row, hour, hours = split_by_hour(self._start, self._end)
        self.hours, index = np.unique(hour, return_inverse=True)
        cost = nodes.price[self.stretches][row] * hours
        self.node_hours, self.cost = sums_by(index, hours), sums_by(index, cost)
        self.spot_cost = sums_by(index, cost * nodes.spot[self.stretches][row])

        choices = np.unique(placement.choice[pods.spec[self.pods]])
        pool_of_class, _ = numbered(
            (kind.platform, kind.taints, tuple(kind.selected_by[choice] for choice in choices))
            for kind in placement.classes
        )
        classes = placement.node_class[self.stretches]
        self._pool = pool_of_class[classes] * 2 + nodes.spot[self.stretches]
        self._kind, _ = numbered(
            (node.instance_type, node.cores, gpus, advertised_memory(node.cores, node.memory_bytes))
            if node.cores and node.memory_bytes
            else None
            for node, gpus in zip(self.specs, nodes.allocatable[self.stretches, GPU], strict=True)
        )

    def peaks(self, requests: Ints) -> tuple[Ints, Floats, list[Peak]]:
        """For each of `hours`: the instant of its peak, for how long the group had nodes, and the
        group then. Hours in which nothing changed share one `Peak`."""
        pods = self._history.pods
        requests = requests[self.pods]
        instants, present = self._peak_times(requests)
        clash_class = self._placement.clash_class[pods.spec[self.pods]]
        shapes, shape = np.unique(np.c_[requests, clash_class], axis=0, return_inverse=True)
        node_sweep = Sweep(self._start, self._end)
        pod_sweep = Sweep(pods.start[self.pods], pods.end[self.pods])
        peaks: list[Peak] = []
        before = None
        for instant in instants:
            live, live_pods = node_sweep.at(instant), pod_sweep.at(instant)
            shown = self._history.shows_pods(instant)
            state = (live.tobytes(), live_pods.tobytes(), shown)
            same, before = state == before, state
            peaks.append(peaks[-1] if same else self._peak(live, live_pods, shown, shapes, shape))
        return instants, present, peaks

    def _peak_times(self, requests: Ints) -> tuple[Ints, Floats]:
        """When the scarcest resource was most asked for, or a request was unknown."""
        nodes, pods = self._history.nodes, self._history.pods
        start, end = pods.start[self.pods], pods.end[self.pods]
        edges = np.r_[self.hours, self.hours + 1] * HOUR_US
        times = np.unique(np.r_[start, end, self._start, self._end, edges])

        pod_span = (times.searchsorted(start), times.searchsorted(end))
        node_span = (times.searchsorted(self._start), times.searchsorted(self._end))

        def level(span: tuple[Ints, Ints], amount: Ints | Flags) -> Floats:
            rises, falls = (sums_by(at, amount.astype(float), len(times)) for at in span)
            return np.cumsum(rises - falls)[:-1]

        moving = requests * pods.movable[self.pods, None]
        typical = np.maximum(nodes.allocatable[self.stretches].mean(axis=0), 1)
        shares = [level(pod_span, moving[:, n]) / size for n, size in enumerate(typical)]
        need = np.where(level(pod_span, ~pods.sized[self.pods]) > 0, np.inf, np.max(shares, 0))
        running = np.flatnonzero(level(node_span, np.ones_like(self._start)) > 0)
        index = self.hours.searchsorted(times[running] // HOUR_US)
        order = np.lexsort((-np.sum(shares, 0)[running], -need[running], index))
        peak = running[order[index.searchsorted(np.arange(len(self.hours)))]]
        return times[peak], np.bincount(index, np.diff(times)[running]) / HOUR_US

    def _peak(self, live: Ints, live_pods: Ints, shown: bool, shapes: Ints, shape_of: Ints) -> Peak:
        nodes, pods = self._history.nodes, self._history.pods
        stretches = self.stretches[live]
        place = np.full(self._history.node_count, -1)
        place[nodes.node[stretches]] = np.arange(len(live))
        live_pods = live_pods[place[pods.node[self.pods[live_pods]]] >= 0]
        rows, shape = self.pods[live_pods], shape_of[live_pods]
        home, movable = place[pods.node[rows]], pods.movable[rows]
        price, spot = nodes.price[stretches], nodes.spot[stretches]
        ran = Fleet(len(live), float(price.sum()), float(price @ spot))
        peak = Peak(ran, int(movable.sum()), min(self._minimum, len(live)), [])
        if not (shown and nodes.sized[stretches].all() and pods.sized[rows].all()):
            return peak

        allocatable, sizes = nodes.allocatable[stretches], shapes[shape, :-1]
        holds = totals_by(home, sizes, len(live)) <= allocatable
        fixed = totals_by(home[~movable], sizes[~movable], len(live))
        occupied = np.bincount(home[movable], minlength=len(live)) > 0
        pool_of, kind_of = self._pool[live], self._kind[live]
        for pool in np.unique(pool_of):
            inside = pool_of == pool
            counts = np.bincount(shape[movable & inside[home]], minlength=len(shapes))
            present = shapes[counts > 0]
            amounts, classes = present[:, :-1].copy(), present[:, -1].copy()
            demand = Demand(amounts, counts[counts > 0], classes, self._placement.clashes)
            kinds = [inside & (kind_of == kind) for kind in np.unique(kind_of[inside])]
            overhead, is_spot = fixed[inside].max(axis=0), bool(spot[inside][0])
            rooms = np.array([allocatable[kind].min(axis=0) for kind in kinds]) - overhead
            prices = np.array([price[kind].mean() for kind in kinds])
            kept = inside & occupied
            as_ran = Fleet.of(int(kept.sum()), float(price[kept].sum()), is_spot)
            feasible = as_ran if holds[inside].all() else None
            peak.pools.append(Pool(demand, overhead, rooms, prices, is_spot, feasible))
        return peak


def hourly_cost(price: Floats, ran_price: Floats, present: Floats, cost: Floats) -> Floats:
    """The peak's nodes, kept all hour; but never dearer than the real nodes, which came and went
    within the hour, scaled by what the peak needed more than they."""
    growth = np.divide(price, ran_price, out=np.ones(len(price)), where=ran_price > 0)
    return np.minimum(price * present, cost * np.maximum(growth, 1))
