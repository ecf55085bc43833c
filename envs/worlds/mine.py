"""Mine: collect every gem to open the exit. One code a cell."""

import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Ints
from . import sprites
from .board import RandomBoard, beside, connected, register
from .sprites import bar, disc, polygon, square

FLOOR, WALL, GEM, BOULDER, PIT, SHUT_EXIT, OPEN_EXIT, PLAYER = range(8)
_SIDE, _N_WALLS, _N_PITS = 10, 6, 3
_LEAST_GEMS, _MOST_GEMS = 2, 4
_GEM_REWARD, _EXIT_REWARD, _FALL_REWARD = 1.0, 5.0, -1.0


class Mine(RandomBoard):
    """Actions 0 to 3 are up, right, down and left.

    The exit is a wall until the last gem is taken. To step into a pit ends the episode. A boulder
    can be pushed onto floor, or into a pit, which it fills. One pit always blocks the way.
    """

    sprites = (
        sprites.FLOOR,
        sprites.WALL,
        sprites.FLOOR + polygon("#b03fd1", 0.32, 0.2, 0.68, 0.2, 0.86, 0.42, 0.5, 0.86, 0.14, 0.42),
        sprites.FLOOR + disc("#6b625a", 0.42) + disc("#978c80", 0.3, 0.45, 0.45),
        sprites.FLOOR + square("#15151a", 0.1),
        square("#5c3a16") + square("#a06a2c", 0.12) + bar("#5c3a16", 0.46, 0.1, 0.54, 0.9),
        square("#5c3a16") + square("#8fe39f", 0.12),
        sprites.FLOOR + sprites.PLAYER,
    )
    observation_space = spaces.Box(0, PLAYER, (_SIDE, _SIDE), np.int64)

    def _try_layout(self) -> bool:
        rng = self.np_random
        cells = np.pad(np.full((_SIDE - 2, _SIDE - 2), FLOOR), 1, constant_values=WALL)
        row, divide = int(rng.integers(1, _SIDE - 1)), int(rng.integers(4, _SIDE - 3))
        boulder = int(rng.integers(2, divide))
        cells[:, divide] = WALL
        lane = np.zeros(cells.shape, bool)
        lane[row, boulder - 1 : divide + 1] = True
        near = np.arange(_SIDE) < divide
        n_gems = int(rng.integers(_LEAST_GEMS, _MOST_GEMS + 1))
        for code in [WALL] * _N_WALLS + [PIT] * _N_PITS + [GEM] * n_gems:
            cells[self._pick((cells == FLOOR) & ~lane)] = code
        cells[way_out := self._pick((cells == FLOOR) & ~near)] = SHUT_EXIT
        cells[row, boulder], cells[row, divide] = BOULDER, PIT
        player = self._pick((cells == FLOOR) & near)
        walkable = np.isin(cells, (FLOOR, GEM))
        before, after = connected(walkable, player), connected(walkable | lane, player)
        leaves = any(after[beside(way_out, direction)] for direction in range(4))
        cells[player] = PLAYER
        self.cells = np.rot90(cells, int(rng.integers(4))).copy()
        self.player = self._pick(self.cells == PLAYER)
        self.cells[self.player] = FLOOR
        return bool(before[row, boulder - 1] and after[cells == GEM].all() and leaves)

    def _play(self, action: int) -> tuple[float, bool]:
        cells, ahead = self.cells, beside(self.player, action)
        if cells[ahead] == BOULDER and cells[beyond := beside(ahead, action)] in (FLOOR, PIT):
            cells[ahead], cells[beyond] = FLOOR, BOULDER if cells[beyond] == FLOOR else FLOOR
        if (entered := int(cells[ahead])) in (WALL, BOULDER, SHUT_EXIT):
            return 0.0, False
        self.player = ahead
        if entered == GEM:
            cells[ahead] = FLOOR
            if not (cells == GEM).any():
                cells[cells == SHUT_EXIT] = OPEN_EXIT
        rewards = {GEM: _GEM_REWARD, OPEN_EXIT: _EXIT_REWARD, PIT: _FALL_REWARD}
        return rewards.get(entered, 0.0), entered in (OPEN_EXIT, PIT)

    def _drawn(self) -> Ints:
        shown = self.cells.copy()
        shown[self.player] = PLAYER
        return shown


register("Mine", Mine, 200)
