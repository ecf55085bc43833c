"""Routes through tabular dynamics: shortest, cheapest or likeliest."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ...contracts.arrays import Array, Bools, Floats, Ints
from ...contracts.compiled import compiled
from ...contracts.errors import InvmdpError
from ...models.inference.dynamics import States, TabularDynamics
from ..plan import Plan, no_way, step_costs

_TIE_BREAK = 1e-6
"""In a stochastic world a route's log-probability comes first, and its cost only settles ties."""


class Routes:
    """Goal queries on one `TabularDynamics`. Keep it: its search structures are built once.

    Args:
        step_limit: The episode length. A plan's later actions are never taken.
    """

    def __init__(self, dynamics: TabularDynamics, step_limit: int | None = None) -> None:
        self.dynamics, self.step_limit = dynamics, step_limit
        self._forward = dynamics.forward_search
        self._all_confirmed = not dynamics.unconfirmed.any()

    def plan(self, start: int, goal: States, costs: Floats | list[float] | None = None) -> Plan:
        """The shortest route, or with costs the cheapest; in a stochastic world, the likeliest.

        Raises:
            UnreachableError: No route exists.
            NotExploredError: None is known, but untried or unconfirmed actions lie ahead.
        """
        goals = self.dynamics.mask(goal)
        if not self._forward.search(self.dynamics.ids(start).ravel(), goals):
            raise self.failure(start)
        if costs is not None or not self.dynamics.deterministic:
            return self._weighted_plan(start, goals, costs)
        states = self._forward.path()
        actions = self._actions_along(states, self.dynamics.transition.data)
        # A shorter route would need an unseen outcome at least two steps before the end.
        proven = self._all_confirmed or not self._unconfirmed_before(len(states) - 2)
        return self.supported(Plan(actions, 1.0, proven, states))

    def supported(self, plan: Plan) -> Plan:
        """A deterministic route that claims no more than the evidence for its own steps allows."""
        if len(plan) > (self.step_limit or len(plan)):
            return replace(plan, probability=0.0, shortest=False)
        if (confidence := self.dynamics.confidence) is None or plan.states is None:
            return plan
        probability = float(np.prod(1 - confidence.doubt[plan.states[:-1], list(plan.actions)]))
        return replace(plan, probability=probability, shortest=plan.shortest and probability == 1)

    def failure(self, start: int) -> InvmdpError:
        """The error that says why no goal is found from `start`."""
        dynamics = self.dynamics
        unexplored = self.reaches(dynamics.ids([start]), dynamics.unconfirmed)
        return no_way(unexplored or not dynamics.histories_tested, dynamics.obstacle)

    def reaches(self, starts: Ints, states: Bools, depth: int | None = None) -> bool:
        """Whether any of these states lies within `depth` steps of the starts."""
        return self._forward.search(starts, states, depth)

    def _unconfirmed_before(self, depth: int) -> bool:
        return bool(self.dynamics.unconfirmed[self._forward.nearer_than(depth)].any())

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
        (distance,), (parent,) = dijkstra(graph, indices=[start], return_predecessors=True)
        path = [int(np.where(goals, distance, np.inf).argmin())]
        while path[-1] != start:
            path.append(int(parent[path[-1]]))
        states = np.array(path[::-1])
        actions = self._actions_along(states, weights)
        probability = arrival_probability(dynamics, start, goals, actions[: self.step_limit])
        rivals = dynamics.unconfirmed & (distance + table.min(axis=1) < distance[path[0]])
        proven = dynamics.deterministic and probability == 1 and not rivals.any()
        return Plan(actions, probability, proven, states)

    def _actions_along(self, states: Ints, weights: Floats) -> tuple[int, ...]:
        matrix, k = self.dynamics.transition, self.dynamics.n_actions
        return tuple(_lightest_actions(matrix.indptr, matrix.indices, weights, k, states).tolist())


@compiled
def _lightest_actions(indptr: Ints, indices: Ints, weights: Floats, k: int, states: Ints) -> Ints:
    """For each step of a path, the action whose entry for that successor weighs least."""
    actions = np.empty(len(states) - 1, np.int64)
    for step in range(len(actions)):
        lightest = np.inf
        for row in range(states[step] * k, (states[step] + 1) * k):
            for entry in range(indptr[row], indptr[row + 1]):
                if indices[entry] == states[step + 1] and weights[entry] < lightest:
                    lightest, actions[step] = weights[entry], row % k
    return actions


def arrival_probability(
    dynamics: TabularDynamics, start: int, goals: Bools, actions: tuple[int, ...]
) -> float:
    """The probability that the actions, taken open-loop, meet a goal at some step.

    An action that is not confirmed fails as often as it is doubted.
    """
    dynamics = dynamics.discounted
    belief: Array = np.ones(1)
    states, arrived = np.array([start]), float(goals[start])
    for action in () if arrived else actions:
        outcomes = dynamics.successors(states)
        taken = outcomes.action == action
        states, entry = np.unique(outcomes.state[taken], return_inverse=True)
        belief = np.bincount(entry, (belief[outcomes.origin] * outcomes.probability)[taken])
        arrived += float(belief[goals[states]].sum())
        states, belief = states[~goals[states]], belief[~goals[states]]
    return min(arrived, 1.0)
