"""A decision tree that keeps up with a stream of samples."""

from math import inf, log

from .cells import CellTable
from .frame import Context
from .induction import induce
from .rules import Question, Rule

_SURPRISE_LIMIT = 8.0
"""The surprise, in nats, that about pays for one more question."""
_SURPRISE_PER_SAMPLE = 0.25
"""Even expected outcomes add a little, since more samples can reveal a weak dependence."""
_LIMIT_GROWTH = 0.1
"""The limit rises by this much a sample, so that induction takes linear time overall."""


class OnlineTree:
    """Samples of one quantity, and the rule induced from them.

    The rule is stale after an outcome that it held impossible, or once the outcomes of its
    stochastic leaves add up to enough surprise, −log p.
    """

    def __init__(self, costs: dict[Question, float], cells: CellTable) -> None:
        self.rule = Rule()
        self._costs, self._cells = costs, cells
        self._samples: dict[tuple[Context, int], int] = {}
        self._surprise, self.stale = 0.0, False
        self.n_doublings = 0
        """How often a stochastic leaf's samples have doubled, which dates its probabilities."""

    def counts(self, context: Context) -> dict[int, int]:
        """How often each outcome followed the contexts that the rule pools with this one."""
        return self.rule.leaf(context, self._cells).counts

    def add(self, context: Context, outcome: int) -> None:
        self._samples[context, outcome] = self._samples.get((context, outcome), 0) + 1
        if self._surprise == inf or outcome not in (counts := self.counts(context)):
            self._surprise, self.stale = inf, True
            return
        if len(counts) > 1:
            self._surprise += _SURPRISE_PER_SAMPLE + self._surprise_at(counts, outcome)
        counts[outcome] += 1
        self.n_doublings += len(counts) > 1 and sum(counts.values()).bit_count() == 1
        self.stale = self._surprise >= max(_SURPRISE_LIMIT, _LIMIT_GROWTH * len(self._samples))

    def revise(self) -> bool:
        """Induce the rule again. Returns whether more than its probabilities changed."""
        old, self.rule = self.rule, self._induced()
        self._surprise, self.stale = 0.0, False
        return not old.counts or old.outline() != self.rule.outline()

    def _surprise_at(self, counts: dict[int, int], outcome: int) -> float:
        return log(sum(counts.values()) / counts[outcome])

    def _induced(self) -> Rule:
        return induce(self._samples, self._costs, self._cells)
