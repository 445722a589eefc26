"""What a NodePool, a pod or a node-to-be allows for each label."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from hindsight.analysis.capacity.selectors import NODE_NAME, Labels, spelled
from hindsight.analysis.replay.labels import ALIASES

_BOUNDS = {"Gt": (1, math.inf), "Gte": (0, math.inf), "Lt": (-math.inf, -1), "Lte": (-math.inf, 0)}


@dataclass(frozen=True)
class Allowed:
    """A set of values for one label, which may include having no such label."""

    only: frozenset[str] | None = None
    never: frozenset[str] = frozenset()
    least: float = -math.inf
    most: float = math.inf
    absent: bool = True
    written: str = field(default="", compare=False)  # The key as a manifest spells it.

    def has(self, value: str | None) -> bool:
        if value is None:
            return self.absent
        if value in self.never or (self.only is not None and value not in self.only):
            return False
        if math.isinf(self.least) and math.isinf(self.most):
            return True
        return value.isdecimal() and self.least <= int(value) <= self.most

    def __and__(self, other: "Allowed") -> "Allowed":
        written, absent = self.written or other.written, self.absent and other.absent
        if (listed := self.only if self.only is not None else other.only) is not None:
            only = frozenset(value for value in listed if self.has(value) and other.has(value))
            return Allowed(only, absent=absent, written=written)
        least, most = max(self.least, other.least), min(self.most, other.most)
        only_none = frozenset[str]() if least > most else None
        return Allowed(only_none, self.never | other.never, least, most, absent, written)

    @property
    def possible(self) -> bool:
        return self.absent or self.only is None or bool(self.only)

    def choice(self) -> str | None:
        """A value for a new node, or None to leave the label out."""
        if self.only is not None:
            return min(self.only, default=None)
        numbers = map(str, count(int(max(self.least, 0))))
        return None if self.absent else next(n for n in numbers if n not in self.never)


ANYTHING = Allowed()
NOTHING = Allowed(frozenset())  # Only that the label is absent.
Requirements = Mapping[str, Allowed]


def key_of(written: str) -> str:
    return written if written == NODE_NAME else ALIASES.get(spelled(written), spelled(written))


def one_of(values: Iterable[str], written: str = "") -> Allowed:
    return Allowed(frozenset(values), absent=False, written=written)


def _allowed(written: str, operator: str, values: Sequence[str]) -> Allowed:
    if operator in _BOUNDS and values and values[0].isdecimal():
        least, most = (int(values[0]) + offset for offset in _BOUNDS[operator])
        return Allowed(least=least, most=most, absent=False, written=written)
    return {
        "In": one_of(values, written),
        "NotIn": Allowed(never=frozenset(values), written=written),
        "Exists": Allowed(absent=False, written=written),
        "DoesNotExist": Allowed(frozenset(), written=written),
    }.get(operator, one_of(()))


def read_requirements(parts: Iterable[tuple[str, str, Sequence[str]]]) -> dict[str, Allowed]:
    """From each part's key, operator and values."""
    found: dict[str, Allowed] = {}
    for written, operator, values in parts:
        key = key_of(written)
        found[key] = found.get(key, ANYTHING) & _allowed(written, operator, values)
    return found


def met_by(requirements: Requirements, labels: Labels) -> bool:
    return all(allowed.has(labels.get(key)) for key, allowed in requirements.items())
