"""The grid format of MiniGrid's full view. Recognising it does not import MiniGrid."""

import sys
from typing import Self

import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Array, Ints, Observation
from ...contracts.cells import GridState
from ...contracts.goal import Goal
from ...contracts.grid import Grid, Mission
from ..codec import Codec
from ..spaces import Env, Space
from .spaces import pose_dtype
from .surroundings import surroundings

_PARTS = {"grid", "pose", "carrying", "mission"}


def is_full_view(space: Space) -> bool:
    return isinstance(space, spaces.Dict) and set(space.spaces) == _PARTS


class FullViewGrid(Grid):
    """Names come from MiniGrid's own tables, so kinds and colours that a user adds have theirs."""

    goal_examples = (
        "ROW,COLUMN or in words such as 'get to the goal', 'pick up the red key', "
        "'open the blue door' or 'go to the ball'"
    )

    position_key = "pose"

    def __init__(self) -> None:
        from .missions import EMPTY, mission_reader

        self._missions = mission_reader()
        self.attributes, self.empty = self._missions.attributes, EMPTY

    @classmethod
    def of(cls, space: Space) -> Self | None:
        return cls() if is_full_view(space) else None

    @classmethod
    def adapt(cls, env: Env, layout: int | None, owned: bool) -> Env | None:
        if not _shows_own_view(env):
            return None
        from .full_view import MarkovGrid, skip_unused_view

        if owned:
            skip_unused_view(env)
        return MarkovGrid(env, layout)

    def read(self, observation: Observation) -> GridState:
        row, column, heading = np.asarray(observation["pose"]).tolist()
        inventory = tuple(np.asarray(observation["carrying"]).tolist())
        return GridState(np.asarray(observation["grid"]), (row, column, heading), inventory)

    def write(self, state: GridState, mission: Mission) -> Observation:
        return {
            "grid": state.cells.astype(np.uint8),
            "pose": np.array(state.pose, pose_dtype(*state.cells.shape[:2])),
            "carrying": np.array(state.inventory, np.uint8),
            "mission": mission.text,
        }

    def draws_new_layouts(self, env: Env) -> bool:
        return not env.has_wrapper_attr("layout") or env.get_wrapper_attr("layout") is None

    def step_limit(self, env: Env) -> int | None:
        return int(env.get_wrapper_attr("max_steps")) if env.has_wrapper_attr("max_steps") else None

    def surroundings(self, rows: Array, codec: Codec) -> Ints:
        return surroundings(rows, codec)

    def mission(self, observation: Observation) -> Mission:
        return self._missions.read(observation["mission"])

    def goal(self, words: str) -> Goal | None:
        return self._missions.read(words).goal


def _shows_own_view(env: Env) -> bool:
    """Whether this is a MiniGrid env whose observation no wrapper has changed."""
    module = sys.modules.get("minigrid.minigrid_env")
    return (
        module is not None
        and isinstance(env.unwrapped, module.MiniGridEnv)
        and env.observation_space is env.unwrapped.observation_space
    )
