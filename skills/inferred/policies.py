"""Skills in a stochastic arena: closed-loop policies that maximise I(Z; S_H | S₀).

With the skills' policies, the skill inverse model p(z | s₀, g) ∝ p(z) p(g | s₀, z) is computed and
needs no discriminator. Planning on the reward log p(z | s₀, g) alternates with choosing p(z).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...contracts.arrays import Floats, Ints
from ...contracts.limits import check_memory
from ..information import capacity, even_shares, improve_shares, mutual_information
from .reachable import Arena

_WORK = 3e8
"""Multiplications in one planning sweep, beyond which fewer targets are tried."""
_MOST_RESTARTS = 4
_OPTIMISM = (0.3, 0.3, 0.1, 0.1, 0.03, 0.03, 0.01, 0.01, 1e-3, 1e-3, 1e-4, 1e-4, 1e-6, 1e-6)
"""Added to p(g | z) / p(g) in each round. Without it no skill would try a new end."""


@dataclass(frozen=True)
class Policies:
    actions: Ints
    """`[H, n, m]`: what each policy does at each step in each state."""
    ends: sparse.csr_array
    """`[m, n]`: the chance of ending in each state."""

    def action(self, row: int, step: int, place: int) -> int | None:
        return int(self.actions[step, place, row])


def affordable(arena: Arena) -> int:
    """How many policies can be planned at once in about a second."""
    return max(16, int(_WORK / (arena.moves.nnz * max(arena.horizon, 1))))


def best_responses(arena: Arena, rewards: Floats) -> tuple[Ints, Floats]:
    """Backward induction on m final rewards `[n, m]`: actions `[H, n, m]` and values `[n, m]`."""
    (n, m), k = rewards.shape, arena.n_actions
    size = n * m * (2 * arena.horizon + 16 * k)
    check_memory(size, "the skills' policies", "ask for fewer skills or a shorter horizon")
    actions, values = np.zeros((arena.horizon, n, m), np.min_scalar_type(k)), rewards
    for step in reversed(range(arena.horizon)):
        worth = (arena.moves @ values).reshape(n, k, m)
        values = worth.max(axis=1)
        actions[step] = (worth == values[:, None]).argmax(axis=1)
    return actions, values


def advance(arena: Arena, occupancy: Floats, actions: Ints) -> Floats:
    """`[n, m]` → `[n, m]`: one step of m policies."""
    taken = actions[:, None] == np.arange(arena.n_actions)[:, None]
    flows = (occupancy[:, None] * taken).reshape(-1, occupancy.shape[1])
    return np.asarray(arena.moves.T @ flows)


def end_states(arena: Arena, actions: Ints, start: int = 0) -> Floats:
    """`[m, n]`: p(s_H | s₀, z) for the policies `[H, n, m]`."""
    occupancy: Floats = np.zeros(actions.shape[1:])
    occupancy[start] = 1
    for chosen in actions:
        occupancy = advance(arena, occupancy, chosen)
    return occupancy.T


def plan_policies(arena: Arena, targets: Ints, skills: int | None) -> tuple[Policies, Floats]:
    """One policy for each target, and their weights: multiples of 1/`skills`, or else learned.

    The alternation finds a local optimum, so in a small arena it also starts from noisy targets.
    """
    wanted = (arena.outcomes[:, None] == arena.outcomes[targets]).astype(float)
    restarts = min(_MOST_RESTARTS, affordable(arena) // (200 * len(targets)))
    noise = np.random.default_rng(0).random((restarts, arena.outcomes.max() + 1, len(targets)))
    beginnings = [wanted, *(wanted + 2 * each[arena.outcomes] for each in noise)]
    rounds = (found for rewards in beginnings for found in _alternate(arena, rewards, skills))
    return max(rounds, key=lambda found: found[0])[1:]


def _alternate(
    arena: Arena, rewards: Floats, skills: int | None
) -> Iterator[tuple[float, Policies, Floats]]:
    """Each round's information, policies and weights."""
    shares = even_shares(skills or 1, rewards.shape[1])
    for optimism in _OPTIMISM:
        actions = best_responses(arena, rewards)[0]
        ends = end_states(arena, actions)
        channel = ends @ arena.pooling
        if skills is None:
            weights = capacity(channel, tolerance=1e-4).prior
        else:
            shares = improve_shares(channel, shares)
            weights = shares / skills
        yield (
            mutual_information(channel, weights),
            Policies(actions, sparse.csr_array(ends)),
            weights,
        )
        lift = channel / (weights @ channel + 1e-9)
        rewards = np.log(lift + optimism).T[arena.outcomes]
