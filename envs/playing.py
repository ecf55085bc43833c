"""The one loop in which a policy is played in a real env."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from ..contracts.arrays import Action, Observation
from ..contracts.step import Step, step_of
from .factory import step_limit
from .spaces import Env

FALLBACK_STEP_LIMIT = 100_000
"""Ends an episode of an env that has no time limit of its own."""

Played: TypeAlias = Iterator[tuple[Step[Observation], Mapping[str, Any]]]
"""Each step with its `info`. The env is stepped only when the next is asked for."""


def play_policy(
    env: Env,
    observation: Observation,
    policy: Callable[[Observation, int], Action],
    steps: int | None = None,
) -> Played:
    """Step from `observation` until the episode ends, or for at most `steps`.

    Args:
        policy: Gives the action for an observation and the number of steps taken so far.
    """
    for time in range(step_limit(env) or FALLBACK_STEP_LIMIT if steps is None else steps):
        result = env.step(policy(observation, time))
        step = step_of(result)
        yield step, result[4]
        if step.terminated or step.truncated:
            return
        observation = step.observation
