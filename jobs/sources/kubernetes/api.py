"""Read lists from the API server. It is sent nothing but GET."""

import json
import warnings
from typing import Any
from urllib.parse import unquote

import urllib3
from kubernetes.client.rest import RESTClientObject

from hindsight.jobs.console import log
from hindsight.jobs.errors import InputError, SourceError
from hindsight.jobs.sources.kubernetes.credentials import authorization, load_configuration
from hindsight.jobs.sources.kubernetes.reading import Object, Objects
from hindsight.jobs.sources.kubernetes.settings import KubernetesSettings
from hindsight.jobs.sources.secrets import Secrets

PAGE_SIZE = 500
_MOST_RESTARTS = 3
_LONGEST_WAIT_SECONDS = 30
# The server gives up on a request after 60 s, and then says why.
TIMEOUT = urllib3.Timeout(connect=10, read=65)


class NoAccess(SourceError):
    """The server cannot be reached or does not know us, so no other request would do better."""


class Refused(SourceError):
    """The server answered with an error."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _Retry(urllib3.Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), _LONGEST_WAIT_SECONDS)


RETRY = _Retry(
    total=3,
    read=1,
    other=0,
    backoff_factor=0.25,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
)


class ApiServer:
    def __init__(self, settings: KubernetesSettings) -> None:
        self._settings = settings
        self._secrets = Secrets()
        self._configuration = load_configuration(settings)
        self._connect()
        if not self._configuration.verify_ssl:
            warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
            log.warning(
                "The kubeconfig turns TLS verification off for %s. Give its cluster a "
                "certificate-authority in place of insecure-skip-tls-verify.",
                self.name,
            )

    def _renew_credentials(self) -> None:
        """For the same server only: the current context may have been switched since we began."""
        renewed = load_configuration(self._settings)
        if renewed.host == self._configuration.host:
            self.close()
            self._configuration = renewed
            self._connect()

    def _connect(self) -> None:
        try:
            self._address = urllib3.util.parse_url(self._configuration.host)._replace(auth=None).url
            proxy = urllib3.util.parse_url(self._configuration.proxy or "")
            if proxy.auth and proxy.scheme in ("http", "https"):  # The library would not send it.
                self._secrets.add_proxy(proxy.url)
                login = urllib3.make_headers(proxy_basic_auth=unquote(proxy.auth))
                self._configuration.proxy_headers = login
            self._pool = RESTClientObject(self._configuration).pool_manager
        except (ValueError, ImportError):
            raise InputError(
                "the kubeconfig's `server` or `proxy-url` is no HTTP address. Mend it."
            ) from None
        self.name = f"the API server at {self._address}"

    def close(self) -> None:
        self._pool.clear()

    def list(self, path: str, kind: str) -> Objects:
        """Every object of a kind, as of one moment. A list that expires midway is begun again."""
        for _ in range(_MOST_RESTARTS):
            try:
                return self._pages(path, kind)
            except Refused as refusal:
                if refusal.status != 410:
                    raise
        return self._pages(path, kind)

    def _pages(self, path: str, kind: str) -> Objects:
        objects = Objects(strict=False)
        query, tokens = {"limit": str(PAGE_SIZE)}, set()
        while True:
            page = self.get(path, query)
            metadata = page.get("metadata") or {}
            try:
                if "items" not in page or not isinstance(metadata, dict):
                    raise InputError("it has no items.")
                objects.add([page | {"kind": f"{kind}List"}])
            except InputError:
                raise self._nonsense(path, "no list of objects") from None
            if not (token := str(metadata.get("continue") or "")):
                return objects
            if token in tokens:
                raise self._nonsense(path, "the same page twice")
            tokens.add(token)
            query["continue"] = token

    def get(self, path: str, query: dict[str, str] | None = None) -> Object:
        reply = self._request(path, query)
        if reply.status == 401:  # A token file or a plug-in's certificate may have been renewed.
            self._renew_credentials()
            reply = self._request(path, query)
        if reply.status == 401:
            raise NoAccess(
                f"{self.name} does not accept these credentials (HTTP 401). Log in again, and "
                "check that `kubectl get nodes` works with the same context."
            )
        try:
            body = json.loads(reply.data)
        except (ValueError, RecursionError):
            body = None
        if reply.status != 200:
            said = body.get("message") if isinstance(body, dict) else None
            words = self._secrets.hide(str(said or reply.reason))[:300].rstrip(".")
            cause = f"HTTP {reply.status}: {words}"
            raise Refused(f"{self.name} refused {path} ({cause}).", reply.status)
        if not isinstance(body, dict):
            raise self._nonsense(path, "something other than a JSON object")
        return body

    def _request(self, path: str, query: dict[str, str] | None) -> Any:
        headers = {
            "Accept": "application/json",
            "Accept-Encoding": "gzip",
            "User-Agent": "hindsight",
        }
        if proof := authorization(self._configuration):
            headers["Authorization"] = proof
            self._secrets.add_unless_short(proof.rpartition(" ")[2])
        try:
            return self._pool.request(
                "GET",
                self._address + path,
                fields=query,
                headers=headers,
                timeout=TIMEOUT,
                retries=RETRY,
                redirect=False,
            )
        except UnicodeError:
            raise InputError(
                "the token holds characters that no token has. Copy it again."
            ) from None
        except urllib3.exceptions.HTTPError as error:
            raise self._unanswered(path, getattr(error, "reason", error)) from None

    def _unanswered(self, path: str, cause: Exception) -> SourceError:
        faults = urllib3.exceptions
        if isinstance(cause, faults.SSLError):
            return NoAccess(
                f"TLS with {self.name} failed: {cause}. Check the kubeconfig's "
                "certificate-authority, tls-server-name and client certificate."
            )
        if isinstance(cause, faults.ConnectTimeoutError | faults.ProxyError):
            return NoAccess(
                f"cannot connect to {self.name} ({cause.__cause__ or 'no answer'}). Check the "
                "context, the network and any proxy."
            )
        what = "in time" if isinstance(cause, faults.TimeoutError) else "in full"
        return SourceError(f"{self.name} did not answer {path} {what}. Try again later.")

    def _nonsense(self, path: str, what: str) -> SourceError:
        return SourceError(
            f"{self.name} answered {path} with {what}. Check that the kubeconfig's `server` is a "
            "Kubernetes API server, and any proxy in front of it."
        )
