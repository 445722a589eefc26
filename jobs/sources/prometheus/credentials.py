"""Prove who we are on each attempt."""

import re
import shlex
import subprocess
import threading
import time
from pathlib import Path
from typing import Any

from requests import PreparedRequest

from hindsight.jobs.errors import InputError, SourceError
from hindsight.jobs.sources.prometheus.address import Address
from hindsight.jobs.sources.prometheus.settings import PrometheusSettings
from hindsight.jobs.sources.secrets import Secrets

_TOKEN_SECONDS = 300
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+): *([ -~]*)", re.ASCII)


class Credentials:
    """A `requests` auth hook that adds the tenant, the user's headers and one kind of proof."""

    def __init__(self, settings: PrometheusSettings, address: Address, secrets: Secrets) -> None:
        self._settings, self._secrets = settings, secrets
        self._headers = _fixed_headers(settings)
        for _, value in (*map(_split_header, settings.header), *address.parameters):
            secrets.add_unless_short(value, *value.split()[1:], *re.findall(r"=([^;=]+)", value))
        username = settings.username or address.username
        password = settings.password or address.password
        secrets.add(address.password)
        ways = {
            "a user and password": username or password,
            "--token": settings.token,
            "--token-file": settings.token_file,
            "--token-command": settings.token_command,
            "--sigv4-region": settings.sigv4_region,
            "an Authorization header": "authorization" in map(str.lower, self._headers),
        }
        given = [name for name, value in ways.items() if value]
        if len(given) > 1:
            raise InputError(f"{given[0]} and {given[1]} are both set. Keep one of them.")
        if password and not username:
            raise InputError("a password needs a user. Give --username.")
        if username:
            self._headers["Authorization"] = f"Basic {secrets.add_login(username, password or '')}"
        if settings.token:
            self._headers["Authorization"] = self._bearer(settings.token, "--token")
        self._region = settings.sigv4_region or (None if given else address.aws_region)
        self._aws: Any = None
        self._lock = threading.Lock()
        self._from_command, self._expires_at = "", 0.0

    def __call__(self, request: PreparedRequest) -> PreparedRequest:
        request.headers.update(self._headers)
        if self._settings.token_file:
            request.headers["Authorization"] = self._read_token(self._settings.token_file)
        elif self._settings.token_command:
            request.headers["Authorization"] = self._run_command(self._settings.token_command)
        elif self._region:
            self._sign(request)
        return request

    def renew(self) -> bool:
        """Forget a refused token. Returns whether the next attempt may have another."""
        self._expires_at = 0.0
        return bool(self._settings.token_command or self._settings.token_file)

    def _bearer(self, text: str, origin: str) -> str:
        token = text.strip().removeprefix("Bearer ")
        if not re.fullmatch(r"[!-~]+", token):
            raise InputError(f"{origin} must give the token alone, as one word of ASCII.")
        self._secrets.add(token)
        return f"Bearer {token}"

    def _read_token(self, path: Path) -> str:
        try:
            text = path.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:  # The path is not shown: it may be a token under the wrong flag.
            raise InputError(f"cannot read --token-file: {error.strerror}. Check it.") from None
        return self._bearer(text, "--token-file")

    def _run_command(self, command: str) -> str:
        with self._lock:
            if time.monotonic() >= self._expires_at:
                output = _output_of(command, self._settings.timeout.total_seconds())
                self._from_command = self._bearer(output, "--token-command")
                self._expires_at = time.monotonic() + _TOKEN_SECONDS
            return self._from_command

    def _sign(self, request: PreparedRequest) -> None:
        try:
            from botocore.auth import SigV4Auth
            from botocore.awsrequest import AWSRequest
            from botocore.exceptions import BotoCoreError, ClientError
            from botocore.session import Session
        except ImportError:
            raise InputError(
                "signing for AWS needs botocore. Install kube-hindsight with its [aws] extra."
            ) from None
        try:
            with self._lock:
                self._aws = self._aws or Session().get_credentials()
            keys = self._aws and self._aws.get_frozen_credentials()
        except (BotoCoreError, ClientError) as error:
            cause = self._secrets.hide(str(error))
            raise SourceError(f"cannot get AWS credentials: {cause}. Log in again.") from None
        if not keys:
            raise SourceError(
                "found no AWS credentials to sign with. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID "
                "and AWS_SECRET_ACCESS_KEY, or run under a role."
            )
        unsigned = AWSRequest(request.method, request.url, data=request.body)
        SigV4Auth(keys, "aps", self._region).add_auth(unsigned)
        signature = unsigned.headers["Authorization"].rpartition("=")[2]
        self._secrets.add(keys.access_key, keys.secret_key, keys.token, signature)
        request.headers.update(unsigned.headers.items())


def _split_header(line: str) -> tuple[str, str]:
    if not (found := _HEADER.fullmatch(line.strip())):
        raise InputError("a --header is malformed. Write it as 'Name: value', in ASCII.")
    return found[1], found[2]


def _fixed_headers(settings: PrometheusSettings) -> dict[str, str]:
    headers = {}
    if settings.tenant:
        if not re.fullmatch(r"[!-~]+", settings.tenant):
            raise InputError("--tenant must be one word of ASCII, such as team-a or a|b.")
        headers = {"X-Scope-OrgID": settings.tenant, "THANOS-TENANT": settings.tenant}
    return headers | dict(map(_split_header, settings.header))


def _output_of(command: str, seconds: float) -> str:
    """Neither the command nor what it says is ever shown, since both may hold secrets."""
    try:
        done = subprocess.run(
            shlex.split(command),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
            check=True,
        )
    except (ValueError, IndexError):
        raise InputError("--token-command is empty or has an open quote. Mend it.") from None
    except OSError as error:
        raise InputError(
            f"cannot start --token-command: {error.strerror}. Check the program's name and PATH."
        ) from None
    except subprocess.CalledProcessError as error:
        raise SourceError(
            f"--token-command ended with exit code {error.returncode}. Run it yourself to see why."
        ) from None
    except subprocess.TimeoutExpired:
        raise SourceError(
            "--token-command did not end within --timeout. Run it yourself to see why."
        ) from None
    return done.stdout.decode("utf-8-sig", errors="replace")
