"""Learning from rewards among which a rare penalty, such as a crash's, dwarfs the rest.

Dividing by the largest |r| would leave the ordinary rewards below the optimiser's noise. Clipping,
or a Huber loss, would change what is optimal, as both ignore the size of a rare outcome. So the
unit comes from the ordinary rewards, and the critics' errors are weighted by `ErrorScale`.

A large positive reward is no outlier. A good policy collects it, so it sets the scale of the values
that matter, whereas a good policy avoids a penalty.
"""

import numpy as np
import torch
from torch import Tensor, nn

from ...contracts.arrays import Bools, Floats
from .critics import Critics

_USUAL_QUANTILE, _OUTLIER_RATIO = 0.9, 10
"""An outlier is this many times that quantile of |r|. A bounded dense reward seldom has any."""
_WIDTH = 64
"""The error scale need only be right to within a small factor, so its network is small."""
_ORDINARY_ERROR = 0.5
"""In reward units. Errors of this scale and below get full weight."""
_LEAST_ERROR = 0.1
"""Smaller errors count as this, which keeps the scale near the range in which it matters."""
_MOST_ERROR_RATIO, _MOST_WEIGHTED_ERROR = 1e3, 100
"""Bounds on one sample's gradients. A first, unforeseen outlier would swamp Adam's moments."""
_MOST_EXPONENT = 30
"""Keeps `expand` finite in single precision."""


def ordinary_scale(rewards: Floats, terminated: Bools) -> float:
    """The largest |r| that is not an outlying penalty; 0 if all are 0.

    What is usual is read from the non-zero rewards of steps that went on. If there are none, as
    under a sparse reward, it is read from the terminal rewards.
    """
    sizes = np.abs(rewards)
    if not (paid := sizes > 0).any():
        return 0.0
    usual = sizes[ongoing if (ongoing := paid & ~terminated).any() else paid]
    bound = max(_OUTLIER_RATIO * np.quantile(usual, _USUAL_QUANTILE), rewards.max())
    return float(sizes[sizes <= bound].max())


def next_scale(scale: float, rewards: Floats, terminated: Bools) -> float:
    """The unit to use from now on, given all rewards so far.

    A change makes the critics relearn, so the unit only grows. The exception is one that was
    taken from a terminal penalty before any of the much smaller ordinary rewards had been seen.
    """
    ordinary, sizes = ordinary_scale(rewards, terminated), np.abs(rewards)
    ongoing = sizes[~terminated].max(initial=0)
    from_outlier = _OUTLIER_RATIO * ongoing < scale <= sizes.max()
    return ordinary if from_outlier else max(scale, ordinary)


def compress(values: Tensor, bound: float = 1.0) -> Tensor:
    """The identity on [−c, c] for c = `bound`, and sign(x) c (1 + log |x / c|) outside it."""
    beyond = (values.abs() / bound).clamp(min=1).log()
    return values.clamp(-bound, bound) * (1 + beyond)


def expand(values: Tensor, bound: float = 1.0) -> Tensor:
    """The inverse of `compress`."""
    beyond = (values.abs() / bound - 1).clamp(0, _MOST_EXPONENT)
    return values.clamp(-bound, bound) * beyond.exp()


class ErrorScale(nn.Module):
    """Learns b(s, a) = E |Q(s, a) − target|, for weighted least squares with the weights 1 / b².

    The steps next to a large penalty then pull no harder than any others. A weight depends on
    (s, a) and not on the sampled outcome, so the minimum is still at the expected target.
    """

    def __init__(self, features: int, actions: int) -> None:
        super().__init__()
        self.log_scale = Critics(features, actions, _WIDTH, members=1)

    def forward(self, features: Tensor, actions: Tensor, errors: Tensor) -> tuple[Tensor, Tensor]:
        """The weights `[n]`, and a loss whose gradient is that of log b + |error| / b."""
        log_scale = self.log_scale(features, actions)[0]
        inverse = (-log_scale.detach()).exp()
        sizes = errors.detach().abs().clamp(min=_LEAST_ERROR)
        ratio = (sizes * inverse).clamp(max=_MOST_ERROR_RATIO)
        weights = (_ORDINARY_ERROR * inverse).clamp(max=1).square()
        return weights, torch.mean((1 - ratio) * log_scale)


def weighted_loss(outputs: Tensor, errors: Tensor, weights: Tensor) -> Tensor:
    """A loss that moves each of a critic's outputs against its weighted error, Q − target.

    The outputs may be compressed values. The errors are not, so they average out at the mean.
    """
    step = (weights * errors).clamp(-_MOST_WEIGHTED_ERROR, _MOST_WEIGHTED_ERROR)
    return nn.functional.mse_loss(outputs, (outputs - step).detach())
