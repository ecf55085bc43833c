"""Novelty pruning for generated states (after Lipovetzky and Geffner's width-based search).

A *fact* is a cell that holds something other than it did at the start. A state is kept if it is the
first with its pose and load, or the first with its pose, its load and one of its facts.
"""

import numpy as np

from ...models.grid.cells import VACANT
from ...models.grid.dynamics import LocalDynamics


class Novelty:
    """A filter for one search.

    Args:
        placements: Whether cells that were vacant give facts. If not, it does not matter where
            things are put down, which is what makes the states so many.
    """

    def __init__(self, dynamics: LocalDynamics, placements: bool = False) -> None:
        self._dynamics = dynamics
        self._start = np.frombuffer(dynamics.parts(dynamics.start)[0], np.uint8)
        self._watched = (self._start != VACANT) | placements
        self._watched[-1] = False
        self._bits: dict[tuple[int, int], int] = {}
        self._facts: dict[int, int] = {}
        self._seen: dict[int, int] = {}

    def __call__(self, state: int) -> bool:
        dynamics = self._dynamics
        number = state >> dynamics.scene_shift
        scene = dynamics.scenes[number]
        facts = self._facts.get(number) or self._facts.setdefault(number, self._facts_of(scene))
        key = (state & dynamics.pose_mask) << 8 | scene[-1]
        seen = self._seen.get(key, 0)
        self._seen[key] = seen | facts
        return seen | facts != seen

    def _facts_of(self, scene: bytes) -> int:
        """One bit a fact. The lowest is true of every scene."""
        changed = ((np.frombuffer(scene, np.uint8) != self._start) & self._watched).nonzero()[0]
        facts = 1
        for cell in changed.tolist():
            facts |= self._bits.setdefault((cell, scene[cell]), 2 << len(self._bits))
        return facts
