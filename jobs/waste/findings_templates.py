"""Findings about the gap between a group's cloud template and its real nodes."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from hindsight.analysis.capacity.allocatable import DEFAULT_MAX_PODS
from hindsight.analysis.capacity.cluster_history import (
    CPU,
    GPU,
    MEMORY,
    SLOTS,
    Ints,
    Nodes,
    NodeSpec,
    PodSpec,
)
from hindsight.analysis.capacity.inferred_groups import advertised_memory
from hindsight.analysis.capacity.instance_types import Provider, provider_of
from hindsight.analysis.capacity.placement import accepts, node_terms
from hindsight.analysis.capacity.price_book import PriceBook
from hindsight.analysis.capacity.selectors import NODE_NAME, requirements, spelled, spelled_labels
from hindsight.analysis.capacity.taints import Taint, lasting_taints, tolerated
from hindsight.analysis.capacity.templates import Gap, fixed_loads, template_tags
from hindsight.analysis.capacity.type_sizes import Sizes
from hindsight.analysis.units import MIB, plural
from hindsight.jobs.phrases import listed
from hindsight.jobs.warehouse.runs import Run
from hindsight.jobs.waste.audit_inputs import AuditInputs
from hindsight.jobs.waste.wording import RESOURCE_NAMES, amount_text

Finding = dict[str, Any]

_UNITS = ("millicores", "bytes", "gpus", "pods")
_GIVEN = ("cpu_cores", "memory_bytes", "gpus", "max_pods")
_SCALE = (1000, 1, 1000, 1)
# Labels that a cloud template has without being told.
_IMPLIED_LABELS = ("kubernetes_io_", "node_kubernetes_io_", "topology_", "beta_", "failure_domain_")
_FROM_ZERO = "This counts when the group is empty and cluster-autoscaler recalls none of its nodes."


@dataclass(frozen=True)
class _Template:
    gap: Gap
    given: list[bool]  # For each resource, whether `node_groups` gave the template's amount.
    provider: Provider | None
    node: NodeSpec | None  # One of the group's latest, unless it had none.
    labels: dict[str, str] | None
    taints: tuple[Taint, ...] | None

    def source(self, *resources: int) -> str:
        return "imported" if all(self.given[resource] for resource in resources) else "assumed"


class Templates:
    def __init__(self, run: Run, inputs: AuditInputs, book: PriceBook) -> None:
        self._run, self._inputs, self._book = run, inputs, book
        self._history, self._sizes = inputs.history, Sizes(inputs.history.nodes)
        self._loads = fixed_loads(inputs.history)

    def findings(self, group: str, rows: Ints) -> Iterator[Finding]:
        nodes = self._history.nodes
        rows = rows[nodes.sized[rows]]
        if (template := self._template(group, rows)) is None:
            return
        span = {
            "start_time": int(nodes.start[rows].min()) if len(rows) else self._history.start,
            "end_time": int(nodes.end[rows].max()) if len(rows) else self._history.end,
        }
        labels, taints = self._missing_labels(template, rows), _missing_taints(template)
        for finding in (
            *_amount_gaps(template),
            *_metadata_gaps(template, labels, taints),
            *_loads(template),
            *self._pods_in_gap(template, rows),
            *_tags(template, labels, taints),
        ):
            yield span | finding

    def _template(self, group: str, rows: Ints) -> _Template | None:
        """The template is set against the least that nodes of the group's type offered."""
        nodes, given = self._history.nodes, self._inputs.given.get(group, {})
        types = Counter(nodes.specs[row].instance_type for row in rows).most_common(1)
        name = given.get("instance_type") or (types[0][0] if types else None)
        quote = self._book.quote(name)
        own = (
            rows[[(nodes.specs[row].instance_type or name) == name for row in rows]]
            if types
            else rows
        )
        node = _typical_latest(nodes, rows)
        if len(own):
            real = nodes.allocatable[own].min(axis=0)
            real[GPU] = nodes.allocatable[own, GPU].max()
            smallest = nodes.specs[own[nodes.allocatable[own, MEMORY].argmin()]]
            cores, memory = smallest.cores, advertised_memory(smallest.cores, smallest.memory_bytes)
        elif quote and (size := self._sizes.of(quote.offering)):
            real = size.allocatable
        else:
            return None
        if quote:
            cores, memory = quote.offering.cpu_cores, quote.offering.memory_bytes
        provider = provider_of(name, node.provider_id if node else None)
        # Only Google's template subtracts what the kubelet reserves.
        assumed = real if provider == "gcp" else (cores * 1000, memory, real[GPU], DEFAULT_MAX_PODS)
        amounts = _offered(given, assumed)
        if len(own) and not any(nodes.specs[row].slots_known for row in own):
            real[SLOTS] = amounts[SLOTS]
        daemonsets, static = (load[nodes.node[rows]].max(axis=0, initial=0) for load in self._loads)
        labels, taints = (json.loads(given.get(part) or "null") for part in ("labels", "taints"))
        return _Template(
            Gap(amounts, real, daemonsets, static),
            [given.get(column) is not None for column in _GIVEN],
            provider,
            node,
            None if labels is None else spelled_labels(labels),
            None if taints is None else lasting_taints(taints),
        )

    def _missing_labels(self, template: _Template, rows: Ints) -> dict[str, str]:
        """Those that the group's pods select, and that the template is not known to have."""
        if template.node is None:
            return {}
        pods, placement = self._history.pods, self._inputs.placement
        specs = np.unique(
            pods.spec[np.isin(pods.node, self._history.nodes.node[rows], kind="table")]
        )
        _, examples = np.unique(placement.choice[specs], return_index=True)
        terms = (term for spec in specs[examples] for term in node_terms(pods.specs[spec]))
        keys = {key for term in terms for key, _, _ in requirements(term) if key != NODE_NAME}
        return {
            key: value
            for key in sorted(keys)
            if (value := template.node.label(key)) is not None
            and not spelled(key).startswith(_IMPLIED_LABELS)
            and (template.labels or {}).get(spelled(key)) != value
        }

    def _pods_in_gap(self, template: _Template, stretches: Ints) -> Iterator[Finding]:
        pods, gap = self._history.pods, template.gap
        rows = np.flatnonzero(
            (pods.requests > gap.real_room).any(axis=1) & pods.movable & pods.sized
        )
        # A pod that ran in the group has shown that some node of it will do.
        ran_there = np.isin(pods.node[rows], self._history.nodes.node[stretches])
        found, may_land = defaultdict(list), cache(partial(_may_land, template))
        for row in rows[gap.seems_to_hold(pods.requests[rows]) & ~ran_there].tolist():
            spec = pods.specs[pods.spec[row]]
            if may_land(spec, bool(pods.node[row] < 0)):
                resource = int((pods.requests[row] > gap.real_room).argmax())
                found[f"{spec.namespace}/{spec.workload}", resource].append(row)
        wanted = [row for own_rows in found.values() for row in own_rows]
        query = self._run.warehouse.rows("audit/pod_names", rows=wanted) if wanted else []
        names = {row["pod_row"]: row["pod"] for row in query}
        for (workload, resource), own_rows in sorted(found.items()):
            own = sorted({names[row] for row in own_rows})
            largest = int(pods.requests[own_rows, resource].max())
            waiting = len({names[row] for row in own_rows if pods.node[row] < 0})
            yield _pod_in_gap(template, workload, resource, own, largest, waiting) | {
                "start_time": int(pods.start[own_rows].min()),
                "end_time": int(pods.end[own_rows].max()),
            }


