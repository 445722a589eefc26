"""Real clusters' scrapes. The totals were computed from the same files by another parser."""

import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests
import zstandard

from support.outside import shared
from support.prometheus import running_prometheus
from support.servers import wait_until

# Running pods with their cores and bytes, and nodes with their allocatable cores and bytes.
TOTALS = {
    "minikube-1.16/ksm": (15, 0.950, 387_973_120, 1, 2, 4_029_632_512),
    "minikube-1.19/ksm": (18, 1.055, 340_544_320, 1, 5, 8_232_894_464),
    "minikube-1.23/ksm": (18, 1.155, 445_401_920, 1, 5, 8_232_828_928),
    "minikube-1.28/ksm": (19, 1.395, 539_773_760, 1, 6, 8_232_615_936),
    "minikube-1.31/ksm": (18, 1.355, 524_045_120, 1, 10, 16_485_224_448),
    "minikube-1.35/ksm": (18, 1.355, 524_045_120, 1, 14, 8_216_887_296),
    "ksm-only/gke": (27, 2.467, 1_666_777_088, 3, 2.82, 8_296_009_728),
}
# Bound, and so holding their requests, but still Pending: the totals above leave them out.
NOT_YET_RUNNING = {
    "minikube-1.16/ksm": "e2e-container-creating",
    "minikube-1.19/ksm": "e2e-cronjob-1685499600-q8vsn",
}


def totals(hindsight, left_out=""):
    ((pods, cores, memory),) = hindsight.query(
        "SELECT count(*), round(sum(cpu_request_cores), 6), sum(memory_request_bytes) "
        f"FROM pods WHERE node IS NOT NULL AND pod <> '{left_out}'"
    )
    ((nodes, node_cores, node_memory),) = hindsight.query(
        "SELECT count(*), round(sum(cpu_allocatable_cores), 6), sum(memory_allocatable_bytes) "
        "FROM nodes"
    )
    return pods, cores, memory, nodes, node_cores, node_memory


@pytest.mark.parametrize("name", TOTALS)
def test_a_saved_scrape_gives_its_clusters_totals(hindsight, name):
    path = shared(f"data/scrapes/{name}.prom.zst")
    hindsight("import", "scrape", path, "--at", "2026-07-01T00:00:00Z")
    assert totals(hindsight, NOT_YET_RUNNING.get(name, "")) == TOTALS[name]
    assert hindsight.query("SELECT pod FROM pods WHERE workload_guessed") == []
    if name in NOT_YET_RUNNING:
        assert totals(hindsight)[0] == TOTALS[name][0] + 1


class PlainText(SimpleHTTPRequestHandler):
    def guess_type(self, path):
        return "text/plain; version=0.0.4"

    def log_message(self, *_):
        pass


@pytest.fixture
def exporters(tmp_path):
    """The address of a server with minikube 1.35's two scrapes."""
    for name in ("ksm", "cadvisor"):
        with zstandard.open(shared(f"data/scrapes/minikube-1.35/{name}.prom.zst")) as scrape:
            (tmp_path / name).write_bytes(scrape.read())
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(PlainText, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_real_prometheus_that_scrapes_minikube_gives_its_totals(hindsight, exporters, tmp_path):
    jobs = (
        f"- {{job_name: {name}, metrics_path: /{name}, honor_timestamps: false, "
        f"scrape_interval: 1s, static_configs: [{{targets: ['{exporters}']}}]}}\n"
        for name in ("ksm", "cadvisor")
    )
    config = "scrape_configs:\n" + "".join(jobs)
    with running_prometheus(tmp_path / "prometheus", config=config) as server:

        def both_were_scraped_thrice():
            time.sleep(0.2)
            query = {"query": "sum_over_time(up[5m]) >= 3"}
            reply = requests.get(f"{server.url}/api/v1/query", query, timeout=10)
            return len(reply.json()["data"]["result"]) == 2

        wait_until(both_were_scraped_thrice, "three scrapes")
        hindsight("pull", "--prometheus", server.url, "--since", "10m")
    assert totals(hindsight) == TOTALS["minikube-1.35/ksm"]
    assert hindsight.query(
        "SELECT count(*), sum(peak) FROM ("
        "SELECT max(memory_bytes) AS peak FROM usage GROUP BY namespace, pod, container)"
    ) == [(17, 523_374_592)]
    assert hindsight.query("SELECT pod FROM pods WHERE node IS NULL") == [
        ("e2e-container-pending",)
    ]
    assert hindsight.query("SELECT * FROM ooms") == []
