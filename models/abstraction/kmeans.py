"""k-means: Lloyd's iteration, and two ways of choosing the first centres."""

from collections.abc import Callable

import numpy as np

from ...contracts.arrays import Floats, Ints
from .labels import class_means, renumbered

_SEEDING_ROUNDS = 6
"""Centres are drawn in this many batches: one at a time would take a pass over the data each."""
_RESOLUTION = 1e-3
"""A point whose squared distance to a centre is below this share of the variance needs no other."""
_COVERED = 0.25
"""A drawn point is dropped if one before it cuts its squared distance to a centre to this share."""


def nearest_with_distances(points: Floats, centres: Floats) -> tuple[Ints, Floats]:
    """Each point's nearest centre, and its squared distance, from one matrix product."""
    scores = points @ centres.T
    scores -= 0.5 * np.einsum("ij,ij->i", centres, centres)
    best = scores.argmax(axis=1)
    lengths = np.einsum("ij,ij->i", points, points)
    return best, np.maximum(lengths - 2 * scores[np.arange(len(points)), best], 0)


def nearest(points: Floats, centres: Floats) -> Ints:
    """Each point's nearest centre."""
    return nearest_with_distances(points, centres)[0]


def kmeans(
    points: Floats, clusters: Ints, rounds: int, assign: Callable[[Floats, Floats], Ints] = nearest
) -> Ints:
    """Each point's cluster after `rounds` of Lloyd's iteration. Empty clusters are dropped.

    Args:
        clusters: `[n]`: the assignment to start from.
        assign: Finds the nearest centres. In few dimensions a k-d tree is faster than the default.
    """
    for _ in range(rounds):
        clusters = assign(points, class_means(renumbered(clusters), points))
    return renumbered(clusters)


def add_centres(points: Floats, centres: Floats, extra: int, rng: np.random.Generator) -> Ints:
    """Each point's nearest centre, among those given and about `extra` more.

    As in k-means++, a point becomes a centre with a probability proportional to its squared
    distance from the nearest one so far.
    """
    clusters, distances = nearest_with_distances(points, centres)
    resolution = _RESOLUTION * float(points.var(axis=0).sum())
    n_centres = len(centres)
    for _ in range(_SEEDING_ROUNDS):
        weights = np.where(distances > resolution, distances, 0).astype(float)
        if not weights.any():
            break
        drawn = rng.choice(len(points), -(-extra // _SEEDING_ROUNDS), p=weights / weights.sum())
        added = _without_near_copies(points[drawn], distances[drawn])
        closest, gaps = nearest_with_distances(points, added)
        clusters = np.where(gaps < distances, n_centres + closest, clusters)
        distances, n_centres = np.minimum(gaps, distances), n_centres + len(added)
    return clusters


def farthest_first(points: Floats, count: int) -> list[int]:
    """The indices of up to `count` points, each the farthest from those before it.

    They cover the data evenly, however unevenly it is distributed.
    """
    chosen: list[int] = []
    gaps = np.full(len(points), np.inf)
    while len(chosen) < count and gaps.max() > 0:
        chosen.append(farthest := int(gaps.argmax()))
        gaps = np.minimum(gaps, np.square(points - points[farthest]).sum(axis=1))
    return chosen


def _without_near_copies(drawn: Floats, distances: Floats) -> Floats:
    gaps = ((drawn[:, None] - drawn) ** 2).sum(axis=2)
    covered = np.tril(gaps < _COVERED * distances[:, None], -1).any(axis=1)
    return np.asarray(drawn[~covered])
