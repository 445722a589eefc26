"""Give each sample of some saved scrapes its time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from math import isnan

import numpy as np
from numpy.typing import ArrayLike

from hindsight.analysis.units import format_instant, from_micros, to_micros
from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError
from hindsight.jobs.sources.files.exposition import FIRST_SECOND, LAST_SECOND, Scraped, read_scrape
from hindsight.jobs.sources.files.replies import Series
from hindsight.jobs.sources.files.saved import SavedFile

# Their values are times that had passed when they were scraped.
_PAST_EVENTS = {
    "container_last_seen",
    "container_start_time_seconds",
    "kube_node_created",
    "kube_pod_created",
    "kube_pod_start_time",
    "kube_pod_completion_time",
    "kube_pod_status_scheduled_time",
    "kube_pod_status_ready_time",
    "kube_pod_container_state_started",
    "kube_pod_container_status_last_terminated_timestamp",
    "kube_cronjob_status_last_schedule_time",
    "kube_lease_renew_time",
}


def read_scrapes(files: Sequence[SavedFile], at: datetime | None) -> list[Series]:
    scrapes = {file: read_scrape(file) for file in files}
    stamps = {file: _latest(one.times_ms for one in scrapes[file]) for file in files}
    dated: dict[object, list[tuple[SavedFile, float]]] = defaultdict(list)
    series = []
    for file, scraped in scrapes.items():
        undated = [one for one in scraped if np.isnan(one.times_ms).any()]
        time_ms = _time_ms(file, scraped, stamps, at) if undated else 0
        for one in undated:
            if "pod" in one.labels or "node" in one.labels:
                _check_once(one, file, dated[time_ms, frozenset(one.labels.items())])
        is_one_scrape = all(len(one.values) == 1 for one in scraped)
        for one in scraped:
            times = np.where(np.isnan(one.times_ms), time_ms, one.times_ms).astype(np.int64)
            if is_one_scrape and _is_current_gauge(one, stamps[file]):
                times[0] = stamps[file]
            series.append(Series(one.labels, times, np.asarray(one.values)))
    return series


def _is_current_gauge(one: Scraped, latest_ms: int) -> bool:
    """cAdvisor dates each container by itself, some seconds apart, so one scrape may fall into
    two minutes, neither of which has all containers. Only a counter needs its exact time."""
    return latest_ms - one.times_ms[0] < 60_000 and not one.labels["__name__"].endswith("_total")


def _time_ms(
    file: SavedFile, scraped: list[Scraped], stamps: dict[SavedFile, int], at: datetime | None
) -> int:
    """The time of the file's samples that give none."""
    if at:
        return to_micros(at) // 1000
    if stamps[file]:
        return stamps[file]
    # A folder is likely to hold the scrapes of one moment.
    if stamped := [other for other in stamps if stamps[other]]:
        other = max(stamped, key=lambda f: (f.path.parent == file.path.parent, stamps[f]))
        log.info("%s has no timestamps, and takes those of %s.", file.name, other.name)
        return stamps[other]
    events = (np.multiply(s.values, 1000) for s in scraped if s.labels["__name__"] in _PAST_EVENTS)
    time_ms, why = _latest(events), "the latest event that it records"
    if not time_ms:
        time_ms, why = to_micros(file.modified) // 1000, "when the file was last changed"
    moment = format_instant(from_micros(time_ms * 1000))
    log.warning(
        f"{file.name} has no timestamps, so it is dated {moment}, {why}. Give the time of the "
        "scrape with --at, or import cAdvisor's scrape in the same command."
    )
    return time_ms


def _latest(all_times_ms: Iterable[ArrayLike]) -> int:
    """0 if there is none."""
    times = np.concatenate([[], *all_times_ms])
    return int(times[(times >= FIRST_SECOND * 1000) & (times <= LAST_SECOND * 1000)].max(initial=0))


def _check_once(one: Scraped, file: SavedFile, earlier: list[tuple[SavedFile, float]]) -> None:
    """Scrapes of different moments that all get one time would pass for the first of them."""
    samples = zip(one.times_ms, one.values, strict=True)
    earlier += [(file, value) for time, value in samples if isnan(time) and not isnan(value)]
    if len({value for _, value in earlier}) > 1:
        first = earlier[0][0]
        names = file.name if first is file else f"{first.name} and {file.name}"
        raise InputError(
            f"{names}: one series of {one.labels['__name__']} has several values and no "
            "timestamps to tell them apart. Import each scrape by itself, with its --at."
        )
