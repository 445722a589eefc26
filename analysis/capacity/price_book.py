"""Look up what an instance type costs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from hindsight.analysis.capacity.instance_types import Offering
from hindsight.analysis.capacity.rates import built_in_offerings

Source = Literal["imported", "built-in"]


@dataclass(frozen=True)
class Quote:
    """The listed offering that stands for a node. It is not `exact` if it is listed for another
    zone or capacity type."""

    offering: Offering
    source: Source
    exact: bool


@dataclass(frozen=True)
class Discounts:
    """Shares off the listed price."""

    general: float = 0.0
    spot: float = 0.0

    def applied(self, price: float, capacity_type: str | None, listed_as: str | None) -> float:
        """What a node of this capacity type pays. A price listed for spot is final."""
        if capacity_type != "spot":
            return price * (1 - self.general)
        return price if listed_as == "spot" else price * (1 - self.spot)


class PriceBook:
    """Imported offerings, with the built-in rates behind them. Names match in any case."""

    def __init__(self, imported: Iterable[Offering]) -> None:
        self._imported: dict[str, list[Offering]] = {}
        for offering in imported:
            self._imported.setdefault(offering.instance_type.lower(), []).append(offering)
        self._built_in = {name.lower(): row for name, row in built_in_offerings().items()}

    def types(self, source: Source) -> list[str]:
        if source == "imported":
            return sorted(rows[0].instance_type for rows in self._imported.values())
        return sorted(built_in_offerings())

    def quote(
        self, instance_type: str | None, zone: str | None = None, capacity_type: str | None = None
    ) -> Quote | None:
        """The most specific offering. Of several that are equally near, the dearest."""
        name, wanted = (instance_type or "").lower(), capacity_type or "on-demand"
        capacity_rank = {"on-demand": 0, None: 1, wanted: 2}

        def nearness(row: Offering) -> tuple[bool, int, int, float]:
            exact = row.capacity_type in (None, wanted) and row.zone in (None, zone)
            zone_rank = 1 if row.zone is None else 2 * (row.zone == zone)
            return exact, capacity_rank[row.capacity_type], zone_rank, row.price_per_hour

        # A spot or reserved price says nothing about what any other node pays.
        rows = [row for row in self._imported.get(name, ()) if row.capacity_type in capacity_rank]
        if rows:
            best = max(rows, key=nearness)
            return Quote(best, "imported", exact=nearness(best)[0])
        if name in self._built_in:
            return Quote(self._built_in[name], "built-in", exact=False)
        return None
