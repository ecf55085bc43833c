"""The lax bisimulation metric (Taylor, Precup and Panangaden), and merging what is near in it."""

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
from .transport import best_answers
from .values import check_discount

MAX_TRANSITIONS = 8_000
"""The most that the minimal image may have: the work grows with their square."""
_ACCURACY = 1e-10
_SWEEPS = 40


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
    """Merge each state into a leader at most `radius` away: |V*(s) − V̄*(f(s))| ≤ radius/(1 − γ)."""
    if not radius >= 0:
        raise InvmdpError(f"the radius must be at least 0, not {radius}")
    exact = minimal_image(mdp)
    image, metric = exact.image, _fixed_point(exact.image, discount)
    leader = _leaders(np.where(image.kinds[:, None] == image.kinds, metric, np.nan), radius)
    couples = np.column_stack([np.arange(image.n_states), leader])
    down, up = (_answer(image, discount * metric, side)[0] for side in (couples, couples[:, ::-1]))
    leads = leader == np.arange(image.n_states)
    down[leads] = up[leads] = np.arange(image.n_actions)
    return exact.then(quotient(image, leader, down, up))


def _fixed_point(mdp: FiniteMDP, discount: float) -> Floats:
    """Strategy iteration from above: fix the best answers and couplings, sweep cheaply, repeat."""
    check_discount(discount)
    if mdp.closed.nnz > MAX_TRANSITIONS:
        raise InvmdpError(
            f"the minimal image has {mdp.closed.nnz:,} transitions, past the metric's limit of "
            f"{MAX_TRANSITIONS:,}; use the minimal image without merging further"
        )
    d, diameter = mdp.n_states, float(np.ptp(mdp.reward)) / (1 - discount)
    couples, metric = np.argwhere(np.ones((d, d))), diameter * (1 - np.eye(d))
    settled = diameter * max(_ACCURACY * (1 - discount), 1e-14)
    while True:
        answers, couplings = _answer(mdp, discount * metric, couples)
        theirs = np.take_along_axis(mdp.reward[couples[:, 1]], answers, axis=1)
        gaps = np.abs(mdp.reward[couples[:, 0]] - theirs).ravel()
        for sweep in range(_SWEEPS):
            delta = (gaps + couplings @ (discount * metric.ravel())).reshape(d, d, -1)
            directed = np.maximum.reduce(list(delta.transpose(2, 0, 1)))
            metric, earlier = np.minimum(metric, np.maximum(directed, directed.T)), metric
            if (earlier - metric).max() <= settled:
                if sweep == 0:
                    return np.asarray(metric)
                break


def _answer(mdp: FiniteMDP, ahead: Floats, couples: Ints) -> tuple[Ints, sparse.csr_array]:
    matrix = mdp.closed
    indptr, successors = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    answers, ends, places, masses = best_answers(
        indptr, successors, matrix.data, mdp.reward, ahead, np.ascontiguousarray(couples)
    )
    return answers, sparse.csr_array((masses, places, ends), (answers.size, ahead.size))


def _leaders(metric: Floats, radius: float) -> Ints:
    """A greedy cover by balls; each state then takes its nearest leader. NaN never merges."""
    near, leaders = metric <= radius, []
    uncovered, reach = np.ones(len(metric), bool), near.sum(axis=1)
    while uncovered.any():
        leaders.append(int(np.where(uncovered, reach, -1).argmax()))
        covered = uncovered & near[leaders[-1]]
        uncovered, reach = uncovered & ~covered, reach - near[:, covered].sum(axis=1)
    return np.asarray(np.take(leaders, np.nanargmin(metric[:, leaders], axis=1)))