def _typical_latest(nodes: Nodes, rows: Ints) -> NodeSpec | None:
    """It has the commonest taints, so that no tag copies one odd node's to the whole group."""
    latest = [nodes.specs[row] for row in rows[nodes.end[rows] == nodes.end[rows].max(initial=0)]]
    counts = Counter(node.taints or () for node in latest)
    return min(
        latest, key=lambda node: (-counts[node.taints or ()], len(node.taints or ())), default=None
    )


def _offered(given: dict[str, Any], assumed: Iterable[float]) -> Ints:
    """The template's amounts: as imported, and otherwise as assumed."""
    columns = zip(_GIVEN, _SCALE, assumed, strict=True)
    return np.array(
        [
            round(default if given.get(column) is None else given[column] * scale)
            for column, scale, default in columns
        ]
    )


def _may_land(template: _Template, pod: PodSpec, waited: bool) -> bool:
    """Whether the group's taints and labels would let it in, as far as they are known."""
    node = template.node
    taints = (node.taints if node else template.taints) or ()
    labels = node.selectable if node and node.labels else template.labels
    tolerant = tolerated(taints, pod.tolerations or ()) or (waited and pod.tolerations is None)
    return tolerant and (labels is None or accepts(node_terms(pod), labels))


def _amounts(resource: int, template: int | None, observed: int) -> Finding:
    scale = 1000 if resource == GPU else 1
    return {
        "template_amount": None if template is None else int(template) / scale,
        "observed_amount": int(observed) / scale,
        "unit": _UNITS[resource],
    }


def _the(template: _Template, *resources: int) -> str:
    return "template" if template.source(*resources) == "imported" else "assumed template"


