"""Queries at a given horizon in a learned table."""

from collections.abc import Callable

import numpy as np

from ...contracts.arrays import Bools, Ints
from ...envs.spaces import discrete_actions
from ..horizons import HorizonQuery
from ..plan import Plan
from .goals import TabularGoal
from .world import World


class TableHorizon(HorizonQuery):
    """Without a `horizon`, it is the least at which the goal can be met."""

    def __init__(
        self,
        world: World,
        target: TabularGoal,
        start: int,
        horizon: int | None,
        ordinary_plan: Callable[[], Plan],
    ) -> None:
        self._world, self._target, table = world, target, target.routes.dynamics
        goals, actions = table.mask(target.states), discrete_actions(world.abstraction.action_space)
        if horizon is None:
            # Where there is no way, the ordinary plan raises the reason.
            found = table.forward_search.search(np.array([start]), goals)
            horizon = len(table.forward_search.path()) - 1 if found else len(ordinary_plan())
        super().__init__(table, start, goals, horizon, actions, ordinary_plan)

    def shown(self, states: Ints) -> Ints:
        return self._target.in_table(states)

    def _untried(self, within: bool) -> bool:
        return self._passes(self.table.frontier & ~(self.goals & within))

    def _unconfirmed(self) -> bool:
        untested = self._world.unknown_successors or not self.table.histories_tested
        return bool(untested) or self._passes(self.table.unconfirmed)

    def _passes(self, states: Bools) -> bool:
        starts, depth = np.array([self.start]), self.horizon - 1
        return depth >= 0 and self._target.routes.reaches(starts, states, depth)

    def _probability(self, actions: Ints, path: Ints, arrival: float) -> float:
        arrival = min(arrival, self._world.most_probability)
        return arrival if self.horizon <= (self._world.step_limit or self.horizon) else 0.0
