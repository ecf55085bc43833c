"""One steppable Gymnasium env, out of a vector env or any object with the same methods."""

from typing import Any, SupportsFloat, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from ..contracts.arrays import Action, Observation
from ..contracts.errors import InvmdpError
from .spaces import Env

Envs: TypeAlias = VectorEnv[Any, Any, Any]
Outcome: TypeAlias = tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]


def single_env(env: Any) -> Env:
    """Exploration chooses each action from the step before, and resets when it sees fit."""
    if type(env) is SyncVectorEnv:
        return env.envs[0]
    if type(env) is AsyncVectorEnv:
        return env.env_fns[0]()
    if isinstance(env, VectorEnv):
        return FirstLane(env)
    if isinstance(env, gym.Env):  # After the vector envs, since envpool's are both.
        return env
    has_spaces = isinstance(getattr(env, "action_space", None), gym.Space)
    if has_spaces and hasattr(env, "step") and not hasattr(env, "num_envs"):
        return _Lookalike(env)
    raise InvmdpError(
        f"a {type(env).__name__} is not an env; give a Gymnasium env or vector env, its id, "
        "or the path of a text map"
    )


class FirstLane(gym.Env[Any, Any]):
    """The first env of a vector env that cannot be taken apart. The rest step along with it."""

    def __init__(self, envs: Envs) -> None:
        self.envs = envs
        self.observation_space = envs.single_observation_space
        self.action_space = envs.single_action_space
        self.spec = envs.spec if isinstance(envs.spec, EnvSpec) else None
        self._batched = batch_space(self.observation_space, envs.num_envs)
        self._mode = AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        return self._first(self.envs.reset(seed=seed, options=options)[0]), {}

    def step(self, action: Action) -> Outcome:
        space, lanes = self.action_space, self.envs.num_envs
        batch: Any = create_empty_array(space, lanes)
        actions = concatenate(space, [action] * lanes, batch)
        observations, rewards, terminated, truncated, infos = self.envs.step(actions)
        observation, ended = self._first(observations), terminated | truncated
        info = _first_info(infos)
        if ended[0] and self._mode == AutoresetMode.SAME_STEP:
            observation, info = info["final_obs"], info.get("final_info", info)
        elif not ended[0] and ended.any() and self._mode == AutoresetMode.DISABLED:
            self.envs.reset(options={"reset_mask": ended})
        return observation, rewards[0], bool(terminated[0]), bool(truncated[0]), info

    def _first(self, observations: Any) -> Observation:
        return next(iterate(self._batched, observations))


def _first_info(infos: Any) -> dict[str, Any]:
    """Vector envs give an array for each key, and mark under `_key` the lanes that gave a value."""
    if isinstance(infos, list):  # As the wrapper DictInfoToList leaves them.
        return dict(infos[0])
    return {
        key: _first_info(values) if isinstance(values, dict) else values[0]
        for key, values in infos.items()
        if (isinstance(values, dict) or np.ndim(values))
        and not key.startswith("_")
        and infos.get(f"_{key}", [True])[0]
    }


class _Lookalike(gym.Env[Any, Any]):
    def __init__(self, env: Any) -> None:
        self._env = env
        self.observation_space, self.action_space = env.observation_space, env.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        observation, info = self._env.reset(seed=seed, **({"options": options} if options else {}))
        return observation, info

    def step(self, action: Action) -> Outcome:
        outcome: Outcome = self._env.step(action)
        return outcome
