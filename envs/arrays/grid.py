"""The grid format that is fitted to an env's own arrays or pictures."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ...contracts.arrays import Ints, Observation, Tree
from ...contracts.cells import Cell, CellPattern, GridState
from ...contracts.errors import InvmdpError
from ...contracts.goal import Goal, Matching
from ...contracts.grid import Assumption, Grid, Mission, Reading
from ..spaces import Space
from .inventory import Inventory, Taken, Values
from .legend import Legend
from .looks import Looks
from .motion import UP, Motion
from .symbols import Symbols
from .tracks import ABSENT
from .trees import frozen
from .underfoot import Stand, Underfoot

Place = tuple[int, int]

_FEW_CELLS, _MOST_CHANGED = 8, 0.3
"""A step changes no more cells than this, or than this share. More make a new layout."""


class _Trace(NamedTuple):
    """What a reading keeps for the next."""

    symbols: Ints
    entries: Values
    stand: Stand
    held: Cell
    """As the agent's look tells it."""
    taken: Taken | None = None


class ArrayGrid(Grid):
    """Reads symbols as cells, and follows the agent through them. It goes on learning as it does.

    Args:
        position: The entries that give the agent's row and column, if it is not drawn.
    """

    goal_examples = "ROW,COLUMN or as a cell to stand on, named as in the rules"

    def __init__(
        self,
        space: Space,
        symbols: Symbols,
        legend: Legend,
        motion: Motion,
        inventory: Inventory,
        position: tuple[int, int] | None,
    ) -> None:
        self._space, self.symbols, self._legend, self._motion = space, symbols, legend, motion
        self._inventory, self._position = inventory, position
        self.attributes, self.empty = legend.attributes, legend.floor
        self.looks, self._underfoot = Looks(symbols, legend), Underfoot(self.empty)
        self._told_headings = dict(motion.headings)
        self._hiding: set[Cell] = set()
        """The cells in which the agent has vanished."""
        self._showing: set[Cell] = {self.empty}
        """Those in which it has been seen."""

    @classmethod
    def of(cls, space: Space) -> None:
        """A space alone does not tell this format: `fitting.py` finds it."""

    def serves(self, space: Space) -> bool:
        """Whether this space differs from the one that was fitted in no more than its size."""
        return self.symbols.cut.fits(space, self.symbols.shape)

    def read(self, observation: Observation) -> GridState:
        return self.follow(None, 0, observation).state

    def shows(self, reading: Reading, observation: Observation) -> bool:
        symbols, entries = self.symbols.read(observation)
        return entries == reading.trace.entries and np.array_equal(symbols, reading.trace.symbols)

    def knows(self, reading: Reading) -> bool:
        """Whether the agent's look in it is no guess."""
        return reading.trace.stand.look in (ABSENT, *self.looks.headings)

    def follow(self, before: Reading | None, action: int, observation: Observation) -> Reading:
        symbols, entries = self.symbols.read(observation)
        if before is not None and before.trace.symbols.shape == symbols.shape:
            changed = np.flatnonzero(before.trace.symbols != symbols).tolist()
            if len(changed) <= max(_FEW_CELLS, _MOST_CHANGED * symbols.size):
                places = [divmod(index, symbols.shape[1]) for index in changed]
                return self._next(before, action, symbols, entries, places)
        return self._first(symbols, entries)

    def _first(self, symbols: Ints, entries: Values) -> Reading:
        """An agent that is not drawn as any known look is the new symbol that is most like one."""
        unknown, headings = self._unknown(symbols), self.looks.headings
        if self._position:
            place, look, like = self._told_place(entries, symbols), ABSENT, ABSENT
        elif unknown:
            place = min(
                unknown,
                key=lambda at: (unknown[at] not in headings, self.looks.nearest(unknown[at])),
            )
            look, like = unknown[place], self.looks.nearest(unknown[place])[1]
        else:
            raise InvmdpError(
                "the observation does not show the agent; pass one from the course of an episode "
                "of the env that was learned on"
            )
        trace = _Trace(symbols, entries, Stand(look, None), self.looks.held(look) or self.empty)
        # If this is a guess, the other new symbols may yet turn out to be looks.
        cells = self._cells(symbols, unknown, place, lasting=look == like)
        heading = self._heading(entries, look, headings.get(like, UP))
        return self._reading(trace, cells, (*place, heading), None)

    def _next(
        self, before: Reading, action: int, symbols: Ints, entries: Values, changed: list[Place]
    ) -> Reading:
        last, was, unknown = before.trace, before.state.pose[:2], self._unknown(symbols)
        if last.stand.look != ABSENT:
            self.looks.headings.setdefault(last.stand.look, before.state.pose[2])
        place, look = self._locate(before, action, symbols, entries, unknown)
        cells = self._cells(symbols, unknown, place)
        traded = self._inventory.shown(entries) != self._inventory.shown(last.entries)
        if moved := place != was:
            stand, sure = Stand(look, _cell(before.state.cells, place), traded), True
            if last.stand.look != ABSENT:
                self.revision += self._underfoot.left(last.stand, shown := _cell(cells, was))
                sure = last.stand.entered is not None or shown == _cell(before.state.cells, was)
        else:
            stand, sure = Stand(look, last.stand.entered, last.stand.traded or traded), True
        if look != ABSENT:
            cells[place] = self._underfoot(stand)
        heading = self._motion.turned(before.state.pose[2], action)
        told = self._heading(entries, look, heading)
        # Over some things the agent may look the same, whichever way it faces.
        if (
            not (moved and stand.entered != self.empty and self._motion.entry is None)
            or told == before.state.pose[2]
        ):
            heading = told
        swaps = self._swaps(before, cells, {*changed, place}, place)
        gained = next((old for _, old, new in swaps if new == self.empty), None)
        if look != ABSENT:
            self.looks.headings.setdefault(look, heading)
            if stand.entered == self.empty or (not moved and _cell(cells, place) == self.empty):
                self._note_look(before, look, heading, gained)
        held = self.looks.held(look) or last.held
        unseen = len(swaps) == 1 and not traded and held == last.held
        taken = self._taken(last.taken, action, swaps[0], place) if unseen else last.taken
        trace = _Trace(symbols, entries, stand, held, taken)
        reading = self._reading(trace, cells, (*place, heading), gained)
        return (
            reading
            if sure and all(each.stands() for each in before.assumptions)
            else (reading._replace(sure=False))
        )

    def _reading(
        self, trace: _Trace, cells: Ints, pose: tuple[int, int, int], gained: Cell | None
    ) -> Reading:
        stand, inventory, carried, assumptions = trace.stand, self._inventory, None, []
        if stand.look != ABSENT:
            cells[pose[:2]] = underfoot = self._underfoot(stand)
            self.looks.seen_over(stand.look, pose[2], trace.held, underfoot)
            assumptions.append(Assumption(self._underfoot, (stand,), underfoot))
            if self.looks.held(stand.look) is None:
                assumptions.append(Assumption(self._holds, (stand.look, trace.held), True))
        if trace.taken:
            carries = inventory.carries(*trace.taken[:2])
            assumptions.append(Assumption(inventory.carries, trace.taken[:2], carries))
            carried = trace.taken.thing if carries else None
        held = inventory.cell(trace.held, inventory.shown(trace.entries), carried, gained)
        return Reading(GridState(cells, pose, held), trace, tuple(assumptions))

    def _holds(self, look: int, held: Cell) -> bool:
        return self.looks.held(look) in (None, held)

    def _unknown(self, symbols: Ints) -> dict[Place, int]:
        """The symbols that are no known cell: the agent's look, and any that are new."""
        flat, width = symbols.ravel(), symbols.shape[1]
        indices = np.flatnonzero(~self._legend.known[flat]).tolist()
        return {divmod(index, width): int(flat[index]) for index in indices}

    def _cells(
        self, symbols: Ints, unknown: dict[Place, int], place: Place, lasting: bool = True
    ) -> Ints:
        """What is not the agent is a cell, even if it was once taken for a look."""
        others = {s for at, s in unknown.items() if at != place or self._position}
        for symbol in sorted(others - {unknown.get(place)} if not self._position else others):
            self._legend.add(symbol)
            self._legend.known[symbol] = lasting
            self.looks.headings.pop(symbol, None)
        cells: Ints = self._legend.table[symbols]
        return cells

    def _locate(
        self,
        before: Reading,
        action: int,
        symbols: Ints,
        entries: Values,
        unknown: dict[Place, int],
    ) -> tuple[Place, int]:
        """The agent's place and look: a known look, or else a new symbol where it should be."""
        if self._position:
            return self._told_place(entries, symbols), ABSENT
        state, headings = before.state, self.looks.headings
        if len(unknown) == 1 and (only := next(iter(unknown.items())))[1] in headings:
            found = [only[0]]
        else:
            likely = [*self._motion.landings(state.pose, action), state.pose[:2]]
            found = [at for at in unknown if unknown[at] in headings]
            found.sort(key=lambda at: list(headings).index(unknown[at]))
            found += [at for at in likely if at in unknown]
            if not found and self._left_for_good(before, symbols):
                single = [at for at in unknown if (symbols == unknown[at]).sum() == 1]
                found = sorted(single, key=lambda at: self.looks.nearest(unknown[at]))
        if not found:
            return self._hidden_place(before, action, symbols), ABSENT
        if found[0] != state.pose[:2]:
            self._showing.add(_cell(state.cells, found[0]))
        return found[0], unknown[found[0]]

    def _left_for_good(self, before: Reading, symbols: Ints) -> bool:
        """Whether the agent's last cell shows what was under it, or what it showed before."""
        was = before.state.pose[:2]
        shown = _cell(self._legend.table, symbols[was])
        return shown in (_cell(before.state.cells, was), before.trace.stand.entered, self.empty)

    def _hidden_place(self, before: Reading, action: int, symbols: Ints) -> Place:
        """An agent that is not drawn has fallen into a cell, or something is drawn over it."""
        (rows, columns), was = symbols.shape, before.state.pose[:2]
        inside = [
            at
            for at in self._motion.landings(before.state.pose, action)
            if 0 <= at[0] < rows and 0 <= at[1] < columns
        ]
        cells = {at: _cell(self._legend.table, symbols[at]) for at in inside}
        if before.trace.stand.look == ABSENT:
            return next((at for at in inside[:1] if cells[at] in self._hiding), was)
        if not self._left_for_good(before, symbols):
            return was
        hiding = [at for at in inside if cells[at] in self._hiding]
        untried = [at for at in inside if cells[at] not in self._showing]
        if not hiding and len(untried) == 1:
            self._hiding.add(cells[untried[0]])
        return [*hiding, *untried, *inside, was][0]

    def _told_place(self, entries: Values, symbols: Ints) -> Place:
        row, column = (int(entries[n]) for n in self._position or ())
        if not (0 <= row < len(symbols) and 0 <= column < symbols.shape[1]):
            raise ValueError("the position is off the grid")
        return row, column

    def _heading(self, entries: Values, look: int, otherwise: int) -> int:
        if not self._told_headings:
            return UP
        if (entry := self._motion.entry) is None:
            return self.looks.headings.get(look, otherwise)
        return self._told_headings.setdefault(entries[entry], otherwise)

    def _swaps(
        self, before: Reading, cells: Ints, places: set[Place], agent: Place
    ) -> list[tuple[Place, Cell, Cell]]:
        """The cells that changed in touch of the agent, each with what it was and what it is."""
        near = (at for at in places if abs(at[0] - agent[0]) + abs(at[1] - agent[1]) <= 1)
        swaps = [(at, _cell(before.state.cells, at), _cell(cells, at)) for at in sorted(near)]
        swaps = [swap for swap in swaps if swap[1] != swap[2]]
        if not swaps:
            return swaps
        # What was pushed on has neither come nor gone.
        others = {
            _cell(before.state.cells, at) != _cell(cells, at)
            for at in places - {s[0] for s in swaps}
        }
        return [] if True in others and agent != before.state.pose[:2] else swaps

    def _note_look(self, before: Reading, look: int, heading: int, gained: Cell | None) -> None:
        last = before.trace
        if last.stand.entered != self.empty and self._underfoot(last.stand) == self.empty:
            gained = gained or last.stand.entered
        if last.stand.entered is None and last.stand.look != ABSENT and look == last.stand.look:
            gained = None
        self.revision += self.looks.seen_on_floor(look, heading, last.held, gained)

    def _taken(
        self, taken: Taken | None, action: int, swap: tuple[Place, Cell, Cell], agent: Place
    ) -> Taken | None:
        """After a step in which one cell changed, and no inventory was seen to."""
        place, old, new = swap
        if new == self.empty:
            fresh = Taken(old, -1 if place == agent else action, place)
            keeps = taken and self._inventory.carries(*taken[:2])
            return taken if keeps and not self._inventory.carries(*fresh[:2]) else fresh
        if taken is None or (old, new) != (self.empty, taken.thing):
            return taken
        if place != taken.place and action >= 0:
            self._inventory.brought_back(taken, action)
            self.revision += 1
        return None

    def write(self, state: GridState, mission: Mission) -> Observation:
        cells: Sequence[Sequence[Cell]] = [list(map(tuple, row)) for row in state.cells.tolist()]
        symbols = np.array([list(map(self._legend.symbol, row)) for row in cells])
        (row, column, heading), (held, entries) = state.pose, self._inventory.parts(state.inventory)
        if self._position:
            entries[self._position[0]], entries[self._position[1]] = row, column
        else:
            symbols[row, column] = self.looks.drawn(heading, held, cells[row][column])
        if (entry := self._motion.entry) is not None:
            told = (value for value, each in self._told_headings.items() if each == heading)
            entries[entry] = next(told, entries[entry])
        return self.symbols.cut.joined(
            np.array(self.symbols.patches)[symbols], entries, self._space
        )

    def describe(self, observation: Observation | None) -> str:
        (height, width, channels), pixels = self.symbols.shape, self.symbols.white
        if pixels:
            return f"a picture of the whole grid, in tiles of {height}×{width} pixels"
        return (
            f"the whole grid, as {'one code' if channels == 1 else f'{channels} channels'} a cell"
        )

    def goal(self, words: str) -> Goal | None:
        cell = self._legend.cell_called(words.strip().lower())
        return Matching((CellPattern("underfoot", tuple(enumerate(cell))),)) if cell else None

    def to_tree(self) -> Tree:
        return {
            "symbols": self.symbols.to_tree(),
            "legend": self._legend.to_tree(),
            "motion": self._motion._replace(headings=tuple(self._told_headings.items())),
            "inventory": self._inventory.to_tree(),
            "position": self._position,
            "looks": self.looks.to_tree(),
            "underfoot": self._underfoot.to_tree(),
            "entered": [sorted(self._hiding), sorted(self._showing)],
        }

    @classmethod
    def from_tree(cls, tree: Tree, space: Space) -> Self:
        symbols = Symbols.from_tree(tree["symbols"])
        legend = Legend.from_tree(tree["legend"], symbols)
        inventory = Inventory.from_tree(tree["inventory"], legend)
        motion = Motion(*frozen(tree["motion"]))
        grid = cls(space, symbols, legend, motion, inventory, frozen(tree["position"]))
        grid.looks = Looks.from_tree(tree["looks"], symbols, legend)
        legend.known[list(grid.looks.headings)] = False
        grid._underfoot = Underfoot.from_tree(tree["underfoot"], legend.floor)
        grid._hiding, grid._showing = map(set, frozen(tree["entered"]))
        return grid


def _cell(cells: Ints, at: Place | int) -> Cell:
    return tuple(cells[at].tolist())
