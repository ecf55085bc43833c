"""What actions cost on a layout: what the user says, plus the penalties seen in learning."""

import numpy as np

from ...contracts.arrays import Floats, Ints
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
        self._by_row = self._own[:0]

    def __call__(self, states: Ints) -> Floats:
        if self._penalties is None and not self._destruction:
            return self._own
        rows, outcomes = self._dynamics.context_rows(states), self._dynamics.outcomes
        if new := outcomes.contexts[len(self._by_row) :]:
            added = self._destruction * np.array(outcomes.destroying[len(self._by_row) :], float)
            if (penalties := self._penalties) is not None:
                actions = range(self._dynamics.n_actions)
                added += [[penalties.of(each, action) for action in actions] for each in new]
            self._by_row = np.vstack([self._by_row, self._own + self._own.mean() * added])
        return self._by_row[rows]
