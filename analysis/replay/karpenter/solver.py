"""What Karpenter asks of its scheduling simulation. There is a plain answer, and a fast one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from hindsight.analysis.capacity.cluster_history import Flags, Ints
from hindsight.analysis.replay.cluster import Node
from hindsight.analysis.replay.karpenter.menus import Menu
from hindsight.analysis.replay.shapes import Shape

# Why a pod is planned for: it has no node, its node is going anyway, or its node is a candidate.
PENDING, DISPLACED, MOVED = range(3)
SPOT_CHOICE = 15  # The cheaper types that one spot node needs before it is replaced by another.


@dataclass(eq=False)
class Claim:
    """A node-to-be. It may become any type that holds its pods."""

    menu: Menu
    total: Sequence[int]  # Millicores, bytes, thousandths of a GPU, and pods.
    types: Flags
    min_values: Mapping[str, int]

    def varied_enough(self) -> bool:
        return all(self.menu.variety(key, self.types) >= n for key, n in self.min_values.items())


class Plan(NamedTuple):
    claims: list[Claim]
    hosts: Ints  # The slots of the existing nodes that get a pod.
    unplaced: list[tuple[Shape, int]]  # With why each was planned for.
    needs_booting_node: bool  # For a moved pod.


class Candidates(NamedTuple):
    """Slots, the most rewarding first."""

    empty: Ints
    occupied: Ints
    pools: Ints  # Of the occupied ones.
    turns: Ints  # How many of the same pool come before each.


class Solver(Protocol):
    def solve(self, removed: Sequence[Node] = ()) -> Plan:
        """Find places for the pods of these nodes, of nodes that are leaving, and of none."""

    def candidates(self) -> Candidates: ...

    def next_single(self, slots: Ints, first: int) -> int:
        """From `first` on, pass over candidates that are sure not to be consolidated alone."""

    def next_prefix(self, slots: Ints, low: int, high: int) -> int:
        """Go on with the multi-node search while its trials are sure to fail. Gives `high`."""
