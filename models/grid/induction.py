"""Learning which cells and attributes matter: a decision tree chosen by Bayesian evidence.

A leaf with outcome counts n has the evidence

    w q(e) [all of n is e]  +  (1 − w) DirichletMultinomial(n | α q),

with q the outcomes' overall frequencies: it is either certain or a matter of chance. A test is kept
where it raises the log evidence by more than its cost, which grows with distance from the agent.
So a counterexample or two split a certain rule, while noise is left as noise.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import gammaln

from ...contracts.arrays import Array, Floats, Ints
from .cells import ANSWERS, Attribute
from .frame import LOAD, slot_offsets
from .rules import Question, Rule

_CERTAIN = 0.9
_CONCENTRATION = 2.0
_ATTRIBUTE_COSTS = {Attribute.KIND: 0.0, Attribute.STATE: 0.5, Attribute.COLOUR: 3.0}
_COLOUR_ATTRIBUTES = (Attribute.COLOUR, Attribute.SAME_COLOUR, Attribute.COLOUR_PAIR)
_DISTANCE_COST = 2.0
_ROOT_RIVALS = 2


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
    rule, _ = grower.grow(np.arange(len(samples)), may_lose=True, rivals=_ROOT_RIVALS)
    _keep_coincidences(rule, contexts, frozenset())
    return rule


def _keep_coincidences(rule: Rule, contexts: Sequence[bytes], asked: frozenset[Question]) -> None:
    """Where the load and an object both matter and always had one colour, other cases are unknown.

    No counterexample calls for the question if every key that was ever tried fitted its door.
    """
    if question := rule.question:
        for answer, branch in rule.branches.items():
            here = [context for context in contexts if question.answer(context) == answer]
            _keep_coincidences(branch, here, asked | {question})
        return
    slots = {question.slot for question in asked if question.attribute != Attribute.IDENTITY}
    for slot in sorted(slots - {LOAD}) if LOAD in slots else ():
        match = Question(Attribute.SAME_COLOUR, slot, LOAD)
        answers = set(map(match.answer, contexts))
        if match not in asked and len(answers) == 1 and (answer := answers.pop()):
            rule.question, rule.branches = match, {answer: Rule(rule.counts)}
            return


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

    def grow(self, rows: Ints, may_lose: bool, rivals: int = 1) -> tuple[Rule, float]:
        """The best rule for these samples, and its log evidence less its costs.

        A question that loses evidence is still tried if the one before it gained, since two
        together may gain. Of `rivals` questions that gain, each is grown in full.
        """
        counts = np.bincount(self._labels[rows], self._weights[rows], len(self._overall))
        seen = np.flatnonzero(counts)
        leaf = Rule(dict(zip(self._outcomes[seen].tolist(), map(int, counts[seen]), strict=True)))
        unsplit = float(_log_evidence(counts[seen], self._overall[seen]))
        if len(seen) == 1:
            return leaf, unsplit
        scores = self._scores(rows, seen)
        options = [(leaf, unsplit)]
        for rank, question in enumerate(np.argsort(-scores, kind="stable")[:rivals]):
            gains = scores[question] > unsplit
            if gains or (may_lose and rank == 0 and np.isfinite(scores[question])):
                options.append(self._split(rows, leaf.counts, question, gains))
        return max(options, key=lambda option: option[1])

    def _split(
        self, rows: Ints, counts: dict[int, int], question: int, gains: bool
    ) -> tuple[Rule, float]:
        rule, total = Rule(counts, self._questions[question]), -self._costs[question]
        answers = self._answers[rows, question]
        for answer in np.unique(answers).tolist():
            rule.branches[answer], evidence = self.grow(rows[answers == answer], gains)
            total += evidence
        return rule, total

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
