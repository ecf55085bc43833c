"""What the built-in games share: a board that is laid out at each reset, and its picture."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Bools, Ints, Observation
from ...contracts.errors import InvmdpError
from ..textmap import MOVES
from .sprites import Sprite, paint

Place: TypeAlias = tuple[int, int]
"""A row and a column."""

_FRAME_PIXELS, _LEAST_TILE, _LARGEST_TILE = 480, 4, 48


class Board(gym.Env[Any, int], ABC):
    """A game gives its layouts, its rules and its sprites."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 8}  # type: ignore[misc]
    sprites: ClassVar[tuple[Sprite, ...]]
    n_actions: ClassVar[int] = 4

    cells: Ints
    """`[row, column]`: what is in each cell, apart from the player."""
    player: Place

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.action_space = spaces.Discrete(self.n_actions)  # type: ignore[assignment]

    @abstractmethod
    def _lay_out(self, seed: int | None, options: dict[str, Any]) -> dict[str, Any]:
        """Set up an episode. Gives its first `info`."""

    @abstractmethod
    def _play(self, action: int) -> tuple[float, bool]:
        """Apply the rules. Gives the reward, and whether the episode has ended."""

    @abstractmethod
    def _drawn(self) -> Ints:
        """`[row, column]`: each cell's index in `sprites`."""

    def _observe(self) -> Observation:
        return self._drawn()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        info = self._lay_out(seed, options or {})
        return self._observe(), info

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < self.n_actions:
            raise InvmdpError(f"the action {action} is not in {self.action_space}")
        reward, terminated = self._play(int(action))
        return self._observe(), reward, terminated, False, {}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        codes = self._drawn()
        tile = np.clip(_FRAME_PIXELS // max(codes.shape), _LEAST_TILE, _LARGEST_TILE)
        return paint(codes, self.sprites, int(tile))

    def _pick(self, allowed: Bools) -> Place:
        places = np.argwhere(allowed)
        row, column = places[self.np_random.integers(len(places))].tolist()
        return row, column


class RandomBoard(Board):
    """Draws layouts until one can be won."""

    @abstractmethod
    def _try_layout(self) -> bool:
        """Set up an episode. Gives whether it is sure to have a solution."""

    def _lay_out(self, seed: int | None, options: dict[str, Any]) -> dict[str, Any]:
        while not self._try_layout():
            pass
        return {}


def beside(place: Place, direction: int) -> Place:
    """Directions 0 to 3 are up, right, down and left."""
    down, right = MOVES[direction]
    return place[0] + down, place[1] + right


def connected(walkable: Bools, start: Place) -> Bools:
    """The cells that can be walked to."""
    from scipy import ndimage

    regions = ndimage.label(walkable)[0]
    return np.asarray(regions == regions[start])


def register(name: str, world: type[gym.Env[Any, Any]], max_episode_steps: int) -> None:
    gym.register(
        f"invmdp/{name}-v0",
        entry_point=f"{world.__module__}:{world.__name__}",
        max_episode_steps=max_episode_steps,
        disable_env_checker=True,
    )
