"""Type aliases shared by all layers, and a test for NaN and infinity."""

from math import isfinite
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

Observation: TypeAlias = Any
"""Whatever an env emits: only its space knows the type."""

Action: TypeAlias = Any
"""Whatever `env.step` accepts."""

Tree: TypeAlias = dict[str, Any]
"""Nested dicts and lists of JSON values and arrays: the form in which anything is saved."""


def all_finite(values: Array) -> bool:
    """The least and greatest value show any NaN or infinity, with no copy of a large array."""
    real = values.size and values.dtype.kind == "f"
    return not real or (isfinite(values.min()) and isfinite(values.max()))
