"""Queries at a given horizon on a layout: its states are generated, pruned and tabulated."""

import numpy as np

from ...contracts.arrays import Bools, Ints
from ...models.inference.tabulation import tabulate
from ..horizons import HorizonQuery
from .astar import Route
from .goal_product import GoalProduct
from .planning import LayoutQuery


class LayoutHorizon(HorizonQuery):
    """Only states whose relaxed distance to the goal fits in the steps left are expanded.

    Without a `horizon`, it is the least at which the goal can be met.
    """

    def __init__(
        self,
        query: LayoutQuery,
        horizon: int | None,
        actions: range,
        max_states: int,
    ) -> None:
        self._query, product = query, GoalProduct(query)
        longest = len(query.plan()) if horizon is None else horizon

        def may_arrive(nodes: Ints, depth: int) -> Bools:
            return np.asarray(depth + product.steps_at_least(nodes) <= longest)

        table, nodes = tabulate(product, product.start, longest, max_states, expand=may_arrive)
        self._states, self._bounds = nodes // product.n_stages, product.steps_at_least(nodes)
        self._depths, goals = table.distances_from(0)[0], self._bounds == 0
        horizon = int(self._depths[goals].min()) if horizon is None else horizon
        super().__init__(table, 0, goals, horizon, actions, query.plan)

    def shown(self, states: Ints) -> Ints:
        return self._query.dynamics.places(self._states[states])

    def _untried(self, within: bool) -> bool:
        on_the_way = self._depths + self._bounds.clip(min=1) <= self.horizon
        return bool((on_the_way & self.table.frontier & ~(self.goals & within)).any())

    def _unconfirmed(self) -> bool:
        return self._query.doubtful_within(self.horizon)

    def _probability(self, actions: Ints, path: Ints, arrival: float) -> float:
        route = Route(actions.tolist(), self._states[path].tolist(), len(actions))
        return self._query.probability(route)
