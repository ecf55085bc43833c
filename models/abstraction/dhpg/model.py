"""The abstract MDP's transition and reward models."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ...control.actors import small_output
from ...networks.encoders import mlp

SIGNALS = 2
"""An outcome is the move f(s') − f(s), followed by two signals: the reward and the ending."""

_BLUR = 0.6
_EFFECT_WIDTH = 32


@dataclass(frozen=True)
class Prediction:
    """A Gaussian over outcomes, for every abstract action: N(drift + U ā + C ā², spread²)."""

    drift: Tensor
    """`[n, outcomes]`"""
    log_spread: Tensor
    """`[n, outcomes]`"""
    effect: Tensor
    """U, `[n, actions, outcomes]`: the part that mirroring an action reverses."""
    curvature: Tensor
    """C, `[n, actions, outcomes]`: the part that it leaves alone, such as the cost of effort."""

    def mean(self, abstract_actions: Tensor) -> Tensor:
        actions = abstract_actions.unsqueeze(-1)
        return self.drift + (actions * (self.effect + actions * self.curvature)).sum(dim=1)


class AbstractModel(nn.Module):
    """τ̄(· | s̄, ā) and R̄(s̄, ā), from whitened abstract states."""

    def __init__(self, size: int, actions: int, width: int) -> None:
        super().__init__()
        self._parts, self._outcomes = [1, 1, actions, actions], size + SIGNALS
        self.net = small_output(mlp(size, width, width, sum(self._parts) * self._outcomes))
        self.blurred_effect = mlp(size, _EFFECT_WIDTH * actions, actions * self._outcomes)

    def forward(self, states: Tensor) -> Prediction:
        outputs = self.net(states).float().view(len(states), -1, self._outcomes)
        drift, log_spread, effect, curvature = outputs.split(self._parts, dim=1)
        return Prediction(drift.squeeze(1), log_spread.squeeze(1).clamp(-4, 3), effect, curvature)

    def blurred(self, states: Tensor, sharp: Prediction) -> Prediction:
        """`sharp` with the effect that an abstract action has in the whole neighbourhood.

        g is trained to agree with this one. The sharp model can read the side of a mirror from
        what little asymmetry f has left, and then any sign would do.

        Args:
            states: Scaled but not whitened, as whitening magnifies that asymmetry.
        """
        effect = self.blurred_effect(states + _BLUR * torch.randn_like(states)).float()
        drift, log_spread = sharp.drift.detach(), sharp.log_spread.detach()
        return Prediction(drift, log_spread, effect.view_as(sharp.effect), sharp.curvature.detach())
