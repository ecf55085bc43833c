"""Learning which cells and attributes matter: a decision tree chosen by Bayesian evidence.

A leaf with outcome counts n has the evidence

    w q(e) [all of n is e]  +  (1 − w) DirichletMultinomial(n | α q),

with q the outcomes' overall frequencies: it is either certain or a matter of chance. A test is kept
where it raises the log evidence by more than its cost, which grows with distance from the agent.
So a counterexample or two split a certain rule, while noise is left as noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ....contracts.arrays import Array, Floats, Ints
from .cells import ANSWER_ROWS, ANSWERS, Attribute
from .frame import LOAD, slot_offsets

_CERTAIN = 0.9
_CONCENTRATION = 2.0
_ATTRIBUTE_COSTS = {Attribute.KIND: 0.0, Attribute.STATE: 0.5, Attribute.COLOUR: 3.0}
_COLOUR_ATTRIBUTES = (Attribute.COLOUR, Attribute.SAME_COLOUR, Attribute.COLOUR_PAIR)
_DISTANCE_COST = 2.0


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


@cache
def questions_within(radius: int) -> dict[Question, float]:
    """Every question about a context, with its cost in nats."""
    offsets = slot_offsets(radius)
    distances = {LOAD: 0} | {slot: abs(a) + abs(b) for slot, (a, b) in offsets.items()}
    base = {slot: 1 + _DISTANCE_COST * max(far, 0.5) for slot, far in distances.items()}
    costs = {
        Question(attribute, slot, slot): base[slot] + cost
        for slot in base
        for attribute, cost in _ATTRIBUTE_COSTS.items()
    }
    near = [slot for slot in offsets if distances[slot] <= 2]
    for slot in offsets:
        costs[Question(Attribute.SAME_COLOUR, slot, LOAD)] = base[slot] + 1
    for slot in near:
        costs[Question(Attribute.COLOUR_PAIR, slot, LOAD)] = base[slot] + 5
        for other in near:
            if other < slot and np.abs(np.subtract(offsets[slot], offsets[other])).sum() == 1:
                costs[Question(Attribute.SAME_COLOUR, slot, other)] = base[slot] + 3
    return costs


def induce(samples: dict[tuple[bytes, int], int], costs: dict[Question, float]) -> Rule:
    """The rule for `samples`, which counts each (context, outcome)."""
    if not samples:
        return Rule()
    contexts, outcomes = zip(*samples, strict=True)
    if len(set(outcomes)) == 1:
        return Rule({outcomes[0]: sum(samples.values())})
    grower = _Grower(contexts, outcomes, list(samples.values()), costs)
    return grower.grow(np.arange(len(samples)), may_lose=True)[0]


class _Grower:
    def __init__(
        self,
        contexts: Sequence[bytes],
        outcomes: Sequence[int],
        weights: Sequence[int],
        costs: dict[Question, float],
    ) -> None:
        self._questions = list(costs)
        self._costs = np.array(list(costs.values()))
        rows = np.frombuffer(b"".join(contexts), np.uint8).reshape(len(contexts), -1)
        attributes, slots, others = np.array(self._questions).T
        self._answers = ANSWERS[attributes, rows[:, slots], rows[:, others]]
        # Colours are asked about only among objects of one kind, or they would stand in for kinds.
        self._about_colour = np.isin(attributes, _COLOUR_ATTRIBUTES)
        kinds = np.flatnonzero(attributes == Attribute.KIND)
        seconds = np.where(attributes == Attribute.COLOUR_PAIR, others, slots)
        self._kinds_of = kinds[np.stack([slots, seconds], axis=1).clip(max=len(kinds) - 1)]
        self._outcomes, self._labels = np.unique(outcomes, return_inverse=True)
        self._weights = np.array(weights, float)
        self._overall = np.bincount(self._labels, self._weights) / self._weights.sum()

    def grow(self, rows: Ints, may_lose: bool) -> tuple[Rule, float]:
        """The best rule for these samples, and its log evidence less its costs.

        A question that loses evidence is still tried if the one before it gained, since two
        together may gain.
        """
        counts = np.bincount(self._labels[rows], self._weights[rows], len(self._overall))
        seen = np.flatnonzero(counts)
        leaf = Rule(dict(zip(self._outcomes[seen].tolist(), map(int, counts[seen]), strict=True)))
        unsplit = float(_log_evidence(counts[seen], self._overall[seen]))
        if len(seen) == 1:
            return leaf, unsplit
        scores = self._scores(rows, seen)
        best = int(scores.argmax())
        gains = scores[best] > unsplit
        if not np.isfinite(scores[best]) or not (gains or may_lose):
            return leaf, unsplit
        split, total = Rule(leaf.counts, self._questions[best]), -self._costs[best]
        answers = self._answers[rows, best]
        for answer in np.unique(answers).tolist():
            split.branches[answer], evidence = self.grow(rows[answers == answer], gains)
            total += evidence
        return (split, total) if total > unsplit else (leaf, unsplit)

    def _scores(self, rows: Ints, seen: Ints) -> Floats:
        """For each question, the log evidence of the leaves it would make, less its cost."""
        answers = self._answers[rows]
        widths = answers.max(0).astype(int) + 1
        starts = np.cumsum(widths) - widths
        bins = (answers + starts) * len(seen) + np.searchsorted(seen, self._labels[rows])[:, None]
        weights = np.repeat(self._weights[rows], len(widths))
        counts = np.bincount(bins.ravel(), weights, widths.sum() * len(seen)).reshape(-1, len(seen))
        filled = counts.any(1)
        asked = np.repeat(np.arange(len(widths)), widths)[filled]
        evidence = np.bincount(asked, _log_evidence(counts[filled], self._overall[seen]))
        varies = np.bincount(asked) > 1
        premature = varies[self._kinds_of].any(axis=1) & self._about_colour
        return np.where(varies & ~premature, evidence - self._costs, -np.inf)


def _log_evidence(counts: Array, overall: Floats) -> Floats:
    """Of leaves with outcome counts `[..., outcome]`."""
    prior = _CONCENTRATION * overall
    chance = (gammaln(counts + prior) - gammaln(prior)).sum(-1)
    chance += gammaln(_CONCENTRATION) - gammaln(counts.sum(-1) + _CONCENTRATION)
    present = counts > 0
    certain = np.where(present.sum(-1) == 1, present @ np.log(overall), -np.inf)
    evidence: Floats = np.logaddexp(np.log(_CERTAIN) + certain, np.log1p(-_CERTAIN) + chance)
    return evidence
