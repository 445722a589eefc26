"""Saved scrapes and replies."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindsight.jobs.errors import InputError
from hindsight.jobs.sources.files.exposition import read_scrape
from hindsight.jobs.sources.files.replies import read_reply
from hindsight.jobs.sources.files.saved import SavedFile
from support.imports import MIDNIGHT, saved
from support.prometheus import T0, label_text

APP = {"namespace": "shop", "pod": "web-1", "container": "app"}
MEMORY, CPU = "container_memory_working_set_bytes", "container_cpu_usage_seconds_total"
NODE = 'kube_node_status_allocatable{node="n1",resource="cpu"} 4\n'
MINUTES = "SELECT epoch(timestamp) - 1767225600, cpu_cores, memory_bytes FROM usage ORDER BY 1"


def line(metric, value, time="", **labels):
    return f"{metric}{{{label_text(APP | labels)}}} {value} {time}\n"


def matrix(values, **labels):
    return {"metric": labels, "values": [[T0 + 60 * n, str(v)] for n, v in enumerate(values)]}


def reply(*result, **more):
    data = {"resultType": "matrix", "result": result}
    return json.dumps({"status": "success", "data": data, **more})


@pytest.fixture(scope="module")
def file_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("series") / "file"

    def write(text):
        path.write_text(text, encoding="utf-8")
        return SavedFile("file", path, path, "scrape", text)

    return write


LABEL_VALUES = st.text(st.characters(codec="utf-8", exclude_characters="\0\r"))


@given(st.dictionaries(st.sampled_from(["a", "b_2"]), LABEL_VALUES), st.floats(allow_nan=False))
def test_any_labels_and_value_read_back(file_of, labels, value):
    (one,) = read_scrape(file_of(f'm{{{label_text(labels)}}} {value} {T0}000 # {{a="b"}} 1\n'))
    assert (one.labels, *one.values, *one.times_ms) == (
        {"__name__": "m"} | labels,
        value,
        T0 * 1000,
    )


@given(st.lists(st.sampled_from([*'m{}=",\\ #\n1', 'a="b"', str(T0), "NaN"])))
def test_any_scrape_gives_named_series_or_a_message(file_of, pieces):
    try:
        assert all(one.labels["__name__"] for one in read_scrape(file_of("".join(pieces))))
    except InputError as error:
        assert str(error).startswith("file")


KEYS = st.sampled_from(["metric", "values", "value", "timestamps", "data", "status", "result"])
JUNK = st.recursive(
    st.sampled_from([None, 1, "1", "success", {}]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(st.dictionaries(KEYS, JUNK), st.booleans())
def test_any_reply_gives_samples_or_a_message(file_of, junk, is_series):
    try:
        found = read_reply(file_of(json.dumps(junk | {"metric": {}} if is_series else junk)))
        assert all(one.times_ms.shape == one.values.shape == (len(one.values),) for one in found)
    except InputError as error:
        assert str(error).startswith("file")


def test_prometheus_3_may_quote_names(file_of):
    (one,) = read_scrape(file_of('{"a.b", "k8s.pod"="p",} +Inf\n'))
    assert one.labels == {"__name__": "a.b", "k8s.pod": "p"}


RAW = [matrix([100, 300, 200], __name__=MEMORY, **APP), matrix([0, 30, 90], __name__=CPU, **APP)]
RAW_SAMPLES = [(one["metric"], time, value) for one in RAW for time, value in one["values"]]
FORMS = {
    "reply": [reply(*RAW)],
    "bare results": [json.dumps([one]) for one in RAW],
    "vectors": [reply({"metric": labels, "value": sample}) for labels, *sample in RAW_SAMPLES],
    "export": [
        "\n".join(
            json.dumps({"metric": labels, "values": [int(value)], "timestamps": [time * 1000]})
            for labels, time, value in RAW_SAMPLES
        )
    ],
    "openmetrics": ["".join(line(s["__name__"], v, f"{t}.0") for s, t, v in RAW_SAMPLES) + "# EOF"],
    "scrapes": [
        "".join(line(s["__name__"], v, t * 1000) for s, t, v in RAW_SAMPLES[n::3]) for n in range(3)
    ],
}


@pytest.mark.parametrize("form", FORMS)
def test_raw_series_become_minutes_in_any_form(hindsight, form):
    hindsight("import", "usage", *(saved(text, f"f{n}") for n, text in enumerate(FORMS[form])))
    rows = hindsight.query(MINUTES)
    assert [(second, memory) for second, _, memory in rows] == [(0, 100), (60, 300), (120, 200)]
    assert [cpu for _, cpu, _ in rows if cpu is not None] == [0.5, 1.0]


@pytest.mark.parametrize(
    ("own", "arguments", "second", "words"),
    [
        ("", ["--at", T0 + 600, "cadvisor"], 600, "Read"),
        ("", ["cadvisor", "later/cadvisor"], 120, "takes those of cadvisor"),
        (f'kube_node_created{{node="n1"}} {T0 + 180}\n', [], 180, "the latest event"),
        ("", [], 240, "when the file was last changed"),
    ],
)
def test_a_scrape_with_no_timestamps_is_dated(hindsight, own, arguments, second, words):
    Path("later").mkdir()
    saved(line(MEMORY, 1, (T0 + 120) * 1000), "cadvisor")
    saved(line(MEMORY, 1, (T0 + 900) * 1000), "later/cadvisor")
    os.utime(saved(NODE + own, "ksm"), (T0 + 240, T0 + 240))
    assert words in hindsight("import", "scrape", "ksm", *arguments).stderr
    assert hindsight.value("SELECT start_time FROM nodes") == datetime.fromtimestamp(
        T0 + second, UTC
    )


def test_one_scrape_falls_into_one_minute(hindsight):
    text = line(MEMORY, 1, T0 * 1000 - 5000) + line(MEMORY, 2, T0 * 1000 + 5000, pod="web-2")
    hindsight("import", "scrape", saved(text))
    assert hindsight.query("SELECT timestamp, sum(memory_bytes) FROM usage GROUP BY 1") == [
        (MIDNIGHT, 3)
    ]


def test_computed_series_count_each_container_once(hindsight):
    rates = [matrix([0.5, "NaN", -1], **APP, job=job) for job in "ab"]
    rates += [matrix([9, 9, 9], **APP | {"container": name}) for name in ("", "POD")]
    rates += [matrix([7, 7, 7], **APP, cluster="dev")]
    for one in rates[:-1]:
        one["metric"]["cluster"] = "prod"
    files = saved(reply(*rates), "cpu"), saved(reply(matrix([1, 2], **APP)), "memory")
    command = ["import", "prometheus", *files, "--holds=cpu_cores=cpu", "--holds=memory_bytes=mem"]
    assert "several clusters: dev, prod" in hindsight.error(*command)
    saved(reply(matrix([1, 2], **APP, cluster="prod")), "memory")
    assert "2 impossible values" in hindsight(*command, "--cluster=prod").stderr
    assert hindsight.query(MINUTES) == [(0, 0.5, 1), (60, None, 2)]


@pytest.mark.parametrize(
    ("texts", "options", "words"),
    [
        ([reply(*RAW, warnings=["store down"])], [], "f0 may not be whole: the server warned 'sto"),
        ([reply(*RAW, isPartial=True)], [], "may not be whole"),
        (['{"status":"error","errorType":"timeout","error":"slow"}'], [], "failed: 'slow'"),
        ([reply(matrix([1], **APP))], [], "--holds cpu_cores=f0"),
        ([reply(matrix([1], **APP))], ["--holds=cpu_core"], "Did you mean cpu_cores?"),
        ([reply(matrix([1], pod="p"))], ["--holds=cpu_cores"], "--set namespace=NAME"),
        ([reply(matrix([1], job="j"))], ["--holds=cpu_cores"], "names no pod"),
        ([reply(matrix(["x"], **APP))], [], "f0, series 1"),
        ([line(MEMORY, 1) + line(MEMORY, 1)[:50]], [], "f0, line 2"),
        ([line(MEMORY, 1), line(MEMORY, 2)], ["--at=2026-01-01"], "f0 and f1"),
    ],
)
def test_doubtful_series_are_refused(hindsight, texts, options, words):
    files = (saved(text, f"f{n}") for n, text in enumerate(texts))
    assert words in hindsight.error("import", "prometheus", *files, *options)


def test_an_empty_reply_is_pointed_out(hindsight):
    assert "file has no series" in hindsight("import", "prometheus", saved(reply())).stderr


def test_a_counter_is_not_taken_for_cores(hindsight):
    hindsight("import", "prometheus", saved(reply(RAW[1])), "--holds=cpu_cores")
    assert hindsight.value("SELECT max(cpu_cores) FROM usage") == 1
    summed = saved(reply(matrix(range(60), **APP)))
    assert "put rate(" in hindsight("import", "prometheus", summed, "--holds=cpu_cores").stderr


def test_a_metric_that_is_not_read_can_stand_for_a_column(hindsight):
    saved(reply(matrix([5], __name__="container_memory_usage_bytes", **APP)))
    assert "say so with --holds" in hindsight.error("import", "prometheus", "file")
    hindsight("import", "prometheus", "file", "--holds=memory_bytes")
    assert hindsight.query(MINUTES) == [(0, None, 5)]
