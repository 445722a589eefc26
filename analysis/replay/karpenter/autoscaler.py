"""Karpenter's controllers, put together."""

from collections.abc import Callable, Sequence

from hindsight.analysis.replay.cluster import Node
from hindsight.analysis.replay.fixed_events import FixedEvents
from hindsight.analysis.replay.karpenter.disruption import Disruption
from hindsight.analysis.replay.karpenter.fleet import Fleet
from hindsight.analysis.replay.karpenter.provisioning import Provisioner
from hindsight.analysis.replay.karpenter.solver import Solver
from hindsight.analysis.replay.karpenter.why import Watcher
from hindsight.analysis.replay.karpenter_settings import LIMIT_UNITS, KarpenterSettings
from hindsight.analysis.replay.model import NodeRecord
from hindsight.analysis.replay.world import World
from hindsight.analysis.units import MINUTE_US

_LONGEST_DRAIN = 15 * MINUTE_US


class Karpenter:
    def __init__(
        self, world: World, settings: KarpenterSettings, solver: Callable[[Fleet], Solver]
    ) -> None:
        self._world = world
        self._fleet = Fleet(world, settings)
        chosen = self._solver = solver(self._fleet)
        self._provisioner = Provisioner(self._fleet, chosen, self._follow)
        self._disruption = Disruption(self._fleet, chosen, self._provisioner)

    def pool_of(self, record: NodeRecord) -> int:
        return self._fleet.pool_of(record)

    def start(self) -> None:
        self._fleet.renew_menus()
        self._world.daemons.on_change = self._fleet.renew_menus
        self._report_gaps()
        for node in self._world.cluster:
            if node.pool >= 0:
                self._provisioner.launcher.enrol(node)
        self._world.clock.run(self._disruption.loop())
        FixedEvents(self._world, self, self._expires_itself).schedule()

    def replace(self, node: Node) -> Sequence[Node]:
        return self._provisioner.replace(node)

    def _expires_itself(self, number: int, age: int) -> bool:
        pool = self._fleet.pools[number]
        reached = pool.expire_after is not None and pool.expire_after <= age + _LONGEST_DRAIN
        return reached or pool.expiry_overridden

    def pods_refused(self) -> None:
        self._provisioner.trigger()

    def _follow(self, node: Node) -> None:
        if self._world.journal.verdicts.asked(node.name):
            watcher = Watcher(self._fleet, self._solver, self._disruption, node)
            self._world.clock.run(watcher.watch())

    def _report_gaps(self) -> None:
        menus, report = self._fleet.menus, self._world.journal.report
        for kind in menus.catalogue.types:
            if not kind.offers:
                reason = f"There is no price for {kind.name}, so it is never launched; import one."
                report("missing-price", kind.name, reason)
        for pool, menu in zip(menus.pools, menus.whole, strict=True):
            if not menu:
                reason = f"NodePool {pool.name} allows no instance type that has a price."
                report("missing-price", pool.name, reason)
            for resource in sorted(pool.limits.keys() - LIMIT_UNITS.keys()):
                reason = f"NodePool {pool.name}'s limit on {resource} is never reached."
                report("not-modelled", resource, reason)
        for requirements in (*menus.of_pools, *(wish.requirements for wish in menus.forms.wishes)):
            for key, allowed in requirements.items():
                if menus.taken_on_trust(key):
                    reason = (
                        f"No price list gives {allowed.written}; every type is taken to meet it."
                    )
                    report("not-modelled", allowed.written, reason)
