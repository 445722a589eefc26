"""Make the API's base out of whatever address was pasted."""

import re
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import parse_qsl, unquote, urlsplit

from hindsight.jobs.errors import InputError

_PAGE = re.compile(r"/(graph|query|targets|alerts|vmui(/.*)?)$")
_ENDPOINT = re.compile(r"/api/v1(/(query|query_range|read|export|write|remote_write))?$")
_GRAFANA_PUSH = re.compile(r"(?<=/api/prom)/push$")
_VICTORIA_TENANT = re.compile(r"/select/(\d+(:\d+)?|multitenant)$")
_EXAMPLE = "Write it like http://localhost:9090 or https://mimir.example.com/prometheus."


@dataclass(frozen=True)
class Address:
    base: str  # Without credentials, query or closing slash, so it may be shown.
    host: str
    username: str | None = field(repr=False)
    password: str | None = field(repr=False)
    parameters: tuple[tuple[str, str], ...] = field(repr=False)

    @property
    def is_loopback(self) -> bool:
        return _is_loopback(self.host)

    @property
    def aws_region(self) -> str | None:
        found = re.search(
            r"aps-workspaces[\w-]*\.([\w-]+)\.(vpce\.)?(amazonaws|api\.aws)", self.host
        )
        return found[1] if found else None


def parse_address(text: str | None) -> Address:
    """No message repeats the text, since a password in it may be what made it unreadable."""
    if not text or not (text := text.strip()):
        raise InputError(f"give the server's address with --prometheus. {_EXAMPLE}")
    try:
        parts = urlsplit(text if re.match(r"\w+://", text) else f"//{text}")
        if "@" in parts.path + parts.query + parts.fragment:
            raise InputError(
                "--prometheus has an @ after its host. Percent-encode it, and any / ? or # in "
                "the password, or use --username and --password."
            )
        host, port = parts.hostname or "", parts.port
        host.encode("idna")
    except ValueError:
        raise InputError(f"--prometheus has no valid host and port. {_EXAMPLE}") from None
    if parts.scheme not in ("", "http", "https") or not re.fullmatch(r"\w[\w.:-]*|::[\w:.]+", host):
        raise InputError(f"--prometheus is not an http or https address. {_EXAMPLE}")
    is_plain = port not in (None, 443, 8443) or _is_loopback(host)
    scheme = parts.scheme or ("http" if is_plain else "https")
    path, endpoints = _ENDPOINT.subn("", parts.path.rstrip("/"))
    path, pages = (path, 0) if endpoints else _PAGE.subn("", path)
    path = _VICTORIA_TENANT.sub(r"\g<0>/prometheus", _GRAFANA_PUSH.sub("", path))
    return Address(
        base=f"{scheme}://{parts.netloc.rpartition('@')[2]}{path}",
        host=host,
        username=parts.username and unquote(parts.username),
        password=parts.password and unquote(parts.password),
        parameters=() if endpoints or pages else tuple(parse_qsl(parts.query)),
    )


def stays_on_server(url: str, target: str) -> bool:
    """Whether a redirect keeps the host and port, or only moves from port 80 up to TLS."""
    try:
        old, new = urlsplit(url), urlsplit(target)
        ends = [(p.scheme, p.port or (443 if p.scheme == "https" else 80)) for p in (old, new)]
    except ValueError:
        return False
    # Parsers disagree about the host where there is a user name or a backslash.
    if old.hostname != new.hostname or "@" in new.netloc or "\\" in new.netloc:
        return False
    return ends[0] == ends[1] or ends == [("http", 80), ("https", 443)]


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
