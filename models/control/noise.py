"""Exploration that persists in time, for deterministic actors."""

import numpy as np

from ...contracts.arrays import Bools, Floats

_CORRELATION = 0.9
"""Between the noise of two successive steps, which makes it last for about ten."""


class PersistentNoise:
    """Correlated Gaussian noise, with bursts in which a random action replaces the actor's.

    White noise averages out before a system with inertia moves. Bursts are temporally extended
    ε-greedy (Dabney et al., 2021, https://arxiv.org/abs/2006.01782), with log-uniform lengths.
    """

    def __init__(self, envs: int, actions: int, spread: float, longest_burst: int) -> None:
        self._spread, self._log_longest = spread, np.log(longest_burst + 1)
        self._mean_burst = longest_burst / self._log_longest
        self._drift = np.zeros((envs, actions))
        self._held = np.zeros((envs, actions))
        self._left = np.zeros(envs)

    def perturb(self, actions: Floats, share: float, rng: np.random.Generator) -> Floats:
        """Exploring actions in [−1, 1], about `share` of them in bursts."""
        shock = rng.standard_normal(actions.shape)
        self._drift = _CORRELATION * self._drift + (1 - _CORRELATION**2) ** 0.5 * shock
        start_probability = share / (share + (1 - share) * self._mean_burst)
        begins = (self._left < 1) & (rng.random(len(actions)) < start_probability)
        if begins.any():
            self._left[begins] = np.exp(rng.uniform(0, self._log_longest, begins.sum()))
            # Half of the held actions lie on a bound, where control is strongest.
            self._held[begins] = rng.uniform(-2, 2, self._held[begins].shape).clip(-1, 1)
        chosen = np.where(self._left[:, None] >= 1, self._held, actions)
        self._left -= 1
        perturbed: Floats = (chosen + self._spread * self._drift).clip(-1, 1)
        return perturbed

    def end_bursts(self, ended: Bools) -> None:
        self._left[ended] = 0
