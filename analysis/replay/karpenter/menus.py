"""A menu is what a node-to-be may still become: a NodePool, narrowed by the pods planned for it."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from hindsight.analysis.capacity.cluster_history import Flags, Floats, Ints
from hindsight.analysis.capacity.selectors import NODE_NAME, spelled
from hindsight.analysis.capacity.taints import tolerated
from hindsight.analysis.kernel import kernel
from hindsight.analysis.replay import labels
from hindsight.analysis.replay.karpenter.catalogue import (
    CAPACITY_KEY,
    CAPACITY_TYPES,
    ON_DEMAND,
    SPOT,
    ZONE_KEY,
    Catalogue,
)
from hindsight.analysis.replay.karpenter.forms import Forms, Wish
from hindsight.analysis.replay.karpenter.requirements import (
    ANYTHING,
    NOTHING,
    Allowed,
    Requirements,
    key_of,
    one_of,
    read_requirements,
)
from hindsight.analysis.replay.karpenter_settings import NodePool
from hindsight.analysis.replay.shapes import Shape

# Labels that the cloud gives a node, and that a pod may ask for although the NodePool does not.
_CLOUD_PREFIXES = tuple(
    map(spelled, ("karpenter.k8s.aws/", "karpenter.azure.com/", "eks.amazonaws.com/instance-"))
)
_WELL_KNOWN = {
    ZONE_KEY,
    CAPACITY_KEY,
    *map(
        spelled, (labels.ARCHITECTURE, "topology.kubernetes.io/region", "topology.k8s.aws/zone-id")
    ),
}
_NAMES = (NODE_NAME, spelled(labels.HOSTNAME))
_SPOT_ONLY = {CAPACITY_KEY: one_of(["spot"])}


def pool_requirements(pool: NodePool) -> dict[str, Allowed]:
    fixed = {**pool.labels} if pool.assumed else {**pool.labels, labels.NODE_POOL: pool.name}
    parts = [part[:3] for part in pool.requirements]
    parts += [(key, "In", (value,)) for key, value in fixed.items()]
    return read_requirements([(labels.SYSTEM, "In", ["linux"])]) | read_requirements(parts)


@kernel
def holding(room: Ints, cpu: int, memory: int, gpu: int, pods: int) -> Flags:
    types = np.empty(room.shape[1], np.bool_)
    for n in range(len(types)):
        types[n] = (room[0, n] >= cpu) & (room[1, n] >= memory)
        types[n] &= (room[2, n] >= gpu) & (room[3, n] >= pods)
    return types


class Menu:
    """Its arrays have one entry for each type of the catalogue."""

    def __init__(
        self, menus: "Menus", pool: int, requirements: Requirements, ports: frozenset[str]
    ) -> None:
        self.pool, self.requirements, self.ports = pool, requirements, ports
        self._menus = menus
        catalogue = self._catalogue = menus.catalogue
        self.zones = np.array([*map(requirements.get(ZONE_KEY, ANYTHING).has, catalogue.zones)])
        self.capacity_types = np.array(
            [*map(requirements.get(CAPACITY_KEY, ANYTHING).has, CAPACITY_TYPES)]
        )
        self.may_be_spot = bool(self.capacity_types[SPOT])
        self.offered = np.isfinite(self.prices()).any(axis=(0, 1)) & self._matching(requirements)
        self.room = catalogue.allocatable.copy()  # What DaemonSets leave.
        for daemon in menus.daemons:
            runs = self._runs(daemon)
            self.room -= np.outer((*daemon.source.requests[:3], 1), runs)
            if daemon.ports & ports:
                self.offered &= ~runs
        self.room[:, ~self.offered] = -1
        self._joined: dict[Wish, Menu | None] = {}

    def _matching(self, requirements: Requirements) -> Flags:
        types = np.ones(len(self._catalogue.types), bool)
        for key, allowed in requirements.items():
            if self._catalogue.describes(key):
                types &= self._catalogue.matching(key, allowed)
        return types

    def _runs(self, daemon: Shape) -> Flags:
        """The types on which a DaemonSet must be given room. Upstream asks only the NodePool."""
        menus, runs = self._menus, np.zeros(len(self._catalogue.types), bool)
        pool = menus.pools[self.pool]
        given = {
            key: allowed
            for key, allowed in self.requirements.items()
            if pool.assumed and not menus.well_known(key) and len(allowed.only or ()) == 1
        } | menus.of_pools[self.pool]
        for wish in dict.fromkeys(form.wish for form in menus.forms.of[daemon.number]):
            if tolerated(pool.taints, wish.manner.tolerations) and all(
                (given.get(key, ANYTHING if menus.well_known(key) else NOTHING) & allowed).possible
                for key, allowed in wish.strict.items()
            ):
                runs |= self._matching(wish.strict)
        return runs

    def prices(self, *, stand_ins: bool = False) -> Floats:
        """By capacity type, zone and type; infinite where it may not be bought."""
        allowed = (self.capacity_types[:, None] & self.zones)[:, :, None]
        if self.capacity_types[ON_DEMAND] and not stand_ins:
            allowed = allowed & ~self._catalogue.stand_in
        return np.where(allowed, self._catalogue.prices, np.inf)

    @cached_property
    def lowest(self) -> Floats:
        """By capacity type and type."""
        return np.asarray(self.prices().min(axis=1))

    @cached_property
    def by_price(self) -> dict[int, Ints]:
        """For each capacity type that is sold, its types from the cheapest up."""
        counts = np.isfinite(self.lowest).sum(axis=1)
        orders = np.argsort(self.lowest, kind="stable")
        return {row: orders[row, :count] for row, count in enumerate(counts) if count}

    @cached_property
    def cheapest(self) -> Floats:
        return np.asarray(self.lowest.min(axis=0))

    @cached_property
    def launch_price(self) -> Floats:
        """The dearest offer of the capacity type that would be bought."""
        prices, worst = self.prices(), np.full(len(self.offered), np.inf)
        for dearest in np.where(np.isfinite(prices), prices, -1).max(axis=1)[::-1]:
            worst = np.where(dearest >= 0, dearest, worst)
        return worst

    @cached_property
    def sold_as_spot(self) -> Flags:
        return np.asarray(np.isfinite(self.lowest[SPOT]))

    @cached_property
    def spot_only(self) -> "Menu | None":
        return self.narrowed(_SPOT_ONLY)

    def holding(self, total: Sequence[int]) -> Flags:
        return holding(self.room, total[0], total[1], total[2], total[3])

    def joined(self, wish: Wish) -> "Menu | None":
        """With a pod on it; None if the pod would not go there."""
        if wish not in self._joined:
            welcome = wish.tolerates(self._menus.pools[self.pool].taints)
            self._joined[wish] = self.narrowed(wish.requirements, wish.ports) if welcome else None
        return self._joined[wish]

    def narrowed(self, more: Requirements, ports: frozenset[str] = frozenset()) -> "Menu | None":
        menus, merged = self._menus, dict(self.requirements)
        assumed = menus.pools[self.pool].assumed
        for key, allowed in more.items():
            if key in _NAMES:  # Its name is not known yet.
                if not allowed.has("-"):
                    return None
                continue
            undefined = ANYTHING if assumed or menus.well_known(key) else NOTHING
            both = merged.get(key, undefined) & allowed
            if not both.possible:
                return None
            if both != undefined:
                merged[key] = both
        return menus.menu(self.pool, merged, self.ports | (ports & menus.daemon_ports))

    def domains(self, key: str) -> set[str]:
        """The values that its node may get for a label."""
        if key == ZONE_KEY:
            return {zone for zone, on in zip(self._catalogue.zones, self.zones, strict=True) if on}
        if key == CAPACITY_KEY:
            sold = np.isfinite(self.lowest[:, self.offered])
            return {name for row, name in enumerate(CAPACITY_TYPES) if sold[row].any()}
        if self._catalogue.describes(key):
            return self._catalogue.values(key, self.offered)
        return set(self.requirements.get(key, NOTHING).only or ())

    def variety(self, key: str, types: Flags) -> int:
        """How many values these types have for a label, which is what `minValues` asks."""
        if key in (ZONE_KEY, CAPACITY_KEY):
            sold = np.isfinite(self._catalogue.prices[:, :, types])
            return int(sold.any(axis=(0, 2) if key == ZONE_KEY else (1, 2)).sum())
        codes = self._catalogue.codes(key)[types]
        return len(np.unique(codes[codes >= 0]))


class Menus:
    """All menus for one set of DaemonSets. Those that are alike are one object."""

    def __init__(
        self, catalogue: Catalogue, pools: Sequence[NodePool], forms: Forms, daemons: list[Shape]
    ) -> None:
        self.catalogue, self.pools, self.forms, self.daemons = catalogue, pools, forms, daemons
        self.daemon_ports = frozenset(port for daemon in daemons for port in daemon.ports)
        self.of_pools = [pool_requirements(pool) for pool in pools]
        self.min_values = [
            {
                key: part.min_values
                for part in sorted(pool.requirements, key=lambda part: part.min_values)
                if part.min_values and self._counts(key := key_of(part.key))
            }
            for pool in pools
        ]
        self._known: dict[Hashable, Menu | None] = {}
        self.whole = [self.menu(n, each, frozenset()) for n, each in enumerate(self.of_pools)]

    def _counts(self, key: str) -> bool:
        return key in (ZONE_KEY, CAPACITY_KEY) or self.catalogue.describes(key)

    def well_known(self, key: str) -> bool:
        return key in _WELL_KNOWN or key.startswith(_CLOUD_PREFIXES) or self._counts(key)

    def taken_on_trust(self, key: str) -> bool:
        """True for a label of instance types that the catalogue says nothing about."""
        number = len(self.catalogue.types)
        return key.startswith(_CLOUD_PREFIXES) and not any(
            self.catalogue.knows(key, each) for each in range(number)
        )

    def menu(self, pool: int, requirements: Requirements, ports: frozenset[str]) -> Menu | None:
        key = pool, frozenset(requirements.items()), ports
        if key not in self._known:
            menu = Menu(self, pool, requirements, ports)
            possible = all(allowed.possible for allowed in requirements.values())
            self._known[key] = menu if possible and menu.offered.any() else None
        return self._known[key]
