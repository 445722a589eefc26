"""The values of JSON columns: JSON text, or labels and taints as kubectl writes them."""

import json
import re
from typing import Any

from hindsight.jobs.sources.files.documents import is_too_deep

_ARRAYS = ("taints", "tolerations")
_TEXT_MAPS = ("labels", "annotations")
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_PAIR = re.compile(r"\s*([\w./-]+)\s*=\s*([^=]*?)\s*")
_TAINT = re.compile(r"\s*([\w./-]+)(?:=([\w.-]*))?:(\w+)\s*")


def nested_example(column: str) -> str:
    if column in _TEXT_MAPS:
        return '{"app": "web"} or app=web,team=shop'
    if column == "taints":
        return '[{"key": "gpu", "value": "true", "effect": "NoSchedule"}] or gpu=true:NoSchedule'
    return '[{"operator": "Exists"}]' if column in _ARRAYS else '{"nodeSelector": {"disk": "ssd"}}'


def nested_json(column: str, text: str) -> str | None:
    """JSON of the column's shape, or None. Text that already is such JSON stays as it is."""
    try:
        is_json = text.lstrip().startswith(("{", "["))
        given = json.loads(text) if is_json else re.split("[,;]", text.rstrip(",; "))
        if is_too_deep([given]):
            return None
        value = _shaped(column, given)
        written = json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
        written.encode()  # Half of a surrogate pair cannot be stored.
    except (ValueError, RecursionError):
        return None
    return text if is_json and value == given else written


def _shaped(column: str, given: Any) -> object:
    if column in _TEXT_MAPS:
        pairs = given.items() if isinstance(given, dict) else map(_pair, given)
        return {key: _label(value) for key, value in pairs if value is not None}
    if column == "taints" and isinstance(given, list):
        return [_taint(item) for item in given]
    if column in _ARRAYS and isinstance(given, list) and all(type(i) is dict for i in given):
        return [_without_nulls(item) for item in given]
    if column not in _ARRAYS and isinstance(given, dict):
        return given
    raise ValueError(column)


def _pair(item: object) -> tuple[str, object]:
    match item:
        case str() if pair := _PAIR.fullmatch(item):
            return pair[1], pair[2]
        case {"key": str(key), "value": value} | [str(key), value]:  # How Arrow lists a map.
            return key, value
    raise ValueError(item)


def _label(value: object) -> str:
    if isinstance(value, dict | list):
        raise ValueError(value)
    return value if isinstance(value, str) else json.dumps(value)


def _taint(item: object) -> dict[str, object]:
    if isinstance(item, str) and (taint := _TAINT.fullmatch(item)):
        item = {"key": taint[1], "value": taint[2], "effect": taint[3]}
    if not isinstance(item, dict) or not item.get("key") or item.get("effect") not in _EFFECTS:
        raise ValueError(item)
    return {key: _label(value) for key, value in _without_nulls(item).items()}


def _without_nulls(item: dict[str, object]) -> dict[str, object]:
    """A Parquet STRUCT has every field in every row."""
    return {key: value for key, value in item.items() if value is not None}
