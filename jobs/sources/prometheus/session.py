"""Set up `requests` for one server: TLS, proxies and sockets."""

import http.client
import io
import socket
import ssl
import time
import warnings
from functools import cache
from typing import Any, NoReturn

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InsecureRequestWarning

from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError
from hindsight.jobs.sources.prometheus.address import Address
from hindsight.jobs.sources.prometheus.settings import PrometheusSettings


class _Gathering(io.RawIOBase):
    """Lets a dripping stream collect for a moment.

    Remote read flushes each series by itself, and waking for each doubles a download's CPU time.
    """

    def __init__(self, stream: io.RawIOBase) -> None:
        self._stream, self._reads, self._last_size = stream, 0, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._reads > 4 and self._last_size < 1 << 16:
            time.sleep(0.002)
        self._reads += 1
        self._last_size = self._stream.readinto(buffer) or 0
        return self._last_size

    def close(self) -> None:
        self._stream.close()
        super().close()


class _WideResponse(http.client.HTTPResponse):
    """Takes all that the socket holds at once.

    Each read gives up the GIL and waits up to 5 ms to get it back from a busy thread, which
    with the standard 8 KiB buffer holds a download to under 2 MB a second.
    """

    def __init__(self, sock: socket.socket, *args: Any, **options: Any) -> None:
        super().__init__(sock, *args, **options)
        raw = self.fp.detach()
        if type(sock) is socket.socket:  # With TLS every read is small, however much is waiting.
            raw = _Gathering(raw)
        self.fp = io.BufferedReader(raw, 4 << 20)


@cache
def _with_wide_responses(connection: type) -> type:
    if getattr(connection, "response_class", None) is _WideResponse:
        return connection
    return type(connection.__name__, (connection,), {"response_class": _WideResponse})


class _Adapter(HTTPAdapter):
    def get_connection_with_tls_context(self, *args: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **options)
        pool.ConnectionCls = _with_wide_responses(pool.ConnectionCls)
        return pool


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """See no redirects: requests would read their bodies whole, and drop ours."""


def open_session(settings: PrometheusSettings, address: Address) -> requests.Session:
    _check_tls_files(settings)
    session = _Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, _Adapter(pool_maxsize=settings.concurrency))
    session.headers["User-Agent"] = "hindsight"
    # Compressing costs the server more than answering, so it is only worth it across a network.
    session.headers["Accept-Encoding"] = "identity" if address.is_loopback else "gzip"
    verify = str(settings.ca_file) if settings.ca_file else not settings.insecure_skip_verify
    found = session.merge_environment_settings(address.base, {}, None, verify, None)
    session.verify, session.proxies = found["verify"], dict(found["proxies"] or {})
    session.trust_env = False
    if settings.proxy:
        session.proxies = {"all": settings.proxy}
    if settings.client_cert:
        session.cert = (str(settings.client_cert), str(settings.client_key or settings.client_cert))
    if settings.insecure_skip_verify:
        warnings.simplefilter("ignore", InsecureRequestWarning)
        log.warning(
            "The server's certificate is not checked, so anyone in between can read the "
            "credentials and change the data. Use --ca-file instead of --insecure-skip-verify."
        )
    return session


def _check_tls_files(settings: PrometheusSettings) -> None:
    def refuse_passphrase() -> NoReturn:
        raise InputError("the client key is encrypted. Decrypt it with `openssl pkey`.")

    if not (settings.ca_file or settings.client_cert):
        return
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if settings.ca_file:
            what, cure = f"--ca-file {settings.ca_file}", "Give a PEM file of certificates."
            context.load_verify_locations(settings.ca_file)
        if settings.client_cert:
            what = f"--client-cert {settings.client_cert}"
            cure = "Give a PEM certificate, and the key that belongs to it with --client-key."
            context.load_cert_chain(settings.client_cert, settings.client_key, refuse_passphrase)
    except OSError as error:
        raise InputError(f"cannot use {what}: {error.strerror}. {cure}") from None
