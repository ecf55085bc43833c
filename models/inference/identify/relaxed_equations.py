"""The linear relaxation's equations for one start, and the rows of J that they reveal.

Fix a start s, and let U[m, e] = p(m after i − 1 steps, e after i steps | s). Then

    Σₘ (B^{a₁…aᵢ}[s, e] − B^{a₁…aᵢ₋₁}[s, m] B^{aᵢ}[m, e]) U[m, e] = 0   for each e (equation 12),
    Σₑ (Bᵃ[m, e] − π(a | m)) U[m, e] = 0                                 for each m,

and J[m, e] = U[m, e] / Σₑ U[m, e]. The first family splits into one block per e. Each block's
weakest singular directions are handed to the second family, which fixes their weights.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space

from ....contracts.arrays import Bools, Floats, Ints
from ....contracts.limits import check_memory
from .inputs import GivenModel, Inputs
from .polytope import TINY

_SPARE_DIRECTIONS = 100
"""Kept beyond the null vectors: an almost singular block then costs no accuracy."""
_NULL_MARGIN = 100
"""A singular value within this factor of the noise may be zero."""
_STANDARD_ERRORS = 3
"""The width of an error bound."""
_BYTES_AN_ENTRY = 32.0
"""Four float64 copies of the largest array."""
_LEAST_SQUARE = 1e-30
"""A floor for a squared norm, in case every kept direction sums to zero."""


@dataclass(frozen=True)
class RevealedRows:
    """The rows of J that one start reveals."""

    states: Ints
    chain: Floats
    error_bounds: Floats
    consistent: bool


def block(
    inputs: Inputs, before: GivenModel, model: GivenModel, start: int, end: int, through: Ints
) -> Floats:
    """The matrix [class, middle] of equation 12 for one start and one end."""
    paths = before.probability[start][:, through]
    if not model.first_only:
        last = inputs.one_step.probability[through, :, end].T
        paths = (paths[:, None] * last).reshape(-1, len(through))
    return np.asarray((model.probability[start, :, end, None] - paths) * model.defined[start, end])


@dataclass(frozen=True)
class _Directions:
    """Singular directions of the blocks. Direction j moves U[:, end[j]] along vector[j]."""

    end: Ints
    vector: Floats
    value: Floats

    def __getitem__(self, chosen: Ints) -> "_Directions":
        return _Directions(self.end[chosen], self.vector[chosen], self.value[chosen])

    def gather(self, n_ends: int) -> Floats:
        """[end, direction]: 1 where the direction belongs to the end."""
        return np.asarray(self.end == np.arange(n_ends)[:, None], dtype=np.float64)


def rows_from_start(
    inputs: Inputs, before: GivenModel, model: GivenModel, start: int, reached: Bools
) -> RevealedRows | None:
    middles = np.flatnonzero(reached & inputs.live)
    ends = np.flatnonzero(inputs.support[middles].any(0))
    edges = inputs.support[np.ix_(middles, ends)]
    n_classes, n_balances = model.probability.shape[1], (inputs.n_actions - 1) * len(middles)
    open_directions = np.maximum(edges.sum(0) - (n_classes - 1), 1).sum()
    limit = n_balances + len(ends) + _SPARE_DIRECTIONS
    if not len(middles) or open_directions > limit:
        return None
    check_memory(
        _BYTES_AN_ENTRY * edges.size * max(len(middles), min(limit, open_directions) + len(ends)),
        f"the linear relaxation over {len(middles):,} intermediate states",
        "merge states, or leave the longer models out",
    )
    directions = _decompose(inputs, before, model, start, middles, ends)
    n_null = int((directions.value < _NULL_MARGIN * inputs.precision.noise).sum())
    if n_null > limit and inputs.precision.tolerance == 0:
        return None
    n_kept = max(min(n_null, limit), open_directions) + max(len(ends), _SPARE_DIRECTIONS)
    with_start = model.horizon == 2 and len(middles) == reached.sum()
    balances = _balances(inputs, middles, ends, start if with_start else None)
    flow, variations, variance, misfit = _solve(
        directions, int(n_kept), balances, inputs.precision.noise
    )
    revealed = _rows(inputs, middles, ends, flow, variations, variance)
    if with_start:
        totals = (x.sum(1)[None] for x in (flow, variations, variance))
        own = _rows(inputs, np.array([start]), middles, *totals)
        revealed = _merge(revealed, own)
    consistent = misfit <= inputs.precision.slack(n_classes)
    return RevealedRows(revealed.states, revealed.chain, revealed.error_bounds, consistent)


def _decompose(
    inputs: Inputs, before: GivenModel, model: GivenModel, start: int, middles: Ints, ends: Ints
) -> _Directions:
    """All singular directions of one start's blocks, weakest first."""
    edges = inputs.support[np.ix_(middles, ends)]
    owner = np.repeat(np.arange(len(ends)), edges.sum(0))
    vectors, values, first = np.zeros((len(owner), len(middles))), np.zeros(len(owner)), 0
    for end, through in zip(ends, edges.T, strict=True):
        matrix = block(inputs, before, model, start, int(end), middles[through])
        _, found, right = np.linalg.svd(matrix, full_matrices=len(matrix) < through.sum())
        vectors[first : first + len(right), through] = right
        values[first : first + len(found)] = found
        first += len(right)
    return _Directions(owner, vectors, values)[np.argsort(values, kind="stable")]


