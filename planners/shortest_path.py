"""Routes through tabular dynamics: shortest, cheapest or likeliest."""

from functools import cached_property

import numpy as np
from scipy import sparse

from ..contracts.arrays import Bools, Floats, Ints
from ..contracts.errors import InvmdpError
from ..models.inference.dynamics import States, TabularDynamics
from .breadth_first import BreadthFirst
from .plan import Plan, no_way, step_costs

_TIE_BREAK = 1e-6
"""In a stochastic world a route's log-chance comes first, and its cost only settles ties."""


class Routes:
    """Goal queries on one `TabularDynamics`. Keep it: its search structures are built once."""

    def __init__(self, dynamics: TabularDynamics) -> None:
        self.dynamics = dynamics
        matrix = dynamics.transition
        self._forward = BreadthFirst(matrix.indptr[:: dynamics.n_actions], matrix.indices)
        self._anything_untried = bool(dynamics.frontier.any())

    def plan(self, start: int, goal: States, costs: Floats | list[float] | None = None) -> Plan:
        """The shortest route, or with costs the cheapest; in a stochastic world, the likeliest.

        Raises:
            UnreachableError: No route exists.
            NotExploredError: None is known, but untried actions lie ahead.
        """
        goals = self.dynamics.mask(goal)
        end = self._forward.search(self.dynamics.ids([start]), goals)
        if end < 0:
            raise self.failure(start)
        if costs is not None or not self.dynamics.deterministic:
            return self._weighted_plan(start, goals, costs)
        states = self._forward.path_to(end)
        # A shorter route would have to take an untried action at least two steps before the end.
        proven = not self._anything_untried or not self._untried_before(len(states) - 2)
        return Plan(self._actions_along(states, None), 1.0, proven, states)

    def failure(self, start: int) -> InvmdpError:
        """The error that says why no goal is found from `start`."""
        return no_way(self.untried_ahead(self.dynamics.ids([start])))

    def untried_ahead(self, starts: Ints, depth: int | None = None) -> bool:
        """Whether a state with an untried action lies within `depth` steps of the starts."""
        return self._forward.search(starts, self.dynamics.frontier, depth) >= 0

    def distances_from(self, start: States) -> Floats:
        """`[d]`: the fewest steps to each state; infinite where no way is known."""
        self._forward.search(self.dynamics.ids(start).ravel())
        return np.where(self._forward.distance < 0, np.inf, self._forward.distance)

    def distances_to(self, goal: States) -> tuple[Floats, Ints]:
        """The fewest steps `[d]` in which each state can meet the goal, and the states that can.

        The steps are infinite where it cannot; the states come nearest first.
        """
        self._backward.search(self.dynamics.ids(goal).ravel())
        distance = self._backward.distance
        return np.where(distance < 0, np.inf, distance), self._backward.visited.copy()

    @cached_property
    def _backward(self) -> BreadthFirst:
        arrivals = self.dynamics.transition.tocsc()
        return BreadthFirst(arrivals.indptr, arrivals.indices // self.dynamics.n_actions)

    def _untried_before(self, depth: int) -> bool:
        untried = self._forward.visited[self.dynamics.frontier[self._forward.visited]]
        return bool((self._forward.distance[untried] < depth).any())

    def _weighted_plan(self, start: int, goals: Bools, costs: Floats | list[float] | None) -> Plan:
        from scipy.sparse.csgraph import dijkstra

        dynamics, matrix = self.dynamics, self.dynamics.transition
        d, k = dynamics.n_states, dynamics.n_actions
        table = step_costs(costs, d, k)
        table *= 1 if dynamics.deterministic else _TIE_BREAK / table.max()
        surprise = np.maximum(-np.log(matrix.data), 0)
        weights = np.repeat(table.ravel(), np.diff(matrix.indptr)) + surprise
        # Actions with the same successor are parallel edges, of which Dijkstra takes the lightest.
        graph = sparse.csr_array((weights, matrix.indices, matrix.indptr[::k].copy()), (d, d))
        distance, parent = dijkstra(graph, indices=start, return_predecessors=True)
        path = [int(np.where(goals, distance, np.inf).argmin())]
        while path[-1] != start:
            path.append(int(parent[path[-1]]))
        states = np.array(path[::-1])
        actions = self._actions_along(states, table)
        rivals = dynamics.frontier & (distance + table.min(axis=1) < distance[path[0]])
        proven = dynamics.deterministic and not rivals.any()
        return Plan(actions, arrival_chance(dynamics, start, goals, actions), proven, states)

    def _actions_along(self, states: Ints, costs: Floats | None) -> tuple[int, ...]:
        outcomes = self.dynamics.successors(states[:-1])
        fits = np.flatnonzero(outcomes.state == states[1:][outcomes.origin])
        step, action = outcomes.origin[fits], outcomes.action[fits]
        if costs is not None:
            weights = costs[states[step], action] - np.log(outcomes.probability[fits])
            action = action[np.lexsort((weights, step))]
        return tuple(action[np.diff(step, prepend=-1) > 0].tolist())


def arrival_chance(
    dynamics: TabularDynamics, start: int, goals: Bools, actions: tuple[int, ...]
) -> float:
    """The chance that the actions, taken blindly, meet a goal at some step."""
    states, chances, arrived = np.array([start]), np.ones(1), float(goals[start])
    for action in () if arrived else actions:
        outcomes = dynamics.successors(states)
        taken = outcomes.action == action
        states, entry = np.unique(outcomes.state[taken], return_inverse=True)
        chances = np.bincount(entry, (chances[outcomes.origin] * outcomes.probability)[taken])
        arrived += float(chances[goals[states]].sum())
        states, chances = states[~goals[states]], chances[~goals[states]]
    return min(arrived, 1.0)
