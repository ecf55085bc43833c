"""The one way in which loops that cannot be vectorised are compiled."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compile with numba on first call, cache the result on disk, and keep the signature."""
    return cast(Callable[P, R], numba.njit(cache=True, error_model="numpy")(function))


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """The same for a helper of compiled loops. It may not allocate, as it counts no references."""
    options: dict[str, Any] = {"forceinline": True, "_nrt": False}
    return cast(Callable[P, R], numba.njit(cache=True, error_model="numpy", **options)(function))
