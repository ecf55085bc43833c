"""Which actions are as likely to arrive as the best one, for all that the samples can tell.

The error of Q(s, a) = Σ p(s′ | s, a) V(s′) is found by a linearised bootstrap. With n(s, a) tries
and fixed random signs ξ(s, a), each replicate's error is

    δQ(s, a) = Σ p(s′ | s, a) δV(s′) + ξ(s, a) √(Var[V(s′)] / n(s, a)).

A risk that two routes share then cancels in their difference, and one that they do not remains.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from ...contracts.arrays import Floats, Ints

_REPLICATES = 16
"""Enough to know a standard error to a fifth."""
_STANDARD_ERRORS = 2.5
_NEGLIGIBLE = 1e-4
"""A share of arrivals that no sample of the usual size could show is not worth a penalty."""
_MOST_SLACK = 0.5
"""However few the samples, half the probability is no tie."""


class SampledTies:
    """Gives `[n, k]` slacks: how far below the best an action's probability may lie and still tie.

    Args:
        transition: `[n·k, n + 1]`, over states with the goals first and the hopeless ones last.
        tries: `[n, k]`.
    """

    def __init__(self, transition: sparse.csr_array, tries: Floats, n_goals: int) -> None:
        self._transition, self._tries, self._n_goals = transition, np.maximum(tries, 1), n_goals
        signs = np.array([-1, 1], np.int8)
        self._signs = np.random.default_rng(0).choice(signs, (*tries.shape, _REPLICATES))
        self._timed_errors = np.zeros((len(tries) + 1, _REPLICATES))

    def with_one_more_step(self, probability: Floats) -> Floats:
        """Call it for one step left, then two, and so on, with V for one step fewer."""
        slack, errors = self._slack(probability, self._timed_errors)
        self._timed_errors[self._n_goals : -1] = errors[self._n_goals :]
        return slack

    def with_no_limit(self, probability: Floats, actions: Ints) -> Floats:
        """From the optimal V, and from actions that attain it and never loop for ever."""
        n, k = self._tries.shape
        states = np.arange(self._n_goals, n)[actions[self._n_goals : n] >= 0]
        errors = np.zeros((n + 1, _REPLICATES))
        if len(states):
            moves = self._transition[states * k + actions[states]][:, states]
            own = self._backup(probability)[1][states, actions[states]]
            errors[states] = spsolve((sparse.eye_array(len(states)) - moves).tocsc(), own)
        return self._slack(probability, errors)[0]

    def _backup(self, probability: Floats) -> tuple[Floats, Floats]:
        """Q `[n, k]`, and the error `[n, k, replicates]` that each action's own samples add."""
        mean, square = (
            (self._transition @ x).reshape(self._tries.shape) for x in (probability, probability**2)
        )
        error = np.sqrt(np.maximum(square - mean**2, 0) / self._tries)
        return mean, error[..., None] * self._signs

    def _slack(self, probability: Floats, later_errors: Floats) -> tuple[Floats, Floats]:
        """The slacks, and the errors of the best actions."""
        arrives, errors = self._backup(probability)
        errors += (self._transition @ later_errors).reshape(errors.shape)
        best = errors[np.arange(len(errors)), arrives.argmax(axis=1)]
        difference = np.sqrt(((errors - best[:, None]) ** 2).mean(axis=2))
        # Nothing risky ties with an action that never failed, however few its own failures.
        alike = np.sqrt(2 * (best**2).mean(axis=1, keepdims=True))
        highest = arrives.max(axis=1, keepdims=True)
        slack = _STANDARD_ERRORS * np.minimum(difference, alike) + _NEGLIGIBLE * highest
        return np.minimum(slack, _MOST_SLACK * highest), best
