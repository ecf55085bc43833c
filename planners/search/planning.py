"""From searches on a layout to a plan, or to the reason why there is none."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from ...contracts.arrays import Observation
from ...contracts.errors import InvmdpError, NotExploredError
from ...envs.minigrid.missions import InOrder
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.outcomes import LocalOutcomes
from ..exploration.contexts import anything_untried
from ..plan import Plan, no_way
from .astar import Cap, Route
from .stages import Predicate, search_layout


@dataclass(frozen=True)
class LayoutPlan:
    plan: Plan
    """Its `states` are poses, and its `probability` is that of following them exactly."""
    expected: list[tuple[bytes, int]]
    """The scene and pose before each action, and after the last."""


def plan_layout(
    outcomes: LocalOutcomes,
    observation: Observation,
    goal: Predicate,
    cap: Cap,
    prices: Sequence[float] | None = None,
) -> LayoutPlan:
    """A plan from `observation`. It is marked shortest if no search was pruned or cut short,
    none met an unknown action, and nothing is left to chance.

    Raises:
        UnreachableError: No plan exists, and every context within reach has been tried.
        NotExploredError: None was found, but the model or the search is incomplete.
    """
    stages = goal.stages if isinstance(goal, InOrder) else (goal,)
    dynamics = LocalDynamics(outcomes, observation)
    actions: list[int] = []
    expected, chance, proven = [dynamics.parts(dynamics.start)], 1.0, len(stages) == 1
    for stage in stages:
        found = search_layout(dynamics, stage, cap, prices)
        if found.route is None:
            raise no_way(anything_untried(outcomes, observation)) if found.exact else _gave_up(cap)
        proven &= found.exact and not dynamics.met_unknown and not outcomes.model.drift.kinds
        chance *= _chance(dynamics, found.route)
        actions += found.route.actions
        expected += map(dynamics.parts, found.route.states[1:])
        dynamics = LocalDynamics(outcomes, dynamics.observation(found.route.states[-1]))
    poses = np.array([dynamics.frame.place(pose) for _, pose in expected])
    return LayoutPlan(Plan(tuple(actions), chance, proven and chance == 1, poses), expected)


def _chance(dynamics: LocalDynamics, route: Route) -> float:
    return prod(
        sum(
            outcome.probability
            for outcome in dynamics.outcomes(state)
            if outcome.action == action and dynamics.after(state, outcome) == successor
        )
        for state, action, successor in zip(
            route.states, route.actions, route.states[1:], strict=False
        )
    )


def _gave_up(cap: Cap) -> InvmdpError:
    return NotExploredError(
        f"no way to the goal was found within the search's cap of {cap.states:,} states and "
        f"{cap.seconds:g} s; raise search_states and search_seconds in `model_settings`"
    )
