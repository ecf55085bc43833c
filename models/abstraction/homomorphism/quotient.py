"""Building an image once it is known which states and actions go together."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ....contracts.arrays import Floats, Ints
from ....contracts.errors import InvmdpError
from ...inference.dynamics import TabularDynamics
from ..protocol import UNSEEN
from .maps import Homomorphism
from .mdp import FiniteMDP


def quotient(
    mdp: FiniteMDP,
    representative: Ints,
    action_map: Ints,
    action_lift: Ints,
    weights: Floats | None = None,
) -> Homomorphism:
    """The image that merges each state into its representative, whose actions it keeps.

    Args:
        representative: `[d]`. A representative stands for itself.
        weights: `[d, k]`. With them an abstract pair is the weighted mean of its lifts; without,
            it is the representative's own.
    """
    representatives, state_map = np.unique(representative[mdp.present], return_inverse=True)
    block = np.full(mdp.n_states, UNSEEN)
    block[mdp.present] = state_map
    if weights is None:
        members, pairs = representatives, mdp.pairs_of(representatives).ravel()
    else:
        members = np.flatnonzero(mdp.present)
        pairs = (members[:, None] * mdp.n_actions + action_lift[members]).ravel()
    shares = np.ones(len(pairs)) if weights is None else weights.ravel()[pairs]
    rows = mdp.pairs_of(block[members]).ravel()
    shape = (len(representatives) * mdp.n_actions, mdp.reward.size)
    mixture = sparse.csr_array((shares / np.bincount(rows, shares)[rows], (rows, pairs)), shape)
    return Homomorphism(
        mdp, _image(mdp, block, representatives, mixture), block, action_map, action_lift
    )


def from_maps(mdp: FiniteMDP, state_map: ArrayLike, action_map: ArrayLike) -> Homomorphism:
    """A candidate (f `[d]`, g `[d, k]`) for `check`. An abstract pair copies its first pair."""
    f, g = _checked_maps(mdp, state_map, action_map)
    d, k, width = mdp.n_states, mdp.n_actions, int(g.max()) + 1
    representatives = np.unique(f, return_index=True)[1]
    used, first = np.unique(f[:, None] * width + g, return_index=True)
    source = np.repeat(representatives * k, width)
    source[used] = first
    lift = np.zeros((d, width), int)
    lift[np.arange(d)[:, None], g] = np.arange(k)
    # An abstract action that nothing is mapped onto lifts as the one that it copies.
    lift = np.take_along_axis(lift, g.ravel()[source].reshape(-1, width)[f], axis=1)
    rows = np.arange(len(source))
    mixture = sparse.csr_array((np.ones(len(rows)), (rows, source)), (len(rows), d * k))
    return Homomorphism(mdp, _image(mdp, f, representatives, mixture), f, g, lift)


def _image(
    mdp: FiniteMDP, block: Ints, representatives: Ints, mixture: sparse.csr_array
) -> FiniteMDP:
    """`mixture[s̄·k̄ + ā, s·k + a]` is the share of a pair in an abstract pair."""
    transition = sparse.csr_array(mixture @ mdp.into_blocks(block))
    dynamics = TabularDynamics.given(transition, mdp.dynamics.terminal[representatives])
    reward = (mixture @ mdp.reward.ravel()).reshape(len(representatives), -1)
    return FiniteMDP(dynamics, reward, mdp.goal[representatives])


def _checked_maps(mdp: FiniteMDP, state_map: ArrayLike, action_map: ArrayLike) -> tuple[Ints, Ints]:
    f, g, (d, k) = np.asarray(state_map), np.asarray(action_map), mdp.reward.shape
    if f.shape != (d,) or g.shape != (d, k) or {f.dtype.kind, g.dtype.kind} - {"i", "u"}:
        raise InvmdpError(
            f"f and g must be integers of the shapes ({d},) and ({d}, {k}), not {f.dtype} "
            f"{f.shape} and {g.dtype} {g.shape}"
        )
    if wrong := sorted(set(g.ravel().tolist()) - set(range(k))):
        raise InvmdpError(f"g must give abstract actions from 0 to {k - 1}, not {wrong[0]}")
    return np.unique(f, return_inverse=True)[1], g.astype(int)
