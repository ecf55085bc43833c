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
_SWEEPS = 200


def sample_uncertain(recorder: Recorder[int], tally: Tally, until: int) -> None:
    """Step until step `until`, maximising a discounted bonus of 1/N(s, a) under the model so far.

    The look-ahead is planned once. The bonus of the next action follows the live counts, so the
    walk does not dwell on one action.
    """
    k = tally.n_actions
    counts = tally.by_state_and_action(tally.count)
    ahead = dict(enumerate(_look_ahead(tally, counts).tolist()))
    tries = dict(enumerate(counts.tolist()))
    while recorder.steps < until:
        state = recorder.reset() if recorder.ended else recorder.current
        if state not in tries:
            tries[state], ahead[state] = [0.0] * k, [0.0] * k
        scores = [
            1 / n + later if n else 2 * _UNTRIED_VALUE
            for n, later in zip(tries[state], ahead[state], strict=True)
        ]
        action = scores.index(max(scores))
        tries[state][action] += 1
        recorder.step(action)


def _look_ahead(tally: Tally, counts: Floats) -> Floats:
    """`[n, k]`: the discounted bonus that can be expected after each action."""
    pairs, endings = PairCounts.of(tally)
    dynamics = infer(fit_counts(pairs), endings.terminal)
    n, k = counts.shape
    bonus = np.zeros((k, dynamics.n_states))
    bonus[:, :n] = np.where(counts > 0, 1 / np.maximum(counts, 1), _UNTRIED_VALUE).T
    # Rows by action first make the maximum over actions a few whole-array operations.
    by_action = DISCOUNT * dynamics.transition[np.arange(bonus.size).reshape(-1, k).T.ravel()]
    starts = tally.starts / tally.starts.sum()
    values, later = np.zeros(dynamics.n_states), np.zeros_like(bonus)
    for _ in range(_SWEEPS):
        later = (by_action @ values).reshape(k, -1)
        restart = starts @ values[:n]
        values = np.where(dynamics.terminal, restart, (bonus + later).max(axis=0))
    return later.T[:n]
