"""Exploration of a stochastic world: plan towards the actions that were tried least."""

from dataclasses import replace

import numpy as np

from ...contracts.arrays import Floats, Ints
from ...envs.recorder import Recorder
from ...models.inference.one_step import infer
from ...models.inverse.counts import fit_counts
from ...models.inverse.pairs import PairCounts
from ...models.inverse.transition_counts import TransitionCounts

DISCOUNT = 0.99
_UNTRIED_VALUE = 1 / (1 - DISCOUNT)
_FIRST_SWEEPS, _LATER_SWEEPS = 200, 40
_LEAST_STRETCH = 200
_STAYING = 0.5
"""An episode goes on while it is worth this share of a new one."""


def sample_uncertain(recorder: Recorder[int], tally: TransitionCounts, until: int) -> None:
    """Step until step `until`, maximising a discounted bonus of 1/√N(s, a) in the model so far.

    The bonus of the next action follows the live counts. The look-ahead follows them after each
    short stretch; planned only once, it would hold the walk where the bonus used to be. An
    episode is cut short where starting again is worth much more, as in a dead end.
    """
    k, seen = tally.n_actions, np.unique(np.r_[tally.state, tally.successor])
    tally = _renumbered(tally, seen)
    known, look_ahead = seen.tolist(), _LookAhead(tally)
    tries = dict(zip(known, tally.by_state_and_action(tally.count).tolist(), strict=True))
    while recorder.steps < until:
        later, restart = look_ahead(np.array([tries[state] for state in known]))
        ahead = dict(zip(known, later.tolist(), strict=True))
        stop = min(until, recorder.steps + max(_LEAST_STRETCH, len(known) * k))
        while recorder.steps < stop:
            state = recorder.reset() if recorder.ended else recorder.current
            counts = tries.get(state) or tries.setdefault(state, [0.0] * k)
            scores = [
                n**-0.5 + value if n else 2 * _UNTRIED_VALUE
                for n, value in zip(counts, ahead.get(state) or [0.0] * k, strict=True)
            ]
            if recorder.episode_steps and max(scores) < _STAYING * restart:
                recorder.reset()
                continue
            action = scores.index(max(scores))
            counts[action] += 1
            recorder.step(action)


def _renumbered(tally: TransitionCounts, seen: Ints) -> TransitionCounts:
    """A space may declare far more states than ever occur."""
    state, successor = np.searchsorted(seen, [tally.state, tally.successor])
    return replace(
        tally, n_states=len(seen), state=state, successor=successor, starts=tally.starts[seen]
    )


class _LookAhead:
    """Value iteration on the bonus, each time from the values before."""

    def __init__(self, tally: TransitionCounts) -> None:
        pairs, endings = PairCounts.of(tally)
        dynamics = infer(fit_counts(pairs), endings.terminal)
        # Rows by action first make the maximum over actions a few whole-array operations.
        rows = np.arange(dynamics.transition.shape[0]).reshape(-1, tally.n_actions).T.ravel()
        self._by_action, self._terminal = DISCOUNT * dynamics.transition[rows], dynamics.terminal
        self._starts = tally.starts / tally.starts.sum()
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
