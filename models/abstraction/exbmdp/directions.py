"""Finding the directions of feature space in which the controlled state shows.

Actions are independent of the distractors, and so is anything computed from actions and controlled
states. Such a quantity is an instrumental variable: whatever it predicts in an observation is
controlled.
"""

import numpy as np
from scipy import linalg, sparse

from ....contracts.arrays import Floats, Ints
from ..labels import class_means, renumbered
from .frames import FrameTransitions
from .scores import SIGNIFICANT, fold_of, is_gain
from .whitening import BLOCK_FRAMES, RANK_TOLERANCE

_SEED_DIRECTIONS = 8
"""Singular vectors in a dense seed. It need only separate a few states, which later rounds grow."""
_SEED_PAIRS = 6
"""The most pairs of columns in a sparse seed, for the same reason."""
_MAX_DIRECTIONS = 400
"""One direction a state is enough, and the learner is meant for a few hundred states."""
_RARE_CONTEXTS = 16
"""The most contexts that get a direction of their own in one round, which bounds the work."""
_OUTLIER_WEIGHT = 4
"""Keeps a pair of columns that one or two large steps dominate from looking significant."""
_SEED_SHARE = 0.5
"""A pair of columns joins a seed if it scores this share of the best. Weaker ones add noise."""
_NOISE_MARGIN = 1.05
"""Power iteration underestimates the noise level, so a direction must beat it by this factor."""
_POWER_ITERATIONS = 20
"""The noise level is needed only to within a few percent."""


def dense_seed(points: Floats, labels: Ints, steps: FrameTransitions) -> Floats:
    """The frames projected on the directions whose change depends most on the action.

    These are the leading singular vectors of the action moments C_a, taken after removing what
    `labels` explain.
    """
    moments = _action_moments(*_changes(points, labels, steps), steps.actions, steps.n_actions)
    return points @ _top_axes(moments)


def sparse_seed(columns: Floats, labels: Ints, steps: FrameTransitions) -> Floats:
    """The frames' values in the few columns i, j for which x_i Δx_j depends most on the action.

    Where single features show the state, this needs far less data than `dense_seed`.
    """
    before, change = _changes(columns, labels, steps)
    signal = (_action_moments(before, change, steps.actions, steps.n_actions) ** 2).sum(axis=0)
    before, change = np.square(before, out=before), np.square(change, out=change)
    largest = _OUTLIER_WEIGHT * np.outer(before.max(axis=0), change.max(axis=0))
    scores = signal / (before.T @ change + largest + 1)
    best = np.argsort(scores, axis=None)[-_SEED_PAIRS:]
    best = best[scores.flat[best] >= _SEED_SHARE * scores.max()]
    chosen = np.unique(np.unravel_index(best, scores.shape))
    return columns[:, chosen[chosen < columns.shape[1]]]


def unexplained_control(points: Floats, labels: Ints, steps: FrameTransitions, given: Ints) -> bool:
    """Whether actions move something that the labels do not show.

    The moments' leading directions come from half of the steps and are scored on the others,
    where the score is a martingale, near standard normal, if nothing is left to find.

    Args:
        given: For each step, what the action is held against. Given (s, s') nothing exogenous
            can score. Given s alone the test finds more, but so do distractors whose look
            depends on the state.
    """
    before, change = _changes(points, labels, steps)
    train = fold_of(steps.sources, 2) == 0
    if train.all() or not points.shape[1]:
        return False
    moments = _action_moments(before[train], change[train], steps.actions[train], steps.n_actions)
    axes = _top_axes(moments)
    by_action = np.einsum("atj,tj->ta", before[~train] @ (moments @ axes), change[~train] @ axes)
    taken = np.eye(steps.n_actions, dtype=np.float32)[steps.actions[~train]]
    expected = class_means(given[~train], taken)[given[~train]]
    terms = (by_action * (taken - expected)).sum(axis=1, dtype=float)
    return is_gain(terms.sum(), np.sqrt(terms @ terms), len(terms))


def _changes(points: Floats, labels: Ints, steps: FrameTransitions) -> tuple[Floats, Floats]:
    """x_t with a constant 1 appended, and x_{t+1} − x_t, where x is less its label's mean."""
    rest = np.ones((len(points), points.shape[1] + 1), np.float32)
    np.subtract(points, class_means(labels, points)[labels], out=rest[:, :-1])
    before, change = rest[steps.sources], rest[steps.targets, :-1]
    change -= before[:, :-1]
    # The labels' means are estimates, and their errors must not pass for an effect of the action.
    moves = renumbered(labels[steps.sources], labels[steps.targets])
    change -= class_means(moves, change)[moves]
    return before, change


def _action_moments(before: Floats, change: Floats, actions: Ints, n_actions: int) -> Floats:
    """C_a = Σ_t (1[a_t = a] − π_a) x_t Δx_tᵀ / √π_a: zero in expectation on the exogenous."""
    sums = np.stack([before[actions == a].T @ change[actions == a] for a in range(n_actions)])
    shares = (np.bincount(actions, minlength=n_actions) / len(actions)).astype(np.float32)
    shares = shares[:, None, None]
    return np.asarray((sums - shares * sums.sum(axis=0)) / np.sqrt(np.maximum(shares, 1e-9)))


