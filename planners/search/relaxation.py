"""A lower bound on the steps until a pattern holds, drawn from the learned effects alone.

This is the delete relaxation: a cell holds at once everything that it could ever come to hold, and
so does the inventory. Only the pose is left to search over. Whatever can happen in the inferred
dynamics can happen here, so the bound is admissible, and where it is infinite no plan exists.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import TypeAlias

import numpy as np

from ...contracts.arrays import Floats, Ints
from ...contracts.cells import CellPattern
from ...models.grid.cells import OUTSIDE, UNKNOWN, CellTable
from ...models.grid.dynamics import SLOT_OF_PLACE
from ...models.grid.effects import Effect
from ...models.grid.frame import AHEAD, INVENTORY, Frame
from ...models.grid.model import LocalInverseModel
from ...models.grid.rules import Question, Rule
from ...models.inference.recursion.breadth_first import BreadthFirst

Options: TypeAlias = dict[int, set[int]]
"""For each slot, the cells that it may hold."""
_Motion: TypeAlias = tuple[int, int, int]
_ROUNDING = 1e-9


class DeleteRelaxation:
    """The relaxed world of all layouts that begin with these cells and this inventory.

    Args:
        min_probability: Rarer effects are left out.
        first_time: The pattern has not held before, so nothing follows from its holding.
    """

    def __init__(
        self,
        model: LocalInverseModel,
        cells: frozenset[int],
        inventory: int,
        pattern: CellPattern,
        min_probability: float,
        first_time: bool,
    ) -> None:
        self._model, self._pattern, self._first_time = model, pattern, first_time
        self._min_probability = min_probability * (1 - _ROUNDING)
        self._slots = [slot for slot in model.effect_slots if slot != INVENTORY]
        self._inventories = {inventory}
        self._futures = {cell: {cell} for cell in cells}
        """What a cell can come to hold, by what it holds at the start."""
        while self._widen():
            pass
        self._steps_from = cache(self._steps_from_cells)

    def distances(self, scene: Ints, frame: Frame) -> Floats:
        """For each pose, at least how many steps remain from a state that has not met the goal."""
        indices = frame.inside(np.arange(frame.n_cells)).ravel()
        poses = (4 * indices[:, None] + np.arange(4)).ravel()
        around = scene[indices[:, None, None] + frame.offsets[:, self._slots]]
        contexts, rows = _distinct_rows(around.reshape(len(poses), -1))
        motions, writes_goal = zip(*map(self._steps_from, contexts), strict=True)
        listed = sorted(set().union(*motions))
        # Each pose has one way in for each motion. One that is not open leads back to itself.
        earlier = np.arange(frame.n_poses, dtype=np.int32)[:, None].repeat(len(listed), axis=1)
        for column, motion in enumerate(listed):
            origins = poses[np.array([motion in each for each in motions])[rows]]
            earlier[origins + _pose_changes(frame, *motion)[origins & 3], column] = origins
        holding = poses[self._holding(contexts, rows, poses, frame)]
        last = [poses[np.array(writes_goal)[rows]], holding, earlier[holding].ravel()]
        search = BreadthFirst(np.arange(frame.n_poses + 1) * len(listed), earlier.ravel())
        search.search(np.concatenate(last))
        return search.distances() + 1

    def _holding(
        self, contexts: list[tuple[int, ...]], rows: Ints, poses: Ints, frame: Frame
    ) -> Ints | slice:
        """Which of the poses may meet a pattern about the cell underfoot or ahead."""
        pattern = self._pattern
        if pattern.place not in ("underfoot", "ahead"):
            return slice(0)
        fitting, column = (
            self._model.cells.fitting(pattern),
            self._slots.index(SLOT_OF_PLACE[pattern.place]),
        )
        hopeful = {cell for cell, future in self._futures.items() if fitting[list(future)].any()}
        holding = np.array([context[column] in hopeful for context in contexts])[rows]
        if pattern.position is not None:
            holding &= poses >> 2 == frame.index(*pattern.position)
        return np.flatnonzero(holding)

    def _steps_from_cells(self, context: tuple[int, ...]) -> tuple[set[_Motion], bool]:
        """The motions possible where these cells began, and whether the goal may be written."""
        options = {
            slot: self._futures[cell] for slot, cell in zip(self._slots, context, strict=True)
        }
        possible = list(self._possible(options | {INVENTORY: self._inventories}))
        return {effect[:3] for effect, _ in possible}, any(
            self._is_goal(write.slot, write.of(old, self._model.cells))
            for effect, narrowed in possible
            for write in effect.writes
            for old in narrowed[write.source]
        )

    def _widen(self) -> bool:
        """Apply every effect once more, wherever it could apply. Returns whether anything grew."""
        sets = [self._inventories, *self._futures.values()]
        before = sum(map(len, sets))
        anything: set[int] = set().union(*self._futures.values())
        options = dict.fromkeys(self._slots, anything) | {INVENTORY: set(self._inventories)}
        for effect, narrowed in self._possible(options):
            for write in effect.writes:
                written = {write.of(old, self._model.cells) for old in narrowed[write.source]}
                if self._first_time:
                    written = {new for new in written if not self._is_goal(write.slot, new)}
                for target in sets[:1] if write.slot == INVENTORY else sets[1:]:
                    if not target.isdisjoint(narrowed[write.slot]):
                        target |= written
        return sum(map(len, sets)) > before

    def _is_goal(self, slot: int, cell: int) -> bool:
        pattern, place = self._pattern, "inventory" if slot == INVENTORY else "anywhere"
        return pattern.place == place and bool(self._model.cells.fitting(pattern)[cell])

    def _possible(self, options: Options) -> Iterator[tuple[Effect, Options]]:
        """Each effect that some context among `options` allows, with the options that allow it."""
        model = self._model
        for rule in model.rules:
            for leaf, narrowed in _leaves(rule, options, model.cells):
                enough = self._min_probability * sum(leaf.counts.values())
                for index, count in leaf.counts.items():
                    effect = model.effects[index]
                    inside = {
                        slot: narrowed[slot] - {OUTSIDE, UNKNOWN}
                        for slot in effect.touched(model.radius)
                    }
                    if count >= enough and all(inside.values()):
                        yield effect, narrowed | inside


def _distinct_rows(cells: Ints) -> tuple[list[tuple[int, ...]], Ints]:
    whole = np.ascontiguousarray(cells).view(f"V{cells.shape[1] * cells.itemsize}").ravel()
    _, first, rows = np.unique(whole, return_index=True, return_inverse=True)
    return list(map(tuple, cells[first].tolist())), rows


def _pose_changes(frame: Frame, ahead: int, right: int, turn: int) -> Ints:
    """What a motion adds to a pose of each heading."""
    headings, strides = np.arange(4), frame.offsets[:, AHEAD]
    return 4 * (ahead * strides + right * strides[[1, 2, 3, 0]]) + (headings + turn) % 4 - headings


def _leaves(rule: Rule, options: Options, cells: CellTable) -> Iterator[tuple[Rule, Options]]:
    if rule.question is None:
        yield rule, options
        return
    for answer, narrowed in _answers(rule.question, options, cells).items():
        if answer in rule.branches:
            yield from _leaves(rule.branches[answer], options | narrowed, cells)


def _answers(question: Question, options: Options, cells: CellTable) -> dict[int, Options]:
    """The answers that the options can give, each with the options that give it."""
    slot, other = question.slot, question.other
    found: dict[int, Options] = defaultdict(lambda: defaultdict(set))
    for first in options[slot]:
        for second in (first,) if slot == other else options[other]:
            narrowed = found[question.answer_for(first, second, cells)]
            narrowed[slot].add(first)
            narrowed[other].add(second)
    return found
