"""The settings that turn node-hours into money."""

import re
from dataclasses import dataclass

from hindsight.analysis.setting import setting


@dataclass(frozen=True)
class PriceSettings:
    """Prices"""

    cpu_price: float | None = setting(
        None, "A flat rate per core-hour, for nodes with no other price. Needs --memory-price."
    )
    memory_price: float | None = setting(None, "A flat rate per GiB-hour. Needs --cpu-price.")
    gpu_price: float | None = setting(None, "A flat rate per GPU-hour.")
    discount: float = setting(0.0, "The share taken off every price but spot, such as 0.2.")
    spot_discount: float | None = setting(
        None, "The share taken off the on-demand price of a spot node with no spot price."
    )
    currency: str = setting("USD", "The currency of imported prices and rates.", metavar="CODE")
    exchange_rate: float | None = setting(
        None, "What one US dollar is worth in --currency. Built-in rates are in dollars."
    )
    committed_spend: float = setting(
        0.0, "What is paid each hour whatever runs. Savings below it are capacity, not cash."
    )

    def __post_init__(self) -> None:
        for name in ("cpu_price", "memory_price", "gpu_price", "committed_spend"):
            if (getattr(self, name) or 0) < 0:
                raise ValueError(f"--{name.replace('_', '-')} must not be negative")
        for name in ("discount", "spot_discount"):
            if not 0 <= (getattr(self, name) or 0) < 1:
                raise ValueError(
                    f"--{name.replace('_', '-')} is a share from 0 to below 1: write 20% as 0.2"
                )
        if (self.cpu_price is None) != (self.memory_price is None):
            raise ValueError("give --cpu-price and --memory-price together; either may be 0")
        if self.gpu_price is not None and self.cpu_price is None:
            raise ValueError("--gpu-price needs --cpu-price and --memory-price too")
        if not re.fullmatch(r"[A-Za-z]{3}", self.currency):
            raise ValueError("--currency takes a code of three letters, such as EUR")
        object.__setattr__(self, "currency", self.currency.upper())
        if self.exchange_rate is not None and self.exchange_rate <= 0:
            raise ValueError("--exchange-rate must be above zero")
        if self.exchange_rate not in (None, 1) and self.currency == "USD":
            raise ValueError("--exchange-rate needs a --currency other than USD")
