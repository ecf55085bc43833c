"""What actions cost on a layout: what the user says, plus the penalties seen in learning."""

import numpy as np

from ...contracts.arrays import Floats, Ints
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.penalties import LocalPenalties


class LayoutCosts:
    """A penalty of one step is worth the mean of `costs`, which has one for each action."""

    def __init__(
        self, dynamics: LocalDynamics, costs: Floats | None, penalties: LocalPenalties | None
    ) -> None:
        self._dynamics, self._penalties = dynamics, penalties
        self._own = np.ones((1, dynamics.n_actions)) if costs is None else costs[None] / costs.min()
        self._by_row = self._own[:0]

    def __call__(self, states: Ints) -> Floats:
        if (penalties := self._penalties) is None:
            return self._own
        rows, actions = self._dynamics.context_rows(states), range(self._dynamics.n_actions)
        if new := self._dynamics.outcomes.contexts[len(self._by_row) :]:
            added = np.array([[penalties.of(each, action) for action in actions] for each in new])
            self._by_row = np.vstack([self._by_row, self._own + self._own.mean() * added])
        return self._by_row[rows]
