"""Call a kernel without numba's check of its arguments' types."""

from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

import numba

P = ParamSpec("P")
R = TypeVar("R")


class Pinned(Generic[P, R]):
    """The check costs more than a short kernel does. Every call must have the first one's types."""

    def __init__(self, kernel: Callable[P, R]) -> None:
        self._kernel: Any = kernel
        self.call: Callable[P, R] = self._first

    def _first(self, *arguments: P.args, **_: P.kwargs) -> R:
        compiled: Callable[P, R] = self._kernel.compile(tuple(map(numba.typeof, arguments)))
        self.call = compiled
        return compiled(*arguments, **_)
