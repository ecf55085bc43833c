"""FrozenLake with a new map each episode, beside each map's exact optimum."""

from collections.abc import Iterator
from functools import partial
from typing import cast

import numpy as np
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv

from ....agents.episodes import play
from ....agents.planner.agent import PlannerAgent
from ....envs.factory import make
from ....envs.spaces import Env
from ....envs.worlds.lakes import AGENT, STEP_LIMIT, RandomLake
from ...cases import Row, Seeds
from ...oracles.tables import Truth, true_dynamics
from ...runs.run import Run
from .scoring import LEVELS, Watched, learned_and_scored, random_play, score, unseen

_lake = partial(make, "invmdp/RandomLake-v0")
_SLIPPERY_LEVELS = 500


def firm_lakes(run: Run, seeds: Seeds, levels: int = LEVELS) -> Iterator[Row]:
    def fewest_steps(seed: int) -> int:
        (env := _lake()).reset(seed=seed)
        truth = _truth(env, slippery=False)
        return int(truth.distances(np.flatnonzero(truth.starts))[0, truth.rewarded].min())

    control = random_play(_lake(), unseen(levels))
    scored = partial(score, env=_lake(), seeds=unseen(levels), fewest_steps=fewest_steps)
    return ({**row, **control} for row in learned_and_scored(_lake, seeds, scored))


def slippery_lakes(run: Run, seeds: Seeds, levels: int = _SLIPPERY_LEVELS) -> Iterator[Row]:
    build = partial(_lake, is_slippery=True)
    return learned_and_scored(build, seeds, partial(_beside_optimum, env=build(), levels=levels))


def _beside_optimum(agent: PlannerAgent, env: Env, levels: int) -> Row:
    watched, results = Watched(env), []
    for seed in unseen(levels):
        play(agent, watched, seed)
        truth, firm = _truth(env, slippery=True), _truth(env, slippery=False)
        best, start = truth.success_within(STEP_LIMIT), truth.starts.argmax()
        # Summed over the horizons, the firm lake's values are highest for the quickest way.
        quickest = firm.success_within(STEP_LIMIT).sum(axis=0).argmax(axis=1)
        control = truth.success_within(STEP_LIMIT, quickest)[-1, start, quickest[start]]
        states = [int((observation == AGENT).argmax()) for observation in watched.observations]
        lost = shortfall(truth, STEP_LIMIT, states, watched.actions)
        results.append((best[-1, start].max(), lost, watched.won, control))
    optimum, lost, won, control = np.array(results).T
    return {
        "mean optimum": optimum.mean(),
        "short of it by": lost.mean(),
        "standard error": lost.std() / np.sqrt(levels),
        "won": f"{int(won.sum())}/{levels}",
        "following the shortest path": control.mean(),
    }


def shortfall(truth: Truth, limit: int, states: list[int], actions: list[int]) -> float:
    """Σₜ V*(sₜ) − Q*(sₜ, aₜ) over an episode, and V* where it stopped if it could have gone on.

    Its mean is the optimum less the policy's success rate, and it varies far less than wins do.
    """
    values = truth.success_within(limit)[::-1]
    lost = sum(q[s].max() - q[s, a] for q, s, a in zip(values, states, actions, strict=False))
    if len(actions) < limit and not truth.terminal[states[-1]]:
        lost += values[len(actions), states[-1]].max()
    return float(lost)


def _truth(env: Env, slippery: bool) -> Truth:
    rows = cast(RandomLake, env.unwrapped).lake.desc
    return true_dynamics(FrozenLakeEnv(desc=rows, is_slippery=slippery))
