"""Copy the allowed fields out of an object, checking each.

A shape is written like the data: a dictionary names the fields to keep, a list holds the shape of
its items, and a function checks one value. What a shape does not name is never looked at, so it
can reach neither the database nor a message.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

from hindsight.analysis.units import parse_instant, parse_quantity
from hindsight.jobs.errors import suggest

_KINDS_OF_VALUE = {dict: "a mapping", list: "a list", str: "text", bool: "true or false"}


class Misshapen(Exception):
    """A field that is wrong. The path grows as the exception rises."""

    def __init__(self, problem: str, path: str = "") -> None:
        self.problem = problem
        self.path = path

    def __str__(self) -> str:
        return f"{self.path.lstrip('.')} {self.problem}"


@dataclass(frozen=True)
class Closed:
    """Fields among which an unknown one is a slip of the pen, and would change an answer."""

    fields: dict[str, Any]


@dataclass(frozen=True)
class Each:
    """A mapping with free keys, of which those that pass `keep` are kept."""

    shape: Any
    keep: Callable[[str], object] = bool


class OneOf:
    def __init__(self, *choices: str) -> None:
        self.choices = choices


@dataclass(frozen=True)
class Required:
    shape: Any


def prune(value: Any, shape: Any, *, strict: bool) -> Any:
    """The allowed part of a value. Null is absent. Only `strict` refuses unknown names."""
    if callable(shape):
        return shape(value)
    if type(shape) is Required:
        return prune(value, shape.shape, strict=strict)
    if type(shape) is OneOf:
        return _choice(text(value), shape.choices) if strict else text(value)
    if type(shape) is list:
        _expect(value, list)
        return [_within(index, item, shape[0], strict) for index, item in enumerate(value)]
    _expect(value, dict)
    fields = _fields(value, shape, strict)
    return {
        key: _within(key, item, fields[key], strict)
        for key, item in value.items()
        if key in fields and item is not None
    }


def _fields(value: dict[str, Any], shape: Any, strict: bool) -> dict[str, Any]:
    if type(shape) is Each:
        return {text(key): shape.shape for key in value if shape.keep(key)}
    fields: dict[str, Any] = shape.fields if type(shape) is Closed else shape
    if type(shape) is Closed and strict and (unknown := [k for k in value if k not in fields]):
        cure = suggest(unknown[0], fields) or f" Its place takes {', '.join(fields)}."
        raise Misshapen(f"is not a known field.{cure}", f".{unknown[0]}")
    for key, field in fields.items():
        if type(field) is Required and value.get(key) in (None, ""):
            raise Misshapen("is missing. Add it.", f".{key}")
    return fields


def _choice(word: str, choices: tuple[str, ...]) -> str:
    if word not in choices:
        raise Misshapen(
            f"is {word!r}, but must be one of {', '.join(choices)}.{suggest(word, choices)}"
        )
    return word


def _within(step: str | int, value: Any, shape: Any, strict: bool) -> Any:
    try:
        return prune(value, shape, strict=strict)
    except Misshapen as fault:
        fault.path = (f"[{step}]" if isinstance(step, int) else f".{step}") + fault.path
        raise


def _wrong(value: object, wanted: str) -> Misshapen:
    found = "empty" if value is None else _KINDS_OF_VALUE.get(type(value), "a number")
    return Misshapen(f"must be {wanted}, but is {found}. Check its form and indentation.")


def _expect(value: object, kind: type) -> None:
    if type(value) is not kind:
        raise _wrong(value, _KINDS_OF_VALUE[kind])


def text(value: Any) -> str:
    """Text. A number or truth value that YAML read for want of quotes counts as its text."""
    if isinstance(value, int | float):
        return str(value).lower()
    _expect(value, str)
    try:
        value.encode()
    except UnicodeError:
        raise Misshapen("holds a character that is not Unicode. Save the file again.") from None
    return str(value)


def boolean(value: Any) -> bool:
    _expect(value, bool)
    return bool(value)


def integer(value: Any) -> int:
    if type(value) is not int or abs(value) >= 2**63:
        raise _wrong(value, "a whole number")
    return value


def number(value: Any) -> Any:
    if type(value) not in (int, float) or not abs(value) < math.inf:
        raise _wrong(value, "a finite number")
    return value


def scalar(value: Any) -> Any:
    """Text, a number or a truth value, such as a budget of `1` or `10%`."""
    if type(value) is bool:
        return value
    return number(value) if type(value) in (int, float) else text(value)


def anything(value: Any) -> Any:
    """A whole subtree, for those that can hold nothing private."""
    if type(value) is dict:
        return {text(key): anything(item) for key, item in value.items() if item is not None}
    return [anything(item) for item in value] if type(value) is list else scalar(value)


@lru_cache(maxsize=4096)
def amount(written: str | float) -> Fraction:
    """A quantity's value. A cluster repeats a few of them very often."""
    return parse_quantity(written)


def quantity(value: Any) -> Any:
    """A quantity, kept as it is written."""
    if type(value) not in (str, int, float):
        raise _wrong(value, "a quantity such as 250m or 1.5Gi")
    try:
        is_possible = 0 <= amount(value) < 2**63
    except ValueError as error:
        raise Misshapen(f"is wrong: {error}.") from None
    if not is_possible:
        raise Misshapen(f"is {value}, which is negative or too large. Mend it.")
    return value


def instant(value: Any) -> str:
    try:
        parse_instant(written := text(value))
    except ValueError as error:
        raise Misshapen(f"is wrong: {error}.") from None
    return written
