"""A plan's probability, where the model's own figure q is no guide.

That is so in a world that is not closed, and wherever something unseen decides an outcome. So plans
are tried. One of n steps is given the risk x = −log q + ε n and the probability exp(−s x). The
scale s is fitted so that the tried plans' probabilities add up to their successes, as in Platt
scaling. In a closed world ε is 0, and s stays 1 unless the trials
clearly disagree.
"""

from functools import cache
from typing import Any

import numpy as np

from ...contracts.arrays import Floats

_RISK_PER_STEP = 0.05
"""ε: the risk of a step that the model holds certain. The fitted scale corrects it."""
_DISAGREEING = 2.0
"""Standard errors between the successes and the model's figures."""
_SCALES = (1e-3, 1e3)
"""From a figure that hardly matters to one that rules a plan out."""


class Calibration:
    def __init__(self, trials: Floats | None = None) -> None:
        self.trials: Floats = np.zeros((0, 3)) if trials is None else trials
        """`[trial, 3]`: each tried plan's q, its length, and 1 if it succeeded."""
        self._scale = cache(self._fitted_scale)

    def probability(self, predicted: float, n_steps: int, closed: bool) -> float:
        if closed and self._scale(closed) == 1:
            return predicted
        return float(np.exp(-self._scale(closed) * _risk(predicted, n_steps, closed)))

    def _fitted_scale(self, closed: bool) -> float:
        risks = _risk(self.trials[:, 0], self.trials[:, 1], closed)
        risks, successes = risks[risks > 0], self.trials[risks > 0, 2].sum()
        expected = np.exp(-risks)
        error = np.sqrt((expected * (1 - expected)).sum())
        if not len(risks) or (closed and abs(expected.sum() - successes) <= _DISAGREEING * error):
            return 1.0
        from scipy.optimize import minimize_scalar

        # Jeffreys' half counts keep the rate off 0 and 1.
        rate = (successes + 0.5) / (len(risks) + 1)
        best = minimize_scalar(
            lambda log_scale: abs(np.exp(-np.exp(log_scale) * risks).mean() - rate),
            bounds=tuple(np.log(_SCALES)),
        )
        return float(np.exp(best.x))


def _risk(predicted: Any, n_steps: Any, closed: bool) -> Any:
    """Of one plan, or of arrays of them."""
    return (not closed) * _RISK_PER_STEP * n_steps - np.log(
        np.maximum(predicted, np.finfo(float).tiny)
    )
