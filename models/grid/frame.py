"""The agent's frame: which cells of a scene lie around each pose.

A *scene* is the grid, padded by the radius, and then the inventory, as int32 cell ids. A *pose* is
4 × the agent's index in the scene + its heading. A *context* is the scene read from a pose, one id
a *slot*: the inventory, the cell underfoot, then the cells around from near to far. Its last entry
is the scene's census.
"""

from functools import cache, lru_cache
from operator import itemgetter
from typing import TypeAlias

import numpy as np

from ...contracts.arrays import Ints
from ...contracts.cells import HEADINGS
from ...contracts.errors import InvmdpError
from .cells import UNKNOWN
from .census import NO_CENSUS, census_of

INVENTORY, UNDERFOOT, AHEAD, CENSUS = 0, 1, 2, -1
Context: TypeAlias = tuple[int, ...]


@cache
def slot_offsets(radius: int) -> dict[int, tuple[int, int]]:
    """How far ahead and to the right each cell's slot lies."""
    span = range(-radius, radius + 1)
    offsets = [(ahead, right) for ahead in span for right in span]
    offsets.sort(key=lambda offset: (abs(offset[0]) + abs(offset[1]), -offset[0], offset[1]))
    return dict(enumerate(offsets, UNDERFOOT))


@cache
def slots_by_offset(radius: int) -> dict[tuple[int, int], int]:
    return {offset: slot for slot, offset in slot_offsets(radius).items()}


def slot_name(slot: int, radius: int) -> str:
    if slot == INVENTORY:
        return "inventory"
    ahead, right = slot_offsets(radius)[slot]
    return offset_name(ahead, right) or "underfoot"


def offset_name(ahead: int, right: int) -> str:
    parts = ((ahead, "ahead"), (-ahead, "behind"), (right, "right"), (-right, "left"))
    return " ".join(f"{cells} {side}" for cells, side in parts if cells > 0)


class Frame:
    """The geometry of one size of grid."""

    def __init__(self, rows: int, columns: int, radius: int) -> None:
        self.rows, self.columns, self.radius = rows, columns, radius
        self.width = columns + 2 * radius
        self.n_cells = (rows + 2 * radius) * self.width
        self.n_poses = 4 * self.n_cells
        strides = [down * self.width + across for down, across in HEADINGS]
        around = [
            [
                ahead * strides[heading] + right * strides[(heading + 1) % 4]
                for ahead, right in slot_offsets(radius).values()
            ]
            for heading in range(4)
        ]
        self.offsets: Ints = np.insert(around, INVENTORY, 0, axis=1)
        """`[heading, slot]`: how far from the agent's index a cell's slot lies."""
        # Read from the first cell in view, every offset is positive and the inventory comes last.
        self._corner = radius * self.width + radius
        self._readers = [itemgetter(-1, *(self._corner + step for step in row)) for row in around]

    def index(self, row: int, column: int) -> int:
        """Where in a scene a cell lies."""
        if not (0 <= row < self.rows and 0 <= column < self.columns):
            raise InvmdpError(
                f"{row},{column} is off the grid; give a row below {self.rows} and a column below "
                f"{self.columns}, counted from 0"
            )
        return (row + self.radius) * self.width + column + self.radius

    def pose(self, row: int, column: int, heading: int) -> int:
        return 4 * self.index(row, column) + heading

    def place(self, pose: int) -> tuple[int, int, int]:
        """The (row, column, heading) of a pose."""
        row, column = divmod(pose // 4, self.width)
        return row - self.radius, column - self.radius, pose % 4

    def inside(self, scene: Ints) -> Ints:
        """`[row, column]`: a view of a scene without its padding and inventory."""
        margin = slice(self.radius, -self.radius)
        return scene[: self.n_cells].reshape(-1, self.width)[margin, margin]

    def context(self, scene: bytes, pose: int) -> Context:
        cells = memoryview(scene).cast("i")[(pose >> 2) - self._corner :]
        return *self._readers[pose & 3](cells), _census(scene)


@lru_cache(256)
def _census(scene: bytes) -> int:
    counts = np.bincount(np.frombuffer(scene, np.int32)[:-1], minlength=UNKNOWN + 1)
    return NO_CENSUS if counts[UNKNOWN] else census_of(counts)


frame_of = lru_cache(1024)(Frame)
