"""Playing an agent on unseen layouts, beside the exact search."""

from functools import cache
from itertools import count
from time import process_time
from typing import Any, cast

import numpy as np
from minigrid.minigrid_env import MiniGridEnv

from ....agents.episodes import Episode, play
from ....agents.planner.agent import PlannerAgent, train_planner
from ....envs.factory import make
from ....envs.source import EnvLike
from ....envs.spaces import Env
from ...cases import Row
from ...oracles.layout_search import Shortest, shortest_solution

LAYOUTS = 100
"""The layouts played have the seeds from 0 up. Learning draws its own from 2³⁰ up."""


def trained(
    envs: list[EnvLike], seed: int, steps: int | None = None, **given: Any
) -> tuple[PlannerAgent, Row]:
    """An agent learned with the default settings, and what that took."""
    began = process_time()
    agent = train_planner(envs, seed=seed, steps=steps, **given)
    cost = {"steps": agent.summary()["env_steps"], "learning cpu s": process_time() - began}
    return agent, {"seed": seed} | cost


def score(agent: PlannerAgent, env: Env, layouts: int = LAYOUTS, name: str | None = None) -> Row:
    """Success and speed. With the `name` of a stock level, episodes are checked for being shortest.

    A layout that is failed is left out only if the exact search proves that it cannot be solved.
    """
    episodes: list[Episode] = []
    seconds, shortest, checked, learned = [], 0, 0, agent.summary()["env_steps"]
    for seed in count():
        if len(episodes) == layouts:
            break
        began = process_time()
        episode = play(agent, env, seed)
        elapsed, best = process_time() - began, exact_search(name, seed) if name else None
        if not episode.success and best == Shortest(True, None):
            continue
        episodes.append(episode)
        seconds.append(elapsed)
        checked += bool(best and best.finished)
        shortest += bool(best and episode.success and episode.steps == best.steps)
    if all(episode.gave_up for episode in episodes):
        return {"stopped": str(episodes[0].gave_up).partition(";")[0]}
    return {
        "solved": f"{sum(episode.success for episode in episodes)}/{layouts}",
        "mean steps": np.mean([episode.steps for episode in episodes]),
        "mean return": np.mean([episode.total_reward for episode in episodes]),
        "steps exploring in play": agent.summary()["env_steps"] - learned,
        **({"shortest": f"{shortest}/{checked}"} if name else {}),
        # An episode holds at least one plan, so this bounds the time of a plan from above.
        "median episode ms": 1000 * np.median(seconds),
        "slowest episode s": max(seconds),
    }


@cache
def exact_search(name: str, seed: int) -> Shortest:
    env = make(name)
    env.reset(seed=seed)
    return shortest_solution(cast(MiniGridEnv, env.unwrapped))
