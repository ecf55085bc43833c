"""Numbers for the distinct cells that a model has met, however many attributes and values."""

from collections.abc import Sequence

import numpy as np

from ...contracts.arrays import Bools, Ints
from ...contracts.cells import UNSEEN, Attribute, Cell, CellPattern, Origin
from .sorts import Sorts

OUTSIDE, EMPTY, UNKNOWN = 0, 1, 2
"""The ids of what lies beyond the grid's edge, of an empty cell, and of one not seen."""
KIND = 0
NO_VALUE = 0
"""The rank of an attribute that a cell does not have, such as the colour of an empty one."""
_MULTIPLIER = 1_000_003


class CellTable:
    """Each cell gets an id as it comes up, and each value of an attribute a rank from 1."""

    def __init__(self, attributes: Sequence[Attribute], empty: Cell) -> None:
        self.attributes = attributes
        self.labels = [index for index, each in enumerate(attributes) if each.comparable]
        """The attributes that rules may compare."""
        self.sorts = Sorts(self.labels)
        self.cells: list[Cell] = [(-1,) * len(attributes)]
        self.ranks: list[tuple[int, ...]] = [(NO_VALUE,) * len(attributes)]
        self.shapes: list[int] = [OUTSIDE]
        """Equal for cells that differ only in their labels."""
        self.marks: list[frozenset[Origin]] = [frozenset()]
        """Where each object is known to have begun. Only a search's own copies have marks."""
        self.plain: list[int] = [OUTSIDE]
        """Each one's id without its marks."""
        self._marked: dict[tuple[int, frozenset[Origin]], int] = {}
        self._ids: dict[Cell, int] = {}
        self._ids_by_key: dict[int, int] = {}
        self._shapes: dict[Cell, int] = {}
        self._ranks: list[dict[int, int]] = [{} for _ in attributes]
        self._array = np.array(self.cells)
        self._fitting: dict[CellPattern, Bools] = {}
        self._radix = np.cumprod(np.full(len(attributes), _MULTIPLIER))
        self.id(empty)
        self.id((UNSEEN,) * len(attributes))

    def id(self, cell: Cell) -> int:
        if cell not in self._ids:
            self._ids[cell] = number = len(self.cells)
            self.cells.append(cell)
            ranks = [
                NO_VALUE
                if number <= UNKNOWN and index in self.labels
                else known.setdefault(value, len(known) + 1)
                for index, (known, value) in enumerate(zip(self._ranks, cell, strict=True))
            ]
            self.ranks.append(tuple(ranks))
            shape = tuple(value for index, value in enumerate(cell) if index not in self.labels)
            self.shapes.append(self._shapes.setdefault(shape, number))
            self.marks.append(frozenset())
            self.plain.append(number)
            if number != UNKNOWN:
                self.sorts.add(number, cell)
        return self._ids[cell]

    def marked(self, cell: int, marks: frozenset[Origin]) -> int:
        """The id of a copy that rules take for the plain `cell`, but that patterns tell from it."""
        if marks and (cell, marks) not in self._marked:
            self._marked[cell, marks] = len(self.cells)
            self.cells.append(self.cells[cell])
            self.ranks.append(self.ranks[cell])
            self.shapes.append(self.shapes[cell])
            self.marks.append(marks)
            self.plain.append(cell)
            self.sorts.add(self._marked[cell, marks], self.cells[cell])
        return self._marked[cell, marks] if marks else cell

    def ids(self, cells: Ints) -> Ints:
        """The ids of cells shaped `[n, attribute]`."""
        keys, known = (cells @ self._radix).tolist(), self._ids_by_key
        for key in sorted(set(keys).difference(known)):
            known[key] = self.id(tuple(cells[keys.index(key)].tolist()))
        return np.fromiter(map(known.__getitem__, keys), np.int64, len(keys))

    @property
    def array(self) -> Ints:
        """`[id, attribute]`: the cells."""
        if len(self._array) < len(self.cells):
            self._array = np.array(self.cells)
        return self._array

    def fitting(self, pattern: CellPattern) -> Bools:
        """`[id]`: whether each cell has the pattern's attributes, and is marked with its origin."""
        fitting = self._fitting.get(pattern)
        if fitting is None or len(fitting) < len(self.cells):
            self._fitting[pattern] = fitting = pattern.fits(self.array)
            fitting[[OUTSIDE, UNKNOWN]] = False
            if pattern.origin is not None:
                fitting &= [pattern.origin in marks for marks in self.marks]
        return fitting

    def subject(self, pattern: CellPattern) -> CellPattern:
        """The objects that a pattern is about, wherever they are and whatever state they are in."""
        lasting = tuple(pair for pair in pattern.attributes if pair[0] in (KIND, *self.labels))
        return CellPattern("anywhere", lasting, unless=pattern.unless, origin=pattern.origin)

    def kind(self, cell: int) -> int:
        return self.cells[cell][KIND]

    def relative_shape(self, cell: int, other: int) -> tuple[int, ...]:
        """A cell's shape, and whether each of its labels is the other's."""
        own, others = self.ranks[cell], self.ranks[other]
        return self.shapes[cell], *(NO_VALUE != own[n] == others[n] for n in self.labels)

    def word(self, attribute: int, rank: int) -> str:
        if rank == NO_VALUE:
            return "outside" if attribute == KIND else f"without {self.attributes[attribute].name}"
        return self.attributes[attribute].word(list(self._ranks[attribute])[rank - 1])
