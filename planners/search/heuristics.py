"""Heuristics on a layout's generated states: towards a goal, or towards a kind of context."""

from collections.abc import Callable, Collection

import numpy as np

from ...contracts.arrays import Bools, Floats, Ints
from ...contracts.cells import CellPattern
from ...contracts.compiled import compiled
from ...contracts.goal import Goal
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.frame import Context
from ...models.grid.states import BEGIN, CELL, END, NO_ROW, SCENE, StateArrays
from .relaxation import DeleteRelaxation
from .removal import RemovalBound


class GoalHeuristic:
    """The relaxed distance to the farthest landmark that every way to the goal must still pass.

    A landmark counts only while its anchors lie where they did. With none, the search is blind.

    Args:
        greedy: Rate the removal of cells far above the agent's way. That is no bound.
    """

    def __init__(
        self, dynamics: LocalDynamics, goal: Goal, min_probability: float, greedy: bool = False
    ) -> None:
        self._weight = dynamics.frame.rows + dynamics.frame.columns if greedy else 1
        self._dynamics, self._goal, self.n_stages = dynamics, goal, goal.n_stages
        needed: list[set[CellPattern]] = [set() for _ in range(goal.n_stages + 1)]
        for stage in reversed(range(goal.n_stages)):
            ways = [needed[to] | ({mark} if mark else set()) for mark, to in goal.exits(stage)]
            needed[stage] = set.intersection(*ways).union(goal.requires(stage))
        landmarks = list(set().union(*needed))
        self._needed = np.array([[each in marks for each in landmarks] for marks in needed], bool)
        self._distances, self._anchors = np.zeros((0, 0)), np.zeros((0, 0), bool)
        self._removals: dict[int, RemovalBound] = {}
        if landmarks:
            scene, frame = dynamics.arrays.first_scene, dynamics.frame
            relaxed = DeleteRelaxation(dynamics.model, scene, frame, min_probability)
            self._distances = np.array(
                [relaxed.distances(relaxed.last_steps(each)) for each in landmarks]
            )
            self._anchors = np.array([relaxed.anchors(each) for each in landmarks])
            self._removals = {
                column: RemovalBound(dynamics, relaxed, each)
                for column, each in enumerate(landmarks)
                if each.place == "nowhere"
            }

    def __call__(self, states: Ints, progress: Ints) -> tuple[Ints, Floats]:
        progress = self._goal.read(progress, self._dynamics.arrivals(states))
        landmarks = self._needed, self._distances, self._anchors
        bounds = _farthest(self._dynamics.arrays, states, progress, *landmarks)
        combine = np.maximum if self._weight == 1 else np.add
        for column, removal in self._removals.items():
            needed = self._needed[progress, column]
            combine(bounds, removal(states, self._weight), out=bounds, where=needed)
        return progress, bounds


@compiled
def _farthest(
    arrays: StateArrays,
    states: Ints,
    progress: Ints,
    needed: Bools,
    distances: Floats,
    anchors: Bools,
) -> Floats:
    first_scene, _, _, sites, _, scenes, changes = arrays
    bounds = np.zeros(len(states))
    for position, state in enumerate(states):
        scene, pose = sites[state >> 2, SCENE], 4 * sites[state >> 2, CELL] + (state & 3)
        bound = 1.0 * (progress[position] < len(needed) - 1)
        for landmark in range(needed.shape[1]):
            counts = needed[progress[position], landmark] and distances[landmark, pose] > bound
            for change in range(scenes[scene, BEGIN], scenes[scene, END] * counts):
                old, new = first_scene[changes[change, 0]], changes[change, 1]
                counts &= (
                    new < anchors.shape[1] and anchors[landmark, new] <= anchors[landmark, old]
                )
            bound = distances[landmark, pose] if counts else bound
        bounds[position] = bound
    return bounds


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
