"""Gridworlds drawn as text: `#` wall, space or `.` floor, `S` start, `G` goal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ..contracts.arrays import Array, Bools, Ints
from ..contracts.errors import InvmdpError, require_whole

MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1), (0, 0))
"""Actions 0 to 4 as (row, column) steps: up, right, down, left, stay."""
ENTRY_POINT = f"{__name__}:TextMapEnv"

_FLOOR, _WALL, _GOAL, _AGENT = (245, 245, 240), (70, 75, 90), (70, 180, 90), (225, 60, 50)
_FRAME_PIXELS = 384
_CELLS_A_MARK = 80
"""On a map this many cells wide, a film needs larger marks for the agent and the goal."""


@dataclass(frozen=True)
class GridMap:
    walls: Bools
    """`[row, column]`."""
    starts: Ints
    """`[n, 2]` cells, in reading order."""
    goals: Bools
    """`[row, column]`."""


def parse_map(text: str) -> GridMap:
    lines = text.splitlines()
    drawn = [number for number, line in enumerate(lines) if line.strip()]
    if not drawn:
        raise InvmdpError("the map is empty; draw it with # for walls and S for the start")
    rows = lines[drawn[0] : drawn[-1] + 1]
    # Blanks are floor where every line has them; past that they are an editor's leftovers.
    width = max(len(row.rstrip()) for row in rows)
    if any(row[width - 1 : width] != "#" for row in rows):
        width = max(width, min(len(row.rstrip("\t")) for row in rows))
    rows = [row[:width] for row in rows]
    for number, row in enumerate(rows, drawn[0] + 1):
        _check_row(row, number, width)
    cells = np.frombuffer("".join(rows).encode(), "S1").reshape(len(rows), -1)
    if not (cells == b"S").any():
        raise InvmdpError("the map has no start; mark at least one cell with S")
    return GridMap(cells == b"#", np.argwhere(cells == b"S"), cells == b"G")


def _check_row(row: str, number: int, width: int) -> None:
    if not row:
        raise InvmdpError(f"line {number} of the map is empty; remove it, or draw floor with dots")
    if strangers := set(row) - set("#. SG"):
        column = min(row.index(character) for character in strangers)
        raise InvmdpError(
            f"line {number}, column {column + 1} of the map holds {row[column]!r}; "
            "use # for a wall, a space or . for floor, S for a start and G for a goal"
        )
    if len(row) != width:
        raise InvmdpError(
            f"line {number} of the map has {len(row)} cells, but the longest has {width}; "
            "make them equally long, with dots for floor at the end of a line"
        )


class TextMapEnv(gym.Env[Array, int]):
    """Walk a map. Entering a goal gives a reward of 1 and ends the episode.

    The observation is the agent's (row, column). A blocked move stays in place.

    Args:
        text: The map. With several `S`, each episode starts at a random one.
        slip: The probability that a uniformly random action replaces the chosen one.
        teleport: The probability of landing on a uniformly random floor cell instead.
        stay: Whether there is a fifth action, which stays in place.
        pixels: Observe an RGB image with this many pixels a cell, instead of the position.
        start, goal: A (row, column), in place of those that the map marks.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 8}  # type: ignore[misc]

    def __init__(
        self,
        text: str | GridMap,
        slip: float = 0.0,
        teleport: float = 0.0,
        stay: bool = True,
        pixels: int = 0,
        render_mode: str | None = None,
        start: Sequence[int] | None = None,
        goal: Sequence[int] | None = None,
    ) -> None:
        for name, probability in (("slip", slip), ("teleport", teleport)):
            if not 0 <= probability <= 1:
                raise InvmdpError(f"{name} must be between 0 and 1, not {probability}")
        pixels = require_whole("pixels", pixels, 0)
        self.map = text if isinstance(text, GridMap) else parse_map(text)
        if start is not None:
            self.map = replace(self.map, starts=np.array([self._floor_cell("start", start)]))
        self.map = replace(self.map, goals=self._goals_at(goal))
        self.slip, self.teleport, self.pixels = slip, teleport, pixels
        self.render_mode = render_mode
        self.floor: Ints = np.argwhere(~self.map.walls)
        """`[n, 2]` cells, in reading order."""
        self._moves = MOVES if stay else MOVES[:4]
        self._open: list[list[bool]] = np.pad(~self.map.walls, (0, 1)).tolist()
        self._goals = self.map.goals
        self._cell = (0, 0)
        rows, columns = self.map.walls.shape
        self.action_space = spaces.Discrete(len(self._moves))  # type: ignore[assignment]
        self.observation_space = (
            spaces.Box(0, 255, (rows * pixels, columns * pixels, 3), np.uint8)
            if pixels
            else spaces.MultiDiscrete([rows, columns])
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start at an `S`, or at `options["start"]`. `options["goal"]` is this episode's goal."""
        super().reset(seed=seed)
        start, goal = map((options or {}).get, ("start", "goal"))
        self._goals = self._goals_at(goal)
        self._cell = (
            self._draw_cell(self.map.starts) if start is None else self._floor_cell("start", start)
        )
        return self.show(self._cell), {"cell": self._cell}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < len(self._moves):
            raise InvmdpError(f"the action {action} is not in {self.action_space}")
        if self.slip and self.np_random.random() < self.slip:
            action = int(self.np_random.integers(len(self._moves)))
        (row, column), (down, right) = self._cell, self._moves[action]
        # Both −1 and one past the edge index the closed padding.
        if self._open[row + down][column + right]:
            row, column = row + down, column + right
        if self.teleport and self.np_random.random() < self.teleport:
            row, column = self._draw_cell(self.floor)
        self._cell = cell = (row, column)
        arrived = self._goals.item(row, column)
        return self.show(cell), 1.0 if arrived else 0.0, arrived, False, {"cell": cell}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        side = max(self.map.walls.shape)
        return self._image(self._cell, max(1, _FRAME_PIXELS // side), side // _CELLS_A_MARK)

    def _floor_cell(self, name: str, cell: Sequence[int]) -> tuple[int, int]:
        rows, columns = self.map.walls.shape
        if np.shape(cell) == (2,) and cell[0] in range(rows) and cell[1] in range(columns):
            row, column = map(int, cell)
            if not self.map.walls[row, column]:
                return row, column
        raise InvmdpError(f"the {name} {cell} is no floor cell of the map; give [row, column]")

    def _goals_at(self, cell: Sequence[int] | None) -> Bools:
        if cell is None:
            return self.map.goals
        goals = np.zeros_like(self.map.goals)
        goals[self._floor_cell("goal", cell)] = True
        return goals

    def _draw_cell(self, cells: Ints) -> tuple[int, int]:
        row, column = cells[self.np_random.integers(len(cells))].tolist()
        return row, column

    def show(self, cell: tuple[int, int] | Ints) -> Array:
        """The observation at a cell."""
        return self._image(cell, self.pixels) if self.pixels else np.array(cell)

    def _image(self, cell: tuple[int, int] | Ints, pixels: int, radius: int = 0) -> Array:
        image = np.full((*self.map.walls.shape, 3), _FLOOR, np.uint8)
        image[self.map.walls] = _WALL
        image[self._goals] = _GOAL
        marks = [(goal, _GOAL) for goal in np.argwhere(self._goals)] if radius else []
        for centre, colour in [*marks, (cell, _AGENT)]:
            image[tuple(slice(max(0, at - radius), at + radius + 1) for at in centre)] = colour
        return image.repeat(pixels, axis=0).repeat(pixels, axis=1)
