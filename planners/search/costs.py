"""What actions cost on a layout: what the user says, plus the penalties seen in learning."""

import numpy as np

from ...contracts.arrays import Floats, Ints
from ...contracts.hashing import with_room
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.penalties import LocalPenalties


class LayoutCosts:
    """A penalty of one step is worth the mean of `costs`, which has one for each action.

    Args:
        destruction: The penalty, in steps, for an action after which an object is gone.
    """

    def __init__(
        self,
        dynamics: LocalDynamics,
        costs: Floats | None,
        penalties: LocalPenalties | None,
        destruction: float = 0,
    ) -> None:
        self._dynamics, self._penalties, self._destruction = dynamics, penalties, destruction
        self._own = np.ones((1, dynamics.n_actions)) if costs is None else costs[None] / costs.min()
        self._by_row = np.zeros((1, dynamics.n_actions))

    def __call__(self, states: Ints) -> Floats:
        if self._penalties is None and not self._destruction:
            return self._own
        rows = self._dynamics.context_rows(states)
        self._by_row = with_room(self._by_row, len(self._dynamics.outcomes.contexts))
        # No cost is 0, so that marks a row not yet priced.
        for row in set(rows[self._by_row[rows, 0] == 0].tolist()):
            self._by_row[row] = self._own + self._own.mean() * self._penalties_in(row)
        return self._by_row[rows]

    def _penalties_in(self, row: int) -> Floats:
        outcomes, penalties = self._dynamics.outcomes, self._penalties
        context = outcomes.contexts[row]
        return np.array(
            [
                self._destruction * each.effect.destroys(context)
                + (penalties.of(context, action) if penalties is not None else 0)
                for action, each in enumerate(outcomes.rows.predictions[row])
            ]
        )
