"""A lower bound on the steps until no cell of some sort remains, and the dead ends on the way.

An effect that takes such a cell away either does away with it or puts it elsewhere. So each place
has a least number of effects that rid the grid of one there, in the relaxed world. Where there is
no such number, as for a box in a corner, the state is a dead end.
"""

from functools import cached_property

import numpy as np

from ...contracts.arrays import Bools, Floats, Ints
from ...contracts.cells import CellPattern
from ...contracts.compiled import compiled
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.states import BEGIN, CELL, END, SCENE, StateArrays, cell_at
from .relaxation import DeleteRelaxation

_MOST_DISTANCES = 2**22
"""From every pose to every such place. Past this, the agent's own way is left out of the bound."""


class RemovalBound:
    """The effects that all the cells need, plus the agent's way to the first of them."""

    def __init__(
        self, dynamics: LocalDynamics, relaxed: DeleteRelaxation, pattern: CellPattern
    ) -> None:
        self._dynamics, self._relaxed, self._pattern = dynamics, relaxed, pattern
        scene = dynamics.arrays.first_scene[:-1]
        self._firsts = np.flatnonzero(dynamics.model.cells.fitting(pattern)[scene])
        percept = dynamics.percept
        takings, at_once = relaxed.takings(pattern, [percept.pose, percept.memory.start_pose])
        self._poses, self._places, lands = takings
        if dynamics.model.distant.slides:
            at_once = max(at_once, dynamics.frame.rows, dynamics.frame.columns)
        # The last entry stands for a cell that is gone.
        costs = np.append(np.full(len(scene), np.inf), 0)
        while ((better := costs[lands] + 1) < costs[self._places]).any():
            np.minimum.at(costs, self._places, better)
        self._costs = np.zeros(len(costs)) if np.isinf(at_once) else costs / at_once
        self._has_ways = bool(np.isfinite(at_once))

    @property
    def effects_at_start(self) -> float:
        return float(self._costs[self._firsts].sum())

    def __call__(self, states: Ints, weight: float = 1) -> Floats:
        """With a `weight` on the effects it is a guide, and no bound."""
        dynamics = self._dynamics
        fitting = dynamics.model.cells.fitting(self._pattern)
        given = fitting, self._firsts, weight * self._costs, *self._ways
        return _bounds(dynamics.arrays, states, *given)

    @cached_property
    def _ways(self) -> tuple[Ints, Floats]:
        """Each place's column, and `[pose, column]` the steps until its cell can be taken."""
        places = np.unique(self._places[np.isfinite(self._costs[self._places])])
        columns, n_poses = np.zeros(len(self._costs), int), self._dynamics.frame.n_poses
        if not (self._has_ways and 0 < len(places) * n_poses <= _MOST_DISTANCES):
            return columns, np.zeros((n_poses, 1))
        columns[places] = np.arange(len(places))
        last_steps = np.full((len(places), n_poses), np.inf)
        kept = np.isin(self._places, places)
        last_steps[columns[self._places[kept]], self._poses[kept]] = 0
        return columns, np.stack(list(map(self._relaxed.distances, last_steps)), axis=1)


@compiled
def _bounds(
    arrays: StateArrays,
    states: Ints,
    fitting: Bools,
    firsts: Ints,
    costs: Floats,
    columns: Ints,
    ways: Floats,
) -> Floats:
    first_scene, _, _, sites, _, scenes, changes = arrays
    bounds = np.zeros(len(states))
    for position, state in enumerate(states):
        scene, pose = sites[state >> 2, SCENE], 4 * sites[state >> 2, CELL] + (state & 3)
        total, nearest, farthest, begin = 0.0, np.inf, -1.0, scenes[scene, BEGIN]
        for each in range(len(firsts) + scenes[scene, END] - begin):
            if each < len(firsts):
                at = firsts[each]
                here = fitting[cell_at(first_scene, scenes, changes, scene, at)]
            else:
                at, cell = changes[begin + each - len(firsts)]
                here = fitting[cell] and not fitting[first_scene[at]] and at < len(first_scene) - 1
            if here:
                way = ways[pose, columns[at]]
                total, nearest = total + costs[at], min(nearest, way)
                farthest = max(farthest, way + costs[at])
        if farthest >= 0:
            bounds[position] = max(np.floor(max(total + nearest, farthest)), 1)
    return bounds
