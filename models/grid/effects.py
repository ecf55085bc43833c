"""What a step changed, in the agent's frame and in terms that fit objects of any attributes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...contracts.cells import HEADINGS, Cell, CellPattern
from ...contracts.errors import InvmdpError
from .cells import EMPTY, KIND, UNKNOWN, CellTable
from .census import census_after, count_of
from .frame import CENSUS, INVENTORY, Context, slots_by_offset
from .percept import Percept

START = UNKNOWN
"""The id of the destination that is the place where the episode began, which nothing marks."""


class Write(NamedTuple):
    """`slot` takes the object that was in `source`."""

    slot: int
    source: int
    replaced: tuple[tuple[int, int], ...] = ()
    """Pairs of an attribute's index and its new value."""

    def of(self, old: int, cells: CellTable) -> int:
        """The cell written, given the one that was in `source`."""
        if not self.replaced:
            return old
        new = cells.id(tuple((dict(enumerate(cells.cells[old])) | dict(self.replaced)).values()))
        return cells.marked(new, cells.marks[old]) if cells.kind(new) == cells.kind(old) else new


class Effect(NamedTuple):
    """A motion, in cells and quarter turns to the right, and the slots that changed."""

    ahead: int = 0
    right: int = 0
    turn: int = 0
    writes: tuple[Write, ...] = ()
    conversions: tuple[tuple[Cell, Cell], ...] = ()
    """Every cell on the grid like the first of a pair becomes the second."""
    destination: Cell = ()
    """After its motion the agent is carried to another cell, which is like this."""
    repeats: bool = False
    """Whether the action is then taken again, within the same step, as on ice."""

    @property
    def distant(self) -> bool:
        return bool(self.conversions or self.destination or self.repeats)

    def landing(self, radius: int) -> int:
        """The slot in which the agent ends."""
        return slots_by_offset(radius)[self.ahead, self.right]

    def facing(self, radius: int) -> int | None:
        """The slot that the agent then faces, if it lies within the radius."""
        ahead, right = ((1, 0), (0, 1), (-1, 0), (0, -1))[self.turn]
        return slots_by_offset(radius).get((self.ahead + ahead, self.right + right))

    def touched(self, radius: int) -> list[int]:
        """The slots that it moves into or writes."""
        entered = [self.landing(radius)] if self.ahead or self.right else []
        return entered + [write.slot for write in self.writes]

    def written(self, context: Context, cells: CellTable) -> dict[int, int]:
        """The slots that it changes in this context, each with its new cell."""
        new = {write.slot: write.of(context[write.source], cells) for write in self.writes}
        return {slot: cell for slot, cell in new.items() if cell != context[slot]}

    def aftermath(self, context: Context, cells: CellTable, radius: int) -> "Aftermath":
        census, written = context[CENSUS], self.written(context, cells) if self.writes else {}
        converted = {cells.id(old): cells.id(new) for old, new in self.conversions}
        if written or converted:
            replaced = [(context[n], cell, 1) for n, cell in written.items() if n != INVENTORY]
            replaced += [(old, new, count_of(census, old)) for old, new in converted.items()]
            census = census_after(census, replaced)

        def cell_in(slot: int | None) -> int:
            if slot is None:
                return UNKNOWN
            return converted.get(context[slot], written.get(slot, context[slot]))

        held = written.get(INVENTORY, context[INVENTORY])
        if self.destination:
            return Aftermath(held, cells.id(self.destination), UNKNOWN, census)
        return Aftermath(held, cell_in(self.landing(radius)), cell_in(self.facing(radius)), census)

    def destroys(self, context: Context) -> bool:
        """Whether an object of this context becomes one of another kind, or none."""
        return any(
            context[write.source] != EMPTY and KIND in dict(write.replaced) for write in self.writes
        )

    def brings_about(
        self, patterns: Iterable[CellPattern], context: Context, cells: CellTable, radius: int
    ) -> bool:
        """Whether the context shows that one of the patterns holds after this effect."""
        written = self.written(context, cells) if self.writes else {}
        for pattern in patterns:
            if pattern.place in ("underfoot", "ahead"):
                slot = self.landing(radius) if pattern.place == "underfoot" else self.facing(radius)
                found = [] if slot is None else [written.get(slot, context[slot])]
                if self.destination:
                    found = [cells.id(self.destination)] * (pattern.place == "underfoot")
            else:
                held = pattern.place == "inventory"
                found = [cell for slot, cell in written.items() if held == (slot == INVENTORY)]
                found += [cells.id(new) for _, new in self.conversions if not held]
            if any(cells.fitting(pattern)[cell] for cell in found):
                return True
        return False


NOTHING = Effect()
NO_EFFECT = 0
"""Its index among a model's effects."""


class Aftermath(NamedTuple):
    """What a context shows of the state after an effect: three cell ids, and the census."""

    inventory: int
    underfoot: int
    ahead: int
    census: int


def effect_between(before: Percept, after: Percept, cells: CellTable) -> Effect:
    frame = before.frame
    row, column, heading = frame.place(before.pose)
    next_row, next_column, next_heading = frame.place(after.pose)
    ahead, right = (
        (next_row - row) * down + (next_column - column) * across
        for down, across in (HEADINGS[heading], HEADINGS[(heading + 1) % 4])
    )
    if (distance := max(abs(ahead), abs(right))) > frame.radius:
        raise InvmdpError(
            f"one step moved the agent {distance} cells, past the local model's radius of "
            f"{frame.radius}, and to no marked cell; raise the radius in `model_settings`, or, as "
            "for edges that wrap round, use `model=counts` on one `layout`"
        )
    writes: tuple[Write, ...] = ()
    if before.scene != after.scene:
        writes = writes_between(before.context(), frame.context(after.scene, before.pose), cells)
    return Effect(ahead, right, (next_heading - heading) % 4, writes)


def reach_between(before: Percept, after: Percept) -> tuple[int, int]:
    """How many cells the agent moved, and how far from it the farthest cell changed."""
    frame = before.frame
    (row, column, _), (next_row, next_column, _) = map(frame.place, (before.pose, after.pose))
    moved = max(abs(next_row - row), abs(next_column - column))
    if before.scene == after.scene:
        return moved, 0
    old, new = (frame.inside(np.frombuffer(each.scene, np.int32)) for each in (before, after))
    return moved, int(np.abs(np.argwhere(old != new) - (row, column)).max(initial=0))


def writes_between(old: Context, new: Context, cells: CellTable) -> tuple[Write, ...]:
    """From one context to another. An object that left one slot and entered another has moved."""
    changed = [slot for slot in range(len(old[:CENSUS])) if old[slot] != new[slot]]
    sources = {old[slot]: slot for slot in reversed(changed)}
    return tuple(
        Write(slot, sources[new[slot]])
        if new[slot] in sources
        else Write(slot, slot, _replaced(old[slot], new[slot], cells))
        for slot in changed
    )


def _replaced(old: int, new: int, cells: CellTable) -> tuple[tuple[int, int], ...]:
    """What stayed is left unsaid. Of an object that becomes another kind, only a label can stay."""
    was, now = cells.cells[old], cells.cells[new]
    lasting = cells.labels if EMPTY not in (old, new) else ()
    return tuple(
        (index, value)
        for index, value in enumerate(now)
        if was[index] != value or (was[KIND] != now[KIND] and index not in lasting)
    )
