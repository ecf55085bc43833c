"""The losses that shape (f, g), as pure functions (Rezaei-Shoshtari et al., 2022, section 6).

A transition is paired with the one before it in the batch, which is in random order.
"""

import torch
from torch import Tensor
from torch.nn import functional

from .action_map import ActionMap
from .model import SIGNALS, Prediction

_SIGNAL_WEIGHT = 4.0
"""Sets f's unit of length, well above the noise of the optimiser."""


def lax_distances(
    states: Tensor,
    outcomes: Tensor,
    abstract_actions: Tensor,
    prediction: Prediction,
    stride: Tensor,
    discount: float,
) -> Tensor:
    """One backup of the lax bisimulation metric, for each pair (i, j).

    (1 − c) |r_i − r_j| + c W₂(τ̄(· | f(s_i), ā_i), τ̄(· | f(s_j), ±ā_i)). j answers i's action
    with the same one, mirrored on any axis where that matches better, so f can fold before g's
    sign is right. The signals are those observed, with j's moved to its answer by the model; an
    ending counts like a reward.
    """
    own = prediction.mean(abstract_actions)
    agreement = (prediction.effect * prediction.effect.roll(-1, 0)).sum(dim=-1)
    swapped = prediction.mean(abstract_actions.roll(-1, 0) * agreement.sign())
    signals = outcomes[:, -SIGNALS:]
    moved = signals + (swapped - own)[:, -SIGNALS:]
    immediate = (signals - moved.roll(1, 0)).abs().sum(dim=1)
    means = _gap(states) + stride * (own - swapped.roll(1, 0))[:, :-SIGNALS]
    spreads = stride * _gap(prediction.log_spread[:, :-SIGNALS].exp())
    wasserstein = (means.square() + spreads.square()).sum(dim=1).sqrt()
    return (1 - discount) * _SIGNAL_WEIGHT * immediate + discount * wasserstein


def value_distances(values: Tensor, discount: float) -> Tensor:
    """(1 − γ) |V_i − V_j|, a lower bound on the metric at the task's own discount.

    It carries what lies beyond the backup's short horizon, such as a sparse reward.
    """
    return (1 - discount) * _SIGNAL_WEIGHT * _gap(values).abs()


def lax_loss(states: Tensor, distances: Tensor) -> Tensor:
    """mean (‖f(s_i) − f(s_j)‖ − d_ij)²."""
    return functional.mse_loss((_gap(states).square().sum(dim=1) + 1e-8).sqrt(), distances)


def homomorphism_loss(misses: Tensor, log_spread: Tensor) -> Tensor:
    """The Gaussian negative log-likelihood of the move, the reward and the ending.

    Each term is weighted by its spread (β-NLL; Seitzer et al., 2022), so that what is already
    well predicted does not take the whole gradient.
    """
    surprise = 0.5 * (misses * (-log_spread).exp()).square() + log_spread
    return (surprise * log_spread.detach().exp()).mean()


def sign_posterior(
    misses: Tensor, actions: Tensor, action_map: ActionMap, prediction: Prediction
) -> Tensor:
    """p(σ = +1 | outcome) on each action axis, from even odds and with the other axes held.

    A sign has no gradient, so it is fitted to this: a step of expectation-maximisation.
    """
    taken = action_map.apply(actions).unsqueeze(-1)
    mirrored = action_map.apply(-actions).unsqueeze(-1)
    change = (mirrored - taken) * (prediction.effect + (mirrored + taken) * prediction.curvature)
    precision = (-2 * prediction.log_spread).exp().unsqueeze(1)
    evidence_to_keep = (change * (0.5 * change - misses.unsqueeze(1)) * precision).sum(dim=-1)
    return torch.sigmoid(action_map.sign * evidence_to_keep)


def action_map_loss(action_map: ActionMap, posterior: Tensor) -> Tensor:
    """The sign's cross-entropy, and a pull of m towards the identity.

    Left free, the bend saturates and smuggles the state past f.
    """
    signs = functional.binary_cross_entropy_with_logits(action_map.sign_logits, posterior)
    return signs + action_map.bend.square().mean()


def _gap(values: Tensor) -> Tensor:
    return values - values.roll(1, 0)
