"""Name a group for nodes that carry no label for one."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from hindsight.analysis.capacity.taints import Taint
from hindsight.analysis.units import GIB

# Machines of one type report memory that differs by firmware and kernel.
_SAME_MEMORY = 0.02
_USUAL_GIB_PER_CORE = (0.5, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_LEAST_SHARE_REPORTED = 0.92


@dataclass(frozen=True)
class NodeShape:
    instance_type: str | None
    cores: float | None
    memory_bytes: int | None
    gpus: float
    taints: tuple[Taint, ...]


def advertised_memory(cores: float, memory_bytes: int) -> int:
    """The size that a machine was probably sold as: 15.3 GiB of capacity gives 16 GiB."""
    for ratio in _USUAL_GIB_PER_CORE:
        if _LEAST_SHARE_REPORTED <= memory_bytes / max(cores * ratio * GIB, 1) <= 1:
            return round(cores * ratio * GIB)
    return math.ceil(memory_bytes / GIB) * GIB


def group_names(shapes: Iterable[NodeShape]) -> dict[NodeShape, str]:
    """Names such as `inferred-4cpu-16gi` and `inferred-m5.xlarge-dedicated=batch`."""
    names: dict[NodeShape, str] = {}
    largest: dict[float, int] = {}
    for shape in sorted(set(shapes), key=lambda shape: -(shape.memory_bytes or 0)):
        if shape.instance_type or not (shape.cores and shape.memory_bytes):
            size = shape.instance_type or "unknown-size"
        else:
            if not 0 < largest.get(shape.cores, 0) * (1 - _SAME_MEMORY) <= shape.memory_bytes:
                largest[shape.cores] = shape.memory_bytes
            gib = advertised_memory(shape.cores, largest[shape.cores]) / GIB
            size = f"{shape.cores:g}cpu-{gib:g}gi" + (f"-{shape.gpus:g}gpu" if shape.gpus else "")
        names[shape] = "-".join(["inferred", size, *map(_taint_name, shape.taints)])
    return names


def _taint_name(taint: Taint) -> str:
    key = re.sub(r"^node-role\.kubernetes\.io/", "", taint.key)
    effect = "" if taint.effect == "NoSchedule" else f":{taint.effect}"
    return key + (f"={taint.value}" if taint.value else "") + effect
