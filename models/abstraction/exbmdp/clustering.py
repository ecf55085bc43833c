"""More clusters than there are states, so that none holds two."""

import numpy as np

from ....contracts.arrays import Floats, Ints
from .steps import class_means, renumbered

_BATCHES = 6
_LLOYD_STEPS = 3


def nearest(points: Floats, centres: Floats) -> tuple[Ints, Floats]:
    """Each point's nearest centre, and its squared distance."""
    scores = points @ centres.T
    scores -= 0.5 * np.einsum("ij,ij->i", centres, centres)
    best = scores.argmax(axis=1)
    lengths = np.einsum("ij,ij->i", points, points)
    return best, np.maximum(lengths - 2 * scores[np.arange(len(points)), best], 0)


def overcluster(points: Floats, labels: Ints, extra: int, rng: np.random.Generator) -> Ints:
    """k-means from the labels' means and up to `extra` more centres, drawn as in k-means++."""
    centres = class_means(labels, points)
    clusters, distances = nearest(points, centres)
    resolution = 1e-3 * float(points.var(axis=0).sum())
    n_centres = len(centres)
    for _ in range(_BATCHES):
        weights = np.where(distances > resolution, distances, 0).astype(float)
        if not weights.any():
            break
        drawn = rng.choice(len(points), -(-extra // _BATCHES), p=weights / weights.sum())
        added = _spread_out(points[drawn], distances[drawn])
        closest, gaps = nearest(points, added)
        clusters = np.where(gaps < distances, n_centres + closest, clusters)
        distances, n_centres = np.minimum(gaps, distances), n_centres + len(added)
    for _ in range(_LLOYD_STEPS):
        clusters, _ = nearest(points, class_means(renumbered(clusters), points))
    return renumbered(clusters)


def _spread_out(candidates: Floats, distances: Floats) -> Floats:
    """Drop a candidate that an earlier one brings much nearer to a centre."""
    gaps = ((candidates[:, None] - candidates) ** 2).sum(axis=2)
    covered = np.tril(gaps < 0.25 * distances[:, None], -1).any(axis=1)
    return np.asarray(candidates[~covered])
