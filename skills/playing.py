"""Running one skill in an env."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

from ..contracts.arrays import Observation
from ..contracts.errors import NotExploredError
from ..envs.spaces import Env
from .protocol import Skilled


class Step(NamedTuple):
    observation: Observation
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]


def play_skill(
    env: Env, agent: Skilled, observation: Observation, skill: int | None
) -> Iterator[Step]:
    """Step from `observation` until the horizon or the episode's end. `None` walks at random.

    In a state that the agent has never seen, the action is random too.
    """
    start = deepcopy(observation)
    for step in range(agent.horizon):
        try:
            action = None if skill is None else agent.act(observation, skill, step, start)
        except NotExploredError:
            action = None
        if action is None:
            action = env.action_space.sample()
            action = action.item() if action.ndim == 0 else action
        observation, reward, terminated, truncated, info = env.step(action)
        yield Step(observation, float(reward), bool(terminated), bool(truncated), info)
        if terminated or truncated:
            return
