"""Steps and time until a policy first reaches a return, with the evaluations off the clock."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ....agents.episodes import evaluation_seeds
from ....contracts.arrays import Action, Array
from ....envs.codec import Codec
from ....envs.factory import make
from ....envs.playing import play_policy
from ...cases import Row

Policy = Callable[[Array], Array]
"""A batch of `Codec` rows → actions."""


@dataclass(frozen=True)
class Finish:
    env: str
    target: float
    every: int
    """Steps between evaluations."""
    episodes: int
    most_steps: int


class Judge:
    """Plays a policy from the same starts each time. Episodes must be of one fixed length."""

    def __init__(self, env: str, episodes: int) -> None:
        self._envs = [make(env) for _ in range(episodes)]
        self._codec = Codec(self._envs[0].observation_space)

    def mean_return(self, policy: Policy, starts: int = 0) -> float:
        seeds = evaluation_seeds(starts, len(self._envs))
        seen = [env.reset(seed=seed)[0] for env, seed in zip(self._envs, seeds, strict=True)]
        actions, total = policy(self._codec.rows(seen)), 0.0

        def choose(lane: int, *_: object) -> Action:
            return actions[lane]

        # The episodes advance together, so that one batch gives all their actions.
        lanes = [play_policy(env, seen[i], partial(choose, i)) for i, env in enumerate(self._envs)]
        for played in zip(*lanes, strict=False):
            total += float(np.mean([step.reward for step, _ in played]))
            actions = policy(self._codec.rows([step.observation for step, _ in played]))
        return total


class Stopwatch:
    """Starts when made."""

    def __init__(self, finish: Finish, judge: Judge) -> None:
        self._finish, self._judge = finish, judge
        self._steps, self._return = 0, -np.inf
        self._spent = np.zeros(2)
        self._since = _clocks()

    def reached(self, policy: Policy, steps: int) -> bool:
        if steps % self._finish.every:
            return False
        self._spent += _clocks() - self._since
        self._steps, self._return = steps, self._judge.mean_return(policy)
        self._since = _clocks()
        return self._return >= self._finish.target

    def row(self) -> Row:
        seconds, cpu_seconds = self._spent.round(1)
        return {
            "reached": self._return >= self._finish.target,
            "steps": self._steps,
            "return": round(self._return),
            "seconds": seconds,
            "cpu_seconds": cpu_seconds,
        }


def _clocks() -> Array:
    return np.array([time.perf_counter(), time.process_time()])
