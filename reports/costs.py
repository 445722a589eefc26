"""What the nodes cost, and whether the prices are good enough to show."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from hindsight.analysis.tolerances import MOST_ASSUMED_SHARE
from hindsight.analysis.units import HOURS_A_MONTH
from hindsight.reports.results import Row
from hindsight.reports.wording import money, share

SOURCES = {
    "imported": "imported prices",
    "cluster": "the cluster's exported prices",
    "built-in": "built-in list rates",
    "flat-rate": "your flat rates",
    "assumed": "an assumed flat rate",
    None: "no price",
}


_SHORTEST_TO_EXTRAPOLATE = timedelta(days=1)


@dataclass(frozen=True)
class Costs:
    sources: list[Row]
    savings: Row

    @cached_property
    def total(self) -> float:
        return float(sum(source["cost"] or 0 for source in self.sources))

    @property
    def assumed(self) -> float:
        return float(sum(s["cost"] or 0 for s in self.sources if s["price_source"] == "assumed"))

    @cached_property
    def priced(self) -> bool:
        """False where money would be invented. The report then counts hours."""
        return self.total > 0 and self.assumed <= MOST_ASSUMED_SHARE * self.total

    @property
    def brief(self) -> bool:
        """Under an hour, a rate says more than a total does."""
        return bool(self.savings["hours"] < 1)

    @property
    def origin(self) -> str:
        """`built-in list rates (94%) and an assumed flat rate (6%)`."""
        used = [source for source in self.sources if source["cost"]]
        if len(used) == 1:
            return SOURCES[used[0]["price_source"]]
        return " and ".join(
            f"{SOURCES[source['price_source']]} ({share(source['cost'], self.total)})"
            for source in used
        )

    @cached_property
    def currency(self) -> str:
        return next((row["currency"] for row in self.sources), "")

    def money(self, value: float | None) -> str:
        """Beside a large bill, cents are noise."""
        return money(value, self.currency, cents_below=1 if self.total >= 1000 else 100)

    def monthly(self, value: float | None) -> float | None:
        """An amount of the window, for a month. None from under a day of nodes."""
        return per_month(value, self.savings["hours"])

    def rated(self, value: float | None) -> str:
        """An amount of the window, in `period`."""
        monthly = self.monthly(value)
        return self.money(value if monthly is None else monthly)

    @property
    def period(self) -> str:
        return "in the window" if self.monthly(0) is None else "a month"


def per_month(value: float | None, hours: float) -> float | None:
    if value is None or timedelta(hours=hours) < _SHORTEST_TO_EXTRAPOLATE:
        return None
    return value * HOURS_A_MONTH / hours
