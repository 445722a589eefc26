"""One run of Karpenter's scheduling simulation. It mirrors `reference`, step for step."""

from numba.cpython.unsafe.numbers import trailing_zeros

from hindsight.analysis.kernel import inlined
from hindsight.analysis.replay.karpenter.bench import (
    DONE,
    FAILS,
    NEEDS_MENU,
    OPEN,
    SETTLED,
    STARTING,
    UNASKED,
    UNDECIDED,
    Bench,
)
from hindsight.analysis.replay.karpenter.solver import MOVED, PENDING
from hindsight.analysis.replay.karpenter.state_kernels import EXTRAS, TRIAL, copy_queue, merge_pods
from hindsight.analysis.replay.layout import BOOTING, READY, Array, Row


@inlined
def update_room(b: Bench, number: int) -> None:
    """Replay the changes that a kind has not seen, or look at every node if that is less."""
    kind, changes = b.kinds[number], b.control[0].changes
    anew = changes - kind.changes >= len(b.log)
    for step in range(len(b.nodes) if anew else changes - kind.changes):
        slot = step if anew else b.log[(kind.changes + step) & (len(b.log) - 1)]
        node = b.nodes[slot]
        fits = (kind.cpu <= node.cpu) & (kind.memory <= node.memory) & (kind.gpu <= node.gpu)
        fits &= (node.slots > 0) & b.welcome[kind.wish, slot]
        others = b.room[number, slot >> 6] & ~(1 << (slot & 63))
        b.room[number, slot >> 6] = others | (fits << (slot & 63))
    kind.changes = changes


@inlined
def joined(b: Bench, menu: int, wish: int) -> int:
    """-1 if the pod may not join, or if that has first to be worked out."""
    answer = b.joined[menu, wish] if menu >= 0 else -1
    if answer == UNASKED and b.control[0].asked_menu < 0:
        b.control[0].asked_menu, b.control[0].asked_wish = menu, wish
    return int(max(answer, -1))


@inlined
def has_room(entry: Row, cpu: int, memory: int, gpu: int, slots: int) -> bool:
    return bool(
        (entry.cpu >= cpu) & (entry.memory >= memory) & (entry.gpu >= gpu) & (entry.slots >= slots)
    )


@inlined
def within_limits(entry: Row, claim: Row) -> bool:
    return bool(
        (entry.cpu_capacity <= claim.cpu_left)
        & (entry.memory_capacity <= claim.memory_left)
        & (entry.gpu_capacity <= claim.gpu_left)
    )


@inlined
def lowest_bound(
    b: Bench, wish: int, cpu: int, memory: int, gpu: int, slots: int, cap: float
) -> float:
    """No new node for these requests costs less. Gives `cap` if none is below that."""
    for pool in range(len(b.pools)):
        menu, place = joined(b, b.pools[pool].menu, wish), 0
        while menu >= 0 and place < b.menus[menu].count and b.entries[menu, place].bound < cap:
            if has_room(b.entries[menu, place], cpu, memory, gpu, slots):
                cap = b.entries[menu, place].bound
            place = b.entries[menu, place].next
    return cap


@inlined
def _hosts_admit(b: Bench, form: Row, slot: int, last: int) -> bool:
    """`last` is the newest pod that this trial has put on the host. A claim has no slot."""
    for number in range(form.first_rule, form.end_rule):
        rule, place = b.host_rules[number], last
        count = b.tally[rule.tally, slot] if slot >= 0 else 0
        while place >= 0 and count <= rule.most:
            shape = b.shapes[b.queues[TRIAL, place].shape]
            for entry in range(shape.first_tally, shape.end_tally):
                count += b.shape_tallies[entry] == rule.tally
            place = b.queues[TRIAL, place].previous
        if count > rule.most:
            return False
    return True


@inlined
def _counts_on(b: Bench, group: Row, slot: int) -> bool:
    return bool(b.zones[slot] >= 0 and (group.manner < 0 or b.suits[group.manner, slot].selected))


