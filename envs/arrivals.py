"""Answering a goal's questions from observations."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

import numpy as np

from ..contracts.arrays import Bools, Observation
from ..contracts.cells import CellPattern
from ..contracts.errors import InvmdpError
from ..contracts.grid import Grid


class ObservedArrivals:
    """`Arrivals` on a grid, or anywhere if `showing` is overridden.

    Models override what they can answer faster than by building each observation.
    """

    def __init__(
        self,
        observations: Callable[[], Iterable[Observation]],
        successful: Callable[[], Bools],
        grid: Grid | None,
    ) -> None:
        self.observations, self.successful, self._grid = observations, successful, grid

    @classmethod
    def of(cls, observation: Observation, grid: Grid | None, success: bool = False) -> Self:
        """The end of one real step."""
        return cls(lambda: [observation], lambda: np.array([success]), grid)

    @property
    def grid(self) -> Grid:
        if self._grid is None:
            raise InvmdpError("this goal describes cells, but the env's observation is not a grid")
        return self._grid

    def showing(self, observations: Sequence[Observation]) -> Bools:
        keys = {self.grid.read(each).key() for each in observations}
        return np.array([self.grid.read(each).key() in keys for each in self.observations()], bool)

    def matching(self, pattern: CellPattern) -> Bools:
        return np.array([pattern.holds(self.grid.read(each)) for each in self.observations()], bool)


def mission_met(observation: Observation, grid: Grid | None) -> bool | None:
    """Whether an observation meets its mission's last stage; `None` if none can be read."""
    if grid is None or (goal := grid.mission(observation).goal) is None:
        return None
    reached = goal.advance(np.array([goal.n_stages - 1]), ObservedArrivals.of(observation, grid))
    return bool(reached == goal.n_stages)
