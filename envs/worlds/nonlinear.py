"""EX-BMDP worlds whose controlled state no linear map of the observation shows.

Each takes `HiddenTableEnv`'s `slip`, `start` and `goal`.
"""

from typing import Any

import numpy as np
from gymnasium import spaces
from scipy import ndimage

from ...contracts.arrays import Array, Bools, Ints, Observation
from ..hidden_table import HiddenTableEnv
from ..spaces import Env, Space
from .exbmdp import maze_table, register

_SHAKY_MAZE = "######## #..#...# #......# ##.#...# #..##.## #..#...# #......# ########"
_BEACON_MAZE = "####### #...#.# #.#...# #...#.# #.....# #######"


def _walls(rows: str) -> Bools:
    return np.array([[mark == "#" for mark in row] for row in rows.split()])


class _ShakyCamera:
    """A maze at a wandering place on a panning texture. The agent's colour flickers."""

    space: Space = spaces.Box(0, 255, (40, 40, 3), np.uint8)

    def __init__(self, walls: Bools) -> None:
        smooth = ndimage.gaussian_filter(
            np.random.default_rng(0).normal(size=(200, 200, 3)), (3, 3, 0)
        )
        self._texture = np.clip(90 + 35 * smooth / smooth.std(), 0, 180).astype(np.uint8)
        self._walls, self._corners = walls.repeat(4, 0).repeat(4, 1), 4 * np.argwhere(~walls)

    def scatter(self, rng: np.random.Generator) -> None:
        self._rng, self._pan, self._camera = rng, rng.integers(161, size=2), rng.integers(9, size=2)

    def drift(self, rng: np.random.Generator) -> None:
        self._pan = np.clip(self._pan + rng.integers(-3, 4, 2), 0, 160)
        self._camera = np.clip(self._camera + rng.integers(-2, 3, 2), 0, 8)

    def show(self, state: int) -> Observation:
        (top, left), (row, column) = self._pan, self._corners[state]
        image = self._texture[top : top + 40, left : left + 40].copy()
        maze = image[self._camera[0] :, self._camera[1] :][:32, :32]
        maze[self._walls] = 20
        colour = self._rng.permutation([255, *self._rng.integers(256, size=2)])
        maze[row : row + 4, column : column + 4] = colour
        return image


class _Lamp:
    """A one-hot place, and a lamp that shows only as the XOR of two flickering bits."""

    space: Space = spaces.Box(-9, 9, (12,), np.float32)

    def scatter(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def drift(self, rng: np.random.Generator) -> None:
        """The bits are drawn anew for each frame."""

    def show(self, state: int) -> Observation:
        (lamp, place), (bit, *noise) = divmod(state, 6), self._rng.integers(2, size=5)
        plain = np.r_[np.eye(6)[place], bit, bit ^ lamp, noise]
        return (plain + self._rng.normal(0, 0.02, 12)).astype(np.float32)


class _Orbit:
    """A moon at an offset from a wandering sun, among two comets, under a changing sky."""

    space: Space = spaces.Box(0, 255, (48, 48, 3), np.uint8)
    _LOW, _HIGH = np.array([[17], [2], [2]]), np.array([[30], [45], [45]])

    def __init__(self, offsets: Array) -> None:
        self._offsets, self._pixels = offsets, np.indices((48, 48)).transpose(1, 2, 0)

    def scatter(self, rng: np.random.Generator) -> None:
        self._rng, self._sky = rng, rng.uniform(-1, 1, (3, 3))
        self._bodies = rng.integers(self._LOW, self._HIGH + 1, (3, 2))

    def drift(self, rng: np.random.Generator) -> None:
        self._sky = np.clip(self._sky + rng.normal(0, 0.2, (3, 3)), -1, 1)
        self._bodies = np.clip(self._bodies + rng.integers(-3, 4, (3, 2)), self._LOW, self._HIGH)

    def show(self, state: int) -> Observation:
        image = 70 + 20 * ((self._pixels / 24 - 1) @ self._sky[:2] + self._sky[2])
        sun, *comets = self._bodies
        discs = [(comet, 2, (60, 230, 90)) for comet in comets] + [(sun, 3, (250, 200, 40))]
        moon = (sun + self._offsets[state], 2, (*self._rng.integers(100, 256, 2), 255))
        for centre, radius, colour in (*discs, moon):
            image[((self._pixels - centre) ** 2).sum(axis=2) <= radius**2 + 1] = colour
        return np.clip(image + self._rng.normal(0, 6, image.shape), 0, 255).astype(np.uint8)


class _Beacons:
    """The agent and two beacons in coordinates that turn and slide, mixed with drifting noise."""

    space: Space = spaces.Box(-np.inf, np.inf, (16,), np.float32)

    def __init__(self, cells: Ints) -> None:
        self._places = (cells - cells.mean(axis=0)) @ np.array([1, 1j])
        self._mixing = np.linalg.qr(np.random.default_rng(0).normal(size=(16, 16)))[0]

    def scatter(self, rng: np.random.Generator) -> None:
        self._rng, self._angle, self._noise = rng, rng.uniform(0, 2 * np.pi), rng.normal(size=12)

    def drift(self, rng: np.random.Generator) -> None:
        self._angle += rng.normal(0, 0.5)
        self._noise = 0.8 * self._noise + 0.6 * rng.normal(size=12)

    def show(self, state: int) -> Observation:
        points = np.array([self._places[state], 3, 2j]) * np.exp(1j * self._angle)
        points += complex(*self._noise[:2])
        plain = np.r_[points.real, points.imag, self._noise[2:]] + self._rng.normal(0, 0.02, 16)
        return (plain @ self._mixing).astype(np.float32)


def shaky_maze(**task: Any) -> Env:
    """29 cells in 40×40 RGB."""
    walls = _walls(_SHAKY_MAZE)
    return HiddenTableEnv(maze_table(~walls), _ShakyCamera(walls), **task)


def hidden_lamp(**task: Any) -> Env:
    """A ring of six places. Waiting at place 0 switches the lamp, so there are 12 states."""
    lamp, place = np.divmod(np.arange(12), 6)
    moves = [6 * (lamp ^ (place == 0)) + place, *(6 * lamp + (place + by) % 6 for by in (1, -1))]
    return HiddenTableEnv(np.array(moves), _Lamp(), **task)


def orbit(**task: Any) -> Env:
    """Two orbits of nine places. The actions go round either way, outwards and inwards."""
    level, place = np.divmod(np.arange(18), 9)
    table = np.array([*(9 * level + (place + by) % 9 for by in (1, -1)), 9 + place, place])
    directions = np.column_stack([trig(2 * np.pi * place / 9) for trig in (np.sin, np.cos)])
    return HiddenTableEnv(table, _Orbit((8 + 6 * level[:, None]) * directions), **task)


def beacons(**task: Any) -> Env:
    """17 cells in 16 numbers."""
    free = ~_walls(_BEACON_MAZE)
    return HiddenTableEnv(maze_table(free), _Beacons(np.argwhere(free)), **task)


register("ShakyMaze", shaky_maze)
register("HiddenLamp", hidden_lamp)
register("Orbit", orbit)
register("Beacons", beacons)
