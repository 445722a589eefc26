"""cAdvisor's series: which to ask for, and which container, cgroup and scrape each belongs to."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from hindsight.jobs.pull.dialect import Dialect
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


class Identity(NamedTuple):
    """Sorts a container's series into the order in which they are combined."""

    container: tuple[str, str, str]  # Namespace, pod and container.
    measure: Measure
    anonymous: bool  # It names no cgroup, as on /metrics/resource; used where nothing else is.
    cgroup: str
    scrape: str  # All other labels. Series that differ only in their core share it.
    position: int


def selectors(dialect: Dialect) -> list[Selector]:
    """Real containers only, which spares the server the rows of pods, nodes and sandboxes."""
    names = [name for name in dialect.spellings["container"] if name != "exported_container"]
    names = list(dict.fromkeys(names))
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
    # Where a scrape job overwrites `container`, a series with no `exported_container` has none.
    overwriting = {
        (labels.get("job"), labels.get("container"))
        for labels in all_labels
        if "exported_container" in labels
    }
    identities = []
    for position, labels in enumerate(all_labels):
        measure = METRICS.get(labels["__name__"])
        container = dialect.namespace(labels), dialect.pod(labels), dialect.container(labels)
        if measure is None or not all(container) or container[2] == _PAUSE[0]:
            continue
        if container[2] == _PAUSE[1] and "pause" in labels.get("image", ""):
            continue
        is_targets = (labels.get("job"), labels.get("container")) in overwriting
        if is_targets and "exported_container" not in labels:
            continue
        cgroup = labels.get("id") or labels.get("name", "")
        per_core = labels.get("cpu", "total") != "total"
        scrape = repr((per_core, sorted(pair for pair in labels.items() if pair[0] != "cpu")))
        identities.append(Identity(container, measure, not cgroup, cgroup, scrape, position))
    return sorted(identities)
