"""Intrinsic rewards from a discriminator's log-probabilities, and the loss of a learned prior."""

import math

import torch
from torch import Tensor

_LEAST_RATIO = 1e-3
"""The floor of q(z | s) / p(z) in a logarithm, so that hopeless states do not dominate a batch."""
_PULL_TO_UNIFORM = 0.05
"""The weight of the prior's entropy. It lets a skill that was starved early recover."""
_LEAST_REWARD, _LEAST_GAIN = -20, -5
"""Floors on log q − log p, as a reward and as the prior's gain, against one-sample outliers."""


def published_reward(log_posterior: Tensor, log_prior: Tensor) -> Tensor:
    """`[n, skills]`: log q(z | s) − log p(z)."""
    return (log_posterior[:, :-1].log_softmax(dim=1) - log_prior).clamp(min=_LEAST_REWARD)


def optimistic_reward(log_posterior: Tensor, bonus_shares: Tensor, discrete: bool) -> Tensor:
    """`[n, skills]`, from the optimistic posterior q̃(z | s) = q(z | s) + u · q(background | s).

    A plain discriminator pays a skill least where it has never been, so skills stop exploring. Here
    a state that no skill visits has q̃ near u, which is close to what it would pay once visited.
    The shares u are random for each skill and state, so that different skills head for different
    ones.

    With discrete actions the reward is q̃ itself: Q-learning compares values, and in logarithms the
    noise among hopeless states would drown the cost of sharing one. With continuous actions it is
    log(m q̃) / log m for m skills, which gives the actor a slope even far from its states.
    """
    posterior = log_posterior.exp()
    optimistic = posterior[:, :-1] + bonus_shares * posterior[:, -1:]
    if discrete:
        return optimistic
    skills = bonus_shares.shape[1]
    return (skills * optimistic).clamp(min=_LEAST_RATIO).log() / math.log(max(skills, 2))


def prior_loss(log_posterior: Tensor, log_prior: Tensor, skills: Tensor, published: bool) -> Tensor:
    """Raise p(z | s₀) where log q(z | s₀, s_H) − log p(z | s₀) is above its mean.

    As published, skills were drawn from the prior, and this is REINFORCE. By default all were
    practised equally, so q is first re-weighted by the prior, and this is a Blahut-Arimoto step.
    """
    with torch.no_grad():
        logits = log_posterior[:, :-1] + (0 if published else log_prior)
        gains = logits.log_softmax(dim=1) - log_prior
        if not published:
            gains -= _PULL_TO_UNIFORM * (log_prior + math.log(log_prior.shape[1]))
        gains = gains.gather(1, skills[:, None]).clamp(min=_LEAST_GAIN)
    return -((gains - gains.mean()) * log_prior.gather(1, skills[:, None])).mean()
