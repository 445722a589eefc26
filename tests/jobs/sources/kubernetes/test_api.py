"""Faults that a healthy API server will not show, from a stand-in on loopback."""

import json
import os
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import urllib3

from hindsight.jobs.sources.kubernetes import api
from support.apiserver import write_kubeconfig
from support.kubernetes_objects import forget_real_clusters, node, pod, pod_metrics, thing
from support.proxy import running_proxy
from support.servers import free_port

PODS, NODES = "/api/v1/pods", "/api/v1/nodes"
METRICS = "/apis/metrics.k8s.io/v1/pods"
PLANTED = "planted-hunter2"


def page(*items, more=""):
    return 200, {"metadata": {"continue": more}, "items": items}


class Handler(BaseHTTPRequestHandler):
    """Gives a path's replies in turn, and the last one for ever."""

    def do_GET(self):
        url = urlsplit(self.path)
        self.server.asked.append((url.path, parse_qs(url.query), self.headers["Authorization"]))
        replies = self.server.replies.get(url.path, [(404, {})])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        status, body, *headers = reply() if callable(reply) else reply
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def _no_real_cluster(monkeypatch, tmp_path):
    forget_real_clusters(monkeypatch, tmp_path)
    monkeypatch.setattr(api, "RETRY", api.RETRY.new(backoff_factor=0))


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as stand_in:
        stand_in.handle_error = lambda *_: None
        stand_in.url, stand_in.asked = f"http://127.0.0.1:{stand_in.server_port}", []
        measured = pod_metrics("a", datetime.now(UTC).isoformat(), version="v1")
        stand_in.replies = {
            PODS: [page(pod("a"))],
            NODES: [page(node())],
            METRICS: [page(measured)],
        }
        kubeconfig = write_kubeconfig(tmp_path / "kubeconfig", stand_in.url, {"token": "t"})
        monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
        threading.Thread(target=stand_in.serve_forever, args=[0.01]).start()
        yield stand_in
        stand_in.shutdown()


def asked(server, path):
    return [query for seen, query, _ in server.asked if seen == path]


def test_an_expired_list_is_begun_again_and_its_first_pages_are_dropped(hindsight, server):
    server.replies[PODS] = [
        page(pod("stale"), more="1"),
        (410, {}),
        page(pod("a"), more="2"),
        page(pod("b")),
    ]
    hindsight("snapshot")
    assert [query.get("continue") for query in asked(server, PODS)] == [None, ["1"], None, ["2"]]
    assert all(query["limit"] == ["500"] for query in asked(server, PODS))
    assert hindsight.query("SELECT pod FROM pods") == [("a",), ("b",)]


def test_a_lone_snapshot_s_usage_and_pods_cover_the_same_minute(hindsight, server):
    hindsight("snapshot")
    assert hindsight.query(
        "SELECT timestamp = start_time, epoch(end_time - start_time) FROM usage, pods"
    ) == [(True, 60)]


def test_passing_faults_are_retried_as_the_server_asks(hindsight, server, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    cut_off = (200, b"{", ("Content-Length", 99))
    busy = [(429, {}, ("Retry-After", seconds)) for seconds in (2, 86400)]
    server.replies[PODS] = [*busy, cut_off, page(pod("a"))]
    hindsight("snapshot")
    assert waits == [2, 30]
    assert hindsight.query("SELECT pod FROM pods") == [("a",)]


@pytest.mark.parametrize(
    ("replies", "message", "requests"),
    [
        ([(500, {"message": "etcd is down"})], "HTTP 500: etcd is down", 4),
        ([(410, {})], "HTTP 410", 4),
        ([(200, b"<html>")], "something other than a JSON object", 1),
        ([(200, {"kind": "Status"})], "no list of objects", 1),
        ([page(pod("a"), more="again")], "the same page twice", 2),
        ([(302, {}, ("Location", NODES))], "HTTP 302", 1),
        ([lambda: time.sleep(1) or page()], "did not answer /api/v1/pods in time", 2),
    ],
)
def test_a_lasting_fault_ends_in_words(hindsight, server, monkeypatch, replies, message, requests):
    if callable(replies[0]):
        monkeypatch.setattr(api, "TIMEOUT", urllib3.Timeout(read=0.3))
    server.replies[PODS] = replies
    assert message in hindsight.error("snapshot", code=3)
    assert len(asked(server, PODS)) == requests
    assert not Path("hindsight.duckdb").exists()


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((404, {}), "serves no metrics.k8s.io API. Install metrics-server"),
        ((503, {}), "HTTP 503"),
        (page(), "has measured none of the running pods"),
    ],
)
def test_without_usage_the_state_is_stored_and_the_exit_is_3(hindsight, server, reply, message):
    server.replies[METRICS] = [reply]
    assert message in hindsight.error("snapshot", code=3)
    assert hindsight.query("SELECT pod, node FROM pods JOIN nodes USING (node)") == [("a", "n1")]


