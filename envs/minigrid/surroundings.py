"""Which of a layout's states look the same around the agent."""

import numpy as np

from ...contracts.arrays import Array, Ints
from ..codec import Codec

_NEIGHBOURS = np.array([(0, 0), (-1, 0), (0, 1), (1, 0), (0, -1)])


def surroundings(rows: Array, codec: Codec) -> Ints:
    """`[n, 3]`: labels for each `Codec` row of a full view.

    Rows share the first if they differ only in cells that are neither under the agent nor beside
    it; the second if their grids also hold the same things, wherever those lie; and the third if
    the agent is in the same cell.
    """
    leaves = {leaf.path[0]: leaf for leaf in codec.leaves}
    grid, pose = leaves["grid"], rows[:, leaves["pose"].columns].astype(int)
    height, width, depth = grid.space.shape or ()
    near = np.clip(pose[:, None, :2] + _NEIGHBOURS, 0, (height - 1, width - 1))
    cells = rows[:, grid.columns].reshape(len(rows), height, width, depth)
    seen = cells[np.arange(len(rows))[:, None], near[..., 0], near[..., 1]]
    rest = np.delete(rows, grid.columns, axis=1)
    around = _labels(seen.reshape(len(rows), len(_NEIGHBOURS) * depth), rest)
    changing = cells[:, (cells != cells[:1]).any(axis=(0, 3))]
    things = np.sort(changing @ 256 ** np.arange(depth), axis=1)
    return np.stack([around, _labels(around[:, None], things), _labels(pose[:, :2])], axis=1)


def _labels(*columns: Array) -> Ints:
    parts = np.ascontiguousarray(np.hstack(columns))
    return np.unique(
        parts.view(f"V{parts.shape[1] * parts.itemsize}").ravel(), return_inverse=True
    )[1]
