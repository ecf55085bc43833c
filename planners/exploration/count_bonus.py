"""Exploration of a stochastic world: plan towards the actions that were tried least."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...contracts.arrays import Floats
from ...contracts.explorer import RESET, Command, Situation
from ...models.inference.one_step import infer
from ...models.inverse.counts import fit_counts
from ...models.inverse.pairs import PairCounts
from ...models.inverse.transition_counts import TransitionCounts

DISCOUNT = 0.99
"""The bonus draws the walk from about a hundred steps away."""
_UNTRIED_VALUE = 1 / (1 - DISCOUNT)
_FIRST_SWEEPS, _LATER_SWEEPS = 200, 40
"""Enough for the discount's horizon, and then enough to follow a change in the counts."""
_LEAST_STRETCH = 200
"""Steps between look-aheads, so that in a small world they cost no more than the steps."""
_STAYING = 0.5
"""An episode goes on while it is worth this share of a new one."""


@dataclass(frozen=True)
class CountBonus:
    """Takes `steps` steps that maximise a discounted bonus of 1/√N(s, a) in the counted model.

    The bonus of the next action follows the live counts. The look-ahead follows them after each
    short stretch; planned only once, it would hold the walk where the bonus used to be. An
    episode is cut short where starting again is worth much more, as in a dead end. The bonus is
    that of MBIE-EB (Strehl and Littman, https://doi.org/10.1016/j.jcss.2007.08.009).
    """

    counts: TransitionCounts
    steps: int

    def actions(self, situation: Situation[int]) -> Iterator[int | Command]:
        last_step = min(situation.steps + self.steps, situation.budget)
        # A space may declare far more states than ever occur.
        k, (counts, seen) = self.counts.n_actions, self.counts.compacted()
        known, look_ahead = seen.tolist(), _LookAhead(counts)
        tries = dict(zip(known, counts.by_state_and_action(counts.count).tolist(), strict=True))
        while situation.steps < last_step:
            later, restart = look_ahead(np.array([tries[state] for state in known]))
            ahead = dict(zip(known, later.tolist(), strict=True))
            stop = min(last_step, situation.steps + max(_LEAST_STRETCH, len(known) * k))
            while situation.steps < stop:
                state = situation.current
                visits = tries.get(state) or tries.setdefault(state, [0.0] * k)
                scores = [
                    n**-0.5 + value if n else 2 * _UNTRIED_VALUE
                    for n, value in zip(visits, ahead.get(state) or [0.0] * k, strict=True)
                ]
                if (best := max(scores)) < _STAYING * restart and situation.episode_steps:
                    yield RESET
                    continue
                action = scores.index(best)
                if scores.count(best) > 1:
                    tied = [other for other in range(k) if scores[other] == best]
                    action = tied[situation.rng.integers(len(tied))]
                visits[action] += 1
                yield action


class _LookAhead:
    """Value iteration on the bonus, each time from the values before."""

    def __init__(self, counts: TransitionCounts) -> None:
        pairs, terminations = PairCounts.of(counts)
        dynamics = infer(fit_counts(pairs), terminations.terminal)
        # Rows by action first make the maximum over actions a few whole-array operations.
        rows = np.arange(dynamics.transition.shape[0]).reshape(-1, counts.n_actions).T.ravel()
        self._by_action, self._terminal = DISCOUNT * dynamics.transition[rows], dynamics.terminal
        self._starts = counts.starts / counts.starts.sum()
        self._values: Floats = np.zeros(dynamics.n_states)
        self._sweeps = _FIRST_SWEEPS

    def __call__(self, counts: Floats) -> tuple[Floats, float]:
        """The discounted bonus to be expected after each action `[n, k]`, and after a reset."""
        n, k = counts.shape
        bonus = np.zeros((k, len(self._values)))
        bonus[:, :n] = np.where(counts > 0, np.maximum(counts, 1) ** -0.5, _UNTRIED_VALUE).T
        later, restart = np.zeros_like(bonus), 0.0
        for _ in range(self._sweeps):
            later = (self._by_action @ self._values).reshape(k, -1)
            restart = float(self._starts @ self._values[:n])
            going_on = (bonus + later).max(axis=0, initial=_STAYING * restart)
            self._values = np.where(self._terminal, restart, going_on)
        self._sweeps = _LATER_SWEEPS
        return later.T[:n], restart
