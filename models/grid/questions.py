"""The questions that a rule may ask, and their costs in nats: the prior over rules."""

from itertools import combinations

from .cells import KIND, CellTable
from .frame import INVENTORY, slot_offsets
from .rules import Question, Test, counting

_ANY_QUESTION = 1.0
_PER_CELL_AWAY = 2.0
"""Near cells are likelier causes. The inventory and the cell underfoot count as half a cell."""
_FURTHER_ATTRIBUTE, _LABEL = 0.5, 3.0
"""Beyond asking for the kind. A label seldom matters by itself."""
_EQUAL_TO_INVENTORY, _EQUAL_TO_NEIGHBOUR, _PAIR = 1.0, 3.0, 5.0
_COUNT = 6.0
"""Counting cells all over the grid costs more than asking about one within two steps."""
_PAIR_REACH = 2
"""Only cells this near are compared with neighbours, or paired, since pairs are so many."""


def questions_within(radius: int, cells: CellTable) -> dict[Question, float]:
    offsets = slot_offsets(radius)
    distances = {INVENTORY: 0} | {slot: abs(a) + abs(b) for slot, (a, b) in offsets.items()}
    base = {slot: _ANY_QUESTION + _PER_CELL_AWAY * max(far, 0.5) for slot, far in distances.items()}
    further = [_LABEL if each.comparable else _FURTHER_ATTRIBUTE for each in cells.attributes]
    further[KIND] = 0
    costs = {
        Question(Test.VALUE, attribute, slot, slot): base[slot] + cost
        for slot in base
        for attribute, cost in enumerate(further)
    }
    near = [slot for slot in offsets if distances[slot] <= _PAIR_REACH]
    for label in cells.labels:
        for slot in offsets:
            costs[Question(Test.EQUAL, label, slot, INVENTORY)] = base[slot] + _EQUAL_TO_INVENTORY
        for slot in near:
            costs[Question(Test.PAIR, label, slot, INVENTORY)] = base[slot] + _PAIR
        for other, slot in combinations(near, 2):
            if sum(abs(a - b) for a, b in zip(offsets[slot], offsets[other], strict=True)) == 1:
                costs[Question(Test.EQUAL, label, slot, other)] = base[slot] + _EQUAL_TO_NEIGHBOUR
    return costs


def counting_questions(cells: CellTable) -> dict[Question, float]:
    """One for each sort of cell that has come up."""
    return {counting(sort): _COUNT for sort in cells.sorts.countable()}
