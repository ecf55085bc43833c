"""Learning which cells block the agent's view."""

import numpy as np

from ...contracts.arrays import Floats
from ...contracts.hashing import with_room
from .cells import UNKNOWN
from .percept import View

_OPAQUE = 0.1
"""A cell blocks the view if the one behind it is unseen this often. Light also gets round it."""
_OPEN_UNKNOWN = 0.8
"""The chance of seeing through a cell that is still unknown: most of a gridworld is floor."""


class Occlusion:
    def __init__(self) -> None:
        self._counts = np.zeros((1, 2))
        """`[cell, 2]`: how often the cell behind it was seen, and was not."""

    def notice(self, view: View) -> None:
        row = view.pose[0]
        near, behind = view.cells[1 : row + 1].ravel(), view.cells[:row].ravel() == UNKNOWN
        self._counts = with_room(self._counts, int(near.max(initial=0)) + 1)
        np.add.at(self._counts, (near, behind.view(np.int8)), 1)

    def transparency(self, n_cells: int) -> Floats:
        """`[cell]`: the probability of seeing past it. A cell never seen is taken to be clear."""
        self._counts = with_room(self._counts, n_cells)
        clear = (self._counts[:, 1] <= _OPAQUE * self._counts.sum(axis=1)).astype(float)
        clear[UNKNOWN] = _OPEN_UNKNOWN
        return np.asarray(clear[:n_cells])
