"""The window's real nodes: where a replay starts from, and what it is held against."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from typing import Any

from hindsight.analysis.capacity.allocatable import DEFAULT_MAX_PODS
from hindsight.analysis.capacity.instance_types import architecture_of
from hindsight.analysis.capacity.selectors import matches, spelled, spelled_labels
from hindsight.analysis.capacity.taints import lasting_taints
from hindsight.analysis.capacity.well_known import is_control_plane
from hindsight.analysis.churn.model import Machine
from hindsight.analysis.replay.demand import OPEN, NodeHistory, NodeSpan
from hindsight.analysis.replay.karpenter_settings import NodePool
from hindsight.analysis.replay.labels import CAPACITY_TYPE, INSTANCE_TYPE, ZONE_LABEL
from hindsight.analysis.replay.model import NodeRecord, Resources
from hindsight.analysis.units import GIB, HOUR_US, MINUTE_US, plural, to_micros
from hindsight.jobs.phrases import listed
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.wording import NODE_LABELS_FLAG

Row = dict[str, Any]

_LONGEST_START = 15 * MINUTE_US
# Labels and annotations, as `spelled` gives them, that name what a node was made from.
_SOFTWARE = re.compile(
    r"(^|_)(image|ami|kubelet_version|launch_template_version|(nodepool|ec2nodeclass)_hash$)(_|$)"
)


@dataclass(frozen=True)
class Observed:
    cost: float | None
    node_hours: float
    nodes_launched: int
    nodes_removed: int


@dataclass(frozen=True)
class RealNodes:
    records: list[NodeRecord]
    history: NodeHistory
    boots: list[int]  # How long each node that was seen to start took to become Ready.
    observed: Observed | None
    guessed_prices: frozenset[str]  # Nodes that only a flat rate prices.
    groups_known: bool
    currency: str | None
    machines: list[Machine]
    hours_by_group: dict[str | None, float]
    slots_known: frozenset[str]  # Nodes whose number of pods is not assumed.


def read_nodes(run: Run, startup_taints: Collection[str], assumptions: Assumptions) -> RealNodes:
    """Call it after `prepare_nodes`."""
    start, end = to_micros(run.window.start), to_micros(run.window.end)
    rows = run.warehouse.rows("replay/nodes", start=run.window.start, open=OPEN)
    lives = [list(life) for _, life in groupby(rows, lambda row: (row["node"], row["life"]))]
    spans: dict[str, list[NodeSpan]] = defaultdict(list)
    for life in lives:
        spans[life[0]["node"]].append(_span(life))
    records = [_record(life, range(start, end), startup_taints) for life in lives]
    if sizeless := [life[0]["node"] for life, r in zip(lives, records, strict=True) if r is None]:
        assumptions.warn(
            f"The size of {plural(len(sizeless), 'node')} is unknown ({listed(sizeless, 3)}), so "
            "the replay leaves them out, and their pods need other nodes. Check that "
            "kube_node_status_allocatable is scraped, or import `nodes` with sizes."
        )
    machines = [_machine(life, range(start, end), startup_taints) for life in lives]
    hours: dict[str | None, float] = defaultdict(float)
    for machine, life in zip(machines, lives, strict=True):
        hours[machine.group] += sum(_hours(row, start, end) for row in life)
    flat = ("assumed", "flat-rate")
    return RealNodes(
        [record for record in records if record],
        NodeHistory(spans),
        [
            ready - life[0]["born"]
            for life in lives
            if life[0]["born"] > start and (ready := _ready_at(life))
        ],
        _observed(lives, start, end) if lives else None,
        frozenset(row["node"] for row in rows if row["price_source"] in flat),
        any(not row["node_group_inferred"] for row in rows),
        rows[0]["currency"] if rows else None,
        machines,
        hours,
        frozenset(row["node"] for row in rows if row["max_pods"]),
    )


def _span(life: Sequence[Row]) -> NodeSpan:
    """Only a cordon or taint that lasted to the node's end was its removal."""
    drained_from = None
    for row in reversed(life if life[-1]["end"] < OPEN else ()):
        if not (row["cordoned"] or row["doomed"]):
            break
        drained_from = row["start"]
    return NodeSpan(life[0]["born"], life[-1]["end"], drained_from)


def _machine(life: Sequence[Row], window: range, startup: Collection[str]) -> Machine:
    first, last, marked = life[0], life[-1], _span(life).drained_from
    settled = next((row for row in reversed(life) if row["ready"]), last)
    size = _size(life, "capacity", "allocatable")
    has_gpus = bool(size and size.milligpus)
    taints = lasting_taints(_parsed(settled["taints"]), startup)
    final = [row for row in life if row["end"] > (marked or last["start"])]
    described = (_parsed(settled["labels"]) or {}) | (_parsed(settled["annotations"]) or {})
    software = {key: settled[key] for key in ("kubelet_version", "os_image") if settled[key]}
    software |= {key: str(value) for key, value in described.items() if _names_software(key)}
    return Machine(
        first["node"],
        first["born"],
        last["end"],
        first["start_seen"],
        last["end_seen"],
        first["age_known"],
        settled["node_group"],
        (taints, has_gpus) if settled["node_group_inferred"] else settled["node_group"],
        settled["instance_type"],
        settled["zone"],
        settled["capacity_type"],
        size and (size.millicores, round(size.memory_bytes / GIB)),
        _price(life, window),
        marked,
        frozenset(str(taint.get("key")) for row in final for taint in _parsed(row["taints"]) or ()),
        # A node also turns NotReady as it stops, but by then it has been marked.
        failed=not final[0]["ready"],
        software=software,
        platform=(architecture_of(settled["instance_type"]), has_gpus),
    )


