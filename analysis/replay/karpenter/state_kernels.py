"""Bring the fast solver's view of the cluster up to date, and rank the candidates."""

from hindsight.analysis.kernel import inlined, kernel
from hindsight.analysis.replay.karpenter.bench import OPEN, SETTLED, STARTING, Bench
from hindsight.analysis.replay.karpenter.solver import DISPLACED
from hindsight.analysis.replay.layout import BOOTING, COST_UNIT, LEAVING, READY, VACANT, Array, Row

WAITING, EXTRAS, TRIAL = range(3)  # The rows of `queues`.


@inlined
def merge_pods(b: Bench, queue: Array, count: int, slot: int, role: int, now: int) -> int:
    """Merge those of a node's pods that can be evicted into a sorted queue."""
    more = 0
    for place in range(b.nodes[slot].movable):
        pod = b.held[slot, place]
        more += now >= pod.bound + b.shapes[pod.shape].stuck
    old, new = count - 1, count + more - 1
    for place in range(b.nodes[slot].movable - 1, -1, -1):
        pod = b.held[slot, place]
        if now >= pod.bound + b.shapes[pod.shape].stuck:
            while old >= 0 and queue[old].order > pod.order:
                queue[new] = queue[old]
                old, new = old - 1, new - 1
            queue[new].order, queue[new].shape, queue[new].role = pod.order, pod.shape, role
            new -= 1
    return count + more


@inlined
def copy_queue(source: Array, target: Array, count: int) -> None:
    for place in range(count):
        target[place] = source[place]


@inlined
def _note_change(b: Bench, slot: int) -> None:
    fact, control = b.facts[slot], b.control[0]
    fact.version, fact.held_until, fact.all_cost, fact.guarded = b.nodes[slot].version, 0, 0, False
    for place in range(b.nodes[slot].count):
        pod = b.held[slot, place]
        shape = b.shapes[pod.shape]
        fact.all_cost += shape.cost
        fact.guarded |= shape.pdb >= 0
        if shape.hold:
            fact.held_until = max(fact.held_until, pod.bound + shape.hold)
    b.log[control.changes & (len(b.log) - 1)] = slot
    control.changes += 1


@inlined
def _add_to_pool(pool: Row, node: Row) -> None:
    pool.price += node.price
    pool.cost += 1 + node.disruption / COST_UNIT
    if pool.limited and node.state != LEAVING:
        pool.cpu_used += node.cpu_capacity
        pool.memory_used += node.memory_capacity
        pool.gpu_used += node.gpu_capacity
        pool.node_used += 1


@inlined
def refresh(b: Bench, now: int) -> None:
    control = b.control[0]
    control.epoch += 1
    control.extras = control.waiting
    copy_queue(b.queues[WAITING], b.queues[EXTRAS], control.waiting)
    for number in range(len(b.pools)):
        pool = b.pools[number]
        pool.cpu_used = pool.memory_used = pool.gpu_used = pool.node_used = pool.turn = 0
        pool.price = pool.cost = 0.0
    for word in range(b.masks.shape[1]):
        ready = starting = settled = 0
        for bit in range(64):
            slot = 64 * word + bit
            node, wait = b.nodes[slot], 0
            if node.state == VACANT:
                continue
            if node.version != b.facts[slot].version:
                _note_change(b, slot)
            if node.pool >= 0:
                _add_to_pool(b.pools[node.pool], node)
                wait = b.pools[node.pool].wait if control.modern else 0
            if node.state == READY and not node.closed:
                ready |= 1 << bit
                settled |= (wait <= 0 or now >= node.last_event + wait) << bit
            elif node.state == BOOTING and not node.closed:
                starting |= 1 << bit
            elif node.state == LEAVING and node.movable:
                control.extras = merge_pods(
                    b, b.queues[EXTRAS], control.extras, slot, DISPLACED, now
                )
        b.masks[OPEN, word], b.masks[STARTING, word] = ready, starting
        b.masks[SETTLED, word] = settled


@inlined
def _reluctance(b: Bench, slot: int, now: int) -> float:
    node = b.nodes[slot]
    if b.control[0].modern:
        return float(-node.price / (1 + node.disruption / COST_UNIT))
    cost, lifetime = b.facts[slot].all_cost / COST_UNIT, b.pools[node.pool].lifetime
    if lifetime < 0:
        return float(cost)
    return float(cost * max((lifetime - (now - node.created)) / lifetime, 0.0))


@inlined
def _sort(b: Bench, ranking: Array, now: int) -> None:
    """By insertion, since the order of the last pass is nearly right."""
    for place in range(len(ranking)):
        slot, key = ranking[place].slot, ranking[place].reluctance
        if b.nodes[slot].state == READY and b.nodes[slot].pool >= 0:
            key = _reluctance(b, slot, now)
        while place and (
            ranking[place - 1].reluctance > key
            or (ranking[place - 1].reluctance == key and ranking[place - 1].slot > slot)
        ):
            ranking[place] = ranking[place - 1]
            place -= 1
        ranking[place].slot, ranking[place].reluctance = slot, key


@inlined
def _is_candidate(b: Bench, slot: int, now: int) -> bool:
    node = b.nodes[slot]
    if node.state != READY or node.pool < 0 or node.protected:
        return False
    wait = b.pools[node.pool].wait
    if wait < 0 or (wait and now < node.last_event + wait):
        return False
    if now < max(node.nominated_until, b.facts[slot].held_until):
        return False
    for place in range(node.movable if b.facts[slot].guarded else 0):
        pdb = b.shapes[b.held[slot, place].shape].pdb
        if pdb >= 0 and b.pdb_spare[pdb] < 1:
            return False
    return True


@kernel
def rank(b: Bench, ranking: Array, lists: Array, now: int) -> tuple[int, int]:
    """Fill the rows of `lists` as `Candidates` has them. Gives how many are empty, and not."""
    refresh(b, now)
    _sort(b, ranking, now)
    empty = occupied = 0
    for place in range(len(ranking)):
        slot = ranking[place].slot
        if not _is_candidate(b, slot, now):
            continue
        node = b.nodes[slot]
        pool = b.pools[node.pool]
        if not (node.disruption if b.control[0].modern else node.movable):
            lists[0, empty], empty = slot, empty + 1
        elif node.type >= 0 and not pool.when_empty:
            lists[1, occupied], lists[2, occupied], lists[3, occupied] = slot, node.pool, pool.turn
            occupied, pool.turn = occupied + 1, pool.turn + 1
    return empty, occupied


@kernel
def link_entries(entries: Array, limited: bool) -> None:
    """Link the types that no cheaper one matches in room. Under limits, size counts against."""
    last = 0
    for place in range(len(entries)):
        entry, other, beaten = entries[place], 0, False
        entry.next = len(entries)
        while other < place and not beaten:
            rival = entries[other]
            beaten = (
                (rival.cpu >= entry.cpu and rival.memory >= entry.memory)
                and (rival.gpu >= entry.gpu and rival.slots >= entry.slots)
                and not (limited and rival.cpu_capacity > entry.cpu_capacity)
                and not (limited and rival.memory_capacity > entry.memory_capacity)
                and not (limited and rival.gpu_capacity > entry.gpu_capacity)
            )
            other = rival.next
        if place and not beaten:
            entries[last].next, last = place, place
