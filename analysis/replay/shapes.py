"""Pod shapes, with their constraints read once.

Every rule between pods comes down to a tally: a count, on each node, of the pods that a selector
matches, that carry a term, that hold a host port or that have one owner.
"""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from hindsight.analysis.capacity.cluster_history import PodSpec
from hindsight.analysis.capacity.drain_rules import Hold, Rule, karpenter_hold
from hindsight.analysis.capacity.placement import REQUIRED, node_terms, port_name
from hindsight.analysis.capacity.selectors import (
    Selector,
    SelectorIndex,
    matches,
    spelled,
    spelled_labels,
)
from hindsight.analysis.replay.labels import HOSTNAME
from hindsight.analysis.replay.layout import COST_UNIT
from hindsight.analysis.replay.model import Inputs, PodShape, Resources

_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_REPLICA_SETS = ("ReplicaSet", "ReplicationController")
_DELETION_COST = spelled("controller.kubernetes.io/pod-deletion-cost")
_MILLICORE_RANKS, _MEMORY_RANKS = 1 << 18, 1 << 15
_SYSTEM_PRIORITIES = {
    "system-cluster-critical": 2_000_000_000,
    "system-node-critical": 2_000_001_000,
}


class Manner(NamedTuple):
    """A way of choosing nodes, whatever pods are on them."""

    terms: list[Selector]  # A node must match one, if there are any.
    preferred: list[Mapping[str, Any]]
    tolerations: list[Mapping[str, Any]]
    zone: str | None


class Term(NamedTuple):
    key: str
    tally: int
    weight: int = 0  # 0 if it is required.


class Spread(NamedTuple):
    key: str
    tally: int
    max_skew: int
    hard: bool = False
    min_domains: int = 0
    honors_affinity: bool = True
    honors_taints: bool = False


@dataclass(eq=False, slots=True)
class Shape:
    number: int
    source: PodShape
    labels: Mapping[str, str]
    manner: int
    daemon: bool
    priority: int
    cost: int  # Of evicting it, in `COST_UNIT`s.
    hold: Hold
    held_for: int  # The age until which `hold` keeps it from being evicted.
    size_rank: int = 0  # The largest come first.
    tallies: set[int] = field(default_factory=set)  # Those that count it.
    ports: frozenset[str] = frozenset()
    affinity: list[Term] = field(default_factory=list)
    anti_affinity: list[Term] = field(default_factory=list)
    spreads: list[Spread] = field(default_factory=list)
    # Where it may not go: beside its own host ports, or pods whose anti-affinity matches it.
    barred: list[Term] = field(default_factory=list)
    weighed: list[Term] = field(default_factory=list)  # By the affinities of other pods.
    companions: int = -1  # The tally of pods that match all of its required affinities.
    siblings: int = -1  # The tally by which the scheduler spreads it by default.
    template: "Shape" = field(init=False, repr=False)  # That of `Inputs`, if this is a resized one.

    @property
    def interchangeable(self) -> bool:
        return self.source.controller in _REPLICA_SETS

    @property
    def name(self) -> str:
        return self.source.workload.title


