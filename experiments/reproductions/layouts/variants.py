"""MiniGrid levels under other rules, each laid out so that its rule cannot be ignored."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TransformAction
from minigrid.core.constants import COLOR_NAMES, DIR_TO_VEC
from minigrid.core.world_object import Box, Door, Key, Lava, Wall, WorldObj
from minigrid.envs.doorkey import DoorKeyEnv
from minigrid.wrappers import StochasticActionWrapper

from ....envs.spaces import Env

_EXTRA = 7
"""The first action past MiniGrid's own."""


class _Variant(DoorKeyEnv):
    """DoorKey-8x8, whose wall has one doorway. A variant acts first, and MiniGrid's rules after."""

    n_actions = _EXTRA

    def __init__(self, size: int = 8) -> None:
        super().__init__(size=size)
        self.action_space = spaces.Discrete(self.n_actions)

    def _gen_grid(self, width: int, height: int) -> None:
        x = y = 0
        # A room one cell wide could be blocked for good by a box or a second key.
        while not 2 < x < width - 3:
            super()._gen_grid(width, height)  # type: ignore[no-untyped-call]
            cells = enumerate(self.grid.grid)
            y, x = divmod(next(index for index, cell in cells if isinstance(cell, Door)), width)
        self._furnish(x, y)

    def _furnish(self, x: int, y: int) -> None:
        """Change the level, given where its door is."""

    def _intervene(self, action: int) -> bool:
        """Apply the variant's rule. Returns whether that is all that the action does."""
        raise NotImplementedError

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        handled = self._intervene(action)
        view, _, _, truncated, info = super().step(self.actions.done if handled else action)
        kind = getattr(self.grid.get(*self.agent_pos), "type", None)
        reward = self._reward() if kind == "goal" else 0.0
        return view, reward, kind in ("goal", "lava"), truncated, info

    def _move(self, offset: Any) -> None:
        x, y = np.add(self.agent_pos, offset)
        if 0 <= x < self.width and 0 <= y < self.height:
            cell = self.grid.get(x, y)
            if cell is None or cell.can_overlap():
                self.agent_pos = (x, y)


class Jump(_Variant):
    """An eighth action jumps two cells, over anything but a wall or door. Lava bars the goal."""

    n_actions = _EXTRA + 1

    def _furnish(self, x: int, y: int) -> None:
        # The door moves to the top, so that the lava always lies between it and the goal.
        door = self.grid.get(x, y)
        self.grid.set(x, y, Wall())
        self.grid.set(x, self._rand_int(1, self.height - 3), door)
        self.grid.horz_wall(x + 1, self.height - 3, self.width - x - 2, Lava)

    def _intervene(self, action: int) -> bool:
        over = getattr(self.grid.get(*self.front_pos), "type", None)
        if action == _EXTRA and over not in ("wall", "door"):
            self._move(2 * self.dir_vec)
        return action == _EXTRA


class Sidestep(_Variant):
    """Two further actions step left and right, and the forward action does nothing."""

    n_actions = _EXTRA + 2

    def _intervene(self, action: int) -> bool:
        if action >= _EXTRA:
            self._move(DIR_TO_VEC[(self.agent_dir + (1 if action == _EXTRA else -1)) % 4])
        return bool(action >= _EXTRA or action == self.actions.forward)


class Push(_Variant):
    """A box fills the doorway. It cannot be lifted or opened, but moves if walked into."""

    def _furnish(self, x: int, y: int) -> None:
        self.grid.set(x, y, Box(self._rand_elem(COLOR_NAMES)))

    def _intervene(self, action: int) -> bool:
        box: WorldObj | None = self.grid.get(*self.front_pos)
        if not isinstance(box, Box):
            return False
        (x, y), (far_x, far_y) = self.front_pos, self.front_pos + self.dir_vec
        if action == self.actions.forward and self.grid.get(far_x, far_y) is None:
            self.grid.set(far_x, far_y, box)
            self.grid.set(x, y, None)
        return action in (self.actions.pickup, self.actions.toggle)


class OtherKeys(_Variant):
    """A door of any colour opens to the key of the next colour. Its own key lies there too."""

    def _furnish(self, x: int, y: int) -> None:
        colour = self._rand_elem(COLOR_NAMES)
        self.grid.set(x, y, Door(colour, is_locked=True))
        next(cell for cell in self.grid.grid if isinstance(cell, Key)).color = _next_colour(colour)
        self.place_obj(Key(colour), (0, 0), (x, self.height))

    def _intervene(self, action: int) -> bool:
        door, key = self.grid.get(*self.front_pos), self.carrying
        if action != self.actions.toggle or not isinstance(door, Door) or not door.is_locked:
            return False
        if isinstance(key, Key) and key.color == _next_colour(door.color):
            door.is_locked, door.is_open = False, True
        return True


def _next_colour(colour: str) -> str:
    return str(COLOR_NAMES[(COLOR_NAMES.index(colour) + 1) % len(COLOR_NAMES)])


def _shuffled() -> Env:
    order = (4, 6, 5, 0, 2, 3, 1)
    return TransformAction(gym.make("MiniGrid-DoorKey-8x8-v0"), order.__getitem__, None)


VARIANTS: dict[str, Callable[[], Env]] = {
    "shuffled-actions": _shuffled,
    "jump": Jump,
    "sidestep": Sidestep,
    "push": Push,
    "other-keys": OtherKeys,
    "slip-0.9": lambda: StochasticActionWrapper(gym.make("MiniGrid-DoorKey-8x8-v0"), 0.9),
}
