"""A neural B from RGB frames, asked about layouts that it has never seen."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, islice

import numpy as np

from ....agents.experience import collect_experience
from ....agents.planner.agent import PlannerAgent, train_planner
from ....contracts.arrays import Array
from ....envs.factory import make
from ....envs.minigrid.frames import GridFrames
from ....envs.spaces import Env, discrete_actions
from ...cases import Row, Seeds
from ...runs.run import Run

_LEVEL, _STEPS = "MiniGrid-DoorKey-8x8-v0", 20_000
_LAYOUTS, _STEPS_A_LAYOUT = 100, 100
_FAR = 10
"""Frames this many changes apart are seldom one step, and should get no label."""


def unseen_images(_run: Run, seeds: Seeds) -> Iterator[Row]:
    """Scored on steps that change the frame. A step with no label counts as wrong."""
    grid = make(_LEVEL)
    env, planner = GridFrames(grid), train_planner(grid)
    n_actions = len(discrete_actions(env.action_space))
    for seed in seeds(5):
        data, began = collect_experience(env, steps=_STEPS, seed=seed), time.process_time()
        agent = train_planner(env, data=data, model="neural", seed=seed)
        seconds, rng = time.process_time() - began, np.random.default_rng(seed)
        agent = PlannerAgent.from_tree(agent.to_tree())
        seen = set(map(_layout, data.observations[data.episode_starts()]))
        unseen = (n for n in count(1000) if _layout(env.reset(seed=n)[0]) not in seen)
        plays = defaultdict(list)
        for layout in islice(unseen, _LAYOUTS):
            plan = planner.plan(grid.reset(seed=layout)[0]).actions
            plays["planner"].append(changing_steps(env, layout, plan))
            plays["random"].append(
                changing_steps(env, layout, rng.choice(n_actions, _STEPS_A_LAYOUT))
            )
        for player, changes in plays.items():
            taken = np.concatenate([actions for _, actions in changes])
            named = np.concatenate([agent.label(frames).actions[:, 0] for frames, _ in changes])
            far = [agent.label(frames[::_FAR]) for frames, _ in changes if len(frames) > _FAR]
            yield {
                "seed": seed,
                "player": player,
                "steps": len(taken),
                "right": np.mean(named == taken),
                "wrong": np.mean((named != taken) & (named >= 0)),
                "commonest_action_right": np.bincount(taken).max() / len(taken),
                "far_frames_labelled": np.concatenate([each.labelled for each in far]).mean(),
                "seconds": seconds,
            }


def _layout(first_frame: Array) -> bytes:
    """The tiles with green in their middle: the walls and the key, but not the red agent."""
    green = first_frame.reshape(8, 8, 8, 8, 3)[:, 2:6, :, 2:6, 1]
    return bytes((green.max(axis=(1, 3)) > 0).tobytes())


def changing_steps(env: Env, layout: int, actions: Iterable[int]) -> tuple[list[Array], list[int]]:
    """An episode's frames and actions, without the steps that leave the frame as it was."""
    frames, taken = [env.reset(seed=layout)[0]], []
    for action in actions:
        frame, _, terminated, _, _ = env.step(action)
        if (frame != frames[-1]).any():
            frames.append(frame)
            taken.append(action)
        if terminated:
            break
    return frames, taken
