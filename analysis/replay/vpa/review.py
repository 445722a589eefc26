"""One round of the updater for one workload: unboost, then resize, then evict."""

from collections.abc import Iterator
from dataclasses import dataclass

from hindsight.analysis.capacity.drain_rules import FOR_EVER
from hindsight.analysis.replay.journal import OpenMove
from hindsight.analysis.replay.vpa import rules
from hindsight.analysis.replay.vpa.flock import Flock, Member, Owner
from hindsight.analysis.replay.vpa.kubelet import Kubelets
from hindsight.analysis.replay.vpa.model import CPU, MEMORY, NO_AMOUNT, Amounts
from hindsight.analysis.replay.vpa.rate_limit import RateLimit
from hindsight.analysis.replay.vpa.sizes import Size
from hindsight.analysis.replay.vpa_settings import VpaSettings
from hindsight.analysis.replay.world import World
from hindsight.analysis.units import HOUR_US, MINUTE_US

_TIME_OUTS = {"deferred": 5 * MINUTE_US, "in-progress": HOUR_US}
_REASONS = {
    "vpa-update": "VPA evicted pods of {} to give them its recommendation.",
    "vpa-fallback": "VPA evicted pods of {} that it could not resize in place.",
}


@dataclass(frozen=True)
class Means:
    """What the updater acts through."""

    world: World
    settings: VpaSettings
    kubelets: Kubelets
    evictions: RateLimit
    resizes: RateLimit


@dataclass(slots=True)
class Budget:
    """An owner's pods as the round found them."""

    configured: int
    running: int
    may_resize: bool  # As far as min-replicas goes.
    may_evict: bool
    done: int = 0


