"""A number for each distinct patch, as it comes up."""

from dataclasses import astuple
from typing import Self

import numpy as np

from ...contracts.arrays import Array, Floats, Ints, Observation, Tree, all_finite
from ...contracts.errors import InvmdpError
from .cutting import Cut, keys_of
from .lighting import Lighting
from .trees import frozen

MOST_SYMBOLS = 4096
"""Rules could not be learned for so many."""


class TooManySymbolsError(InvmdpError):
    pass


class Symbols:
    """Patches that differ only in `lighting` are one symbol.

    Args:
        shape: Of a patch: `[y, x, channel]`.
        white: The value of full brightness, if the patches are pixels, and otherwise 0.
    """

    def __init__(
        self, cut: Cut, shape: tuple[int, ...], white: float, lighting: Lighting | None = None
    ) -> None:
        self.cut, self.shape, self.white, self.lighting = cut, shape, white, lighting
        self.patches: list[Array] = []
        """The first that was seen of each symbol."""
        self.plain: list[Floats] = []
        """Each one's values without the lighting. Pixels are scaled to lie from 0 to 1."""
        self._numbers: dict[bytes, int] = {}

    def __len__(self) -> int:
        return len(self.patches)

    def read(self, observation: Observation) -> tuple[Ints, tuple[float, ...]]:
        """`[row, column]`: the symbols. Also the entries beside the grid."""
        patches, entries = self.cut.apart(observation)
        if patches.shape[2:] != self.shape:
            raise ValueError(f"a cell has the shape {patches.shape[2:]}")
        keys = keys_of(patches)
        try:
            numbers = np.fromiter(map(self._numbers.__getitem__, keys), np.intp, len(keys))
        except KeyError:
            for key in dict.fromkeys(keys):
                self.number(np.frombuffer(key, patches.dtype).reshape(self.shape))
            return self.read(observation)
        return numbers.reshape(patches.shape[:2]), entries

    def number(self, patch: Array, plain: Floats | None = None) -> int:
        """Of a patch, whose look without the lighting may be known."""
        if (key := patch.tobytes()) not in self._numbers:
            self._numbers[key] = self._new_number(patch, plain)
        return self._numbers[key]

    def _new_number(self, patch: Array, plain: Floats | None) -> int:
        if not all_finite(patch):
            raise InvmdpError("an observation holds NaN or infinity; pass finite values")
        values = patch / (self.white or 1)
        if self.lighting and plain is None:
            if (known := self.lighting.match(values, np.array(self.plain))) is not None:
                return known
            plain = self.lighting.plain(values)
        if len(self) == MOST_SYMBOLS:
            raise TooManySymbolsError(
                f"the grid's cells have taken more than {MOST_SYMBOLS:,} different looks; pass "
                "observations without noise, as those that were learned on"
            )
        self.patches.append(patch)
        self.plain.append(values if plain is None else plain)
        return len(self) - 1

    def to_tree(self) -> Tree:
        return {
            "cut": astuple(self.cut),
            "white": self.white,
            "lighting": self.lighting,
            "patches": np.array(self.patches),
            "plain": np.array(self.plain),
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        lighting = tree["lighting"] and Lighting(*frozen(tree["lighting"]))
        symbols = cls(Cut(*frozen(tree["cut"])), tree["patches"].shape[1:], tree["white"], lighting)
        for patch, plain in zip(tree["patches"], tree["plain"], strict=True):
            symbols.number(patch, plain)
        return symbols
