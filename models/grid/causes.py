"""B(a | effect) from a few labelled steps, and with it the actions behind many unlabelled ones.

A pair is a kind of context, its source, and an effect. An action that was seen to cause an effect
in one source is taken to cause it wherever it occurs. That gives each action a *usual* outcome in
every source: the effects there that it causes, or else none.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import bdtr

from ...contracts.arrays import Bools, Floats
from ..inverse.pairs import PairCounts, normalised
from ..inverse.unlabelled import concentration, estimate_policy, share_out

IDLE = 0
"""The successor of the pairs in which nothing happened."""
_RIVAL_RATE = 0.5
"""An action causes an effect if it does so at more than this share of the best action's rate."""
_NOISY_ACTIONS = 3
"""If this many actions have had unusual outcomes, all are taken to have them, everywhere."""
_EM_STEPS = 50
"""Three mixture weights settle in far fewer."""
_SIGMAS, _SIGNIFICANCE = 3.0, 0.01
"""An action has failed if its effects are too few, at this level, even for a π this much lower."""
_EVEN_ODDS = 0.5
"""Where an action is known to fail at times, the scaling sets out from this rate."""


@dataclass(frozen=True)
class Causes:
    pairs: PairCounts
    inferred: Floats
    """`[m, k]`: labels that a model supplied. They name causes, but tell no frequencies."""

    @cached_property
    def idle(self) -> Bools:
        """`[m]`."""
        return np.asarray(self.pairs.successor == IDLE)

    @cached_property
    def tries(self) -> Floats:
        """`[sources, k]`: the labelled steps."""
        return self.pairs.per_source(self.pairs.labelled)

    @cached_property
    def causes(self) -> Bools:
        """`[m, k]`: whether an action causes a pair's effect, judged wherever that occurs."""
        pairs, labels = self.pairs, self.pairs.labelled + self.inferred
        made, chances = np.zeros((2, pairs.successor.max() + 1, labels.shape[1]))
        np.add.at(made, pairs.successor, labels)
        np.add.at(chances, pairs.successor, pairs.per_source(labels)[pairs.source])
        rate = (made / (chances + 1))[pairs.successor]
        return np.asarray((rate > _RIVAL_RATE * rate.max(1, keepdims=True)) & ~self.idle[:, None])

    @cached_property
    def named(self) -> Bools:
        """`[m, k]`: the action of each pair whose effect has only one cause."""
        return np.asarray(self.causes & (self.causes.sum(axis=1, keepdims=True) == 1))

    @cached_property
    def effective(self) -> Bools:
        """`[sources, k]`: whether an effect that the action causes occurs there."""
        return self.pairs.per_source(1.0 * self.causes) > 0

    @cached_property
    def noisy(self) -> bool:
        """Whether unusual outcomes are a habit of the world, and not of one place or action."""
        actions = self._unusual.sum(axis=0) > 0
        return bool(actions.sum() >= min(_NOISY_ACTIONS, len(actions)))

    @property
    def failures_per_success(self) -> float:
        """In a noisy world, the unusual outcomes that go with each usual effect; else 0."""
        if not self.noisy:
            return 0.0
        effective, labelled = self.effective[self.pairs.source], self.pairs.labelled
        return float(self._unusual[effective].sum() / max(labelled[self.causes].sum(), 1))

    def shares(self) -> Floats:
        """`[m, k]`: the unlabelled steps by action, if they follow the labelled ones' policy.

        They are shared as B ∝ π(a | s) p(effect | s, a). A few labels give π less well than they
        give B, so Σ B J = π is imposed only on the sources in which an action clearly fails at
        times. An action gets no steps where it has no effect, unless one would have shown.
        """
        pairs, source, idle = self.pairs, self.pairs.source, self.idle[:, None]
        policy, evidence = estimate_policy(self.tries)
        short = self._short_of(policy, evidence)
        failing = short if self.noisy else short | (pairs.per_source(self._unusual) > 0)
        failing = failing & self.effective
        outcomes = np.maximum(self._outcomes(), _EVEN_ODDS * (idle & failing[source]))
        unnamed = ~self.idle & ~self.causes.any(axis=1)
        suggested = outcomes * policy[source] * ~unnamed[:, None]
        given = pairs.unlabelled[:, None] * normalised(suggested)
        if failing.any():
            scaled = share_out(pairs, suggested, least=0).labelled - pairs.labelled
            given = np.where(failing[source].any(axis=1, keepdims=True), scaled, given)
        # Any action without an effect of its own may be the cause of one that has no name.
        ineffective = short & (pairs.per_source(1.0 * unnamed) == 0)[:, None]
        return np.asarray(given * (self.effective | ineffective)[source])

    @cached_property
    def _samples(self) -> Floats:
        return np.asarray((self.pairs.labelled + self.inferred).sum(1) + self.pairs.unlabelled)

    @cached_property
    def _usual(self) -> Floats:
        """`[m, k]`: p(effect | s, a) if there is no noise."""
        source = self.pairs.source
        caused = self._samples[:, None] * normalised(1.0 * self.causes)
        totals = np.where(self.effective, self.pairs.per_source(caused), 1)[source]
        return np.asarray(caused / totals + (self.idle[:, None] & ~self.effective[source]))

    @cached_property
    def _unusual(self) -> Floats:
        """`[m, k]`: the labelled steps that did not have their usual outcome."""
        return np.asarray(self.pairs.labelled * (self._usual == 0))

    def _outcomes(self) -> Floats:
        """`[m, k]`: p(effect | s, a), by the labels in s where there are any.

        In a noisy world they are smoothed towards a mixture that is fitted over all sources: the
        usual outcome, none, or that of a random action, J(effect | s).
        """
        pairs, tries = self.pairs, self.tries[self.pairs.source]
        if not self.noisy:
            outcomes = np.where(tries > 0, pairs.labelled / np.maximum(tries, 1), self._usual)
            return np.where(outcomes.any(axis=1, keepdims=True), outcomes, self._usual)
        chain = self._samples / pairs.per_source(self._samples)[pairs.source]
        parts = np.stack(np.broadcast_arrays(self._usual, self.idle[:, None], chain[:, None]), -1)
        seen, weights = pairs.labelled > 0, normalised(np.ones(3))
        for _ in range(_EM_STEPS):
            weights = normalised(pairs.labelled[seen] @ normalised(parts[seen] * weights))
        worth = concentration(pairs.labelled, mean := parts @ weights, self.tries)[0]
        return np.asarray((pairs.labelled + worth * mean) / (tries + worth))

    def _short_of(self, policy: Floats, evidence: Floats) -> Bools:
        """`[sources, k]`: whether an action's effects are clearly fewer than its share π."""
        pairs = self.pairs
        effects = pairs.per_source(pairs.unlabelled[:, None] * self.causes)
        variance = policy * (1 - policy) * (1 / (evidence[:, None] + 1) + 1 / self.tries.sum())
        least = np.maximum(policy - _SIGMAS * np.sqrt(variance), 0)
        steps = pairs.per_source(pairs.unlabelled).astype(int)[:, None]
        return np.asarray(bdtr(effects, steps, least) < _SIGNIFICANCE)
