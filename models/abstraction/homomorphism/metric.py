"""The lax bisimulation metric (Taylor, Precup and Panangaden), and merging by it."""

import numpy as np
from scipy import sparse

from ....contracts.arrays import Floats, Ints
from ....contracts.errors import InvmdpError
from ....contracts.limits import check_memory
from ..protocol import UNSEEN
from .exact import minimal_image
from .maps import Homomorphism
from .mdp import FiniteMDP
from .quotient import quotient
from .transport import best_matches
from .values import check_discount

MAX_TRANSITIONS = 8_000
"""The most that the minimal image may have: the work grows with their square."""
_ACCURACY = 1e-10
"""The metric's error, as a share of its largest possible value."""
_SWEEPS = 40
"""Sweeps between two solves of the transport problems, which cost far more."""
_DOUBLE_PRECISION = 1e-14
"""No smaller relative change can be told from rounding."""


def lax_metric(mdp: FiniteMDP, discount: float = 0.9) -> Floats:
    """`[d, d]`: the fixed point of d(s, t) = the Hausdorff distance, over actions, of δ.

    δ((s, a), (t, b)) = |R(s, a) − R(t, b)| + γ W₁(P(s, a), P(t, b)). It is zero between the
    states that the minimal image merges, and |V*(s) − V*(t)| ≤ d(s, t). A state of which nothing
    is known has NaN.
    """
    check_memory(8 * mdp.n_states**2, "the metric", "ask for that of minimal_image(mdp).image")
    exact = minimal_image(mdp)
    metric = _fixed_point(exact.image, discount)[np.ix_(exact.state_map, exact.state_map)]
    metric[exact.state_map == UNSEEN] = metric[:, exact.state_map == UNSEEN] = np.nan
    return np.asarray(metric)


def merge_within(mdp: FiniteMDP, radius: float, discount: float = 0.9) -> Homomorphism:
    """Merge each state into a representative at most `radius` away in the lax metric.

    Then |V*(s) − V̄*(f(s))| ≤ radius / (1 − γ).
    """
    if not radius >= 0:
        raise InvmdpError(f"the radius must be at least 0, not {radius}")
    exact = minimal_image(mdp)
    image, metric = exact.image, _fixed_point(exact.image, discount)
    representative = _representatives(
        np.where(image.kinds[:, None] == image.kinds, metric, np.nan), radius
    )
    state_pairs = np.column_stack([np.arange(image.n_states), representative])
    down, up = (
        _match_actions(image, discount * metric, side)[0]
        for side in (state_pairs, state_pairs[:, ::-1])
    )
    is_representative = representative == np.arange(image.n_states)
    down[is_representative] = up[is_representative] = np.arange(image.n_actions)
    return exact.then(quotient(image, representative, down, up))


def _fixed_point(mdp: FiniteMDP, discount: float) -> Floats:
    """The metric, by strategy iteration from an upper bound.

    Each round fixes the best matching action and its optimal coupling for every two states, and
    then iterates the cheap linear update that they define.
    """
    check_discount(discount)
    if (transitions := mdp.with_self_loops.nnz) > MAX_TRANSITIONS:
        raise InvmdpError(
            f"the minimal image has {transitions:,} transitions, past the metric's limit of "
            f"{MAX_TRANSITIONS:,}; use the minimal image without merging further"
        )
    d, diameter = mdp.n_states, float(np.ptp(mdp.reward)) / (1 - discount)
    state_pairs, metric = np.argwhere(np.ones((d, d))), diameter * (1 - np.eye(d))
    settled = diameter * max(_ACCURACY * (1 - discount), _DOUBLE_PRECISION)
    while True:
        matches, couplings = _match_actions(mdp, discount * metric, state_pairs)
        theirs = np.take_along_axis(mdp.reward[state_pairs[:, 1]], matches, axis=1)
        gaps = np.abs(mdp.reward[state_pairs[:, 0]] - theirs).ravel()
        for sweep in range(_SWEEPS):
            delta = (gaps + couplings @ (discount * metric.ravel())).reshape(d, d, -1)
            directed = np.maximum.reduce(list(delta.transpose(2, 0, 1)))
            metric, earlier = np.minimum(metric, np.maximum(directed, directed.T)), metric
            if (earlier - metric).max() <= settled:
                if sweep == 0:
                    return np.asarray(metric)
                break


def _match_actions(
    mdp: FiniteMDP, ground_cost: Floats, state_pairs: Ints
) -> tuple[Ints, sparse.csr_array]:
    """`best_matches` for the MDP, with the couplings as a sparse array."""
    matrix = mdp.with_self_loops
    indptr, successors = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    matches, ends, places, masses = best_matches(
        indptr, successors, matrix.data, mdp.reward, ground_cost, np.ascontiguousarray(state_pairs)
    )
    return matches, sparse.csr_array((masses, places, ends), (matches.size, ground_cost.size))


def _representatives(metric: Floats, radius: float) -> Ints:
    """Each state's nearest centre in a greedy cover by balls of this radius. NaN never merges."""
    near, representatives = metric <= radius, []
    uncovered, reach = np.ones(len(metric), bool), near.sum(axis=1)
    while uncovered.any():
        representatives.append(int(np.where(uncovered, reach, -1).argmax()))
        covered = uncovered & near[representatives[-1]]
        uncovered, reach = uncovered & ~covered, reach - near[:, covered].sum(axis=1)
    return np.asarray(np.take(representatives, np.nanargmin(metric[:, representatives], axis=1)))
