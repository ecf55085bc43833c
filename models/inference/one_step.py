"""From B and π to dynamics (Hutter and Hansen, section 4).

For each s, solve Σ_s' B^a[s, s'] J[s, s'] = π(a | s) for J ≥ 0; then W^a = B^a ⊙ J. The systems
are tiny, so those of one size are solved together. Their axes are `[successor, action, source]`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...contracts.arrays import Bools, Floats, Ints
from ..inverse.protocol import InverseModel, InverseTable
from .dynamics import TabularDynamics

EXACT = 1e-12
"""A residual below this is rounding."""
INDEPENDENT = 1e-9
"""A column counts towards the rank if this much of it is left after projecting out the others."""
_BATCH_ENTRIES = 200_000
_NEWTON_STEPS, _SCALING_STEPS = 60, 300


@dataclass(frozen=True)
class OneStepSolution:
    marginal: Floats
    """`[m]`: J on each of the table's pairs."""
    transition: sparse.csr_array
    """`[sources·k, successors]`: p(successor | source, a); an unknown action's row is empty."""
    unique: Bools
    """`[sources]`: whether B has full column rank on the source's successors."""
    residual: Floats
    """`[sources]`: max_a |Σ B J − π|."""


def infer(model: InverseModel, terminal: Bools | None = None) -> TabularDynamics:
    """The dynamics behind an inverse model over states."""
    table = model.table()
    d = len(table.policy)
    solution = solve_one_step(table, d)
    terminal = np.zeros(d, bool) if terminal is None else terminal
    unique = solution.unique | terminal
    return TabularDynamics(solution.transition, terminal, unique, solution.residual, table.policy)


def solve_one_step(table: InverseTable, n_successors: int) -> OneStepSolution:
    """Solve for every source, be it a state or a local model's context.

    Where J is free, it is the solution nearest in KL to the table's frequencies, or of maximum
    entropy without any. Where no J fits, it minimises KL(B J ‖ π).
    """
    n_sources = len(table.policy)
    marginal = np.zeros(len(table.source))
    unique, residual = np.zeros(n_sources, bool), np.zeros(n_sources)
    for sources, rows in _batches(table):
        inverse = np.ascontiguousarray(table.inverse[rows].transpose(0, 2, 1), float)
        policy = np.ascontiguousarray(table.policy[sources].T, float)
        prior = np.ones(rows.shape) if table.frequency is None else table.frequency[rows]
        solved, unique[sources] = _solve(inverse, policy, prior / prior.sum(axis=0))
        marginal[rows], residual[sources] = solved, _residual(inverse, policy, solved)
    return OneStepSolution(marginal, _conditional(table, marginal, n_successors), unique, residual)


def _batches(table: InverseTable) -> Iterator[tuple[Ints, Ints]]:
    """Sources `[b]` that have n successors each, and their rows `[n, b]` of the table."""
    sizes = np.bincount(table.source, minlength=len(table.policy))
    first_rows = np.cumsum(sizes) - sizes
    for size in np.flatnonzero(np.bincount(sizes)[1:]) + 1:
        alike = np.flatnonzero(sizes == size)
        step = max(1, _BATCH_ENTRIES // (size * table.policy.shape[1]))
        for start in range(0, len(alike), step):
            sources = alike[start : start + step]
            yield sources, first_rows[sources] + np.arange(size)[:, None]


def _solve(inverse: Floats, policy: Floats, prior: Floats) -> tuple[Floats, Bools]:
    solved, unique = _least_squares(inverse, policy)
    settled = unique & (solved > -EXACT).all(axis=0) & (_residual(inverse, policy, solved) < EXACT)
    solved = np.where(settled, np.maximum(solved, 0), prior)
    for improve in (_project, _scale):
        open_ = _residual(inverse, policy, solved) > EXACT
        if open_.any():
            solved[:, open_] = improve(inverse[..., open_], policy[:, open_], prior[:, open_])
    return solved, unique


def _residual(inverse: Floats, policy: Floats, marginal: Floats) -> Floats:
    return np.asarray(np.abs(np.einsum("nab,nb->ab", inverse, marginal) - policy).max(axis=0))


def _least_squares(inverse: Floats, policy: Floats) -> tuple[Floats, Bools]:
    """Modified Gram-Schmidt across the batch; LAPACK would pay its overhead once a source."""
    n, k, batch = inverse.shape
    solved, full_rank = np.zeros((n, batch)), np.full(batch, n <= k)
    if n > k:
        return solved, full_rank
    columns = np.concatenate([inverse, policy[None]])
    loadings = []
    for j in range(n):
        square = np.einsum("ab,ab->b", columns[j], columns[j])
        full_rank &= square > INDEPENDENT**2
        overlap = np.einsum("nab,ab->nb", columns[j + 1 :], columns[j])
        loadings.append(overlap / np.where(full_rank, square, np.inf))
        columns[j + 1 :] -= loadings[j][:, None] * columns[j]
    for j in reversed(range(n)):
        solved[j] = loadings[j][-1] - (loadings[j][:-1] * solved[j + 1 :]).sum(axis=0)
    return solved, full_rank


def _project(inverse: Floats, policy: Floats, prior: Floats) -> Floats:
    """The solution nearest to the prior has the form prior·exp(Bᵀλ): Newton's method finds λ."""
    marginal, ridge = prior.copy(), 1e-14 * np.eye(len(policy))
    for _ in range(_NEWTON_STEPS):
        gap = policy - np.einsum("nab,nb->ab", inverse, marginal)
        if np.abs(gap).max() < EXACT / 100:
            break
        curvature = np.einsum("nab,nb,ncb->bac", inverse, marginal, inverse) + ridge
        move = np.einsum(
            "nab,ba->nb", inverse, np.linalg.solve(curvature, gap.T[..., None])[..., 0]
        )
        marginal *= np.exp(move / np.maximum(1, np.abs(move).max(axis=0)))
        marginal /= marginal.sum(axis=0)
    return marginal


def _scale(inverse: Floats, policy: Floats, prior: Floats) -> Floats:
    """Generalised iterative scaling: slow, but it also converges where no J fits exactly."""
    marginal, tiny = prior.copy(), np.finfo(float).tiny
    for _ in range(_SCALING_STEPS):
        implied = np.einsum("nab,nb->ab", inverse, marginal)
        gap = np.log(policy + tiny) - np.log(implied + tiny)
        marginal *= np.exp(np.einsum("nab,ab->nb", inverse, gap))
    return np.asarray(marginal / np.maximum(marginal.sum(axis=0), tiny))


def _conditional(table: InverseTable, marginal: Floats, n_successors: int) -> sparse.csr_array:
    """p(s' | s, a) = W^a[s, s'] / Σ W^a[s, ·]."""
    n_sources, k = table.policy.shape
    pair, action = np.divmod(np.flatnonzero(table.inverse), k)
    rows = table.source[pair] * k + action
    joint = table.inverse[pair, action] * marginal[pair] * (table.policy.ravel()[rows] > 0)
    totals = np.bincount(rows, joint, n_sources * k)
    places = (rows.astype(np.int32), table.successor[pair].astype(np.int32))
    probabilities = joint / np.where(totals > 0, totals, 1)[rows]
    matrix = sparse.csr_array((probabilities, places), shape=(n_sources * k, n_successors))
    matrix.eliminate_zeros()
    return matrix
