"""Send one request gently: bounded in time, size and number, and repeated only where it helps."""

import random
import ssl
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, urlencode, urljoin

import requests
import urllib3

from hindsight.analysis.units import format_duration
from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError, SourceError
from hindsight.jobs.sources.prometheus import refusals
from hindsight.jobs.sources.prometheus.address import parse_address, stays_on_server
from hindsight.jobs.sources.prometheus.credentials import Credentials
from hindsight.jobs.sources.prometheus.faults import Incomplete, NotOffered, TooLarge
from hindsight.jobs.sources.prometheus.session import open_session
from hindsight.jobs.sources.prometheus.settings import PrometheusSettings
from hindsight.jobs.sources.secrets import Secrets

Parameters = Sequence[tuple[str, str]]

WHOLE_AND_RAW = (
    ("partial_response", "false"),  # Thanos
    ("max_source_resolution", "0s"),  # Thanos
    ("deny_partial_response", "1"),  # VictoriaMetrics
    ("nocache", "1"),  # VictoriaMetrics
)

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_BACKOFF_SECONDS = 30
_LONGEST_RETRY_AFTER_SECONDS = 600
_CONNECT_SECONDS = 10
_MOST_REDIRECTS = 5
_MOST_ERROR_BYTES = 1 << 16
_QUOTED_AT_EACH_END = 250
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def content_type(self) -> str:
        return self.headers.get("Content-Type", "").lower()


class TimedOut(TooLarge):
    """Our own clock ran out, not the server's."""


class _Passing(Exception):
    """A fault that may pass. `final` is raised if it does not."""

    def __init__(self, final: SourceError, wait_seconds: float = 0, most_retries: int = 99) -> None:
        self.final, self.wait_seconds, self.most_retries = final, wait_seconds, most_retries


