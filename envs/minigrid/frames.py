"""MiniGrid seen as RGB frames."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Array, Observation
from ...contracts.errors import InvmdpError
from ..spaces import Env
from .full_view import world_of
from .spaces import is_full_view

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
        self._latest: tuple[Observation, Array] | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        grid, info = self.env.reset(seed=seed, options=options)
        self._latest = None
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
            self._frames[state] = self._rendered(grid)
        self._latest = grid, self._frames[state]
        return self._frames[state].copy(), state

    def _rendered(self, grid: Observation) -> Array:
        """Drawing every tile takes a hundred steps' time, so only those that changed are drawn."""
        world = world_of(self.env)
        if self._highlight or self._latest is None:
            return np.asarray(world.get_frame(self._highlight, _TILE))
        (earlier, frame), (*here, heading) = self._latest, grid["pose"].tolist()
        changed = np.argwhere((earlier["grid"] != grid["grid"]).any(axis=2)).tolist()
        frame = frame.copy()
        for row, column in (*changed, earlier["pose"][:2].tolist(), here):
            agent = heading if [row, column] == here else None
            tile = world.grid.render_tile(world.grid.get(column, row), agent, False, _TILE)
            frame[_TILE * row : _TILE * (row + 1), _TILE * column : _TILE * (column + 1)] = tile
        return frame
