"""Whatever goes wrong, a read is whole or an exception, and of the class that says what to do."""

import gzip
import json
import logging
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import count

import google_crc32c
import pytest

from hindsight.analysis.units import parse_duration
from hindsight.jobs.errors import SourceError
from hindsight.jobs.sources.prometheus import blocks, connection, protobuf, refusals
from hindsight.jobs.sources.prometheus.faults import Incomplete, NotOffered, TooLarge
from hindsight.jobs.sources.prometheus.series import Selector
from support.prometheus import T0
from support.proxy import Reply, refusal
from support.reading import T0_MS, contents, read, reader_of
from support.servers import free_port


def on_reads(change):
    """A rule that changes the replies to the whole hour's request only."""
    return lambda request, forward: change(forward()) if request.span_seconds > 600 else forward()


def attempts(proxy):
    return sum(request.span_seconds > 600 for request in proxy.requests)


def reframed(reply, change):
    """The stream with each message changed, under a checksum that fits."""
    frames = []
    for frame in reply.frames():
        message = change(frame[protobuf.read_varint(frame, 0)[1] + 4 :])
        length = protobuf.number_field(0, len(message))[1:]
        frames.append(length + google_crc32c.value(message).to_bytes(4) + message)
    return reply.with_body(b"".join(frames))


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "exceeded maximum resolution of 11,000 points per timeseries"),
        (422, "query processing would load too many samples into memory in query execution"),
        (503, "query timed out in expression evaluation"),
        (400, "exceeded sample limit (50000000)"),
        (413, "Request Entity Too Large"),
        (414, "URI Too Long"),
        (504, "Gateway Time-out"),
        (422, "the query exceeded the maximum number of chunks (err-mimir-max-chunks-per-query)"),
        (500, "the query exceeded the maximum number of series (err-mimir-max-series-per-query)"),
        (400, "the total query time range exceeds the limit (err-mimir-max-total-query-length)"),
        (400, "the query time range exceeds the limit (query length: 800h0m0s, limit: 768h0m0s)"),
        (500, "the query hit the max number of chunks limit"),
        (500, "limit 1000 violated (got 1024)"),
        (422, "expanding series: proxy Series(): rpc error: exceeded chunks limit"),
        (500, "response larger than the max message size (110000000 vs 104857600)"),
        (422, "cannot select more than -search.maxSamplesPerQuery=1000000000 samples"),
        (503, "timeout exceeded; increase -search.maxQueryDuration"),
        (400, "Query time range must not be longer than 32 days"),
    ],
)
def test_a_limit_asks_for_a_split_and_is_never_sent_again(proxy, status, message):
    proxy.rule = on_reads(lambda _: refusal(status, message))
    with pytest.raises(TooLarge, match=str(status)):
        read(proxy.url, transport="range")
    assert attempts(proxy) == 1


@pytest.mark.parametrize(
    "fault",
    [
        refusal(429, "too many outstanding requests"),
        refusal(429, "request rate limit exceeded"),
        refusal(499, "query was canceled in query execution"),
        refusal(500, "storage fault"),
        refusal(422, "resource_exhausted"),
        refusal(422, "expanding series: proxy Series(): rpc error: code = Aborted desc = EOF"),
        refusal(503, "cannot handle more requests; increase -search.maxConcurrentRequests"),
        Reply(502, b"<html><title>502 Bad Gateway</title></html>"),
        Reply(408),
        Reply(200, b"half of it", hang_up_after=4),
    ],
    ids=lambda fault: str(fault.status),
)
def test_a_passing_fault_is_tried_again(proxy, fault):
    tries = count(1)
    proxy.rule = on_reads(lambda reply: fault if next(tries) <= 2 else reply)
    assert read(proxy.url) == proxy.whole
    assert attempts(proxy) == 3


@pytest.mark.parametrize(
    ("status", "kind", "expected_attempts"),
    [(500, Incomplete, 3), (429, SourceError, 3), *((s, SourceError, 1) for s in (400, 401, 403))],
)
def test_attempts_are_bounded_and_keep_the_servers_message(proxy, status, kind, expected_attempts):
    proxy.rule = on_reads(lambda _: refusal(status, "the disk is on fire"))
    with pytest.raises(kind, match="the disk is on fire") as raised:
        read(proxy.url, transport="range", retries=2)
    assert isinstance(raised.value, Incomplete | TooLarge) == (kind is Incomplete)
    assert attempts(proxy) == expected_attempts


