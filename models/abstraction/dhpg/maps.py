"""The homomorphism h = (f, g), and the coordinates in which other networks read f."""

import torch
from torch import Tensor, nn

from ...control.actors import small_output
from ...networks.encoders import mlp
from .action_map import ActionMap

_MAX_SHIFT = 0.5
"""Bounds |b|, which keeps the slope of g between ⅓ and 3."""
_FLOOR = 0.01
"""Whitening treats a variance below this share of the largest as noise, and leaves it small."""


class Maps(nn.Module):
    """Features → (f(s), g_s), from one trunk."""

    def __init__(self, features: int, actions: int, size: int, width: int) -> None:
        super().__init__()
        self.net = small_output(mlp(features, width, width, size + 2 * actions))
        self._parts = [size, actions, actions]

    def forward(self, features: Tensor) -> tuple[Tensor, ActionMap]:
        states, sign_logits, shift = self.net(features).float().split(self._parts, dim=1)
        return states, ActionMap(sign_logits, _MAX_SHIFT * shift.tanh())


class Whitening(nn.Module):
    """Running statistics of abstract states.

    f's distances follow the metric, so its size and shape vary widely between tasks and over
    training. Networks that read f see it centred and whitened.
    """

    mean: Tensor
    covariance: Tensor
    matrix: Tensor
    stride: Tensor
    """The root mean square of f(s') − f(s)."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("covariance", torch.eye(size))
        self.register_buffer("matrix", torch.eye(size))
        self.register_buffer("stride", torch.ones(()))

    def observe(self, states: Tensor, next_states: Tensor, rate: float) -> None:
        self.mean.lerp_(states.mean(dim=0), rate)
        centred = states - self.mean
        self.covariance.lerp_(centred.T @ centred / len(states), rate)
        self.stride.lerp_((next_states - states).square().mean().sqrt() + 1e-8, rate)
        if self.covariance.isfinite().all():
            variances, axes = torch.linalg.eigh(self.covariance)
            floored = variances + _FLOOR * variances[-1] + 1e-12
            self.matrix.copy_(axes * floored.rsqrt() @ axes.T)

    def forward(self, states: Tensor) -> Tensor:
        return (states - self.mean) @ self.matrix

    def scaled(self, states: Tensor) -> Tensor:
        """Centred and of unit total variance, with the shape of the metric kept."""
        return (states - self.mean) * (self.covariance.trace() + 1e-12).rsqrt()
