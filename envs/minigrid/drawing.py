"""A state, drawn with MiniGrid's own tiles."""

from functools import cache

import numpy as np
from minigrid.core.constants import OBJECT_TO_IDX, TILE_PIXELS
from minigrid.core.grid import Grid as Tiles
from minigrid.core.world_object import Floor, WorldObj

from ...contracts.arrays import Array, Bools
from ...contracts.cells import UNSEEN, Cell, GridState

_FOG = (226, 230, 238)


def draw(state: GridState, in_view: Bools) -> Array:
    (*here, heading), cells = state.pose, state.cells.tolist()
    rows = [
        [
            _tile(tuple(cell), heading if [row, column] == here else None, in_view[row, column])
            for column, cell in enumerate(line)
        ]
        for row, line in enumerate(cells)
    ]
    return np.vstack([np.hstack(line) for line in rows])


@cache
def _tile(cell: Cell, heading: int | None, in_view: bool) -> Array:
    kind, colour, state = cell
    if kind == UNSEEN:
        return np.full((TILE_PIXELS, TILE_PIXELS, 3), _FOG, np.uint8)
    try:
        thing = WorldObj.decode(kind, colour, max(state, 0))
    except (AssertionError, KeyError):
        # MiniGrid cannot rebuild a user's own kind from its code.
        thing = None if kind == OBJECT_TO_IDX["empty"] else Floor("purple")
    return np.asarray(Tiles.render_tile(thing, heading, in_view, TILE_PIXELS), np.uint8)
