"""Choose and price the instance types that a group could run on, and rank them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from hindsight.analysis.capacity.cluster_history import CPU, MEMORY, SLOTS, Floats, NodeSpec
from hindsight.analysis.capacity.commitment import Commitment
from hindsight.analysis.capacity.group_packing import Group, Peak
from hindsight.analysis.capacity.instance_types import (
    Offering,
    architecture_of,
    is_burstable,
    provider_of,
)
from hindsight.analysis.capacity.placement import node_architecture
from hindsight.analysis.capacity.price_book import Discounts, PriceBook, Source
from hindsight.analysis.capacity.ranking import Candidates, Ranked, rank_types
from hindsight.analysis.capacity.type_sizes import Size, Sizes
from hindsight.jobs.console import log
from hindsight.jobs.phrases import listed
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.audit_inputs import AuditInputs
from hindsight.jobs.waste.price_settings import PriceSettings
from hindsight.jobs.waste.pricing import dollar_worth, price_book

_Purchase = tuple[bool, str | None]  # Whether it is spot, and the zone.


@dataclass(frozen=True)
class _Option:
    offering: Offering
    size: Size
    prices: tuple[float, float]  # Not spot, and spot.
    source: str


class Ranking:
    """Collects the rows of `instance_type_ranking`, one group at a time."""

    def __init__(
        self, run: Run, inputs: AuditInputs, settings: PriceSettings, commitment: Commitment
    ) -> None:
        self._run, self._inputs, self._commitment = run, inputs, commitment
        self._book, self._size = price_book(run.warehouse), cache(Sizes(inputs.history.nodes).of)
        self._exported = self._exported_book()
        self._discounts = Discounts(settings.discount, settings.spot_discount or 0.0)
        self._dollar = 1.0 if inputs.currency == "USD" else dollar_worth(settings)
        self._own_currency = settings.currency
        self._quote = cache(PriceBook.quote)
        self._rows: list[dict[str, Any]] = []
        self._unranked: list[str] = []

    def _exported_book(self) -> PriceBook:
        """Karpenter's prices, for the types whose size is known."""
        window = self._run.window
        rows = self._run.warehouse.rows(
            "pricing/exported_offerings", start=window.start, end=window.end
        )
        return PriceBook(
            replace(quote.offering, **row)
            for row in rows
            if (quote := self._book.quote(row["instance_type"]))
        )

    def add(
        self, group: Group, peaks: Sequence[Peak], hours: Floats, price: Floats, spot: Floats
    ) -> None:
        """For each hour's packing on the group's own nodes: how long it is paid for, its price,
        and the part of that which is spot."""
        known = np.flatnonzero(~np.isnan(price))
        peaks = [peaks[hour] for hour in known.tolist()]
        if not any(peak.pods or peak.minimum for peak in peaks):
            return
        options = self._options(group)
        used = {(node.instance_type or "").lower() for node in group.specs}
        in_use = np.array([option.offering.instance_type.lower() in used for option in options])
        ranked: list[Ranked] = []
        if options:
            sizes = np.array([option.size.allocatable for option in options])
            candidates = Candidates(sizes, np.array([option.prices for option in options]), in_use)
            ranked = rank_types(peaks, hours[known], candidates)
        if not ranked and any(used):
            self._unranked.append(group.specs[0].group)
        for entry in ranked:
            option = options[entry.candidate]
            costs = entry.nodes * option.prices * hours[known, None]
            saving = (price * hours)[known] - costs.sum(axis=1)
            spot_saving = (spot * hours)[known] - costs[:, 1]
            cash = self._commitment.cash(group.hours[known], saving, spot_saving)
            # A list price cannot be set against one that was assumed, or that only OpenCost knows.
            comparable = {node.price_source for node in group.specs} == {option.source}
            self._rows.append(
                self._described(group, option, entry)
                | {
                    "in_use": bool(in_use[entry.candidate]),
                    "node_hours": float(entry.nodes.sum(axis=1) @ hours[known]),
                    "cost": float(costs.sum()),
                    "saving": round(float(saving.sum()), 9) if comparable else None,
                    "cash_saving": round(float(cash.sum()), 9) if comparable else None,
                }
            )

    def _described(self, group: Group, option: _Option, entry: Ranked) -> dict[str, Any]:
        return {
            "node_group": group.specs[0].group,
            "rank": entry.rank,
            "instance_type": option.offering.instance_type,
            "price_per_hour": option.prices[int(entry.nodes.sum(axis=0).argmax())],
            "cpu_allocatable_cores": int(option.size.allocatable[CPU]) / 1000,
            "memory_allocatable_bytes": int(option.size.allocatable[MEMORY]),
            "max_pods": int(option.size.allocatable[SLOTS]),
            "allocatable_source": option.size.source,
            "peak_nodes": int(entry.nodes.sum(axis=1).max()),
            "price_source": option.source,
            "currency": self._inputs.currency,
        }

    def _options(self, group: Group) -> list[_Option]:
        """From the first price list that has types for the group, its own source before others."""
        lists: list[tuple[PriceBook, Source, str, float]] = [
            (self._book, "imported", "imported", 1)
        ]
        if self._inputs.currency != self._own_currency:
            lists = []
        if self._dollar is not None:
            lists.append((self._book, "built-in", "built-in", self._dollar))
            if any(node.price_source == "cluster" for node in group.specs):
                lists.insert(0, (self._exported, "imported", "cluster", self._dollar))
        purchases = self._purchases(group)
        for book, part, source, worth in lists:
            options = []
            for name in _suitable(book.types(part), group.specs, any_provider=source == "imported"):
                if priced := self._mean_prices(book, name, purchases):
                    offering, (price, spot_price) = priced
                    size = self._size(offering) or self._scaled(offering, group)
                    options.append(
                        _Option(offering, size, (price * worth, spot_price * worth), source)
                    )
            if options:
                return options
        return []

    def _purchases(self, group: Group) -> dict[_Purchase, float]:
        """Each zone's share of the group's spot node-hours, and of its others."""
        nodes = self._inputs.history.nodes
        spans: Counter[_Purchase] = Counter()
        totals: Counter[bool] = Counter()
        for row, node in zip(group.stretches.tolist(), group.specs, strict=True):
            spot, span = bool(nodes.spot[row]), int(nodes.end[row] - nodes.start[row])
            spans[spot, node.zone] += span
            totals[spot] += span
        return {(spot, zone): span / totals[spot] for (spot, zone), span in spans.items()}

    def _mean_prices(
        self, book: PriceBook, name: str, purchases: dict[_Purchase, float]
    ) -> tuple[Offering, list[float]] | None:
        """None unless the type has a price for each capacity type that the group uses."""
        prices = [0.0, 0.0]
        for (spot, zone), share in purchases.items():
            capacity_type = "spot" if spot else "on-demand"
            quote = self._quote(book, name, zone, capacity_type)
            if quote is None or quote.offering.price_per_hour <= 0:
                return None
            offering = quote.offering
            prices[spot] += share * self._discounts.applied(
                offering.price_per_hour, capacity_type, offering.capacity_type
            )
        return offering, [round(price, 12) for price in prices]

    def _scaled(self, offering: Offering, group: Group) -> Size:
        """For a type of no known cloud: it reserves the share that the group's own nodes do."""
        nodes = self._inputs.history.nodes
        row = group.stretches[nodes.sized[group.stretches]][-1]
        node, own = nodes.specs[row], nodes.allocatable[row]
        amounts = [
            round(own[CPU] * offering.cpu_cores / node.cores),
            round(int(own[MEMORY]) * offering.memory_bytes / node.memory_bytes),
            round((offering.gpus or 0) * 1000),
            offering.max_pods or own[SLOTS],
        ]
        return Size(np.array(amounts), "scaled")

    def store(self) -> None:
        if self._unranked:
            log.warning(
                f"No instance types are ranked for {listed(self._unranked)}: no priced type of the "
                "same cloud and architecture holds every pod. Add some with `hindsight import "
                "prices`."
            )
        self._run.store_rows("instance_type_ranking", self._rows)


def _suitable(names: list[str], nodes: Sequence[NodeSpec], *, any_provider: bool) -> list[str]:
    """Of the same cloud and architecture, and not burstable unless the group already is."""
    providers = {provider_of(node.instance_type, node.provider_id) for node in nodes} - {None}
    architectures = set(map(node_architecture, nodes)) - {None}
    bursts = all(is_burstable(node.instance_type or "") for node in nodes)
    return [
        name
        for name in names
        if (provider_of(name) in (None, *providers) if providers else any_provider)
        and (not architecture_of(name) or architectures <= {architecture_of(name)})
        and (bursts or not is_burstable(name))
    ]
