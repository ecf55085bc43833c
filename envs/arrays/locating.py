"""Where in a frame the agent is, whether its look is known, new or not drawn at all."""

from typing import NamedTuple, TypeAlias

import numpy as np

from ...contracts.arrays import Ints
from ...contracts.cells import Cell, GridState
from ...contracts.errors import InvmdpError
from .inventory import Values
from .legend import Legend
from .looks import Looks
from .motion import Motion, Place
from .tracks import ABSENT
from .underfoot import Stand

Strangers: TypeAlias = dict[Place, int]
"""The symbols in a frame that are no known cell: the agent's look, and any that are new."""


class Sight(NamedTuple):
    symbols: Ints
    entries: Values


class Locator:
    """Gives the agent's place and its look, which is `ABSENT` if it is not drawn.

    Args:
        position: The entries that give its row and column, if it is never drawn.
    """

    def __init__(
        self, legend: Legend, looks: Looks, motion: Motion, position: tuple[int, int] | None
    ) -> None:
        self._legend, self._looks, self._motion, self.position = legend, looks, motion, position
        self.hiding: set[Cell] = set()
        """The cells in which the agent has vanished."""
        self.showing: set[Cell] = {legend.floor}
        """Those in which it has been seen."""

    def strangers(self, symbols: Ints) -> Strangers:
        flat, width = symbols.ravel(), symbols.shape[1]
        indices = np.flatnonzero(~self._legend.known[flat]).tolist()
        return {divmod(index, width): int(flat[index]) for index in indices}

    def surely(self, sight: Sight) -> Place | None:
        """Its place, if that takes no guess."""
        if self.position:
            return self._told(sight, self.position)[0]
        return next((at for at, _ in self._known(self.strangers(sight.symbols))), None)

    def first(self, sight: Sight, strangers: Strangers) -> tuple[Place, int]:
        """In a frame by itself: a known look, or else the new symbol that is most like one."""
        if self.position:
            return self._told(sight, self.position)
        if found := self._known(strangers) or self._likest(strangers):
            return found[0]
        raise InvmdpError(
            "the observation does not show the agent; pass one from the course of an episode of "
            "the env that was learned on"
        )

    def next(
        self, before: GridState, stand: Stand, action: int, sight: Sight, strangers: Strangers
    ) -> tuple[Place, int]:
        """After a step: a known look, or else a new symbol where the action leads, or anywhere."""
        if self.position:
            return self._told(sight, self.position)
        was = before.pose[:2]
        if not (found := self._known(strangers)):
            landings = self._motion.landings(before.pose, action)
            found = [(at, strangers[at]) for at in (*landings, was) if at in strangers]
            behind = cell_at(self._legend.table, sight.symbols[was])
            gone = behind in (cell_at(before.cells, was), stand.entered, self._legend.floor)
            if not (found := found or self._likest(strangers) * gone):
                unseen = stand.look == ABSENT
                return self._hidden(was, landings * gone, sight.symbols, unseen), ABSENT
        if found[0][0] != was:
            self.showing.add(cell_at(before.cells, found[0][0]))
        return found[0]

    def _known(self, strangers: Strangers) -> list[tuple[Place, int]]:
        """The longest known comes first: another was taken for a look by mistake."""
        found = [each for each in strangers.items() if each[1] in self._looks.headings]
        if len(found) > 1:
            found.sort(key=lambda each: list(self._looks.headings).index(each[1]))
        return found

    def _likest(self, strangers: Strangers) -> list[tuple[Place, int]]:
        symbols = list(strangers.values())
        single = [each for each in strangers.items() if symbols.count(each[1]) == 1]
        return sorted(single, key=lambda each: self._looks.nearest(each[1]))

    def _hidden(self, was: Place, landings: list[Place], symbols: Ints, unseen: bool) -> Place:
        """It has gone into a cell that is drawn over it. If it was `unseen`, it may have stayed."""
        rows, columns = symbols.shape
        inside = [at for at in landings if 0 <= at[0] < rows and 0 <= at[1] < columns]
        cells = {at: cell_at(self._legend.table, symbols[at]) for at in inside}
        hiding = [at for at in inside if cells[at] in self.hiding]
        if unseen:
            return hiding[0] if hiding and hiding[0] == landings[0] else was
        untried = [at for at in inside if cells[at] not in self.showing]
        if not hiding and len(untried) == 1:
            self.hiding.add(cells[untried[0]])
        return [*hiding, *untried, *inside, was][0]

    def _told(self, sight: Sight, position: tuple[int, int]) -> tuple[Place, int]:
        row, column = (int(sight.entries[n]) for n in position)
        if not (0 <= row < len(sight.symbols) and 0 <= column < sight.symbols.shape[1]):
            raise ValueError("the position is off the grid")
        return (row, column), ABSENT


def cell_at(cells: Ints, at: Place | int) -> Cell:
    return tuple(cells[at].tolist())
