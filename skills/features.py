"""The part of an observation by which skills are told apart."""

import re
import zlib
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from ..contracts.arrays import Array, Floats, Ints, Observation
from ..contracts.errors import InvmdpError
from ..contracts.limits import LARGEST_BOUND
from ..envs.codec import Codec
from ..envs.grid_formats import grid_of
from ..envs.spaces import Space, describe
from ..models.abstraction.homomorphism import Homomorphism
from ..models.abstraction.labels import renumbered
from ..planners.tabular.world import World

FeatureLike: TypeAlias = str | Callable[[Observation], Any] | None
"""`position`, a key of a Dict observation, columns such as `0,1`, a function, or everything."""

BINS = 10
"""Coarse enough that rollouts repeat their ends, as counting them requires."""
_MOST_COUNTED_AXES = 18
"""The count of outcomes must fit in 64 bits."""
_UNBOUNDED_SPAN = 2
"""Where no range is known, bins are as wide as on [−1, 1]."""


class Feature:
    """Turns `Codec` rows into outcomes. Real numbers fall into ten equal bins on each axis."""

    def __init__(self, space: Space, feature: FeatureLike = None) -> None:
        self.codec, self.given = Codec(space), feature
        named = isinstance(feature, str)
        self.columns = _columns(self.codec, str(feature)) if named else np.arange(self.codec.size)
        low, high = np.full((2, self.codec.size), np.nan)
        for leaf in self.codec.leaves:
            if isinstance(leaf.space, spaces.Box) and np.dtype(leaf.space.dtype).kind == "f":
                low[leaf.columns] = leaf.space.low.ravel()
                high[leaf.columns] = leaf.space.high.ravel()
        self._real = ~np.isnan(low[self.columns])
        self._low, self._high = low[self.columns][self._real], high[self.columns][self._real]
        self._bounded = (self._low > -LARGEST_BOUND) & (self._high < LARGEST_BOUND)

    @property
    def continuous(self) -> bool:
        return bool(self._real.any())

    @property
    def n_bins(self) -> int | None:
        """How many outcomes there are at most, if every column is binned."""
        return BINS ** min(len(self._real), _MOST_COUNTED_AXES) if self._real.all() else None

    def labels(self, rows: Array, binned: bool = True) -> Ints:
        """`[n]`: equal outcomes get equal labels, from 0 in the order of their first rows.

        An unbounded axis is binned over the range of these rows.
        """
        if callable(self.given):
            keys = [_hashable(self.given(self.codec.observation(row))) for row in rows]
        else:
            keys = [values.tobytes() for values in self._values(rows, binned, fitted=True)]
        numbers: dict[object, int] = {}
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)

    def cells(self, rows: Array) -> Ints:
        """`[n]`: a hash of each outcome, alike in every batch. Unbounded axes have bins of 0.2."""
        return np.array([zlib.crc32(each.tobytes()) for each in self._values(rows, True, False)])

    def _values(self, rows: Array, binned: bool, fitted: bool) -> Array:
        values = rows.reshape(len(rows), -1)[:, self.columns]
        if binned and self.continuous:
            values[:, self._real] = self._bins(values[:, self._real].astype(float), fitted)
        return values

    def _bins(self, real: Floats, fitted: bool) -> Floats:
        low = np.where(self._bounded, self._low, real.min(axis=0) if fitted else 0)
        high = np.where(self._bounded, self._high, real.max(axis=0) if fitted else _UNBOUNDED_SPAN)
        bins = np.floor(BINS * (real - low) / np.where(high > low, high - low, 1))
        return np.where(self._bounded | fitted, bins.clip(0, BINS - 1), bins) + 0


def outcomes_of(world: World, feature: Feature, homomorphism: Homomorphism | None) -> Ints:
    """`[d]`: each state's outcome. It is the image state f(s) if there is one, else the feature."""
    if homomorphism is not None:
        return renumbered(homomorphism.state_map[world.terminations.shows])
    if feature.given is None:
        return world.terminations.shows
    return feature.labels(world.rows(), binned=world.abstraction.learned)


def _hashable(value: Any) -> object:
    if isinstance(value, list | tuple):
        return tuple(map(_hashable, value))
    return tuple(value.ravel().tolist()) if isinstance(value, np.ndarray) else value


def _columns(codec: Codec, name: str) -> Ints:
    every = np.arange(codec.size)
    named = {".".join(map(str, leaf.path)): every[leaf.columns] for leaf in codec.leaves}
    named = {key: columns for key, columns in named.items() if key and not key.isdigit()}
    if (grid := grid_of(codec.space)) and grid.position_key:
        named["position"] = named[grid.position_key][:2]
    elif codec.shape == (2,):
        named.setdefault("position", every)
    chosen = []
    for word in re.split(r"\s*,\s*|\s+", name.strip(" ,()[]")):
        if word not in named and not (word.isdecimal() and int(word) < codec.size):
            raise InvmdpError(
                f"{describe(codec.space)} has no feature {word!r}; choose from "
                f"{''.join(f'{key}, ' for key in named)}columns 0 to {codec.size - 1}"
            )
        chosen.append(named[word] if word in named else [int(word)])
    return np.unique(np.concatenate(chosen))
