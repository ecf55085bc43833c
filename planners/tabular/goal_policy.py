"""Closed-loop planning: the best probability of arriving in the time left, then the least cost."""

from functools import cached_property
from itertools import count

import numpy as np
from scipy import sparse

from ...contracts.arrays import Floats, Ints
from ...contracts.limits import check_memory
from ...models.inference.dynamics import States
from ...models.inference.recursion.max_sum import NO_ACTION, goal_sweep
from ..plan import step_costs
from .sampled_ties import SampledTies
from .shortest_path import Routes

_NO_SLACK = np.zeros((0, 0))


class GoalPolicy:
    """The optimal policy for one goal. Each part is computed when it is first asked for.

    Only states that can reach the goal are planned for, in order of their distance from it. Each
    has two values: the probability of arriving, and the expected cost of the episodes that arrive,
    times that probability. Waiting raises the second, so ties in the first never loop.

    Args:
        tries: `[d, k]`: the samples behind each action's probabilities. With them, an action ties
            with the likeliest one if the samples cannot tell them apart and it is much cheaper.
    """

    def __init__(
        self,
        routes: Routes,
        goal: States,
        costs: Floats | list[float] | None = None,
        tries: Floats | None = None,
    ) -> None:
        self._routes, self._dynamics = routes, routes.dynamics
        self._by_distance = costs is None and self._dynamics.deterministic
        self._distance, self._order = self._dynamics.distances_to(goal)
        d, k = self._dynamics.known.shape
        self._costs = step_costs(costs, d, k)[self._order]
        self._place = np.full(d, len(self._order))
        """Each state's place in that order. All the hopeless states share one more."""
        self._place[self._order] = np.arange(len(self._order))
        self._n_goals = int((self._distance == 0).sum())
        self._route_steps = dict.fromkeys(range(self._n_goals), 0)
        self._timed_values = self._at_goal()
        self._timed_actions: list[Ints] = []
        self._timed_settled = False
        self._ties = None
        if tries is not None and not self._dynamics.deterministic:
            indptr, places, weights = self._ordered
            shape = (self._costs.size, len(self._order) + 1)
            matrix = sparse.csr_array((weights.copy(), places.copy(), indptr.copy()), shape)
            self._ties = SampledTies(matrix, tries[self._order], self._n_goals)

    def action(self, state: int, steps_left: int | None = None) -> int:
        """The best action index. If it cannot arrive in time, it heads for the goal regardless.

        In a goal state it is the action that best stays in the goal or returns to it.

        Raises:
            UnreachableError: No action can lead to the goal.
            NotExploredError: No known action can, but untried ones lie ahead.
        """
        place, action = self._place[state], NO_ACTION
        if steps_left is not None and steps_left > 0 and not self._in_time(place, steps_left):
            action = int(self._actions_with(steps_left)[place])
        if action == NO_ACTION:
            action = int(self._unhurried[1][place])
        if action == NO_ACTION:
            raise self._routes.failure(state)
        return action

    @property
    def probability(self) -> Floats:
        """`[d]`: the probability of arriving with no time limit."""
        return np.asarray(self._unhurried[0][self._place, 0])

    @property
    def expected_cost(self) -> Floats:
        """`[d]`: the mean steps, or cost, of the episodes that arrive; infinite if none can."""
        probability, cost = self._unhurried[0][self._place].T
        hopeless = np.full(len(cost), np.inf)
        return np.asarray(np.divide(cost, probability, out=hopeless, where=probability > 0))

    def _in_time(self, place: int, steps_left: int) -> bool:
        """Whether time is sure not to matter, which spares a policy for every number of steps."""
        if self._by_distance or not self._dynamics.deterministic:
            return self._by_distance
        if not self._n_goals <= place < len(self._order):
            return False
        (indptr, places, _), actions = self._ordered, self._unhurried[1]
        route, known = [int(place)], self._route_steps
        while route[-1] not in known:
            row = route[-1] * self._dynamics.n_actions + int(actions[route[-1]])
            route.append(int(places[indptr[row]]))
        known.update(zip(route[::-1], count(known[route[-1]]), strict=False))
        return known[route[0]] <= steps_left

    def _update(self, values: Floats, updated: Floats, actions: Ints, slack: Floats) -> bool:
        return goal_sweep(
            self._ordered, self._costs, slack, self._n_goals, values, updated, actions
        )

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
        while not self._update(values, values, actions, _NO_SLACK):
            pass
        if self._ties is not None:
            slack = self._ties.with_no_limit(values[:, 0], actions)
            while not self._update(values, values, actions, slack):
                pass
        return values, actions

    def _actions_with(self, steps_left: int) -> Ints:
        while len(self._timed_actions) < steps_left and not self._timed_settled:
            size = 2 * len(self._order) * len(self._timed_actions)
            check_memory(size, f"a policy for {steps_left:,} steps", "plan with no time limit")
            earlier, later, actions = self._timed_values, self._at_goal(), self._no_actions()
            ties = self._ties
            slack = _NO_SLACK if ties is None else ties.with_one_more_step(earlier[:, 0])
            self._timed_settled = self._update(earlier, later, actions, slack)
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
