"""MiniGrid's grid formats. MiniGrid is imported only once a space looks like one of them."""

import sys
from collections.abc import Callable, Mapping
from typing import Self

import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Array, Bools, Ints, Observation
from ...contracts.cells import GridState
from ...contracts.errors import InvmdpError
from ...contracts.goal import Goal
from ...contracts.grid import Grid, Mission
from ..codec import Codec
from ..spaces import Env, Space
from .spaces import is_full_view, pose_dtype
from .surroundings import surroundings

_LARGEST_USUAL_GRID = 25
"""A wider image whose sides are multiples of 4 is taken for a picture."""


class _MiniGrid(Grid):
    """Reads any of MiniGrid's symbolic views, so rules learned from one serve the others.

    Names come from MiniGrid's own tables, so kinds and colours that a user adds have theirs.
    """

    goal_examples = (
        "words such as 'get to the goal', 'pick up the red key', "
        "'put a ball next to the box' or 'open the blue door, then go to the key on your left'"
    )

    def __init__(self) -> None:
        from .images import read_image
        from .missions import EMPTY, mission_reader

        self._missions, self._read_image = mission_reader(), read_image
        self.attributes, self.empty = self._missions.attributes, EMPTY

    def read(self, observation: Observation) -> GridState:
        if not isinstance(observation, Mapping):
            return self._read_image(np.asarray(observation), None)
        if "grid" not in observation:
            direction = int(observation["direction"]) if "direction" in observation else None
            return self._read_image(np.asarray(observation["image"]), direction)
        row, column, heading = np.asarray(observation["pose"]).tolist()
        inventory = tuple(np.asarray(observation["carrying"]).tolist())
        return GridState(np.asarray(observation["grid"]), (row, column, heading), inventory)

    def describe(self, observation: Observation | None) -> str | None:
        if observation is None or not (state := self.read(observation)).partial:
            return super().describe(observation)
        if not state.egocentric:
            image = observation["image"] if isinstance(observation, Mapping) else observation
            hidden = ", colours or door states" * (np.asarray(image).dtype.kind == "i")
            return f"the whole grid, but no inventory{hidden}"
        keys = observation if isinstance(observation, Mapping) else ()
        beside = " and ".join(key for key in ("direction", "mission") if key in keys)
        rows, columns = state.cells.shape[:2]
        return f"the agent's own {rows}×{columns} view" + f", with the {beside}" * bool(beside)

    def draws_new_layouts(self, env: Env) -> bool:
        return not env.has_wrapper_attr("layout") or env.get_wrapper_attr("layout") is None

    def draw(self, state: GridState, in_view: Bools) -> Array:
        from .drawing import draw

        return draw(state, in_view)

    def step_limit(self, env: Env) -> int | None:
        return int(env.get_wrapper_attr("max_steps")) if env.has_wrapper_attr("max_steps") else None

    def mission(self, observation: Observation) -> Mission:
        text = observation.get("mission") if isinstance(observation, Mapping) else None
        return self._missions.read(text) if isinstance(text, str) else Mission()

    def goal(self, words: str) -> Goal | None:
        return self._missions.read(words).goal


class FullViewGrid(_MiniGrid):
    goal_examples = f"ROW,COLUMN or in {_MiniGrid.goal_examples}"
    position_key = "pose"

    @classmethod
    def of(cls, space: Space) -> Self | None:
        return cls() if is_full_view(space) else None

    @classmethod
    def adapt(cls, env: Env, layout: int | None, owned: bool, view: str | None) -> Env | None:
        if view == "partial" or not _shows_own_view(env):
            return None
        from .frames import GridFrames
        from .full_view import MarkovGrid, skip_unused_view

        if owned:
            skip_unused_view(env)
        return GridFrames(MarkovGrid(env, layout)) if view == "pixels" else MarkovGrid(env, layout)

    def write(self, state: GridState, mission: Mission) -> Observation:
        return {
            "grid": state.cells.clip(0).astype(np.uint8),
            "pose": np.array(state.pose, pose_dtype(*state.cells.shape[:2])),
            "carrying": np.array(state.inventory, np.uint8),
            "mission": mission.text,
        }

    def surroundings(self, rows: Array, codec: Codec) -> Ints:
        return surroundings(rows, codec)


class ImageGrid(_MiniGrid):
    """The env's own `image`, alone or in its dict, also from MiniGrid's symbolic wrappers."""

    def __init__(self, space: Space) -> None:
        super().__init__()
        self._parts = list(space) if isinstance(space, spaces.Dict) else None
        self._image = _image_space(space).low  # type: ignore[union-attr]

    @classmethod
    def of(cls, space: Space) -> Self | None:
        if (image := _image_space(space)) is None:
            return None
        from .images import n_bits

        return cls(space) if image.shape[2] in (3, n_bits()) else None

    @classmethod
    def adapt(cls, env: Env, layout: int | None, owned: bool, view: str | None) -> Env | None:
        space, module = env.observation_space, sys.modules.get("minigrid.core.mission")
        mission = space.get("mission") if isinstance(space, spaces.Dict) else None
        if not (module and isinstance(mission, module.MissionSpace)) and not (
            layout is not None and cls.of(space)
        ):
            return None
        if view in ("full", "pixels"):
            raise InvmdpError("a wrapper has changed this env's observation; leave out `view`")
        from .own_view import OwnView

        return OwnView(env, layout)

    def write(self, state: GridState, mission: Mission) -> Observation:
        from .images import write_image

        image = write_image(state, self._image)
        parts = {"image": image, "direction": state.pose[2], "mission": mission.text}
        return image if self._parts is None else {k: parts[k] for k in parts if k in self._parts}

    def describe(self, observation: Observation | None) -> str | None:
        return None if observation is None else super().describe(observation)

    def recognises(self, example: Callable[[], Observation]) -> bool:
        """A small RGB picture, or three layers of other codes, have the same space."""
        from .images import holds_codes

        return holds_codes(np.asarray(example()["image"] if self._parts else example()))

    def needs_map(self, env: Env) -> bool:
        return self.recognises(lambda: env.reset()[0])

    def draws_new_layouts(self, env: Env) -> bool:
        return super().draws_new_layouts(env) and self.needs_map(env)


def _image_space(space: Space) -> spaces.Box | None:
    if isinstance(space, spaces.Dict):
        if "image" not in space.spaces:
            return None
        space = space["image"]
    if not (
        isinstance(space, spaces.Box) and len(space.shape) == 3 and space.low.dtype.kind in "iu"
    ):
        return None
    side = max(space.shape[:2])
    drawn_in_tiles = side > _LARGEST_USUAL_GRID and all(n % 4 == 0 for n in space.shape[:2])
    return None if drawn_in_tiles else space


def _shows_own_view(env: Env) -> bool:
    """Whether this is a MiniGrid env whose observation no wrapper has changed."""
    module = sys.modules.get("minigrid.minigrid_env")
    return (
        module is not None
        and isinstance(env.unwrapped, module.MiniGridEnv)
        and env.observation_space is env.unwrapped.observation_space
    )
