"""Sokoban, on generated levels or on those of a collection."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Ints, Observation
from ...contracts.errors import InvmdpError, require_whole
from ..levels import sokoban as codes
from ..levels.sokoban import BOX, BOX_ON_TARGET, FLOOR, PLAYER, TARGET, WALL
from . import sprites
from .board import Board, beside, register
from .sprites import Sprite, disc, polygon, square

_STEP_REWARD, _BOX_REWARD, _SOLVED_REWARD = -0.1, 1.0, 10.0
_USUAL_TILE, _LARGEST_TILE = 8, 64
_LEAST_SIDE, _LARGEST_SIDE = 5, 24
"""Of a generated level. In a larger one, the boxes lie too far apart for the step limit."""


def _crate(dark: str, light: str) -> Sprite:
    brace = polygon(dark, 0.16, 0.24, 0.24, 0.16, 0.84, 0.76, 0.76, 0.84)
    other = polygon(dark, 0.84, 0.24, 0.76, 0.16, 0.16, 0.76, 0.24, 0.84)
    return square(dark, 0.08) + square(light, 0.17) + brace + other


def _most_states(level: Ints) -> int:
    floor, boxes = codes.floor_and_boxes(level)
    return floor * math.comb(floor - 1, boxes)


_MARKED = square("#e2ddd0") + square("#f6c9c0", 0.03)


class Sokoban(Board):
    """Push every box onto a target. Actions 0 to 3 are up, right, down and left.

    A cell shows 0 for a wall, 1 floor, 2 a target, 3 a box, 4 a box on a target, 5 the player and
    6 the player on a target. A step pays −0.1, a box onto or off a target ±1, and the last box 10.

    Args:
        levels: Arrays of those codes, which are padded with walls to one shape. A reset plays
            `options["level"]`, counted from 0, or else the seed's modulo their number, or else a
            random one. Without them, each reset generates a level.
        size: The side of a generated level.
        boxes: How many a generated level has.
        pixels: Observe an RGB image with this many pixels a cell; `True` is 8.
    """

    sprites = (
        sprites.WALL,
        sprites.FLOOR,
        _MARKED + disc("#d9482f", 0.16),
        sprites.FLOOR + _crate("#8a5a22", "#dda451"),
        _MARKED + _crate("#23703a", "#62c47c"),
        sprites.FLOOR + sprites.PLAYER,
        _MARKED + sprites.PLAYER,
    )

    def __init__(
        self,
        levels: Sequence[Ints] = (),
        size: int = 10,
        boxes: int = 4,
        pixels: int = 0,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(render_mode)
        self._levels, self.n_levels = levels, len(levels)
        self._size = require_whole("`size`", size, _LEAST_SIDE)
        self._boxes = require_whole("`boxes`", boxes, 1)
        self._tile = _USUAL_TILE if pixels is True else require_whole("`pixels`", pixels, 0)
        for name, value, most in (("size", size, _LARGEST_SIDE), ("pixels", pixels, _LARGEST_TILE)):
            if value > most:
                raise InvmdpError(f"`{name}` must be at most {most}, not {value}")
        shapes = [level.shape for level in levels] or [(self._size, self._size)]
        declared = {"n_levels": self.n_levels, "max_states": sum(map(_most_states, levels))}
        self.metadata = self.metadata | declared  # type: ignore[misc]
        self._shape = rows, columns = np.max(shapes, axis=0).tolist()
        self.observation_space = (
            spaces.Box(0, 255, (rows * self._tile, columns * self._tile, 3), np.uint8)
            if self._tile
            else spaces.Box(0, len(self.sprites) - 1, (rows, columns), np.uint8)
        )

    def _lay_out(self, seed: int | None, options: dict[str, Any]) -> dict[str, Any]:
        number = self._chosen(seed, options.get("level"))
        if number is None:
            level = codes.generate(self.np_random, self._size, self._boxes)
        else:
            level = self._levels[number]
        spare = np.subtract(self._shape, level.shape)
        self.cells = np.pad(level, np.c_[spare // 2, spare - spare // 2], constant_values=WALL)
        self.player = self._pick(self.cells >= PLAYER)
        self.cells[self.player] -= PLAYER - FLOOR
        return {} if number is None else {"level": number}

    def _chosen(self, seed: int | None, level: int | None) -> int | None:
        if level is not None:
            if require_whole("the level", level, 0) >= self.n_levels:
                raise InvmdpError(
                    f"there is no level {level}: the {self.n_levels} levels are counted from 0"
                    if self.n_levels
                    else "generated levels have no numbers; choose one by its seed"
                )
            return int(level)
        if not self.n_levels:
            return None
        return int(self.np_random.integers(self.n_levels)) if seed is None else seed % self.n_levels

    def _play(self, action: int) -> tuple[float, bool]:
        cells, ahead = self.cells, beside(self.player, action)
        beyond, reward, solved = beside(ahead, action), _STEP_REWARD, False
        if cells[ahead] in (BOX, BOX_ON_TARGET) and cells[beyond] in (FLOOR, TARGET):
            cells[ahead] -= BOX - FLOOR
            cells[beyond] += BOX - FLOOR
            placed = int(cells[beyond] == BOX_ON_TARGET) - int(cells[ahead] == TARGET)
            solved = not (cells == BOX).any()
            reward += _BOX_REWARD * placed + _SOLVED_REWARD * solved
        if cells[ahead] in (FLOOR, TARGET):
            self.player = ahead
        return reward, solved

    def _drawn(self) -> Ints:
        shown = self.cells.copy()
        shown[self.player] += PLAYER - FLOOR
        return shown

    def _observe(self) -> Observation:
        shown = self._drawn()
        return sprites.paint(shown, self.sprites, self._tile) if self._tile else shown


register("Sokoban", Sokoban, codes.USUAL_STEP_LIMIT)
