"""A point that moves freely in the unit square."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Array


class PointMass(gym.Env[Array, Array]):
    """Starts at the centre; an action is a displacement in [−0.1, 0.1]². There is no reward."""

    def __init__(self) -> None:
        self.observation_space = spaces.Box(0.0, 1.0, (2,), np.float32)
        self.action_space = spaces.Box(-0.1, 0.1, (2,), np.float32)
        self._position: Array = np.full(2, 0.5, np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._position = np.full(2, 0.5, np.float32)
        return self._position.copy(), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        move = np.asarray(action, np.float32).clip(-0.1, 0.1)
        self._position = (self._position + move).clip(0, 1)
        return self._position.copy(), 0.0, False, False, {}


gym.register(
    "invmdp/PointMass-v0", f"{__name__}:PointMass", max_episode_steps=20, disable_env_checker=True
)
