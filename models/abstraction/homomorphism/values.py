"""Discounted values and optimal policies of a finite MDP."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import spsolve

from ....contracts.arrays import Floats, Ints
from ....contracts.errors import InvmdpError
from .mdp import FiniteMDP

_CONVERGED = 1e-14
"""A policy is optimal once no action gains this share of the largest value: rounding."""
_FIRST_SWEEPS, _MOST_SWEEPS = 16, 256
"""Value-iteration sweeps between two solves. They double while the policy still changes."""


def optimal_values(mdp: FiniteMDP, discount: float = 0.99) -> Floats:
    """`[d]`: V*(s) = max_a R(s, a) + γ Σ P(s' | s, a) V*(s')."""
    return _solve(mdp, discount)[0]


def optimal_policy(mdp: FiniteMDP, discount: float = 0.99) -> Ints:
    """`[d]`: an action that attains V*."""
    return _solve(mdp, discount)[1]


def policy_values(mdp: FiniteMDP, policy: ArrayLike, discount: float = 0.99) -> Floats:
    """`[d]`: V = (I − γ P_π)⁻¹ R_π, for actions `[d]` or probabilities `[d, k]`."""
    check_discount(discount)
    chosen, (d, k) = np.asarray(policy), mdp.reward.shape
    if chosen.shape == (d,):
        chosen = chosen[:, None] == np.arange(k)
    if chosen.shape != (d, k) or chosen.min() < 0 or not np.allclose(chosen.sum(axis=1), 1):
        raise InvmdpError(
            f"a policy is one of the {k} actions, or a distribution over them, for each of the "
            f"{d} states; this array of shape {np.shape(policy)} is neither"
        )
    pairs = np.flatnonzero(chosen)
    shares = chosen.ravel()[pairs].astype(float)
    mixture = sparse.csr_array((shares, (pairs // k, pairs)), (d, d * k))
    system = sparse.csc_array(sparse.eye_array(d) - discount * (mixture @ mdp.with_self_loops))
    return np.atleast_1d(spsolve(system, mixture @ mdp.reward.ravel()))


def check_discount(discount: float) -> None:
    if not 0 <= discount < 1:
        raise InvmdpError(f"the discount must be at least 0 and below 1, not {discount}")


def _solve(mdp: FiniteMDP, discount: float) -> tuple[Floats, Ints]:
    """Policy iteration, with sweeps of value iteration that spread values across a wide world."""
    # Rows by action first make the maximum over actions a few whole-array operations.
    discounted = discount * mdp.with_self_loops[mdp.pairs_of(np.arange(mdp.n_states)).T.ravel()]
    reward = np.ascontiguousarray(mdp.reward.T)
    policy, sweeps, best = reward.argmax(axis=0), _FIRST_SWEEPS, -np.inf
    while True:
        values = swept = policy_values(mdp, policy, discount)
        q_values = reward + (discounted @ values).reshape(reward.shape)
        gain = (q_values.max(axis=0) - values).max()
        # A total that stops rising means that only rounding is left.
        if gain <= _CONVERGED * np.abs(values).max() or values.sum() <= best:
            return values, policy
        for _ in range(sweeps):
            q_values = reward + (discounted @ swept).reshape(reward.shape)
            swept = q_values.max(axis=0)
        policy, sweeps, best = q_values.argmax(axis=0), min(2 * sweeps, _MOST_SWEEPS), values.sum()
