"""Checks on the arrays that a user hands in. Every refusal names the array and the index."""

import numpy as np
from numpy.typing import ArrayLike

from ....contracts.arrays import Array, Bools, Floats
from ....contracts.errors import InvmdpError

SUM_TOLERANCE = 1e-4
"""How far from one a distribution may sum before it is taken for a mistake."""
FLOAT64_ROUNDING = 8 * float(np.finfo(np.float64).eps)
"""The relative error of a probability that was computed in float64, by a few sums and ratios."""


def numeric(name: str, values: ArrayLike) -> Array:
    """The values as an array of real numbers, in their own precision and without a copy."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InvmdpError(f"{name} is not a rectangular array; pad its rows with NaN") from error
    if array.dtype.kind not in "fiub":
        raise InvmdpError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def check_shape(name: str, array: Array, *choices: tuple[str, tuple[int, ...]]) -> None:
    """Refuse a shape that is none of `choices`, each a description of the axes and a shape."""
    if array.shape not in [shape for _, shape in choices]:
        expected = " or ".join(f"{axes} = {shape}" for axes, shape in choices)
        raise InvmdpError(f"{name} must have the shape {expected}, not {array.shape}")


def check_cube(name: str, array: Array) -> None:
    if array.ndim != 3 or array.shape[1] != array.shape[2] or array.size == 0:
        raise InvmdpError(
            f"{name} must have the shape [a, s, s'] = (actions, states, states), not {array.shape}"
        )


def check_entries(name: str, array: Array, *, undefined: bool) -> None:
    """Refuse negative and infinite entries, and NaN unless entries may be `undefined`."""
    bad = (array < 0) | np.isinf(array) if undefined else ~(np.isfinite(array) & (array >= 0))
    if bad.any():
        index = _first(bad)
        raise InvmdpError(
            f"{name}[{_spell(index)}] is {array[index]:g}; entries must be finite and not negative"
        )


def check_distributions(
    name: str, array: Array, axes: tuple[int, ...], slack: float, needed: Bools | None = None
) -> float:
    """Check that sums over `axes` are one, and return their largest departure from it.

    A distribution may be NaN throughout, or anything at all where it is not `needed`.
    """
    check_entries(name, array, undefined=True)
    sums = array.sum(axes, dtype=np.float64)
    needed = np.asarray(~np.isnan(array).all(axes)) if needed is None else needed
    departure = np.where(needed, np.abs(sums - 1), 0.0)
    bad = ~(departure <= SUM_TOLERANCE + slack)
    if bad.any():
        index = _first(bad)
        rest = iter(index)
        place = _spell(tuple(":" if axis in axes else next(rest) for axis in range(array.ndim)))
        raise InvmdpError(f"{name}[{place}] {_fault(float(sums[index]))}")
    return float(departure.max())


def rounding_error(array: Array) -> float:
    """The relative error to expect in an entry, from the precision in which it was computed."""
    precision = array.dtype if array.dtype.kind == "f" else np.dtype(np.float64)
    if precision.itemsize > 4 and _fits(array, "float32") and not _fits(array, "float16"):
        precision = np.dtype(np.float32)  # Widening a float32 array brings no digits back.
    if precision.itemsize > 4:
        return FLOAT64_ROUNDING
    return 2 * float(np.finfo(precision).eps)


def _fits(array: Floats, dtype: str) -> bool:
    with np.errstate(over="ignore"):
        return bool(((array.astype(dtype) == array) | np.isnan(array)).all())


def _fault(total: float) -> str:
    if np.isnan(total):
        return "has NaN where a probability is needed; an impossible outcome has probability 0"
    if total == 0:
        return "sums to 0, not 1; fill it with NaN if it is undefined"
    return f"sums to {total:.7g}, not 1; normalise it, or state a `tolerance`"


def _first(bad: Bools) -> tuple[int, ...]:
    return tuple(int(i) for i in np.unravel_index(bad.argmax(), bad.shape))


def _spell(index: tuple[int | str, ...]) -> str:
    return ", ".join(map(str, index))
