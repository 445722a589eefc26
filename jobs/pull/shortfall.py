"""Say what a pull did not get, and why."""

from collections import defaultdict
from datetime import timedelta

from hindsight.analysis.units import (
    MINUTE_US,
    format_duration,
    format_instant,
    from_micros,
)
from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError, SourceError
from hindsight.jobs.pull.coverage import HAS_SAMPLES, SIGNALS, Signal
from hindsight.jobs.pull.fetch import Fetch
from hindsight.jobs.pull.usage.minutes import MINUTE_MS
from hindsight.jobs.pull.usage.series import WORKING_SET
from hindsight.jobs.sources.prometheus.series import Selector

_NAMES = {"usage": "container usage", "state": "series from kube-state-metrics"}
_DOCTOR = "`hindsight doctor` shows what it has."
# A scrape or two may be missing at a window's edge without anything being wrong.
_SHORTEST_GAP_MINUTES = 3


def report_shortfall(fetch: Fetch) -> None:
    """Warn of gaps. Raise SourceError if a request failed, or if nothing at all was found."""
    start, end = fetch.minutes.start, fetch.minutes.stop
    coverage = fetch.ingest.coverage
    if fetch.failure:
        failed = max(coverage[signal].minutes(start, end, "failed") for signal in SIGNALS)
        raise SourceError(
            f"{str(fetch.failure).rstrip('.')}. {_length(failed)} of the window could not be "
            "pulled. What came is stored, and the next pull asks for the rest."
        )
    found = [signal for signal in SIGNALS if coverage[signal].minutes(start, end, *HAS_SAMPLES)]
    if absence := fetch.guard.absence():
        if not found:
            raise InputError(absence)
        log.warning("%s", absence)
    if "usage" not in found:
        _explain_missing_usage(fetch, has_state=bool(found))
    elif "state" not in found:
        log.warning(
            "%s has no series from kube-state-metrics (kube_pod_info, kube_pod_owner, "
            "kube_pod_container_resource_requests, kube_node_status_allocatable), so nodes and "
            "requests are unknown, and workloads are guessed from pod names. %s",
            fetch.reader.name,
            _DOCTOR,
        )
    _warn_of_gaps(fetch, found)


def _explain_missing_usage(fetch: Fetch, *, has_state: bool) -> None:
    name, dialect = fetch.reader.name, fetch.ingest.dialect
    series = _unfiltered_sample(fetch)
    if any(dialect.pod(labels) and dialect.namespace(labels) for labels in series):
        problem = (
            f"Container usage is missing: {WORKING_SET} at {name} has pods but no container "
            "label, as under cri-dockerd. If the label has another name, give --container-label."
        )
    elif series:
        labels = ", ".join(sorted({label for labels in series for label in labels} - {"__name__"}))
        raise SourceError(
            f"no series of {WORKING_SET} at {name} names a namespace, pod and container in a way "
            f"that is known. Its labels are {labels}. Name the right ones with --namespace-label, "
            "--pod-label and --container-label."
        )
    else:
        problem = (
            f"{name} has no container usage ({WORKING_SET}) from {_instant(fetch.minutes.start)} "
            f"to {_instant(fetch.minutes.stop)}. Check the window, its retention, and that it "
            f"scrapes the kubelets' /metrics/cadvisor. {_DOCTOR}"
        )
    if not has_state:
        raise SourceError(problem)
    log.warning("%s Requests count as unmeasured, not as idle.", problem)


def _unfiltered_sample(fetch: Fetch) -> list[dict[str, str]]:
    """The label sets of a few minutes at the window's end, middle or start."""
    selector = Selector(WORKING_SET, fetch.guard.matchers)
    start, end = fetch.minutes.start, min(fetch.minutes.stop, fetch.now)
    for minute in (end - 5, (start + end) // 2, start):
        try:
            block = fetch.reader.read([selector], minute * MINUTE_MS, (minute + 5) * MINUTE_MS)
        except SourceError:
            break
        if block.labels:
            return [dict(labels) for labels in block.labels]
    return []


def _warn_of_gaps(fetch: Fetch, signals: list[Signal]) -> None:
    """Once, where both exporters have the same gaps."""
    start, end = fetch.minutes.start, min(fetch.minutes.stop, fetch.now)
    names_by_gaps: dict[tuple[range, ...], list[str]] = defaultdict(list)
    for signal in signals:
        stretches = fetch.ingest.coverage[signal].within(start, end)
        empty = (range(s.start, s.end) for s in stretches if s.status not in HAS_SAMPLES)
        if gaps := tuple(gap for gap in empty if len(gap) >= _SHORTEST_GAP_MINUTES):
            names_by_gaps[gaps].append(_NAMES[signal])
    for gaps, names in names_by_gaps.items():
        longest, missing = max(gaps, key=len), sum(map(len, gaps))
        log.warning(
            "%s has %s for %s of the window: %s missing%s from %s to %s. That time is unknown, "
            "not idle; the `coverage` table lists it, and the next pull asks again.",
            fetch.reader.name,
            " and ".join(names),
            _share(end - start - missing, end - start),
            _length(missing),
            f" in {len(gaps):,} gaps, the longest" if len(gaps) > 1 else "",
            _instant(longest.start),
            _instant(longest.stop),
        )


def _share(part: int, whole: int) -> str:
    """Rounded down, so that a gap never reads as 100%."""
    tenths = 1000 * part // whole
    return f"{tenths / 10:g}%" if tenths else "under 0.1%"


def _instant(minute: int) -> str:
    return format_instant(from_micros(minute * MINUTE_US))


def _length(minutes: int) -> str:
    return format_duration(timedelta(minutes=minutes))
