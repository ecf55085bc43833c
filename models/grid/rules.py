"""A rule: a decision tree over a context, with counts of outcomes at its nodes."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from .cells import KIND, NO_VALUE, CellTable
from .frame import CENSUS, Context

SEVERAL = 2
"""Rules count no further. Their answer is 1 more than the count, or 0 if that is not known."""


class Test(IntEnum):
    VALUE = 0
    """An attribute of one object."""
    EQUAL = 1
    """0 if two objects differ in it, or else the second's kind: a ball is not taken for a key."""
    PAIR = 2
    """Its values in two objects together."""
    EXTRA = 3
    """An entry after the context that is no object, such as the action."""
    COUNT = 4
    """Whether the grid has no cell of a sort, one or several. `attribute` numbers the sort."""

    def answer(self, first: Any, second: Any, second_kind: Any) -> Any:
        """From the attribute's ranks in two objects. They may be integers or arrays."""
        if self == Test.EQUAL:
            return ((first == second) & (first != NO_VALUE)) * second_kind
        if self == Test.PAIR:
            # Cantor's pairing stays the same as further values come up.
            return (first + second) * (first + second + 1) // 2 + second
        return first


class Question(NamedTuple):
    test: Test
    attribute: int
    slot: int
    other: int

    def answer(self, context: Context, cells: CellTable) -> int:
        if self.test is Test.EXTRA:
            return context[self.slot]
        if self.test is Test.COUNT:
            counted = context[CENSUS] & cells.sorts.masks[self.attribute]
            return 1 + min(counted.bit_count(), SEVERAL) if context[CENSUS] else 0
        return self.answer_for(context[self.slot], context[self.other], cells)

    def answer_for(self, cell: int, other: int, cells: CellTable) -> int:
        first, second = cells.ranks[cell], cells.ranks[other]
        if self.test is Test.VALUE:
            return first[self.attribute]
        answer: int = self.test.answer(first[self.attribute], second[self.attribute], second[KIND])
        return answer


def counting(sort: int) -> Question:
    return Question(Test.COUNT, sort, CENSUS, CENSUS)


@dataclass(eq=False)
class Rule:
    """A node: how often each outcome was seen here, and the question that tells them apart."""

    counts: dict[int, int] = field(default_factory=dict)
    question: Question | None = None
    branches: dict[int, "Rule"] = field(default_factory=dict)

    def leaf(self, context: Context, cells: CellTable) -> "Rule":
        """This context's leaf. It has no counts if the context gives an answer never seen."""
        rule = self
        while rule.question is not None:
            rule = rule.branches.get(rule.question.answer(context, cells)) or Rule()
        return rule

    def slots(self, decisive: bool = False) -> set[int]:
        """The slots that it asks about, or only those whose answer can make an outcome certain."""
        if self.question is None or (decisive and not self._has_deterministic_leaf()):
            return set()
        own = {self.question.slot, self.question.other} - {CENSUS}
        return own.union(*(branch.slots(decisive) for branch in self.branches.values()))

    def counted(self) -> set[int]:
        """The sorts of cell that it counts."""
        if self.question is None:
            return set()
        own = {self.question.attribute} if self.question.test is Test.COUNT else set()
        return own.union(*(branch.counted() for branch in self.branches.values()))

    def _has_deterministic_leaf(self) -> bool:
        if self.question is None:
            return len(self.counts) == 1
        return any(branch._has_deterministic_leaf() for branch in self.branches.values())

    def leaves(self) -> list["Rule"]:
        if self.question is None:
            return [self]
        return [leaf for branch in self.branches.values() for leaf in branch.leaves()]

    def usual_outcomes(self) -> set[int]:
        """The outcomes that have most of the counts in some leaf."""
        if self.question is None:
            total = sum(self.counts.values())
            return {outcome for outcome, count in self.counts.items() if 2 * count > total}
        return set().union(*(branch.usual_outcomes() for branch in self.branches.values()))

    def outline(self) -> object:
        """Equal for rules that differ only in their probabilities."""
        if self.question is None:
            return self.usual_outcomes()
        return self.question, {answer: rule.outline() for answer, rule in self.branches.items()}
