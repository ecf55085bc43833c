"""Answering a goal's questions from observations."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

import numpy as np

from ..contracts.arrays import Bools, Observation
from ..contracts.cells import CellPattern
from ..contracts.errors import InvmdpError
from ..contracts.goal import Goal
from ..contracts.grid import Grid, Mission


class ObservedArrivals:
    """`Arrivals` whose observations can be listed. Models override what they can answer faster."""

    def __init__(
        self,
        observations: Callable[[], Iterable[Observation]],
        successful: Callable[[], Bools],
        grid: Grid | None,
    ) -> None:
        self._observations, self.successful, self._grid = observations, successful, grid

    @classmethod
    def of(cls, observation: Observation, grid: Grid | None, success: bool = False) -> Self:
        """The end of one real step."""
        return cls(lambda: [observation], lambda: np.array([success]), grid)

    def satisfying(
        self, predicate: Callable[[Observation], bool], examples: Sequence[Observation] = ()
    ) -> Bools:
        return np.fromiter(map(predicate, self._observations()), bool)

    def matching(self, pattern: CellPattern) -> Bools:
        if (grid := self._grid) is None:
            raise InvmdpError("this goal describes cells, but the env's observation is not a grid")
        return self.satisfying(lambda observation: pattern.holds(grid.read(observation)))


def meets(goal: Goal, progress: int, observation: Observation, grid: Grid | None) -> bool:
    """Whether one observation takes a goal from this progress to its end."""
    reached = goal.read(np.array([progress]), ObservedArrivals.of(observation, grid))
    return bool(reached == goal.n_stages)


def mission_met(observation: Observation, grid: Grid | None) -> bool | None:
    """Whether an observation meets its mission's last stage; `None` if it alone cannot tell."""
    mission = Mission() if grid is None else grid.mission(observation)
    if mission.goal is None or mission.sequential:
        return None
    return meets(mission.goal, mission.goal.n_stages - 1, observation, grid)
