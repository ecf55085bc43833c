"""What every planner returns, and the two ways in which planning can fail."""

from dataclasses import dataclass

import numpy as np

from ..contracts.arrays import Action, Array, Floats
from ..contracts.errors import InvmdpError, NotExploredError, UnreachableError


@dataclass(frozen=True)
class Plan:
    """An open-loop plan. Planners give action indices; agents give what `env.step` accepts."""

    actions: tuple[Action, ...]
    probability: float = 1.0
    """That these actions meet the goal. It is 1 only if every step's outcome is confirmed."""
    shortest: bool = False
    """Whether it is proven that no shorter plan (with costs: no cheaper one) would do."""
    states: Array | None = None
    """The likeliest state before each action and after the last, if the planner tracks them."""

    def __len__(self) -> int:
        return len(self.actions)


def no_way(
    unexplored: bool,
    obstacle: str | None = None,
    when: str = "",
    remedy: str = "choose another goal or start",
) -> InvmdpError:
    """The error for a search that ended without the goal.

    Args:
        unexplored: Whether an action ahead is untried, or not tried often enough to be sure of.
        obstacle: Why more steps would not help, and what would.
        when: Words for a horizon, such as " in exactly 5 steps".
        remedy: What to do about a goal that is unreachable.
    """
    if unexplored:
        reason = obstacle or (
            "part of the world is not yet explored, or not tried often enough to rule out a rare "
            "outcome; learn for more `steps`"
        )
        return NotExploredError(f"no way to the goal is known from here{when}, and {reason}")
    return UnreachableError(
        f"the goal is unreachable from here{when}: everything that can follow is explored; {remedy}"
    )


def as_costs(costs: Array | list[float]) -> Floats:
    """Costs as an array of positive numbers."""
    try:
        given = np.asarray(costs, float)
    except (TypeError, ValueError) as error:
        raise InvmdpError(f"costs must be a list or an array of numbers, not {costs}") from error
    if not (np.isfinite(given) & (given > 0)).all():
        raise InvmdpError(f"costs must be positive and finite, not {costs}")
    return given


def step_costs(costs: Array | list[float] | None, n_states: int, n_actions: int) -> Floats:
    """`[d, k]` positive costs, from one for each action or one for each state and action."""
    given = np.ones(()) if costs is None else as_costs(costs)
    if given.shape not in ((), (n_actions,), (n_states, n_actions)):
        raise InvmdpError(
            f"costs have the shape {given.shape}; give one for each of the {n_actions} actions, "
            f"or a table of {n_states} states by {n_actions} actions"
        )
    return np.broadcast_to(given, (n_states, n_actions)).copy()
