"""How low each node group could go: fill `node_group_packing` and `instance_type_ranking`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from hindsight.analysis.capacity.cluster_history import Floats, Ints
from hindsight.analysis.capacity.commitment import Commitment
from hindsight.analysis.capacity.group_packing import UNKNOWN, Fleet, Group, Peak, hourly_cost
from hindsight.analysis.capacity.placement import unseen_constraints
from hindsight.analysis.units import HOUR_US, plural
from hindsight.jobs.console import log, progress
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.audit_inputs import AuditInputs, amounts
from hindsight.jobs.waste.price_settings import PriceSettings
from hindsight.jobs.waste.ranking import Ranking

_TIME = pa.timestamp("us", "UTC")
_UNKNOWN_SIZES = (
    "A pod's requests or a node's allocatable are unknown, or no pod is known in the whole "
    "cluster, which is taken as a gap in the data."
)


@dataclass(frozen=True)
class _Fleets:
    """One fleet for each of a group's hours, as columns."""

    nodes: Floats
    price: Floats
    spot_price: Floats

    @staticmethod
    def of(fleets: list[Fleet]) -> "_Fleets":
        return _Fleets(*np.array([(f.nodes, f.price, f.spot_price) for f in fleets], float).T)


class _Packed:
    """A group's hours, packed for one set of requests."""

    def __init__(self, group: Group, requests: Ints) -> None:
        self.instants, self.present, self.peaks = group.peaks(requests)
        packed = {peak: peak.packed() for peak in dict.fromkeys(self.peaks)}
        self.ran = _Fleets.of([peak.ran for peak in self.peaks])
        self.fleets = _Fleets.of([packed[peak] for peak in self.peaks])
        price = self.fleets.price
        self.cost = hourly_cost(price, self.ran.price, self.present, group.cost)
        # For how long the packing's nodes are paid for.
        self.paid_hours = np.divide(self.cost, price, out=self.present.copy(), where=price > 0)
        spot = np.divide(self.fleets.spot_price, price, out=np.zeros(len(price)), where=price > 0)
        self.spot_saving = group.spot_cost - self.cost * spot


def store_packing(
    run: Run, inputs: AuditInputs, prices: PriceSettings, commitment: Commitment
) -> None:
    history = inputs.history
    recommended, no_recommendations = _recommended_requests(run)
    ranking = Ranking(run, inputs, prices, commitment)
    parts = []
    with progress("Packing node groups", len(history.groups)) as advance:
        for number, name in enumerate(history.groups):
            group = Group(history, inputs.placement, number, inputs.bound(name, "min_size") or 0)
            today = _Packed(group, history.pods.requests)
            advised = None if recommended is None else _Packed(group, recommended)
            notes = _notes(today, advised, no_recommendations, inputs.bound(name, "max_size"))
            parts.append(_described(inputs, group) | _figures(group, today, advised) | notes)
            ranking.add(
                group, today.peaks, today.paid_hours, today.fleets.price, today.fleets.spot_price
            )
            advance(1)

    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    for prefix in ("", "recommended_"):
        saving = columns["cost"] - columns[f"{prefix or 'packed_'}cost"]
        saving[abs(saving) < 1e-12] = 0
        columns[f"{prefix}saving"] = saving
        spot_saving = columns.pop(f"{prefix}spot_saving")
        columns[f"{prefix}cash_saving"] = commitment.cash(columns["hour"], saving, spot_saving)
    times = {"hour": columns.pop("hour") * HOUR_US, "peak_time": columns.pop("peak_time")}
    table = {name: pa.array(column, from_pandas=True) for name, column in columns.items()}
    run.store(
        "node_group_packing", pa.table(table | {k: pa.array(v, _TIME) for k, v in times.items()})
    )
    ranking.store()
    if unpacked := int(np.isnan(columns["packed_nodes"]).sum()):
        log.warning(
            f"{plural(unpacked, 'hour')} of node groups could not be packed, and are left out of "
            "savings. Column `note` of node_group_packing says why."
        )


def _recommended_requests(run: Run) -> tuple[Ints | None, str]:
    """Each pod's requests under VPA's targets, or else the reason."""
    state = run.warehouse.row("audit/recommendations_window", run_id=run.run_id, end=run.window.end)
    if state["found"] and state["up_to_date"]:
        return amounts(run.warehouse.relation("audit/recommended_requests").to_arrow_table()), ""
    reason = (
        "The recommendations are out of date" if state["found"] else "There are no recommendations"
    )
    log.warning(
        f"{reason}, so only today's requests are packed. Run `hindsight recommend` first, or use "
        "`hindsight run`."
    )
    return None, f"{reason}."


def _described(inputs: AuditInputs, group: Group) -> dict[str, Any]:
    pods = inputs.history.pods
    specs = [pods.specs[spec] for spec in np.unique(pods.spec[group.pods])]
    unseen = unseen_constraints(specs, group.specs)
    if inputs.bound(group.specs[0].group, "min_size") is None:
        unseen.append("the group's minimum size (taken as 0)")
    sources = sorted({node.price_source for node in group.specs if node.price_source})
    constants = {
        "node_group": group.specs[0].group,
        "node_group_inferred": group.specs[0].group_inferred,
        "price_source": ", ".join(sources) or None,
        "currency": inputs.currency,
        "unseen": "; ".join(unseen) or None,
    }
    return {name: np.full(len(group.hours), value, object) for name, value in constants.items()}


def _figures(group: Group, today: _Packed, advised: _Packed | None) -> dict[str, Any]:
    bounds: dict[Peak, Fleet] = {peak: peak.bound() for peak in dict.fromkeys(today.peaks)}
    bound = _Fleets.of([bounds[peak] for peak in today.peaks])
    unknown = np.full(len(group.hours), UNKNOWN.price)
    return {
        "hour": group.hours,
        "peak_time": today.instants,
        "pods": np.array([peak.pods for peak in today.peaks]),
        "nodes": today.ran.nodes,
        "packed_nodes": today.fleets.nodes,
        # The real placement can beat the bound where only some nodes carried a DaemonSet.
        "lower_bound_nodes": np.minimum(bound.nodes, today.fleets.nodes),
        "recommended_nodes": advised.fleets.nodes if advised else unknown,
        "node_hours": group.node_hours,
        "cost": group.cost,
        "packed_cost": today.cost,
        "lower_bound_cost": np.minimum(bound.price * today.present, today.cost),
        "recommended_cost": advised.cost if advised else unknown,
        "spot_saving": today.spot_saving,
        "recommended_spot_saving": advised.spot_saving if advised else unknown,
    }


def _notes(
    today: _Packed, advised: _Packed | None, no_recommendations: str, maximum: int | None
) -> dict[str, Any]:
    notes = []
    for hour, peak in enumerate(today.peaks):
        nodes = today.fleets.nodes[hour]
        advised_nodes = advised.fleets.nodes[hour] if advised else 0
        applying = {
            "A pod is larger than any of the group's nodes.": np.isnan(nodes),
            f"The group's minimum size is {peak.minimum}.": 0 < peak.minimum == nodes,
            no_recommendations: advised is None,
            "A recommended pod is larger than any of the group's nodes.": np.isnan(advised_nodes),
            f"The recommended requests need more than the group's maximum size of {maximum}.": (
                maximum is not None and advised_nodes > maximum
            ),
        }
        note = " ".join(text for text, applies in applying.items() if applies)
        notes.append((note or None) if peak.pools else _UNKNOWN_SIZES)
    return {"note": np.array(notes, object)}
