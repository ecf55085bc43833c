"""Closed-loop planning: the best chance of arriving in the time left, then the least cost."""

from functools import cached_property

import numpy as np

from ..contracts.arrays import Floats, Ints
from ..contracts.compiled import compiled
from ..contracts.limits import check_memory
from ..models.inference.dynamics import States
from .plan import step_costs
from .shortest_path import Routes

NO_ACTION = -1
TIE = 1e-10
"""Chances that differ by less than this share count as equal, and the cheaper action wins."""
_SETTLED_CHANCE, _SETTLED_COST = 1e-12, 1e-9


class GoalPolicy:
    """The optimal policy for one goal. Each part is computed when it is first asked for.

    Values are `[d, 2]`: the chance of arriving, and the expected cost on the episodes that
    arrive, times that chance. Waiting raises the second, so ties in the first never loop.
    """

    def __init__(
        self, routes: Routes, goal: States, costs: Floats | list[float] | None = None
    ) -> None:
        self._routes, self._dynamics = routes, routes.dynamics
        self._goals = self._dynamics.mask(goal)
        self._costs = step_costs(costs, self._dynamics.n_states, self._dynamics.n_actions)
        self._by_distance = costs is None and self._dynamics.deterministic
        self._distance, self._order = routes.distances_to(self._goals)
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
        action = NO_ACTION
        if steps_left is not None and steps_left > 0 and not self._by_distance:
            action = int(self._actions_with(steps_left)[state])
        if action == NO_ACTION:
            action = int(self._unhurried[1][state])
        if action == NO_ACTION:
            raise self._routes.failure(state)
        return action

    @property
    def chance(self) -> Floats:
        """`[d]`: the chance of arriving with no time limit."""
        return self._unhurried[0][:, 0]

    @property
    def expected_cost(self) -> Floats:
        """`[d]`: the mean steps, or cost, of the episodes that arrive; infinite if none can."""
        values = self._unhurried[0]
        hopeless = np.full(len(values), np.inf)
        return np.divide(values[:, 1], values[:, 0], out=hopeless, where=values[:, 0] > 0)

    def _at_goal(self) -> Floats:
        return np.column_stack([self._goals, np.zeros(len(self._goals))])

    def _no_actions(self) -> Ints:
        return np.full(len(self._goals), NO_ACTION, np.int16)

    @cached_property
    def _unhurried(self) -> tuple[Floats, Ints]:
        if self._by_distance:
            return self._follow_distances()
        # Updating in place, outwards from the goal, carries news across the world in one sweep.
        values, actions = self._at_goal(), self._no_actions()
        while not self._sweep(values, values, actions):
            pass
        return values, actions

    def _follow_distances(self) -> tuple[Floats, Ints]:
        after = np.full(self._dynamics.known.shape, np.inf)
        after[self._dynamics.known] = self._distance[self._dynamics.transition.indices]
        actions = np.where(np.isfinite(after.min(axis=1)), after.argmin(axis=1), NO_ACTION)
        arrives = np.isfinite(self._distance)
        return np.column_stack([arrives, np.where(arrives, self._distance, 0)]), actions

    def _actions_with(self, steps_left: int) -> Ints:
        while len(self._timed_actions) < steps_left and not self._timed_settled:
            size = 2 * len(self._goals) * len(self._timed_actions)
            check_memory(size, f"a policy for {steps_left:,} steps", "plan with no time limit")
            earlier, self._timed_values = self._timed_values, self._at_goal()
            self._timed_actions.append(self._no_actions())
            self._timed_settled = self._sweep(earlier, self._timed_values, self._timed_actions[-1])
        return self._timed_actions[min(steps_left, len(self._timed_actions)) - 1]

    def _sweep(self, values: Floats, updated: Floats, actions: Ints) -> bool:
        matrix = self._dynamics.transition
        indptr, indices = (
            part.astype(np.int32, copy=False).view(np.uint32)
            for part in (matrix.indptr, matrix.indices)
        )
        return _sweep(
            indptr, indices, matrix.data, self._costs, self._order, values, updated, actions
        )


@compiled
def _sweep(
    indptr: Ints,
    indices: Ints,
    chances: Floats,
    costs: Floats,
    order: Ints,
    values: Floats,
    updated: Floats,
    actions: Ints,
) -> bool:
    """One lexicographic Bellman update of the states in `order`; true if nothing changed."""
    k, settled = costs.shape[1], True
    options = np.empty((k, 2))
    for state in order:
        best_chance = 0.0
        for action in range(k):
            chance = cost = 0.0
            for entry in range(indptr[state * k + action], indptr[state * k + action + 1]):
                chance += chances[entry] * values[indices[entry], 0]
                cost += chances[entry] * values[indices[entry], 1]
            options[action, 0], options[action, 1] = chance, cost + chance * costs[state, action]
            best_chance = max(best_chance, chance)
        if best_chance == 0:
            continue
        best_cost = np.inf
        for action in range(k):
            if options[action, 0] >= best_chance * (1 - TIE) and options[action, 1] < best_cost:
                best_cost, actions[state] = options[action, 1], action
        # Only a goal has a chance at no cost; it keeps its values.
        if values[state, 0] > 0 and values[state, 1] == 0:
            continue
        settled &= abs(best_chance - values[state, 0]) <= _SETTLED_CHANCE * best_chance
        settled &= abs(best_cost - values[state, 1]) <= _SETTLED_COST * best_cost
        updated[state, 0], updated[state, 1] = best_chance, best_cost
    return settled
