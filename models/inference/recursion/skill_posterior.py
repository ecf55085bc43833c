"""The skill inverse model p(z | s₀, g) ∝ p(z | s₀) p(g | s₀, z), at any horizon.

p(g | s₀, z) is the recursion's sum with skill z's policy as π. It is multiplied out from s₀
instead of from g, so that one pass serves every g.
"""

import numpy as np
from scipy import sparse

from ....contracts.arrays import Floats, Ints


def propagate(transition: sparse.csr_array, occupancy: Floats, actions: Ints) -> Floats:
    """The state distributions `[n, m]` of m policies, one step later."""
    taken = actions[:, None] == np.arange(transition.shape[0] // len(occupancy))[:, None]
    flows = (occupancy[:, None] * taken).reshape(-1, occupancy.shape[1])
    return np.asarray(transition.T @ flows)


def end_states(transition: sparse.csr_array, actions: Ints, start: int = 0) -> Floats:
    """`[m, n]`: p(s_H | s₀, z) for the policies `[H, n, m]`."""
    occupancy: Floats = np.zeros(actions.shape[1:])
    occupancy[start] = 1
    for chosen in actions:
        occupancy = propagate(transition, occupancy, chosen)
    return occupancy.T


def skill_posterior(ends: sparse.csr_array, prior: Floats, outcomes: Ints, end: int) -> Floats:
    """p(z | s₀, g), for the outcome g of the state `end`; NaN if no skill has it."""
    joint = prior * (ends @ (outcomes == outcomes[end]).astype(float))
    return np.asarray(joint / joint.sum() if joint.any() else joint + np.nan)
