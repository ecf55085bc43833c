"""Running one skill in an env."""

from contextlib import suppress
from copy import deepcopy

from ..contracts.arrays import Action, Observation
from ..contracts.errors import NotExploredError
from ..envs.playing import Played, play_policy
from ..envs.spaces import Env
from .protocol import Skilled


def play_skill(env: Env, agent: Skilled, observation: Observation, skill: int | None) -> Played:
    """Step from `observation` until the horizon or the episode's end. `None` walks at random.

    In a state that the agent has never seen, the action is random too.
    """
    start = deepcopy(observation)

    def policy(observation: Observation, step: int) -> Action:
        if skill is not None:
            with suppress(NotExploredError):
                return agent.act(observation, skill, step, start)
        action = env.action_space.sample()
        return action.item() if action.ndim == 0 else action

    return play_policy(env, observation, policy, agent.horizon)
