"""A loopback proxy in front of a real server, to watch requests and to inject faults.

def rule(request, forward):
    if request.span_seconds > 3600:
        return refusal(422, "query processing would load too many samples into memory")
    return forward()

with running_proxy(prometheus_url, rule) as proxy:
    hindsight("pull", "--prometheus", proxy.url)
"""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import cramjam
import requests

from hindsight.jobs.sources.prometheus import protobuf


@dataclass
class Request:
    method: str
    target: str  # As on the request line.
    headers: Message
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def form(self):
        """Lists of values by name, from the URL and from a form body."""
        is_form = "urlencoded" in self.headers.get("Content-Type", "")
        return parse_qs(urlsplit(self.target).query + "&" + (self.body.decode() if is_form else ""))

    @property
    def query(self):
        return self.form.get("query", [""])[0]

    @property
    def span(self):
        """Unix seconds (start, end) of the raw samples asked for; None for any other request."""
        if self.path.endswith("/read"):
            query = protobuf.field(bytes(cramjam.snappy.decompress_raw(self.body)), 1)
            start, end = (protobuf.read_varint(protobuf.field(query, n), 0)[0] for n in (1, 2))
            return (start / 1000, (end + 1) / 1000) if start else None
        if self.path.endswith("/export") and "hindsight_probe" not in self.form["match[]"]:
            return float(self.form["start"][0]), float(self.form["end"][0])
        if length := re.search(r"\[(\d+)s\]$", self.query):
            end = float(self.form["time"][0])
            return end - int(length[1]) + 1, end
        return None

    @property
    def span_seconds(self):
        return self.span[1] - self.span[0] if self.span else 0


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    hang_up_after: int | None = None  # Bytes of the body, after which the connection is closed.

    def with_body(self, body):
        return replace(self, body=body)

    def with_fields(self, **fields):
        """The same JSON envelope with more in it, such as `warnings=[...]`."""
        return self.with_body(json.dumps(json.loads(self.body) | fields).encode())

    def frames(self):
        """The frames of a remote-read stream, each with its length and checksum."""
        at, frames = 0, []
        while at < len(self.body):
            size, start = protobuf.read_varint(self.body, at)
            frames.append(self.body[at : start + 4 + size])
            at = start + 4 + size
        return frames


def refusal(status, message="refused", headers=None):
    """An error in the API's envelope."""
    body = json.dumps({"status": "error", "errorType": "execution", "error": message}).encode()
    return Reply(status, body, {"Content-Type": "application/json", **(headers or {})})


def pass_through(request, forward):
    return forward()


def query_api_only(request, forward):
    """As Thanos and the managed services, which have neither remote read nor export."""
    return Reply(404) if request.path.endswith(("/read", "/export")) else forward()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request, proxy = Request(self.command, self.path, self.headers, body), self.server
        with proxy.lock:
            proxy.requests.append(request)
            proxy.in_flight += 1
            proxy.most_in_flight = max(proxy.most_in_flight, proxy.in_flight)
        try:
            reply = proxy.rule(request, lambda path=None: self.forward(request, path))
        finally:
            with proxy.lock:
                proxy.in_flight -= 1
        self.close_connection |= reply.hang_up_after is not None
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": len(reply.body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body[: reply.hang_up_after])

    do_POST = do_GET

    def forward(self, request, path):
        names = ("Content-Type", "Content-Encoding")
        headers = {name: request.headers[name] for name in names} | {"Accept-Encoding": "identity"}
        url = f"{self.server.upstream}{path or request.path}?{urlsplit(request.target).query}"
        with requests.Session() as session:
            session.trust_env = False
            answer = session.request(request.method, url, data=request.body, headers=headers)
        kept = {name: answer.headers[name] for name in names if name in answer.headers}
        return Reply(answer.status_code, answer.content, kept)

    def handle(self):
        with suppress(ConnectionError):  # The client may give up first.
            super().handle()

    def log_message(self, *_):
        pass


@contextmanager
def running_proxy(upstream, rule=pass_through):
    """Yield a proxy with `url`, the `requests` that it saw, and `most_in_flight`.

    `rule(request, forward)` returns a Reply; `forward()` gets the real server's, and
    `forward(path)` that for another path. Assign to `proxy.rule` to change it meanwhile.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as proxy:
        proxy.url = f"http://127.0.0.1:{proxy.server_port}"
        proxy.upstream, proxy.rule, proxy.requests = upstream, rule, []
        proxy.lock, proxy.in_flight, proxy.most_in_flight = threading.Lock(), 0, 0
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