@inlined
def _start_group(b: Bench, number: int, removed: Array) -> None:
    group, control, counts = b.groups[number], b.control[0], b.zone_counts[number]
    if group.epoch != control.epoch:
        for zone in range(counts.shape[1]):
            counts[0, zone] = 0
        for slot in range(len(b.nodes)):
            count = b.tally[group.tally, slot]
            if count and b.nodes[slot].state <= READY and _counts_on(b, group, slot):
                counts[0, b.zones[slot]] += count
    for zone in range(counts.shape[1]):
        counts[1, zone] = counts[0, zone]
    for place in range(len(removed)):
        if _counts_on(b, group, removed[place]):
            counts[1, b.zones[removed[place]]] -= b.tally[group.tally, removed[place]]
    group.epoch, group.trial = control.epoch, control.trial


@inlined
def _open_zones(b: Bench, form: Row) -> int:
    """As bits, the zones in which one more pod keeps within its skew."""
    counts, least, reachable, zones = b.zone_counts[form.group, 1], 1 << 40, 0, 0
    for zone in range(len(counts)):
        if form.zones >> zone & 1:
            least, reachable = min(least, counts[zone]), reachable + 1
    least = least if reachable >= form.min_domains else 0
    for zone in range(len(counts)):
        zones |= (counts[zone] + form.counts_itself - least <= form.max_skew) << zone
    return int(zones & form.zones)


@inlined
def _count_in_zone(b: Bench, shape: int, zone: int, slot: int) -> None:
    for entry in range(b.forms[shape].first_counted, b.forms[shape].end_counted):
        group = b.groups[b.counted[entry]]
        if group.trial == b.control[0].trial and (slot < 0 or _counts_on(b, group, slot)):
            b.zone_counts[b.counted[entry], 1, zone] += 1


@inlined
def _first_fit(b: Bench, form: Row, mask: int, zones: int) -> int:
    kind, trial = b.kinds[form.kind], b.control[0].trial
    for word in range(b.masks.shape[1]):
        bits = b.room[form.kind, word] & b.masks[mask, word]
        while bits:
            slot = 64 * word + int(trailing_zeros(bits))
            bits &= bits - 1
            fact, last = b.facts[slot], -1
            if fact.removed_in == trial:
                continue
            if fact.trial == trial:
                if not has_room(fact, kind.cpu, kind.memory, kind.gpu, 1):
                    continue
                last = fact.last
            in_zone = form.group < 0 or (b.zones[slot] >= 0 and zones >> b.zones[slot] & 1)
            if in_zone and _hosts_admit(b, form, slot, last):
                return slot
    return -1


@inlined
def _place_on_node(b: Bench, place: int, form: Row, zones: int) -> bool:
    pod, control, slot = b.queues[TRIAL, place], b.control[0], -1
    update_room(b, form.kind)
    for mask in (SETTLED if pod.role == MOVED else OPEN, STARTING):
        slot = _first_fit(b, form, mask, zones)
        if slot >= 0:
            break
    if slot < 0:
        return False
    fact, node, kind = b.facts[slot], b.nodes[slot], b.kinds[form.kind]
    if fact.trial != control.trial:
        fact.cpu, fact.memory, fact.gpu, fact.slots = node.cpu, node.memory, node.gpu, node.slots
        fact.trial, fact.last = control.trial, -1
        b.hosts[control.hosts] = slot
        control.hosts += 1
    _take(fact, kind, -1)
    pod.previous, fact.last = fact.last, place
    control.needs_booting_node |= pod.role == MOVED and node.state == BOOTING
    _count_in_zone(b, pod.shape, b.zones[slot], slot)
    return True


@inlined
def _take(host: Row, kind: Row, sign: int) -> None:
    host.cpu += sign * kind.cpu
    host.memory += sign * kind.memory
    host.gpu += sign * kind.gpu
    host.slots += sign


