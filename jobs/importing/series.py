"""Put saved scrapes and Prometheus replies into the warehouse, as a pull would."""

from collections.abc import Iterable, Sequence
from itertools import filterfalse
from typing import NamedTuple

from hindsight.analysis.units import plural
from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError
from hindsight.jobs.pull.clusters import ClusterGuard
from hindsight.jobs.pull.dialect import Dialect, LabelSettings
from hindsight.jobs.pull.state.metrics import StateSettings, selectors
from hindsight.jobs.pull.usage.series import METRICS
from hindsight.jobs.sources.files import query_results
from hindsight.jobs.sources.files.query_results import USAGE_COLUMNS
from hindsight.jobs.sources.files.replies import Series, read_reply
from hindsight.jobs.sources.files.saved import SavedFile
from hindsight.jobs.sources.files.scrapes import read_scrapes
from hindsight.jobs.sources.files.settings import FileSettings
from hindsight.jobs.sources.files.text import shown
from hindsight.jobs.sources.kubernetes.top import WHOLE_POD
from hindsight.jobs.sources.prometheus.blocks import gathered
from hindsight.jobs.warehouse.database import Warehouse
from hindsight.jobs.warehouse.usage import Origin, add_usage


class _Computed(NamedTuple):
    file: SavedFile
    column: str
    series: list[Series]


def import_series(
    warehouse: Warehouse, files: Sequence[SavedFile], settings: FileSettings, labels: LabelSettings
) -> str:
    """Store the files' series together, and say what they were."""
    replies = [file for file in files if file.content == "prometheus"]
    held = query_results.held_columns(replies, settings.holds)
    scrapes = [file for file in files if file.content == "scrape"]
    raw, computed = _labelled(read_scrapes(scrapes, settings.at), settings), []
    for file in replies:
        series = _labelled(read_reply(file), settings)
        if file in held:
            raw += filter(query_results.is_raw, series)
            if rest := list(filterfalse(query_results.is_raw, series)):
                computed.append(_Computed(file, held[file], rest))
        elif all(one.labels.get("__name__") for one in series):
            _warn_if_unread(file, series)
            raw += series
        else:
            raise query_results.nameless(file)
    read = [*raw, *(one for part in computed for one in part.series)]
    if computed:
        computed = _identified(warehouse, computed, labels)
        raw += _store_computed(warehouse, computed)
    if raw:
        from hindsight.jobs.pull.saved_series import store_series

        store_series(warehouse, gathered(raw), labels)
    samples = sum(len(one.values) for one in read)
    return f"{plural(samples, 'sample')} of {len(read):,} series"


def _warn_if_unread(file: SavedFile, series: Sequence[Series]) -> None:
    known = {*METRICS, *(selector.metric for selector in selectors(StateSettings()))}
    if (names := {one.labels["__name__"] for one in series}) and not names & known:
        log.warning(
            f"{file.name} holds {shown(min(names))}, which is not read. If it can stand for a "
            "column such as cpu_cores or memory_bytes, say so with --holds."
        )


def _labelled(series: Iterable[Series], settings: FileSettings) -> list[Series]:
    constants = settings.constants
    return [one._replace(labels=one.labels | constants) for one in series]


def _identified(
    warehouse: Warehouse, computed: Sequence[_Computed], labels: LabelSettings
) -> list[_Computed]:
    """The chosen cluster's series."""
    guard = ClusterGuard(warehouse, labels, "the input")
    guard.admits(*([s.labels for s in part.series if guard.matches(s.labels)] for part in computed))
    if absence := guard.absence():
        raise InputError(absence)
    identified = []
    for file, column, series in computed:
        own = [one for one in series if guard.matches(one.labels)]
        own = query_results.identified(file, column, own, Dialect(labels))
        if not own:
            raise InputError(f"{file.name} has no series left to read. Check --select and --holds.")
        # What was matched, such as the cluster, must match again when the series are stored.
        matched = {label: value for label, _, value in guard.matchers}
        identified.append(
            _Computed(file, column, [s._replace(labels=s.labels | matched) for s in own])
        )
    return identified


def _store_computed(warehouse: Warehouse, computed: Sequence[_Computed]) -> list[Series]:
    """Store usage, and give the rest as the series of kube-state-metrics."""
    state: list[Series] = []
    measured, requesting, totals = set(), set(), set()
    for _, column, series in computed:
        pods = {(one.labels.get("namespace"), one.labels.get("pod")) for one in series}
        if column not in USAGE_COLUMNS:
            state += query_results.as_state(column, series)
            requesting |= pods if "_request_" in column else set()
        elif any(len(one.values) for one in series):
            add_usage(warehouse, query_results.as_usage(column, series), Origin.IMPORT)
            measured |= pods
            totals |= pods if series[0].labels["container"] == WHOLE_POD else set()
    if totals:
        log.warning(
            f"The series name no containers, so the total of {plural(len(totals), 'pod')} is "
            f"stored as container {WHOLE_POD}. Keep the label container in the query to size each."
        )
    if measured and (idle := requesting - measured):
        log.warning(
            f"There are requests but no usage for {plural(len(idle), 'pod')}. Unless "
            "kube_pod_status_phase is imported too, finished pods count as running, and overstate "
            "what is requested."
        )
    return state
