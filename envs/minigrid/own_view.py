"""A MiniGrid env with the observation that it gives itself."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Observation
from ..spaces import Env
from .spaces import MissionText


class OwnView(gym.Wrapper[Any, Any, Any, Any]):
    """Changes no observation. The mission's space becomes plain text, which a file can hold.

    Args:
        layout: Pins every reset to this seed's layout. Randomness within an episode stays.
    """

    def __init__(self, env: Env, layout: int | None = None) -> None:
        super().__init__(env)
        self.layout, self._rng = layout, np.random.default_rng()
        if isinstance(space := env.observation_space, spaces.Dict) and "mission" in space.spaces:
            self.observation_space = spaces.Dict({**space.spaces, "mission": MissionText()})

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        first = self.env.reset(seed=seed if self.layout is None else self.layout, options=options)
        if self.layout is not None:
            # Left seeded by the layout, a stochastic env would repeat its luck in every episode.
            if seed is not None:
                self._rng = np.random.default_rng(seed)
            self.env.unwrapped.np_random = self._rng
        return first
