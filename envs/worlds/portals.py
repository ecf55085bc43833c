"""Portals: cross three rooms by paired teleporters. Boolean channels, on the first axis."""

import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Ints, Observation
from . import sprites
from .board import Place, RandomBoard, beside, register
from .sprites import arrow, disc, square

FLOOR, WALL, LAVA, FLAG, ORANGE_PAD, PURPLE_PAD, ARROW = range(7)
"""`ARROW` points up, and the next three codes right, down and left."""
_N_CODES = ARROW + 4
_ROWS, _COLUMNS, _DIVIDES = 8, 14, (4, 9)
_N_WALLS, _N_LAVA, _N_ARROWS = 5, 5, 8
_STEP_REWARD, _FLAG_REWARD, _LAVA_REWARD = -0.01, 1.0, -1.0

_GROUND = (
    sprites.FLOOR,
    sprites.WALL,
    square("#e2481f") + disc("#ffa42e", 0.16, 0.33, 0.35) + disc("#ffa42e", 0.11, 0.7, 0.7),
    sprites.FLOOR + sprites.FLAG,
    *(sprites.FLOOR + disc(rim, 0.47) + disc("white", 0.26) for rim in ("#f08c1a", "#9446d6")),
    *(sprites.FLOOR + arrow("#a9a28f", direction) for direction in range(4)),
)


class Portals(RandomBoard):
    """Actions 0 to 4 are up, right, down, left and stay.

    A step onto a pad lands on the other pad of its colour. An arrow can be entered only in its
    direction. Lava ends the episode, and so does the flag, which pays.
    Channel 0 is the player, and each other channel is the code of its number.
    """

    sprites = (*_GROUND, *(ground + sprites.PLAYER for ground in _GROUND))
    n_actions = 5
    observation_space = spaces.Box(0, 1, (_N_CODES, _ROWS, _COLUMNS), np.bool_)

    def _try_layout(self) -> bool:
        rng = self.np_random
        self.cells = np.pad(np.full((_ROWS - 2, _COLUMNS - 2), FLOOR), 1, constant_values=WALL)
        self.cells[:, _DIVIDES] = WALL
        room = rng.permutation(3)[np.digitize(np.arange(_COLUMNS), _DIVIDES)]
        one, other = rng.permutation([ORANGE_PAD, PURPLE_PAD])
        for code, number in ((one, 0), (one, 1), (other, 1), (other, 2), (FLAG, 2)):
            self.cells[self._pick((self.cells == FLOOR) & (room == number))] = code
        arrows = ARROW + rng.integers(4, size=_N_ARROWS)
        for code in (*[WALL] * _N_WALLS, *[LAVA] * _N_LAVA, *arrows):
            self.cells[self._pick(self.cells == FLOOR)] = code
        self.player = self._pick((self.cells == FLOOR) & (room == 0))
        reached = [self.player]
        for place in reached:
            onward = {self._moved(place, direction) for direction in range(4)}
            reached += [each for each in onward.difference(reached) if self.cells[each] != LAVA]
        return any(self.cells[place] == FLAG for place in reached)

    def _moved(self, place: Place, action: int) -> Place:
        code = self.cells[ahead := beside(place, action)]
        if ahead == place or code == WALL or (code >= ARROW and code != ARROW + action):
            return place
        if code in (ORANGE_PAD, PURPLE_PAD):
            pads = np.argwhere(self.cells == code).tolist()
            return next((row, column) for row, column in pads if (row, column) != ahead)
        return ahead

    def _play(self, action: int) -> tuple[float, bool]:
        self.player = self._moved(self.player, action)
        code = int(self.cells[self.player])
        rewards = {FLAG: _FLAG_REWARD, LAVA: _LAVA_REWARD}
        return rewards.get(code, _STEP_REWARD), code in rewards

    def _drawn(self) -> Ints:
        shown = self.cells.copy()
        shown[self.player] += _N_CODES
        return shown

    def _observe(self) -> Observation:
        channels = self.cells == np.arange(_N_CODES)[:, None, None]
        channels[0] = False
        channels[0][self.player] = True
        return channels


register("Portals", Portals, 150)