def _top_axes(moments: Floats) -> Floats:
    """The leading right singular vectors of the stacked moments, as columns."""
    width = moments.shape[-1]
    rows = moments.reshape(-1, width)
    subset = (max(width - _SEED_DIRECTIONS, 0), width - 1)
    return np.asarray(linalg.eigh(rows.T @ rows, subset_by_index=subset)[1])


def predictable_part(points: Floats, labels: Ints, steps: FrameTransitions) -> Floats:
    """`[frames, directions]`: each frame's point as predicted from its neighbours in time.

    A frame has two contexts: (s_{t−1}, a_{t−1}) and (a_t, s_{t+1}). The prediction is the mean
    point of each context, averaged over the two. A direction is kept if the contexts explain more
    variance along it than they do along any once the frames are shifted in time, or if a single
    rare context stands out in it.
    """
    contexts = _contexts(labels, steps)
    if not contexts.shape[0]:
        return points[:, :0]
    roots = np.sqrt(contexts.sum(axis=1))[:, None]
    scaled = sparse.csr_array(contexts.multiply(1 / roots))
    sums = scaled @ points
    noise = min(_noise_level(scaled, points, len(points) * third // 3) for third in (1, 2))
    strengths, axes = _spectrum(sums, _NOISE_MARGIN * noise)
    common = (sums @ axes) * np.sqrt(1 - noise / strengths) / roots
    means = np.hstack([common, _rare_contexts(contexts, points, axes)])
    return np.asarray(contexts.T @ means / np.maximum(contexts.sum(axis=0), 1)[:, None])


def _rare_contexts(contexts: sparse.csr_array, points: Floats, axes: Floats) -> Floats:
    """A column for each context whose frames share a direction outside `axes`.

    The score is a z-statistic on the inner products of visits from different blocks of time. It
    finds a rare state, such as the one behind a door, which adds little to any variance.
    """
    owners, frames = contexts.nonzero()
    visits = renumbered(owners, frames // BLOCK_FRAMES)
    by_visit = sparse.csr_array((contexts.data, (visits, frames)), (visits[-1] + 1, len(points)))
    inside = points @ axes

    def outside(groups: sparse.csr_array) -> Floats:
        whole, part = groups @ points, groups @ inside
        return np.asarray(np.einsum("ij,ij->i", whole, whole) - np.einsum("ij,ij->i", part, part))

    within = np.bincount(owners, (outside(by_visit) / np.bincount(visits))[visits])
    across = outside(contexts) - within
    freedom = max(points.shape[1] - axes.shape[1], 1)
    scores = across / (np.sqrt(2 / freedom) * np.maximum(within, contexts.sum(axis=1)))
    best = np.argsort(scores)[-_RARE_CONTEXTS:]
    best = best[scores[best] > SIGNIFICANT]
    columns = np.zeros((len(scores), len(best)), np.float32)
    columns[best, np.arange(len(best))] = np.sqrt(across[best]) / contexts.sum(axis=1)[best]
    return columns


def _contexts(labels: Ints, steps: FrameTransitions) -> sparse.csr_array:
    """[context, frame] indicators of the contexts that occur more than once."""
    neighbours = np.concatenate([2 * labels[steps.sources], 2 * labels[steps.targets] + 1])
    rows = neighbours * steps.n_actions + np.tile(steps.actions, 2)
    frames = np.concatenate([steps.targets, steps.sources])
    shape = (rows.max() + 1, steps.n_frames)
    contexts = sparse.csr_array((np.ones(len(rows), np.float32), (rows, frames)), shape)
    return contexts[np.flatnonzero(contexts.sum(axis=1) > 1)]


def _noise_level(contexts: sparse.csr_array, points: Floats, shift: int) -> float:
    """The most variance that contexts explain of the frames `shift` later: power iteration."""
    frames = (contexts.indices + shift) % len(points)
    sums = sparse.csr_array((contexts.data, frames, contexts.indptr), contexts.shape) @ points
    vector = sums.sum(axis=0) + np.float32(1e-6)
    for _ in range(_POWER_ITERATIONS):
        vector = sums.T @ (sums @ (vector / max(np.linalg.norm(vector), 1e-20)))
    return float(np.linalg.norm(vector))


def _spectrum(rows: Floats, least: float) -> tuple[Floats, Floats]:
    """The squared singular values above `least`, and their right singular vectors."""
    wide = rows.shape[0] < rows.shape[1]
    values, vectors = linalg.eigh(rows @ rows.T if wide else rows.T @ rows, driver="evd")
    kept = np.flatnonzero(values > max(least, RANK_TOLERANCE * values[-1]))[-_MAX_DIRECTIONS:]
    values, vectors = values[kept], vectors[:, kept]
    return values, rows.T @ vectors / np.sqrt(values) if wide else vectors
