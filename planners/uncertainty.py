"""Exploration of a stochastic world: plan towards the actions that were tried least."""

import numpy as np

from ..contracts.arrays import Floats
from ..envs.recorder import Recorder
from ..models.inference.one_step import infer
from ..models.inverse.counts import fit_counts
from ..models.inverse.pairs import PairCounts
from ..models.inverse.tally import Tally

DISCOUNT = 0.99
_UNTRIED_VALUE = 1 / (1 - DISCOUNT)
_FIRST_SWEEPS, _LATER_SWEEPS = 200, 40
_LEAST_STRETCH = 200


def sample_uncertain(recorder: Recorder[int], tally: Tally, until: int) -> None:
    """Step until step `until`, maximising a discounted bonus of 1/N(s, a) under the model so far.

    The bonus of the next action follows the live counts. The look-ahead follows them after each
    short stretch; planned only once, it would hold the walk where the bonus used to be.
    """
    k = tally.n_actions
    tries = dict(enumerate(tally.by_state_and_action(tally.count).tolist()))
    look_ahead, known = _LookAhead(tally), range(len(tries))
    while recorder.steps < until:
        ahead = dict(enumerate(look_ahead(np.array([tries[state] for state in known])).tolist()))
        stretch = max(_LEAST_STRETCH, len(known) * k)
        for _ in range(min(stretch, until - recorder.steps)):
            state = recorder.reset() if recorder.ended else recorder.current
            counts = tries.get(state) or tries.setdefault(state, [0.0] * k)
            scores = [
                1 / n + later if n else 2 * _UNTRIED_VALUE
                for n, later in zip(counts, ahead.get(state) or [0.0] * k, strict=True)
            ]
            action = scores.index(max(scores))
            counts[action] += 1
            recorder.step(action)


class _LookAhead:
    """Value iteration on the bonus, each time from the values before."""

    def __init__(self, tally: Tally) -> None:
        pairs, endings = PairCounts.of(tally)
        dynamics = infer(fit_counts(pairs), endings.terminal)
        # Rows by action first make the maximum over actions a few whole-array operations.
        rows = np.arange(dynamics.transition.shape[0]).reshape(-1, tally.n_actions).T.ravel()
        self._by_action, self._terminal = DISCOUNT * dynamics.transition[rows], dynamics.terminal
        self._starts = tally.starts / tally.starts.sum()
        self._values: Floats = np.zeros(dynamics.n_states)
        self._sweeps = _FIRST_SWEEPS

    def __call__(self, counts: Floats) -> Floats:
        """`[n, k]`: the discounted bonus that can be expected after each action."""
        n, k = counts.shape
        bonus = np.zeros((k, len(self._values)))
        bonus[:, :n] = np.where(counts > 0, 1 / np.maximum(counts, 1), _UNTRIED_VALUE).T
        later = np.zeros_like(bonus)
        for _ in range(self._sweeps):
            later = (self._by_action @ self._values).reshape(k, -1)
            restart = self._starts @ self._values[:n]
            self._values = np.where(self._terminal, restart, (bonus + later).max(axis=0))
        self._sweeps = _LATER_SWEEPS
        return later.T[:n]
