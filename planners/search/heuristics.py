"""Heuristics on a layout's generated states: towards a goal, or towards a kind of context."""

from collections.abc import Callable, Collection
from functools import lru_cache

import numpy as np

from ...contracts.arrays import Floats, Ints
from ...contracts.goal import Goal
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.frame import Context
from ...models.grid.model import LocalInverseModel
from ...models.grid.states import NO_ROW
from .relaxation import DeleteRelaxation

_CACHED_RELAXATIONS = 256


@lru_cache(_CACHED_RELAXATIONS)
def _relaxation(model: LocalInverseModel, version: int, *arguments: object) -> DeleteRelaxation:
    return DeleteRelaxation(model, *arguments)  # type: ignore[arg-type]


class GoalHeuristic:
    """The relaxed distance to the stage's landmark. A stage without one is searched blindly.

    Args:
        may_leave_goal: The bound must also hold on ways that met the goal earlier.
    """

    def __init__(
        self,
        dynamics: LocalDynamics,
        goal: Goal,
        min_probability: float,
        may_leave_goal: bool = False,
    ) -> None:
        self._dynamics, self._goal, self.n_stages = dynamics, goal, goal.n_stages
        scene, frame, model = dynamics.arrays.first_scene, dynamics.frame, dynamics.model
        contents = frozenset(np.unique(scene[:-1]).tolist()), int(scene[-1])
        self._bounds = np.ones((goal.n_stages + 1, frame.n_poses))
        self._bounds[-1] = 0
        for stage in range(goal.n_stages):
            if (pattern := goal.landmark(stage)) is not None:
                first_time = stage == 0 and not (may_leave_goal and goal.n_stages == 1)
                given = (*contents, pattern, min_probability, first_time)
                self._bounds[stage] = _relaxation(model, model.version, *given).distances(
                    scene, frame
                )

    def __call__(self, states: Ints, progress: Ints) -> tuple[Ints, Floats]:
        progress = self._goal.read(progress, self._dynamics.arrivals(states))
        return progress, self._bounds[progress, self._dynamics.poses(states)]


class ContextHeuristic:
    """Blind search for the nearest state whose context passes a test, asked once of alike ones."""

    n_stages = 1

    def __init__(
        self, dynamics: LocalDynamics, wanted: Callable[[Context], bool], skip: Collection[int]
    ) -> None:
        self._dynamics, self._wanted = dynamics, wanted
        self._skipped = np.bincount(list(skip), minlength=dynamics.frame.n_poses) if skip else None
        self._bounds: dict[int, float] = {NO_ROW: np.inf}

    def __call__(self, states: Ints, progress: Ints) -> tuple[Ints, Floats]:
        rows, contexts = self._dynamics.context_rows(states), self._dynamics.outcomes.contexts
        for row in set(rows.tolist()) - self._bounds.keys():
            self._bounds[row] = 0 if self._wanted(contexts[row]) else 1
        # The last entry stands for `NO_ROW`, which is −1.
        bounds = np.empty(len(contexts) + 1)
        bounds[list(self._bounds)] = list(self._bounds.values())
        if self._skipped is None:
            return progress, bounds[rows]
        return progress, np.maximum(bounds[rows], self._skipped[self._dynamics.poses(states)])


class Blind:
    """No state is a goal, and any other is at least a step away."""

    n_stages = 1

    def __call__(self, states: Ints, progress: Ints) -> tuple[Ints, Floats]:
        return progress, np.ones(len(states))
