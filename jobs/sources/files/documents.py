"""YAML and JSON files as plain values, within limits on size and nesting."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from hindsight.jobs.errors import InputError
from hindsight.jobs.sources.files.text import read_text

MOST_DEPTH = 100
MOST_ALIASED_VALUES = 1_000_000

_TOO_DEEP = f"it is nested more than {MOST_DEPTH} deep, which is the limit"
_CURES = {
    "\t": "Indent with spaces, not tabs.",
    "\xa0": "Replace its no-break spaces with plain ones.",
    "```": "Remove the ``` lines.",
    "{{": "If it is a template, render it first, as with `helm template`.",
}
_TAG = "tag:yaml.org,2002:"
_BLANK = re.compile(r"[\s\ufeff]*")
_LOOKS_LIKE_JSON = re.compile(r'\s*(\{\s*["}]|\[)')


class _Loader(yaml.CSafeLoader):
    """Gives only what JSON can hold. Times, `12:30` and VPA's `Off` stay text."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        is_text = kind is yaml.ScalarNode and (
            tag in (f"{_TAG}timestamp", f"{_TAG}value")
            or ":" in value
            or value.lower() in ("on", "off")
        )
        return f"{_TAG}str" if is_text else tag

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _fault("a key is not plain text", key)
            if key.tag != f"{_TAG}merge":
                if key.value in seen:
                    raise _fault(f"{key.value} stands twice; is a --- line missing?", key)
                seen.add(key.value)
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep) for key, value in node.value}


def _fault(problem: str, where: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=where.start_mark)


for _name in ("binary", "timestamp", "set", "omap", "pairs"):
    _Loader.add_constructor(_TAG + _name, _Loader.construct_undefined)  # type: ignore[type-var]


def read_documents(path: Path, name: str | None = None) -> list[object]:
    """Each document of a YAML stream, or each value of a JSON or JSON Lines file."""
    return parse_documents(read_text(path, name), name or str(path))


def parse_documents(text: str, name: str) -> list[object]:
    try:
        if _LOOKS_LIKE_JSON.match(text) and "\n---" not in text:
            return _json_documents(text, name)
        _check_yaml_size(text)
        return [item for item in yaml.load_all(text, _Loader) if item is not None]
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text, name) from None
    except (yaml.YAMLError, ValueError, LookupError) as error:  # The last two: a wrong !!tag.
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{name} cannot be read: {cause}. Mend it or save it again.") from None


def _explained(error: yaml.MarkedYAMLError, text: str, name: str) -> InputError:
    """The line itself is not shown, since it may be a Secret's."""
    number = error.problem_mark.line + 1 if error.problem_mark else 1
    problem = _TOO_DEEP if "nesting depth" in str(error.problem) else error.problem
    nearby = "".join(text.split("\n", number)[max(number - 2, 0) : number])
    cure = next((cure for sign, cure in _CURES.items() if sign in nearby), "Mend it.")
    return InputError(f"{name}, line {number}: this YAML cannot be read: {problem}. {cure}")


def _json_documents(text: str, name: str) -> list[object]:
    try:
        documents = list(_json_values(text))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {error.lineno}, column {error.colno}: this JSON is broken or cut off: "
            f"{error.msg}. Mend it or save it again."
        ) from None
    except RecursionError:
        documents = None
    if documents is None or is_too_deep(documents):
        raise InputError(f"{name} cannot be read: {_TOO_DEEP}.")
    return documents


def _json_values(text: str) -> Iterator[object]:
    decoder, position = json.JSONDecoder(), 0
    while (blank := _BLANK.match(text, position)) and blank.end() < len(text):
        value, position = decoder.raw_decode(text, blank.end())
        yield value


def is_too_deep(documents: list[object]) -> bool:
    level: list[Any] = [documents]
    for _ in range(MOST_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in (dict, list)
        ]
        if not level:
            return False
    return True


def _check_yaml_size(text: str) -> None:
    """Measure the stream with its aliases written out, before anything is built from it."""
    anchors: dict[str | None, tuple[int, int]] = {}  # Values within, and depth.
    parents: list[list[Any]] = []  # Anchor, values before it, and depth within.
    values = aliased = 0
    for event in yaml.parse(text, _Loader):
        depth = 0
        if isinstance(event, yaml.CollectionStartEvent):
            anchors.pop(event.anchor, None)
            parents.append([event.anchor, values, 0])
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, within = parents.pop()
            depth = within + 1
            anchors[anchor] = (values - before, depth)
        elif isinstance(event, yaml.ScalarEvent):
            size = 1 + len(event.value) // 100
            anchors[event.anchor] = (size, 0)
            values += size
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise _fault(f"*{event.anchor} names no finished anchor", event)
            size, depth = anchors[event.anchor]
            values, aliased = values + size, aliased + size
        if parents:
            parents[-1][2] = max(parents[-1][2], depth)
        if len(parents) + depth > MOST_DEPTH:
            raise _fault(_TOO_DEEP, event)
        if aliased > MOST_ALIASED_VALUES:
            raise _fault(f"its aliases pass the limit of {MOST_ALIASED_VALUES:,} values", event)
