"""The features on which the linear stages work: an observation's own numbers, or a network's."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from gymnasium import spaces

from ....contracts.arrays import Array, Floats, Ints, Tree
from ....contracts.limits import check_memory
from ....envs.codec import Codec


class Features(Protocol):
    @property
    def kind(self) -> str: ...

    def __call__(self, rows: Array) -> Array:
        """`Codec` rows → `[n, width]`."""

    def attention(self, rows: Array, columns: Ints, weights: Floats) -> Floats:
        """How far each entry of a flattened row moves `self(rows)[:, columns] @ weights`."""

    def to_tree(self) -> Tree: ...


@dataclass(frozen=True)
class PlainFeatures:
    """Numeric columns as they are, followed by a one-hot code of each category that varies."""

    numbers: Ints
    """The numeric columns of a flattened row."""
    categories: Ints
    values: Array
    """Indicator i is on where the column `categories[i]` equals `values[i]`."""
    kind: str = "linear"

    @classmethod
    def of(cls, codec: Codec, rows: Array) -> "PlainFeatures":
        flat = rows.reshape(len(rows), -1)
        numeric = np.zeros(codec.size, bool)
        for leaf in codec.leaves:
            numeric[leaf.columns] = isinstance(leaf.space, spaces.Box | spaces.MultiBinary)
        rest = np.flatnonzero(~numeric)
        seen = {c: np.unique(flat[:, c]) for c in rest[(flat[:, rest] != flat[0, rest]).any(0)]}
        categories = np.repeat(list(seen), [len(v) for v in seen.values()]).astype(np.int64)
        check_memory(len(rows) * len(categories), "one-hot features", "learn from fewer `steps`")
        values = np.concatenate([flat[0, :0], *seen.values()])
        return cls(np.flatnonzero(numeric), categories, values)

    def __call__(self, rows: Array) -> Array:
        flat = rows.reshape(len(rows), -1)
        if len(self.numbers) == flat.shape[1]:
            return flat
        return np.hstack([flat[:, self.numbers], flat[:, self.categories] == self.values])

    def attention(self, rows: Array, columns: Ints, weights: Floats) -> Floats:
        saliency = self(rows)[:, columns].std(axis=0) * np.linalg.norm(weights, axis=1)
        origins = np.concatenate([self.numbers, self.categories])[columns]
        return np.bincount(origins, saliency, rows[0].size).astype(np.float32)

    def to_tree(self) -> Tree:
        return dict(vars(self))
