"""Where Prometheus is, how to be let in, and how hard it may be pressed."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Literal

from hindsight.analysis.setting import setting


@dataclass(frozen=True)
class PrometheusSettings:
    """Prometheus"""

    prometheus: str | None = setting(
        None,
        "The address of Prometheus, Thanos, Mimir, VictoriaMetrics or a managed service, with "
        "its path prefix.",
        metavar="URL",
        secret=True,
    )
    transport: Literal["auto", "remote-read", "export", "range"] = setting(
        "auto", "How samples are fetched. All give the same rows; auto takes the fastest offered."
    )
    tenant: str | None = setting(None, "The tenant in Mimir, Cortex or Thanos.", metavar="ID")
    header: tuple[str, ...] = setting(
        (), "A header for every request.", metavar="'NAME: VALUE'", secret=True
    )
    username: str | None = setting(None, "The user for basic auth.", metavar="NAME", secret=True)
    password: str | None = setting(
        None, "The password for basic auth. Safer in HINDSIGHT_PASSWORD.", secret=True
    )
    token: str | None = setting(None, "A bearer token. Safer in HINDSIGHT_TOKEN.", secret=True)
    token_file: Path | None = setting(
        None, "A file with a bearer token, read again for each request.", metavar="FILE"
    )
    token_command: str | None = setting(
        None,
        "A command that prints a bearer token, run again every five minutes and when refused.",
        metavar="COMMAND",
        secret=True,
    )
    sigv4_region: str | None = setting(
        None,
        "Sign requests for Amazon Managed Prometheus.  [default: the region in its address]",
        metavar="REGION",
    )
    ca_file: Path | None = setting(
        None, "The CA bundle that the server's certificate is checked against.", metavar="FILE"
    )
    client_cert: Path | None = setting(None, "The certificate for mutual TLS.", metavar="FILE")
    client_key: Path | None = setting(
        None, "Its private key, unless that is in the same file.", metavar="FILE"
    )
    insecure_skip_verify: bool = setting(False, "Do not check the server's certificate.")
    proxy: str | None = setting(
        None, "An HTTP proxy.  [default: HTTPS_PROXY or HTTP_PROXY]", metavar="URL", secret=True
    )
    concurrency: int = setting(2, "The most requests in flight at once.")
    timeout: timedelta = setting(timedelta(minutes=2), "The longest wait for one reply.")
    retries: int = setting(4, "How often a request is repeated after a passing fault.")
    max_reply_mib: int = setting(128, "A larger reply is dropped, and less is asked for.")

    def __post_init__(self) -> None:
        if not 1 <= self.concurrency <= 32:
            raise ValueError("--concurrency must be from 1 to 32")
        if not timedelta(0) < self.timeout <= timedelta(days=1):
            raise ValueError("--timeout must be longer than zero, and at most 1d")
        if self.retries < 0:
            raise ValueError("--retries must not be negative")
        if not 1 <= self.max_reply_mib <= 1024:
            raise ValueError("--max-reply-mib must be from 1 to 1024")
        if self.client_key and not self.client_cert:
            raise ValueError("--client-key needs --client-cert")
        if self.ca_file and self.insecure_skip_verify:
            raise ValueError("give --ca-file or --insecure-skip-verify, not both")
