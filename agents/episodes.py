"""Playing episodes towards a goal in the real env."""

from dataclasses import dataclass, field

import numpy as np

from ..contracts.arrays import Array
from ..contracts.errors import NotExploredError, UnreachableError
from ..envs.factory import step_limit
from ..envs.spaces import Env
from .goals import Goal
from .planner.agent import PlannerAgent

FALLBACK_STEP_LIMIT = 100_000
"""Ends an episode of an env that has no time limit of its own."""
MAX_FRAMES = 200


@dataclass
class Episode:
    success: bool = False
    steps: int = 0
    total_reward: float = 0.0
    gave_up: str | None = None
    """Why the agent had no action, if so."""
    frames: list[Array] = field(default_factory=list)


def evaluation_seeds(seed: int, episodes: int) -> list[int]:
    """Seeds apart from the one that training reset the env with."""
    return list(map(int, np.random.SeedSequence([seed, 2]).generate_state(episodes)))


def play(
    agent: PlannerAgent, env: Env, seed: int | None = None, goal: Goal = None, film: bool = False
) -> Episode:
    """Play one episode. With `film`, an env in `rgb_array` mode is rendered at each step."""
    observation, _ = env.reset(seed=seed)
    agent.reset()
    episode, limit = Episode(), step_limit(env) or FALLBACK_STEP_LIMIT
    ending, truncated, info = None, False, None
    while True:
        if film and len(episode.frames) < MAX_FRAMES:
            episode.frames.append(env.render())  # type: ignore[arg-type]
        episode.success = agent.arrived(observation, goal, ending, info)
        if episode.success or ending is not None or truncated or episode.steps >= limit:
            return episode
        try:
            action = agent.act(observation, goal)
        except (NotExploredError, UnreachableError) as error:
            episode.gave_up = str(error)
            return episode
        observation, reward, terminated, truncated, info = env.step(action)
        ending = float(reward) if terminated else None
        episode.steps += 1
        episode.total_reward += float(reward)
