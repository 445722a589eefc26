"""Removals that no threshold controls, replayed at the times at which they really happened.

The replay's nodes are not history's. An event takes its own node if the replay still has it, else
a like one that history does not vouch for, and else none.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from hindsight.analysis.churn.fixed import FixedEvent
from hindsight.analysis.churn.model import SPOT_NOTICE
from hindsight.analysis.replay.cluster import Node
from hindsight.analysis.replay.layout import BOOTING, READY
from hindsight.analysis.replay.model import NodeRecord
from hindsight.analysis.replay.world import World

_WHAT_HAPPENED = {
    "drift": "was replaced for drift or an upgrade",
    "spot-interruption": "lost its spot capacity",
    "recorded-expiry": "expired",
}


class Replacer(Protocol):
    def pool_of(self, record: NodeRecord) -> int: ...

    def replace(self, node: Node) -> Sequence[Node]:
        """Launch what stands in for a node that is about to be closed, if anything does."""


class FixedEvents:
    """`expires_itself` says whether a pool's own setting decides about a node of that age."""

    def __init__(
        self,
        world: World,
        autoscaler: Replacer,
        expires_itself: Callable[[int, int], bool] = lambda pool, age: False,
    ) -> None:
        self._world, self._autoscaler, self._expires_itself = world, autoscaler, expires_itself
        self._rollouts: dict[tuple[int, int], int] = {}

    def schedule(self) -> None:
        inputs = self._world.inputs
        records = {(record.name, record.start): record for record in inputs.nodes}
        for event in inputs.fixed_events:
            record = records.get((event.node, event.born))
            # A node that the autoscaler leaves alone goes as recorded anyway.
            if record is None or (pool := self._autoscaler.pool_of(record)) < 0:
                continue
            age = event.gone - event.born
            if event.rule != "recorded-expiry" or not self._expires_itself(pool, age):
                self._world.clock.run(self._happening(event, record, pool))

    def _happening(self, event: FixedEvent, record: NodeRecord, pool: int) -> Iterator[int]:
        world, delays = self._world, self._world.inputs.delays
        takes = delays.node_stop + (delays.node_start if event.rule == "drift" else 0)
        yield max(event.gone - takes, world.inputs.start)
        if event.rule == "drift":  # What the replay launches from here on has the new image.
            began = self._rollouts.setdefault((pool, event.launched_before), world.cluster.now)
            event = event._replace(launched_before=min(event.launched_before, began))
        while node := self._victim(event, record, pool):
            self._remove(node, event)
            if not (event.ends_rollout and self._is_whole_pool(record.group, pool)):
                return
            yield world.cluster.now + takes

    def _is_whole_pool(self, group: str | None, pool: int) -> bool:
        """A pool that stands in for several groups is not rolled out with one of them."""
        others = (record for record in self._world.inputs.nodes if record.group != group)
        return pool not in map(self._autoscaler.pool_of, others)

    def _victim(self, event: FixedEvent, record: NodeRecord, pool: int) -> Node | None:
        running = [n for n in self._world.cluster if n.pool == pool and n.state in (BOOTING, READY)]
        if own := [node for node in running if node.record is record]:
            return own[0]

        def unlikeness(node: Node) -> tuple[bool, bool, int, str]:
            other = node.record
            differs = other.instance_type != record.instance_type, other.zone != record.zone
            return *differs, abs(other.start - record.start), other.name

        like = (node for node in running if _may_stand_in(node, record, event))
        return min(like, key=unlikeness, default=None)

    def _remove(self, node: Node, event: FixedEvent) -> None:
        world, now = self._world, self._world.cluster.now
        launched = self._autoscaler.replace(node)
        subject = "It" if node.name == event.node else f"It stands for {event.node}, which"
        reason = f"{subject} really {_WHAT_HAPPENED[event.rule]}; no threshold controls that."
        move = world.journal.move(now, event.rule, [node], launched, reason)
        world.close(node, move)
        # Only drift waits for the replacement.
        wait = world.inputs.delays.node_start if launched and event.rule == "drift" else 0
        grace = SPOT_NOTICE if event.rule == "spot-interruption" else None
        world.clock.at(now + wait, world.drain, node, move, grace)


def _may_stand_in(node: Node, record: NodeRecord, event: FixedEvent) -> bool:
    other = node.record
    if other.start >= event.launched_before:
        return False
    if event.rule == "spot-interruption" and other.capacity_type != "spot":
        return False
    # A node that history still had afterwards was spared, or has an event of its own to come.
    outlived = other.end is None or other.end > event.gone
    return node.launched or (other.group == record.group and not outlived)
