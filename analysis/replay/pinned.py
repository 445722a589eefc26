"""Call a kernel without numba's check of its arguments' types."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


@cache
def _sources_stamp() -> bytes:
    """Of every file whose functions or constants are compiled into the replay's kernels."""
    folder = Path(__file__).parent
    names = ("*_kernels.py", "layout.py", "bench.py", "solver.py")
    paths = sorted(path for name in names for path in folder.rglob(name))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()


class Pinned(Generic[P, R]):
    """The check costs more than a short kernel does. Every call must have the first one's types."""

    def __init__(self, kernel: Callable[P, R]) -> None:
        self._kernel: Any = kernel
        # numba watches only a kernel's own file, and would keep stale code from any other.
        if index := getattr(cast(Any, kernel)._cache, "_cache_file", None):
            index._source_stamp = _sources_stamp()
        self.call: Callable[P, R] = self._first

    def _first(self, *arguments: P.args, **_: P.kwargs) -> R:
        compiled: Callable[P, R] = self._kernel.compile(tuple(map(numba.typeof, arguments)))
        self.call = compiled
        return compiled(*arguments, **_)
