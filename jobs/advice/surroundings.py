"""What binds and prices a workload: LimitRanges, HPAs, VPAs, nodes and rates."""

import logging
import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from hindsight.analysis.advice.model import Allowed, HpaTarget
from hindsight.analysis.units import GIB, HOURS_A_MONTH, parse_quantity, to_micros
from hindsight.analysis.workload import Workload
from hindsight.jobs.advice.usage import RECENT_US
from hindsight.jobs.console import log
from hindsight.jobs.recommend.fit import node_room
from hindsight.jobs.recommend.hpas import Hpa, read_hpas
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.node_facts import prepare_nodes
from hindsight.jobs.waste.price_settings import PriceSettings
from hindsight.jobs.waste.pricing import price_parameters


class Rates(NamedTuple):
    cpu: float  # For a core and hour.
    memory: float  # For a GiB and hour.
    currency: str

    def per_month(self, cores: float | None, memory_bytes: float | None) -> float | None:
        if cores is None and memory_bytes is None:
            return None
        hourly = (cores or 0) * self.cpu + (memory_bytes or 0) / GIB * self.memory
        return round(hourly * HOURS_A_MONTH, 4)


@dataclass(frozen=True)
class Surroundings:
    container_ranges: dict[str, Allowed]
    pod_ranges: dict[str, Allowed]
    hpa: Hpa | None
    vpa: str | None  # The name of a VPA that sets its requests.
    rooms: list[dict[str, int]]
    rates: Rates | None

    @property
    def hpa_targets(self) -> list[HpaTarget]:
        if not (hpa := self.hpa):
            return []
        if not hpa.targets and not hpa.other_metrics:
            return [HpaTarget("cpu", None)]  # Its metrics are unknown, and CPU is the default.
        keda = is_keda(hpa.name)
        return [
            HpaTarget(target.resource, None if keda else round(target.percent), target.container)
            for target in hpa.targets
        ]


def is_keda(hpa: str) -> bool:
    """KEDA writes such an HPA from its ScaledObject, and would undo a change to it."""
    return hpa.startswith("keda-hpa-")


def read_surroundings(
    run: Run, prices: PriceSettings, workloads: Collection[Workload]
) -> dict[Workload, Surroundings]:
    warehouse, start_us, end_us = run.warehouse, *map(to_micros, (run.window.start, run.window.end))
    ranges = _limit_ranges(warehouse, end_us)
    hpas = read_hpas(warehouse, start_us, end_us, workloads)
    vpas = {row[:2]: row[2] for row in warehouse.execute("advice/active_vpas").fetchall()}
    rooms = node_room(warehouse, start_us, end_us)
    rates = _rates(run, prices, end_us - RECENT_US)
    return {
        workload: Surroundings(
            ranges[workload.namespace, "Container"],
            ranges[workload.namespace, "Pod"],
            hpas.get(workload),
            vpas.get((workload.namespace, workload.name)),
            [{"cpu": cpu, "memory": memory} for cpu, memory in rooms[workload]],
            rates.get(workload, rates.get((None, None, None))),
        )
        for workload in workloads
    }


def _limit_ranges(warehouse: Warehouse, end_us: int) -> dict[tuple[str, str], dict[str, Allowed]]:
    """By namespace and type, and resource. A pod must pass every rule, so the tightest holds."""
    rules: dict[tuple[str, str, str], list[dict[str, Any]]] = defaultdict(list)
    for row in warehouse.rows("advice/limit_ranges", end_us=end_us):
        rules[row["namespace"], row["type"], row["resource"]].append(row)
    ranges: dict[tuple[str, str], dict[str, Allowed]] = defaultdict(dict)
    for (namespace, kind, resource), rows in rules.items():
        scale = 1000 if resource == "cpu" else 1
        minimum, maximum, default, ratio = (
            [amount for row in rows if (amount := parse_quantity(row[name] or 0)) > 0]
            for name in ("minimum", "maximum", "default_limit", "ratio")
        )
        ranges[namespace, kind][resource] = Allowed(
            math.ceil(max(minimum, default=0) * scale),
            math.floor(min(maximum, default=0) * scale) or None,
            float(min(ratio, default=0)) or None,
            math.floor(min(default, default=0) * scale) or None,
        )
    return ranges


def _rates(run: Run, prices: PriceSettings, start_us: int) -> dict[tuple[Any, ...], Rates | None]:
    def unsaid(_: logging.LogRecord) -> bool:
        return False

    log.addFilter(unsaid)  # How far prices can be trusted is for `waste` to say.
    try:
        prepare_nodes(run, prices)
    finally:
        log.removeFilter(unsaid)
    rows = run.warehouse.execute("advice/rates", start_us=start_us, **price_parameters(prices))
    return {row[:3]: None if None in row[3:] else Rates(*row[3:]) for row in rows.fetchall()}
