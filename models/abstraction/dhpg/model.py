"""The abstract MDP's transition and reward models."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ...control.actors import small_output
from ...networks.encoders import mlp

SIGNALS = 2
"""An outcome is the move f(s') − f(s), followed by two signals: the reward and the ending."""

_BLUR = 0.5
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
    """τ̄(· | s̄, ā) and R̄(s̄, ā), from whitened abstract states.

    In training the effect U sees a blurred state. Otherwise it would read the side of a mirror
    from what little asymmetry f has left, and g would never need to learn its sign.
    """

    def __init__(self, size: int, actions: int, width: int) -> None:
        super().__init__()
        self._outcomes = size + SIGNALS
        self.sharp = small_output(mlp(size, width, width, (2 + actions) * self._outcomes))
        self.blurred = mlp(size, _EFFECT_WIDTH * actions, actions * self._outcomes)

    def forward(self, states: Tensor, blur: bool = False) -> Prediction:
        shape = (len(states), -1, self._outcomes)
        sharp = self.sharp(states).float().view(shape)
        seen = states + _BLUR * torch.randn_like(states) if blur else states
        return Prediction(
            drift=sharp[:, 0],
            log_spread=sharp[:, 1].clamp(-4, 3),
            effect=self.blurred(seen).float().view(shape),
            curvature=sharp[:, 2:],
        )
