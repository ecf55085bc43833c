"""Vault: a lever works far gates. Layers of codes in a Dict, with a heading and an inventory."""

import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Ints, Observation
from . import sprites
from .board import RandomBoard, beside, connected, register
from .sprites import Sprite, arrow, bar, disc, polygon, square

FLOOR, WALL, TREE, AXE, LEVER, PULLED_LEVER, SHUT_GATE, OPEN_GATE, CHEST, OPEN_CHEST = range(10)
TURN_LEFT, TURN_RIGHT, FORWARD, USE = range(4)
_N_CODES, _N_HEADINGS = 10, 4
_ROWS, _COLUMNS, _HEDGE, _GATEWAY = 8, 13, 4, 9
"""The last two are the columns between the three rooms."""
_N_WALLS, _N_TREES, _N_GATES = 4, 2, 2
_WALKABLE = (FLOOR, AXE, OPEN_GATE)


def _lever(colour: str, tip: float) -> Sprite:
    handle = polygon("#444444", 0.45, 0.75, 0.55, 0.75, tip + 0.05, 0.25, tip - 0.05, 0.25)
    return handle + disc(colour, 0.13, tip, 0.25) + bar("#6b625a", 0.2, 0.7, 0.8, 0.88)


_BARS = sum((bar("#c43a2b", left, 0, left + 0.1, 1) for left in (0.1, 0.33, 0.56, 0.8)), ())
_CHEST = bar("#5c3a16", 0.1, 0.25, 0.9, 0.85) + bar("#a06a2c", 0.16, 0.31, 0.84, 0.79)
_THINGS = (
    (),
    sprites.WALL,
    bar("#5c3a16", 0.43, 0.6, 0.57, 0.95) + disc("#2c8542", 0.34, 0.5, 0.38),
    bar("#8a5a22", 0.36, 0.14, 0.46, 0.9) + polygon("#66707f", 0.3, 0.22, 0.8, 0.1, 0.8, 0.52),
    _lever("#c43a2b", 0.25),
    _lever("#2fa84f", 0.75),
    _BARS,
    square("#cfe9cf", 0.03),
    _CHEST + disc("#ffd23f", 0.08, 0.5, 0.55),
    _CHEST + bar("#ffd23f", 0.16, 0.2, 0.84, 0.55),
)
_PLAYERS = ((), *(arrow("#2565c7", heading) for heading in range(_N_HEADINGS)))


class Vault(RandomBoard):
    """Actions 0 to 3 turn left, turn right, go forward and use what is ahead.

    The axe is taken by walking onto it, and then fells trees. Using the lever opens every gate,
    or shuts them again. Opening the chest pays and ends the episode.
    `board` has a layer of things, and one with 1 to 4 where the player heads up, right, down or
    left. `axe` says whether it is carried.
    """

    sprites = tuple(sprites.FLOOR + thing + player for player in _PLAYERS for thing in _THINGS)
    observation_space = spaces.Dict(
        board=spaces.Box(0, _N_CODES - 1, (_ROWS, _COLUMNS, 2), np.uint8), axe=spaces.Discrete(2)
    )

    def _try_layout(self) -> bool:
        rng = self.np_random
        cells = np.pad(np.full((_ROWS - 2, _COLUMNS - 2), FLOOR), 1, constant_values=WALL)
        cells[:, (_HEDGE, _GATEWAY)] = WALL
        cells[rng.integers(1, _ROWS - 1), _HEDGE] = TREE
        cells[rng.choice(np.arange(1, _ROWS - 1), _N_GATES, replace=False), _GATEWAY] = SHUT_GATE
        column = np.arange(_COLUMNS)
        if rng.integers(2):
            cells, column = cells[:, ::-1].copy(), column[::-1]
        for code in [WALL] * _N_WALLS + [TREE] * _N_TREES:
            cells[self._pick(cells == FLOOR)] = code
        cells[axe := self._pick((cells == FLOOR) & (column < _HEDGE))] = AXE
        cells[lever := self._pick((cells == FLOOR) & (column < _GATEWAY - 2))] = LEVER
        cells[chest := self._pick((cells == FLOOR) & (column > _GATEWAY))] = CHEST
        self.cells, self.player = cells, self._pick((cells == FLOOR) & (column < _HEDGE))
        self.heading, self.has_axe = int(rng.integers(_N_HEADINGS)), False
        stages = ((axe, ()), (lever, (TREE,)), (chest, (TREE, SHUT_GATE)))
        return all(
            connected(np.isin(cells, (*_WALKABLE, *passable, cells[aim])), self.player)[aim]
            for aim, passable in stages
        )

    def _play(self, action: int) -> tuple[float, bool]:
        cells, ahead = self.cells, beside(self.player, self.heading)
        code = cells[ahead]
        if action in (TURN_LEFT, TURN_RIGHT):
            self.heading = (self.heading + (1 if action == TURN_RIGHT else -1)) % _N_HEADINGS
        elif action == FORWARD and code in _WALKABLE:
            self.player = ahead
            if code == AXE:
                cells[ahead], self.has_axe = FLOOR, True
        elif action == USE and code == TREE and self.has_axe:
            cells[ahead] = FLOOR
        elif action == USE and code in (LEVER, PULLED_LEVER):
            cells[ahead], gate = (PULLED_LEVER, OPEN_GATE) if code == LEVER else (LEVER, SHUT_GATE)
            cells[(cells == SHUT_GATE) | (cells == OPEN_GATE)] = gate
        elif action == USE and code == CHEST:
            cells[ahead] = OPEN_CHEST
            return 1.0, True
        return 0.0, False

    def _drawn(self) -> Ints:
        shown = self.cells.copy()
        shown[self.player] += _N_CODES * (1 + self.heading)
        return shown

    def _observe(self) -> Observation:
        player, things = np.divmod(self._drawn(), _N_CODES)
        return {"board": np.dstack([things, player]).astype(np.uint8), "axe": int(self.has_axe)}


register("Vault", Vault, 300)
