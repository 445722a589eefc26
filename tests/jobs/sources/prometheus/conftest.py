from types import SimpleNamespace

import pytest

from hindsight.jobs.sources.prometheus import connection
from support.prometheus import running_prometheus, series, write_blocks
from support.proxy import running_proxy
from support.reading import written


@pytest.fixture(scope="session")
def small_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    all_series = [series("up", lambda t, n=n: n + t, end=3600, job=f"job-{n}") for n in range(4)]
    write_blocks(all_series, folder)
    with running_prometheus(folder) as server:
        yield SimpleNamespace(url=server.url, whole=written(all_series))


@pytest.fixture
def proxy(small_server):
    """In front of a real Prometheus. `proxy.whole` is what a read of `up` must give."""
    with running_proxy(small_server.url) as running:
        running.whole = small_server.whole
        yield running


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(connection, "_FIRST_PAUSE_SECONDS", 0.001)
