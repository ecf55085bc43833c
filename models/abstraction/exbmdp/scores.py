"""Scores of a labelling of the frames, computed from counts. All are in nats."""

from itertools import combinations

import numpy as np
from scipy.special import gammaln

from ....contracts.arrays import Array, Bools, Floats, Ints
from ..labels import renumbered
from .frames import FrameTransitions
from .whitening import BLOCK_FRAMES

_BACKOFF = 1.0
"""The weight, in samples, of the coarser prediction with which held-out counts are smoothed."""
JEFFREYS_PRIOR = 0.5
"""The usual uninformative Dirichlet prior, for distributions over a few outcomes."""
_CONTROL_EVIDENCE = 8.0
"""The gain that counts as control: odds of 3,000 to 1. Testing n states adds log n."""
_COLLAPSED_SHARE, _COLLAPSED_STAYS = 0.25, 0.8
"""A collapsed state holds this share of all steps, and this share of its own stay in it."""


def log_evidence(
    conditions: Ints, outcomes: Ints, prior: float, weights: Array | None = None
) -> float:
    """The Dirichlet-multinomial marginal likelihood, log p(outcomes | conditions).

    With m outcomes and the prior α, it is the sum over conditions c of log Γ(mα) − log Γ(mα + N_c)
    + Σ_o [log Γ(α + N_co) − log Γ(α)].
    """
    n_outcomes = outcomes.max() + 1
    totals, cells = (
        sums_by(conditions, weights),
        sums_by(conditions * n_outcomes + outcomes, weights),
    )
    per_total = gammaln(prior * n_outcomes) - gammaln(prior * n_outcomes + totals)
    return float(per_total.sum() + (gammaln(prior + cells) - gammaln(prior)).sum())


def predictive_information(labels: Ints, steps: FrameTransitions) -> float:
    """log p(s' | s, a) − log p(s') over all steps, both as marginal likelihoods.

    It estimates n · I(S, A; S'), but falls when a state is split by noise.
    """
    before, after = labels[steps.sources], labels[steps.targets]
    pairs = before * steps.n_actions + steps.actions
    return log_evidence(pairs, after, 1 / (after.max() + 1)) - log_evidence(
        0 * pairs, after, JEFFREYS_PRIOR
    )


def sums_by(keys: Ints, weights: Array | None) -> Array:
    """The total weight, or the count, of each distinct key."""
    return np.bincount(np.unique(keys, return_inverse=True)[1], weights)


def fold_of(rows: Ints, folds: int) -> Ints:
    """Each frame's cross-validation fold. Blocks take turns, so every fold spans the whole run."""
    return rows // BLOCK_FRAMES % folds


def held_out(
    conditions: Ints, outcomes: Ints, rows: Ints, backoff: Floats | float
) -> tuple[Floats, Bools]:
    """Each sample's p(outcome | condition), from the counts in all other blocks of time.

    Args:
        rows: Each sample's frame, which fixes its block.
        backoff: The probability to fall back on where the condition is rare.

    Returns:
        The probabilities, and whether each (condition, outcome) occurred in another block.
    """
    blocks = rows // BLOCK_FRAMES

    def elsewhere(keys: Ints) -> Ints:
        nearby = renumbered(keys, blocks)
        return np.asarray(np.bincount(keys)[keys] - np.bincount(nearby)[nearby])

    hits, totals = elsewhere(renumbered(conditions, outcomes)), elsewhere(renumbered(conditions))
    return (hits + _BACKOFF * backoff) / (totals + _BACKOFF), hits > 0


def action_losses(labels: Ints, steps: FrameTransitions) -> tuple[Floats, Floats]:
    """Each step's held-out −log p(a | s), and −log p(a | s, s')."""
    before, after = labels[steps.sources], labels[steps.targets]
    policy, _ = held_out(before, steps.actions, steps.sources, 1 / steps.n_actions)
    inverse, _ = held_out(renumbered(before, after), steps.actions, steps.sources, policy)
    return -np.log(policy), -np.log(inverse)


def shows_control(labels: Ints, steps: FrameTransitions) -> bool:
    """Whether s' helps to predict a, beyond noise, in some state or over all of them."""
    policy, inverse = action_losses(labels, steps)
    by_state = np.bincount(labels[steps.sources], policy - inverse)
    return bool(max(by_state.max(), by_state.sum()) > _CONTROL_EVIDENCE + np.log(len(by_state)))


def has_collapsed_state(labels: Ints, steps: FrameTransitions) -> bool:
    """Whether one state holds many steps and is seldom left.

    That is how it looks when everything that the encoder cannot yet tell apart shares a label.
    """
    before = labels[steps.sources]
    largest = np.bincount(before).argmax()
    stays = labels[steps.targets[before == largest]] == largest
    return bool(len(stays) > _COLLAPSED_SHARE * len(steps) and stays.mean() > _COLLAPSED_STAYS)


def has_duplicate_actions(labels: Ints, steps: FrameTransitions) -> bool:
    """Whether two actions usually lead to the same state, wherever both were tried."""
    counts = steps.counts(labels)
    usual = counts.argmax(axis=1).reshape(-1, steps.n_actions)
    tried = (np.diff(counts.indptr) > 0).reshape(usual.shape)
    for first, second in combinations(range(steps.n_actions), 2):
        both = tried[:, first] & tried[:, second]
        if both.any() and (usual[both, first] == usual[both, second]).all():
            return True
    return False
