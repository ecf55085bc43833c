"""How well one labelling predicts another, by counting."""

from itertools import combinations

import numpy as np
from scipy.special import gammaln

from ....contracts.arrays import Array, Bools, Floats, Ints
from .steps import Steps, renumbered
from .whitening import BLOCK

_BACKOFF = 1.0


def log_evidence(
    conditions: Ints, outcomes: Ints, prior: float, weights: Array | None = None
) -> float:
    """log p(outcomes | conditions), with a symmetric Dirichlet prior for each condition."""
    n_outcomes = outcomes.max() + 1
    totals, cells = (
        sums_by(conditions, weights),
        sums_by(conditions * n_outcomes + outcomes, weights),
    )
    per_total = gammaln(prior * n_outcomes) - gammaln(prior * n_outcomes + totals)
    return float(per_total.sum() + (gammaln(prior + cells) - gammaln(prior)).sum())


def predictive_information(labels: Ints, steps: Steps) -> float:
    """The evidence, in nats, that (s, a) predicts s'. Splitting a state by noise lowers it."""
    before, after = labels[steps.sources], labels[steps.targets]
    pairs = before * steps.n_actions + steps.actions
    return log_evidence(pairs, after, 1 / (after.max() + 1)) - log_evidence(0 * pairs, after, 0.5)


def sums_by(keys: Ints, weights: Array | None) -> Array:
    return np.bincount(np.unique(keys, return_inverse=True)[1], weights)


def fold_of(rows: Ints, folds: int) -> Ints:
    """Interleaved blocks of time, so that every fold sees every stage of the exploration."""
    return rows // BLOCK % folds


def held_out(
    conditions: Ints, outcomes: Ints, rows: Ints, backoff: Floats | float
) -> tuple[Floats, Bools]:
    """p(outcome | condition) from the counts of all other blocks of time, and if it was seen."""
    blocks = rows // BLOCK

    def elsewhere(keys: Ints) -> Ints:
        nearby = renumbered(keys, blocks)
        return np.asarray(np.bincount(keys)[keys] - np.bincount(nearby)[nearby])

    hits, totals = elsewhere(renumbered(conditions, outcomes)), elsewhere(renumbered(conditions))
    return (hits + _BACKOFF * backoff) / (totals + _BACKOFF), hits > 0


def control_gains(labels: Ints, steps: Steps) -> tuple[Floats, Floats]:
    """Each step's held-out −log p(a | s), and −log p(a | s, s')."""
    before, after = labels[steps.sources], labels[steps.targets]
    policy, _ = held_out(before, steps.actions, steps.sources, 1 / steps.n_actions)
    inverse, _ = held_out(renumbered(before, after), steps.actions, steps.sources, policy)
    return -np.log(policy), -np.log(inverse)


def shows_control(labels: Ints, steps: Steps) -> bool:
    """Whether, in some state, the next state clearly depends on the action."""
    policy, inverse = control_gains(labels, steps)
    by_state = np.bincount(labels[steps.sources], policy - inverse)
    return bool(max(by_state.max(), by_state.sum()) > 8 + np.log(len(by_state)))


def has_lump(labels: Ints, steps: Steps) -> bool:
    """Whether one state holds many steps and is seldom left, as all that is unknown would be."""
    before = labels[steps.sources]
    largest = np.bincount(before).argmax()
    stays = labels[steps.targets[before == largest]] == largest
    return bool(len(stays) > 0.25 * len(steps) and stays.mean() > 0.8)


def has_twin_actions(labels: Ints, steps: Steps) -> bool:
    """Whether two actions usually lead to the same state, wherever both were tried."""
    counts = steps.counts(labels)
    usual = counts.argmax(axis=1).reshape(-1, steps.n_actions)
    tried = (np.diff(counts.indptr) > 0).reshape(usual.shape)
    for first, second in combinations(range(steps.n_actions), 2):
        both = tried[:, first] & tried[:, second]
        if both.any() and (usual[both, first] == usual[both, second]).all():
            return True
    return False
