"""The grid format `{"grid": integer codes, "position": (row, column)}`."""

from typing import Self

import numpy as np
from gymnasium import spaces

from ..contracts.arrays import Observation
from ..contracts.cells import Attribute, GridState
from ..contracts.grid import Grid, Mission
from .codec import require_whole_entries
from .spaces import Space

_UP = 3


class CodedGrid(Grid):
    """The codes are `[row, column]` or `[row, column, layer]`, with 0 for nothing.

    The agent has no inventory and always faces up, so its moves are told by the map's directions.
    """

    position_key = "position"

    def __init__(self, space: spaces.Dict) -> None:
        self._space, self._layers = space, (space["grid"].shape or ())[2:]
        further = range(1, *self._layers) if self._layers else ()
        self.attributes = (Attribute("code"), *(Attribute(f"layer {n}") for n in further))
        self.empty = (0,) * len(self.attributes)

    @classmethod
    def of(cls, space: Space) -> Self | None:
        if not (isinstance(space, spaces.Dict) and set(space) == {"grid", "position"}):
            return None
        shaped = len(space["grid"].shape or ()) in (2, 3) and space["position"].shape == (2,)
        whole = shaped and all(np.dtype(part.dtype).kind in "iub" for part in space.values())
        return cls(space) if whole else None

    def read(self, observation: Observation) -> GridState:
        require_whole_entries(position := np.asarray(observation["position"]))
        row, column = map(int, position)
        return GridState(np.atleast_3d(observation["grid"]), (row, column, _UP), self.empty)

    def write(self, state: GridState, mission: Mission) -> Observation:
        codes = state.cells if self._layers else state.cells[..., 0]
        return {
            "grid": codes.astype(self._space["grid"].dtype),
            "position": np.array(state.pose[:2], self._space["position"].dtype),
        }
