"""From observations of any grid format to scenes of cell ids, and back."""

from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Observation
from ...contracts.cells import GridState
from ...contracts.errors import InvmdpError
from ...contracts.grid import Grid, Mission
from .cells import OUTSIDE, CellTable
from .frame import Context, Frame, frame_of


class Percept(NamedTuple):
    """One observation, as the local model reads it."""

    scene: bytes
    pose: int
    frame: Frame
    mission: Mission

    def context(self) -> Context:
        return self.frame.context(self.scene, self.pose)


class Perception:
    def __init__(self, grid: Grid, radius: int) -> None:
        self.grid, self.radius = grid, radius
        self.cells = CellTable(grid.attributes, grid.empty)
        self._latest: tuple[object, bytes] = (None, b"")

    def __call__(self, observation: Observation) -> Percept:
        try:
            state, mission = self.grid.read(observation), self.grid.mission(observation)
            (rows, columns, width), (_, _, heading) = state.cells.shape, state.pose
            if not 0 <= heading < 4:
                raise ValueError(f"the heading is {heading}")
            if not width == len(state.inventory) == len(self.grid.attributes):
                raise ValueError(f"cells have {width} attributes")
        except (LookupError, TypeError, ValueError) as error:
            raise InvmdpError(
                f"the observation is not a grid of the format that was learned on ({error!r}); "
                "pass observations of the env that `invmdp.make` returns"
            ) from error
        frame = frame_of(rows, columns, self.radius)
        # Most steps change only the pose.
        if (key := (frame, state.inventory, state.cells.tobytes())) != self._latest[0]:
            self._latest = key, self._scene(state, frame)
        return Percept(self._latest[1], frame.pose(*state.pose), frame, mission)

    def _scene(self, state: GridState, frame: Frame) -> bytes:
        scene = np.full(frame.n_cells + 1, OUTSIDE, np.int32)
        ids = self.cells.ids(state.cells.reshape(frame.rows * frame.columns, -1))
        frame.inside(scene)[:] = ids.reshape(frame.rows, frame.columns)
        scene[-1] = self.cells.id(state.inventory)
        return scene.tobytes()

    def state(self, percept: Percept) -> GridState:
        scene, frame = np.frombuffer(percept.scene, np.int32), percept.frame
        cells = self.cells.array[frame.inside(scene)]
        return GridState(cells, frame.place(percept.pose), self.cells.cells[scene[-1]])

    def observation(self, percept: Percept) -> Observation:
        return self.grid.write(self.state(percept), percept.mission)
