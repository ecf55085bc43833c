"""The small four-rooms map with real positions and a dense reward."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Array, Floats
from .rooms import SMALL_ROOMS

_GOAL = np.array([6.0, 5.0])
_GOAL_RADIUS = 0.5
_LONGEST_MOVE = 0.3
_CELL_PIXELS = 32


class ContinuousMaze(gym.Env[Floats, Floats]):
    """The observation is (row, column), with whole numbers at the centres of unit cells.

    An action is a move, and a move that would meet a wall stays in place. The reward is minus
    the straight-line distance to (6, 5); coming within 0.5 of it ends the episode in success.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self._walls = np.array([[cell == "#" for cell in row] for row in SMALL_ROOMS.split()])
        far_corner = np.array(self._walls.shape, np.float32) - 1.5
        self.observation_space = spaces.Box(np.full(2, 0.5, np.float32), far_corner)
        self.action_space = spaces.Box(-_LONGEST_MOVE, _LONGEST_MOVE, (2,))
        self._position = np.ones(2)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self._position = _GOAL
        while self._distance() <= _GOAL_RADIUS:
            cell = self.np_random.choice(np.argwhere(~self._walls))
            self._position = cell + self.np_random.uniform(-0.5, 0.5, 2)
        return self._position.astype(np.float32), {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        move = np.clip(action, -_LONGEST_MOVE, _LONGEST_MOVE)
        if not self._blocked(move):
            self._position = self._position + move
        distance = self._distance()
        arrived = distance <= _GOAL_RADIUS
        return self._position.astype(np.float32), -distance, arrived, False, {"is_success": arrived}

    def render(self) -> Any:
        walls = self._walls.repeat(_CELL_PIXELS, 0).repeat(_CELL_PIXELS, 1)
        pixels = np.mgrid[: walls.shape[0], : walls.shape[1]].transpose(1, 2, 0)
        points = (pixels + 0.5) / _CELL_PIXELS - 0.5
        frame: Array = np.where(walls[..., None], 70, np.full(3, 245)).astype(np.uint8)
        frame[np.linalg.norm(points - _GOAL, axis=-1) <= _GOAL_RADIUS] = (90, 190, 110)
        frame[np.linalg.norm(points - self._position, axis=-1) <= 0.15] = (210, 60, 50)
        return frame

    def _distance(self) -> float:
        return float(np.hypot(*(self._position - _GOAL)))

    def _blocked(self, move: Floats) -> bool:
        here, there = (np.rint(p).astype(int) for p in (self._position, self._position + move))
        passed = here.copy()
        if (here != there).all():
            # A diagonal move passes through the cell whose border it meets first.
            first = np.argmin(((here + there) / 2 - self._position) / move)
            passed[first] = there[first]
        return bool(self._walls[tuple(there)] or self._walls[tuple(passed)])


gym.register(
    "invmdp/ContinuousMaze-v0",
    entry_point=f"{__name__}:ContinuousMaze",
    max_episode_steps=200,
    disable_env_checker=True,
)
