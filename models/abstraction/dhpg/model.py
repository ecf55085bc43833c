"""The abstract MDP's transition and reward models."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ...control.actors import small_output
from ...networks.encoders import mlp

N_SIGNALS = 2
"""An outcome is the move f(s') − f(s), followed by two signals: the reward and the termination."""

_BLUR = 0.6
"""Noise on the blurred model's input, against a total variance of 1. It hides asymmetries."""
_EFFECT_WIDTH = 32
"""Hidden units for each action axis in the blurred model: few, so that it stays smooth."""
_LOG_SPREAD_RANGE = (-4, 3)
"""Outcomes are of about unit scale. The floor keeps a deterministic one's likelihood finite."""


@dataclass(frozen=True)
class PredictedStep:
    """A Gaussian over outcomes, for every abstract action: N(drift + U ā + C ā², spread²)."""

    drift: Tensor
    """`[n, outcomes]`"""
    log_spread: Tensor
    """`[n, outcomes]`"""
    effect: Tensor
    """U, `[n, actions, outcomes]`: the odd part, which mirroring an action reverses."""
    curvature: Tensor
    """C, `[n, actions, outcomes]`: the even part, such as the cost of effort."""

    def mean(self, abstract_actions: Tensor) -> Tensor:
        actions = abstract_actions.unsqueeze(-1)
        return self.drift + (actions * (self.effect + actions * self.curvature)).sum(dim=1)


class AbstractModel(nn.Module):
    """τ̄(· | s̄, ā) and R̄(s̄, ā), from whitened abstract states."""

    def __init__(self, size: int, actions: int, width: int) -> None:
        super().__init__()
        self._parts, self._outcomes = [1, 1, actions, actions], size + N_SIGNALS
        self.net = small_output(mlp(size, width, width, sum(self._parts) * self._outcomes))
        self.blurred_effect = mlp(size, _EFFECT_WIDTH * actions, actions * self._outcomes)

    def forward(self, states: Tensor) -> PredictedStep:
        outputs = self.net(states).float().view(len(states), -1, self._outcomes)
        drift, log_spread, effect, curvature = outputs.split(self._parts, dim=1)
        return PredictedStep(
            drift.squeeze(1), log_spread.squeeze(1).clamp(*_LOG_SPREAD_RANGE), effect, curvature
        )

    def blurred(self, states: Tensor, sharp: PredictedStep) -> PredictedStep:
        """`sharp`, with U replaced by an estimate from a noisy copy of the state.

        That is the effect which an abstract action has in the whole neighbourhood, and g is trained
        to agree with it. The sharp model can tell the two sides of a mirror apart by what little
        asymmetry f has left, and then either sign would fit.

        Args:
            states: Scaled but not whitened, as whitening magnifies that asymmetry.
        """
        effect = self.blurred_effect(states + _BLUR * torch.randn_like(states)).float()
        drift, log_spread = sharp.drift.detach(), sharp.log_spread.detach()
        return PredictedStep(
            drift, log_spread, effect.view_as(sharp.effect), sharp.curvature.detach()
        )
