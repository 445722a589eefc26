"""How long nodes and pods took to start and to stop, as far as history shows it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from hindsight.analysis.replay.demand import OPEN, NodeHistory, PodLife
from hindsight.analysis.units import MINUTE_US

_FEWEST_CASES = 3
# Karpenter gives up on a node after this long, so a longer wait had another cause.
_LONGEST = 15 * MINUTE_US


class Measured(NamedTuple):
    median: int
    cases: int


def measure_delays(
    lives: Sequence[PodLife], nodes: NodeHistory, boots: Iterable[int]
) -> Mapping[str, Measured]:
    """By field of `Delays`, those with enough cases. `boots` are nodes' times until Ready."""
    found = {
        # A node is not seen until it registers, so pods that waited for it tell more.
        "node_start": _typical(_waits_for_new_nodes(lives, nodes)) or _typical(boots),
        "node_stop": _typical(_times_after_drains(lives, nodes)),
        "pod_start": _typical(_times_until_ready(lives)),
    }
    return {name: measured for name, measured in found.items() if measured}


def _typical(durations: Iterable[int]) -> Measured | None:
    cases = [duration for duration in durations if 0 < duration <= _LONGEST]
    return Measured(median_low(cases), len(cases)) if len(cases) >= _FEWEST_CASES else None


def _waits_for_new_nodes(lives: Sequence[PodLife], nodes: NodeHistory) -> Iterable[int]:
    """For each node, the longest wait of a pod that was pending before the node was there."""
    waits: dict[object, int] = {}
    for life in lives:
        for pending, bound in pairwise(life.stretches):
            home = nodes.at(bound.node, bound.start)
            if home and not (pending.node or pending.start_clipped) and pending.start <= home.start:
                key = (bound.node, home.start)
                waits[key] = max(waits.get(key, 0), bound.start - pending.start)
    return waits.values()


def _times_after_drains(lives: Sequence[PodLife], nodes: NodeHistory) -> Iterator[int]:
    """From the last eviction. An empty node's last minutes would hold the old settings' wait."""
    last_eviction: dict[tuple[str | None, int], int] = {}
    for life in lives:
        if life.heir and nodes.drain_start(life.last) is not None:
            home = nodes.at(life.last.node, life.end)
            if home and home.end < OPEN:
                key, evicted = (life.last.node, home.end), min(life.end, life.heir.start)
                last_eviction[key] = max(last_eviction.get(key, evicted), evicted)
    return (end - evicted for (_, end), evicted in last_eviction.items())


def _times_until_ready(lives: Sequence[PodLife]) -> Iterator[int]:
    for life in lives:
        bound = life.last
        if bound.node and bound.ready is not None and not bound.start_clipped:
            yield bound.ready - bound.start