@inlined
def _varied_enough(b: Bench, claim: Row, cpu: int, memory: int, gpu: int) -> bool:
    pool, control = b.pools[claim.pool], b.control[0]
    for row in range(pool.first_variety, pool.end_variety):
        control.mark += 1
        missing, place = b.codes[row, 0], claim.next_cursor
        while missing and place < b.menus[claim.next_menu].count:
            entry = b.entries[claim.next_menu, place]
            code, place = b.codes[row, 1 + entry.type], place + 1
            if code < 0 or b.marks[code] == control.mark or not within_limits(entry, claim):
                continue
            if has_room(entry, cpu, memory, gpu, claim.slots + 1):
                b.marks[code], missing = control.mark, missing - 1
        if missing:
            return False
    return True


@inlined
def _can_join(b: Bench, claim: Row, form: Row, zones: int) -> bool:
    """Leaves what the claim would become in its `next_menu` and `next_cursor`."""
    menu, kind = joined(b, claim.menu, form.wish), b.kinds[form.kind]
    if menu >= 0 and form.group >= 0:
        counts, best = b.zone_counts[form.group, 1], -1
        for zone in range(len(counts)):
            if (zones & b.menus[menu].zones) >> zone & 1 and (
                best < 0 or counts[zone] < counts[best]
            ):
                best = zone
        menu = joined(b, menu, b.control[0].first_zone_wish + best) if best >= 0 else -1
    if menu < 0 or not _hosts_admit(b, form, -1, claim.last):
        return False
    cpu, memory, gpu = claim.cpu + kind.cpu, claim.memory + kind.memory, claim.gpu + kind.gpu
    place = claim.cursor if menu == claim.menu else 0
    while place < b.menus[menu].count:
        entry = b.entries[menu, place]
        if has_room(entry, cpu, memory, gpu, claim.slots + 1) and within_limits(entry, claim):
            claim.next_menu, claim.next_cursor = menu, place
            return _varied_enough(b, claim, cpu, memory, gpu)
        place = entry.next
    return False


@inlined
def _charge(b: Bench, claim: Row) -> None:
    """Against its pool's limits, as the largest type that held its first pod."""
    pool, shape = b.pools[claim.pool], b.shapes[claim.first_shape]
    cpu = memory = gpu = 0
    for place in range(b.menus[claim.first_menu].count if pool.limited else 0):
        entry = b.entries[claim.first_menu, place]
        if has_room(entry, shape.cpu, shape.memory, shape.gpu, 1) and within_limits(entry, claim):
            cpu, memory = max(cpu, entry.cpu_capacity), max(memory, entry.memory_capacity)
            gpu = max(gpu, entry.gpu_capacity)
    pool.cpu_left, pool.memory_left = pool.cpu_left - cpu, pool.memory_left - memory
    pool.gpu_left, pool.node_left, claim.charged = pool.gpu_left - gpu, pool.node_left - 1, True


@inlined
def _blank_claim(b: Bench, number: int) -> None:
    count, pool = b.control[0].claims, b.pools[number]
    if count and not b.claims[count - 1].charged:
        _charge(b, b.claims[count - 1])
    claim = b.claims[count]
    claim.pool, claim.menu, claim.last = number, pool.menu if pool.node_left > 0 else -1, -1
    claim.cursor = claim.cpu = claim.memory = claim.gpu = claim.slots = 0
    claim.cpu_left, claim.memory_left = pool.cpu_left, pool.memory_left
    claim.gpu_left, claim.charged = pool.gpu_left, False


