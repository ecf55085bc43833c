"""From a judge's verdicts to rewards, and to the loss of a learned prior."""

import math

import torch
from torch import Tensor

_LEAST_LIFT = 1e-3
_PULL_TO_UNIFORM = 0.05


def published_reward(verdicts: Tensor, log_prior: Tensor) -> Tensor:
    """`[n, skills]`: log q(z | s) − log p(z)."""
    return (verdicts[:, :-1].log_softmax(dim=1) - log_prior).clamp(min=-20)


def optimistic_reward(verdicts: Tensor, claims: Tensor, discrete: bool) -> Tensor:
    """`[n, skills]`, from the optimistic posterior q = q(z | s) + u · q(vacant | s).

    A discriminator alone pays least for the states that a skill has yet to visit. Here a vacant
    state pays what it would once the skill held it. The claims u, between 0 and 1, are drawn at
    random for each skill and state, so that different skills want different vacancies.

    A continuous actor climbs gradients, which log q has even far from a skill's states. Q-learning
    compares values, and is paid q itself: in logs, the noise among hopeless states would drown
    the cost of sharing one.
    """
    chances = verdicts.exp()
    hoped = chances[:, :-1] + claims * chances[:, -1:]
    if discrete:
        return hoped
    skills = claims.shape[1]
    return (skills * hoped).clamp(min=_LEAST_LIFT).log() / math.log(max(skills, 2))


def prior_loss(verdicts: Tensor, log_prior: Tensor, skills: Tensor, published: bool) -> Tensor:
    """Raise p(z | s₀) where log q(z | s₀, s_H) − log p(z | s₀) is above its mean.

    As published, skills were drawn from the prior, and this is REINFORCE. By default all were
    practised equally, so q is first re-weighted by the prior, and this is a Blahut-Arimoto step.
    """
    with torch.no_grad():
        logits = verdicts[:, :-1] + (0 if published else log_prior)
        gains = logits.log_softmax(dim=1) - log_prior
        if not published:
            gains -= _PULL_TO_UNIFORM * (log_prior + math.log(log_prior.shape[1]))
        gains = gains.gather(1, skills[:, None]).clamp(min=-5)
    return -((gains - gains.mean()) * log_prior.gather(1, skills[:, None])).mean()
