"""Closed-loop planning: the best chance of arriving in the time left, then the least cost."""

from functools import cached_property

import numpy as np

from ...contracts.arrays import Floats, Ints
from ...contracts.compiled import compiled
from ...contracts.limits import check_memory
from ...models.inference.dynamics import States
from ..plan import step_costs
from .shortest_path import Routes

NO_ACTION = -1
TIE = 1e-10
"""Chances that differ by less than this share count as equal, and the cheaper action wins."""
_SETTLED_CHANCE, _SETTLED_COST = 1e-11, 1e-9


class GoalPolicy:
    """The optimal policy for one goal. Each part is computed when it is first asked for.

    Only states that can reach the goal are planned for, in order of their distance from it. Each
    has two values: the chance of arriving, and the expected cost of the episodes that arrive,
    times that chance. Waiting raises the second, so ties in the first never loop.
    """

    def __init__(
        self, routes: Routes, goal: States, costs: Floats | list[float] | None = None
    ) -> None:
        self._routes, self._dynamics = routes, routes.dynamics
        self._by_distance = costs is None and self._dynamics.deterministic
        self._distance, self._order = routes.distances_to(goal)
        d, k = self._dynamics.known.shape
        self._costs = step_costs(costs, d, k)[self._order]
        self._place = np.full(d, len(self._order))
        """Each state's place in that order. All the hopeless states share one more."""
        self._place[self._order] = np.arange(len(self._order))
        self._n_goals = int((self._distance == 0).sum())
        self._timed_values = self._at_goal()
        self._timed_actions: list[Ints] = []
        self._timed_settled = False

    def action(self, state: int, steps_left: int | None = None) -> int:
        """The best action index. With no chance left in time, it heads for the goal regardless.

        In a goal state it is the action that best stays in the goal or returns to it.

        Raises:
            UnreachableError: No action can lead to the goal.
            NotExploredError: No known action can, but untried ones lie ahead.
        """
        place, action = self._place[state], NO_ACTION
        if steps_left is not None and steps_left > 0 and not self._by_distance:
            action = int(self._actions_with(steps_left)[place])
        if action == NO_ACTION:
            action = int(self._unhurried[1][place])
        if action == NO_ACTION:
            raise self._routes.failure(state)
        return action

    @property
    def chance(self) -> Floats:
        """`[d]`: the chance of arriving with no time limit."""
        return np.asarray(self._unhurried[0][self._place, 0])

    @property
    def expected_cost(self) -> Floats:
        """`[d]`: the mean steps, or cost, of the episodes that arrive; infinite if none can."""
        chance, cost = self._unhurried[0][self._place].T
        hopeless = np.full(len(cost), np.inf)
        return np.asarray(np.divide(cost, chance, out=hopeless, where=chance > 0))

    def _at_goal(self) -> Floats:
        values = np.zeros((len(self._order) + 1, 2))
        values[: self._n_goals, 0] = 1
        return values

    def _no_actions(self) -> Ints:
        return np.full(len(self._order) + 1, NO_ACTION, np.int16)

    @cached_property
    def _unhurried(self) -> tuple[Floats, Ints]:
        values, actions = self._at_goal(), self._no_actions()
        if self._by_distance:
            values[:-1, 0], values[:-1, 1] = 1, self._distance[self._order]
        # Updating in place, outwards from the goal, carries news across the world in one sweep.
        while not _sweep(self._ordered, self._costs, self._n_goals, values, values, actions):
            pass
        return values, actions

    def _actions_with(self, steps_left: int) -> Ints:
        while len(self._timed_actions) < steps_left and not self._timed_settled:
            size = 2 * len(self._order) * len(self._timed_actions)
            check_memory(size, f"a policy for {steps_left:,} steps", "plan with no time limit")
            earlier, later, actions = self._timed_values, self._at_goal(), self._no_actions()
            self._timed_settled = _sweep(
                self._ordered, self._costs, self._n_goals, earlier, later, actions
            )
            self._timed_values = later
            self._timed_actions.append(actions)
        return self._timed_actions[min(steps_left, len(self._timed_actions)) - 1]

    @cached_property
    def _ordered(self) -> tuple[Ints, Ints, Floats]:
        """The transitions by place, so that a sweep reads memory in order."""
        k = self._dynamics.n_actions
        rows = self._order.astype(np.int64)[:, None] * k + np.arange(k)
        matrix = self._dynamics.transition[rows.ravel()]
        places = self._place[matrix.indices]
        return matrix.indptr.astype(np.uint32), places.astype(np.uint32), matrix.data


@compiled
def _sweep(
    transitions: tuple[Ints, Ints, Floats],
    costs: Floats,
    n_goals: int,
    values: Floats,
    updated: Floats,
    actions: Ints,
) -> bool:
    """One lexicographic Bellman update of every place; true if nothing changed."""
    (indptr, places, chances), (n, k) = transitions, costs.shape
    options, settled, row = np.empty((k, 2)), True, 0
    for place in range(n):
        best_chance = 0.0
        for action in range(k):
            chance = cost = 0.0
            for entry in range(indptr[row], indptr[row + 1]):
                chance += chances[entry] * values[places[entry], 0]
                cost += chances[entry] * values[places[entry], 1]
            options[action, 0], options[action, 1] = chance, cost + chance * costs[place, action]
            best_chance, row = max(best_chance, chance), row + 1
        best_cost, best = np.inf, NO_ACTION
        for action in range(k):
            cost = options[action, 1] if options[action, 0] > best_chance * (1 - TIE) else np.inf
            best, best_cost = action if cost < best_cost else best, min(cost, best_cost)
        actions[place] = best
        if place >= n_goals and best != NO_ACTION:
            settled &= abs(best_chance - values[place, 0]) <= _SETTLED_CHANCE * best_chance
            settled &= abs(best_cost - values[place, 1]) <= _SETTLED_COST * best_cost
            updated[place, 0], updated[place, 1] = best_chance, best_cost
    return settled
