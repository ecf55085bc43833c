"""Novelty pruning, after Lipovetzky and Geffner, "Width and Serialization of Classical Planning
Problems" (2012).

A *fact* is a cell that holds something other than it did at the start. A state is kept if it is the
first with its pose, inventory and cell ahead, or the first with those and one of its facts.
"""

import numpy as np

from ...contracts.arrays import Bools, Ints
from ...contracts.compiled import compiled
from ...contracts.hashing import mix, new_table, probe, table_with_room
from ...models.grid.cells import EMPTY
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.frame import AHEAD
from ...models.grid.states import BEGIN, CELL, END, SCENE, StateArrays, cell_at


class Novelty:
    """The pruning of one search.

    Args:
        placements: Whether cells that were empty give facts. If not, it does not matter where
            things are put down, which is what makes the states so many.
    """

    def __init__(self, dynamics: LocalDynamics, placements: bool = False) -> None:
        self._dynamics, self._placements = dynamics, placements
        self._seen, self._n_seen = new_table(2048), 0

    def __call__(self, states: Ints, progress: Ints) -> Bools:
        arrays = self._dynamics.arrays
        self._seen = table_with_room(self._seen, self._n_seen + _most_facts(arrays, states))
        novel, n_new = _novel(arrays, states, progress, self._placements, self._seen)
        self._n_seen += n_new
        return novel


@compiled
def _most_facts(arrays: StateArrays, states: Ints) -> int:
    total = len(states)
    for state in states:
        scene = arrays.sites[state >> 2, SCENE]
        total += arrays.scenes[scene, END] - arrays.scenes[scene, BEGIN]
    return total


@compiled
def _novel(
    arrays: StateArrays, states: Ints, progress: Ints, placements: bool, seen: Ints
) -> tuple[Bools, int]:
    first_scene, offsets, _, sites, _, scenes, changes = arrays
    novel, inventory, n_new = np.zeros(len(states), np.bool_), len(first_scene) - 1, 0
    for position, state in enumerate(states):
        scene = sites[state >> 2, SCENE]
        begin, end = scenes[scene, BEGIN], scenes[scene, END]
        held = cell_at(first_scene, scenes, changes, scene, inventory)
        situation = mix(mix(4 * sites[state >> 2, CELL] + (state & 3), held), progress[position])
        ahead = sites[state >> 2, CELL] + offsets[state & 3, AHEAD]
        if placements or first_scene[ahead] != EMPTY:
            situation = mix(situation, cell_at(first_scene, scenes, changes, scene, ahead))
        for change in range(begin, end + 1):
            key = situation
            if change < end:
                at = changes[change, 0]
                if at == inventory or (first_scene[at] == EMPTY and not placements):
                    continue
                key = mix(situation, mix(at, changes[change, 1]))
            row = probe(seen, key)
            if seen[row, 0] != key:
                seen[row, 0], novel[position] = key, True
                n_new += 1
    return novel, n_new
