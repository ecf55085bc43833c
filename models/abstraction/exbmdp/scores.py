"""Scores of a labelling of the frames, computed from counts. All are in nats."""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln, xlogy

from ....contracts.arrays import Bools, Floats, Ints
from ..labels import renumbered
from .frames import FrameTransitions
from .whitening import BLOCK_FRAMES

_BACKOFF = 1.0
"""The weight, in samples, of the coarser prediction with which held-out counts are smoothed."""
JEFFREYS_PRIOR = 0.5
"""The usual uninformative Dirichlet prior, for distributions over a few outcomes."""
_CONTROL_EVIDENCE = 8.0
"""The gain that counts as control: odds of 3,000 to 1. Testing n states adds log n."""
SIGNIFICANT = 4.5
"""The z-score that counts as an effect: about 3 false alarms in a million."""
LIKELY = 2.0
"""The z-score at which a state gets the benefit of the doubt."""
LEAST_GAIN = 1e-3
"""A gain below this much a step is rounding, however significant it is."""
PROBE_LAG = 4
"""The longest lag at which the check asks for the first action. Longer ones say little of it."""
_NETWORK_FOLDS = 6
"""One episode or block of time in this many is held out from networks."""
FAULTY_SHARE = 0.02
"""A fault counts once it touches more of the steps than this."""
_COLLAPSED_STAYS = 0.8
"""A collapsed state keeps this share of each action's tries."""


def log_evidence(conditions: Ints, outcomes: Ints, prior: float) -> float:
    """The Dirichlet-multinomial marginal likelihood, log p(outcomes | conditions).

    With m outcomes and the prior α, it is the sum over conditions c of log Γ(mα) − log Γ(mα + N_c)
    + Σ_o [log Γ(α + N_co) − log Γ(α)].
    """
    n_outcomes = outcomes.max() + 1
    totals, cells = (
        np.unique_counts(keys).counts for keys in (conditions, conditions * n_outcomes + outcomes)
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
    """Whether a state that holds many steps is seldom left, whatever the action.

    That is how it looks when everything that the encoder cannot yet tell apart shares a label.
    """
    counts, k = steps.counts(labels), steps.n_actions
    rows = np.arange(counts.shape[0])
    tries, stays = counts.sum(axis=1).reshape(-1, k), counts[rows, rows // k].reshape(-1, k)
    stuck = (stays >= _COLLAPSED_STAYS * tries).all(axis=1)
    return bool((tries[stuck].sum(axis=1) > FAULTY_SHARE * len(steps)).any())


def held_out_frames(steps: FrameTransitions) -> Bools:
    """The frames that are kept from every network's training.

    They are whole episodes if there are enough, since a distractor may be fixed for an episode.
    """
    frames = np.arange(steps.n_frames)
    episodes = np.cumsum(~np.isin(frames, steps.targets)) - 1
    if np.bincount(episodes).max() * _NETWORK_FOLDS <= steps.n_frames:
        return np.asarray(episodes % _NETWORK_FOLDS == 1)
    return np.asarray(fold_of(frames, _NETWORK_FOLDS) == 1)


def refines_control(
    coarse: Ints,
    other: Ints,
    steps: FrameTransitions,
    scored: Bools | None = None,
    z: float = SIGNIFICANT,
) -> bool:
    """Whether the labels `other` add to what `coarse` says of the first action, at any short lag.

    Args:
        scored: The frames whose actions count; by default, all.
        z: The z-score that the held-out gain needs.
    """
    fine = renumbered(coarse, other)
    scored = np.ones(steps.n_frames, bool) if scored is None else scored
    for first, last, actions in lagged_pairs(steps):
        cells = [renumbered(labels[first], labels[last]) for labels in (coarse, fine)]
        before, _ = held_out(cells[0], actions, first, 1 / steps.n_actions)
        after, _ = held_out(cells[1], actions, first, before)
        # The same counts a second time, so that sharpening them is not mistaken for a gain.
        again, _ = held_out(cells[0], actions, first, before)
        gains = min((np.log(after / rival)[scored[first]] for rival in (before, again)), key=np.sum)
        if is_gain(gains.sum(), np.sqrt(gains @ gains), len(gains), z):
            return True
    return False


def lagged_pairs(steps: FrameTransitions) -> Iterator[tuple[Ints, Ints, Ints]]:
    """For each lag up to `PROBE_LAG`: the first frames, the last frames and the first actions."""
    for lag in range(1, PROBE_LAG + 1):
        if len(now := steps.spans(lag)):
            yield steps.sources[now], steps.sources[now] + lag, steps.actions[now]


def forward_entropy(labels: Ints, steps: FrameTransitions) -> float:
    """H(s' | s, a), a step."""
    counts = steps.counts(labels)
    totals = counts.sum(axis=1)
    return float(xlogy(totals, totals).sum() - xlogy(counts.data, counts.data).sum()) / len(steps)


def is_gain(total: float, error: float, samples: int = 1, z: float = SIGNIFICANT) -> bool:
    """Whether a held-out gain in nats, with this standard error, is more than noise."""
    return bool(total > max(z * error, LEAST_GAIN * samples))
