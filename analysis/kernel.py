"""Compile a hot loop with numba, the same way everywhere."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use, keep the machine code on disk, and run without the GIL."""
    try:
        return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    except RuntimeError:  # Nowhere to cache, as in a read-only container with no home folder.
        return cast(F, numba.njit(nogil=True, error_model="numpy")(function))
