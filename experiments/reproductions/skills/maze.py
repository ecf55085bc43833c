"""Stable-Baselines3's PPO in the sparse maze, over inferred skills and over the plain actions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any

from ....agents.skills.agent import discover_skills
from ....envs.factory import make
from ....envs.spaces import Env
from ....skills.wrapper import SkillEnv
from ...cases import Row, Seeds
from ...runs.run import Run

MAZE = "invmdp/SparseMaze-v0"
STEP_LIMIT = 100_000
_ENVS, _WINDOW, _GOOD_ENOUGH = 8, 50, 0.9


@dataclass(frozen=True)
class Tuning:
    decisions: int
    """Between two updates."""
    learning_rate: float


TUNINGS = (Tuning(2048, 3e-4), Tuning(512, 3e-3), Tuning(64, 1e-2))
"""Stable-Baselines3's default, and two bolder ones. Every contender gets all three."""


def sparse_maze(run: Run, seeds: Seeds) -> Iterator[Row]:
    """Env steps until 90% of the last 50 training episodes succeed, discovery included."""
    contenders: dict[str, Callable[[Tuning, int], int]] = {
        "16 skills": partial(_over_skills, 16),
        "a skill for each cell": partial(_over_skills, None),
        "flat": partial(steps_to_succeed, partial(make, MAZE)),
    }
    for name, contender in contenders.items():
        for tuning in TUNINGS:
            steps = [contender(tuning, seed) for seed in seeds(5)]
            yield {
                "actions": name,
                "decisions an update": tuning.decisions,
                "learning rate": tuning.learning_rate,
                "env steps": _shown(round(median(steps))),
                "by seed": " ".join(map(_shown, steps)),
            }


def _over_skills(skills: int | None, tuning: Tuning, seed: int) -> int:
    agent = discover_skills(MAZE, skills=skills, seed=seed)
    return agent.env_steps + steps_to_succeed(lambda: SkillEnv(make(MAZE), agent), tuning, seed)


def steps_to_succeed(make_env: Callable[[], Env], tuning: Tuning, seed: int) -> int:
    """The maze's own steps; `STEP_LIMIT` if they ran out first."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv

    successes: list[bool] = []
    steps = 0

    def keep_going(step: dict[str, Any], _: object) -> bool:
        nonlocal steps
        steps += sum(info.get("skill_steps", 1) for info in step["infos"])
        for lane in step["dones"].nonzero()[0]:
            successes.append(not step["infos"][lane]["TimeLimit.truncated"])
        return steps < STEP_LIMIT and sum(successes[-_WINDOW:]) < _GOOD_ENOUGH * _WINDOW

    envs = DummyVecEnv([make_env] * _ENVS)
    model = PPO("MlpPolicy", envs, tuning.learning_rate, tuning.decisions // _ENVS, seed=seed)
    model.learn(STEP_LIMIT, callback=keep_going)
    return min(steps, STEP_LIMIT)


def _shown(steps: int) -> str:
    return f"{steps:,}" if steps < STEP_LIMIT else f">{STEP_LIMIT:,}"
