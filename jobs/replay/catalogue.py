"""What a replay may launch, at which price and with how much room for pods."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from hindsight.analysis.capacity.allocatable import DEFAULT_MAX_PODS, estimate_allocatable
from hindsight.analysis.capacity.inferred_groups import advertised_memory
from hindsight.analysis.capacity.instance_types import Offering, provider_of
from hindsight.analysis.capacity.price_book import Discounts
from hindsight.analysis.capacity.rates import RATES_DATE, built_in_offerings
from hindsight.analysis.replay.model import InstanceType, NodeRecord, Offer, Resources, listed_price
from hindsight.analysis.units import GIB, plural
from hindsight.jobs.phrases import listed
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.replay.nodes import RealNodes
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.price_settings import PriceSettings
from hindsight.jobs.waste.pricing import dollar_worth
from hindsight.jobs.waste.wording import NODE_LABELS_FLAG


def read_catalogue(
    run: Run,
    nodes: RealNodes,
    prices: PriceSettings,
    pools: Collection[str],
    assumptions: Assumptions,
) -> tuple[list[InstanceType], list[NodeRecord]]:
    """The instance types, and the nodes with their types and prices as the catalogue has them."""
    offerings = [Offering(**row) for row in run.warehouse.rows("pricing/offerings")]
    imported = bool(offerings)
    if not imported and pools:
        offerings = _cloud_offerings(run, nodes, prices, assumptions)
    records = _typed(nodes, offerings, imported, assumptions)
    seen: dict[str, list[NodeRecord]] = defaultdict(list)
    for node in records:
        seen[node.instance_type or ""].append(node)
    rows: dict[str, list[Offering]] = defaultdict(list)
    for offering in offerings:
        rows[offering.instance_type].append(offering)
    with_spot = bool(pools) or any(node.capacity_type == "spot" for node in records)
    discounts = Discounts(prices.discount, (prices.spot_discount or 0) if with_spot else 0)
    peers = [n for n in records if n.name in nodes.slots_known and (not pools or n.group in pools)]
    slots = _configured_slots(peers, rows)
    types = {
        name: _instance_type(own, seen.get(name, ()), discounts, slots)
        for name, own in rows.items()
    }
    _note_sizes([own[0] for name, own in rows.items() if name not in seen], assumptions)
    zones = sorted({node.zone for node in records if node.zone})
    for name in seen.keys() - types.keys():
        # With a price list at hand, a flat rate for a type that it lacks would steer real moves.
        if not (imported and _is_unlisted(name, seen[name], nodes)):
            types[name] = _as_observed(seen[name], zones, for_sale=not imported)
    if not imported and not offerings and types:
        assumptions.note(
            f"Only the instance types that really ran can be launched: {listed(sorted(types))}. "
            "`hindsight import prices` offers more."
        )
    priced = [replace(node, price_per_hour=_price(node, types)) for node in records]
    return sorted(types.values(), key=lambda each: each.name), priced


def _is_unlisted(name: str, own: Sequence[NodeRecord], nodes: RealNodes) -> bool:
    return name != _shape_name(own[0]) and own[0].name in nodes.guessed_prices


def _cloud_offerings(
    run: Run, nodes: RealNodes, prices: PriceSettings, assumptions: Assumptions
) -> list[Offering]:
    """For NodePools to choose from: what Karpenter priced, or else the built-in rates."""
    dollar = 1.0 if nodes.currency == "USD" else dollar_worth(prices)
    if dollar is None:
        return []
    window = run.window
    exported = run.warehouse.rows("pricing/exported_offerings", start=window.start, end=window.end)
    sized = built_in_offerings()
    rows = [
        replace(sized[row["instance_type"]], **row)
        for row in exported
        if row["instance_type"] in sized
    ]
    if rows:
        unsized = {row["instance_type"] for row in exported} - sized.keys()
        assumptions.note(
            "Prices are those that Karpenter exported, averaged over the window."
            + f" Of its types, {len(unsized):,} have no known size, and are not launched."
            * bool(unsized)
        )
    else:
        clouds = {provider_of(node.instance_type) for node in nodes.records} - {None}
        rows = [row for name, row in sized.items() if provider_of(name) in clouds]
        if rows:
            assumptions.note(
                f"New nodes cost the built-in on-demand rates of {RATES_DATE}, which cover the "
                "common families only. Give your own with `hindsight import prices`."
            )
    rows.sort(key=lambda row: (row.instance_type, row.zone or "", row.capacity_type or ""))
    return [replace(row, price_per_hour=row.price_per_hour * dollar) for row in rows]


def _shape_name(node: NodeRecord) -> str:
    cores, gpus = node.capacity.millicores / 1000, node.capacity.milligpus / 1000
    gib = advertised_memory(cores, node.capacity.memory_bytes) / GIB
    return f"{cores:g}cpu-{gib:g}gi" + (f"-{gpus:g}gpu" if gpus else "")


def _typed(
    nodes: RealNodes, offerings: Sequence[Offering], imported: bool, assumptions: Assumptions
) -> list[NodeRecord]:
    """A node of no known type takes the one listed type of its size, or else is named by size."""
    spelling = {row.instance_type.lower(): row.instance_type for row in offerings}
    by_size: dict[tuple[float, int], set[str]] = defaultdict(set)
    for row in offerings if imported else ():
        by_size[row.cpu_cores, row.memory_bytes].add(row.instance_type)
    records = []
    for node in nodes.records:
        if name := node.instance_type:
            name = spelling.get(name.lower(), name)
        else:
            cores, memory = node.capacity.millicores / 1000, node.capacity.memory_bytes
            fits = by_size[cores, memory] or by_size[cores, advertised_memory(cores, memory)]
            name = min(fits) if len(fits) == 1 else _shape_name(node)
        records.append(replace(node, instance_type=name))
    if untyped := sum(node.instance_type is None for node in nodes.records):
        assumptions.note(
            f"The instance type of {plural(untyped, 'node')} is unknown, so they go by their "
            f"size. Start kube-state-metrics with {NODE_LABELS_FLAG}."
        )
    return records


def _least(sizes: Sequence[Resources]) -> Resources:
    least = Resources(*map(min, zip(*sizes, strict=True)))
    return least._replace(milligpus=max(size.milligpus for size in sizes))


def _configured_slots(
    nodes: Sequence[NodeRecord], rows: Mapping[str, Sequence[Offering]]
) -> int | None:
    """The `maxPods` of all these nodes, if their sizes do not explain it."""
    slots = {node.allocatable.pods for node in nodes}
    usual = {
        (provider, estimate_allocatable(provider, rows[name][0]).pods)
        for name in {node.instance_type or "" for node in nodes}
        if name in rows and (provider := provider_of(name))
    }
    if len(slots) != 1 or not usual:
        return None
    # On AWS, one old type may simply have fewer addresses than is usual for its size.
    (provider, pods), (own,) = min(usual), slots
    return own if len(usual) > 1 or own > pods or (own < pods and provider != "aws") else None


def _instance_type(
    rows: Sequence[Offering], seen: Sequence[NodeRecord], discounts: Discounts, slots: int | None
) -> InstanceType:
    """Allocatable is as listed, else as observed, else by formula, else the whole machine."""
    row = max(rows, key=lambda each: each.cpu_allocatable_cores is not None)
    cores, gpus = round(row.cpu_cores * 1000), round((row.gpus or 0) * 1000)
    if seen:
        room = _least([node.allocatable for node in seen])
    elif provider := provider_of(row.instance_type):
        guess = estimate_allocatable(provider, replace(row, max_pods=row.max_pods or slots))
        room = Resources(guess.millicores, guess.memory_bytes, gpus, guess.pods)
    else:
        room = Resources(cores, row.memory_bytes, gpus, DEFAULT_MAX_PODS)
    allocatable = Resources(
        round(row.cpu_allocatable_cores * 1000) if row.cpu_allocatable_cores else room.millicores,
        row.memory_allocatable_bytes or room.memory_bytes,
        gpus or room.milligpus,
        row.max_pods or room.pods,
    )
    capacity = allocatable._replace(millicores=cores, memory_bytes=row.memory_bytes)
    offers = tuple(offer for each in rows for offer in _offers(each, discounts))
    return InstanceType(row.instance_type, capacity, allocatable, offers)


def _offers(row: Offering, discounts: Discounts) -> Iterator[Offer]:
    split = row.capacity_type is None and discounts.spot
    for bought_as in ("on-demand", "spot") if split else (row.capacity_type,):
        price = discounts.applied(row.price_per_hour, bought_as, row.capacity_type)
        yield Offer(price, row.zone, bought_as)


def _note_sizes(unseen: Sequence[Offering], assumptions: Assumptions) -> None:
    names = [
        row.instance_type
        for row in unseen
        if row.cpu_allocatable_cores is None or row.memory_allocatable_bytes is None
    ]
    if by_formula := [name for name in names if provider_of(name)]:
        assumptions.note(
            f"What pods may request on {plural(len(by_formula), 'instance type')} comes from the "
            "provider's formula, since no such node ran."
        )
    if whole := [name for name in names if not provider_of(name)]:
        assumptions.note(
            f"Pods may request the whole of {listed(whole)}, since `prices` gives no allocatable."
        )


def _as_observed(own: Sequence[NodeRecord], zones: Sequence[str], for_sale: bool) -> InstanceType:
    """On offer in every zone of the cluster, at what such nodes paid."""
    paid: dict[str | None, list[float]] = defaultdict(list)
    for node in own:
        if for_sale and node.price_per_hour is not None:
            paid[node.capacity_type].append(node.price_per_hour)
    places: Sequence[str | None] = zones or [None]
    offers = tuple(
        Offer(sorted(amounts)[len(amounts) // 2], zone, capacity_type or "on-demand")
        for capacity_type, amounts in paid.items()
        for zone in places
    )
    sizes = _least([node.capacity for node in own]), _least([node.allocatable for node in own])
    return InstanceType(str(own[0].instance_type), *sizes, offers)


def _price(node: NodeRecord, types: Mapping[str, InstanceType]) -> float | None:
    """As its offering is priced, or else a node would seem dearer or cheaper than its own twin."""
    on_offer = listed_price(types.get(node.instance_type or ""), node)
    return node.price_per_hour if on_offer is None else on_offer
