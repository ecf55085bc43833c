"""MiniGrid seen as RGB frames."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Array, Observation
from ...contracts.errors import InvmdpError
from ..spaces import Env
from .grid import is_full_view

_TILE = 8
_KEPT_FRAMES = 4096


class GridFrames(gym.Wrapper[Any, Any, Any, Any]):
    """The whole grid at 8 pixels a tile. `info["state"]` is the grid, pose and inventory as bytes.

    Args:
        env: A MiniGrid env from `make`.
        highlight: Light up the agent's field of view.
    """

    def __init__(self, env: Env, highlight: bool = False) -> None:
        super().__init__(env)
        space = env.observation_space
        if not (isinstance(space, spaces.Dict) and is_full_view(space)):
            raise InvmdpError(f"{env} is not a MiniGrid level; give a MiniGrid id")
        rows, columns, _ = space["grid"].shape or ()
        self.observation_space = spaces.Box(0, 255, (_TILE * rows, _TILE * columns, 3), np.uint8)
        self._highlight = highlight
        self._frames: dict[bytes, Array] = {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        grid, info = self.env.reset(seed=seed, options=options)
        frame, state = self._draw(grid)
        return frame, info | {"state": state}

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        grid, reward, terminated, truncated, info = self.env.step(action)
        frame, state = self._draw(grid)
        return frame, reward, terminated, truncated, info | {"state": state}

    def _draw(self, grid: Observation) -> tuple[Array, bytes]:
        state = b"".join(grid[part].tobytes() for part in ("grid", "pose", "carrying"))
        if state not in self._frames:
            if len(self._frames) == _KEPT_FRAMES:
                self._frames.clear()
            self._frames[state] = self.env.get_wrapper_attr("get_frame")(self._highlight, _TILE)
        return self._frames[state].copy(), state
