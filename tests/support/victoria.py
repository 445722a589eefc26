"""A real VictoriaMetrics that holds series which a test spells out."""

import json
import math
from contextlib import contextmanager

import requests

from support.outside import program
from support.servers import free_port, serving, wait_until


@contextmanager
def running_victoria(all_series, folder, *flags):
    """Yield the URL of a server that holds `support.prometheus.Series`, less NaN and infinity."""
    folder.mkdir(parents=True, exist_ok=True)
    url = f"http://127.0.0.1:{free_port()}"
    command = [
        program("victoria-metrics"),
        f"-storageDataPath={folder / 'data'}",
        "-retentionPeriod=100y",
        f"-httpListenAddr={url.removeprefix('http://')}",
        *flags,
    ]
    with serving(command, f"{url}/health", folder / "victoria.log"):
        finite = (
            item._replace(samples=[sample for sample in item.samples if math.isfinite(sample[1])])
            for item in all_series
        )
        _load(url, [item for item in finite if item.samples])
        yield url


def _load(url, all_series):
    lines = [
        {
            "metric": {"__name__": item.metric, **item.labels},
            "values": [value for _, value in item.samples],
            "timestamps": [round(time * 1000) for time, _ in item.samples],
        }
        for item in all_series
    ]
    body = "".join(json.dumps(line) + "\n" for line in lines)
    requests.post(f"{url}/api/v1/import", body.encode(), timeout=60).raise_for_status()
    expected = {(_identity(s["metric"]), t) for s in lines for t in s["timestamps"]}

    def is_searchable():
        requests.get(f"{url}/internal/force_flush", timeout=60)
        # A search that came too early would be cached, so each is spelt differently.
        everything = {"match[]": f'{{__name__!="",__name__!="{free_port()}"}}', "start": "1"}
        exported = requests.get(f"{url}/api/v1/export", everything | {"end": "4e9"}, timeout=60)
        stored = map(json.loads, exported.content.splitlines())
        return expected <= {(_identity(s["metric"]), t) for s in stored for t in s["timestamps"]}

    wait_until(is_searchable, "VictoriaMetrics to store the series", seconds=30)


def _identity(labels):
    return frozenset(pair for pair in labels.items() if pair[1])
