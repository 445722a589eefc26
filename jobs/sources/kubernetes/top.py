"""The tables that `kubectl top` prints, as one sample each."""

import re
from collections.abc import Iterator
from datetime import datetime

from hindsight.analysis.units import plural
from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError
from hindsight.jobs.sources.kubernetes.metrics import add_container_usage, add_node_usage, measured
from hindsight.jobs.sources.kubernetes.reading import Object
from hindsight.jobs.sources.kubernetes.shapes import Misshapen, quantity
from hindsight.jobs.sources.kubernetes.sightings import borrowed_time
from hindsight.jobs.warehouse.database import Warehouse

WHOLE_POD = "(all)"

_AMOUNTS = {"cpu": "CPU(CORES)", "memory": "MEMORY(BYTES)"}
_NODE_COLUMNS = {"CPU%", "CPU(%)"}
_RULE_ABOVE_SUM = re.compile(r"_+")


def store_top(
    warehouse: Warehouse, text: str, *, seen_at: datetime | None, namespace: str | None
) -> dict[str, int]:
    """Store tables of nodes, pods or containers, and count their rows. Call `settle` afterwards."""
    rows = list(_rows(text))
    if not rows:
        return {}
    moment = seen_at or borrowed_time(warehouse, "The output of `kubectl top` holds")
    nodes = [
        {"node": cells["NAME"], **measured(moment, usage)}
        for cells, usage in rows
        if _NODE_COLUMNS & cells.keys()
    ]
    samples = [
        {
            "namespace": cells.get("NAMESPACE", namespace or "default"),
            "pod": cells.get("POD", cells["NAME"]),
            "container": cells["NAME"] if "POD" in cells else WHOLE_POD,
            **measured(moment, usage),
        }
        for cells, usage in rows
        if not _NODE_COLUMNS & cells.keys()
    ]
    _name_containers(warehouse, samples)
    with warehouse.transaction():
        add_node_usage(warehouse, nodes)
        counts = {"NodeMetrics": len(nodes), "PodMetrics": add_container_usage(warehouse, samples)}
    return {kind: count for kind, count in counts.items() if count}


def _rows(text: str) -> Iterator[tuple[dict[str, str], Object]]:
    """Each row's cells by heading, and its amounts. Lines above a table, such as a prompt, pass."""
    headings: list[str] = []
    in_table, named = False, set()
    for number, line in enumerate(text.splitlines(), 1):
        words = line.split()
        if {"NAME", *_AMOUNTS.values()} <= set(line.upper().split()):
            headings, in_table = line.upper().split(), True
        elif words and _RULE_ABOVE_SUM.fullmatch(words[0]):
            in_table = False
        elif words and in_table and "kubectl top" not in line:
            cells = _cells(headings, words, number)
            if (name := tuple(map(cells.get, ("NAMESPACE", "POD", "NAME")))) in named:
                raise InputError(
                    f"line {number}: {cells['NAME']} stands twice, and the table does not say when "
                    "each was measured. Save each table as a file, and give its time with --at."
                )
            named.add(name)
            yield cells, _usage(cells, number)
    if not headings:
        raise InputError(
            "there is no heading with NAME, CPU(cores) and MEMORY(bytes). Save the output of "
            "`kubectl top pods -A --containers` or `kubectl top nodes`, without --no-headers."
        )


def _cells(headings: list[str], words: list[str], number: int) -> dict[str, str]:
    if len(words) != len(headings):
        raise InputError(
            f"line {number} has {plural(len(words), 'value')} under {len(headings)} headings. "
            "Remove the line, or save the table again."
        )
    return dict(zip(headings, words, strict=True))


def _usage(cells: dict[str, str], number: int) -> Object:
    usage = {}
    for resource, heading in _AMOUNTS.items():
        try:
            usage[resource] = None if cells[heading] == "<unknown>" else quantity(cells[heading])
        except Misshapen as fault:
            raise InputError(f"line {number}: {resource} {fault.problem}") from None
    return usage


def _name_containers(warehouse: Warehouse, samples: list[Object]) -> None:
    """A pod's total is its container's, where it has only one."""
    sole = {
        (row["namespace"], row["pod"]): row["container"]
        for row in warehouse.rows("kubernetes/sole_containers")
    }
    for sample in samples:
        if sample["container"] == WHOLE_POD:
            sample["container"] = sole.get((sample["namespace"], sample["pod"]), WHOLE_POD)
    if unnamed := sum(sample["container"] == WHOLE_POD for sample in samples):
        log.warning(
            "The table names no containers, so the total of %s is stored as container %s, which "
            "has no request to compare with. Save it with `kubectl top pods -A --containers`.",
            plural(unnamed, "pod"),
            WHOLE_POD,
        )
