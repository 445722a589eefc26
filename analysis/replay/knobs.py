"""The settings that `--set` and `--vary` take: reading their names and values, and showing them."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from difflib import get_close_matches
from typing import Any

from hindsight.analysis.units import HOUR_US, SECOND_US, format_duration, parse_duration, to_micros


@dataclass(frozen=True)
class Knob:
    attribute: str
    about: str
    read: Callable[[str], Any]  # Raises ValueError.
    show: Callable[[Any], str] = str
    upstream: bool = True  # False for one that no release has.


def folded(name: str) -> str:
    return re.sub(r"[-_]", "", name).lower()


def find_name(written: str, names: Iterable[str], aliases: Mapping[str, str], owner: str) -> str:
    """One of `names`, written in any case and with or without dashes."""
    names = list(names)
    known = {folded(name): name for name in names} | {folded(a): n for a, n in aliases.items()}
    if folded(written) in known:
        return known[folded(written)]
    near = get_close_matches(folded(written), known, n=1)
    hint = f"did you mean {known[near[0]]}?" if near else f"there are {', '.join(names)}"
    raise ValueError(f"{owner} has no setting {written!r}; {hint}")


def choice(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        for each in choices:
            if each.lower() == text.lower():
                return each
        raise ValueError(f"{text!r} is none of {', '.join(choices)}")

    return read


def truth(text: str) -> bool:
    return choice("true", "false")(text) == "true"


def show_truth(on: bool) -> str:
    return str(on).lower()


def whole(least: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not re.fullmatch(r"\d{1,9}", text, re.ASCII) or int(text) < least:
            raise ValueError(f"{text!r} is not a whole number of {least} or more")
        return int(text)

    return read


def amount(text: str) -> float:
    try:
        if math.isfinite(number := float(text)) and number >= 0:
            return number
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not a number of 0 or more")


def fraction(text: str) -> float:
    return amount(text[:-1]) / 100 if text.endswith("%") else amount(text)


def share(text: str) -> float:
    if (part := fraction(text)) > 1:
        raise ValueError(f"{text!r} is more than the whole; write a tenth as 0.1 or 10%")
    return part


def duration(text: str) -> int:
    return to_micros(parse_duration(text))


def interval(text: str) -> int:
    if (micros := duration(text)) < SECOND_US:
        raise ValueError("it must be at least 1s")
    return micros


def show_duration(micros: int | None) -> str:
    if micros is None:
        return "Never"
    if micros and micros % HOUR_US == 0:
        return f"{micros // HOUR_US}h"
    short = format_duration(timedelta(microseconds=micros))
    exact = "d" not in short and duration(short) == micros
    return short if exact else f"{micros / SECOND_US:.3f}".rstrip("0").rstrip(".") + "s"
