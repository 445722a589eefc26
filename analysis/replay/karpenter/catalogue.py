"""The instance types on offer, as arrays."""

from collections.abc import Iterable, Sequence

import numpy as np

from hindsight.analysis.capacity.cluster_history import Flags, Floats, Ints
from hindsight.analysis.capacity.instance_types import provider_of
from hindsight.analysis.capacity.selectors import spelled
from hindsight.analysis.replay import labels
from hindsight.analysis.replay.karpenter.requirements import Allowed, key_of
from hindsight.analysis.replay.model import InstanceType

# In the order in which Karpenter prefers them.
CAPACITY_TYPES = ("reserved", "spot", "on-demand")
RESERVED, SPOT, ON_DEMAND = range(3)
ZONE_KEY, CAPACITY_KEY = spelled(labels.ZONE_LABEL), spelled(labels.CAPACITY_TYPE)
UNKNOWN_ZONE = "unknown"  # The only one, where nothing names any.

_UNKNOWN = -1


class Catalogue:
    def __init__(self, types: Sequence[InstanceType], zones: Iterable[str]) -> None:
        self.types = sorted(types, key=lambda kind: kind.name)
        self.numbers = {kind.name.lower(): number for number, kind in enumerate(self.types)}
        named = {offer.zone for kind in types for offer in kind.offers if offer.zone}
        self.zones = sorted(named | set(zones)) or [UNKNOWN_ZONE]
        # By resource and then type. The last row of `capacity` counts the node itself.
        self.allocatable = _columns(kind.allocatable for kind in self.types)
        self.capacity = _columns((*kind.capacity[:3], 1) for kind in self.types)
        self.prices, self.stand_in = self._price_table()
        self.exotic = np.array(
            [
                provider_of(kind.name) == "aws"
                and (kind.capacity.milligpus > 0 or "metal" in kind.name)
                for kind in self.types
            ],
            bool,
        )
        self._values: dict[str, dict[str | None, int]] = {}
        self._codes: dict[str, Ints] = {}
        for number, kind in enumerate(self.types):
            for written, value in labels.type_labels(kind).items():
                key = key_of(written)
                if key not in self._codes:
                    self._codes[key], self._values[key] = np.full(len(types), _UNKNOWN), {}
                values = self._values[key]
                self._codes[key][number] = values.setdefault(value, len(values))

    def _price_table(self) -> tuple[Floats, Flags]:
        """By capacity type, zone and type; infinite if not offered.

        A price with no capacity type is taken as on-demand. It stands in for the other two only
        where on-demand is not allowed.
        """
        prices = np.full((len(CAPACITY_TYPES), len(self.zones), len(self.types)), np.inf)
        stand_in = np.zeros(prices.shape, bool)
        zones = {zone: number for number, zone in enumerate(self.zones)}
        for number, kind in enumerate(self.types):
            specific_last = sorted(
                kind.offers, key=lambda o: (bool(o.capacity_type), bool(o.zone), o.price_per_hour)
            )
            for price, zone, capacity_type in specific_last:
                where = zones[zone] if zone else slice(None)
                if capacity_type is None:
                    prices[:, where, number], stand_in[:ON_DEMAND, where, number] = price, True
                elif capacity_type in CAPACITY_TYPES:
                    row = CAPACITY_TYPES.index(capacity_type)
                    prices[row, where, number], stand_in[row, where, number] = price, False
        return prices, stand_in

    def describes(self, key: str) -> bool:
        return key in self._codes

    def knows(self, key: str, number: int) -> bool:
        return key in self._codes and self._codes[key][number] != _UNKNOWN

    def matching(self, key: str, allowed: Allowed) -> Flags:
        """A type whose label is unknown may have any."""
        return np.array([*map(allowed.has, self._values[key]), True])[self._codes[key]]

    def codes(self, key: str) -> Ints:
        """A number for each type's value of a label; -1 if it has none that we know."""
        if key not in self._codes:
            return np.full(len(self.types), _UNKNOWN)
        codes = self._codes[key]
        return np.where(codes == self._values[key].get(None, _UNKNOWN), _UNKNOWN, codes)

    def values(self, key: str, types: Flags) -> set[str]:
        present = set(self._codes[key][types].tolist())
        return {value for value, code in self._values[key].items() if value and code in present}


def _columns(rows: Iterable[Sequence[int]]) -> Ints:
    return np.ascontiguousarray(np.array(list(rows), np.int64).reshape(-1, 4).T)
