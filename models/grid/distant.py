"""Effects at a distance. They name a kind of cell, where local effects name a place."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Ints
from ...contracts.cells import HEADINGS, Cell
from .cells import EMPTY, CellTable
from .effects import Effect, effect_between, reach_between
from .frame import INVENTORY, slot_offsets
from .percept import Percept
from .transitions import LocalTransition

_SAME_PLACE = 5
"""An action that has converted a cell this often at one offset may just have a long reach."""


class Reading(NamedTuple):
    """A step, taken apart."""

    after: Percept
    """What would have followed but for the distant effects."""
    conversions: tuple[tuple[Cell, Cell], ...] = ()
    destination: Cell = ()


class DistantEffects:
    """The conversions and destinations that steps past the radius have shown.

    A *conversion* turns every cell of one id into another, as a switch opens all red doors. A
    *destination* is a cell on which the agent lands however far away it is: the only one of its id,
    or the partner of the one that the agent entered. Once known, they are recognised nearby too.
    """

    def __init__(self, cells: CellTable, radius: int) -> None:
        self._cells, self._radius = cells, radius
        self._conversions: set[tuple[int, int]] = set()
        self._destinations: set[int] = set()
        self._offsets: dict[tuple[int, int, int], Counter[int]] = defaultdict(Counter)

    def effect(self, before: Percept, after: Percept) -> Effect:
        local, conversions, destination = self._read(before, after)
        effect = effect_between(before, local, self._cells)
        if conversions or destination:
            return effect._replace(conversions=conversions, destination=destination)
        return effect

    def reach(self, before: Percept, after: Percept) -> tuple[int, int]:
        """As `reach_between`, of what no distant effect accounts for."""
        return reach_between(before, self._read(before, after).after)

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
        if leaps and context[effect.landing(self._radius)] in self._destinations:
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

    def _read(self, before: Percept, after: Percept) -> Reading:
        if before.egocentric:
            return Reading(after)
        cells, destination = self._cells.cells, tuple[int, ...]()
        if (entered := self._entered(before, after)) is not None:
            destination = cells[np.frombuffer(before.scene, np.int32)[after.pose >> 2]]
            after = after._replace(pose=4 * entered + (after.pose & 3))
        if not (converted := self._converted(before, after)):
            return Reading(after, (), destination)
        old, new = (
            np.frombuffer(before.scene, np.int32),
            np.frombuffer(after.scene, np.int32).copy(),
        )
        np.copyto(new[:-1], old[:-1], where=np.isin(old[:-1], [cell for cell, _ in converted]))
        conversions = tuple(sorted((cells[cell], cells[result]) for cell, result in converted))
        return Reading(after._replace(scene=new.tobytes()), conversions, destination)

    def _entered(self, before: Percept, after: Percept) -> int | None:
        """If the step ended on a destination, the index from which the agent was carried there."""
        scene, here = np.frombuffer(before.scene, np.int32)[:-1], before.pose >> 2
        cell = int(scene[there := after.pose >> 2])
        if cell == EMPTY or there == here:
            return None
        if cell not in self._destinations and reach_between(before, after)[0] <= self._radius:
            return None
        alike = np.flatnonzero(scene == cell)
        steps = np.abs(self._relative(before, alike)).sum(axis=1)
        if len(alike) == 1:
            return here if steps[0] > 1 else None
        partner = alike != there
        if len(alike) > 2 or steps[partner][0] > 1:
            return None
        # From one of a pair, a step onto the other beside it is a plain move.
        return None if steps.sum() == 1 else int(alike[partner][0])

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
            if (known or distant) and pair not in found and (new[old == pair[0]] == pair[1]).all():
                found.append(pair)
        return found

    @staticmethod
    def _relative(percept: Percept, indices: Ints) -> Ints:
        """`[n, 2]`: how far ahead of the agent, and to its right, these cells lie."""
        width, heading = percept.frame.width, percept.pose & 3
        steps = np.subtract(np.divmod(indices, width), np.c_[[*divmod(percept.pose >> 2, width)]])
        return np.asarray(steps.T @ np.transpose([HEADINGS[heading], HEADINGS[(heading + 1) % 4]]))


def _within_touch(offset: Sequence[int], motion: Sequence[int], n_changed: int) -> bool:
    """Whether the agent left or entered the cell, or stood beside it and changed only it."""
    if not any(offset) or tuple(offset) == tuple(motion):
        return True
    return not any(motion) and n_changed == 1 and abs(offset[0]) + abs(offset[1]) == 1
