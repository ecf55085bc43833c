"""A rule: a decision tree over a context, with counts of outcomes at its leaves."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .cells import ANSWER_ROWS, Attribute


class Question(NamedTuple):
    """An attribute of the object in `slot`, or of it and the one in `other`."""

    attribute: Attribute
    slot: int
    other: int

    def answer(self, context: bytes) -> int:
        return ANSWER_ROWS[self.attribute][context[self.slot]][context[self.other]]


@dataclass
class Rule:
    """A node: how often each outcome was seen here, and the question that tells them apart."""

    counts: dict[int, int] = field(default_factory=dict)
    question: Question | None = None
    branches: dict[int, "Rule"] = field(default_factory=dict)

    def outcomes(self, context: bytes) -> dict[int, int]:
        """The counts in this context's leaf: none, if it gives an answer that was never seen."""
        if self.question is None:
            return self.counts
        branch = self.branches.get(self.question.answer(context))
        return branch.outcomes(context) if branch else {}

    def slots(self) -> set[int]:
        """The slots that it asks about."""
        own = {self.question.slot, self.question.other} if self.question else set()
        return own.union(*(branch.slots() for branch in self.branches.values()))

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
