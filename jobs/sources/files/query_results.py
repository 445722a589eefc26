"""Series that a query computed, which have lost their name: the user says what they hold."""

import shlex
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from hindsight.analysis.units import plural
from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError, suggest
from hindsight.jobs.pull.dialect import Dialect
from hindsight.jobs.sources.files.replies import Series
from hindsight.jobs.sources.files.row_checks import MOST
from hindsight.jobs.sources.files.saved import SavedFile
from hindsight.jobs.sources.files.text import shown
from hindsight.jobs.sources.kubernetes.top import WHOLE_POD

USAGE_COLUMNS = ("cpu_cores", "memory_bytes")

# The series of kube-state-metrics that each of the other columns stands for.
_STATE_COLUMNS = {
    column.format(resource, unit): (metric, resource)
    for resource, unit in (("cpu", "cores"), ("memory", "bytes"))
    for column, metric in (
        ("{}_request_{}", "kube_pod_container_resource_requests"),
        ("{}_limit_{}", "kube_pod_container_resource_limits"),
        ("{}_capacity_{}", "kube_node_status_capacity"),
        ("{}_allocatable_{}", "kube_node_status_allocatable"),
    )
}
_COLUMNS = (*USAGE_COLUMNS, *_STATE_COLUMNS)


def held_columns(files: Sequence[SavedFile], holds: Sequence[str]) -> dict[SavedFile, str]:
    """What --holds says of each file."""
    held: dict[SavedFile, str] = {}
    for pair in holds:
        column, _, part = pair.partition("=")
        if column not in _COLUMNS:
            raise InputError(
                f"--holds {pair}: there is no column {column}.{suggest(column, _COLUMNS)} "
                f"It takes {', '.join(_COLUMNS)}."
            )
        matching = [file for file in files if part in file.name]
        if not matching:
            raise InputError(f"--holds {pair}: no reply's path contains {part!r}. Check it.")
        for file in matching:
            if held.setdefault(file, column) != column:
                raise InputError(
                    f"--holds gives {file.name} both {held[file]} and {column}. Add a part of "
                    f"each file's name that no other has: --holds {column}=FILE."
                )
    return held


def nameless(file: SavedFile) -> InputError:
    return InputError(
        f"{file.name} has series with no __name__, as functions and sums give them. Say what they "
        f"hold, such as --holds {shlex.quote(f'cpu_cores={file.name}')} for a rate of CPU seconds. "
        f"It takes {', '.join(_COLUMNS)}."
    )


def identified(
    file: SavedFile, column: str, series: Sequence[Series], dialect: Dialect
) -> list[Series]:
    """The series with only our own labels. Those of a pod count if there are none of containers."""
    of_nodes = "_capacity_" in column or "_allocatable_" in column
    by_container = any(dialect.container(one.labels) for one in series)
    by_pod = any(dialect.pod(one.labels) for one in series)
    kept = []
    for one in series:
        labels = {"node": dialect.node(one.labels)}
        if of_nodes:
            labels["provider_id"] = one.labels.get("provider_id", "")
        else:
            container = dialect.container(one.labels) if by_container else WHOLE_POD
            if container in ("", "POD"):
                continue
            namespace, pod = dialect.namespace(one.labels), dialect.pod(one.labels)
            labels |= {"namespace": namespace, "pod": pod, "container": container}
        if of_nodes or labels["pod"] or not by_pod:
            _check_named(file, one, labels, ("node",) if of_nodes else ("pod", "namespace"))
            kept.append(_possible(one._replace(labels=labels), column))
    if column == "cpu_cores":
        _check_is_rate(file, kept)
    if left_out := sum(int((one.values == -1).sum()) for one in kept):
        log.warning(
            f"{file.name} has {plural(left_out, 'impossible value')} of {column} (negative, "
            "infinite or absurdly large), left out as unknown. Check its query and its unit."
        )
    return [Series(s.labels, s.times_ms[s.values >= 0], s.values[s.values >= 0]) for s in kept]


def _check_is_rate(file: SavedFile, series: Sequence[Series]) -> None:
    changes = np.concatenate([[], *(np.diff(one.values[one.values >= 0]) for one in series)])
    if np.count_nonzero(changes > 0) > 30 + 20 * np.count_nonzero(changes < 0):
        log.warning(
            f"The values of {file.name} hardly ever fall, as if they were CPU seconds and not "
            "cores. If so, put rate(...[5m]) into the query, and import it into a new --db."
        )


def is_raw(one: Series) -> bool:
    """Counters and the series of kube-state-metrics say what they are, whatever --holds says."""
    name = one.labels.get("__name__", "")
    return name.endswith("_total") or name.startswith("kube_")


def _check_named(
    file: SavedFile, one: Series, labels: dict[str, str], needed: Sequence[str]
) -> None:
    for part in needed:
        if not labels[part]:
            raise InputError(
                f"{file.name}: the series {shown(one.labels)} names no {part}. Keep that label in "
                f"the query, name it with --{part}-label, or give one with --set {part}=NAME."
            )


def _possible(one: Series, column: str) -> Series:
    """Impossible values become -1. NaN stays, as the spelling of a value that is missing."""
    most = MOST["cores" if column.startswith("cpu") else "bytes"]
    return one._replace(values=np.where((one.values < 0) | (one.values > most), -1, one.values))


def as_state(column: str, series: Sequence[Series]) -> Iterator[Series]:
    """The series as kube-state-metrics would have given them."""
    metric, resource = _STATE_COLUMNS[column]
    info = "kube_node_info" if metric.startswith("kube_node") else "kube_pod_info"
    for one in series:
        labels = {name: value for name, value in one.labels.items() if name != "provider_id"}
        yield one._replace(labels=labels | {"__name__": metric, "resource": resource})
        labels = {name: value for name, value in one.labels.items() if name != "container"}
        yield Series(labels | {"__name__": info}, one.times_ms, np.ones(len(one.times_ms)))


def as_usage(column: str, series: Sequence[Series]) -> pa.Table:
    """Rows for `add_usage`, which merges those of CPU and of memory."""
    owners = np.repeat(np.arange(len(series)), [len(one.values) for one in series])
    values = np.concatenate([one.values for one in series])
    unknown = ("cpu_cores", "memory_bytes", "cpu_request_cores", "memory_request_bytes")
    return pa.table(
        {
            "timestamp": pa.array(
                np.concatenate([one.times_ms for one in series]), pa.timestamp("ms", "UTC")
            ),
            **{
                part: pa.DictionaryArray.from_arrays(owners, [s.labels[part] for s in series])
                for part in ("namespace", "pod", "container")
            },
            **dict.fromkeys(("workload_kind", "workload"), pa.nulls(len(values), pa.string())),
            **dict.fromkeys(unknown, pa.nulls(len(values), pa.float64())),
            column: values,
        }
    )
