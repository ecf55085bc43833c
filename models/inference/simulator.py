"""Inferred dynamics as a fast Gymnasium vector env."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ...contracts.arrays import Bools, Floats, Ints
from ...contracts.errors import InvmdpError
from .dynamics import States, TabularDynamics


class Simulator(VectorEnv[Any, Any, Any]):
    """Observations are state ids. An unknown action stays in place and truncates the episode.

    Episodes restart in the step that ends them; `info["final_obs"]` holds the real successors.

    Args:
        starts: The states among which a reset draws uniformly; repeat one to favour it.
        rewards: `[d]`: the reward for entering each state.
    """

    def __init__(
        self,
        dynamics: TabularDynamics,
        num_envs: int,
        starts: States,
        max_episode_steps: int | None = None,
        rewards: Floats | None = None,
    ) -> None:
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.dynamics, self.num_envs = dynamics, num_envs
        self.single_observation_space = spaces.Discrete(dynamics.n_states)
        self.single_action_space = spaces.Discrete(dynamics.n_actions)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._starts = dynamics.ids(starts).ravel()
        self._limit = max_episode_steps or np.iinfo(np.int64).max
        self._rewards = np.zeros(dynamics.n_states) if rewards is None else np.asarray(rewards)
        if not len(self._starts) or self._rewards.shape != (dynamics.n_states,):
            raise InvmdpError("a simulator needs at least one start, and one reward a state")
        self._states = np.full(num_envs, self._starts[0])
        self._steps = np.zeros(num_envs, np.int64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Ints, dict[str, Any]]:
        super().reset(seed=seed)
        self._restart(np.arange(self.num_envs))
        return self._states.copy(), {}

    def step(self, actions: Ints) -> tuple[Ints, Floats, Bools, Bools, dict[str, Any]]:
        drawn = self.dynamics.sample(self._states, actions, self.np_random)
        unknown = drawn < 0
        reached = np.where(unknown, self._states, drawn)
        self._steps += 1
        terminated = self.dynamics.terminal[reached]
        truncated = unknown | (self._steps >= self._limit)
        ended = terminated | truncated
        self._states = reached.copy()
        self._restart(np.flatnonzero(ended))
        info = {"final_obs": reached, "_final_obs": ended}
        return self._states.copy(), self._rewards[reached] * ~unknown, terminated, truncated, info

    def _restart(self, envs: Ints) -> None:
        drawn = self.np_random.integers(len(self._starts), size=len(envs))
        self._states[envs], self._steps[envs] = self._starts[drawn], 0
