"""Closed-loop planning over coarse cells of a continuous world."""

import numpy as np

from ...contracts.arrays import Floats
from ...models.inference.dynamics import TabularDynamics
from ..plan import step_costs
from .goal_policy import GoalPolicy

_REPEAT_COST = 0.5
"""The share by which each repeat makes an action dearer: a few failures let the next one in."""
_FAILURE_COST = 10
"""Not arriving costs this many times the dearest way to the goal."""


class RepeatAverseChooser:
    """Chooses by cost to go, and tires of what it has tried in this episode.

    What looks stochastic in a cell is mostly where in the cell the agent stands, so an action
    that failed would fail again.
    """

    def __init__(self, dynamics: TabularDynamics) -> None:
        self._dynamics, self._repeats = dynamics, np.zeros(dynamics.known.shape)

    def reset(self) -> None:
        self._repeats[:] = 0

    def action(self, policy: GoalPolicy, state: int, costs: Floats | list[float] | None) -> int:
        policy.action(state)  # Raises where no way to the goal is known.
        own = step_costs(costs, *self._dynamics.known.shape)[state]
        dearer = own * (1 + _REPEAT_COST * self._repeats[state])
        action = int(np.argmin(self._cost_after(policy, state) + dearer))
        self._repeats[state, action] += 1
        return action

    def _cost_after(self, policy: GoalPolicy, state: int) -> Floats:
        """`[k]`: the expected cost to go after each action."""
        dynamics, k = self._dynamics, self._dynamics.n_actions
        arrives, cost = policy.probability, np.nan_to_num(policy.expected_cost, posinf=0)
        to_go = arrives * cost + (1 - arrives) * _FAILURE_COST * cost.max()
        rows = dynamics.transition[state * k : (state + 1) * k]
        return np.where(dynamics.known[state], rows @ to_go, np.inf)
