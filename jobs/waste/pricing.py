"""Price each node, and say how far the prices can be trusted."""

from typing import Any

import pyarrow as pa

from hindsight.analysis.capacity.instance_types import Offering
from hindsight.analysis.capacity.price_book import PriceBook
from hindsight.analysis.capacity.rates import RATES_DATE
from hindsight.analysis.units import plural
from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError
from hindsight.jobs.phrases import listed
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.waste.price_settings import PriceSettings
from hindsight.jobs.waste.wording import NODE_LABELS_FLAG
from hindsight.reports.stages import NO_SPOT_PRICE

# OpenCost's defaults, in US dollars an hour for a core, a GiB and a GPU.
_DEFAULT_RATES = {"cpu": 0.031611, "memory": 0.004237, "gpu": 0.95}
_IN_DOLLARS = ("cluster", "built-in", "assumed")
_TYPE_PRICES = pa.schema(
    dict.fromkeys(("instance_type", "zone", "capacity_type", "source", "listed_as"), pa.string())
    | {"price": pa.float64(), "exact": pa.bool_()}
)

Summary = dict[str | None, dict[str, Any]]


def price_book(warehouse: Warehouse) -> PriceBook:
    return PriceBook(Offering(**row) for row in warehouse.rows("pricing/offerings"))


def dollar_worth(settings: PriceSettings) -> float | None:
    """What a US dollar is worth in the user's currency; None if they have not said."""
    return 1.0 if settings.currency == "USD" else settings.exchange_rate


def type_prices(warehouse: Warehouse) -> pa.Table:
    """The listed price for each type, zone and capacity type of `known_nodes`."""
    book = price_book(warehouse)
    rows = [
        row
        | {
            "price": quote.offering.price_per_hour,
            "listed_as": quote.offering.capacity_type,
            "source": quote.source,
            "exact": quote.exact,
        }
        for row in warehouse.rows("pricing/node_types")
        if (quote := book.quote(**row))
    ]
    return pa.Table.from_pylist(rows, _TYPE_PRICES)


def price_parameters(settings: PriceSettings) -> dict[str, object]:
    return {
        **{f"default_{resource}_price": rate for resource, rate in _DEFAULT_RATES.items()},
        "cpu_price": settings.cpu_price,
        "memory_price": settings.memory_price,
        "gpu_price": settings.gpu_price,
        "discount": settings.discount,
        "spot_discount": settings.spot_discount or 0.0,
        "currency": settings.currency,
        "dollar": dollar_worth(settings) or 1.0,
        "dollar_known": dollar_worth(settings) is not None,
    }


def settle_currency(warehouse: Warehouse, summary: Summary, settings: PriceSettings) -> None:
    """Dollars that cannot be converted stay dollars, and are never added to anything else."""
    in_dollars = [source for source in _IN_DOLLARS if source in summary]
    if "imported" in summary and not in_dollars and settings.exchange_rate not in (None, 1):
        log.warning(
            f"--exchange-rate converts no node's price: imported prices are taken to be in "
            f"{settings.currency} already. If yours are in dollars, convert them and import again."
        )
    if dollar_worth(settings) or not in_dollars:
        return
    cure = f"Give --exchange-rate, the worth of one dollar in {settings.currency}"
    own_money = "imported" in summary or settings.cpu_price is not None or settings.committed_spend
    if own_money:
        nodes = sum(summary[source]["nodes"] for source in in_dollars)
        raise InputError(
            f"the only price for {plural(nodes, 'node')} is in US dollars ({listed(in_dollars)}), "
            f"while your own figures are in {settings.currency}. {cure}; or price every node with "
            "`hindsight import prices`, or with --cpu-price, --memory-price and --gpu-price."
        )
    warehouse.execute("pricing/keep_dollars")
    log.warning(
        f"Costs are in USD, not {settings.currency}, because every price found is in dollars. "
        f"{cure}."
    )


def warn_of_prices(summary: Summary, settings: PriceSettings) -> None:
    if assumed := summary.get("assumed"):
        log.warning(_assumed_warning(assumed, settings))
    if (flat := summary.get("flat-rate")) and flat["instance_types"] and len(summary) > 1:
        log.warning(
            f"No price is known for {listed(flat['instance_types'])}, so your flat rates are "
            "used. Add them with `hindsight import prices`."
        )
    if unpriced := summary.get(None):
        log.warning(
            f"Costs leave out {plural(unpriced['nodes'], 'node')} of unknown type and size. "
            "Check that kube_node_status_capacity is scraped, or import `nodes` with capacities."
        )
    sources = [
        f"{name} for {plural(row['nodes'], 'node')}" for name, row in summary.items() if name
    ]
    if len(sources) > 1:
        log.warning(
            f"Prices come from several sources: {listed(sources)}. Table node_prices names each "
            "node's; `hindsight import prices` can cover them all."
        )
    if "built-in" in summary:
        log.info(
            f"Built-in prices are on-demand list rates of {RATES_DATE} for the eastern and "
            "central US. Give your own with `hindsight import prices`."
        )
    spot = sum(row["without_spot_price"] for name, row in summary.items() if name)
    if spot and settings.spot_discount is None:
        log.warning(
            f"{NO_SPOT_PRICE} for {plural(spot, 'spot node')}, so the on-demand price is "
            "used, which overstates the cost. Give --spot-discount, or import prices with "
            "capacity_type spot."
        )


def _assumed_warning(assumed: dict[str, Any], settings: PriceSettings) -> str:
    nodes = plural(assumed["nodes"], "node")
    if settings.cpu_price is not None:
        return f"The price of the GPUs of {nodes} is assumed. Give --gpu-price."
    causes = []
    if assumed["instance_types"]:
        causes.append(f"no price is known for {listed(assumed['instance_types'])}")
    if assumed["without_type"]:
        causes.append(
            f"instance types are unknown (start kube-state-metrics with {NODE_LABELS_FLAG}, or "
            "import nodes with instance_type)"
        )
    return (
        f"The cost of {nodes} is assumed from a default flat rate, and is no real bill: "
        f"{', and '.join(causes)}. Give real prices with `hindsight import prices`, or with "
        "--cpu-price and --memory-price."
    )
