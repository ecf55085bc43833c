"""Removing duplicate and spurious states, which sampling noise or misencoded frames create.

Among hundreds of tests a few split a state wrongly. Such a state depends on the distractors, so the
next round's regression would draw them into the embedding.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.special import xlogy

from ....contracts.arrays import Floats, Ints
from ..kmeans import nearest
from ..labels import class_means, count_pairs, renumbered
from .frames import FrameTransitions
from .scores import JEFFREYS_PRIOR, log_evidence, sums_by

_NOISE_LOSS = 8.0
"""The inverse loss, in nats, that a wrong split can save through sampling noise alone."""
_SIMILAR = 0.5
"""States may be duplicates if their mean embeddings lie within this cosine distance: 60°."""
_TINY = 0.1
"""A state with fewer frames than this share of the median state's may be spurious."""
_MANY_EPISODES, _FEW_EPISODES = 20, 2
"""So may one that was met in few of many episodes: it may show one episode's background."""
_ROUNDING = 1e-6
"""Total losses this close, in nats, are equal."""
_FARTHEST = 2
"""The largest cosine distance."""


def merge_duplicate_states(labels: Ints, points: Floats, steps: FrameTransitions) -> Ints:
    """Merge states with similar embeddings where that lowers −log p(s' | s, a).

    Each state, the smallest first, is tried with the most similar larger one. The inverse loss may
    rise only by noise. Returns each state's new label.
    """
    counts, sizes, means = (
        steps.counts(labels).tocoo(),
        np.bincount(labels),
        class_means(labels, points),
    )
    gaps = np.where(
        sizes > sizes[:, None],
        np.nan_to_num(cdist(means, means, "cosine"), nan=_FARTHEST),
        _FARTHEST,
    )
    merged = np.arange(len(sizes))
    inverse, forward = _losses(counts, merged)
    for state in np.argsort(sizes, kind="stable"):
        if forward and gaps[state].min() < _SIMILAR:
            joined = np.where(merged == state, merged[gaps[state].argmin()], merged)
            losses = _losses(counts, joined)
            better = losses[0] < inverse + _NOISE_LOSS and losses[1] < forward - _ROUNDING
            # A true split can add uncertainty too, but then the two futures differ.
            if better and _losses(counts, joined, merged)[1] < forward + 2 * _NOISE_LOSS:
                merged, (inverse, forward) = joined, losses
    return renumbered(merged)


def remove_spurious_states(
    clusters: Ints, states: Ints, points: Floats, steps: FrameTransitions
) -> Ints:
    """Reassign the frames of rare states to the nearest other cluster, where no loss rises.

    Args:
        clusters: Each frame's cluster.
        states: Each cluster's state.

    Returns:
        Each frame's new cluster.
    """
    labels, same = states[clusters], np.arange(states.max() + 1)
    groups = _suspect_groups(labels, steps)
    trusted = np.flatnonzero(groups[states] < 0)
    if len(trusted) in (0, len(states)):
        return clusters
    elsewhere, suspect = clusters.copy(), groups[labels] >= 0
    elsewhere[suspect] = trusted[nearest(points[suspect], class_means(clusters, points)[trusted])]
    inverse, forward = _losses(steps.counts(labels).tocoo(), same)
    for group in np.unique(groups[groups >= 0]):
        tried = np.where(groups[labels] == group, elsewhere, clusters)
        losses = _losses(steps.counts(states[tried]).tocoo(), same)
        if losses[0] < inverse + _NOISE_LOSS and losses[1] < forward + _ROUNDING:
            clusters, (inverse, forward) = tried, losses
    return clusters


def _suspect_groups(labels: Ints, steps: FrameTransitions) -> Ints:
    """Each state's connected group of possibly spurious states; −1 if it is not one of them.

    A terminal state is rare by nature, and is never suspected.
    """
    starts = ~np.isin(np.arange(len(labels)), steps.targets)
    sizes, episodes = np.bincount(labels), np.cumsum(starts, dtype=np.int64)
    suspect = sizes < _TINY * np.median(sizes)
    if episodes[-1] >= _MANY_EPISODES:
        met = count_pairs(labels, episodes, (len(sizes), episodes[-1] + 1))
        suspect |= np.diff(met.indptr) <= _FEW_EPISODES
    suspect[labels[steps.targets[steps.terminations > 0]]] = False
    before, after = labels[steps.sources], labels[steps.targets]
    inside = suspect[before] & suspect[after]
    links = count_pairs(before[inside], after[inside], (len(sizes), len(sizes)))
    return np.where(suspect, connected_components(links, directed=False)[1], -1)


def _losses(
    counts: sparse.coo_array, merged: Ints, reached: Ints | None = None
) -> tuple[float, float]:
    """−log p(a | s, s') and −log p(s' | s, a) with Akaike's penalty, in nats over all steps.

    Args:
        counts: N[s·k + a, s'].
        merged: The label that stands for each state.
        reached: The same for s', where it differs.
    """
    n = counts.shape[1]
    k = counts.shape[0] // n
    states, actions = np.divmod(counts.coords[0].astype(np.int64), k)
    before, after = merged[states], (merged if reached is None else reached)[counts.coords[1]]
    pairs = before * k + actions
    totals, cells = (sums_by(keys, counts.data) for keys in (pairs, pairs * n + after))
    forward = xlogy(totals, totals).sum() - xlogy(cells, cells).sum() + len(cells) - len(totals)
    return -log_evidence(before * n + after, actions, JEFFREYS_PRIOR, counts.data), float(forward)
