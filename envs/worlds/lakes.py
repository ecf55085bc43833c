"""Gymnasium's FrozenLake with a new map in each episode, observed as a grid."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map

from ...contracts.arrays import Ints
from ...contracts.errors import InvmdpError, require_whole
from . import sprites
from .board import Board, register
from .sprites import disc, square

ICE, HOLE, GOAL, AGENT = range(4)
STEP_LIMIT = 200
"""That of `FrozenLake8x8-v1`."""
_LEAST_FROZEN, _LARGEST_SIZE = 0.6, 64
"""With less ice, or on a larger lake, a map that can be crossed takes too many draws."""
_ICE = square("#c4e0f0") + square("#e4f3fb", 0.03)


class RandomLake(Board):
    """A cell shows 0 for ice, 1 a hole, 2 the goal and 3 the agent, which hides what is under it.

    Actions 0 to 3 are left, down, right and up. The goal pays 1, and a hole ends the episode.

    Args:
        size: The lake's side.
        frozen: The probability that a cell is ice.
        is_slippery: Whether two moves in three go sideways.
    """

    sprites = (
        _ICE,
        _ICE + disc("#8fbfdc", 0.42) + disc("#17405e", 0.35),
        _ICE + sprites.FLAG,
        _ICE + sprites.PLAYER,
    )

    def __init__(
        self,
        size: int = 8,
        frozen: float = 0.8,
        is_slippery: bool = False,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(render_mode)
        self._size, self._frozen = require_whole("`size`", size, 2), frozen
        if size > _LARGEST_SIZE or not _LEAST_FROZEN <= frozen <= 1:
            raise InvmdpError(
                f"`size` must be at most {_LARGEST_SIZE}, and `frozen` from {_LEAST_FROZEN} to 1"
            )
        self._slippery = is_slippery
        self.observation_space = spaces.Box(0, AGENT, (self._size, self._size), np.uint8)

    def _lay_out(self, seed: int | None, options: dict[str, Any]) -> dict[str, Any]:
        map_seed, slip_seed = self.np_random.integers(2**32, size=2).tolist()
        rows = generate_random_map(self._size, self._frozen, map_seed)
        self.lake = FrozenLakeEnv(desc=rows, is_slippery=self._slippery)
        letters = np.asarray(self.lake.desc)
        self.cells = (HOLE * (letters == b"H") + GOAL * (letters == b"G")).astype(np.uint8)
        self.player = divmod(int(self.lake.reset(seed=slip_seed)[0]), self._size)
        return {}

    def _play(self, action: int) -> tuple[float, bool]:
        state, reward, terminated, _, _ = self.lake.step(action)
        self.player = divmod(int(state), self._size)
        return float(reward), bool(terminated)

    def _drawn(self) -> Ints:
        shown = self.cells.copy()
        shown[self.player] = AGENT
        return shown


register("RandomLake", RandomLake, STEP_LIMIT)
