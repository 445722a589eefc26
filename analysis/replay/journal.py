"""What happens in a replay, noted as it happens and summed up at the end."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hindsight.analysis.capacity.cluster_history import Ints
from hindsight.analysis.replay.cluster import Node
from hindsight.analysis.replay.lower_bound import cost_lower_bound
from hindsight.analysis.replay.model import (
    Eviction,
    Inputs,
    Move,
    NodeLife,
    Outcome,
    Problem,
    Rule,
    Verdict,
)
from hindsight.analysis.replay.shapes import Shape
from hindsight.analysis.replay.verdicts import Verdicts
from hindsight.analysis.units import GIB, HOUR_US, SECOND_US
from hindsight.analysis.workload import Workload


@dataclass(eq=False)
class OpenMove:
    """A move whose evictions may be still to come."""

    number: int
    time: int
    rule: Rule
    removed: Sequence[Node]
    launched: Sequence[Node]
    reason: str
    evicted: list[Eviction] = field(default_factory=list)

    def closed(self) -> Move:
        prices = [node.price for node in self.removed]
        prices += [None if node.price is None else -node.price for node in self.launched]
        known = [price for price in prices if price is not None]
        return Move(
            self.time,
            self.rule,
            tuple(node.name for node in self.removed),
            tuple(node.name for node in self.launched),
            math.fsum(known) if len(known) == len(prices) else None,
            tuple(self.evicted),
            self.reason,
        )


class Journal:
    def __init__(self, inputs: Inputs, shapes: Sequence[Shape], why: str | None) -> None:
        self._inputs, self._shapes = inputs, shapes
        self.nodes: list[Node] = []
        self.moves: list[OpenMove] = []
        self.waited = [0] * len(inputs.shapes)
        # Time, shape, and 1 or -1, for each pod that is bound or unbound.
        self.bindings: list[int] = []
        self.overfull: dict[Node, tuple[int, ...]] = {}  # What it really held.
        self._problems: dict[tuple[str, str], Problem] = {}
        self.verdicts = Verdicts(why)

    def move(
        self, time: int, rule: Rule, removed: Sequence[Node], launched: Sequence[Node], reason: str
    ) -> OpenMove:
        self.moves.append(OpenMove(len(self.moves), time, rule, removed, launched, reason))
        return self.moves[-1]

    def report(self, kind: Any, subject: str, reason: str) -> None:
        """Only the first of a kind about a subject is kept."""
        self._problems.setdefault((kind, subject), Problem(kind, subject, reason))

    def verdict(
        self, time: int, rule: str, reason: str, move: int | None = None, *, node: str
    ) -> None:
        self.verdicts.note(Verdict(time, time, rule, reason, move, node))

    def outcome(self, pending: int) -> Outcome:
        inputs = self._inputs
        lives = tuple(map(self._life, self.nodes))
        hours = [
            ((inputs.end if life.end is None else life.end) - life.start) / HOUR_US
            for life in lives
        ]
        priced = list(zip(hours, (life.price_per_hour for life in lives), strict=True))
        evictions = Counter(
            inputs.shapes[eviction.shape].workload
            for move in self.moves
            for eviction in move.evicted
        )
        waits: dict[Workload, float] = defaultdict(float)
        for shape, waited in zip(inputs.shapes, self.waited, strict=True):
            if waited:
                waits[shape.workload] += waited / SECOND_US
        times, changes = self._request_changes()
        requested = (inputs.end - times) / HOUR_US @ changes
        return Outcome(
            cost=math.fsum(span * price for span, price in priced if price is not None),
            cost_lower_bound=self._lower_bound(times, changes),
            node_hours=math.fsum(hours),
            unpriced_node_hours=math.fsum(span for span, price in priced if price is None),
            nodes_launched=sum(life.launched for life in lives),
            nodes_removed=sum(life.managed and life.end is not None for life in lives),
            pods_evicted=evictions.total(),
            pod_pending_seconds=sum(self.waited) / SECOND_US,
            pods_pending_at_end=pending,
            nodes=lives,
            moves=tuple(move.closed() for move in self.moves),
            evictions=dict(evictions),
            pending_seconds=dict(waits),
            problems=tuple(self._problems.values()),
            verdicts=self.verdicts.closed(lives, inputs.end),
            requested_core_hours=float(requested[0] / 1000),
            requested_gib_hours=float(requested[1] / GIB),
        )

    def _life(self, node: Node) -> NodeLife:
        record = node.record
        return NodeLife(
            record.name,
            record.group,
            record.instance_type,
            record.zone,
            record.capacity_type,
            max(record.start, self._inputs.start),
            node.ended,
            record.capacity,
            record.allocatable,
            node.price,
            record.labels,
            record.taints,
            node.launched,
            node.pool >= 0,
        )

    def _request_changes(self) -> tuple[Ints, Ints]:
        times, shapes, signs = np.array(self.bindings, np.int64).reshape(-1, 3).T
        requests = [(*shape.source.requests[:3], 1) for shape in self._shapes]
        return times, np.array(requests, np.int64).reshape(-1, 4)[shapes] * signs[:, None]

    def _lower_bound(self, times: Ints, changes: Ints) -> float | None:
        inputs = self._inputs
        if any(node.price is None for node in self.nodes):
            return None
        machines = {
            (*self.overfull.get(node, node.record.allocatable), node.price) for node in self.nodes
        } | {
            (*kind.allocatable, min(offer.price_per_hour for offer in kind.offers))
            for kind in inputs.instance_types
            if kind.offers
        }
        table = np.array(list(machines), float).reshape(-1, 5)
        return cost_lower_bound(table[:, :4], table[:, 4], times, changes, inputs.end)
