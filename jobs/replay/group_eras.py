"""What a node group launched over time, from its nodes, its imported template and the prices."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hindsight.analysis.capacity.allocatable import DEFAULT_MAX_PODS
from hindsight.analysis.capacity.differences import SAME_MEMORY
from hindsight.analysis.capacity.inferred_groups import advertised_memory
from hindsight.analysis.capacity.instance_types import provider_of
from hindsight.analysis.capacity.selectors import Labels, spelled
from hindsight.analysis.capacity.taints import lasting_taints
from hindsight.analysis.replay.cluster_autoscaler.groups import Era, Machine, lasting_labels
from hindsight.analysis.replay.model import (
    Inputs,
    InstanceType,
    NodeRecord,
    Resources,
    listed_price,
)
from hindsight.analysis.units import MINUTE_US

Row = Mapping[str, Any]
Zones = Sequence[str | None]

# A node is asked for this long, at most, before it is first seen.
_PROVISION_TIME = 15 * MINUTE_US
# A template within this share of a machine's size describes that machine.
_SAME_SIZE = 0.3
# The labels that a cloud puts into a template without being told.
_CLOUD_LABELS = re.compile(
    r"kubernetes_io_|eks_amazonaws_com_|cloud_google_com_|azure_com_|agentpool"
)


class Eras:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._types = {kind.name.lower(): kind for kind in inputs.instance_types}
        self._paid = {node.instance_type: node.price_per_hour for node in inputs.nodes}

    def kind(self, name: str | None) -> InstanceType | None:
        return self._types.get((name or "").lower())

    def of(
        self, nodes: Sequence[NodeRecord], row: Row, zones: Zones, capacity_type: str | None
    ) -> tuple[Era, ...]:
        """Each node shows what its group launched at its birth, and the import what it does since.

        There are none if nothing tells the size of its machines.
        """
        nodes, start = sorted(nodes, key=lambda node: node.start), self._inputs.start
        machines: list[tuple[int, Machine]] = []
        born = start - 1
        for node in nodes:
            machine = self._as_launched(node)
            if node.start <= start:
                machines = [(start, machine)]
            elif not machines or machines[-1][1] != machine:
                machines.append((max(born + 1, node.start - _PROVISION_TIME), machine))
            born = max(born, node.start)
        still_runs = bool(nodes) and (nodes[-1].end or self._inputs.end) >= self._inputs.end
        latest = self._as_imported(row, machines[-1][1] if machines else None, still_runs)
        if latest is None:
            return ()
        if not machines or latest != machines[-1][1]:
            machines = [(since, m) for since, m in machines if since <= born and born > start]
            machines.append((born + 1 if machines else start, latest))
        return tuple(
            Era(
                since,
                machine,
                self._cloud(machine, row if machine.instance_type == latest.instance_type else {}),
                {zone: self._price(machine, nodes, zone, capacity_type) for zone in zones},
            )
            for since, machine in machines
        )

    def _as_launched(self, node: NodeRecord) -> Machine:
        sized = self.kind(node.instance_type) or node
        labels = lasting_labels(node.labels)
        if node.instance_type and not provider_of(node.instance_type):  # Its name tells nothing.
            labels |= {key: value for key, value in node.labels.items() if key.endswith("arch")}
        allocatable = node.allocatable
        # Machines of one type differ a little in memory, which must not look like a change.
        if abs(allocatable.memory_bytes / max(sized.allocatable.memory_bytes, 1) - 1) < SAME_MEMORY:
            allocatable = allocatable._replace(memory_bytes=sized.allocatable.memory_bytes)
        return Machine(node.instance_type, node.capacity, allocatable, labels, node.taints)

    def _as_imported(self, row: Row, seen: Machine | None, still_runs: bool) -> Machine | None:
        machine = self._sized(row, seen)
        if machine is None:
            return None
        labels = {**(seen.labels if seen else {}), **lasting_labels(template_labels(row) or {})}
        taints = seen.taints if seen else ()
        if row.get("taints") is not None:
            # While the newest node runs, a taint that the template lacks is a missing tag.
            taints = tuple(
                sorted({*lasting_taints(json.loads(row["taints"])), *taints * still_runs})
            )
        return replace(machine, labels=labels, taints=taints)

    def _sized(self, row: Row, seen: Machine | None) -> Machine | None:
        name, given = row.get("instance_type"), _given_size(row)
        kind = self.kind(name)
        if kind and not (seen and seen.instance_type == kind.name):
            return Machine(kind.name, kind.capacity, kind.allocatable)
        if seen and (kind or not given or _same_size(given, seen.capacity)):
            return seen
        if not given:
            return None
        fitting = [
            each
            for each in self._types.values()
            if not name and given[:2] in (each.capacity[:2], each.allocatable[:2])
        ]
        if len(fitting) == 1:
            return Machine(fitting[0].name, fitting[0].capacity, fitting[0].allocatable)
        return Machine(name, given, given)

    def _cloud(self, machine: Machine, row: Row) -> Machine:
        """Only Google's template knows what the kubelet reserves."""
        kind = self.kind(machine.instance_type)
        sold = (kind or machine).capacity._replace(pods=DEFAULT_MAX_PODS)
        if provider_of(machine.instance_type) in ("aws", "azure"):
            memory = advertised_memory(sold.millicores / 1000, sold.memory_bytes)
            sold = sold._replace(memory_bytes=memory)
        offered = machine.allocatable if provider_of(machine.instance_type) == "gcp" else sold
        allocatable = Resources(
            round(row["cpu_cores"] * 1000) if row.get("cpu_cores") else offered.millicores,
            row.get("memory_bytes") or offered.memory_bytes,
            offered.milligpus if row.get("gpus") is None else round(row["gpus"] * 1000),
            row.get("max_pods") or offered.pods,
        )
        labels, taints = template_labels(row), row.get("taints")
        return Machine(
            machine.instance_type,
            sold,
            allocatable,
            machine.labels if labels is None else _clouds_own(machine.labels) | labels,
            machine.taints if taints is None else lasting_taints(json.loads(taints)),
        )

    def _price(
        self, machine: Machine, nodes: Sequence[NodeRecord], zone: str | None, bought_as: str | None
    ) -> float | None:
        offer = NodeRecord(
            "", machine.capacity, machine.allocatable, 0, zone=zone, capacity_type=bought_as
        )
        listed = listed_price(self.kind(machine.instance_type), offer)
        paid = (
            n.price_per_hour for n in reversed(nodes) if n.instance_type == machine.instance_type
        )
        return next(paid, self._paid.get(machine.instance_type)) if listed is None else listed


def template_labels(row: Row) -> dict[str, str] | None:
    if row.get("labels") is None:
        return None
    return {key: str(value) for key, value in json.loads(row["labels"]).items()}


def _clouds_own(labels: Labels) -> dict[str, str]:
    return {key: value for key, value in labels.items() if _CLOUD_LABELS.search(spelled(key))}


def _given_size(row: Row) -> Resources | None:
    if not (row.get("cpu_cores") and row.get("memory_bytes")):
        return None
    cores, gpus = round(row["cpu_cores"] * 1000), round((row.get("gpus") or 0) * 1000)
    return Resources(cores, row["memory_bytes"], gpus, row.get("max_pods") or DEFAULT_MAX_PODS)


def _same_size(given: Resources, capacity: Resources) -> bool:
    pairs = zip(given[:2], capacity[:2], strict=True)
    return all(abs(ours - theirs) <= _SAME_SIZE * theirs for ours, theirs in pairs)