@pytest.mark.parametrize(
    ("status", "message", "cure"),
    [
        (422, "unavailable with Prometheus Agent", "An agent keeps no history"),
        (422, "Can't query aggregated metric up without aggregation", "Adaptive Metrics"),
        (503, "outside the retention, according to -denyQueriesOutsideRetention", "a window that"),
        (422, 'unexpected token "-"; want "ident"; unparsed data: "-b}"', "the label names"),
        (400, {"code": 400, "message": "no such project"}, r"400: no such project\. Check"),
    ],
)
def test_a_refusal_that_no_other_request_avoids_ends_the_read(proxy, status, message, cure):
    proxy.rule = on_reads(lambda _: refusal(status, message))
    with pytest.raises(NotOffered, match=cure):
        read(proxy.url, transport="range")
    assert attempts(proxy) == 1


def test_an_older_thanos_with_no_store_for_the_span_has_no_samples_there(proxy):
    warning = "No StoreAPIs matched for this query"
    proxy.rule = lambda _, forward: forward().with_fields(warnings=[warning])
    assert read(proxy.url, ["up"], -7_200_000, 0, transport="range") == {}


def test_pauses_double_and_honour_retry_after(proxy, monkeypatch):
    pauses, replies = [], [refusal(500), refusal(500), refusal(429, headers={"Retry-After": "17"})]
    monkeypatch.setattr(connection, "_FIRST_PAUSE_SECONDS", 1)
    monkeypatch.setattr(connection.Connection, "_pause", lambda _, seconds: pauses.append(seconds))
    proxy.rule = on_reads(lambda reply: replies.pop(0) if replies else reply)
    assert read(proxy.url) == proxy.whole
    assert [int(pause) for pause in pauses] == [1, 2, 17]


def test_retry_after_may_be_a_date(monkeypatch):
    monkeypatch.setattr(refusals.time, "time", lambda: T0)
    assert refusals.retry_after_seconds("Thu, 01 Jan 2026 00:01:30 GMT") == 90
    assert refusals.retry_after_seconds("Wed, 31 Dec 2025 00:00:00 GMT") == 0
    assert refusals.retry_after_seconds("soon") == refusals.retry_after_seconds("-1") == 0


def test_a_request_for_a_very_long_pause_ends_the_read(proxy):
    proxy.rule = on_reads(lambda _: refusal(429, headers={"Retry-After": "86400"}))
    with pytest.raises(SourceError, match="pause of 86400 s"):
        read(proxy.url)
    assert attempts(proxy) == 1


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"warnings": ["store 10.0.0.1 is down"]}, "store 10.0.0.1 is down"),
        ({"isPartial": True}, "partial"),
        ({"status": "error", "error": "expanding series"}, "expanding series"),
        ({"data": {"resultType": "vector", "result": []}}, "not matrix"),
        ({"data": {"resultType": "matrix"}}, "no list of results"),
        ({"data": {"resultType": "matrix", "result": [{"metric": {}}]}}, "no list of plain"),
    ],
)
def test_a_warned_or_odd_envelope_is_not_whole(proxy, fields, message):
    proxy.rule = on_reads(lambda reply: reply.with_fields(**fields))
    with pytest.raises(Incomplete, match=message):
        read(proxy.url, transport="range")


def test_hints_layout_and_compression_change_nothing(proxy):
    def restyled(reply):
        envelope = json.loads(reply.body) | {"infos": ["x"], "warnings": ["PromQL info: x"]}
        body = gzip.compress(json.dumps(envelope, indent=1, sort_keys=True).encode())
        return Reply(200, body, {"Content-Encoding": "gzip"})

    proxy.rule = on_reads(restyled)
    assert read(proxy.url, transport="range") == proxy.whole


@pytest.mark.parametrize("transport", ["remote-read", "range"])
@pytest.mark.parametrize("kept", [0, 1, 100, -1])
def test_a_reply_that_is_cut_anywhere_is_not_whole(proxy, transport, kept):
    proxy.rule = on_reads(lambda reply: reply.with_body(reply.body[:kept]))
    with pytest.raises(Incomplete, match="cut short"):
        read(proxy.url, transport=transport)


@pytest.mark.parametrize("kept", [1, 2, 3, 4])
def test_a_stream_cut_between_two_frames_is_not_whole(proxy, kept):
    proxy.rule = on_reads(lambda reply: reply.with_body(b"".join(reply.frames()[:kept])))
    with pytest.raises(Incomplete, match="ended before its last frame"):
        read(proxy.url)


@pytest.mark.parametrize(
    ("words", "kind"),
    [(b"cannot populate chunk 8: not found\n", Incomplete), (b"exceeded sample limit\n", TooLarge)],
)
@pytest.mark.parametrize("kept", [0, 2])
def test_an_error_at_the_end_of_a_stream_is_passed_on(proxy, words, kind, kept):
    proxy.rule = on_reads(lambda reply: reply.with_body(b"".join(reply.frames()[:kept]) + words))
    with pytest.raises(kind, match=words.decode().strip()):
        read(proxy.url)


