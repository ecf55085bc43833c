"""Stable-Baselines3's PPO in the sparse maze, over inferred skills and over the plain actions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any

from ....agents.skills import discover_skills
from ....envs.factory import make
from ....envs.spaces import Env
from ....skills.wrapper import SkillEnv
from ...cases import Row, Seeds
from ...run import Run

MAZE = "invmdp/SparseMaze-v0"
STEP_LIMIT = 400_000
_ENVS, _WINDOW, _GOOD_ENOUGH = 8, 50, 0.9


@dataclass(frozen=True)
class Tuning:
    decisions: int
    """Between two updates."""
    learning_rate: float


FLAT = {"flat": Tuning(2048, 3e-4), "flat, tuned": Tuning(512, 3e-3)}
OVER_SKILLS = Tuning(128, 3e-3)


def sparse_maze(run: Run, seeds: Seeds) -> Iterator[Row]:
    """Env steps until 90% of the last 50 training episodes succeed, discovery included."""
    skilled = [_over_skills(seed) for seed in seeds(5)]
    yield _row("over skills", OVER_SKILLS, skilled, skilled)
    for name, tuning in FLAT.items():
        flat = [steps_to_succeed(partial(make, MAZE), tuning, seed) for seed in seeds(5)]
        yield _row(name, tuning, flat, skilled)


def _over_skills(seed: int, tuning: Tuning = OVER_SKILLS) -> int:
    agent = discover_skills(MAZE, seed=seed)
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


def _row(name: str, tuning: Tuning, steps: list[int], skilled: list[int]) -> Row:
    return {
        "PPO": name,
        "decisions an update": tuning.decisions,
        "learning rate": tuning.learning_rate,
        "env steps": round(median(steps)),
        "by seed": " ".join(f"{'>' * (each == STEP_LIMIT)}{each}" for each in steps),
        "times as many": median(steps) / median(skilled),
    }
