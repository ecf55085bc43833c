"""The two objectives of a DHPG update: one for the critics and the image, one for the actor."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ....contracts.arrays import Ints
from ...control.critics import Critics
from ...control.curiosity import crowding_penalty
from ...control.replay import ReplayBuffer, n_step_returns
from ...control.reward_scale import ErrorScale, compress, expand, weighted_loss
from .image import AbstractBatch, TransitionBatch
from .networks import Networks

_SMOOTHING, _SMOOTHING_CLIP = 0.1, 0.3
"""The standard deviation and the bound of TD3's noise on the target action."""
_SATURATION_PENALTY = 1e-3
"""On the actor's output before tanh, whose gradient would otherwise vanish at a bound."""


@dataclass(frozen=True)
class Batch:
    steps: TransitionBatch
    features: Tensor
    """`steps.features` with their gradient: the critics alone train an image encoder."""
    returns: Tensor
    discounts: Tensor
    later_features: Tensor
    """Of the state that the n-step target bootstraps from."""


def read_batch(networks: Networks, replay: ReplayBuffer, numbers: Ints, envs: int) -> Batch:
    settings, unit = networks.settings, networks.reward_unit
    ahead = n_step_returns(replay, numbers, settings.lookahead, settings.discount, envs)
    features = networks.features(networks.tensor(replay.read("observations", numbers)))
    successors = networks.featurise(
        replay.read("next_observations", np.append(numbers, ahead.last))
    )
    rewards, terminated = replay.read("rewards", numbers), replay.read("terminated", numbers)
    columns = [rewards / unit, terminated, ahead.returns / unit, ahead.discounts]
    scalars = networks.tensor(np.stack(columns, axis=1))
    actions = networks.tensor(networks.actions.to_unit(replay.read("actions", numbers)))
    signals = compress(scalars[:, :2])
    steps = TransitionBatch(features.detach(), actions, successors[: len(numbers)], signals)
    return Batch(steps, features, scalars[:, 2], scalars[:, 3], successors[len(numbers) :])


@torch.no_grad()
def value_targets(
    networks: Networks, slow_critics: Critics, batch: Batch, curiosity: float
) -> Tensor:
    """R + γⁿ min Q'(s', π(s') + ε), the n-step form of TD3's target.

    See Fujimoto et al., 2018, https://arxiv.org/abs/1802.09477. While rewards are sparse, crowded
    states are also penalised, with the weight `curiosity`.
    """
    actions = networks.actor(batch.later_features)
    noise = (_SMOOTHING * torch.randn_like(actions)).clamp(-_SMOOTHING_CLIP, _SMOOTHING_CLIP)
    later: Tensor = slow_critics(batch.later_features, (actions + noise).clamp(-1, 1))
    later = expand(later, networks.value_bound)
    if curiosity:
        later = later - curiosity * networks.settings.lookahead * crowding_penalty(
            batch.later_features
        )
    return batch.returns + batch.discounts * later.amin(dim=0)


def critic_losses(
    networks: Networks,
    batch: Batch,
    mapped: AbstractBatch | None,
    targets: Tensor,
    error_scale: ErrorScale | None,
) -> dict[str, Tensor]:
    """Q's and Q̄'s errors and the losses of (f, g).

    Under a homomorphism Q̄'s target equals Q's, so both use Q's: bootstrapping through an
    abstraction that is still wrong diverges.

    Args:
        error_scale: Weights the errors. It is given once some penalty is an outlier.
    """
    steps, bound = batch.steps, networks.value_bound
    values = networks.critics(batch.features, steps.actions)
    losses: dict[str, Tensor] = {}
    weights = None
    if error_scale is not None:
        errors = (expand(values, bound) - targets).abs().mean(dim=0)
        weights, losses["error_scale_loss"] = error_scale(steps.features, steps.actions, errors)

    def loss(outputs: Tensor) -> Tensor:
        if weights is None:
            return functional.mse_loss(outputs, compress(targets, bound).expand_as(outputs))
        return weighted_loss(outputs, expand(outputs, bound) - targets, weights)

    losses["critic_loss"] = loss(values)
    if networks.image is not None and mapped is not None:
        losses["abstract_critic_loss"] = loss(networks.image.value(mapped, steps.actions))
        losses |= networks.image.losses(steps, mapped, compress(targets, bound), networks.settings)
    return losses


def actor_loss(networks: Networks, features: Tensor, mapped: AbstractBatch | None) -> Tensor:
    """−mean [Q(s, π(s)) + Q̄(f(s), g_s(π(s)))], or the one term that the settings choose."""
    unsquashed = networks.actor.unsquashed(features)
    actions = unsquashed.tanh()
    loss = _SATURATION_PENALTY * unsquashed.square().mean()
    if networks.settings.gradient != "abstract":
        loss = loss - networks.critics(features, actions, members=1).mean()
    if networks.image is not None and mapped is not None:
        # In expectation over the sign, Q̄'s slope shrinks by |E σ|, to 0 at even odds.
        trusted = actions.detach().lerp(actions, mapped.action_map.certainty)
        loss = loss - networks.image.value(mapped, trusted).mean()
    return loss