@cache
def _names_software(key: str) -> bool:
    return bool(_SOFTWARE.search(spelled(key)))


def _ready_at(life: Sequence[Row]) -> int | None:
    """None if it was Ready from the first, or never."""
    return None if life[0]["ready"] else next((r["start"] for r in life if r["ready"]), None)


def _hours(row: Row, start: int, end: int) -> float:
    return float(min(row["end"], end) - max(row["start"], start)) / HOUR_US


def _observed(lives: Sequence[Sequence[Row]], start: int, end: int) -> Observed:
    rows = [row for life in lives for row in life]
    priced = [row for row in rows if row["price_per_hour"] is not None]
    cost = sum(row["price_per_hour"] * _hours(row, start, end) for row in priced)
    return Observed(
        cost if priced else None,
        sum(_hours(row, start, end) for row in rows),
        sum(life[0]["start_seen"] and life[0]["born"] > start for life in lives),
        sum(life[-1]["end_seen"] and life[-1]["end"] < end for life in lives),
    )


@cache
def _parsed(text: str | None) -> Any:
    return None if text is None else json.loads(text)


def _size(life: Sequence[Row], first: str, second: str) -> Resources | None:
    def known(*columns: str) -> Any:
        return next((row[c] for c in columns for row in life if row[c] is not None), None)

    cores = known(f"cpu_{first}_cores", f"cpu_{second}_cores")
    memory = known(f"memory_{first}_bytes", f"memory_{second}_bytes")
    if cores is None or memory is None:
        return None
    gpus = max(row["gpu_allocatable"] or 0 for row in life)  # They appear with their driver.
    slots = known("max_pods") or DEFAULT_MAX_PODS
    return Resources(round(cores * 1000), memory, round(gpus * 1000), slots)


def _price(life: Sequence[Row], window: range) -> float | None:
    hours: dict[float, float] = defaultdict(float)
    for row in life:
        if row["price_per_hour"] is not None:
            hours[row["price_per_hour"]] += _hours(row, window.start, window.stop)
    if len(hours) < 2:
        return next(iter(hours), None)
    return sum(price * held for price, held in hours.items()) / sum(hours.values())


def _shed_at_start(life: Sequence[Row]) -> set[str]:
    """The keys of taints that were taken off a new node, which may be after it turned Ready."""
    young = life[0]["born"] + _LONGEST_START if life[0]["age_known"] else 0
    keys = [
        {str(taint.get("key")) for taint in _parsed(row["taints"])}
        for row in life
        if row["start"] <= young
        and row["ready"]
        and not row["doomed"]
        and _parsed(row["taints"]) is not None
    ]
    return keys[0] - keys[-1] if keys else set()


def _record(life: Sequence[Row], window: range, startup: Collection[str]) -> NodeRecord | None:
    capacity = _size(life, "capacity", "allocatable")
    allocatable = _size(life, "allocatable", "capacity")
    if capacity is None or allocatable is None:
        return None
    first = life[0]
    settled = next((row for row in life if row["ready"]), first)
    labels = {key: str(value) for key, value in (_parsed(settled["labels"]) or {}).items()}
    taints = lasting_taints(_parsed(settled["taints"]), {*startup, *_shed_at_start(life)})
    annotations = dict(_parsed(settled["annotations"]) or {})
    if is_control_plane(labels, taints):
        annotations["karpenter.sh/do-not-disrupt"] = "true"
    return NodeRecord(
        first["node"],
        capacity,
        allocatable,
        start=first["born"],
        end=life[-1]["end"] if life[-1]["end"] < OPEN else None,
        price_per_hour=_price(life, window),
        group=settled["node_group"],
        instance_type=settled["instance_type"],
        zone=settled["zone"],
        capacity_type=settled["capacity_type"],
        labels=labels,
        annotations=annotations,
        taints=taints,
        ready_at=_ready_at(life),
        broken=not settled["ready"],
        cordoned=all(row["cordoned"] for row in life),
        last_pod_event=first["last_pod_end"],
    )


def in_pools(
    nodes: RealNodes, pools: Sequence[NodePool], assumptions: Assumptions
) -> list[NodeRecord]:
    """Where no node names its group, each joins the first NodePool that could have launched it."""
    if not pools or not nodes.records:
        return nodes.records
    records = nodes.records
    if not nodes.groups_known:
        ranked = sorted(pools, key=lambda pool: (pool.weight, pool.name), reverse=True)
        records = [
            replace(node, group=next((p.name for p in ranked if _admits(p, node)), node.group))
            for node in records
        ]
        assumptions.note(
            "No node names its NodePool, so each is taken to belong to the first that allows it. "
            f"To be sure, start kube-state-metrics with {NODE_LABELS_FLAG}."
        )
    names = {pool.name for pool in pools}
    if others := [node for node in records if node.group not in names]:
        say = assumptions.warn if len(others) == len(records) else assumptions.note
        say(
            f"No NodePool manages {plural(len(others), 'node')} of "
            f"{listed(sorted({str(node.group) for node in others}))}, so they come and go as they "
            "really did. They take pods, and count in the cost."
        )
    return records


def _admits(pool: NodePool, node: NodeRecord) -> bool:
    """Judged by what is known of the node."""
    implied = {
        INSTANCE_TYPE: node.instance_type,
        ZONE_LABEL: node.zone,
        CAPACITY_TYPE: node.capacity_type,
    }
    labels = spelled_labels(implied | dict(node.labels))
    parts = [
        {"key": rule.key, "operator": rule.operator, "values": rule.values}
        for rule in pool.requirements
        if spelled(rule.key) in labels and rule.operator in ("In", "NotIn", "Gt", "Lt")
    ]
    return matches({"matchExpressions": parts}, labels) and set(node.taints) <= set(pool.taints)
