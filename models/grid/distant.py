"""Effects at a distance. They name a kind of cell, where local effects name a place."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from ...contracts.arrays import Ints
from ...contracts.cells import HEADINGS
from .cells import EMPTY, CellTable
from .effects import START, Effect, effect_between, reach_between
from .frame import INVENTORY, slot_offsets
from .percept import Percept
from .slides import stops_along
from .transitions import LocalTransition

_SAME_PLACE = 5
"""An action that has converted a cell at one offset on so many layouts may have a long reach."""
Pair: TypeAlias = tuple[int, int]
"""The id of some cells, and the id that they get."""


class DistantParts(NamedTuple):
    """Of one step."""

    converted: Sequence[Pair] = ()
    carried: tuple[int, int] | None = None
    """The index from which the agent was carried off, and the id of its destination."""


class DistantEffects:
    """The conversions and destinations that steps past the radius have shown.

    A *conversion* turns every cell of one id into another, as a switch opens all red doors. A
    *destination* is a cell on which the agent lands however far away it is: the only one of its id,
    or the partner of the one that the agent entered; or else the place where the episode began.
    Once known, they are recognised nearby too.
    """

    def __init__(self, cells: CellTable, radius: int) -> None:
        self._cells, self._radius = cells, radius
        self.slides = False
        """Whether a long straight move is a slide. That is settled before learning begins."""
        self._conversions: set[Pair] = set()
        self._destinations: set[int] = set()
        self._offsets: dict[tuple[int, int, int], dict[int, set[bytes]]] = defaultdict(dict)

    def __bool__(self) -> bool:
        return bool(self._conversions or self._destinations)

    def effect(self, before: Percept, after: Percept, expected: Iterable[Effect] = ()) -> Effect:
        """What a step did. Of a slide, that is its first move.

        Args:
            expected: A distant effect can pass for a local one, or for none, as when the door that
                a switch opens is open already. The first of these that fits is believed.
        """
        if stops := self.stops(before, after):
            return self.effect(before, stops[0])._replace(repeats=True)
        for each in expected:
            parts = self._as_expected(before, after, each)
            if parts is None or max(_reach(before, after, parts)) > self._radius:
                continue
            if self._effect(before, after, parts) == each:
                return each
        return self._effect(before, after, self._read(before, after))

    def reach(self, before: Percept, after: Percept) -> tuple[int, int]:
        """As `reach_between`, of what no distant effect accounts for."""
        moves = pairwise([before, *self.stops(before, after), after])
        moved, changed = zip(*(_reach(a, b, self._read(a, b)) for a, b in moves), strict=True)
        return max(moved), max(changed)

    def stops(self, before: Percept, after: Percept) -> list[Percept]:
        """The percepts within a slide. Any other step has none."""
        if not self.slides or self._carried(before, after, known_only=True):
            return []
        return stops_along(before, after)

    def notice(self, effect: Effect) -> bool:
        """Take note of an effect. Returns whether some distant part of it was not known."""
        if not effect.distant:
            return False
        self.slides |= effect.repeats
        known, number = len(self._conversions) + len(self._destinations), self._cells.id
        self._conversions.update((number(old), number(new)) for old, new in effect.conversions)
        self._cells.sorts.converted.update(tuple(enumerate(old)) for old, _ in effect.conversions)
        if effect.destination:
            self._destinations.add(number(effect.destination))
        return len(self._conversions) + len(self._destinations) > known

    def misread(self, step: LocalTransition) -> bool:
        """Whether a step was taken for a local one, before its distant effect was known."""
        effect, context = step.effect, step.context
        leaps = abs(effect.ahead) + abs(effect.right) > 1
        if leaps and self._destinations & {context[effect.landing(self._radius)], START}:
            return True
        written = effect.written(context, self._cells)
        offsets = {slot_offsets(self._radius)[slot]: slot for slot in written if slot != INVENTORY}
        return any(
            (context[slot], written[slot]) in self._conversions
            and (effect.conversions or not _within_touch(offset, effect[:2], len(offsets)))
            for offset, slot in offsets.items()
        )

    def steady_reach(self, before: Percept, action: int, after: Percept) -> int:
        """The distance of a conversion that this action has always made at one offset, or 0."""
        old = np.frombuffer(before.scene, np.int32)
        for cell, result in self._converted(before, after):
            offsets = self._offsets[action, cell, result]
            if len(offsets) > 1:
                continue
            places = self._relative(before, np.flatnonzero(old[:-1] == cell))
            for offset in (places @ (before.frame.n_cells, 1)).tolist():
                offsets.setdefault(offset, set()).add(before.memory.start_scene)
            if [len(layouts) for layouts in offsets.values()] == [_SAME_PLACE]:
                return int(np.abs(places).max())
        return 0

    def _effect(self, before: Percept, after: Percept, parts: DistantParts) -> Effect:
        effect = effect_between(before, _undone(before, after, parts), self._cells)
        cells = self._cells.cells
        if parts.converted:
            pairs = sorted((cells[old], cells[new]) for old, new in parts.converted)
            effect = effect._replace(conversions=tuple(pairs))
        return effect._replace(destination=cells[parts.carried[1]]) if parts.carried else effect

    def _read(self, before: Percept, after: Percept) -> DistantParts:
        if before.egocentric:
            return DistantParts()
        return DistantParts(self._converted(before, after), self._carried(before, after))

    def _as_expected(self, before: Percept, after: Percept, effect: Effect) -> DistantParts | None:
        """This effect's distant parts, if the step bears them out."""
        number, there = self._cells.id, after.pose >> 2
        converted = [(number(old), number(new)) for old, new in effect.conversions]
        if not effect.distant or not all(_all_become(before, after, *pair) for pair in converted):
            return None
        if not effect.destination:
            return DistantParts(converted)
        offsets = before.frame.offsets[before.pose & 3]
        entered = (before.pose >> 2) + offsets[effect.landing(self._radius)]
        if (cell := number(effect.destination)) == START:
            lands = there == before.memory.start_pose >> 2
        else:
            lands = there != entered and np.frombuffer(before.scene, np.int32)[there] == cell
        return DistantParts(converted, (int(entered), cell)) if lands else None

    def _carried(
        self, before: Percept, after: Percept, known_only: bool = False
    ) -> tuple[int, int] | None:
        """If the step ended on a destination: the index from which it was reached, and its id."""
        here, there = before.pose >> 2, after.pose >> 2
        scene, width = np.frombuffer(before.scene, np.int32)[:-1], before.frame.width
        if there - here in (0, 1, -1, width, -width) and scene[there] not in self._destinations:
            return None
        distant = not known_only and reach_between(before, after)[0] > self._radius
        cell = int(scene[there])
        if there != here and cell != EMPTY and (distant or cell in self._destinations):
            alike = np.flatnonzero(scene == cell)
            steps = np.abs(self._relative(before, alike)).sum(axis=1)
            # From one of a pair, a step onto the other beside it is a plain move.
            if steps.sum() <= 1:
                return None
            if len(alike) == 1:
                return here, cell
            if len(alike) == 2 and steps[partner := alike != there][0] <= 1:
                return int(alike[partner][0]), cell
        back = there == before.memory.start_pose >> 2 != here
        return (here, START) if back and (distant or START in self._destinations) else None

    def _converted(self, before: Percept, after: Percept) -> list[Pair]:
        """The ids of which every cell changed alike, one at least out of the agent's touch."""
        if before.scene == after.scene:
            return []
        old, new = (np.frombuffer(each.scene, np.int32)[:-1] for each in (before, after))
        if not self._conversions and reach_between(before, after)[1] <= self._radius:
            return []
        changed, found, touched = np.flatnonzero(old != new), set[Pair](), set[Pair]()
        motion, *offsets = self._relative(before, np.r_[after.pose >> 2, changed]).tolist()
        for at, offset in zip(changed.tolist(), offsets, strict=True):
            pair = int(old[at]), int(new[at])
            if pair in self._conversions or max(map(abs, offset)) > self._radius:
                (touched if _within_touch(offset, motion, len(changed)) else found).add(pair)
        found = {pair for pair in found if _all_become(before, after, *pair)}
        found |= {pair for pair in touched if found and _all_become(before, after, *pair)}
        return sorted(found)

    @staticmethod
    def _relative(percept: Percept, indices: Ints) -> Ints:
        """`[n, 2]`: how far ahead of the agent, and to its right, these cells lie."""
        width, heading = percept.frame.width, percept.pose & 3
        steps = np.subtract(np.divmod(indices, width), np.c_[[*divmod(percept.pose >> 2, width)]])
        return np.asarray(steps.T @ np.transpose([HEADINGS[heading], HEADINGS[(heading + 1) % 4]]))


