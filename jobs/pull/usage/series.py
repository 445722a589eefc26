"""cAdvisor's series: which to ask for, and which container, cgroup and scrape each belongs to."""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from hindsight.jobs.pull.dialect import RUNTIME_CONTAINER_LABEL, RUNTIME_POD_LABEL, Dialect
from hindsight.jobs.sources.prometheus.series import Labels, Matcher, Selector


class Measure(IntEnum):
    CPU = 0
    MEMORY = 1
    RSS = 2
    PERIODS = 3
    THROTTLED_PERIODS = 4
    OOM_EVENTS = 5


WORKING_SET = "container_memory_working_set_bytes"
METRICS = {
    "container_cpu_usage_seconds_total": Measure.CPU,
    WORKING_SET: Measure.MEMORY,
    "container_memory_rss": Measure.RSS,
    "container_cpu_cfs_periods_total": Measure.PERIODS,
    "container_cpu_cfs_throttled_periods_total": Measure.THROTTLED_PERIODS,
    "container_oom_events_total": Measure.OOM_EVENTS,
}
_PAUSE = ("POD", "pod")  # Azure Monitor may lower the case.
_POD_CGROUP = re.compile(r"pod[0-9a-f_-]{32,36}(\.slice)?$")


class Identity(NamedTuple):
    """Sorts a container's series into the order in which they are combined."""

    container: tuple[str, str, str]  # Namespace, pod and container.
    measure: Measure
    anonymous: bool  # It names no cgroup, as on /metrics/resource; used where nothing else is.
    cgroup: str
    # Whether it is of one core, and all other labels, which the series of all cores share.
    scrape: tuple[bool, list[tuple[str, str]]]
    position: int


def selectors(dialect: Dialect) -> list[Selector]:
    """Real containers only, which spares the server the rows of pods, nodes and sandboxes."""
    names = list(dict.fromkeys(dialect.spellings["container"]))
    return [
        Selector(
            metric,
            (
                Matcher(name, "!=", ""),
                Matcher(name, "!=", "POD"),
                *(Matcher(better, "=", "") for better in names[:position]),
            ),
        )
        for metric in METRICS
        for position, name in enumerate(names)
    ]


def identify(all_labels: Sequence[Labels], dialect: Dialect) -> list[Identity]:
    """The series that belong to a real container, sorted."""
    exporters = {_target(labels) for labels in all_labels if _bears_exporters_name(labels)}
    identities = []
    for position, labels in enumerate(all_labels):
        measure = METRICS.get(labels["__name__"])
        container = dialect.namespace(labels), dialect.pod(labels), dialect.container(labels)
        if measure is None or not all(container) or container[2] == _PAUSE[0]:
            continue
        if container[2] == _PAUSE[1] and "pause" in labels.get("image", ""):
            continue
        if exporters and _target(labels) in exporters and not _is_container(labels):
            continue
        cgroup = labels.get("id") or labels.get("name", "")
        others = dict(labels)
        per_core = others.pop("cpu", "total") != "total"
        scrape = per_core, sorted(others.items())
        identities.append(Identity(container, measure, not cgroup, cgroup, scrape, position))
    return sorted(identities)


def _target(labels: Labels) -> tuple[str | None, str | None]:
    return labels.get("job"), labels.get("container")


def _stated_container(labels: Labels) -> str | None:
    """What cAdvisor itself said, where that stands apart from the label `container`."""
    return labels.get("exported_container") or labels.get(RUNTIME_CONTAINER_LABEL)


def _bears_exporters_name(labels: Labels) -> bool:
    """Whether `container` is a label of the scrape target, and so on every cgroup of its node."""
    if "container" not in labels:
        return False
    if stated := _stated_container(labels):
        return stated != labels["container"]
    return "image" not in labels and bool(_POD_CGROUP.search(labels.get("id", "")))


def _is_container(labels: Labels) -> bool:
    """Of series that bear the exporter's name, such as that of the exporter itself."""
    if _stated_container(labels):
        return True
    is_stated_elsewhere = "exported_pod" in labels or RUNTIME_POD_LABEL in labels
    return not is_stated_elsewhere and "pause" not in labels.get("image", "pause")
