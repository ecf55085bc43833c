"""How well one labelling predicts another, by counting."""

import numpy as np
from scipy import sparse
from scipy.special import gammaln, xlogy

from ....contracts.arrays import Array, Bools, Floats, Ints
from .steps import Steps, renumbered
from .whitening import BLOCK

_BACKOFF = 1.0


def log_evidence(
    conditions: Ints, outcomes: Ints, prior: float, weights: Array | None = None
) -> float:
    """log p(outcomes | conditions), with a symmetric Dirichlet prior for each condition."""
    n_outcomes = outcomes.max() + 1
    totals, cells = _sums(conditions, weights), _sums(conditions * n_outcomes + outcomes, weights)
    per_total = gammaln(prior * n_outcomes) - gammaln(prior * n_outcomes + totals)
    return float(per_total.sum() + (gammaln(prior + cells) - gammaln(prior)).sum())


def predictive_information(labels: Ints, steps: Steps) -> float:
    """The evidence, in nats, that (s, a) predicts s'. Splitting a state by noise lowers it."""
    before, after = labels[steps.sources], labels[steps.targets]
    pairs = before * steps.n_actions + steps.actions
    return log_evidence(pairs, after, 1 / (after.max() + 1)) - log_evidence(0 * pairs, after, 0.5)


def acdf_losses(counts: sparse.coo_array, merged: Ints) -> tuple[float, float]:
    """−log p(a | s, s') and the entropy of s' given (s, a), in nats over all steps.

    Args:
        counts: N[s·k + a, s'].
        merged: The label that stands for each state.
    """
    n = counts.shape[1]
    k = counts.shape[0] // n
    states, actions = np.divmod(counts.coords[0].astype(np.int64), k)
    before, after = merged[states], merged[counts.coords[1]]
    pairs = before * k + actions
    totals, cells = (_sums(keys, counts.data) for keys in (pairs, pairs * n + after))
    forward = xlogy(totals, totals).sum() - xlogy(cells, cells).sum()
    return -log_evidence(before * n + after, actions, 0.5, counts.data), float(forward)


def _sums(keys: Ints, weights: Array | None) -> Array:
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
