"""The JSON API: its envelope, and the small questions that are not about raw samples."""

import json
from typing import Any

from hindsight.jobs.errors import SourceError
from hindsight.jobs.sources.prometheus import refusals
from hindsight.jobs.sources.prometheus.connection import Connection, Parameters, Reply
from hindsight.jobs.sources.prometheus.faults import Incomplete, NotOffered, TooLarge
from hindsight.jobs.sources.prometheus.promql import seconds_text

_HARMLESS_WARNINGS = (
    "PromQL info",  # Some versions list hints about a query's style among the warnings.
    "No StoreAPIs matched",  # Thanos up to 0.30, for a span that none of its stores holds.
)


def damaged(connection: Connection, cause: object) -> Incomplete:
    return Incomplete(
        f"a reply from {connection.name} is corrupt or cut short: {connection.quote(cause)}. "
        "Try again; if it stays, check any proxy in between, or choose another --transport."
    )


def broken_off(connection: Connection, rest: bytes, cause: object) -> SourceError:
    """A server that fails after it has sent 200 can only append its message to the stream."""
    words = rest[:4096].decode(errors="replace").strip()
    if "\ufffd" in words or not words.isprintable() or words.startswith("{") or len(words) < 8:
        return damaged(connection, cause)
    fault = TooLarge if refusals.remedy(200, words) == "split" else Incomplete
    return fault(
        f"{connection.name} broke off its reply: {connection.quote(words)}. Look at its log."
    )


def send_query(connection: Connection, expression: str, time_ms: int) -> Reply:
    form = [("query", expression), ("time", seconds_text(time_ms)), *connection.demands]
    reply = connection.post_form("query", form)
    connection.is_victoria |= "X-Server-Hostname" in reply.headers
    if reply.body and not reply.body[:1024].lstrip().startswith(b"{"):
        words = connection.quote(refusals.server_words(reply.body[:4096]))
        raise NotOffered(
            f"{connection.name} does not answer like a Prometheus API; it says: {words}. If that "
            "is a login page, give credentials such as --token. Otherwise check --prometheus."
        )
    return reply


def open_envelope(connection: Connection, text: bytes) -> Any:
    """The `data` of an answer that is whole."""
    try:
        envelope = json.loads(text)
    except (ValueError, RecursionError):
        raise damaged(connection, "it is not valid JSON") from None
    if not isinstance(envelope, dict) or "status" not in envelope:
        raise NotOffered(f"{connection.name} is not a Prometheus API. Check --prometheus.")
    if envelope["status"] != "success":
        words = str(envelope.get("error"))
        fault = TooLarge if refusals.remedy(200, words) == "split" else Incomplete
        raise fault(f"{connection.name} failed: {connection.quote(words)}. Look at its log.")
    warnings = envelope.get("warnings") or []
    warnings = [
        str(warning)
        for warning in (warnings if isinstance(warnings, list) else [warnings])
        if not str(warning).startswith(_HARMLESS_WARNINGS)
    ]
    if warnings or envelope.get("isPartial"):
        words = connection.quote("; ".join(warnings) or "some storage nodes did not answer")
        fault = TooLarge if "truncated" in words else Incomplete
        raise fault(
            f"{connection.name} warned that its answer may be partial: {words}. "
            "Try again when all its stores are up."
        )
    return envelope.get("data")


def results(connection: Connection, text: bytes, result_type: str) -> list[Any]:
    data = open_envelope(connection, text)
    if not isinstance(data, dict) or data.get("resultType") != result_type:
        raise damaged(connection, f"its resultType is not {result_type}")
    if "result" not in data or not isinstance(data["result"] or [], list):
        raise damaged(connection, "it has no list of results")
    return data["result"] or []


def labels_of(entry: Any) -> dict[str, str]:
    """Raises ValueError unless the entry has a label set."""
    labels = entry.get("metric") if isinstance(entry, dict) else None
    if not isinstance(labels, dict) or not all(type(value) is str for value in labels.values()):
        raise ValueError("a series has no labels")
    return {name: value for name, value in labels.items() if value}


def instant_query(
    connection: Connection, expression: str, time_ms: int
) -> list[tuple[dict[str, str], float]]:
    entries = results(connection, send_query(connection, expression, time_ms).body, "vector")
    try:
        return [(labels_of(entry), float(entry["value"][1])) for entry in entries]
    except (ValueError, LookupError, TypeError):
        raise damaged(connection, "a series has no labels or no value") from None


def look_up(connection: Connection, path: str, parameters: Parameters = ()) -> Any:
    """The data of an endpoint that not every back end has, or None."""
    try:
        return open_envelope(connection, connection.get(path, parameters, retries=0).body)
    except SourceError:
        return None
