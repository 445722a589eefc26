"""YAML and JSON, and the limits on every kind of file."""

import gzip
import json

import pytest
import yaml
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from hindsight.jobs.errors import InputError
from hindsight.jobs.sources.files.documents import parse_documents
from hindsight.jobs.sources.files.nested import nested_json
from support.imports import HEADER, saved

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


def test_yaml_gives_only_what_json_can_hold():
    text = "---\n---\nbase: &b {mode: Off, 1: 2026-01-01, at: 12:30}\nown: {<<: *b, mode: yes}\n"
    base = {"mode": "Off", "1": "2026-01-01", "at": "12:30"}
    assert parse_documents(text, "f") == [{"base": base, "own": base | {"mode": True}}]


def test_yaml_in_flow_style_is_not_taken_for_broken_json():
    assert parse_documents('{"a": 1}\n---\n{"b": 2,}\n', "f") == [{"a": 1}, {"b": 2}]


@given(st.lists(st.fixed_dictionaries({"value": VALUES}), min_size=1, max_size=3))
def test_what_a_library_wrote_reads_back(documents):
    assert parse_documents("".join(map(json.dumps, documents)), "f") == documents
    assert parse_documents(yaml.safe_dump_all(documents), "f") == documents


@given(
    st.lists(st.sampled_from([*'{}[]:,-?"\n ', "a", "1", "&a ", "*a", "<<: ", "!!int ", "!!map "]))
)
def test_any_text_gives_json_values_or_a_message(pieces):
    try:
        documents = parse_documents("".join(pieces), "f")
    except InputError as error:
        assert str(error).startswith("f")
    else:
        assert json.loads(json.dumps(documents)) == documents


@given(VALUES.map(json.dumps) | st.text())
def test_labels_are_an_object_of_texts_or_refused(text):
    if (written := nested_json("labels", text)) is not None:
        assert all(isinstance(value, str) for value in json.loads(written).values())


@pytest.mark.parametrize(
    ("what", "content", "words"),
    [
        ("manifests", lambda: LAUGHS, "aliases pass the limit"),
        ("manifests", lambda: "a: &a [*a]", "no finished anchor"),
        ("manifests", lambda: "a: " + "[" * 100_000, "nested more than 100"),
        ("manifests", lambda: "[" * 200 + "]" * 200, "nested more than 100"),
        ("prometheus", lambda: '{"a":' * 100_000, "nested more than 100"),
        ("manifests", lambda: "kind: Pod\nspec: {}\nkind: Node\n", "line 3: this YAML"),
        ("manifests", lambda: "a: !!python/name:os.getcwd", "line 1: this YAML"),
        ("manifests", lambda: "kind: Pod\nspec: {{ .Values.spec }}", "helm template"),
        ("manifests", lambda: "kind: Pod\nspec:\n\ta: b", "not tabs"),
        (
            "usage",
            lambda: gzip.compress(HEADER.encode() + b"\n" + b"x" * 2**22),
            "line 2 is longer",
        ),
        ("manifests", lambda: zstandard.compress(b"# note\n" * 2**24), "500 times its size"),
        ("usage", lambda: '{"pod": ' + "[" * 10**5 + "]" * 10**5 + "}", "needs columns"),
    ],
)
def test_limits_and_broken_documents(hindsight, what, content, words):
    assert words in hindsight.error("import", what, saved(content()))
