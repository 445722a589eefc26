"""What an instance type leaves for pods, from the best source there is."""

from dataclasses import dataclass

import numpy as np

from hindsight.analysis.capacity.allocatable import DEFAULT_MAX_PODS, estimate_allocatable
from hindsight.analysis.capacity.cluster_history import GPU, Ints, Nodes
from hindsight.analysis.capacity.instance_types import Offering, provider_of


@dataclass(frozen=True)
class Size:
    allocatable: Ints
    source: str


class Sizes:
    def __init__(self, nodes: Nodes) -> None:
        self._observed: dict[str, Ints] = {}
        for row in np.flatnonzero(nodes.sized).tolist():
            if name := (nodes.specs[row].instance_type or "").lower():
                own, before = nodes.allocatable[row], self._observed.get(name)
                least = own.copy() if before is None else np.minimum(own, before)
                # GPUs appear only once their driver has started.
                least[GPU] = own[GPU] if before is None else max(own[GPU], before[GPU])
                self._observed[name] = least

    def of(self, offering: Offering) -> Size | None:
        """As imported, else as observed, else by the provider's formula."""
        observed = self._observed.get(offering.instance_type.lower())
        provider, gpus = provider_of(offering.instance_type), round((offering.gpus or 0) * 1000)
        if observed is not None:
            size = Size(observed, "observed")
        elif provider:
            guess = estimate_allocatable(provider, offering)
            size = Size(
                np.array([guess.millicores, guess.memory_bytes, gpus, guess.pods]), "formula"
            )
        else:
            size = None
        if offering.cpu_allocatable_cores is None or offering.memory_allocatable_bytes is None:
            return size
        *_, known_gpus, pods = size.allocatable if size else (gpus, DEFAULT_MAX_PODS)
        given = [round(offering.cpu_allocatable_cores * 1000), offering.memory_allocatable_bytes]
        return Size(np.array([*given, gpus or known_gpus, offering.max_pods or pods]), "imported")
