"""Compile a hot loop with numba, the same way everywhere."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """numba's disk cache, without the 0.4 s in which it first imports its whole compiler.

    Machine code needs only the runtime. This leans on numba's insides, hence its upper bound.
    """

    def load_overload(self, signature: object, context: object) -> object:
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):  # A full disk costs the next start some seconds, and no more.
            super().save_overload(signature, compiled)


def kernel(function: F) -> F:
    """Compile on first use, keep the machine code on disk, and run without the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # Nowhere to cache, as in a read-only container.
        compiled._cache = _QuickCache(function)
    return cast(F, compiled)


def inlined(function: F) -> F:
    """A step of a kernel in the same file, which allocates nothing.

    An ordinary call counts references to its arrays, which costs more than a small step does.
    """
    options = {"_nrt": False, "forceinline": True, "error_model": "numpy"}
    return cast(F, numba.njit(no_cpython_wrapper=True, **options)(function))
