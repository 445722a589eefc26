"""Let a worker that shares no disk with us into Prometheus."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from requests import Request

from hindsight.jobs.sources.prometheus.address import parse_address
from hindsight.jobs.sources.prometheus.credentials import Credentials
from hindsight.jobs.sources.prometheus.reader import Reader, open_reader
from hindsight.jobs.sources.prometheus.settings import PrometheusSettings
from hindsight.jobs.sources.secrets import Secrets

_FILES = ("ca_file", "client_cert", "client_key")


@dataclass(frozen=True)
class Passport:
    settings: PrometheusSettings
    files: dict[str, bytes] = field(repr=False)  # By setting.

    @contextmanager
    def opened(self) -> Iterator[Reader]:
        """The files lie in a folder of the worker's user alone, and only meanwhile."""
        with tempfile.TemporaryDirectory(prefix="hindsight-") as folder:
            copies: dict[str, Any] = {name: Path(folder, name) for name in self.files}
            for name, copy in copies.items():
                copy.write_bytes(self.files[name])
            with open_reader(replace(self.settings, **copies)) as reader:
                yield reader


def passports(settings: PrometheusSettings) -> Iterator[Passport]:
    """One for each task, since tokens and certificates are renewed while a long pull runs."""
    address = parse_address(settings.prometheus)
    credentials = Credentials(settings, address, Secrets())
    while True:
        own = replace(settings, concurrency=1)  # The limit holds for all tasks together.
        if settings.token_file or settings.token_command:
            token = credentials(Request("GET", address.base).prepare()).headers["Authorization"]
            own = replace(own, token=str(token), token_file=None, token_command=None)
        named = {name: getattr(settings, name) for name in _FILES}
        yield Passport(own, {name: path.read_bytes() for name, path in named.items() if path})