def test_a_kind_that_fails_keeps_its_manifests_and_newer_fields_are_no_fault(hindsight, server):
    newer = thing("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "web", spec={"later": 1})
    server.replies["/apis/autoscaling.k8s.io/v1/verticalpodautoscalers"] = [page(newer), (500, {})]
    hindsight("snapshot")
    assert "lacks verticalpodautoscalers.autoscaling.k8s.io" in hindsight.error("snapshot", code=3)
    assert hindsight.query("SELECT name FROM manifests") == [("web",)]


def test_an_unreadable_object_is_owned_up_to(hindsight, server):
    server.replies[PODS] = [page(pod("a"), pod("b", cpu="lots"))]
    assert "1 object could not be read" in hindsight.error("snapshot", code=3)
    assert hindsight.query("SELECT pod FROM pods") == [("a",)]


def test_a_failed_poll_is_a_gap_and_the_run_goes_on(hindsight, server, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: clock.append(clock.pop() + seconds))
    server.replies[PODS] = [page(pod("a"))] * 2 + [(500, {})] * 4 + [page(pod("a"))]
    said = hindsight.error("snapshot", "--every", "60s", "--for", "5m", code=3)
    assert "is a gap" in said
    assert "of 5 polls, 1 left a gap" in said
    assert clock == [240]
    assert len(asked(server, "/apis/apps/v1/replicasets")) == 2  # The first poll and the last.
    assert hindsight.query("SELECT start_clipped, end_clipped FROM pods") == [(True, True)] * 2


def test_another_cluster_is_not_mixed_in(hindsight, server):
    server.replies["/api/v1/namespaces"] = [
        page(thing("v1", "Namespace", "kube-system", None, {"uid": uid})) for uid in "12"
    ]
    hindsight("snapshot")
    assert "holds snapshots of another cluster" in hindsight.error("snapshot")


def test_a_renewed_token_file_is_read_again(hindsight, server):
    Path("token").write_text("old\n")
    write_kubeconfig("kubeconfig", server.url, {"tokenFile": "token"})
    server.replies[PODS].insert(0, lambda: Path("token").write_text("new\n") and (401, {}))
    hindsight("snapshot")
    assert [token for *_, token in server.asked[:2]] == ["Bearer old", "Bearer new"]


def test_a_token_that_the_server_echoes_is_not_shown(hindsight, server):
    write_kubeconfig("kubeconfig", server.url, {"token": PLANTED})
    server.replies[PODS] = [(400, {"message": f"cannot parse Bearer {PLANTED}"})]
    assert "cannot parse Bearer ***" in hindsight.error("snapshot", code=3)


@pytest.mark.parametrize("command", [["sh", "-c", f"echo {PLANTED} >&2; false"], ["absent-tool"]])
def test_a_failed_plug_in_is_named_and_not_quoted(hindsight, server, caplog, command):
    version = "client.authentication.k8s.io/v1"
    plug_in = {"apiVersion": version, "command": command[0], "args": command[1:]}
    write_kubeconfig("kubeconfig", server.url, {"exec": plug_in})
    said = hindsight.error("snapshot", code=3)
    assert "login plug-in of context test" in said
    assert PLANTED not in said + caplog.text
    assert server.asked == []


def test_a_proxy_is_given_the_login_in_its_address(hindsight, server):
    with running_proxy(server.url) as proxy:
        address = {"proxy-url": proxy.url.replace("//", "//me:p%40ss@")}
        write_kubeconfig("kubeconfig", server.url, {}, address)
        hindsight("snapshot")
    assert {r.headers["Proxy-Authorization"] for r in proxy.requests} == {"Basic bWU6cEBzcw=="}


def test_a_switch_of_context_meanwhile_does_not_change_the_cluster(hindsight, server):
    elsewhere = f"{server.url}/elsewhere"
    server.replies[PODS] = [lambda: write_kubeconfig("kubeconfig", elsewhere, {}) and (401, {})]
    assert "does not accept these credentials" in hindsight.error("snapshot", code=3)
    assert {path for path, *_ in server.asked} == {PODS}


def test_contexts_are_chosen_as_kubectl_chooses_them(hindsight, server, monkeypatch):
    files = [
        write_kubeconfig(name, server.url, {"token": name}, context=name) for name in ("one", "two")
    ]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))
    hindsight("snapshot")
    hindsight("snapshot", "--context", "two")
    assert [token for path, _, token in server.asked if path == PODS] == [
        "Bearer one",
        "Bearer two",
    ]
    assert "it has one, two. Choose one with --context. Did you mean two?" in hindsight.error(
        "snapshot", "--context", "twoo"
    )


def test_a_server_that_is_not_there_is_named_without_its_password(hindsight):
    address = f"127.0.0.1:{free_port()}"
    write_kubeconfig("kubeconfig", f"http://user:{PLANTED}@{address}", {})
    said = hindsight.error("snapshot", "--kubeconfig", "kubeconfig", code=3)
    assert f"cannot connect to the API server at http://{address}" in said
    assert PLANTED not in said


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "no kubeconfig in $KUBECONFIG or ~/.kube, and no in-cluster service account"),
        (["--in-cluster"], "there is no in-cluster service account"),
        (["--context", "x"], "there is no kubeconfig for context x"),
        (["--kubeconfig", "absent"], "absent"),
        (["--kubeconfig", "serverless"], "has no address"),
        (["--kubeconfig", "broken"], "its cluster or its user is missing or malformed"),
        (["--for", "1h"], "--for needs an interval"),
    ],
)
def test_without_an_address_nothing_is_contacted(hindsight, monkeypatch, flags, message):
    monkeypatch.setattr(api.ApiServer, "_request", lambda *_: pytest.fail("a request was made"))
    config = json.loads(write_kubeconfig("serverless", "", {"token": PLANTED}).read_text())
    Path("broken").write_text(json.dumps(config | {"clusters": [{"name": "test", "x": PLANTED}]}))
    said = hindsight.error("snapshot", *flags)
    assert message in said
    assert PLANTED not in said
