"""Skills in a stochastic world: closed-loop policies that maximise I(Z; S_H | S₀).

This is the objective of VIC (Gregor et al., 2016, https://arxiv.org/abs/1611.07507). Given the
dynamics, the skill inverse model p(z | s₀, g) ∝ p(z) p(g | s₀, z) is computed, and needs no
discriminator. Planning on the reward log p(z | s₀, g) alternates with choosing p(z).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...contracts.arrays import Floats, Ints
from ...models.inference.recursion.max_sum import backward_induction
from ...models.inference.recursion.skill_posterior import end_states
from ..information import capacity, even_shares, improve_shares, mutual_information
from .reachable import ReachableMDP

_WORK = 3e8
"""Multiplications in one planning sweep: about a second. Beyond it fewer targets are tried."""
_MOST_RESTARTS = 4
"""Restarts help only a little, so they are few."""
_OPTIMISM = (0.3, 0.3, 0.1, 0.1, 0.03, 0.03, 0.01, 0.01, 1e-3, 1e-3, 1e-4, 1e-4, 1e-6, 1e-6)
"""Added to p(g | z) / p(g) in each round. Without it no skill would try a new end."""
_LEAST_POLICIES = 16
"""So many are planned however large the world is."""
_RESTART_COST = 200
"""A restart is charged this many sweeps, so that only small worlds get any."""
_RESTART_NOISE = 2
"""Larger than a target's reward of 1, so that a restart can prefer another end."""
_PRIOR_TOLERANCE = 1e-4
"""Nats by which a round's prior may fall short of the capacity."""


@dataclass(frozen=True)
class Policies:
    """m closed-loop policies of H steps."""

    actions: Ints
    """`[H, n, m]`: what each policy does at each step in each state."""
    ends: sparse.csr_array
    """`[m, n]`: the probability of ending in each state."""

    def action(self, row: int, step: int, index: int) -> int | None:
        return int(self.actions[step, index, row])


def max_policies(mdp: ReachableMDP) -> int:
    """How many policies can be planned at once in about a second."""
    return max(_LEAST_POLICIES, int(_WORK / (mdp.transition.nnz * max(mdp.horizon, 1))))


def plan_policies(mdp: ReachableMDP, targets: Ints, skills: int | None) -> tuple[Policies, Floats]:
    """One policy for each target, and their weights: multiples of 1/`skills`, or else learned.

    The alternation finds a local optimum, so in a small world it also starts from noisy targets.
    """
    wanted = (mdp.outcomes[:, None] == mdp.outcomes[targets]).astype(float)
    restarts = min(_MOST_RESTARTS, max_policies(mdp) // (_RESTART_COST * len(targets)))
    noise = np.random.default_rng(0).random((restarts, mdp.outcomes.max() + 1, len(targets)))
    beginnings = [wanted, *(wanted + _RESTART_NOISE * each[mdp.outcomes] for each in noise)]
    rounds = (found for rewards in beginnings for found in _alternate(mdp, rewards, skills))
    return max(rounds, key=lambda found: found[0])[1:]


def _alternate(
    mdp: ReachableMDP, rewards: Floats, skills: int | None
) -> Iterator[tuple[float, Policies, Floats]]:
    """Plan and re-weight in turn, yielding each round's information, policies and weights."""
    shares = even_shares(skills or 1, rewards.shape[1])
    for optimism in _OPTIMISM:
        actions = backward_induction(mdp.transition, mdp.horizon, rewards)[0]
        ends = end_states(mdp.transition, actions)
        channel = ends @ mdp.pooling
        if skills is None:
            weights = capacity(channel, tolerance=_PRIOR_TOLERANCE).prior
        else:
            shares = improve_shares(channel, shares)
            weights = shares / skills
        yield (
            mutual_information(channel, weights),
            Policies(actions, sparse.csr_array(ends)),
            weights,
        )
        ratio = channel / (weights @ channel + 1e-9)
        rewards = np.log(ratio + optimism).T[mdp.outcomes]
