"""The predictions for the contexts that a search has met, laid out for compiled loops."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Array, Floats, Ints
from ...contracts.hashing import new_table, probe, table_with_room, with_room
from .effects import Effect
from .frame import INVENTORY
from .predictions import Outcome, Prediction

_NAMES = ("action", "status", "ahead", "right", "turn", "first_write", "end_write", "distant")
_OUTCOME_FIELDS = np.dtype([(name, np.int32) for name in _NAMES])
CHANGED = {"ahead": 4, "inventory": 8}
"""Added to the status, in the arrays, of an outcome that changes that place."""


class OutcomeArrays(NamedTuple):
    context_index: Ints
    """A hash table from a context to its row."""
    first: Ints
    """`[row + 1]`: where each row's outcomes begin."""
    outcomes: Array
    """Records of `_OUTCOME_FIELDS`."""
    probability: Floats
    writes: Ints
    """`[write, 2]`: slot and cell."""


class _Packed(NamedTuple):
    records: Sequence[tuple[int, ...]]
    probabilities: list[float]
    n_writes: int


class OutcomeRows:
    """A row for each context. Rows share the writes of the predictions that they share."""

    def __init__(self, radius: int) -> None:
        self._radius, self._n_writes, self._packed = radius, 0, dict[int, _Packed]()
        self.predictions: list[list[Prediction]] = []
        """`[row][action]`."""
        self.most_outcomes = self.most_writes = 0
        """In any one row."""
        self.arrays = OutcomeArrays(
            new_table(),
            np.zeros(64, np.int64),
            np.zeros(512, _OUTCOME_FIELDS),
            np.zeros(512),
            np.zeros((64, 2), np.int32),
        )

    def extend(self, keys: list[int], rows: list[list[Prediction]]) -> None:
        """Add rows, each under its context's hash."""
        packed = [[self._packed.get(id(each)) or self._pack(each) for each in row] for row in rows]
        lengths = [sum([len(each.records) for each in row]) for row in packed]
        (index, first, listed, probability, writes), n = self.arrays, len(self.predictions)
        begin, ends = first[n], first[n] + np.cumsum(lengths)
        self.arrays = index, first, listed, probability, _ = OutcomeArrays(
            table_with_room(index, n + len(rows)),
            with_room(first, n + len(rows) + 1),
            with_room(listed, ends[-1]),
            with_room(probability, ends[-1]),
            writes,
        )
        for row, key in enumerate(keys, n):
            index[probe(index, key)] = key, row
        first[n + 1 : n + 1 + len(rows)] = ends
        every = [each for row in packed for each in row]
        listed[begin : ends[-1]] = [record for each in every for record in each.records]
        probability[begin : ends[-1]] = [share for each in every for share in each.probabilities]
        self.predictions += rows
        self.most_outcomes = max(self.most_outcomes, *lengths)
        self.most_writes = max(self.most_writes, *(sum(e.n_writes for e in row) for row in packed))

    def _pack(self, prediction: Prediction) -> _Packed:
        records, before = [], self._n_writes
        for each in prediction.outcomes:
            begin, self._n_writes = self._n_writes, self._n_writes + len(each.writes)
            self.arrays = self.arrays._replace(writes=with_room(self.arrays.writes, self._n_writes))
            self.arrays.writes[begin : self._n_writes] = np.reshape(each.writes, (-1, 2))
            status = each.status + self._changes(each)
            records.append((each.action, status, *each.motion, begin, self._n_writes, each.distant))
        shares = [each.probability for each in prediction.outcomes]
        return self._packed.setdefault(
            id(prediction), _Packed(records, shares, self._n_writes - before)
        )

    def _changes(self, outcome: Outcome) -> int:
        slots, ahead = dict(outcome.writes), Effect(*outcome.motion).facing(self._radius)
        return CHANGED["ahead"] * (ahead in slots) + CHANGED["inventory"] * (INVENTORY in slots)
