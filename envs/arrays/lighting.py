"""Light that falls on some tiles and not on others, such as a field of view, and means nothing."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from ...contracts.arrays import Array, Floats, Ints
from .walk import Walk

TOLERANCE = 4 / 255
"""As a share of full brightness: what rounding to bytes, twice over, does to a pixel."""
_SWEEP = 3
"""Light changes this many like tiles in one step. An object that moves changes one of each."""
_SECOND_PAIRS = 8
"""The commonest are tried, since some are of things that moved."""
_GAINS = (0.2, 0.98)
"""Less leaves nothing to be seen, and more changes nothing."""


class Lighting(NamedTuple):
    """A highlighted or shaded tile is `gain` × the plain one + `offset`, with brightness 0 to 1."""

    gain: float
    offset: tuple[float, ...]
    """For each channel."""

    def lit(self, pixels: Floats) -> Floats:
        return np.asarray(self.gain * pixels + self.offset)

    def unlit(self, pixels: Floats) -> Floats:
        return np.asarray((pixels - self.offset) / self.gain)

    def plain(self, pixels: Floats) -> Floats:
        """Without the light, if it can have fallen on this tile."""
        unlit = self.unlit(pixels)
        return unlit.clip(0, 1) if close(unlit, unlit.clip(0, 1)) else pixels

    def match(self, pixels: Floats, known: Floats) -> int | None:
        """Which of the plain tiles this is. One may have been taken for lit when it was not."""
        lit = self.lit(known)
        same = close(known, pixels) | close(lit, pixels) | close(self.lit(lit), pixels)
        return int(same.argmax()) if same.any() else None

    @classmethod
    def fit(
        cls, frames: Sequence[Ints], walk: Walk, tiles: Floats
    ) -> tuple[Self, list[int]] | None:
        """The light that explains the tiles that most often swap in numbers, and a second pair.

        Returns:
            Also the plain tile of both pairs.
        """
        sweeps, alongside = Counter[tuple[int, int]](), Counter[tuple[int, int]]()
        for before, after in zip(walk.before.tolist(), walk.after.tolist(), strict=True):
            old, new = frames[before], frames[after]
            swaps = Counter(zip(old[old != new].tolist(), new[old != new].tolist(), strict=True))
            if swept := [swap for swap, count in swaps.items() if count >= _SWEEP]:
                sweeps.update(swept)
                alongside.update(swaps.keys())
        for first in _both_ways(sweeps)[:1]:
            seconds = [swap for swap in _both_ways(alongside) if not set(swap) & set(first)]
            for pairs in product((first, first[::-1]), seconds[:_SECOND_PAIRS]):
                if light := cls._between(*tiles[np.transpose(pairs)]):
                    return light, [plain for plain, _ in pairs]
        return None

    @classmethod
    def _between(cls, plain: Floats, lit: Floats) -> Self | None:
        """By least squares, if that fits."""
        means = [each.mean(axis=(0, 1, 2)) for each in (plain, lit)]
        centred = plain - means[0]
        gain = float((centred * (lit - means[1])).sum() / (centred**2).sum())
        light = cls(gain, tuple((means[1] - gain * means[0]).tolist()))
        return (
            light if _GAINS[0] < gain < _GAINS[1] and close(light.lit(plain), lit).all() else None
        )


def _both_ways(swaps: Counter[tuple[int, int]]) -> list[tuple[int, int]]:
    return [swap for swap, _ in swaps.most_common() if swap[::-1] in swaps]


def close(tiles: Floats, others: Floats) -> Array:
    """Whether each tile, on the last three axes, looks like the other."""
    return np.asarray(np.abs(tiles - others).max(axis=(-3, -2, -1)) <= TOLERANCE)
