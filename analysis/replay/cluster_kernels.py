"""Keep a node's row, its list of pods and the tallies in step as pods come and go."""

from hindsight.analysis.kernel import inlined, kernel
from hindsight.analysis.replay.layout import Array, Row
from hindsight.analysis.units import MIB, SECOND_US

# What the scheduler scores an unset request as.
UNSET_MILLICORES = 100
UNSET_BYTES = 200 * MIB
# Karpenter drops a pod event that comes this soon after the one that it has stored.
_EVENT_GAP = 10 * SECOND_US


@inlined
def _account(node: Row, shape: Row, sign: int, now: int) -> None:
    node.cpu -= sign * shape.cpu
    node.memory -= sign * shape.memory
    node.gpu -= sign * shape.gpu
    node.slots -= sign
    node.cpu_scored += sign * (shape.cpu if shape.cpu else UNSET_MILLICORES)
    node.memory_scored += sign * (shape.memory if shape.memory else UNSET_BYTES)
    node.count += sign
    node.version += 1
    if not shape.daemon:
        node.movable += sign
        node.disruption += sign * max(shape.cost, 0)
        if not node.stamped or now - node.last_event >= _EVENT_GAP:
            node.last_event = now
            node.stamped = True


@kernel
def move_pod(
    nodes: Array,
    held: Array,
    tally: Array,
    shapes: Array,
    shape_tallies: Array,
    slot: int,
    number: int,
    order: int,
    sign: int,
    now: int,
) -> None:
    """Add a pod of shape `number` to a node, or with a `sign` of -1 take it off."""
    node, shape = nodes[slot], shapes[number]
    if sign > 0:
        place = node.count
        while place and held[slot, place - 1].order > order:
            held[slot, place] = held[slot, place - 1]
            place -= 1
        pod = held[slot, place]
        pod.order, pod.shape, pod.bound = order, number, now
    else:
        for place in range(node.count - 1):
            if held[slot, place].order >= order:
                held[slot, place] = held[slot, place + 1]
    for entry in range(shape.first_tally, shape.end_tally):
        tally[shape_tallies[entry], slot] += sign
    _account(node, shape, sign, now)
