"""Where pods may go: which nodes they accept, and which pods they will not share a node with."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from hindsight.analysis.capacity.cluster_history import Flags, Ints, NodeSpec, PodSpec
from hindsight.analysis.capacity.instance_types import architecture_of
from hindsight.analysis.capacity.selectors import (
    NODE_NAME,
    Labels,
    Selector,
    SelectorIndex,
    matches,
    requirements,
    spelled,
)
from hindsight.analysis.capacity.taints import Taint, tolerated

Key = TypeVar("Key", bound=Hashable)

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def numbered(keys: Iterable[Key]) -> tuple[Ints, list[Key]]:
    """A number for each key, counting up as new ones appear, and the distinct keys."""
    numbers: dict[Key, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int), list(numbers)


def _required(pod: PodSpec, affinity: str) -> object:
    return ((pod.constraints.get("affinity") or {}).get(affinity) or {}).get(REQUIRED)


def node_terms(pod: PodSpec) -> list[Selector]:
    """A node must match one of these, if there are any."""
    labels, required = pod.constraints.get("nodeSelector"), _required(pod, "nodeAffinity")
    terms = required.get("nodeSelectorTerms") if isinstance(required, dict) else None
    if not (pod.movable and (labels or terms)):
        return []
    return [{**term, "matchLabels": labels} for term in terms or [{}]]


def accepts(terms: Sequence[Selector], labels: Labels) -> bool:
    return not terms or any(matches(term, labels) for term in terms)


def node_architecture(node: NodeSpec) -> str | None:
    return node.label("kubernetes.io/arch") or architecture_of(node.instance_type)


@dataclass(frozen=True)
class NodeClass:
    """Nodes that no pod can tell apart."""

    group: str
    platform: tuple[str | None, str | None]
    taints: tuple[Taint, ...]
    selected_by: tuple[bool, ...]  # For each of the pods' distinct ways of choosing nodes.


class Placement:
    """Sorts nodes and pods into classes that the scheduler's filters treat alike."""

    def __init__(self, nodes: Sequence[NodeSpec], pods: Sequence[PodSpec]) -> None:
        self._pods = pods
        self.choice, texts = numbered(json.dumps(node_terms(pod), sort_keys=True) for pod in pods)
        choices = [json.loads(text) for text in texts]
        keys = {key for terms in choices for term in terms for key, _, _ in requirements(term)}
        used = sorted(key if key == NODE_NAME else spelled(key) for key in keys)
        views, seen = numbered(
            tuple((key, node.selectable[key]) for key in used if key in node.selectable)
            for node in nodes
        )
        selected = [tuple(accepts(terms, dict(view)) for terms in choices) for view in seen]
        self.node_class, self.classes = numbered(
            NodeClass(
                node.group,
                (node.label("kubernetes.io/os"), node_architecture(node)),
                node.taints or (),
                selected[view],
            )
            for node, view in zip(nodes, views, strict=True)
        )
        self.clash_class, self.clashes = _clashes(pods)

    def destinations(self, spec: Ints, home: Ints) -> tuple[Ints, Flags]:
        """For pods that ran on nodes of class `home`: a row for each, of the classes it may go to.

        A pod may always go to a node like its own, whatever could not be seen of it.
        """
        manner, manners = numbered(
            (int(choice), json.dumps(pod.tolerations))
            for pod, choice in zip(self._pods, self.choice, strict=True)
        )
        pairs, row = np.unique(manner[spec] * len(self.classes) + home, return_inverse=True)
        allowed = np.empty((len(pairs), len(self.classes)), bool)
        setting, settings = numbered((kind.platform, kind.taints) for kind in self.classes)
        selected = np.array([kind.selected_by for kind in self.classes], bool)
        for index, pair in enumerate(pairs):
            number, own = divmod(int(pair), len(self.classes))
            (choice, text), origin = manners[number], self.classes[own]
            tolerations = json.loads(text) or ()
            suits = [
                all(
                    a == b or None in (a, b) for a, b in zip(platform, origin.platform, strict=True)
                )
                and tolerated(set(taints) - set(origin.taints), tolerations)
                for platform, taints in settings
            ]
            allowed[index] = np.array(suits)[setting] & selected[:, choice]
            allowed[index, own] = True
        return row, allowed


def _avoided(pod: PodSpec) -> Iterator[tuple[str | None, str]]:
    """The namespace and selector of pods that it avoids. Any topology keeps them off its host."""
    terms = _required(pod, "podAntiAffinity")
    for term in terms if isinstance(terms, list) else ():
        if (selector := term.get("labelSelector")) is None:
            continue
        # Namespace labels are not consulted: avoiding too many pods keeps a packing feasible.
        anywhere = term.get("namespaceSelector") is not None
        for namespace in [None] if anywhere else term.get("namespaces") or [pod.namespace]:
            yield namespace, json.dumps(selector, sort_keys=True)


def port_name(port: object) -> str:
    if isinstance(port, Mapping):
        return f"{port.get('hostPort')}/{port.get('protocol') or 'TCP'}"
    return str(port) if "/" in str(port) else f"{port}/TCP"


def _clashes(pods: Sequence[PodSpec]) -> tuple[Ints, Flags]:
    """Each spec's class, and which classes may not share a node. Class 0 clashes with none."""
    avoided = [list(_avoided(pod)) if pod.movable else [] for pod in pods]
    terms = {term: n for n, term in enumerate(dict.fromkeys(t for own in avoided for t in own))}
    index = SelectorIndex((n, space, json.loads(text)) for (space, text), n in terms.items())
    none: frozenset[object] = frozenset()
    traits = [(none, none)]
    for pod, own in zip(pods, avoided, strict=True):
        ports = set(map(port_name, pod.constraints.get("hostPorts") or ()))
        shuns = frozenset(terms[term] for term in own)
        # A pod whose labels are unknown is taken to avoid its own replicas, as is usual.
        bears = index.matching(pod.namespace, pod.labels) if pod.labels else shuns
        traits.append((shuns | ports, bears | ports) if pod.movable else (none, none))
    classes, distinct = numbered(traits)
    bearers = defaultdict(list)
    for number, (_, borne) in enumerate(distinct):
        for trait in borne:
            bearers[trait].append(number)
    clashes = np.zeros((len(distinct), len(distinct)), bool)
    for number, (shunned, _) in enumerate(distinct):
        for trait in shunned:
            clashes[number, bearers[trait]] = clashes[bearers[trait], number] = True
    return classes[1:], clashes


def unseen_constraints(pods: Sequence[PodSpec], nodes: Sequence[NodeSpec]) -> list[str]:
    """What may keep these pods from packing as tightly as we make out."""
    movable = [pod for pod in pods if pod.movable]
    checks = {
        "affinity, spread, host ports and volumes of pods known only from metrics": any(
            not pod.fully_seen for pod in movable
        ),
        "topology spread": any(pod.constraints.get("topologySpreadConstraints") for pod in movable),
        "affinity between pods": any(_required(pod, "podAffinity") for pod in movable),
        "anti-affinity beyond one host": any(
            term.get("topologyKey") != "kubernetes.io/hostname"
            for pod in movable
            if isinstance(terms := _required(pod, "podAntiAffinity"), list)
            for term in terms
        ),
        "zones and attachment limits of volumes": any(p.constraints.get("claims") for p in movable),
        "pod slots (taken as 110)": any(not node.slots_known for node in nodes),
    }
    return [name for name, applies in checks.items() if applies]