class Review:
    """Afterwards, `again` is the next time at which the same pods could fare otherwise."""

    def __init__(self, flock: Flock, means: Means) -> None:
        self._flock, self._sizes, self._means = flock, flock.sizes, means
        self._settings, self._kubelets = means.settings, means.kubelets
        self._now = means.world.cluster.now
        self._budgets: dict[Owner, Budget] = {}
        self._move: OpenMove | None = None
        self.again = FOR_EVER
        self.wants_to_act = False

    def run(self) -> None:
        queue = self._queue() if self._flock.updated else []
        for member in list(self._flock.to_unboost):
            self._unboost(member)
        if self._sizes.mode == "Recreate":
            for member in queue:
                self._evict(member, "vpa-update")
        elif self._sizes.mode == "InPlace":
            for member in queue:
                self._resize_only(member)
        else:
            for member in [each for each in queue if self._resize_or_give_up(each)]:
                self._evict(member, "vpa-fallback")

    def _look_again(self, time: int) -> None:
        self.again = min(self.again, time)

    def _queue(self) -> list[Member]:
        """The pods that want an update: those that need more first, then by the difference."""
        found: list[tuple[rules.Priority, Member]] = []
        for member in self._flock.newly_waiting:
            # The time-outs run from when the updater first sees a resize, wanted or not.
            if member.state and member.seen_resizing is None:
                member.seen_resizing = self._now
        self._flock.newly_waiting.clear()
        for size in self._flock.running:
            if self._now < size.calm_until and not self._flock.had_quick_oom:
                self._look_again(size.calm_until)
                continue
            view = self._sizes.view(size, self._now)
            self._look_again(view.until)
            usual = rules.least_age(view.urge, self._settings, quick_oom=False)
            size.calm_until = view.until if usual is None or not view.admitted else 0
            if view.admitted and (usual is not None or self._flock.had_quick_oom):
                found += [(view.urge, each) for each in self._accepted(size, view.urge, usual)]
        self.wants_to_act |= bool(found)
        found.sort(key=lambda pair: (not pair[0].scale_up, -pair[0].difference))
        return [member for _, member in found]

    def _accepted(self, size: Size, urge: rules.Priority, usual: int | None) -> Iterator[Member]:
        after_oom = rules.least_age(urge, self._settings, quick_oom=True)
        for member in self._flock.running[size]:
            age = after_oom if member.quick_ooms else usual
            if age is None or member.boosts or member.started is None:
                continue
            if self._now >= member.started + age:
                yield member
            elif member.started + age < self.again:
                self.again = member.started + age

    def _budget(self, member: Member) -> Budget:
        owner = member.owner
        if owner not in self._budgets:
            own = self._sizes.vpa.min_replicas
            enough = owner.running >= (self._settings.min_replicas if own is None else own)
            waived = self._settings.skip_disruption_budget and "InPlace" in self._sizes.mode
            self._budgets[owner] = Budget(
                rules.configured(member.pod.shape.source.controller, owner.wanted, owner.running),
                owner.running,
                may_resize=enough or waived or owner.boosted > 0,
                may_evict=enough or (owner.boosted > 0 and not waived),
            )
        return self._budgets[owner]

    def _disruptable(self, member: Member) -> bool:
        budget, tolerance = self._budget(member), self._settings.eviction_tolerance
        return rules.is_disruptable(budget.configured, budget.running, budget.done, tolerance)

    def _unboost(self, member: Member) -> None:
        """A failure is tried again in every round, and never leads to an eviction."""
        flock, now = self._flock, self._now
        ends = {each: flock.unboost_at(member, each) for each in member.boosts}
        still = {each: member.boosts[each] for each, end in ends.items() if now < end}
        for container in still:
            self._look_again(ends[container])
        if len(still) == len(ends):
            return
        self.wants_to_act = True
        if member.state or not self._disruptable(member):
            return
        view, expired = self._sizes.view(member.size, now), [n for n in ends if n not in still]
        self._look_again(view.until)
        if member.cannot_unboost:
            flock.figures.resizes_attempted += self._permitted(self._means.resizes)
            return
        # Upstream sends only what it recommends, so with no target for CPU the boost stays.
        kept = [n for n in expired if view.targets[n][CPU] == NO_AMOUNT != view.targets[n][MEMORY]]
        before = member.extra_after
        member.extra_after -= sum(member.boosts[n] for n in expired if n not in kept)
        size = self._fitted(member, self._sizes.unboosted(member.size, expired, list(still), now))
        if size and self._send(member, size):
            flock.set_boosts(member, still)
            self._look_again(now)
        else:
            member.extra_after = before

    def _resize_only(self, member: Member) -> None:
        """Upstream goes on to resize a pod that it has told to wait, so no budget holds it."""
        targets = self._sizes.view(member.size, self._now).targets
        if member.infeasible and not _any_lower(targets, member.infeasible):
            return
        if not self._budget(member).may_resize:
            return
        if member.state == "infeasible":
            member.infeasible = targets
            self._look_again(self._now)
        size = self._fitted(member, self._sizes.wanted(member.size, self._now))
        if size and not self._is_all_there_is(member, size):
            self._send(member, size)

    def _resize_or_give_up(self, member: Member) -> bool:
        """True if the pod is to be evicted instead."""
        if not self._budget(member).may_resize:
            return False
        if member.state:
            return self._timed_out(member)
        restarts = any(each.restarts_on_resize for each in member.size.containers)
        if (restarts or not self._settings.skip_disruption_budget) and not self._disruptable(
            member
        ):
            return False
        size = self._fitted(member, self._sizes.wanted(member.size, self._now))
        if size is None:
            return True
        return not self._is_all_there_is(member, size) and self._send(member, size) is False

    def _is_all_there_is(self, member: Member, size: Size) -> bool:
        """A policy that caps sends nothing when its cap leaves the pod as it is."""
        return (
            self._settings.resize_policy != "upstream" and size is member.size and not member.spec
        )

    def _fitted(self, member: Member, size: Size) -> Size | None:
        """As `resizePolicy` would send it, if at all."""
        policy, node = self._settings.resize_policy, member.node
        if policy == "upstream":
            return size
        room: Amounts = node.record.allocatable[:2]
        if policy == "skip-infeasible":
            return size if all(map(int.__le__, size.requests, room)) else None
        if policy == "cap-daemonsets":
            room = self._kubelets.beside_daemons(member)
        elif policy == "fit-available":
            room = self._kubelets.room(member)
        fitted = self._sizes.within(member.size, size, room)
        if fitted is not size and policy != "cap-allocatable":
            self._kubelets.watch(node, self._flock.wake)
        return fitted

    def _send(self, member: Member, size: Size) -> bool | None:
        """None if the rate limit held it back."""
        if not self._permitted(self._means.resizes):
            return None
        budget, changes = self._budget(member), self._kubelets.changes
        accepted = self._kubelets.send(member, size)
        budget.done += accepted
        if self._kubelets.changes > changes:
            if member.state and self._flock.updated:
                self._flock.newly_waiting.append(member)
            self._look_again(self._now)
        return accepted

    def _permitted(self, limit: RateLimit) -> bool:
        if limit.is_on:
            self._look_again(self._now)
        return limit.take(self._now)

    def _timed_out(self, member: Member) -> bool:
        if member.state is None or member.state == "infeasible":
            return True
        end = (member.seen_resizing or self._now) + _TIME_OUTS[member.state]
        if self._now <= end:
            self._look_again(end + 1)
        return self._now > end

    def _evict(self, member: Member, rule: str) -> None:
        budget, pod, world = self._budget(member), member.pod, self._means.world
        if not (budget.may_evict and self._disruptable(member) and self._timed_out(member)):
            return
        if not self._permitted(self._means.evictions):
            return
        pdbs, allowances = (
            () if pod.shape.daemon else pod.shape.source.pdbs,
            world.cluster.allowances,
        )
        if pdbs and not allowances.allow_eviction(pdbs, pod.healthy):
            allowances.watchers.setdefault(pdbs[0], {})[self._flock.wake] = None
            return
        if self._move is None:
            reason = _REASONS[rule].format(pod.shape.name)
            self._move = world.journal.move(self._now, rule, [], [], reason)
        world.evict(pod, member.node, self._move)
        budget.done += 1
        self._flock.figures.vpa_evictions += 1
        self._flock.figures.fallback_evictions += rule == "vpa-fallback"
        self._look_again(self._now)


def _any_lower(targets: list[Amounts], remembered: list[Amounts]) -> bool:
    return any(
        NO_AMOUNT < new < old
        for pair in zip(targets, remembered, strict=True)
        for new, old in zip(*pair, strict=True)
    )