class Connection:
    """Thread-safe. Paths are relative to /api/v1/."""

    def __init__(self, settings: PrometheusSettings) -> None:
        self.settings = settings
        self._address = parse_address(settings.prometheus)
        self.name = self._address.base
        self.demands: Parameters = WHOLE_AND_RAW  # Emptied for a server that refuses them.
        self.is_victoria = False  # Until its first reply shows it.
        self._secrets = Secrets()
        self._credentials = Credentials(settings, self._address, self._secrets)
        self._session = open_session(settings, self._address)
        for proxy in self._session.proxies.values():
            self._secrets.add_proxy(proxy)
        self._slots = threading.Semaphore(settings.concurrency)
        self._closed = threading.Event()
        self._resume_at = 0.0

    def close(self) -> None:
        self._closed.set()
        self._session.close()

    def quote(self, text: object) -> str:
        """Someone else's words, made fit for a message: short, on one line, with no secrets."""
        words = " ".join(self._secrets.hide(str(text)).split())
        if len(words) > 2 * _QUOTED_AT_EACH_END:  # Go wraps errors, so the cause comes last.
            words = f"{words[:_QUOTED_AT_EACH_END]} ... {words[-_QUOTED_AT_EACH_END:]}"
        return "".join(filter(str.isprintable, words)).rstrip(".")

    def get(self, path: str, parameters: Parameters = (), *, retries: int | None = None) -> Reply:
        return self._request(self._url(path, parameters), None, {}, retries)

    def post_form(self, path: str, form: Parameters, *, retries: int | None = None) -> Reply:
        return self.post(path, urlencode(form, errors="replace").encode(), _FORM, retries=retries)

    def post(
        self, path: str, body: bytes, headers: Mapping[str, str], *, retries: int | None = None
    ) -> Reply:
        return self._request(self._url(path, ()), body, headers, retries)

    def _url(self, path: str, parameters: Parameters) -> str:
        query = urlencode([*self._address.parameters, *parameters], quote_via=quote)
        return f"{self.name}/api/v1/{path}" + (f"?{query}" if query else "")

    def _request(
        self, url: str, body: bytes | None, headers: Mapping[str, str], retries: int | None
    ) -> Reply:
        allowed = self.settings.retries if retries is None else min(retries, self.settings.retries)
        failures = 0
        while True:
            with self._slots:
                self._wait_for_turn()
                try:
                    reply = self._follow(url, body, headers)
                    if reply.status == 401 and self._credentials.renew():
                        reply = self._follow(url, body, headers)
                    return self._accept(reply)
                except _Passing as fault:
                    is_last = failures >= min(allowed, fault.most_retries)
                    backoff = min(_FIRST_PAUSE_SECONDS * 2**failures, _LONGEST_BACKOFF_SECONDS)
                    backoff *= 0 if is_last else random.uniform(1, 1.25)
                    self._pause(max(backoff, fault.wait_seconds))
                    if is_last:
                        raise fault.final from None
                    failures += 1

    def _pause(self, seconds: float) -> None:
        """Hold back every thread, since a server that is busy for one is busy for all."""
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)
        if seconds >= 5:
            log.info("Waiting %.0f s before asking %s again.", seconds, self.name)

    def _wait_for_turn(self) -> None:
        while not self._closed.wait(max(0, self._resume_at - time.monotonic())):
            if time.monotonic() >= self._resume_at:
                return
        raise SourceError(f"reading from {self.name} was stopped. Run the command again.")

    def _follow(self, url: str, body: bytes | None, headers: Mapping[str, str]) -> Reply:
        for _ in range(_MOST_REDIRECTS):
            reply = self._exchange(url, body, headers)
            if reply.status not in (301, 302, 303, 307, 308) or "Location" not in reply.headers:
                return reply
            try:
                target = urljoin(url, reply.headers["Location"])
            except ValueError:
                return reply
            if not stays_on_server(url, target):
                shown = self.quote(target.partition("?")[0].rpartition("@")[2])
                raise NotOffered(
                    f"{self.name} redirects to another server, {shown}, which is not followed. "
                    "If that is a login page, give credentials such as --token. If it is the "
                    "API's new home, put it into --prometheus."
                )
            url = target
        raise NotOffered(f"{self.name} redirects without end. Check --prometheus and credentials.")

    def _exchange(self, url: str, body: bytes | None, headers: Mapping[str, str]) -> Reply:
        seconds = self.settings.timeout.total_seconds()
        deadline = time.monotonic() + seconds
        try:
            with self._session.request(
                "GET" if body is None else "POST",
                url,
                data=body,
                headers=headers,
                auth=self._credentials,
                timeout=(min(seconds, _CONNECT_SECONDS), seconds),
                allow_redirects=False,
                stream=True,
            ) as response:
                content = self._download(response, deadline)
                return Reply(response.status_code, response.headers, content)
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise self._explain(error) from None

    def _download(self, response: requests.Response, deadline: float) -> bytes:
        # The watchdog also ends a reply that trickles in too fast for the socket's timeout.
        watchdog = threading.Timer(deadline - time.monotonic(), _shut_down, [response])
        watchdog.daemon = True
        watchdog.start()
        pieces, size = [], 0
        try:
            while piece := response.raw.read(1 << 20, decode_content=True):
                pieces.append(piece)
                size += len(piece)
                if response.status_code != 200 and size > _MOST_ERROR_BYTES:
                    break
                if size > self.settings.max_reply_mib << 20:
                    raise TooLarge(
                        f"a reply from {self.name} is over {self.settings.max_reply_mib} MiB. "
                        "Raise --max-reply-mib, or narrow the pull with --select."
                    )
        finally:
            watchdog.cancel()
            if time.monotonic() >= deadline:
                raise self._timed_out() from None
        return b"".join(pieces)

    def _accept(self, reply: Reply) -> Reply:
        if reply.status == 200:
            return reply
        words = refusals.server_words(reply.body)
        said = f"{self.name} answered {reply.status}"
        said += f": {quoted}." if (quoted := self.quote(words)) else "."
        remedy = refusals.remedy(reply.status, words)
        if remedy == "split":
            raise TooLarge(f"{said} Raise that limit, or narrow the pull with --select.")
        message = f"{said} {refusals.cure(reply.status, words)}"
        if remedy == "stop":
            raise NotOffered(message)
        wait = refusals.retry_after_seconds(reply.headers.get("Retry-After", ""))
        if wait > _LONGEST_RETRY_AFTER_SECONDS:
            raise SourceError(f"{said} It asks for a pause of {wait:.0f} s. Try again after that.")
        raise _Passing((SourceError if reply.status == 429 else Incomplete)(message), wait)

    def _timed_out(self) -> TimedOut:
        return TimedOut(
            f"{self.name} did not answer within {format_duration(self.settings.timeout)}. "
            "Check that it is healthy, or raise --timeout."
        )

    def _explain(self, error: Exception) -> Exception:
        chain = list(_causes(error))
        root = chain[-1]
        cause = self.quote(getattr(root, "strerror", None) or root)
        if isinstance(error, requests.exceptions.ProxyError):
            failure = f"cannot reach {self.name} through the proxy: {cause}."
            cure = "Check --proxy, or HTTPS_PROXY, HTTP_PROXY and NO_PROXY."
            return _Passing(SourceError(f"{failure} {cure}"), most_retries=2)
        if isinstance(error, ValueError):  # Its text would hold the address.
            return InputError("--prometheus or the proxy is not a usable http(s) address. Mend it.")
        if isinstance(root, ssl.SSLError) and not isinstance(root, ssl.SSLEOFError):
            return SourceError(f"TLS with {self.name} failed: {cause}. {_tls_cure(root)}")
        if any(isinstance(link, urllib3.exceptions.ReadTimeoutError) for link in chain):
            return self._timed_out()
        if any(isinstance(link, urllib3.exceptions.ConnectTimeoutError) for link in chain):
            failure = f"cannot connect to {self.name}: {cause}."
            cure = "Check --prometheus, and that the server or its port-forward is running."
            return _Passing(SourceError(f"{failure} {cure}"), most_retries=2)
        cure = "Try again, and check any proxy in between."
        if self.name.startswith("https") and not self.settings.client_cert:
            cure += " A server that wants mutual TLS does this too: give --client-cert."
        return _Passing(Incomplete(f"the reply from {self.name} was cut short: {cause}. {cure}"))


def _shut_down(response: requests.Response) -> None:
    with suppress(OSError, ValueError, RuntimeError):  # The reply may have ended meanwhile.
        response.raw.shutdown()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        wrapped = (part for part in error.args if isinstance(part, BaseException))
        error = error.__cause__ or next(wrapped, None) or error.__context__


def _tls_cure(error: ssl.SSLError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        if "mismatch" in str(error):
            return "Use the name that is in the server's certificate in --prometheus."
        return "Give the CA that signed the server's certificate with --ca-file."
    if "alert" in str(error):
        return "If the server wants a client certificate, give --client-cert and --client-key."
    return "If the server speaks plain HTTP, start --prometheus with http://."
