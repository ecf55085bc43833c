"""The abstract MDP: the maps (f, g), its transition and reward models, and its critic."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ...control.critics import Critics, TargetNetwork
from . import losses
from .action_map import ActionMap
from .maps import Maps, Whitening
from .model import AbstractModel
from .settings import DHPGSettings

_LAX_WEIGHT = 10.0
"""The lax loss shares a trunk with g's losses, and its distances are small."""
_TARGET_RATE = 0.01
"""Polyak's rate for the maps in use: an average over about 100 updates."""
_WHITEN_EVERY = 8
"""Updates between eigendecompositions, which are too slow to make in every one."""


@dataclass(frozen=True)
class TransitionBatch:
    """One-step transitions, as features, unit actions and scaled rewards."""

    features: Tensor
    actions: Tensor
    next_features: Tensor
    signals: Tensor
    """`[n, 2]`: the reward, with outliers compressed, and 1 where the episode terminated."""


@dataclass(frozen=True)
class AbstractBatch:
    """A batch of transitions seen through (f, g)."""

    states: Tensor
    next_states: Tensor
    whitened: Tensor
    """f(s) as the abstract networks take it."""
    action_map: ActionMap
    outcomes: Tensor
    """What the model predicts: f(s') − f(s) in units of `Whitening.stride`, and the signals."""


class AbstractImage(nn.Module):
    """The learned image of the MDP. The maps in use are a Polyak average of those being trained.

    The metric is bootstrapped, and an action's effect on f is smaller than the optimiser's noise:
    without the average, neither converges.
    """

    def __init__(self, features: int, actions: int, size: int, width: int) -> None:
        super().__init__()
        self.trained = Maps(features, actions, size, width)
        self.slow = TargetNetwork(self.trained)
        self.whitening = Whitening(size)
        self.model = AbstractModel(size, actions, width)
        self.critic = Critics(size, actions, width, members=1)

    @torch.no_grad()
    def map(self, steps: TransitionBatch) -> AbstractBatch:
        """The batch under the maps in use."""
        count = len(steps.actions)
        # Moves are small differences of f, which bfloat16 would round away.
        with torch.autocast(steps.actions.device.type, enabled=False):
            both, action_map = self.slow.net(torch.cat([steps.features, steps.next_features]))
            states, next_states = both[:count], both[count:]
            whitened = self.whitening(states)
        outcomes = torch.cat([(next_states - states) / self.whitening.stride, steps.signals], 1)
        return AbstractBatch(states, next_states, whitened, action_map[:count], outcomes)

    def value(self, mapped: AbstractBatch, actions: Tensor) -> Tensor:
        """Q̄(f(s), g_s(a)), `[n]`. Gradients reach the critic and `actions`, never f or g."""
        values: Tensor = self.critic(mapped.whitened, mapped.action_map.apply(actions))
        return values.squeeze(0)

    def losses(
        self, steps: TransitionBatch, mapped: AbstractBatch, values: Tensor, settings: DHPGSettings
    ) -> dict[str, Tensor]:
        """The lax, homomorphism and action-map losses. `values` estimates V(s)."""
        states, trained_map = self.trained(steps.features)
        action_map = ActionMap(mapped.action_map.sign_logits, trained_map.shift)
        abstract_actions = action_map.apply(steps.actions)
        prediction = self.model(mapped.whitened)
        blurred = self.model.blurred(self.whitening.scaled(mapped.states), prediction)
        residuals, blurred_residuals = (
            mapped.outcomes - p.mean(abstract_actions) for p in (prediction, blurred)
        )
        with torch.no_grad():
            posterior = losses.sign_posterior(blurred_residuals, steps.actions, action_map, blurred)
            stride, discount = self.whitening.stride, settings.metric_discount
            distances = losses.lax_distances(
                mapped.states, mapped.outcomes, abstract_actions, prediction, stride, discount
            )
            distances = distances.maximum(losses.value_distances(values, settings.discount))
        return {
            "lax_loss": _LAX_WEIGHT * losses.lax_loss(states, distances),
            "homomorphism_loss": losses.homomorphism_loss(residuals, prediction.log_spread),
            "alignment_loss": losses.homomorphism_loss(blurred_residuals, blurred.log_spread),
            "action_map_loss": losses.action_map_loss(trained_map, posterior),
        }

    def soft_update(self, mapped: AbstractBatch, update: int) -> None:
        """Update the maps in use, and their statistics, after gradient update number `update`."""
        self.slow.soft_update(_TARGET_RATE)
        if update % _WHITEN_EVERY == 0:
            rate = max(_WHITEN_EVERY * _TARGET_RATE, _WHITEN_EVERY / (update + _WHITEN_EVERY))
            self.whitening.observe(mapped.states, mapped.next_states, rate)
