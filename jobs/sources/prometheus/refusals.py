"""Tell from a refusal whether to ask for less, to ask again, or to stop."""

import json
import re
import time
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Literal

Remedy = Literal["split", "retry", "stop"]

# Limits come with almost any status: 400, 422, 429, 500 and 503 have all been seen.
_LIMIT = re.compile(
    "|".join(
        (
            "exceeded maximum resolution",
            "too many (samples|series|chunks|points)",
            "exceeded (sample|series|chunks?|bytes) limit",
            "query timed out",
            "deadline exceeded",
            "err-mimir-max-",
            "query hit the",
            "query time range exceeds",
            "limit .{0,20}(violated|exceeded)",
            r"-search\.max(?!Concurrent|Queue|QueryLen)",
            "not enough memory",
            "larger than (the )?max",
            "failed to receive any data in",
            "max_?samples_?processed",
        )
    ),
    re.IGNORECASE,
)
_LONGEST_RANGE = re.compile(
    r"(range|duration|span|look ?back).{0,80}\b\d+ ?(d|days|h)\b", re.IGNORECASE
)
_ECHOED_REQUEST = re.compile(r'^remoteAddr: ".*?".*?; requestURI: \S*; ')  # VictoriaMetrics
_BUSY = re.compile(
    r"too many outstanding|-search\.max(Concurrent|Queue)|resource_exhausted|query was canceled",
    re.IGNORECASE,
)
# Thanos gives 422 for a store that is down, as it does for a query that is too large.
_STORE_FAILED = re.compile(r"proxy Series\(\)|code = Unavailable|No StoreAPIs available")
# These come with 422 or 503 too, but neither a shorter span nor a later attempt passes.
_HOPELESS = {
    "unavailable with Prometheus Agent": "An agent keeps no history: put the store that it "
    "writes to into --prometheus.",
    "denyQueriesOutsideRetention": "Choose a window that starts within its retention.",
    "unparsed data": "Check the label names in --select and in flags such as --pod-label.",
    "query aggregated metric": "Raw series are needed: exempt that metric from Adaptive Metrics.",
}
_CURES = {
    401: "Give valid credentials: --username and --password, --token, --token-file, "
    "--token-command or --sigv4-region. Mimir and Cortex also need --tenant.",
    403: "Check that these credentials may run queries, and check --tenant.",
    404: "Check the path in --prometheus: Mimir's ends in /prometheus, Grafana Cloud's in "
    "/api/prom, and a VictoriaMetrics cluster's in /select/0/prometheus.",
    405: "Queries are sent by POST, which changes nothing: let it through any proxy in front.",
    407: "Put the proxy's user and password into --proxy.",
    429: "Try again later, or with --concurrency 1.",
}


def remedy(status: int, text: str) -> Remedy:
    if status in (401, 403, 404, 405, 407, 501) or any(words in text for words in _HOPELESS):
        return "stop"
    if status == 429 or _BUSY.search(text):  # A rate limit may sound like a limit on size.
        return "retry"
    if _LIMIT.search(text) or (status == 400 and _LONGEST_RANGE.search(text)):
        return "split"
    if _STORE_FAILED.search(text):
        return "retry"
    if status in (413, 414, 422, 504, 524):
        return "split"
    return "retry" if status in (408, 425, 499) or status >= 500 else "stop"


def cure(status: int, text: str) -> str:
    if "HTTP request to an HTTPS server" in text or "sent to HTTPS port" in text:
        return "Start --prometheus with https://."
    for words, way_out in _HOPELESS.items():
        if words in text:
            return way_out
    if _STORE_FAILED.search(text):
        return "Try again when all its stores are up."
    if status >= 500:
        return "Look at the server's log, and try again."
    return _CURES.get(status, "Check --prometheus; `hindsight doctor` shows what it offers.")


def server_words(body: bytes) -> str:
    """The message in an error's body, be it an API envelope, plain text or a web page."""
    text = _ECHOED_REQUEST.sub("", body.decode(errors="replace"))
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        error = json.loads(text)["error"]  # Google and Azure nest theirs.
        return str(error.get("message", error) if isinstance(error, dict) else error)
    title = re.search(r"<title>([^<]*)</title>", text, re.IGNORECASE)
    return title[1] if title else text


def retry_after_seconds(header: str) -> float:
    """How long Retry-After asks us to wait: 0 if it is absent or unreadable."""
    if re.fullmatch(r"\d{1,9}(\.\d+)?", header.strip(), re.ASCII):
        return float(header)
    try:
        moment = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return 0
    return max(0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time())
