"""One model on every level, and the hardest level beside MiniGrid's own bot."""

import warnings
from collections.abc import Iterator, Sequence
from tempfile import TemporaryDirectory
from time import process_time
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from minigrid.utils.baby_ai_bot import BabyAIBot

from ....agents.episodes import play
from ....agents.planner.agent import PlannerAgent, train_planner
from ....envs.factory import make
from ....envs.playing import play_policy
from ....envs.spaces import Env
from ...cases import Row, Seeds
from ...runs.run import Run
from ..layouts.scoring import trained

TAUGHT_ON = ("BabyAI-MiniBossLevel-v0", "BabyAI-UnlockToUnlock-v0", "BabyAI-KeyInBox-v0")
"""Small levels that between them have every kind of clause, locked doors and a box with a key."""
BOSS = "BabyAI-BossLevel-v0"
EPISODES_A_LEVEL, BOSS_EPISODES = 20, 500
"""The layouts played have the seeds from 0 up. Learning draws its own from 2³⁰ up."""


class Played(NamedTuple):
    reward: float
    """The env pays only for a success, so the agent's own verdict plays no part."""
    steps: int
    seconds: float
    refused: bool = False


def every_level(run: Run, seeds: Seeds) -> Iterator[Row]:
    levels = [name for name in gym.registry if name.startswith("BabyAI-")]
    for seed in seeds(3):
        agent, cost = trained([_own_view(level) for level in TAUGHT_ON], seed)
        played = {}
        with TemporaryDirectory() as folder:
            agent.save(folder)
            for level in levels:
                # As `--from RUN --steps 0` has it: a fresh copy, which never explores.
                fresh = train_planner(env := _own_view(level), start_from=folder, steps=0)
                played[level] = [_by_agent(fresh, env, n) for n in range(EPISODES_A_LEVEL)]
        missed = [
            f"{level.removeprefix('BabyAI-')} {_solved(episodes)}"
            for level, episodes in played.items()
            if not all(each.reward > 0 for each in episodes)
        ]
        scores = _scores([each for episodes in played.values() for each in episodes])
        yield {
            **cost,
            "levels": len(levels),
            **scores,
            "not all solved": ", ".join(missed) or "none",
        }


def boss_level(run: Run, seeds: Seeds) -> Iterator[Row]:
    env, layouts = _own_view(BOSS), range(BOSS_EPISODES)
    bots = [_by_bot(env, layout) for layout in layouts]
    yield {"player": "BabyAIBot", **_scores(bots)}
    for seed in seeds(3):
        agent, cost = trained([_own_view(BOSS)], seed)
        played = [_by_agent(agent, env, layout) for layout in layouts]
        ratio = sum(each.steps for each in played) / sum(each.steps for each in bots)
        yield {"player": "invmdp", **cost, **_scores(played), "steps over the bot's": ratio}


def _own_view(level: str) -> Env:
    with warnings.catch_warnings():
        # Gymnasium warns of ids that have a later version, and those are played too.
        warnings.simplefilter("ignore", DeprecationWarning)
        return make(level, view="partial")


def _by_agent(agent: PlannerAgent, env: Env, layout: int) -> Played:
    began = process_time()
    episode = play(agent, env, layout)
    refused = episode.gave_up is not None
    return Played(episode.total_reward, episode.steps, process_time() - began, refused)


def _by_bot(env: Env, layout: int) -> Played:
    """The bot is given the rules, its pose and the parsed mission, and sees only the view."""
    began = process_time()
    observation, _ = env.reset(seed=layout)
    bot = BabyAIBot(env)
    rewards = [step.reward for step, _ in play_policy(env, observation, lambda *_: bot.replan())]
    return Played(sum(rewards), len(rewards), process_time() - began)


def _solved(played: Sequence[Played]) -> str:
    return f"{sum(each.reward > 0 for each in played)}/{len(played)}"


def _scores(played: Sequence[Played]) -> Row:
    rewards, steps, seconds, refused = np.array(played).T
    return {
        "solved": _solved(played),
        "gave up": int(refused.sum()),
        "return": rewards.mean(),
        "episode steps": steps.mean(),
        "median episode s": np.median(seconds),
        "slowest episode s": seconds.max(),
    }
