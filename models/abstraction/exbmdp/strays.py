"""Removing states that chance or a few misread frames have made.

Among hundreds of tests a few split a state wrongly. Left alone, such a stray would serve as an
instrument for the distractors.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.special import xlogy

from ....contracts.arrays import Floats, Ints
from .clustering import nearest
from .scores import log_evidence, sums_by
from .steps import Steps, class_means, renumbered, tally

_CHANCE = 8.0
"""The inverse loss, in nats, that a wrong split can gain by chance."""
_ALIKE = 0.5
_TINY = 0.1
"""A share of the size of the median state."""
_MANY_EPISODES, _FEW_EPISODES = 20, 2


def absorb_twins(labels: Ints, points: Floats, steps: Steps) -> Ints:
    """Each state's new label, once it has joined any look-alike that makes the dynamics surer."""
    counts, sizes, means = (
        steps.counts(labels).tocoo(),
        np.bincount(labels),
        class_means(labels, points),
    )
    gaps = np.where(sizes > sizes[:, None], np.nan_to_num(cdist(means, means, "cosine"), nan=2), 2)
    merged = np.arange(len(sizes))
    inverse, forward = _losses(counts, merged)
    for state in np.argsort(sizes, kind="stable"):
        if forward and gaps[state].min() < _ALIKE:
            joined = np.where(merged == state, merged[gaps[state].argmin()], merged)
            losses = _losses(counts, joined)
            surer = losses[0] < inverse + _CHANCE and losses[1] < forward - 1e-6
            # A true split can add uncertainty too, but then the two futures differ.
            if surer and _losses(counts, joined, merged)[1] < forward + 2 * _CHANCE:
                merged, (inverse, forward) = joined, losses
    return renumbered(merged)


def dissolve_strays(clusters: Ints, states: Ints, points: Floats, steps: Steps) -> Ints:
    """Each frame's cluster, once rare states that the dynamics can do without have lost theirs."""
    labels, same = states[clusters], np.arange(states.max() + 1)
    groups = _suspect_groups(labels, steps)
    solid = np.flatnonzero(groups[states] < 0)
    if len(solid) in (0, len(states)):
        return clusters
    elsewhere, suspect = clusters.copy(), groups[labels] >= 0
    elsewhere[suspect] = solid[nearest(points[suspect], class_means(clusters, points)[solid])[0]]
    inverse, forward = _losses(steps.counts(labels).tocoo(), same)
    for group in np.unique(groups[groups >= 0]):
        tried = np.where(groups[labels] == group, elsewhere, clusters)
        losses = _losses(steps.counts(states[tried]).tocoo(), same)
        if losses[0] < inverse + _CHANCE and losses[1] < forward + 1e-6:
            clusters, (inverse, forward) = tried, losses
    return clusters


def _suspect_groups(labels: Ints, steps: Steps) -> Ints:
    """For each state that is tiny or seen in few episodes, its connected group of such; else −1."""
    starts = ~np.isin(np.arange(len(labels)), steps.targets)
    sizes, episodes = np.bincount(labels), np.cumsum(starts, dtype=np.int64)
    suspect = sizes < _TINY * np.median(sizes)
    if episodes[-1] >= _MANY_EPISODES:
        met = tally(labels, episodes, (len(sizes), episodes[-1] + 1))
        suspect |= np.diff(met.indptr) <= _FEW_EPISODES
    suspect[labels[steps.targets[steps.endings > 0]]] = False
    before, after = labels[steps.sources], labels[steps.targets]
    inside = suspect[before] & suspect[after]
    links = tally(before[inside], after[inside], (len(sizes), len(sizes)))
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
    return -log_evidence(before * n + after, actions, 0.5, counts.data), float(forward)
