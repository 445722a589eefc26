"""The server itself: what it is, which clusters it holds, and over what time."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from hindsight.analysis.units import format_duration
from hindsight.jobs.doctor.finding import Finding, instant
from hindsight.jobs.doctor.timeline import DAY_MS, GLANCE_MS, SEARCHED_MS, Timeline
from hindsight.jobs.phrases import some_of
from hindsight.jobs.sources.prometheus.query_api import look_up
from hindsight.jobs.sources.prometheus.reader import Reader
from hindsight.jobs.sources.prometheus.series import Matcher

_VPA_HISTORY_MS = 8 * DAY_MS
_HOSTED = {
    "aps-workspaces": "Amazon Managed Prometheus",
    "monitoring.googleapis.com": "Google Managed Prometheus",
    "prometheus.monitor.azure.com": "Azure Monitor",
    "grafana.net": "Grafana Cloud",
}
_TRANSPORTS = {
    "remote-read": "Streamed remote read (remote-read), the fastest.",
    "export": "VictoriaMetrics' export.",
    "range": "Raw range selectors (range), which every back end answers.",
}


def _length(milliseconds: int) -> str:
    return format_duration(timedelta(minutes=round(milliseconds / 60_000)))


def _status(reader: Reader, path: str) -> dict[str, Any]:
    data = look_up(reader.connection, path)
    return data if isinstance(data, dict) else {}


def back_end(reader: Reader) -> Finding:
    return Finding("back end", "ok", f"{_product(reader)} at {reader.name}.")


def _product(reader: Reader) -> str:
    for part, name in _HOSTED.items():
        if part in reader.name:
            return name
    if reader.transport == "export":
        return "VictoriaMetrics"
    build = _status(reader, "status/buildinfo")
    version = reader.connection.quote(build.get("version", ""))
    if application := build.get("application"):
        return f"{reader.connection.quote(application)} {version}"
    if version and _status(reader, "stores"):
        return f"Thanos {version}"
    if version and "storageRetention" in _status(reader, "status/runtimeinfo"):
        return f"Prometheus {version}"
    return "A server with Prometheus' API" + (f", version {version}," if version else "")


def transport(reader: Reader) -> Finding:
    found = _TRANSPORTS[reader.transport]
    if reader.transport != "range" or reader.connection.settings.transport == "range":
        return Finding("transport", "ok", found)
    return Finding(
        "transport",
        "note",
        found,
        "The rows are the same, but `pull` is slower and works the server harder.",
        "If a proxy stands in front of Prometheus or Mimir, let POST /api/v1/read through; "
        "for VictoriaMetrics, /api/v1/export.",
    )


def clusters(found: dict[str, Matcher], asked: str | None, examined: str | None) -> Finding:
    if not found:
        return Finding("clusters", "ok", "One: no series names a cluster.")
    label, names = next(iter(found.values())).label, some_of(found, 50)
    if asked is not None and asked not in found:
        return Finding(
            "clusters",
            "warning",
            f"The label {label} names {names}, but not {asked}.",
            "`pull` gets no new history for it.",
            f"Give one of those to --cluster, such as --cluster {next(iter(found))}.",
        )
    if len(found) == 1:
        return Finding("clusters", "ok", f"One: {names}, by the label {label}.")
    several = f"{len(found)}, by the label {label}: {names}. The rest is about {examined}."
    if asked is not None:
        return Finding("clusters", "ok", several)
    return Finding(
        "clusters",
        "warning",
        several,
        "`pull` refuses to mix them.",
        f"Choose one, as with --cluster {examined}, and give each its own --db.",
    )


def newest_data(newest_ms: int | None, start_ms: int, end_ms: int) -> Finding:
    if newest_ms is None:
        return Finding(
            "newest data",
            "missing",
            f"No series of cAdvisor or kube-state-metrics was found up to {instant(end_ms)}; the "
            f"search went back at most {SEARCHED_MS // DAY_MS} days.",
            "Every analysis.",
            "Check --prometheus, --tenant, --select and --end. Without Prometheus, use "
            "`hindsight snapshot`.",
        )
    if newest_ms == end_ms:
        return Finding("newest data", "ok", f"Up to the window's end, {instant(end_ms)}.")
    return Finding(
        "newest data",
        "warning",
        f"It is from about {instant(newest_ms)}, {_length(end_ms - newest_ms)} before the window's "
        f"end{', so older than the whole window' if newest_ms <= start_ms else ''}. The checks "
        "below look at that time.",
        "Nothing later can be pulled.",
        "Check the scrape targets and any remote write. To read old data, give --end "
        f"{instant(newest_ms).removesuffix(' UTC').replace(' ', 'T')}Z.",
    )


def history(timeline: Timeline, newest_ms: int, start_ms: int) -> Iterator[Finding]:
    oldest_ms = timeline.oldest(newest_ms)
    length = newest_ms - oldest_ms
    about = f"About {_length(length)}" if length else "A few minutes at most"
    found = f"{about}, back to {instant(oldest_ms)}."
    if length < 0.98 * _VPA_HISTORY_MS:
        yield Finding(
            "history",
            "warning",
            found,
            "VPA looks at 8 days, so `recommend` has wide bounds and may miss weekly peaks.",
            "Run `hindsight pull` every night, which keeps what it gets, or raise "
            "--storage.tsdb.retention.time (Helm: prometheus.prometheusSpec.retention=15d).",
        )
    elif oldest_ms - start_ms > max(GLANCE_MS, length // 50):
        yield Finding("history", "note", found, "The window's start has no data.")
    else:
        yield Finding("history", "ok", found)
    checks = timeline.spot_checks(max(start_ms, oldest_ms), newest_ms)
    if empty := [time for time, has_data in checks.items() if not has_data]:
        yield Finding(
            "gaps",
            "warning",
            f"No data at {len(empty)} of {len(checks)} times tried across the window: "
            f"{some_of(map(instant, empty), 3)}.",
            "That time counts as unknown in every analysis, not as idle.",
            "`pull` lists each gap in `coverage`, and asks for it again the next time.",
        )
    elif checks:
        yield Finding("gaps", "ok", f"None at the {len(checks)} times tried across the window.")
