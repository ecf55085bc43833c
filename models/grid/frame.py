"""The agent's frame: which bytes of a scene lie around each pose.

A *scene* is the grid, padded by the radius, then the load, one byte each. A *pose* is 4 × the
agent's index in the scene + its direction. A *context* is the scene read from a pose, one byte a
*slot*: the load, the cell underfoot, then the cells around from near to far.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from operator import itemgetter
from typing import TypeAlias

import numpy as np

from ...contracts.arrays import Array, Observation
from ...envs.minigrid.missions import HEADINGS
from .cells import CODES, OUTSIDE, pack

LOAD, UNDERFOOT, AHEAD = 0, 1, 2
Reader: TypeAlias = Callable[[bytes], tuple[int, ...]]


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
    if slot == LOAD:
        return "load"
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
        self._strides = [down * self.width + across for down, across in HEADINGS]
        offsets = slot_offsets(radius).values()
        around = [[self._reach(facing, *offset) for offset in offsets] for facing in range(4)]
        cells = (np.arange(self.n_cells)[:, None, None] + around).reshape(self.n_poses, -1)
        indices = np.insert(cells.clip(0, self.n_cells - 1), LOAD, self.n_cells, axis=1)
        self.indices: list[list[int]] = indices.tolist()
        """`[pose][slot]`: where in a scene the slot lies."""
        self._readers: dict[tuple[int, ...], list[Reader]] = {}
        # Most steps change only the pose.
        self._scene = lru_cache(4)(self._scene_of)

    def _reach(self, facing: int, ahead: int, right: int) -> int:
        return ahead * self._strides[facing] + right * self._strides[(facing + 1) % 4]

    def pose_change(self, facing: int, ahead: int, right: int, turn: int) -> int:
        """What a motion adds to a pose of this direction."""
        return 4 * self._reach(facing, ahead, right) + (facing + turn) % 4 - facing

    def pose(self, row: int, column: int, facing: int) -> int:
        return 4 * ((row + self.radius) * self.width + column + self.radius) + facing

    def place(self, pose: int) -> tuple[int, int, int]:
        """The (row, column, direction) of a pose."""
        row, column = divmod(pose // 4, self.width)
        return row - self.radius, column - self.radius, pose % 4

    def encode(self, observation: Observation) -> tuple[bytes, int]:
        """An observation's scene and pose."""
        grid, load = (np.asarray(observation[part], np.uint8) for part in ("grid", "carrying"))
        pose = self.pose(*np.asarray(observation["pose"]).tolist())
        return self._scene(grid.tobytes() + load.tobytes()), pose

    def _scene_of(self, codes: bytes) -> bytes:
        packed = pack(np.frombuffer(codes, np.uint8).reshape(-1, 3))
        scene = np.full(self.n_cells + 1, OUTSIDE, np.uint8)
        self._inside(scene)[:], scene[-1] = packed[:-1].reshape(self.rows, -1), packed[-1]
        return scene.tobytes()

    def decode(self, scene: bytes, pose: int, mission: str) -> Observation:
        grid = CODES[self._inside(np.frombuffer(scene, np.uint8))]
        place = np.array(self.place(pose), np.uint8)
        load = CODES[scene[-1]].copy()
        return {"grid": grid, "pose": place, "carrying": load, "mission": mission}

    def _inside(self, scene: Array) -> Array:
        margin = slice(self.radius, -self.radius)
        return scene[:-1].reshape(-1, self.width)[margin, margin]

    def context(self, scene: bytes, pose: int) -> bytes:
        return bytes(map(scene.__getitem__, self.indices[pose]))

    def readers(self, slots: tuple[int, ...]) -> list[Reader]:
        """For each pose, the quickest way to read two or more slots from a scene."""
        if slots not in self._readers:
            if len(self._readers) > 8:
                self._readers.clear()
            pick = itemgetter(*slots)
            self._readers[slots] = [itemgetter(*pick(indices)) for indices in self.indices]
        return self._readers[slots]


_frame = lru_cache(16)(Frame)


def frame_of(observation: Observation, radius: int) -> Frame:
    rows, columns, _ = np.asarray(observation["grid"]).shape
    return _frame(rows, columns, radius)
