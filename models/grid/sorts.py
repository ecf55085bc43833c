"""Sorts of cell, which rules can count and goals can name."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ...contracts.arrays import Bools
from ...contracts.cells import UNSEEN, Cell
from .census import mask_of

Sort: TypeAlias = tuple[tuple[int, int], ...]
"""Pairs of an attribute's index and its value."""


class Sorts:
    """The cells that share one attribute, all but their labels, or all. Each sort gets a number."""

    def __init__(self, labels: Sequence[int]) -> None:
        self._labels, self._numbers = labels, dict[Sort, int]()
        self.listed: list[Sort] = []
        self.cells: list[list[int]] = []
        """The ids of each."""
        self.masks: list[int] = []
        """The bits of a census that count each."""
        self.counting = False
        """Whether rules may count cells at all."""
        self.converted: set[Sort] = set()
        """The cells that some effect replaces all over the grid."""

    def add(self, number: int, cell: Cell) -> None:
        pairs = tuple(enumerate(cell))
        shape = tuple(pair for pair in pairs if pair[0] not in self._labels)
        for sort in dict.fromkeys((*((pair,) for pair in shape), shape, pairs)):
            if (index := self._numbers.setdefault(sort, len(self.listed))) == len(self.listed):
                self.listed.append(sort)
                self.cells.append([])
                self.masks.append(0)
            self.cells[index].append(number)
            self.masks[index] |= mask_of([number])

    def members(self, sorts: Sequence[int], n_ids: int) -> Bools:
        """`[sort, id]`."""
        members = np.zeros((len(sorts), n_ids), bool)
        for row, sort in zip(members, sorts, strict=True):
            row[self.cells[sort]] = True
        return members

    def distinct(self) -> list[int]:
        """Of sorts with the same cells, the one that says least. Those that say less come first."""
        firsts: dict[int, int] = {}
        for sort in sorted(range(len(self.listed)), key=self._detail):
            firsts.setdefault(self.masks[sort], sort)
        return list(firsts.values())

    def countable(self) -> list[int]:
        """The sorts that rules may count.

        A label seldom matters from afar, but often goes with what does: where a layout has a red
        door, some box holds a red key. So labels are counted only where an effect tells them apart.
        What the observation does not show is not counted either.
        """
        return [
            number
            for number in (self.distinct() if self.counting else ())
            if (sort := self.listed[number]) in self.converted
            or not any(attribute in self._labels or value <= UNSEEN for attribute, value in sort)
        ]

    def _detail(self, sort: int) -> tuple[int, int]:
        return len(self.listed[sort]), self.listed[sort][0][0]
