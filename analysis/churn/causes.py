"""Give each removal its cause, by the best evidence that there is."""

from collections.abc import Sequence

from hindsight.analysis.churn.counters import counted_causes
from hindsight.analysis.churn.model import SPOT_NOTICE, Finding, Machine, Removal, Tick, grouped
from hindsight.analysis.churn.pods import PodHistory
from hindsight.analysis.churn.rollouts import (
    common_expiry,
    lasted,
    prompt_successor,
    renewals,
    span,
    upgrades,
)
from hindsight.analysis.units import MINUTE_US, SECOND_US, plural

_SPOT_TAINTS = (
    "aws-node-termination-handler/spot-itn",
    "aws-node-termination-handler/rebalance-recommendation",
)
_GKE_TERMINATION = "cloud.google.com/impending-node-termination"  # Also for host maintenance.
_SCALE_DOWN_TAINT = "ToBeDeletedByClusterAutoscaler"
_CUT_OFF = 5 * SECOND_US


def find_causes(
    removals: Sequence[Removal],
    machines: Sequence[Machine],
    ticks: Sequence[Tick],
    pods: PodHistory,
    now: int,
) -> None:
    """Call it once launches are linked. The removals must be in order of time."""
    counted = counted_causes(removals, ticks)
    families = grouped(machines, lambda machine: machine.family)
    merged = grouped(removals, lambda removal: removal.replacement)
    for name, own in grouped(removals, lambda removal: removal.machine.family).items():
        family = families[name]
        upgraded, renewed = upgrades(own, family), renewals(own, family)
        aged = common_expiry(own, family, now)
        for removal in own:
            removal.finding = (
                _tainted(removal.machine)
                or counted.get(removal)
                or _expired(removal)
                or upgraded.get(removal)
                or aged.get(removal)
                or renewed.get(removal)
                or _failed(removal)
                or _of_spot(removal, pods)
                or _by_what_followed(removal, merged[removal.replacement], pods)
            )
    for removal in removals:
        if removal.is_fixed and removal.undone:  # What had to go is replaced, and not undone.
            removal.successor, removal.undone = prompt_successor(removal), False


def _tainted(machine: Machine) -> Finding | None:
    notices = (*_SPOT_TAINTS, *[_GKE_TERMINATION] * (machine.capacity_type == "spot"))
    for key in notices:
        if key in machine.last_taints:
            return Finding("spot-interruption", f"It had the taint {key}.")
    if _SCALE_DOWN_TAINT in machine.last_taints and not machine.failed:
        return Finding("consolidation", f"It had the taint {_SCALE_DOWN_TAINT}.")
    return None


def _expired(removal: Removal) -> Finding | None:
    lifetime = removal.machine.expire_after
    if lifetime is None or not lasted(removal, lifetime):
        return None
    return Finding("expiry", f"It had reached its NodePool's expireAfter of {span(lifetime)}.")


def _failed(removal: Removal) -> Finding | None:
    machine = removal.machine
    if not machine.failed:
        return None
    if machine.capacity_type == "spot" and removal.moved and machine.marked is None:
        return Finding("spot-interruption", "It was a spot node, and stopped under its pods.")
    return Finding("unknown", "It was NotReady before it went, so it may have failed.")


def _of_spot(removal: Removal, pods: PodHistory) -> Finding | None:
    """Karpenter drains an interrupted node just as it does one that it consolidates."""
    machine, new = removal.machine, removal.successor
    if machine.capacity_type != "spot":
        return None
    notice = machine.end - SPOT_NOTICE
    emptied = pods.known_at(machine.end) and pods.empty_since(machine) < notice - MINUTE_US
    if emptied or (removal.replacement and removal.replacement.born < notice - MINUTE_US):
        return None  # There was more time than a notice gives.
    cut_off = removal.first_eviction is not None and removal.began >= machine.end - _CUT_OFF
    if (
        cut_off
        and new
        and new.born >= removal.began
        and new in pods.destinations(removal.moved or ())
    ):
        evidence = f"It was a spot node that went undrained, and its pods waited for {new.name}."
        return Finding("spot-interruption", evidence)
    return Finding("unknown", "It was a spot node, and an interruption would look the same.")


def _by_what_followed(removal: Removal, together: Sequence[Removal], pods: PodHistory) -> Finding:
    """`together` are the removals with the same replacement."""
    if new := removal.replacement:
        prices = [each.machine.price for each in together]
        old = sum(price or 0 for price in prices)
        if new.price is None or None in prices:
            return Finding("unknown", f"It was replaced by {new.name}, and a price is unknown.")
        if new.price >= old:
            return Finding("unknown", f"It was replaced by {new.name}, which was no cheaper.")
        subject = "It was" if len(together) == 1 else f"It and {len(together) - 1} more were"
        change = f"from {old:.4g} to {new.price:.4g} an hour"
        return Finding("consolidation", f"{subject} replaced by a cheaper {new.kind}, {change}.")
    if removal.moved is None:
        return Finding("unknown", "No pod, counter or taint shows why it went.")
    if not removal.moved:
        if pods.empty_since(removal.machine) >= removal.end:
            return Finding("unknown", "Its pods ended with it, and were not made again.")
        return Finding("consolidation", "It was empty, and nothing was launched in its place.")
    homes = pods.destinations(removal.moved)
    if not homes or any(home.start_seen and home.born >= removal.began for home in homes):
        return Finding("unknown", "It was drained although the other nodes had no room.")
    pod_count = plural(len(removal.moved), "pod")
    return Finding("consolidation", f"Its {pod_count} moved to nodes that were already there.")