class ShapeBook:
    def __init__(self, inputs: Inputs) -> None:
        self.manners: list[Manner] = []
        self._manner_numbers: dict[str, int] = {}
        self._tallies: dict[Hashable, int] = {}
        self._selectors: list[tuple[int, str | None, Selector]] = []
        self._namespaces = {
            name: spelled_labels(
                {"kubernetes.io/metadata.name": name, **inputs.namespace_labels.get(name, {})}
            )
            for name in {shape.workload.namespace for shape in inputs.shapes}
        }
        daemons = {daemon_set.shape for daemon_set in inputs.daemon_sets}
        self.shapes = [self._read(n, shape, n in daemons) for n, shape in enumerate(inputs.shapes)]
        for shape in self.shapes:
            shape.template, shape.size_rank = shape, _size_rank(shape)
        self._relate()
        self._resized: dict[tuple[int, int, int], Shape] = {}
        self.on_resized: list[Callable[[Shape], None]] = []  # Told of each shape that is added.

    def resized(self, template: Shape, millicores: int, memory_bytes: int) -> Shape:
        """The same in all but its requests. Each size of a template is added once."""
        requests, key = template.source.requests, (template.number, millicores, memory_bytes)
        if requests[:2] == key[1:]:
            return template
        if key not in self._resized:
            shape = self._resized[key] = copy(template)
            requests = Resources(millicores, memory_bytes, *requests[2:])
            shape.number, shape.source = len(self.shapes), replace(shape.source, requests=requests)
            shape.size_rank = _size_rank(shape)
            self.shapes.append(shape)
            for listener in self.on_resized:
                listener(shape)
        return self._resized[key]

    @property
    def tally_count(self) -> int:
        return len(self._tallies)

    def _tally(self, *name: Hashable) -> int:
        return self._tallies.setdefault(name, len(self._tallies))

    def _read(self, number: int, source: PodShape, daemon: bool) -> Shape:
        workload, constraints = source.workload, source.constraints
        labels, annotations = spelled_labels(source.labels), spelled_labels(source.annotations)
        spec = PodSpec(
            *workload[::2], None, labels, annotations, source.tolerations, constraints, True
        )
        priority = constraints.get("priority")
        if priority is None:
            priority = _SYSTEM_PRIORITIES.get(constraints.get("priorityClassName", ""), 0)
        hold = karpenter_hold(spec, 0 if daemon else len(source.pdbs))
        shape = Shape(
            number,
            source,
            labels,
            self._manner(spec, source.zone),
            daemon,
            int(priority),
            _eviction_cost(annotations.get(_DELETION_COST), int(priority)),
            hold,
            0 if hold.rule == Rule.NOTHING_VISIBLE else hold.until_age,
        )
        self._read_topology(shape)
        if not shape.spreads and (shape.interchangeable or source.controller == "StatefulSet"):
            shape.siblings = self._tally("owner", workload, labels.get("pod_template_hash"))
            shape.tallies.add(shape.siblings)
        return shape

    def _manner(self, spec: PodSpec, zone: str | None) -> int:
        affinity = (spec.constraints.get("affinity") or {}).get("nodeAffinity") or {}
        preferred = sorted(affinity.get(_PREFERRED) or (), key=lambda term: -term.get("weight", 1))
        manner = Manner(node_terms(spec), preferred, list(spec.tolerations or ()), zone)
        text = json.dumps(manner, sort_keys=True) if any(manner) else ""
        if text not in self._manner_numbers:
            self._manner_numbers[text] = len(self.manners)
            self.manners.append(manner)
        return self._manner_numbers[text]

    def _read_topology(self, shape: Shape) -> None:
        constraints = shape.source.constraints
        shape.ports = frozenset(map(port_name, constraints.get("hostPorts") or ()))
        for port in sorted(shape.ports):
            shape.tallies.add(self._tally("port", port))
            shape.barred.append(Term(spelled(HOSTNAME), self._tally("port", port)))
        affinity = constraints.get("affinity") or {}
        shape.affinity = self._terms(shape, affinity.get("podAffinity") or {})
        shape.anti_affinity = self._terms(shape, affinity.get("podAntiAffinity") or {})
        shape.spreads = [
            Spread(
                spelled(rule.get("topologyKey") or ""),
                self._selected(shape, rule),
                int(rule.get("maxSkew") or 1),
                rule.get("whenUnsatisfiable") != "ScheduleAnyway",
                int(rule.get("minDomains") or 0),
                rule.get("nodeAffinityPolicy") != "Ignore",
                rule.get("nodeTaintsPolicy") == "Honor",
            )
            for rule in constraints.get("topologySpreadConstraints") or ()
        ]

    def _terms(self, shape: Shape, affinity: Mapping[str, Any]) -> list[Term]:
        weighted = [(term, 0) for term in affinity.get(REQUIRED) or ()] + [
            (entry.get("podAffinityTerm") or {}, int(entry.get("weight") or 1))
            for entry in affinity.get(_PREFERRED) or ()
        ]
        return [
            Term(spelled(term.get("topologyKey") or ""), self._selected(shape, term), weight)
            for term, weight in weighted
        ]

    def _selected(self, shape: Shape, term: Mapping[str, Any]) -> int:
        """The tally of the pods that an affinity term or a spread constraint selects."""
        if term.get("labelSelector") is None:
            return self._tally("nothing")
        selector = dict(term["labelSelector"])
        selector["matchExpressions"] = list(selector.get("matchExpressions") or ()) + [
            {"key": key, "operator": operator, "values": [shape.labels[spelled(key)]]}
            for listed, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
            for key in term.get(listed) or ()
            if spelled(key) in shape.labels
        ]
        namespaces = set(term.get("namespaces") or ())
        if (wanted := term.get("namespaceSelector")) is not None:
            namespaces |= {name for name, has in self._namespaces.items() if matches(wanted, has)}
        elif not namespaces:
            namespaces = {shape.source.workload.namespace}
        name = ("selector", frozenset(namespaces), json.dumps(selector, sort_keys=True))
        if name not in self._tallies:
            self._selectors += [(self._tally(*name), place, selector) for place in namespaces]
        return self._tally(*name)

    def _relate(self) -> None:
        """Tell each shape which selectors match it, and so whose terms bear on it."""
        index = SelectorIndex(self._selectors)
        matched: dict[int, list[Shape]] = defaultdict(list)
        for shape in self.shapes if self._selectors else ():
            for tally in index.matching(shape.source.workload.namespace, shape.labels):
                shape.tallies.add(tally)
                matched[tally].append(shape)
        for shape in self.shapes:
            for sign, terms in ((1, shape.affinity), (-1, shape.anti_affinity)):
                for term in terms:
                    self._carry(shape, term, sign, matched[term.tally])
            if needed := frozenset(term.tally for term in shape.affinity if not term.weight):
                shape.companions = self._tally("all", needed)
                for other in matched[min(needed)]:
                    if needed <= other.tallies:
                        other.tallies.add(shape.companions)

    def _carry(self, shape: Shape, term: Term, sign: int, matched: Sequence[Shape]) -> None:
        known = ("carrier", term, sign) in self._tallies
        carriers = self._tally("carrier", term, sign)
        shape.tallies.add(carriers)
        for other in () if known else matched:
            if sign < 0 and not term.weight:
                other.barred.append(Term(term.key, carriers))
            else:  # A required affinity draws the pods that it matches with a weight of 1.
                other.weighed.append(Term(term.key, carriers, sign * (term.weight or 1)))


def _size_rank(shape: Shape) -> int:
    """By CPU, then by memory to within 0.07%, so that any size has a rank that fits in 33 bits."""
    if shape.daemon:
        return _MILLICORE_RANKS * _MEMORY_RANKS - 1
    millicores, memory_bytes = shape.source.requests[:2]
    memory = min(int(1024 * math.log2(1 + memory_bytes / 4096)), _MEMORY_RANKS - 1)
    size = min(millicores, _MILLICORE_RANKS - 2) * _MEMORY_RANKS + memory
    return _MILLICORE_RANKS * _MEMORY_RANKS - 2 - size


def _eviction_cost(deletion_cost: str | None, priority: int) -> int:
    """Karpenter's 1 + deletion cost / 2^27 + priority / 2^25, kept between -10 and 10."""
    cost = COST_UNIT + 4 * priority
    with suppress(ValueError, OverflowError):
        cost += round(float(deletion_cost or 0))
    return max(-10 * COST_UNIT, min(cost, 10 * COST_UNIT))
