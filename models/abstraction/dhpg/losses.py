"""The losses that shape (f, g), as pure functions.

They follow section 6 of Rezaei-Shoshtari et al., 2022, https://arxiv.org/abs/2209.07364. Pairs (i,
j) are each transition and the one before it in the batch, which is in random order.
"""

import torch
from torch import Tensor
from torch.nn import functional

from .action_map import ActionMap
from .model import N_SIGNALS, PredictedStep

_SIGNAL_WEIGHT = 4.0
"""Sets f's unit of length, well above the noise of the optimiser."""


def lax_distances(
    states: Tensor,
    outcomes: Tensor,
    abstract_actions: Tensor,
    prediction: PredictedStep,
    stride: Tensor,
    discount: float,
) -> Tensor:
    """One backup of the lax bisimulation metric, for each pair (i, j).

        d_ij = (1 − c) |r_i − r_j| + c W₂(τ̄(· | f(s_i), ā_i), τ̄(· | f(s_j), ±ā_i))

    State j takes i's abstract action, mirrored on any axis where their effects are opposed. So f
    can merge mirrored states before g has learned the sign. r_j is j's observed reward, corrected
    by the model for that change of action. A termination counts like a reward. For diagonal
    Gaussians, W₂² is the squared distance of the means plus that of the standard deviations.
    """
    own = prediction.mean(abstract_actions)
    agreement = (prediction.effect * prediction.effect.roll(-1, 0)).sum(dim=-1)
    swapped = prediction.mean(abstract_actions.roll(-1, 0) * agreement.sign())
    signals = outcomes[:, -N_SIGNALS:]
    moved = signals + (swapped - own)[:, -N_SIGNALS:]
    immediate = (signals - moved.roll(1, 0)).abs().sum(dim=1)
    means = _pair_differences(states) + stride * (own - swapped.roll(1, 0))[:, :-N_SIGNALS]
    spreads = stride * _pair_differences(prediction.log_spread[:, :-N_SIGNALS].exp())
    wasserstein = (means.square() + spreads.square()).sum(dim=1).sqrt()
    return (1 - discount) * _SIGNAL_WEIGHT * immediate + discount * wasserstein


def value_distances(values: Tensor, discount: float) -> Tensor:
    """(1 − γ) |V_i − V_j|, a lower bound on the metric at the task's own discount γ.

    It separates states that differ only beyond the backup's short horizon, as under a sparse
    reward.
    """
    return (1 - discount) * _SIGNAL_WEIGHT * _pair_differences(values).abs()


def lax_loss(states: Tensor, distances: Tensor) -> Tensor:
    """mean (‖f(s_i) − f(s_j)‖ − d_ij)²."""
    return functional.mse_loss(
        (_pair_differences(states).square().sum(dim=1) + 1e-8).sqrt(), distances
    )


def homomorphism_loss(residuals: Tensor, log_spread: Tensor) -> Tensor:
    """The Gaussian negative log-likelihood of the move, the reward and the termination.

    Each term is weighted by its standard deviation, so that what is already well predicted does not
    take the whole gradient. This is β-NLL with β = ½ (Seitzer et al., 2022,
    https://arxiv.org/abs/2203.09168).
    """
    nll = 0.5 * (residuals * (-log_spread).exp()).square() + log_spread
    return (nll * log_spread.detach().exp()).mean()


def sign_posterior(
    residuals: Tensor, actions: Tensor, action_map: ActionMap, prediction: PredictedStep
) -> Tensor:
    """p(σ = +1 | outcome) on each action axis, from even odds and with the other axes held.

    Its log-odds are log N(outcome | σ = +1) − log N(outcome | σ = −1). A sign has no gradient, so
    it is fitted to this posterior: a step of expectation-maximisation.
    """
    taken = action_map.apply(actions).unsqueeze(-1)
    mirrored = action_map.apply(-actions).unsqueeze(-1)
    change = (mirrored - taken) * (prediction.effect + (mirrored + taken) * prediction.curvature)
    precision = (-2 * prediction.log_spread).exp().unsqueeze(1)
    evidence_to_keep = (change * (0.5 * change - residuals.unsqueeze(1)) * precision).sum(dim=-1)
    return torch.sigmoid(action_map.sign * evidence_to_keep)


def action_map_loss(action_map: ActionMap, posterior: Tensor) -> Tensor:
    """The cross-entropy of the sign against `posterior`, plus mean b².

    Without the second term b saturates, and g passes the model information on the state that f has
    dropped.
    """
    signs = functional.binary_cross_entropy_with_logits(action_map.sign_logits, posterior)
    return signs + action_map.shift.square().mean()


def _pair_differences(values: Tensor) -> Tensor:
    return values - values.roll(1, 0)
