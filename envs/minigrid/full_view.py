"""MiniGrid with a Markov observation."""

from collections.abc import Callable
from typing import Any, SupportsFloat, cast

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX, STATE_TO_IDX
from minigrid.core.world_object import Wall, WorldObj
from minigrid.minigrid_env import MiniGridEnv

from ...contracts.arrays import Array, Observation
from ..spaces import Env, Space
from .missions import EMPTY
from .own_view import OwnView
from .spaces import MissionText, pose_dtype

_NOTHING = np.array(EMPTY, np.uint8)
_INDIFFERENT_WRAPPERS = (gym.wrappers.OrderEnforcing, gym.wrappers.TimeLimit)
"""Those that `gym.make` adds, which never look at an observation. Any other may."""


class MarkovGrid(OwnView):
    """Observes the whole grid in place of the agent's 7×7 view. Box contents stay hidden.

    The observation is a dict of

    - `grid`: `[row, column, 3]`, MiniGrid's (object, colour, state) codes. The agent is not
      drawn in it, so its own cell shows what is underfoot;
    - `pose`: (row, column, direction), with directions 0 to 3 for right, down, left and up;
    - `carrying`: the code of the inventory, or of an empty cell;
    - `mission`: the text.
    """

    def __init__(self, env: Env, layout: int | None = None) -> None:
        super().__init__(env, layout)
        self._world = world_of(env)
        self.observation_space = grid_space(self._world.height, self._world.width)
        self._pose_dtype = pose_dtype(self._world.height, self._world.width)
        self._cells: list[WorldObj | None] = []
        self._codes = bytearray()
        self._changeable: list[tuple[slice, WorldObj]] = []
        self._grid: Array = np.empty(0, np.uint8)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        _, info = super().reset(seed=seed, options=options)
        self._read_cells()
        return self._observe(), info

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        _, reward, terminated, truncated, info = self.env.step(action)
        return self._observe(), reward, terminated, truncated, info

    def render(self) -> Any:
        """Without MiniGrid's highlight of the 7×7 view, which is not what is observed."""
        highlight, self._world.highlight = self._world.highlight, False
        try:
            return self.env.render()
        finally:
            self._world.highlight = highlight

    def _read_cells(self) -> None:
        grid = self._world.grid
        self._cells = list(grid.grid)
        self._codes = bytearray(EMPTY) * len(self._cells)
        self._changeable = []
        for index, cell in enumerate(self._cells):
            if cell is not None:
                place = slice(3 * index, 3 * index + 3)
                self._codes[place] = cell.encode()
                if type(cell) is not Wall:
                    self._changeable.append((place, cell))
        self._grid = np.frombuffer(self._codes, np.uint8).reshape(grid.height, grid.width, 3)

    def _observe(self) -> Observation:
        # Encoding every cell costs ten times the step itself. So cells are read again only when
        # one holds another object; in between, only objects other than plain walls are.
        world = self._world
        if world.grid.grid != self._cells:
            self._read_cells()
        for place, cell in self._changeable:
            self._codes[place] = cell.encode()
        column, row = world.agent_pos
        held = world.carrying
        pose = np.array((row, column, world.agent_dir), self._pose_dtype)
        carrying = np.array(held.encode(), np.uint8) if held else _NOTHING.copy()
        return {
            "grid": self._grid.copy(),
            "pose": pose,
            "carrying": carrying,
            "mission": world.mission,
        }


def grid_space(rows: int, columns: int) -> Space:
    tables = (OBJECT_TO_IDX, COLOR_TO_IDX, STATE_TO_IDX)
    code = np.array([max(table.values()) + 1 for table in tables])
    parts: list[tuple[str, Space]] = [
        ("grid", spaces.MultiDiscrete(np.tile(code, (rows, columns, 1)), np.uint8)),
        ("pose", spaces.MultiDiscrete([rows, columns, 4], pose_dtype(rows, columns))),
        ("carrying", spaces.MultiDiscrete(code, np.uint8)),
        ("mission", MissionText()),
    ]
    return spaces.Dict(parts)


def world_of(env: Env) -> MiniGridEnv:
    return cast(MiniGridEnv, env.unwrapped)


def skip_unused_view(env: Env) -> None:
    """Build the 7×7 view, nine tenths of a step's cost, only if something reads it."""
    wrapper = env
    while type(wrapper) in _INDIFFERENT_WRAPPERS:
        wrapper = cast(gym.Wrapper[Any, Any, Any, Any], wrapper).env
    if wrapper is not env.unwrapped:
        return
    world_of(env).gen_obs = _LazyViews(world_of(env))  # type: ignore[method-assign]


class _LazyViews:
    """Stands in for `gen_obs`. It is an object, so that copies of the env get their own."""

    def __init__(self, world: MiniGridEnv) -> None:
        self._world = world

    def __call__(self) -> "_LazyView":
        return _LazyView(self._build)

    def _build(self) -> dict[str, Any]:
        return dict(type(self._world).gen_obs(self._world))


class _LazyView(dict[str, Any]):
    def __init__(self, build: Callable[[], dict[str, Any]]) -> None:
        self._build = build

    def __missing__(self, name: str) -> Any:
        return self._build()[name]