def _undone(before: Percept, after: Percept, parts: DistantParts) -> Percept:
    """What would have followed but for the distant parts."""
    if parts.carried:
        after = after._replace(pose=4 * parts.carried[0] + (after.pose & 3))
    if not parts.converted:
        return after
    old, new = np.frombuffer(before.scene, np.int32), np.frombuffer(after.scene, np.int32).copy()
    np.copyto(new[:-1], old[:-1], where=np.isin(old[:-1], [cell for cell, _ in parts.converted]))
    return after._replace(scene=new.tobytes())


def _reach(before: Percept, after: Percept, parts: DistantParts) -> tuple[int, int]:
    return reach_between(before, _undone(before, after, parts))


def _all_become(before: Percept, after: Percept, cell: int, result: int) -> bool:
    """The agent may hide what becomes of the cell that it is on."""
    old, new = (np.frombuffer(each.scene, np.int32)[:-1] for each in (before, after))
    return np.flatnonzero((old == cell) & (new != result)).tolist() in ([], [after.pose >> 2])


def _within_touch(offset: Sequence[int], motion: Sequence[int], n_changed: int) -> bool:
    """Whether the agent left or entered the cell, or stood beside it and changed only it."""
    if not any(offset) or tuple(offset) == tuple(motion):
        return True
    return not any(motion) and n_changed == 1 and abs(offset[0]) + abs(offset[1]) == 1
