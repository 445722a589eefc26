"""Two ways to put pods on nodes of one size. Each gives the shape and the node of every pod.

Every shape must fit an empty node. A shape of class 0 clashes with no other.
"""

import numpy as np

from hindsight.analysis.capacity.cluster_history import RESOURCES, Flags, Floats, Ints
from hindsight.analysis.kernel import inlined, kernel


@inlined
def fits(sizes: Ints, shape: int, free: Ints, node: int) -> bool:
    return bool(
        sizes[shape, 0] <= free[node, 0]
        and sizes[shape, 1] <= free[node, 1]
        and sizes[shape, 2] <= free[node, 2]
        and sizes[shape, 3] <= free[node, 3]
    )


@inlined
def clashes_with(own: int, pod: int, following: Ints, classes: Ints, clashes: Flags) -> bool:
    """Whether class `own` clashes with any pod of the linked list that starts at `pod`."""
    while own and pod >= 0:
        if clashes[own, classes[pod]]:
            return True
        pod = following[pod]
    return False


@kernel
def deal(
    shape_of: Ints, sizes: Ints, classes: Ints, clashes: Flags, room: Ints, nodes: int
) -> Ints:
    """Deal pods round `nodes` nodes like cards, adding a node when one fits nowhere.

    Each node gets a like mix of large and small pods, so that no resource runs out early.
    """
    pods = len(shape_of)
    free = np.empty((nodes + pods, RESOURCES), np.int64)
    first = np.full(nodes + pods, -1)
    following, class_of, node_of = np.full(pods, -1), np.full(pods, 0), np.full(pods, 0)
    for node in range(nodes + pods):
        for resource in range(RESOURCES):
            free[node, resource] = room[resource]
    node, homeless = nodes - 1, -1
    for pod in range(pods):
        shape = shape_of[pod]
        own = class_of[pod] = classes[shape]
        # Once a shape has fitted nowhere, only the newest node is worth trying.
        node, tries = (nodes - 2, 1) if shape == homeless else (node, nodes)
        for _ in range(tries):
            node = node + 1 if node + 1 < nodes else 0
            if fits(sizes, shape, free, node) and not clashes_with(
                own, first[node], following, class_of, clashes
            ):
                break
        else:
            node, nodes, homeless = nodes, nodes + 1, shape
        for resource in range(RESOURCES):
            free[node, resource] -= sizes[shape, resource]
        node_of[pod] = node
        if own:
            following[pod], first[node] = first[node], pod
    return node_of


@inlined
def _first_that_may_fit(least: Ints, low: int, high: int, free: Ints) -> int:
    """`least` only falls, so the shapes that are surely too large can be skipped by halving."""
    if low < high and not fits(least, high - 1, free, 0):
        return high
    while low < high and not fits(least, low, free, 0):
        middle = (low + high) // 2
        low, high = (low + 1, middle + 1) if fits(least, middle, free, 0) else (middle + 1, high)
    return low


@inlined
def _next_left(skip: Ints, shape: int) -> int:
    """The first shape from here on that has pods left."""
    while skip[shape] != shape:
        skip[shape] = skip[skip[shape]]
        shape = skip[shape]
    return shape


@kernel
def fill(
    sizes: Ints,
    counts: Ints,
    classes: Ints,
    clashes: Flags,
    room: Ints,
    lanes: Ints,
    least: Ints,
    appeal: Floats,
) -> tuple[Ints, Ints]:
    """Fill one node at a time, each time with the pod whose `appeal` best matches what is free.

    Shapes of like proportions share a lane, largest first, and only each lane's largest that fits
    is weighed. `lanes` holds their bounds, and `least` the running minimum of `sizes` in each.
    """
    left, pods = counts.copy(), counts.sum()
    skip, heads = np.arange(len(sizes) + 1), lanes.copy()
    shape_of, node_of = np.full(pods, 0), np.full(pods, 0)
    following, class_of = np.full(pods, -1), np.full(pods, 0)
    free = room.copy().reshape(1, RESOURCES)
    pod, node, first = 0, 0, -1
    while pod < pods:
        best, best_score = -1, -1.0
        for lane in range(len(lanes) - 1):
            end = lanes[lane + 1]
            shape = _next_left(skip, _first_that_may_fit(least, heads[lane], end, free))
            while shape < end and (
                not fits(sizes, shape, free, 0)
                or clashes_with(classes[shape], first, following, class_of, clashes)
            ):
                shape = _next_left(skip, shape + 1)
            heads[lane] = shape
            if shape < end:
                score = 0.0
                for resource in range(RESOURCES):
                    score += appeal[shape, resource] * free[0, resource]
                if score > best_score:
                    best, best_score = shape, score
        if best < 0:
            node, first, heads = node + 1, -1, lanes.copy()
            free = room.copy().reshape(1, RESOURCES)
            continue
        for resource in range(RESOURCES):
            free[0, resource] -= sizes[best, resource]
        left[best] -= 1
        if left[best] == 0:
            skip[best] = best + 1
        shape_of[pod], node_of[pod], class_of[pod] = best, node, classes[best]
        if classes[best]:
            following[pod], first = first, pod
        pod += 1
    return shape_of, node_of
