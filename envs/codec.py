"""Any observation as one array row, and back."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate

from ..contracts.arrays import Array, Observation, all_finite
from ..contracts.errors import InvmdpError
from .spaces import Space, describe, unsupported

_ARRAY_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


@dataclass(frozen=True)
class Leaf:
    """One array or text inside an observation."""

    path: tuple[str | int, ...]
    """The keys that lead to it."""
    space: Space
    columns: slice
    """Where it lies in a flattened row."""


class Codec:
    """Rows for one observation space.

    An array space's row is the observation itself. A Tuple's or Dict's row is its leaves,
    flattened and joined in the space's order; text is its bytes, padded with zeros.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self.leaves: list[Leaf] = []
        self.size = 0
        for path, part in _leaves(space, ()):
            width = part.max_length if isinstance(part, spaces.Text) else prod(part.shape or ())
            self.leaves.append(Leaf(path, part, slice(self.size, self.size + width)))
            self.size += width
        self._plain = isinstance(space, _ARRAY_SPACES)
        self.shape: tuple[int, ...] = tuple(space.shape or ()) if self._plain else (self.size,)
        narrowest = (_narrowest_dtype(leaf.space) for leaf in self.leaves)
        self.dtype = np.dtype(space.dtype) if self._plain else np.result_type(*narrowest)
        self._packers = [(leaf.path, _packer(leaf.space, self.dtype)) for leaf in self.leaves]

    def key(self, observation: Observation) -> bytes:
        """The row's bytes: a hashable copy, safe from an env that reuses its buffer."""
        parts = []
        for path, pack in self._packers:
            value = observation
            for step in path:
                value = value[step]
            parts.append(pack(value))
        return b"".join(parts)

    def row(self, observation: Observation) -> Array:
        """One observation's row, read-only."""
        return self.from_keys([self.key(observation)])[0, ...]

    def from_keys(self, keys: list[bytes]) -> Array:
        joined = b"".join(keys)
        if len(joined) != len(keys) * self.size * self.dtype.itemsize:
            raise self.misfit()
        return np.frombuffer(joined, self.dtype).reshape(len(keys), *self.shape)

    def rows(self, observations: Any) -> Array:
        """Rows `[n, *shape]` from a list of observations, a vector env's batch, or rows."""
        if isinstance(observations, np.ndarray) and observations.dtype != object:
            batch = _in_channel_order(_finite(observations), self.shape)
            if batch.shape[1:] != self.shape or batch.ndim == 0:
                raise self.misfit(f"a batch of shape {observations.shape}")
            if batch.dtype.kind not in "biuf":
                raise self.misfit(f"a batch of {batch.dtype} values")
            if self.dtype.kind != "f":
                require_whole_entries(batch)
            return batch.astype(self.dtype, copy=False)
        try:
            return _finite(self.from_keys(list(map(self.key, self.each(observations)))))
        except InvmdpError:
            raise
        except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
            raise self.misfit() from error

    def each(self, observations: Any) -> list[Observation]:
        """The observations one by one, from the same. Those in a list are left as they are."""
        if isinstance(observations, np.ndarray) and observations.dtype != object:
            is_row = observations.shape[1:] == self.shape or not self._plain
            return list(map(self.observation, self.rows(observations)) if is_row else observations)
        try:
            if isinstance(observations, Mapping) or self._is_tuple_batch(observations):
                observations = iterate(batch_space(self.space), observations)
            return list(observations)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise self.misfit() from error

    def observation(self, row: Array) -> Observation:
        """The observation whose row this is."""
        flat = np.ravel(row)
        values = (_unpack(leaf.space, flat[leaf.columns]) for leaf in self.leaves)
        return _assemble(self.space, values)

    def _is_tuple_batch(self, observations: object) -> bool:
        return (
            isinstance(self.space, spaces.Tuple)
            and isinstance(observations, tuple)
            and not any(isinstance(part, list) for part in observations)
            and isinstance(observations[0], np.ndarray)
        )

    def misfit(self, given: str = "what was given") -> InvmdpError:
        return InvmdpError(
            f"{given} does not fit the observation space {describe(self.space)}; "
            "pass observations of the env that `invmdp.make` returns"
        )


def _leaves(
    space: Space, path: tuple[str | int, ...]
) -> Iterator[tuple[tuple[str | int, ...], Space]]:
    if isinstance(space, spaces.Dict):
        for name, part in space.spaces.items():
            yield from _leaves(part, (*path, name))
    elif isinstance(space, spaces.Tuple):
        for position, part in enumerate(space):
            yield from _leaves(part, (*path, position))
    elif isinstance(space, (*_ARRAY_SPACES, spaces.Text)):
        yield path, space
    else:
        raise unsupported(space)


def _narrowest_dtype(space: Space) -> np.dtype[Any]:
    if isinstance(space, spaces.Discrete):
        ends = (space.start, space.start + space.n - 1)
        return np.result_type(*(np.min_scalar_type(end) for end in ends))
    return np.dtype(np.uint8 if isinstance(space, spaces.Text) else space.dtype)


def _packer(space: Space, dtype: np.dtype[Any]) -> Callable[[Any], bytes]:
    if isinstance(space, spaces.Text):
        length = space.max_length
        if dtype == np.uint8:
            return lambda text: text.encode().ljust(length, b"\0")
        return lambda text: np.array(list(text.encode().ljust(length, b"\0")), dtype).tobytes()
    if len(shape := space.shape or ()) == 3 and isinstance(space, spaces.Box):
        pack = _number_packer(dtype)
        return lambda image: pack(_in_channel_order(np.asarray(image), shape))
    return _number_packer(dtype)


def _in_channel_order(images: Array, shape: tuple[int, ...]) -> Array:
    """An image, or a batch of them, with its channels where `shape` has them."""
    if len(shape) != 3 or images.ndim < 3 or images.shape[-3:] == shape:
        return images
    moved = (np.moveaxis(images, -3, -1), np.moveaxis(images, -1, -3))
    return next((each for each in moved if each.shape[-3:] == shape), images)


def _number_packer(dtype: np.dtype[Any]) -> Callable[[Any], bytes]:
    if dtype.kind == "f":
        # Adding zero turns −0.0 into 0.0, so that equal observations have equal bytes.
        return lambda value: (np.asarray(value, dtype) + 0).tobytes()

    def pack(value: Any) -> bytes:
        if (array := np.asarray(value)).dtype == dtype:
            return array.tobytes()
        require_whole_entries(array)
        return np.asarray(value, dtype).tobytes()

    return pack


def require_whole_entries(values: Array) -> None:
    """For an observation that is to be read as integers, which would cut off its fractions."""
    if values.dtype.kind == "f" and (broken := _finite(values) % 1 != 0).any():
        raise InvmdpError(
            f"an observation holds {values[broken][0]:g}, but its space has whole numbers only; "
            "pass observations as the env gives them, unscaled"
        )


def _finite(values: Array) -> Array:
    if not all_finite(values):
        raise InvmdpError("an observation holds NaN or infinity; pass finite values")
    return values


def _unpack(space: Space, values: Array) -> Observation:
    if isinstance(space, spaces.Text):
        return values.astype(np.uint8).tobytes().rstrip(b"\0").decode()
    if isinstance(space, spaces.Discrete):
        return int(values[0])
    return values.astype(space.dtype).reshape(space.shape or ())


def _assemble(space: Space, values: Iterator[Observation]) -> Observation:
    if isinstance(space, spaces.Dict):
        return {name: _assemble(part, values) for name, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_assemble(part, values) for part in space)
    return next(values)