@inlined
def _place_on_claim(b: Bench, place: int, form: Row, zones: int) -> bool:
    """On the claim with the fewest pods that takes it, or else on a new one in the first pool."""
    pod, control, best = b.queues[TRIAL, place], b.control[0], -1
    for step in range(control.claims + len(b.pools)):
        number = min(step, control.claims)
        if number == control.claims:
            if best >= 0:
                break
            _blank_claim(b, step - number)
        elif best >= 0 and b.claims[number].slots >= b.claims[best].slots:
            continue
        if _can_join(b, b.claims[number], form, zones):
            best = number
    if best < 0:
        return False
    claim = b.claims[best]
    claim.menu, claim.cursor = claim.next_menu, claim.next_cursor
    if best == control.claims:
        claim.first_menu, claim.first_shape, control.claims = claim.menu, pod.shape, best + 1
    _take(claim, b.kinds[form.kind], 1)
    pod.previous, claim.last = claim.last, place
    allowed = b.menus[claim.menu].zones
    if allowed and not allowed & (allowed - 1):
        _count_in_zone(b, pod.shape, trailing_zeros(allowed), -1)
    return True


@inlined
def _hopeless(b: Bench, form: Row) -> bool:
    """True if no node, old or new, would take the pod, whatever other pods do."""
    if form.loosest < 0:
        return False
    update_room(b, form.loosest)
    for word in range(b.masks.shape[1]):
        if b.room[form.loosest, word] & (b.masks[OPEN, word] | b.masks[STARTING, word]):
            return False
    kind, cap = b.kinds[form.loosest], 1e300
    return lowest_bound(b, kind.wish, kind.cpu, kind.memory, kind.gpu, 1, cap) == cap


@inlined
def _begin(b: Bench, removed: Array, now: int) -> int:
    control, queue = b.control[0], b.queues[TRIAL]
    control.trial += 1
    control.claims = control.hosts = control.unplaced = 0
    control.needs_booting_node = 0
    for number in range(len(b.pools)):
        pool = b.pools[number]
        pool.cpu_left, pool.gpu_left = (
            pool.cpu_limit - pool.cpu_used,
            pool.gpu_limit - pool.gpu_used,
        )
        pool.memory_left = pool.memory_limit - pool.memory_used
        pool.node_left = pool.node_limit - pool.node_used
    count = control.extras
    copy_queue(b.queues[EXTRAS], queue, count)
    for place in range(len(removed)):
        node = b.nodes[removed[place]]
        pool = b.pools[node.pool]
        pool.cpu_left += node.cpu_capacity
        pool.memory_left += node.memory_capacity
        pool.gpu_left, pool.node_left = pool.gpu_left + node.gpu_capacity, pool.node_left + 1
        b.facts[removed[place]].removed_in = control.trial
        count = merge_pods(b, queue, count, removed[place], MOVED, now)
    for place in range(count if len(b.groups) else 0):
        group = b.forms[queue[place].shape].group
        if group >= 0 and b.groups[group].trial != control.trial:
            _start_group(b, group, removed)
    return int(count)


@inlined
def trial(b: Bench, removed: Array, now: int, ceiling: float) -> int:
    """With a `ceiling` of 0 or more, give up once no one new node below that price can do."""
    control = b.control[0]
    for place in range(_begin(b, removed, now)):
        pod = b.queues[TRIAL, place]
        first, pod.placed = b.forms[pod.shape], False
        number = -1 if first.rare else pod.shape
        while number >= 0 and not pod.placed:
            form = b.forms[number]
            zones = _open_zones(b, form) if form.group >= 0 else 0
            pod.placed = _place_on_node(b, place, form, zones) or _place_on_claim(
                b, place, form, zones
            )
            number = form.relaxed
        # A spread that cannot be met now might be met when the pod is tried again.
        open_ended = not pod.placed and (first.rare or first.group >= 0) and not _hopeless(b, first)
        if control.asked_menu >= 0:
            return NEEDS_MENU
        if open_ended:
            return UNDECIDED
        control.unplaced += not pod.placed
        if ceiling >= 0 and (
            (not pod.placed and pod.role != PENDING)
            or control.needs_booting_node > 0
            or control.claims > 1
            or (control.claims and b.entries[b.claims[0].menu, b.claims[0].cursor].bound >= ceiling)
        ):
            return FAILS
    return DONE
