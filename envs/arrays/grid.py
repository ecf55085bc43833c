"""The grid format that is fitted to an env's own arrays or pictures."""

from typing import Self

import numpy as np

from ...contracts.arrays import Observation, Tree
from ...contracts.cells import CellPattern, GridState
from ...contracts.goal import Goal, Matching
from ...contracts.grid import Grid, Mission, Reading
from ..spaces import Space
from .following import Follower
from .legend import Legend
from .locating import Sight
from .symbols import Symbols


class ArrayGrid(Grid):
    """Cuts a frame into symbols, and follows the agent through them. It learns on as it does."""

    goal_examples = "ROW,COLUMN or as a cell to stand on, named as in the rules"

    def __init__(self, space: Space, follower: Follower) -> None:
        self._space, self._follower, self._legend = space, follower, follower.legend
        self._symbols = self._legend.symbols
        self.attributes, self.empty = self._legend.attributes, self._legend.floor

    @classmethod
    def of(cls, space: Space) -> None:
        """A space alone does not tell this format: `find_format` fits it."""

    def serves(self, space: Space) -> bool:
        """Whether this space differs from the one that was fitted in no more than its size."""
        return self._symbols.cut.fits(space, self._symbols.shape)

    def read(self, observation: Observation) -> GridState:
        return self.follow(None, 0, observation).state

    def follow(self, before: Reading | None, action: int, observation: Observation) -> Reading:
        reading = self._follower(before, action, Sight(*self._symbols.read(observation)))
        self.revision = self._follower.revision
        return reading

    def shows(self, reading: Reading, observation: Observation) -> bool:
        (symbols, entries), sight = self._symbols.read(observation), reading.trace.sight
        return entries == sight.entries and np.array_equal(symbols, sight.symbols)

    def write(self, state: GridState, mission: Mission) -> Observation:
        follower, (row, column, heading) = self._follower, state.pose
        cells = [list(map(tuple, line)) for line in state.cells.tolist()]
        symbols = np.array([list(map(self._legend.symbol, line)) for line in cells])
        held, entries = follower.inventory.parts(state.inventory)
        if position := follower.locate.position:
            entries[position[0]], entries[position[1]] = row, column
        else:
            symbols[row, column] = follower.looks.drawn(heading, held, cells[row][column])
        if (entry := follower.motion.entry) is not None:
            told = (value for value, each in follower.told_headings.items() if each == heading)
            entries[entry] = next(told, entries[entry])
        patches = np.array(self._symbols.patches)[symbols]
        return self._symbols.cut.joined(patches, entries, self._space)

    def describe(self, observation: Observation | None) -> str:
        height, width, channels = self._symbols.shape
        if self._symbols.white:
            return f"a picture of the whole grid, in tiles of {height}×{width} pixels"
        return f"the whole grid, as {f'{channels} channels' if channels > 1 else 'one code'} a cell"

    def goal(self, words: str) -> Goal | None:
        cell = self._legend.cell_called(words.strip().lower())
        return Matching((CellPattern("underfoot", tuple(enumerate(cell))),)) if cell else None

    def to_tree(self) -> Tree:
        return {
            "symbols": self._symbols.to_tree(),
            "legend": self._legend.to_tree(),
            "follower": self._follower.to_tree(),
        }

    @classmethod
    def from_tree(cls, tree: Tree, space: Space) -> Self:
        legend = Legend.from_tree(tree["legend"], Symbols.from_tree(tree["symbols"]))
        return cls(space, Follower.from_tree(tree["follower"], legend))
