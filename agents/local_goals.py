"""From the ways in which a user can name a goal to a predicate on grids of any size."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..contracts.arrays import Observation
from ..contracts.errors import InvmdpError
from ..envs.missions import goal_from_text
from ..planners.search_layout import Predicate
from .goals import Goal

_PARTS = ("grid", "pose", "carrying")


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
    if isinstance(observation, Mapping) and {*_PARTS, "mission"} <= set(observation):
        grid, pose, load = (np.shape(observation[part]) for part in _PARTS)
        if len(grid) == 3 and grid[2:] == pose == load == (3,):
            ends = zip(observation["pose"], (*grid[:2], 4), strict=True)
            if all(0 <= value < end for value, end in ends):
                return observation
    given = sorted(observation) if isinstance(observation, Mapping) else repr(observation)[:40]
    raise InvmdpError(
        f"{given} is not a grid with a pose on it, a load and a mission; pass observations of the "
        "env that `invmdp.make` returns"
    )


def _key(observation: Observation) -> bytes:
    return b"".join(np.asarray(observation[part], np.uint8).tobytes() for part in _PARTS)
