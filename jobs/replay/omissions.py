"""Say what the stored workloads ask for that the scheduler's model leaves out."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from hindsight.analysis.replay.model import PodShape
from hindsight.analysis.workload import Workload
from hindsight.jobs.phrases import listed
from hindsight.jobs.replay.assumptions import Assumptions
from hindsight.jobs.sources.kubernetes.facts import gpu_names
from hindsight.jobs.warehouse.database import Warehouse


def note_priorities(shapes: Sequence[PodShape], assumptions: Assumptions) -> None:
    constraints = [(shape.workload, shape.constraints) for shape in shapes]
    classes = {
        name
        for _, own in constraints
        if (name := own.get("priorityClassName")) and own.get("priority") is None
    }
    if unknown := sorted(name for name in classes if not str(name).startswith("system-")):
        assumptions.note(
            f"The value of PriorityClass {listed(unknown, 3)} is unknown, and taken as 0. "
            "`hindsight snapshot` shows it."
        )
    if low := {workload for workload, own in constraints if int(own.get("priority") or 0) < 0}:
        assumptions.note(
            f"The pods of {_named(low)} have a negative priority, but only those that "
            "cluster-autoscaler finds expendable are preempted here. Other pods may wait longer "
            "than they really would."
        )


def note_templates(
    warehouse: Warehouse, shapes: Sequence[PodShape], assumptions: Assumptions
) -> None:
    replayed, asking = {shape.workload for shape in shapes}, defaultdict(set)
    for *name, template in warehouse.execute("audit/pod_templates").fetchall():
        if (workload := Workload(*name)) in replayed:
            for wish in _left_out(json.loads(template)["spec"]):
                asking[wish].add(workload)
    if asking:
        wishes = (f"{wish} ({_named(asking[wish])})" for wish in sorted(asking))
        assumptions.note(
            f"The replay leaves out {listed(wishes)}. Such pods are placed by the default "
            "scheduler on CPU, memory and GPUs, and may really need more nodes or others."
        )


def _left_out(spec: Mapping[str, Any]) -> Iterator[str]:
    if (scheduler := spec.get("schedulerName")) not in (None, "", "default-scheduler"):
        yield f"scheduler {scheduler}"
    for container in spec["containers"] or ():
        resources = container.get("resources") or {}
        names = {*(resources.get("requests") or ()), *(resources.get("limits") or ())}
        yield from (f"requests for {name}" for name in names - gpu_names(names) - {"cpu", "memory"})


def _named(workloads: Iterable[Workload]) -> str:
    return listed(sorted(each.title for each in workloads), 3)
