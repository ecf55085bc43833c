"""A rule that keeps up with a stream of samples."""

from math import log

from .induction import induce
from .rules import Question, Rule

_DOUBT_LIMIT = 8.0
_DOUBT_PER_SAMPLE = 0.25


class Lesson:
    """Samples of one quantity, and the rule induced from them.

    The rule is induced afresh after an outcome that it held impossible. Outcomes that it left to
    chance add doubt, the more the less likely they were, and enough doubt has the same result.
    """

    def __init__(self, costs: dict[Question, float]) -> None:
        self.rule = Rule()
        self._costs = costs
        self._samples: dict[tuple[bytes, int], int] = {}
        self._doubt = 0.0

    def add(self, context: bytes, outcome: int) -> None:
        self._samples[context, outcome] = self._samples.get((context, outcome), 0) + 1
        counts = self.rule.outcomes(context)
        if outcome not in counts:
            self._doubt = float("inf")
        elif len(counts) > 1:
            self._doubt += _DOUBT_PER_SAMPLE + log(sum(counts.values()) / counts[outcome])

    @property
    def stale(self) -> bool:
        return self._doubt >= _DOUBT_LIMIT

    def revise(self) -> bool:
        """Induce the rule again. Returns whether more than its probabilities changed."""
        old, self.rule = self.rule, induce(self._samples, self._costs)
        self._doubt = 0.0
        return not old.counts or old.outline() != self.rule.outline()
