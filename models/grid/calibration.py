"""A plan's probability in a world that changes in ways that the local model does not describe.

There the model's own figure q is no guide, so plans are tried. One of n steps is given the risk
x = −log q + ε n and the probability exp(−s x). The scale s is fitted so that the tried plans'
probabilities add up to their successes, as in Platt scaling.
"""

from math import exp, log

import numpy as np

from ...contracts.arrays import Floats

_RISK_PER_STEP = 0.05
"""ε: the risk of a step that the model holds certain. The fitted scale corrects it."""
_SCALES = (1e-9, 1e3)


class Calibration:
    def __init__(self, trials: Floats | None = None) -> None:
        self.trials: Floats = np.zeros((0, 3)) if trials is None else trials
        """`[trial, 3]`: each tried plan's q, its length, and 1 if it succeeded."""
        self._scale = _fitted_scale(self.trials) if len(self.trials) else 1.0

    def probability(self, predicted: float, n_steps: int) -> float:
        return exp(-self._scale * _risk(predicted, n_steps))


def _risk(predicted: float, n_steps: float) -> float:
    return _RISK_PER_STEP * n_steps - log(max(predicted, np.finfo(float).tiny))


def _fitted_scale(trials: Floats) -> float:
    from scipy.optimize import brentq

    risks = np.array([_risk(predicted, n_steps) for predicted, n_steps, _ in trials])
    # Jeffreys' half counts keep the rate off 0 and 1.
    rate = (trials[:, 2].sum() + 0.5) / (len(trials) + 1)
    return float(brentq(lambda scale: np.exp(-scale * risks).mean() - rate, *_SCALES))
