"""Queries at a given horizon on a layout: its states are generated, pruned and tabulated."""

from dataclasses import replace

import numpy as np

from ...contracts.arrays import Array, Bools, Ints
from ...models.inference.dynamics import Successors
from ...models.inference.tabulation import tabulate
from ..horizons import HorizonQuery
from .astar import Route
from .heuristics import GoalHeuristic
from .planning import LayoutQuery


class _GoalProduct:
    """Dynamics whose node is state × stages + the goal's progress before that state is read."""

    def __init__(self, query: LayoutQuery) -> None:
        self._dynamics, self.n_stages = query.dynamics, query.goal.n_stages
        self._ends_at_goal = query.ends_at_goal
        self._heuristic = GoalHeuristic(query.dynamics, query.goal, 0.0)
        self.n_actions, self.start = self._dynamics.n_actions, self._dynamics.start * self.n_stages

    def successors(self, states: Array) -> Successors:
        own, progress = np.divmod(states, self.n_stages)
        found = self._dynamics.successors(own)
        if self.n_stages == 1 and not self._ends_at_goal:
            return found
        progress = self._heuristic(own, progress)[0]
        # A goal that was met on the way must meet its last stage again.
        nodes = found.state * self.n_stages + progress.clip(max=self.n_stages - 1)[found.origin]
        if not self._ends_at_goal:
            return replace(found, state=nodes)
        live = progress < self.n_stages
        kept, terminal = live[found.origin], found.terminal | (self.steps_at_least(nodes) == 0)
        edges = found.origin[kept], found.action[kept], nodes[kept], found.probability[kept]
        return Successors(*edges, terminal[kept], found.known & live[:, None])

    def steps_at_least(self, nodes: Ints) -> Array:
        """A lower bound, which is 0 just where the goal is met."""
        return self._heuristic(*np.divmod(nodes, self.n_stages))[1]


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
        self._query, product = query, _GoalProduct(query)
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
