"""Playing unseen levels. The env says which are won, since the agent's goal is only learned."""

from collections.abc import Callable, Iterator
from time import process_time
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from ....agents.episodes import play
from ....agents.planner.agent import PlannerAgent
from ....contracts.arrays import Observation
from ....contracts.errors import InvmdpError
from ....envs.playing import play_policy
from ....envs.spaces import Env, discrete_actions
from ...cases import Row, Seeds
from ..layouts.scoring import trained

LEVELS = 100
FIRST_LEVEL = 1_000_000
"""The seed of the first level played, far from those that learning and recordings use."""


class Watched(gym.Wrapper[Any, Any, Any, Any]):
    """Keeps the latest episode. It is won by a termination that pays."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        first = self.env.reset(seed=seed, options=options)
        self.observations, self.actions, self.won = [first[0]], list[int](), False
        return first

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, *_ = result = self.env.step(action)
        if not self.won:
            self.observations.append(observation)
            self.actions.append(int(action))
            self.won = terminated and float(reward) > 0
        return result


def replayed(env: Env, seed: int, actions: Any) -> Watched:
    (watched := Watched(env)).reset(seed=seed)
    for action in actions:
        watched.step(action)
    return watched


def unseen(levels: int) -> range:
    return range(FIRST_LEVEL, FIRST_LEVEL + levels)


def score(
    agent: PlannerAgent,
    env: Env,
    seeds: range,
    fewest_steps: Callable[[int], int | None] | None = None,
    disguise: Callable[[Env], Env] = lambda env: env,
) -> Row:
    """Success and speed.

    Args:
        fewest_steps: Of the level with a seed, by an independent search.
        disguise: What stands between the env and the agent.
    """
    watched, learned = Watched(env), agent.summary()["env_steps"]
    lengths, seconds, reasons = dict[int, int](), [], []
    for seed in seeds:
        began = process_time()
        reasons.append(play(agent, disguise(watched), seed).gave_up)
        seconds.append(process_time() - began)
        if watched.won:
            lengths[seed] = len(watched.actions)
    row: dict[str, object] = {"solved": f"{len(lengths)}/{len(seeds)}"}
    if fewest_steps is not None:
        row["shortest"] = sum(steps == fewest_steps(seed) for seed, steps in lengths.items())
    if any(reasons):
        row["gave up"] = next(filter(None, reasons)).partition(";")[0]
    return row | {
        "steps exploring in play": agent.summary()["env_steps"] - learned,
        "mean episode s": np.mean(seconds),
        "slowest episode s": max(seconds),
    }


def random_play(env: Env, seeds: range) -> Row:
    """The control that shows whether the levels need a planner at all."""
    watched, rng, won = Watched(env), np.random.default_rng(0), 0
    actions = discrete_actions(env.action_space)
    for seed in seeds:
        start, _ = watched.reset(seed=seed)
        list(play_policy(watched, start, lambda *_: actions[rng.integers(len(actions))]))
        won += watched.won
    return {"random play": f"{won}/{len(seeds)}"}


def learned_and_scored(
    build: Callable[[], Env],
    seeds: Seeds,
    scored: Callable[[PlannerAgent], Row],
    steps: int | None = None,
    **given: Any,
) -> Iterator[Row]:
    """A row for each seed. One that fails to learn says why, and the rest go on."""
    for seed in seeds(3):
        try:
            agent, cost = trained([build()], seed, steps, **given)
            yield {**cost, **scored(agent)}
        except InvmdpError as error:
            yield {"seed": seed, "stopped": str(error).partition(";")[0]}
