"""Pass over the candidates that are sure to stay. Whatever may go is judged in Python."""

from hindsight.analysis.kernel import inlined, kernel
from hindsight.analysis.replay.karpenter.bench import DONE, FAILS, SETTLED, Bench
from hindsight.analysis.replay.karpenter.solver import SPOT_CHOICE
from hindsight.analysis.replay.karpenter.state_kernels import refresh
from hindsight.analysis.replay.karpenter.trial_kernels import (
    has_room,
    lowest_bound,
    trial,
    update_room,
    within_limits,
)
from hindsight.analysis.replay.layout import COST_UNIT, Array, Row

SOLVE, SINGLES, PREFIXES = range(3)
_SLACK = 1e-9  # A saving this near to a threshold is left for Python to judge.


@inlined
def _least_saving(b: Bench, removed: Array, price: float) -> float:
    least = 0.0
    for number in range(len(b.pools)):
        pool, own_price, own_cost = b.pools[number], 0.0, 0.0
        for place in range(len(removed)):
            node = b.nodes[removed[place]]
            if node.pool == number:
                own_price += node.price
                own_cost += 1 + node.disruption / COST_UNIT
        if own_cost:
            least = max(least, pool.tolerance, pool.improvement * price)
        if own_price > 0 and pool.least_score:
            share = pool.least_score * own_cost / pool.cost
            least = max(least, share * pool.price * price / own_price)
    return max(least * (1 - _SLACK) - _SLACK, 0.0)


@inlined
def _has_room_elsewhere(b: Bench, number: int, removed: Array) -> bool:
    kind, epoch = b.kinds[number], b.control[0].epoch
    if kind.epoch != epoch or (kind.spare and kind.spare <= len(removed) and len(removed) > 1):
        update_room(b, number)
        kind.epoch, kind.spare = epoch, 0
        for word in range(b.masks.shape[1]):  # Count far enough to be sure of one that stays.
            bits = b.room[number, word] & b.masks[SETTLED, word]
            while bits and kind.spare <= len(removed):
                bits, kind.spare = bits & (bits - 1), kind.spare + 1
            if kind.spare > len(removed):
                break
    spare = kind.spare
    for place in range(len(removed) if 0 < spare <= len(removed) else 0):
        word, bit = removed[place] >> 6, removed[place] & 63
        spare -= (b.room[number, word] & b.masks[SETTLED, word]) >> bit & 1
    return bool(spare > 0)


@inlined
def _too_dear(b: Bench, removed: Array, ceiling: float) -> bool:
    """Pods for which no other node has room must share one new node. Does that cost too much?"""
    cpu = memory = gpu = slots = 0
    wish = -1
    for place in range(len(removed)):
        for index in range(b.nodes[removed[place]].movable):
            number = b.forms[b.held[removed[place], index].shape].loosest
            if number >= 0 and not _has_room_elsewhere(b, number, removed):
                kind = b.kinds[number]
                cpu, memory, gpu = cpu + kind.cpu, memory + kind.memory, gpu + kind.gpu
                slots, wish = slots + 1, kind.wish if wish < 0 else wish
    return slots > 0 and lowest_bound(b, wish, cpu, memory, gpu, slots, ceiling) >= ceiling


@inlined
def _is_option(entry: Row, claim: Row, price: float, spot_to_spot: bool) -> bool:
    return (
        (entry.spot_launch if spot_to_spot else entry.launch) < price
        and has_room(entry, claim.cpu, claim.memory, claim.gpu, claim.slots)
        and within_limits(entry, claim)
    )


@inlined
def _may_replace(b: Bench, removed: Array, price: float) -> bool:
    """By the spot rules, and the rule against a type that is being removed."""
    claim = b.claims[0]
    menu, entries = b.menus[claim.menu], b.entries[claim.menu]
    spot_to_spot, ceiling = menu.may_be_spot, price
    for place in range(len(removed)):
        spot_to_spot = spot_to_spot and b.nodes[removed[place]].spot
    if spot_to_spot and not b.control[0].spot_to_spot:
        return False
    for place in range(len(removed) if len(removed) > 1 else 0):
        node = b.nodes[removed[place]]
        listed = entries[node.type].place
        if listed >= 0 and _is_option(entries[listed], claim, price, spot_to_spot):
            kept = entries[listed].sold_as_spot or not menu.has_spot  # Even if held to spot.
            ceiling = min(ceiling, node.price) if kept else ceiling
    missing, place = SPOT_CHOICE if spot_to_spot and len(removed) == 1 else 1, claim.cursor
    while missing and place < menu.count and entries[place].bound < ceiling:
        entry, place = entries[place], place + 1
        if min(entry.launch, entry.spot_launch) < ceiling:
            missing -= _is_option(entry, claim, price, spot_to_spot)
    return not missing


@kernel
def search(b: Bench, mode: int, slots: Array, low: int, high: int, now: int) -> tuple[int, int]:
    """SOLVE gives how one whole trial ended. SINGLES and PREFIXES give `low` and `high`, as far
    as they got. Each stops early to ask about a menu, which it gives next, or else -1.

    They share one kernel because a trial takes long to compile.
    """
    if mode == SOLVE:
        refresh(b, now)
    control = b.control[0]
    while low <= high:
        middle = (low + high) // 2
        removed = slots[low : low + 1] if mode == SINGLES else slots[: middle + 1]
        price, ceiling, ending = 0.0, -1.0, FAILS
        if mode == SOLVE:
            removed = slots
        else:
            for place in range(len(removed)):
                price += b.nodes[removed[place]].price
            ceiling = price - _least_saving(b, removed, price)
        if mode == SOLVE or (ceiling >= 0 and not _too_dear(b, removed, ceiling)):
            ending = trial(b, removed, now, ceiling)
        if mode == SOLVE:
            return ending, control.asked_menu
        if ending == DONE and control.claims and not _may_replace(b, removed, price):
            ending = FAILS
        if ending != FAILS or control.asked_menu >= 0:
            break
        low, high = (low + 1, high) if mode == SINGLES else (low, middle - 1)
    return low if mode == SINGLES else high, control.asked_menu
