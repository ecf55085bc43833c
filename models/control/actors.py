"""Policies over actions in [−1, 1], on feature vectors."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..networks.encoders import mlp

_LOG_SPREAD_RANGE = (-10, 2)
"""Keeps log-densities finite, and draws from saturating tanh every time."""
_OUTPUT_SCALE = 0.1
"""Starts an output well inside the linear range of a tanh or a softmax."""


class DeterministicActor(nn.Module):
    """π(s) = tanh(net(s)), with two hidden layers, the first of them normalised."""

    def __init__(self, features: int, actions: int, width: int) -> None:
        super().__init__()
        self.net = small_output(mlp(features, width, width, actions))
        self.net.insert(1, nn.LayerNorm(width))

    def unsquashed(self, features: Tensor) -> Tensor:
        raw: Tensor = self.net(features)
        return raw.float()

    def forward(self, features: Tensor) -> Tensor:
        return self.unsquashed(features).tanh()


class GaussianActor(nn.Module):
    """a = tanh(u), u ~ N(μ(s), σ(s)²): the policy of soft actor-critic.

    See Haarnoja et al., 2018, https://arxiv.org/abs/1801.01290.
    """

    def __init__(self, features: int, actions: int, width: int) -> None:
        super().__init__()
        self.net = mlp(features, width, width, 2 * actions)

    def sample(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Reparameterised actions `[n, actions]` and their log-densities `[n]`."""
        mean, log_spread = self.net(features).float().chunk(2, dim=-1)
        log_spread = log_spread.clamp(*_LOG_SPREAD_RANGE)
        noise = torch.randn_like(mean)
        raw = mean + log_spread.exp() * noise
        log_density = -0.5 * noise.square() - log_spread - 0.5 * math.log(2 * math.pi)
        # log(1 − tanh²u), in a form that does not round to log 0.
        log_slope = 2 * (math.log(2) - raw - functional.softplus(-2 * raw))
        return raw.tanh(), (log_density - log_slope).sum(dim=-1)

    def mode(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.net(features)
        return outputs.float().chunk(2, dim=-1)[0].tanh()


def small_output(net: nn.Sequential) -> nn.Sequential:
    """Shrink the last layer, so that the net starts near zero everywhere."""
    with torch.no_grad():
        for weights in net[-1].parameters():
            weights.mul_(_OUTPUT_SCALE)
    return net
