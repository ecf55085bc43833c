"""Replay in which a rare transition is drawn as often as a common one."""

import numpy as np

from ...contracts.arrays import Array, Ints
from ...models.control.replay import ReplayBuffer

_ROWS_A_CELL = 256
"""Enough to estimate a cell's outcomes. More would only crowd rare cells out of the buffer."""
_STALE_DIVISOR = 8
"""The groups are rebuilt once one row in this many may have been overwritten."""


class BalancedReplay:
    """Groups a buffer's rows by their `cell` column, and draws evenly from the groups.

    Skills spend nearly all their steps near the start. Drawn uniformly, the few steps at the edge
    of what is known would never teach them to go there.
    """

    def __init__(self, replay: ReplayBuffer, rng: np.random.Generator) -> None:
        self._replay, self._rng = replay, rng
        self._index()

    def add(self, batch: dict[str, Array]) -> None:
        """Store rows. One whose cell is full replaces a random row of that cell."""
        slots = self._rng.integers(_ROWS_A_CELL, size=len(batch["cell"])).tolist()
        fresh: list[int] = []
        replacing, replaced = [], []
        for row, cell in enumerate(batch["cell"].tolist()):
            group = self._group(cell)
            if len(group) < _ROWS_A_CELL:
                group.append(self._replay.added + len(fresh))
                fresh.append(row)
            else:
                replacing.append(row)
                replaced.append(group[slots[row]])
        self._replay.add({name: column[fresh] for name, column in batch.items()})
        for name, column in batch.items() if replaced else ():
            self._replay.write(name, np.array(replaced), column[replacing])
        # Once the ring turns, rows are overwritten by those of other cells.
        if self._replay.added > max(
            self._replay.capacity, self._indexed + len(self._replay) // _STALE_DIVISOR
        ):
            self._index()

    def draw(self, count: int) -> Ints:
        """Row numbers: a uniformly random cell, then a uniformly random row of it."""
        groups = [self._groups[each] for each in self._rng.integers(len(self._groups), size=count)]
        fractions = self._rng.random(count).tolist()
        return np.array(
            [rows[int(u * len(rows))] for rows, u in zip(groups, fractions, strict=True)]
        )

    def _group(self, cell: int) -> list[int]:
        if cell not in self._by_cell:
            self._groups.append(self._by_cell.setdefault(cell, []))
        return self._by_cell[cell]

    def _index(self) -> None:
        self._by_cell: dict[int, list[int]] = {}
        self._groups: list[list[int]] = []
        self._indexed, numbers = self._replay.added, self._replay.numbers()
        held = self._replay.read("cell", numbers).tolist() if len(numbers) else []
        for number, cell in zip(numbers.tolist(), held, strict=True):
            self._group(cell).append(number)
