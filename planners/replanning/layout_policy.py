"""The optimal policy on a layout whose outcomes are random, and whose states fit in a table."""

from contextlib import suppress

import numpy as np

from ...contracts.arrays import Bools, Ints
from ...contracts.errors import InvmdpError
from ...models.grid.percept import Percept
from ...models.inference.tabulation import tabulate
from ..search.goal_product import GoalProduct
from ..search.planning import LayoutQuery
from ..tabular.goal_policy import GoalPolicy
from ..tabular.shortest_path import Routes

MAX_POLICY_STATES = 50_000
"""A policy for each number of steps left then takes about a second, once an episode."""
_AMPLE_TIME = 10
"""With so many times the expected steps left, the limit hardly matters, which spares that."""


class LayoutPolicy:
    """Followed like an `Itinerary`, but through any outcome that the model expects.

    Args:
        steps_left: In the episode, if that is known.

    Raises:
        InvmdpError: The layout has more than `MAX_POLICY_STATES` states.
    """

    foreseen = None

    def __init__(self, query: LayoutQuery, steps_left: int | None) -> None:
        self._dynamics, product = query.dynamics, GoalProduct(query)

        def undecided(nodes: Ints, _: int) -> Bools:
            return np.asarray(np.isfinite(bounds := product.steps_at_least(nodes)) & (bounds > 0))

        self._table, nodes = tabulate(
            product, product.start, max_states=MAX_POLICY_STATES, expand=undecided
        )
        self._states, self._steps_left = nodes // product.n_stages, steps_left
        costs = np.broadcast_to(query.costs(self._states), self._table.known.shape)
        goals = product.steps_at_least(nodes) == 0
        self._policy = GoalPolicy(Routes(self._table), goals, costs)
        self._ample = _AMPLE_TIME * self._policy.expected_cost
        self._expected = [0]

    def next(self, percept: Percept) -> int | None:
        """The action for this percept; `None` at the goal, at a dead end, or after a surprise."""
        expected, self._expected = self._expected, []
        percepts = self._dynamics.percepts(self._states[expected].tolist())
        with suppress(ValueError, InvmdpError):
            state = expected[percepts.index(percept)]
            hurried = self._steps_left and self._steps_left < self._ample[state]
            action = self._policy.action(state, self._steps_left if hurried else None)
            found = self._table.successors(np.array([state]))
            self._expected = found.state[(found.action == action) & ~found.terminal].tolist()
            self._steps_left = self._steps_left and self._steps_left - 1
            return action
        return None