def _balances(
    inputs: Inputs, middles: Ints, ends: Ints, start: int | None
) -> tuple[Floats, Floats]:
    """Bᵃ − π(a) as [middle, action, end], and as [action, middle] for the step from `start`."""
    assert inputs.policy is not None
    inverse, policy = inputs.one_step.probability, inputs.policy
    onward = inverse[middles][:, :, ends] - policy[middles, :, None]
    if start is None:
        return onward, np.zeros((0, len(middles)))
    return onward, inverse[start][:, middles] - policy[start, :, None]


def _solve(
    directions: _Directions, n_kept: int, balances: tuple[Floats, Floats], noise: float
) -> tuple[Floats, Floats, Floats, float]:
    """Least squares for U over the weakest directions, subject to Σ U = 1.

    Returns U; its changes [middle, end, ·] under one standard error of each fitted weight; the
    variance that the other directions add; and the norm of the violated equations.
    """
    onward, first = balances
    n_ends, order = onward.shape[2], np.arange(len(directions.end))
    kept, dropped = directions[order[:n_kept]], directions[order[n_kept:]]
    variance = (dropped.gather(n_ends) @ (dropped.vector / (dropped.value[:, None] + noise)) ** 2).T
    coupled = (onward[:, :, kept.end] * kept.vector.T[:, None]).reshape(-1, len(kept.end))
    leak = max(np.matvec(onward**2, variance).max(), (first**2 @ variance.sum(1)).max(initial=0))
    coupled = np.vstack([coupled, first @ kept.vector.T]) / np.sqrt(1 + leak)
    weights, spread, misfit = _normalised_fit(
        np.vstack([np.diag(kept.value), coupled]), kept.vector.sum(1), noise
    )
    gather = kept.gather(n_ends)
    flow = (kept.vector.T * weights) @ gather.T
    variations = np.stack([kept.vector[own > 0].T @ spread[own > 0] for own in gather], axis=1)
    mass = min(1.0, max(np.abs(flow).sum(0).max(), np.abs(flow).sum(1).max()))
    error = max(noise * mass, misfit / np.sqrt(len(coupled)))
    return flow, error * variations, error**2 * variance, misfit


def _normalised_fit(matrix: Floats, totals: Floats, noise: float) -> tuple[Floats, Floats, float]:
    """The x with totals · x = 1 and least ‖matrix x‖, a root of its covariance, and that norm."""
    offset, basis = totals / max(float(totals @ totals), _LEAST_SQUARE), null_space(totals[None])
    left, values, right = np.linalg.svd(matrix @ basis, full_matrices=False)
    damped = values**2 + noise**2
    weights = offset - basis @ (right.T @ (values / damped * (left.T @ (matrix @ offset))))
    return weights, basis @ right.T / np.sqrt(damped), float(np.linalg.norm(matrix @ weights))


def _rows(
    inputs: Inputs, states: Ints, ends: Ints, flow: Floats, variations: Floats, variance: Floats
) -> RevealedRows:
    """Normalise each row of U, if its total is clearly above zero, and bound its error."""
    assert inputs.policy is not None
    total, total_variations = flow.sum(1), variations.sum(1)
    least = total - _STANDARD_ERRORS * np.sqrt((total_variations**2).sum(1) + variance.sum(1))
    clear = least > 0
    rows = flow[clear] / total[clear, None]
    changes = variations[clear] - rows[:, :, None] * total_variations[clear, None]
    errors = np.sqrt(np.vecdot(changes, changes) + variance[clear]) / least[clear, None]
    states, policy = states[clear], inputs.policy[states[clear]]
    gains = inputs.one_step.probability[states][:, :, ends] * errors[:, None]
    margins = _STANDARD_ERRORS * gains.max(2) + inputs.precision.tolerance
    bounds = (margins / np.where(policy > 0, policy, np.inf)).max(1)
    chain = np.zeros((len(states), len(inputs.support)))
    chain[:, ends] = np.maximum(rows, TINY)
    return RevealedRows(
        states, chain * inputs.support[states], bounds + inputs.precision.noise, True
    )


def _merge(revealed: RevealedRows, own: RevealedRows) -> RevealedRows:
    """Both sets of rows, keeping the better row of a state that is in each."""
    states = np.concatenate([revealed.states, own.states])
    bounds = np.concatenate([revealed.error_bounds, own.error_bounds])
    order = np.argsort(bounds)
    best = order[np.unique(states[order], return_index=True)[1]]
    return RevealedRows(
        states[best], np.vstack([revealed.chain, own.chain])[best], bounds[best], True
    )