def _cure(template: _Template) -> str:
    if template.provider == "gcp":
        return "Correct kube_reserved, node_labels and node_taints in the group's kube-env."
    return "Set the tags of this group's template-tags finding."


def _amount_gaps(template: _Template) -> Iterator[Finding]:
    gap = template.gap
    real = "real nodes offer" if template.node else "a real node would offer about"
    for resource, name in enumerate(RESOURCE_NAMES):
        offered, found = int(gap.template[resource]), int(gap.real[resource])
        if abs(offered - found) < (MIB if resource == MEMORY else 1):
            continue
        effect = (
            "nodes may be added for pods that do not fit"
            if offered > found
            else ("pods that would fit may get no node")
        )
        yield _amounts(resource, offered, found) | {
            "finding": "template-gap",
            "subject": name,
            "template_source": template.source(resource),
            "explanation": (
                f"The {_the(template, resource)} offers {amount_text(resource, offered)}, but "
                f"{real} {amount_text(resource, found)}, so {effect}. {_FROM_ZERO}"
            ),
            "fix": _cure(template),
        }


def _missing_taints(template: _Template) -> list[Taint]:
    real = template.node.taints or () if template.node else ()
    return [taint for taint in real if taint not in (template.taints or ())]


def _metadata_gaps(
    template: _Template, labels: dict[str, str], taints: list[Taint]
) -> Iterator[Finding]:
    """Only where `node_groups` says what the template has."""
    gaps: list[tuple[str, str, str, str | None]] = []
    if template.labels is not None:
        effect = "pods that select it may get no node"
        gaps += [(key, f"lacks label {key}={value}", effect, None) for key, value in labels.items()]
    if template.taints is not None and template.node:
        effect = "nodes may be added for pods that do not tolerate it"
        gaps += [(taint.key, f"lacks taint {taint}", effect, None) for taint in taints]
        gaps += [
            (taint.key, f"has a stray taint {taint}", "pods may get no node", "Remove its tag.")
            for taint in template.taints
            if taint not in (template.node.taints or ())
        ]
    for subject, fault, effect, fix in gaps:
        yield {
            "finding": "template-gap",
            "subject": subject,
            "template_source": "imported",
            "explanation": f"Unlike real nodes, the template {fault}, so {effect}. {_FROM_ZERO}",
            "fix": fix or _cure(template),
        }


def _loads(template: _Template) -> Iterator[Finding]:
    gap = template.gap
    for resource in (CPU, MEMORY):
        if not (load := int((gap.daemonsets + gap.static)[resource])):
            continue
        yield _amounts(resource, None, load) | {
            "finding": "daemonset-load",
            "subject": RESOURCE_NAMES[resource],
            "explanation": (
                f"DaemonSet and static pods take {amount_text(resource, load)} on each node, "
                f"{load / gap.real[resource]:.0%} of its allocatable, which leaves "
                f"{amount_text(resource, int(gap.real_room[resource]))} for the largest pod."
            ),
        }


def _pod_in_gap(
    template: _Template, workload: str, resource: int, names: list[str], largest: int, waiting: int
) -> Finding:
    seeming, real = int(template.gap.template_room[resource]), int(template.gap.real_room[resource])
    waited = f" {plural(waiting, 'pod')} waited for a node." if waiting else ""
    return _amounts(resource, seeming, real) | {
        "finding": "pod-in-gap",
        "subject": workload,
        "template_source": template.source(resource),
        "explanation": (
            f"{workload} ({listed(names, 3)}) requests {amount_text(resource, largest)}. Beside "
            f"DaemonSets, the {_the(template, resource)} leaves {amount_text(resource, seeming)}, "
            f"but a real node {amount_text(resource, real)}, so it would add nodes that it can "
            f"never use.{waited}"
        ),
        "fix": f"{_cure(template)} To run there, request at most {amount_text(resource, real)}.",
    }


def _tags(template: _Template, labels: dict[str, str], taints: list[Taint]) -> Iterator[Finding]:
    tags = template_tags(template.provider, template.gap, labels, taints)
    if not tags or template.provider == "gcp":
        return
    place = {
        "aws": "the group's Auto Scaling group",
        "azure": "the group's scale set",
        None: "the group (the cloud is unknown, so they are spelled as for AWS)",
    }[template.provider]
    lines = [f"{key}={value}" for key, value in tags.items()]
    yield {
        "finding": "template-tags",
        "template_source": template.source(CPU, MEMORY),
        "explanation": (
            f"{plural(len(tags), 'tag')} on {place} would make the {_the(template, CPU, MEMORY)} "
            "match real nodes."
        ),
        "fix": "\n".join(lines),
    }
