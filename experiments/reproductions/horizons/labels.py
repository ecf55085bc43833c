"""Action labels: across skipped frames on unseen layouts, and in bulk on a table."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ....agents.planner.agent import PlannerAgent, train_planner
from ....agents.planner.labelling import label_experience
from ....contracts.arrays import Action, Array, Observation
from ....envs.codec import Codec
from ....envs.factory import make
from ....envs.minigrid.full_view import world_of
from ....envs.playing import play_policy
from ....envs.spaces import Env, discrete_actions
from ....envs.transitions import Transitions
from ...benchmarks.mazes import random_maze
from ...benchmarks.tabular import uniform_transitions
from ...cases import Row, Seeds
from ...oracles.layout_table import bookmark
from ...runs.run import Run

_LEVELS = ("MiniGrid-DoorKey-8x8-v0", "MiniGrid-KeyCorridorS3R3-v0")
_LAYOUTS = range(1000, 1100)
_PLAYERS = {"planner": 0.0, "half random": 0.5, "random": 1.0}
"""The share of each player's actions that are random."""
_LONGEST_RECORDING = 200


class Replayed(NamedTuple):
    gaps: int
    labelled: int
    right: int
    """Labelled gaps whose actions lead to the next frame in the true env."""
    right_by_luck: int
    """The same for random actions."""
    seconds: float


def skipped_frames(_run: Run, seeds: Seeds) -> Iterator[Row]:
    """Each episode is labelled by a call of its own, with a model just loaded."""
    for level in _LEVELS:
        env = make(level)
        scores: dict[tuple[str, int], list[Array]] = defaultdict(list)
        for seed in seeds(5):
            agent, rng = train_planner(env, seed=seed), np.random.default_rng(seed)
            saved = agent.to_tree()
            agent.label([env.reset(seed=seed)[0]] * 2, gap=2)  # Leaves out compiling.
            for player, noise in _PLAYERS.items():
                policy = _noisy(agent, noise, rng)
                plays = {layout: recorded(env, layout, policy) for layout in _LAYOUTS}
                for gap in (5, 10):
                    fresh = PlannerAgent.from_tree(saved)
                    rows = [replayed(fresh, env, *play, gap) for play in plays.items()]
                    scores[player, gap].append(np.sum(rows, axis=0))
        for (player, gap), by_seed in scores.items():
            gaps, labelled, right, by_luck, seconds = np.transpose(by_seed)
            yield {
                "level": level,
                "player": player,
                "gap": gap,
                "labelled": f"{labelled.sum():.0f} of {gaps.sum():.0f}",
                "replay": right.sum() / labelled.sum(),
                "random_actions_replay": by_luck.sum() / gaps.sum(),
                "least_gaps_a_second": (gaps / seconds).min(),
            }


def _noisy(
    agent: PlannerAgent, noise: float, rng: np.random.Generator
) -> Callable[[Observation, int], Action]:
    actions = discrete_actions(agent.navigator.spaces[1])
    return lambda seen, step: (
        int(rng.choice(actions)) if rng.random() < noise else agent.act(seen, step=step)
    )


def recorded(
    env: Env, layout: int, policy: Callable[[Observation, int], Action]
) -> list[Observation]:
    """Every frame of one episode."""
    first, _ = env.reset(seed=layout)
    played = play_policy(env, first, policy, _LONGEST_RECORDING)
    return [first, *(step.observation for step, _ in played)]


def replayed(
    agent: PlannerAgent, env: Env, layout: int, frames: list[Observation], gap: int
) -> Replayed:
    """Label every `gap`-th frame, and take the labelled actions in the env."""
    began = time.process_time()
    labels = agent.label(kept := frames[::gap], gap)
    seconds, key = time.process_time() - began, Codec(env.observation_space).key
    lucky = np.random.default_rng(layout).integers(labels.probabilities.shape[1], size=gap)
    right = by_luck = 0
    env.reset(seed=layout)
    for actions, frame in zip(labels.actions.tolist(), kept[1:], strict=True):
        rewind = bookmark(world_of(env))
        by_luck += key([env.step(action)[0] for action in lucky][-1]) == key(frame)
        rewind()
        steps = [env.step(action) for action in actions if action >= 0]
        ended_early = any(step[2] for step in steps[:-1])
        if not steps or ended_early or key(steps[-1][0]) != key(frame):
            break
        right += 1
    return Replayed(len(kept) - 1, int(labels.labelled.sum()), right, by_luck, seconds)


def million_labels(_run: Run, seeds: Seeds) -> Iterator[Row]:
    """Transitions from random states. Where two actions can do the same, either may be named."""
    for cells, slip in ((1_000, 0.0), (1_000, 0.1), (100_000, 0.0), (100_000, 0.1)):
        times, right, labelled = [], [], []
        for seed in seeds(5):
            maze = random_maze(cells, seed, slip)
            agent = train_planner(data=uniform_transitions(maze, 3_000_000, seed))
            steps = uniform_transitions(maze, 1_000_000, seed + 1)
            began = time.process_time()
            labels = label_experience(agent, _without_actions(steps)).labels
            times.append(time.process_time() - began)
            labelled.append(labels.labelled.mean())
            right.append((labels.actions[:, 0] == steps.actions).mean())
        yield {
            "states": cells,
            "slip": slip,
            "most_seconds": max(times),
            "labelled": np.mean(labelled),
            "same_as_taken": np.mean(right),
        }


def _without_actions(steps: Transitions) -> dict[str, Array]:
    return {"observations": steps.observations, "next_observations": steps.next_observations}
