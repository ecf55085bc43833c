"""From the ways in which a user can name a goal to a predicate on grids of any size."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...contracts.arrays import Observation
from ...contracts.errors import InvmdpError
from ...envs.minigrid.missions import goal_from_text
from ...planners.search.stages import Predicate
from ..goals import Goal

_PARTS = ("grid", "pose", "carrying")
_NAMES = {*_PARTS, "mission"}


@dataclass(frozen=True)
class _AnyOf:
    keys: frozenset[bytes]

    def __call__(self, observation: Observation) -> bool:
        return _key(observation) in self.keys


def grid_goal(goal: Goal, observation: Observation) -> Predicate:
    """`None` is the observation's mission. Equal goals give equal predicates."""
    mission = checked_grid(observation)["mission"]
    if goal is None or isinstance(goal, str):
        return goal_from_text(mission if goal is None else goal)
    if callable(goal):
        predicate: Predicate = goal
        return predicate
    examples = goal if isinstance(goal, list | tuple) else [goal]
    return _AnyOf(frozenset(_key(checked_grid(example)) for example in examples))


def checked_grid(observation: Observation) -> Observation:
    if isinstance(observation, Mapping) and observation.keys() >= _NAMES:
        grid, pose, load = [np.asarray(observation[part]) for part in _PARTS]
        if grid.ndim == 3 and grid.shape[2:] == pose.shape == load.shape == (3,):
            row, column, facing = pose.tolist()
            if 0 <= row < grid.shape[0] and 0 <= column < grid.shape[1] and 0 <= facing < 4:
                return observation
    given = sorted(observation) if isinstance(observation, Mapping) else repr(observation)[:40]
    raise InvmdpError(
        f"{given} is not a grid with a pose on it, a load and a mission; pass observations of the "
        "env that `invmdp.make` returns"
    )


def _key(observation: Observation) -> bytes:
    return b"".join(np.asarray(observation[part], np.uint8).tobytes() for part in _PARTS)
