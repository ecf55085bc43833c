"""Effects at a distance. They name a kind of cell, where local effects name a place."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Ints
from ...contracts.cells import HEADINGS
from .cells import EMPTY, CellTable
from .effects import START, Effect, effect_between, reach_between
from .frame import INVENTORY, slot_offsets
from .percept import Percept
from .transitions import LocalTransition

_SAME_PLACE = 5
"""An action that has converted a cell this often at one offset may just have a long reach."""


class Reading(NamedTuple):
    """The distant parts of one step."""

    converted: Sequence[tuple[int, int]] = ()
    """Pairs of ids."""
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
        self._conversions: set[tuple[int, int]] = set()
        self._destinations: set[int] = set()
        self._offsets: dict[tuple[int, int, int], Counter[int]] = defaultdict(Counter)

    def __bool__(self) -> bool:
        return bool(self._conversions or self._destinations)

    def effect(self, before: Percept, after: Percept, expected: Iterable[Effect] = ()) -> Effect:
        """What a step did.

        Args:
            expected: A distant effect can pass for a local one, or for none, as when the door that
                a switch opens is open already. The first of these that fits is believed.
        """
        for each in expected:
            reading = self._as_expected(before, after, each)
            if reading and self._effect(before, after, reading) == each:
                return each
        return self._effect(before, after, self._read(before, after))

    def reach(self, before: Percept, after: Percept) -> tuple[int, int]:
        """As `reach_between`, of what no distant effect accounts for."""
        return reach_between(before, _undone(before, after, self._read(before, after)))

    def notice(self, effect: Effect) -> bool:
        """Take note of an effect. Returns whether some distant part of it was not known."""
        if not effect.distant:
            return False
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
            and not _within_touch(offset, effect[:2], len(offsets))
            for offset, slot in offsets.items()
        )

    def steady_reach(self, before: Percept, action: int, after: Percept) -> int:
        """The distance of a conversion that this action has always made at one offset, or 0."""
        old = np.frombuffer(before.scene, np.int32)
        for cell, result in self._converted(before, after):
            offsets = self._offsets[action, cell, result]
            places = self._relative(before, np.flatnonzero(old[:-1] == cell))
            offsets.update((places @ (before.frame.n_cells, 1)).tolist())
            if len(offsets) == 1 and offsets.total() >= _SAME_PLACE:
                return int(np.abs(places).max())
        return 0

    def _effect(self, before: Percept, after: Percept, reading: Reading) -> Effect:
        effect, cells = (
            effect_between(before, _undone(before, after, reading), self._cells),
            self._cells.cells,
        )
        if reading.converted:
            pairs = sorted((cells[old], cells[new]) for old, new in reading.converted)
            effect = effect._replace(conversions=tuple(pairs))
        return effect._replace(destination=cells[reading.carried[1]]) if reading.carried else effect

    def _read(self, before: Percept, after: Percept) -> Reading:
        if before.egocentric:
            return Reading()
        return Reading(self._converted(before, after), self._carried(before, after))

    def _as_expected(self, before: Percept, after: Percept, effect: Effect) -> Reading | None:
        """The reading with this effect's distant parts, if the step bears them out."""
        number, there = self._cells.id, after.pose >> 2
        converted = [(number(old), number(new)) for old, new in effect.conversions]
        if not effect.distant or not all(_all_become(before, after, *pair) for pair in converted):
            return None
        if not effect.destination:
            return Reading(converted) if self.reach(before, after)[0] <= self._radius else None
        entered = (before.pose >> 2) + before.frame.offsets[
            before.pose & 3, effect.landing(self._radius)
        ]
        if (cell := number(effect.destination)) == START:
            lands = there == before.memory.start_pose >> 2
        else:
            lands = there != entered and np.frombuffer(before.scene, np.int32)[there] == cell
        return Reading(converted, (int(entered), cell)) if lands else None

    def _carried(self, before: Percept, after: Percept) -> tuple[int, int] | None:
        """If the step ended on a destination: the index from which it was reached, and its id."""
        here, there = before.pose >> 2, after.pose >> 2
        scene, width = np.frombuffer(before.scene, np.int32)[:-1], before.frame.width
        if there - here in (0, 1, -1, width, -width) and scene[there] not in self._destinations:
            return None
        distant, cell = reach_between(before, after)[0] > self._radius, int(scene[there])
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

    def _converted(self, before: Percept, after: Percept) -> list[tuple[int, int]]:
        """The ids of which every cell changed alike, one at least out of the agent's touch."""
        if before.scene == after.scene:
            return []
        old, new = (np.frombuffer(each.scene, np.int32)[:-1] for each in (before, after))
        changed, found = np.flatnonzero(old != new), []
        if not self._conversions and reach_between(before, after)[1] <= self._radius:
            return []
        motion, *offsets = self._relative(before, np.r_[after.pose >> 2, changed]).tolist()
        for at, offset in zip(changed.tolist(), offsets, strict=True):
            pair = int(old[at]), int(new[at])
            known = pair in self._conversions and not _within_touch(offset, motion, len(changed))
            distant = max(map(abs, offset)) > self._radius
            if (known or distant) and pair not in found and _all_become(before, after, *pair):
                found.append(pair)
        return found

    @staticmethod
    def _relative(percept: Percept, indices: Ints) -> Ints:
        """`[n, 2]`: how far ahead of the agent, and to its right, these cells lie."""
        width, heading = percept.frame.width, percept.pose & 3
        steps = np.subtract(np.divmod(indices, width), np.c_[[*divmod(percept.pose >> 2, width)]])
        return np.asarray(steps.T @ np.transpose([HEADINGS[heading], HEADINGS[(heading + 1) % 4]]))


def _undone(before: Percept, after: Percept, reading: Reading) -> Percept:
    """What would have followed but for the distant parts."""
    if reading.carried:
        after = after._replace(pose=4 * reading.carried[0] + (after.pose & 3))
    if not reading.converted:
        return after
    old, new = np.frombuffer(before.scene, np.int32), np.frombuffer(after.scene, np.int32).copy()
    np.copyto(new[:-1], old[:-1], where=np.isin(old[:-1], [cell for cell, _ in reading.converted]))
    return after._replace(scene=new.tobytes())


def _all_become(before: Percept, after: Percept, cell: int, result: int) -> bool:
    """The agent may hide what becomes of the cell that it is on."""
    old, new = (np.frombuffer(each.scene, np.int32)[:-1] for each in (before, after))
    return np.flatnonzero((old == cell) & (new != result)).tolist() in ([], [after.pose >> 2])


def _within_touch(offset: Sequence[int], motion: Sequence[int], n_changed: int) -> bool:
    """Whether the agent left or entered the cell, or stood beside it and changed only it."""
    if not any(offset) or tuple(offset) == tuple(motion):
        return True
    return not any(motion) and n_changed == 1 and abs(offset[0]) + abs(offset[1]) == 1