@pytest.mark.parametrize("rule", [on_reads, lambda change: lambda _, forward: change(forward())])
def test_a_flipped_bit_fails_the_checksum(proxy, rule):
    proxy.rule = rule(lambda reply: reply.with_body(reply.body.replace(b"job-0", b"job-8")))
    with pytest.raises(Incomplete, match=r"corrupt.*checksum"):
        read(proxy.url)


def test_overlapping_copies_of_chunks_are_merged(proxy):
    proxy.rule = on_reads(lambda reply: reply.with_body(b"".join(reply.frames()[:-1]) + reply.body))
    assert read(proxy.url) == proxy.whole


def test_an_unknown_encoding_is_refused_or_got_another_way(proxy, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("hindsight"), "propagate", True)
    caplog.set_level(logging.INFO, "hindsight")

    def as_xor2(reply):
        if "protobuf" not in reply.headers["Content-Type"]:
            return reply
        return reframed(reply, lambda message: message.replace(b"\x18\x01\x22", b"\x18\x04\x22"))

    proxy.rule = on_reads(as_xor2)
    with pytest.raises(SourceError, match=r"XOR2.*--transport range"):
        read(proxy.url, transport="remote-read")
    assert read(proxy.url) == proxy.whole
    assert "Changing to range selectors" in caplog.text


def test_an_answer_in_sample_mode_is_not_read_as_a_stream(proxy):
    def without_streaming(request, forward):
        reply = forward()
        if request.path.endswith("/read") and request.span:
            return replace(reply, headers={"Content-Type": "application/x-protobuf"})
        return reply

    proxy.rule = without_streaming
    with pytest.raises(SourceError, match="does not stream"):
        read(proxy.url, transport="remote-read")
    assert read(proxy.url) == proxy.whole


@pytest.mark.parametrize("compress", [False, True])
def test_a_reply_over_the_cap_asks_for_a_split(proxy, compress):
    body = b" " * (2 << 20)
    large = Reply(200, gzip.compress(body), {"Content-Encoding": "gzip"})
    proxy.rule = on_reads(lambda _: large if compress else Reply(200, body))
    with pytest.raises(TooLarge, match="over 1 MiB"):
        read(proxy.url, max_reply_mib=1)


@pytest.mark.parametrize("transport", ["remote-read", "range"])
def test_too_many_samples_ask_for_a_split(proxy, transport, monkeypatch):
    monkeypatch.setattr(blocks, "_MOST_SAMPLES", 239)
    monkeypatch.setattr(blocks, "_MOST_SAMPLES_PER_SERIES", 0)
    with pytest.raises(TooLarge, match="over 239 samples"):
        read(proxy.url, transport=transport)


def test_a_read_that_hangs_asks_for_a_split_but_a_server_that_hangs_ends_it(proxy):
    released = threading.Event()
    with reader_of(proxy.url) as reader:
        proxy.rule = lambda *_: released.wait() and Reply(500)
        brief = replace(reader.connection.settings, timeout=parse_duration("100ms"))
        reader.connection.settings = brief
        with pytest.raises(TooLarge, match="--timeout"):
            reader.read([Selector("up")], T0_MS, T0_MS + 1)
    with pytest.raises(SourceError, match="--timeout") as raised:
        read(proxy.url, timeout=brief.timeout)
    released.set()
    assert type(raised.value) is SourceError


def test_a_reply_that_trickles_without_end_is_given_up():
    def trickle(listener):
        with listener.accept()[0] as client, suppress(OSError):
            client.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
            while True:
                client.sendall(b"1\r\n \r\n")
                time.sleep(0.01)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, args=[listener], daemon=True).start()
        with pytest.raises(SourceError, match="--timeout"):
            read(f"127.0.0.1:{listener.getsockname()[1]}", timeout=parse_duration("300ms"))


def test_a_refused_connection_ends_the_read():
    with pytest.raises(SourceError, match=r"cannot connect .*refused") as raised:
        read(f"http://127.0.0.1:{free_port()}")
    assert type(raised.value) is SourceError


def test_a_web_page_is_not_taken_for_data(proxy):
    proxy.rule = lambda *_: Reply(200, b"<!doctype html><title>Sign in</title>")
    with pytest.raises(SourceError, match=r"not answer like a Prometheus API.*Sign in"):
        read(proxy.url)


def test_no_more_requests_are_in_flight_than_allowed(proxy):
    with reader_of(proxy.url, concurrency=2) as reader, ThreadPoolExecutor(8) as pool:
        reads = [
            pool.submit(reader.read, [Selector("up")], T0_MS, T0_MS + 3_600_000) for _ in range(24)
        ]
        assert all(contents(future.result()) == proxy.whole for future in reads)
    assert proxy.most_in_flight <= 2
