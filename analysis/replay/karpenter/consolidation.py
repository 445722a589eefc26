"""Whether a set of nodes can be deleted or replaced, and whether that saves enough."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from hindsight.analysis.replay.cluster import Node
from hindsight.analysis.replay.karpenter.catalogue import ON_DEMAND, SPOT
from hindsight.analysis.replay.karpenter.fleet import Fleet, Kept
from hindsight.analysis.replay.karpenter.solver import PENDING, SPOT_CHOICE, Claim, Plan

_ROUNDING = 1e-12  # So that a saving of 0.3 - 0.2 meets a threshold of 0.1.

_BOOTING = Kept("booting-destination", "Its pods would need a node that is still booting.")
_SPOT_GATE = Kept("spot-to-spot", "It is a spot node, and SpotToSpotConsolidation is off.")
_DEARER = Kept("no-cheaper-type", "Its pods need a new node, and none that holds them is cheaper.")
_SAME_TYPE = Kept("same-type", "The replacement would be of a type that is being removed.")
_MIN_VALUES = Kept("min-values", "Too few cheaper types hold its pods to meet minValues.")


class Command(NamedTuple):
    nodes: Sequence[Node]
    replacement: Claim | None
    plan: Plan


def obstacle(plan: Plan) -> Kept | None:
    """What rules a plan out before prices are looked at."""
    for shape, role in plan.unplaced:
        if role != PENDING:
            return Kept("no-room", f"A pod of {shape.name} would fit on no other node, old or new.")
    if plan.needs_booting_node:
        return _BOOTING
    if len(plan.claims) > 1:
        return Kept("several-nodes", f"Its pods would need {len(plan.claims)} new nodes.")
    return None


def consolidate(fleet: Fleet, nodes: Sequence[Node], plan: Plan) -> Command | Kept:
    if kept := obstacle(plan):
        return kept
    # Added one by one, as upstream does, so that equal prices compare in the same way.
    price = reduce(add, map(fleet.price, nodes))
    if not plan.claims:
        return _too_little(fleet, nodes, price, price) or Command(nodes, None, plan)
    claim = _cheaper(fleet, nodes, plan.claims[0], price)
    if isinstance(claim, Kept):
        return claim
    cheapest = claim.menu.cheapest
    if kept := _too_little(fleet, nodes, price, price - float(cheapest[claim.types].min())):
        return kept
    if least := _least_saving(fleet, nodes, price):
        claim = replace(claim, types=claim.types & (price - cheapest >= least - _ROUNDING))
    return Command(nodes, claim, plan)


def _cheaper(fleet: Fleet, nodes: Sequence[Node], claim: Claim, price: float) -> Claim | Kept:
    """The claim, cut down to the types that are sure to cost less."""
    menu = claim.menu
    spot_to_spot = menu.may_be_spot and all(n.record.capacity_type == "spot" for n in nodes)
    if spot_to_spot:
        if not fleet.settings.spot_to_spot:
            return _SPOT_GATE
        if not menu.spot_only:
            return _DEARER
        menu = menu.spot_only
    types = claim.types & (menu.launch_price < price)
    if not np.count_nonzero(types):
        return _DEARER
    # Were spot sold out, the fall-back to on-demand might cost more than the old nodes.
    both = SPOT in menu.by_price and menu.capacity_types[ON_DEMAND]
    if both and (types & menu.sold_as_spot).any() and menu.spot_only:
        menu, types = menu.spot_only, types & menu.sold_as_spot
    if len(nodes) > 1:
        numbers = fleet.cluster.nodes["type"]
        same = [fleet.price(node) for node in nodes if types[numbers[node.slot]]]
        types &= menu.launch_price < min(same, default=np.inf)
        if not types.any():
            return _SAME_TYPE
    claim = Claim(menu, claim.total, types, claim.min_values)
    if not claim.varied_enough():
        return _MIN_VALUES
    return _cheapest_spot(claim) if spot_to_spot and len(nodes) == 1 else claim


def _cheapest_spot(claim: Claim) -> Claim | Kept:
    """Only the cheapest are offered, or the new node would soon be replaced in its turn."""
    numbers = np.flatnonzero(claim.types)
    if len(numbers) < SPOT_CHOICE:
        reason = f"Only {len(numbers)} cheaper spot types hold its pods; {SPOT_CHOICE} are needed."
        return Kept("spot-flexibility", reason)
    numbers = numbers[np.argsort(claim.menu.cheapest[numbers], kind="stable")]
    short = replace(claim, types=np.zeros_like(claim.types))
    for count, number in enumerate(numbers, 1):
        short.types[number] = True
        if count >= SPOT_CHOICE and short.varied_enough():
            break
    return short


def _least_saving(fleet: Fleet, nodes: Sequence[Node], price: float) -> float:
    pools = [fleet.pools[number] for number in {node.pool for node in nodes}]
    return max(max(pool.cost_tolerance, pool.price_improvement * price) for pool in pools)


def _too_little(fleet: Fleet, nodes: Sequence[Node], price: float, saving: float) -> Kept | None:
    """Each of the pools that would lose a node must agree."""
    for number in sorted({node.pool for node in nodes}):
        pool = fleet.pools[number]
        if saving < pool.cost_tolerance - _ROUNDING:
            reason = (
                f"It would save {saving:.4g} an hour; costTolerance is {pool.cost_tolerance:g}."
            )
            return Kept("cost-tolerance", reason)
        if saving < pool.price_improvement * price - _ROUNDING:
            share, least = saving / price, pool.price_improvement
            reason = f"It would save {share:.1%} of its price; priceImprovement is {least:g}."
            return Kept("price-improvement", reason)
        if pool.policy == "Balanced":
            score, least = _balanced_score(fleet, nodes, number, price, saving), 1 / pool.balanced_k
            if score < least - _ROUNDING:
                return Kept("balanced", f"Its Balanced score is {score:.3g}, below {least:.3g}.")
    return None


def _balanced_score(
    fleet: Fleet, nodes: Sequence[Node], pool: int, price: float, saving: float
) -> float:
    """The share of the pool's price that is saved, over the share of it that is disrupted."""
    own = [node for node in nodes if node.pool == pool]
    pool_price, pool_cost = fleet.pool_totals(pool)
    if saving <= 0 or pool_price <= 0:
        return 0.0
    if len(own) < len(nodes):
        saving *= sum(map(fleet.price, own)) / price
    return (saving / pool_price) / (sum(map(fleet.disruption_cost, own)) / pool_cost)
