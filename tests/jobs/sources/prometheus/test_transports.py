"""All three transports give exactly the samples that real servers were given."""

import json
import math
import random
import struct
from contextlib import ExitStack

import cramjam
import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st

from hindsight.jobs.errors import SourceError
from hindsight.jobs.sources.prometheus.faults import Incomplete, TooLarge
from hindsight.jobs.sources.prometheus.protobuf import bytes_field, number_field
from hindsight.jobs.sources.prometheus.series import Matcher, Selector
from support.prometheus import T0, Series, running_prometheus, series, write_blocks
from support.proxy import Reply, query_api_only, refusal, running_proxy
from support.reading import T0_MS, contents, read, reader_of, written
from support.servers import free_port, wait_until
from support.victoria import running_victoria

AWKWARD = 'a "b" \\ \n é 名 ","values":[[1,"2"]]} or up{'
DAY_MS = 86_400_000


def uneven(metric, values, **labels):
    """Steps that need every width in which XOR chunks hold a change of step."""
    chance, time, samples = random.Random(1), 0, []
    for value in values:
        time += chance.choice([1, 250, 15_000, 15_000, 15_001, 23_192, 60_000, 200_000, 900_000])
        samples.append((T0 + time // 125 * 0.125 + len(samples), value))
    return Series(metric, labels, samples)


def any_doubles(count):
    chance = random.Random(2)
    return [struct.unpack("d", chance.randbytes(8))[0] for _ in range(count)]


ORDINARY = [
    series("steady", 1, end=43_200, step=15, pod="a"),
    series("steady", lambda t: t // 5000, end=43_200, pod="b", values_of="x"),
    series("steady", 7, end=600, pod=AWKWARD),
    series("lone", [5], start=300, pod="a"),
    uneven("counter", [n * n * 0.25 for n in range(400)], pod="a", cluster="prod"),
    uneven("counter", [n * 4096 for n in range(400)], pod="a", cluster="dev"),
    uneven("counter", [-n for n in range(400)], pod="a"),
]
EXTREME = [uneven("extreme", [*any_doubles(300), math.inf, -math.inf, math.nan, 5e-324, 0.1 + 0.2])]
METRICS = ("steady", "lone", "counter", "absent")
EXTERNAL = "global:\n  external_labels: {cluster: prod, replica: '0', pod: x}\n"


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transports")
    with ExitStack() as servers:
        write_blocks(ORDINARY + EXTREME, folder)
        flags = "--storage.remote.read-max-bytes-in-frame=300", "--web.enable-remote-write-receiver"
        prometheus = servers.enter_context(running_prometheus(folder, *flags, config=EXTERNAL))
        victoria = servers.enter_context(running_victoria(ORDINARY, folder / "victoria"))
        yield {"prometheus": prometheus.url, "victoria": victoria}


WAYS = [
    ("prometheus", "remote-read"),
    ("prometheus", "range"),
    ("victoria", "export"),
    ("victoria", "range"),
]


@pytest.fixture(scope="module", params=WAYS, ids="-".join)
def reader(request, urls):
    with reader_of(urls[request.param[0]], transport=request.param[1]) as opened:
        yield opened


def test_a_day_is_read_exactly_and_without_external_labels(reader):
    block = reader.read([Selector(name) for name in METRICS], T0_MS, T0_MS + DAY_MS)
    assert contents(block) == written(ORDINARY, 0, DAY_MS)


@settings(max_examples=12)
@given(st.integers(0, 40), st.integers(1, 400), st.integers(-1, 1), st.integers(-1, 1))
def test_any_window_holds_its_start_and_not_its_end(reader, minute, length, early, late):
    start, end = minute * 60_000 + early, (minute + length) * 60_000 + late
    block = reader.read([Selector(name) for name in METRICS], T0_MS + start, T0_MS + end)
    assert contents(block) == written(ORDINARY, start, end)


@pytest.mark.parametrize(
    ("selectors", "chosen"),
    [
        ([Selector("counter", (Matcher("cluster", "=", "prod"),))], [4]),
        ([Selector("counter", (Matcher("cluster", "=", ""),))], [6]),
        ([Selector("counter", (Matcher("cluster", "!=", "prod"),))], [5, 6]),
        ([Selector("counter", (Matcher("cluster", "=~", "p.*|dev"),))], [4, 5]),
        ([Selector("counter", (Matcher("cluster", "!~", "p.*"),))], [5, 6]),
        ([Selector("steady", (Matcher("replica", "=", "0"),))], []),
        ([Selector("steady", (Matcher("pod", "=", AWKWARD),))], [2]),
        ([Selector("steady"), Selector("steady", (Matcher("pod", "=", "a"),))], [0, 1, 2]),
    ],
)
def test_matchers_mean_the_same_everywhere(reader, selectors, chosen):
    block = reader.read(selectors, T0_MS, T0_MS + 3_600_000)
    assert contents(block) == written([ORDINARY[i] for i in chosen])


def test_the_server_counts_series_by_label(reader):
    found = reader.label_sets("counter", ["cluster", "nothing"], [], T0_MS, T0_MS + 3_600_000)
    assert sorted(found, key=str) == [({"cluster": "dev"}, 1), ({"cluster": "prod"}, 1), ({}, 1)]


@pytest.mark.parametrize("transport", ["remote-read", "range"])
def test_every_double_arrives_to_the_last_bit(urls, transport):
    found = read(urls["prometheus"], ["extreme"], 0, DAY_MS, transport=transport)
    assert found == written(EXTREME, 0, DAY_MS)


@pytest.mark.parametrize(("server", "transport"), WAYS)
def test_staleness_markers_are_not_samples(urls, server, transport):
    metric, stale = transport.replace("-", "_"), struct.pack("<Q", 0x7FF0000000000002)
    doubles = [struct.pack("<d", 1), stale, struct.pack("<d", 3)]
    samples = (b"\x09" + v + number_field(2, T0_MS + DAY_MS + i) for i, v in enumerate(doubles))
    name = bytes_field(1, bytes_field(1, b"__name__") + bytes_field(2, metric.encode()))
    request = bytes_field(1, name + b"".join(bytes_field(2, sample) for sample in samples))
    body = bytes(cramjam.snappy.compress_raw(request))
    requests.post(f"{urls[server]}/api/v1/write", body, timeout=30).raise_for_status()

    def found():
        requests.get(f"{urls[server]}/internal/force_flush", timeout=30)
        uncached = Selector(metric, (Matcher("a", "!=", str(free_port())),))
        return list(
            read(urls[server], [uncached], DAY_MS, 2 * DAY_MS, transport=transport).values()
        )

    wait_until(found, "the samples to be stored", seconds=30)
    assert found() == [[(T0_MS + DAY_MS, "1.0"), (T0_MS + DAY_MS + 2, "3.0")]]


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        (lambda body: body[:-9], Incomplete, "cut short"),
        (lambda body: body + b"cannot read a block: I/O error\n", Incomplete, "I/O error"),
        (lambda body: body + b"timeout; see -search.maxExportDuration", TooLarge, "maxExport"),
    ],
)
def test_an_export_that_breaks_off_is_not_whole(urls, change, kind, words):
    def rule(request, forward):
        reply = forward()
        return reply.with_body(change(reply.body)) if request.span else reply

    with running_proxy(urls["victoria"], rule) as proxy, pytest.raises(kind, match=words):
        read(proxy.url, METRICS)


def test_external_labels_are_found_where_the_configuration_is_hidden(urls):
    def rule(request, forward):
        return Reply(403) if "/status/" in request.path or "/label/" in request.path else forward()

    with running_proxy(urls["prometheus"], rule) as proxy:
        assert read(proxy.url, METRICS, transport="remote-read") == written(ORDINARY)


@pytest.mark.parametrize(("server", "transport"), [WAYS[0], WAYS[2]])
def test_the_fastest_transport_is_chosen(urls, server, transport):
    with reader_of(urls[server]) as reader:
        assert reader.transport == transport


@pytest.mark.parametrize(
    "answer",
    [
        *(Reply(status) for status in (204, 400, 401, 403, 404, 405, 415, 422, 500, 501, 503)),
        Reply(200, b"<html>Grafana</html>", {"Content-Type": "text/html"}),
        Reply(200, b"\x00", {"Content-Type": "application/x-protobuf"}),
        Reply(302, headers={"Location": "/api/v1/read"}),
        Reply(200, b"cut", hang_up_after=1),
    ],
    ids=lambda answer: str(answer.status),
)
def test_any_refusal_of_the_probes_leads_to_range_selectors(proxy, answer):
    proxy.rule = lambda request, forward: forward() if request.query else answer
    with reader_of(proxy.url) as reader:
        assert contents(reader.read([Selector("up")], T0_MS, T0_MS + 3_600_000)) == proxy.whole
        assert reader.transport == "range"


@pytest.mark.parametrize(
    ("server", "transport"), [("victoria", "remote-read"), ("prometheus", "export")]
)
def test_a_forced_transport_that_is_not_offered_is_an_error(urls, server, transport):
    with pytest.raises(SourceError, match=f"does not offer --transport {transport}"):
        read(urls[server], transport=transport)


def test_range_queries_are_portable_and_forbid_partial_answers(proxy):
    read(proxy.url, transport="range")
    request = proxy.requests[-1]
    assert (request.method, request.target) == ("POST", "/api/v1/query")
    assert request.form == {
        "query": ["up[3601s]"],
        "time": [str(T0 + 3600)],
        "partial_response": ["false"],
        "max_source_resolution": ["0s"],
        "deny_partial_response": ["1"],
        "nocache": ["1"],
    }


def test_a_server_that_refuses_unknown_parameters_is_sent_none(urls):
    def as_google(request, forward):
        if unknown := sorted(request.form.keys() - {"query", "time", "start", "end", "match[]"}):
            message = f'Invalid JSON payload received. Unknown name "{unknown[0]}"'
            return refusal(400, {"code": 400, "message": message, "status": "INVALID_ARGUMENT"})
        return query_api_only(request, forward)

    with running_proxy(urls["prometheus"], as_google) as proxy:
        assert read(proxy.url, MANY[-10:]) == written(ORDINARY[:3])
    assert sum(request.span is not None for request in proxy.requests) == 1


def test_ranges_that_are_open_on_the_left_lose_nothing(proxy):
    def as_version_3(request, forward):
        reply = forward()
        if not request.span:
            return reply
        edge = float(request.form["time"][0]) - int(request.query.split("[")[1][:-2])
        data = json.loads(reply.body)["data"]
        for entry in data["result"]:
            entry["values"] = [pair for pair in entry["values"] if pair[0] > edge]
        return reply.with_fields(data=data)

    proxy.rule = as_version_3
    assert read(proxy.url, transport="range") == proxy.whole


MANY = [*(f"kube_{'long_' * 40}{n}" for n in range(120)), "steady"]


@pytest.mark.parametrize(
    ("server", "transport", "most"),
    [("prometheus", "remote-read", 1), ("victoria", "export", 3), ("prometheus", "range", 2)],
)
def test_many_selectors_that_match_nothing_take_few_requests(urls, server, transport, most):
    selectors = [Selector(name) for name in MANY]
    with running_proxy(urls[server]) as proxy, reader_of(proxy.url, transport=transport) as reader:
        reader.read(selectors, T0_MS, T0_MS + 600_000)
        proxy.requests.clear()
        assert contents(reader.read(selectors, T0_MS, T0_MS + 3_600_000)) == written(ORDINARY[:3])
    assert len(proxy.requests) <= most
    assert all(len(request.body) < 16_384 for request in proxy.requests)


def test_a_list_of_names_that_ignores_time_is_not_believed(urls):
    def only_recent_names(request, forward):
        if request.path.endswith("/__name__/values"):
            return forward().with_fields(data=["lone"])
        return query_api_only(request, forward)

    with running_proxy(urls["prometheus"], only_recent_names) as proxy:
        assert read(proxy.url, [*MANY[-10:], "lone"]) == written(ORDINARY[:4])


def test_real_limits_ask_for_a_split(prometheus, tmp_path):
    url = prometheus(ORDINARY[:1], "--query.max-samples=100")
    with pytest.raises(TooLarge, match="too many samples"):
        read(url, ["steady"], transport="range")
    with running_victoria([], tmp_path, "-search.maxSamplesPerQuery=100") as url:
        line = {"metric": {"__name__": "up"}, "values": [1] * 200}
        line["timestamps"] = list(range(T0_MS, T0_MS + 200))
        requests.post(f"{url}/api/v1/import", json=line, timeout=30).raise_for_status()

        def is_refused():
            requests.get(f"{url}/internal/force_flush", timeout=30)
            fresh = f'{{__name__="up",a!="{free_port()}"}}'  # An empty answer would be cached.
            return not requests.get(f"{url}/api/v1/export", {"match[]": fresh}, timeout=30).ok

        wait_until(is_refused, "VictoriaMetrics to store the series", seconds=30)
        for transport in ("export", "range"):
            with pytest.raises(TooLarge, match="maxSamplesPerQuery"):
                read(url, transport=transport)


def test_a_read_that_is_refused_after_its_probe_passed_falls_back(proxy):
    proxy.rule = lambda r, forward: refusal(400) if r.span and not r.query else forward()
    assert read(proxy.url) == proxy.whole
