"""A Gymnasium env whose actions are skills."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ..contracts.arrays import Observation
from ..contracts.errors import InvmdpError
from ..envs.codec import Codec
from ..envs.spaces import Env
from .playing import play_skill
from .protocol import Skilled


class SkillEnv(gym.Wrapper[Any, Any, Any, Any]):
    """One step runs one skill, to its horizon or the end of the episode, and sums the rewards.

    `info["skill_steps"]` says how many of the env's steps that took, and `env_steps` counts all.
    Observations that hold text or are tuples, which Stable-Baselines3 refuses, become one float
    vector of their numbers. Others pass through.

    Args:
        env: What `invmdp.make` returns for the world in which the skills were discovered.
        discount: Applied to the rewards within a skill.
    """

    def __init__(self, env: Env, agent: Skilled, discount: float = 1.0) -> None:
        super().__init__(env)
        self.agent, self.discount = agent, discount
        self.env_steps = 0
        self.action_space = spaces.Discrete(agent.n_skills)
        self._codec = Codec(env.observation_space)
        self._numbers = np.ones(self._codec.size, bool)
        for leaf in self._codec.leaves:
            self._numbers[leaf.columns] = not isinstance(leaf.space, spaces.Text)
        self._flat = isinstance(env.observation_space, spaces.Tuple) or not self._numbers.all()
        if self._flat:
            self.observation_space = spaces.Box(-np.inf, np.inf, (int(self._numbers.sum()),))
        self._latest: Observation = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self._latest, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self.env.action_space.seed(seed + 1)
        return self._shown(), info

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._latest is None:
            raise InvmdpError("no episode has begun; call reset before step")
        steps, infos = zip(
            *play_skill(self.env, self.agent, self._latest, int(action)), strict=True
        )
        self._latest, _, terminated, truncated, _ = steps[-1]
        self.env_steps += len(steps)
        reward = sum(self.discount**time * step.reward for time, step in enumerate(steps))
        return (
            self._shown(),
            reward,
            terminated,
            truncated,
            {**infos[-1], "skill_steps": len(steps)},
        )

    def _shown(self) -> Observation:
        if not self._flat:
            return self._latest
        return self._codec.row(self._latest)[self._numbers].astype(np.float32)
