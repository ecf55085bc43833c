"""Learning which cells and attributes matter: a decision tree chosen by Bayesian evidence.

A leaf with outcome counts n has the evidence

    w q(e) [all of n is e]  +  (1 − w) DirichletMultinomial(n | α q),

with q the outcomes' overall frequencies: it is either deterministic or stochastic. A test is kept
where it raises the log evidence by more than its cost. So a counterexample or two split a
deterministic rule, while noise is left as noise.
"""

from itertools import chain, compress

import numpy as np
from scipy.special import gammaln

from ...contracts.arrays import Array, Floats, Ints
from .cells import KIND, CellTable
from .census import counts_table
from .frame import CENSUS, INVENTORY, Context
from .questions import counting_questions
from .rules import SEVERAL, Question, Rule, Test

DETERMINISTIC_PRIOR = 0.9
"""w: most rules of a gridworld have one outcome."""
_CONCENTRATION = 2.0
"""α: as weak as a uniform prior over two outcomes."""
_ROOT_RIVALS = 2
"""The root's best question can be a proxy for the second best, so both are grown in full."""


def induce(
    samples: dict[tuple[Context, int], int], costs: dict[Question, float], cells: CellTable
) -> Rule:
    """The rule for `samples`, which counts each (context, outcome). A context ends in a census."""
    if not samples:
        return Rule()
    contexts, outcomes = zip(*samples, strict=True)
    if len(set(outcomes)) == 1:
        return Rule({outcomes[0]: sum(samples.values())})
    grower = _Grower(contexts, outcomes, list(samples.values()), costs, cells)
    rows = np.arange(len(contexts))
    rule, _ = grower.grow(rows, may_lose=True, rivals=_ROOT_RIVALS)
    grower.keep_coincidences(rule, rows, frozenset())
    return rule


def log_evidence(counts: Array, overall: Floats) -> Floats:
    """Of leaves with outcome counts `[..., outcome]`."""
    prior = _CONCENTRATION * overall
    stochastic = (gammaln(counts + prior) - gammaln(prior)).sum(-1)
    stochastic += gammaln(_CONCENTRATION) - gammaln(counts.sum(-1) + _CONCENTRATION)
    present = counts > 0
    deterministic = np.where(present.sum(-1) == 1, present @ np.log(overall), -np.inf)
    evidence: Floats = np.logaddexp(
        np.log(DETERMINISTIC_PRIOR) + deterministic, np.log1p(-DETERMINISTIC_PRIOR) + stochastic
    )
    return evidence


def _counts(contexts: tuple[Context, ...], questions: list[Question], cells: CellTable) -> Ints:
    """`[sample, question]`: the answers to counting questions."""
    censuses: dict[int, int] = {}
    rows = [censuses.setdefault(context[CENSUS], len(censuses)) for context in contexts]
    members = cells.sorts.members([each.attribute for each in questions], len(cells.cells))
    table = counts_table(list(censuses), members.shape[1])
    return np.asarray(
        (table.any(axis=1, keepdims=True) + (table @ members.T).clip(max=SEVERAL))[rows]
    )


def _answers(contexts: Ints, questions: Ints, cells: CellTable) -> Ints:
    """`[sample, question]`: the answers to the others."""
    ranks, answers = np.array(cells.ranks, np.int32), np.empty((len(contexts), len(questions)), "i")
    for test in set(Test) - {Test.COUNT}:
        asked = questions[:, 0] == test
        _, attribute, slot, other = questions[asked].T
        first, second = contexts[:, slot], contexts[:, other]
        if test != Test.EXTRA:
            first = test.answer(
                ranks[first, attribute], ranks[second, attribute], ranks[second, KIND]
            )
        answers[:, asked] = first
    return answers


class _Grower:
    def __init__(
        self,
        contexts: tuple[Context, ...],
        outcomes: tuple[int, ...],
        weights: list[int],
        costs: dict[Question, float],
        cells: CellTable,
    ) -> None:
        entries = chain.from_iterable(context[:CENSUS] for context in contexts)
        table = np.fromiter(entries, np.int32).reshape(len(contexts), -1)
        self._answers = _answers(table, np.array(list(costs)), cells)
        if any(context[CENSUS] for context in contexts):
            counting = counting_questions(cells)
            counts = _counts(contexts, list(counting), cells)
            varying = (counts != counts[0]).any(axis=0)
            costs = costs | dict(compress(counting.items(), varying))
            self._answers = np.hstack([self._answers, counts[:, varying]], dtype=np.int32)
        self._questions, self._label_attributes = list(costs), cells.labels
        self._columns = {question: column for column, question in enumerate(costs)}
        self._costs = np.array(list(costs.values()))
        tests, attributes, slots, others = np.array(self._questions).T
        # Labels are asked about only among objects of one kind, or they would stand in for kinds.
        self._about_label = np.isin(attributes, cells.labels) & (tests < Test.EXTRA)
        kinds = np.flatnonzero((tests == Test.VALUE) & (attributes == KIND))
        seconds = np.where(tests == Test.PAIR, others, slots)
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
        unsplit = float(log_evidence(counts[seen], self._overall[seen]))
        if len(seen) == 1:
            return leaf, unsplit
        scores = self._scores(rows, seen)
        options = [(leaf, unsplit)]
        for rank, question in enumerate(np.argsort(-scores, kind="stable")[:rivals]):
            gains = scores[question] > unsplit
            if gains or (may_lose and rank == 0 and np.isfinite(scores[question])):
                options.append(self._split(rows, leaf.counts, question, gains))
        return max(options, key=lambda option: option[1])

    def keep_coincidences(self, rule: Rule, rows: Ints, asked: frozenset[Question]) -> None:
        """Where the inventory and an object matter and always shared a label, ask whether they do.

        No counterexample calls for that question if every key ever tried fitted its door. With
        it, any other key is unknown.
        """
        if question := rule.question:
            answers = self._answers[rows, self._columns[question]]
            for answer, branch in rule.branches.items():
                self.keep_coincidences(branch, rows[answers == answer], asked | {question})
            return
        slots = {question.slot for question in asked if question.test < Test.EXTRA}
        for slot in sorted(slots - {INVENTORY}) if INVENTORY in slots else ():
            for label in self._label_attributes:
                match = Question(Test.EQUAL, label, slot, INVENTORY)
                answers = np.unique(self._answers[rows, self._columns[match]])
                if match not in asked and len(answers) == 1 and answers[0]:
                    rule.question, rule.branches = match, {int(answers[0]): Rule(rule.counts)}
                    return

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
        evidence = np.bincount(asked, log_evidence(counts[filled], self._overall[seen]))
        varies = np.bincount(asked) > 1
        premature = varies[self._kinds_of].any(axis=1) & self._about_label
        return np.where(varies & ~premature, evidence - self._costs, -np.inf)
