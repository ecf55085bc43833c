"""Spaces for experience that comes with neither an env nor a declaration."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Array
from ...contracts.errors import InvmdpError
from ..spaces import Space, as_guess
from .columns import NO_ACTIONS, Parts, Recording

MAX_ACTIONS = 65_536
"""Whole numbers that span more are ids or measurements, and would make huge tables."""
_MAX_CATEGORIES = 4096
"""A vector's entry with more values than this is a quantity, not a category."""
_TEXT_LENGTH = 256
"""Room for longer texts than the data holds, when the model later acts in its env."""


def guess_spaces(recordings: Sequence[Recording]) -> tuple[Space, Space]:
    """Spaces that hold every recording which is laid out like the first.

    Bad values and misfits are passed over here, so that `conform` can name their file and row.
    """
    batches = [parts for r in recordings for parts in (r.observations, r.next_observations or {})]
    actions = [recording.known_actions() for recording in recordings]
    return as_guess(_nested(batches, ())), as_guess(_action_space(actions))


def _nested(batches: list[Parts], path: tuple[str, ...]) -> Space:
    if path in batches[0]:
        return _observed([parts[path] for parts in batches if path in parts])
    keys = sorted({inner[len(path)] for inner in batches[0] if inner[: len(path)] == path})
    parts = {key: _nested(batches, (*path, key)) for key in keys}
    positions = [str(position) for position in range(len(keys))]
    if set(positions) == set(keys):
        return spaces.Tuple([parts[position] for position in positions])
    return spaces.Dict(parts)


def _observed(arrays: list[Array]) -> Space:
    shape, kind = arrays[0].shape[1:], arrays[0].dtype.kind
    if kind in "US":
        return spaces.Text(max(_TEXT_LENGTH, *(a.itemsize for a in arrays)), min_length=0)
    arrays = _alike(arrays)
    low, high = _extent(arrays, shape)
    counted = all(array.dtype.kind != "f" for array in arrays) and low.min() >= 0
    if counted and len(shape) >= 2 and high.max() <= 255:
        return spaces.Box(0, 255, shape, np.uint8)
    if counted and len(shape) == 1 and high.max() < _MAX_CATEGORIES:
        narrow = high.max() < 255 and all(array.itemsize == 1 for array in arrays)
        return spaces.MultiDiscrete(high + 1, np.uint8 if narrow else np.int64)
    if not shape and all(map(_is_whole, arrays)) and max(-low, high) < 2**53:
        return spaces.Discrete(int(high) - min(int(low), 0) + 1, start=min(int(low), 0))
    return _box(low, high, arrays)


def _action_space(arrays: list[Array]) -> Space:
    if not any(map(len, arrays)):
        raise InvmdpError(NO_ACTIONS)
    arrays = _alike([array.reshape(len(array), -1) for array in arrays if len(array)])
    low, high = _extent(arrays, arrays[0].shape[1:])
    if len(low) > 1 or not all(map(_is_whole, arrays)):
        return _box(low, high, [np.zeros(0, np.float32), *arrays])
    if high[0] - low[0] >= MAX_ACTIONS or abs(low[0]) >= 2**53:
        raise InvmdpError(
            f"the actions run from {low[0]:.0f} to {high[0]:.0f}, past the limit of "
            f"{MAX_ACTIONS:,} discrete actions; number them from 0"
        )
    return spaces.Discrete(int(high[0] - low[0]) + 1, start=int(low[0]))


def _box(low: Array, high: Array, arrays: list[Array]) -> Space:
    dtype = np.result_type(*arrays, np.uint8)
    if low.ndim >= 2:  # An image's pixels share one scale.
        low, high = np.full_like(low, low.min()), np.full_like(high, high.max())
    return spaces.Box(low.astype(dtype), high.astype(dtype), low.shape, dtype.type)


def _alike(arrays: list[Array]) -> list[Array]:
    shape = arrays[0].shape[1:]
    numeric = [a for a in arrays if a.dtype.kind in "biuf" and a.shape[1:] == shape]
    return numeric or [np.zeros((1, *shape))]


def _extent(arrays: list[Array], shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Each entry's least and greatest finite value."""
    ends = [reduce(a, axis=0) for a in arrays for reduce in (np.fmin.reduce, np.fmax.reduce)]
    finite = np.nan_to_num(np.array(ends, float), posinf=0, neginf=0)
    return finite.min(axis=0).reshape(shape), finite.max(axis=0).reshape(shape)


def _is_whole(values: Array) -> bool:
    return values.dtype.kind != "f" or np.array_equal(values, np.rint(values), equal_nan=True)
