"""Steps and learning time to 95% on DoorKey-5x5, beside Stable-Baselines3's PPO.

PPO has the RL Zoo's MiniGrid settings and the rewards. It is run on MiniGrid's 7×7 view, and on
everything that the planner sees, one-hot coded. Time spent on evaluation is not counted.
"""

from collections.abc import Callable, Iterator
from functools import partial
from time import process_time
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import FilterObservation, FlattenObservation, TransformObservation

from ....agents.episodes import play
from ....envs.factory import make
from ....envs.spaces import Env
from ...cases import Row, Seeds
from ...runs.run import Run
from .scoring import LAYOUTS, trained

_LEVEL = "MiniGrid-DoorKey-5x5-v0"
_TARGET = 0.95
_ENVS, _ROLLOUT, _GIVE_UP = 8, 128, 200_000
_FIRST_BUDGET, _DOUBLINGS = 125, 10


def beside_ppo(run: Run, seeds: Seeds) -> Iterator[Row]:
    for seed in seeds(3):
        yield {"learner": "invmdp, by default", **_ours(seed, None)}
        # PPO is stopped as soon as it reaches the target, and so is ours, to within a doubling.
        tries = (_ours(seed, _FIRST_BUDGET << doublings) for doublings in range(_DOUBLINGS))
        cost = next(row for row in tries if row["reached"])
        yield {"learner": "invmdp", **cost}
        for name, build in (("PPO, full observation", _full), ("PPO, 7×7 view", _view)):
            row = _ppo(build, seed)
            ratios = {f"× {key}": row[key] / cost[key] for key in ("steps", "learning cpu s")}  # type: ignore[operator]
            yield {"learner": name, "seed": seed, **row, **ratios}


def _ours(seed: int, steps: int | None) -> Row:
    """The steps include those spent exploring in play."""
    (agent, cost), env = trained([_LEVEL], seed, steps), make(_LEVEL)
    success = np.mean([play(agent, env, layout).success for layout in range(LAYOUTS)])
    return {**cost, "steps": agent.summary()["env_steps"], "reached": bool(success >= _TARGET)}


def _full() -> Env:
    return _as_floats(
        FlattenObservation(FilterObservation(make(_LEVEL), ["grid", "pose", "carrying"]))
    )


def _view() -> Env:
    return _as_floats(FlattenObservation(FilterObservation(gym.make(_LEVEL), ["image"])))


def _as_floats(env: Env) -> Env:
    """Without this cast, normalised observations would be stored in a buffer of bytes."""
    space = spaces.Box(0, 255, env.observation_space.shape, np.float32)
    return TransformObservation(env, partial(np.asarray, dtype=np.float32), space)


def _ppo(build: Callable[[], Env], seed: int) -> dict[str, float]:
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    torch.set_num_threads(1)
    envs = VecNormalize(DummyVecEnv([build] * _ENVS))
    settings: dict[str, Any] = {"n_steps": _ROLLOUT, "batch_size": 64, "learning_rate": 2.5e-4}
    model = PPO("MlpPolicy", envs, seed=seed, device="cpu", **settings)
    judges, seconds, success = [build() for _ in range(LAYOUTS)], 0.0, 0.0
    while success < _TARGET and model.num_timesteps < _GIVE_UP:
        began = process_time()
        model.learn(_ENVS * _ROLLOUT, reset_num_timesteps=False)
        seconds += process_time() - began
        success = _success(lambda seen: model.predict(envs.normalize_obs(seen))[0], judges)
    return {"steps": model.num_timesteps, "learning cpu s": seconds, "reached": success >= _TARGET}


def _success(policy: Callable[[Any], Any], envs: list[Env]) -> float:
    """The share of layouts solved by the sampled policy, or 0 once the target is out of reach."""
    solved = 0
    for first in range(0, len(envs), 10):
        playing = {env: env.reset(seed=first + i)[0] for i, env in enumerate(envs[first:][:10])}
        while playing:
            actions = policy(np.array(list(playing.values())))
            for env, action in zip(list(playing), actions, strict=True):
                playing[env], reward, terminated, truncated, _ = env.step(action)
                solved += float(reward) > 0
                if terminated or truncated:
                    del playing[env]
        if first + 10 - solved > round((1 - _TARGET) * len(envs)):
            return 0.0
    return solved / len(envs)
