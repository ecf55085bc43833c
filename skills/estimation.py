"""I(Z; G) from counted rollouts, in nats. Counts are sparse `[skill, outcome]`."""

import numpy as np
from scipy import sparse
from scipy.special import entr, xlogy

from ..contracts.arrays import Floats

_WELL_SAMPLED = 0.1
"""Above this share of ends seen only once for their skill, the jackknife is still biased."""
_PRIOR_SHARES = np.geomspace(1e-9, 1, 91)
"""The shares of the prior that are tried in a held-out q: ten to each power of ten."""


def estimate_information(counts: sparse.csr_array, prior: Floats) -> tuple[float, bool]:
    """An estimate of I(Z; G) = H(G) − H(G | Z), and whether it is only a lower bound.

    Plain frequencies overestimate it: with few rollouts, a random end seems to identify its skill.
    So H(G | Z) is corrected by the jackknife or, if samples are few, a held-out bound is given.
    """
    entries, totals = counts.tocoo(), counts.sum(axis=1)
    singletons = (prior / totals)[entries.row] @ (entries.data == 1)
    if singletons > _WELL_SAMPLED:
        return held_out_information(counts, prior), True
    mixture = (prior / totals) @ counts
    return max(0.0, float(entr(mixture).sum() - prior @ _jackknife_entropies(counts))), False


def plain_information(counts: sparse.csr_array, prior: Floats) -> float:
    """The information in the frequencies as they are: exact where rollouts always repeat."""
    entries = counts.tocoo()
    frequencies: Floats = entries.data / counts.sum(axis=1)[entries.row]
    mixture: Floats = np.bincount(entries.col, prior[entries.row] * frequencies).astype(float)
    return max(0.0, float(entr(mixture).sum() - prior[entries.row] @ entr(frequencies)))


def held_out_information(counts: sparse.csr_array, prior: Floats) -> float:
    """The lower bound E log q(z | g) / p(z) (Barber and Agakov, 2003).

    Each rollout is scored by a q counted on all the others, mixed with the prior in the share that
    scores best.
    """
    entries, totals = counts.tocoo(), counts.sum(axis=1)
    weight, total = prior[entries.row], totals[entries.row]
    mass = weight * entries.data / total
    own = (entries.data - 1) / np.maximum(total - 1, 1)
    mixture = np.bincount(entries.col, mass)[entries.col] - mass + weight * own
    ratio = np.where(mixture > 1e-12, own / np.maximum(mixture, 1e-12), 1)
    return max(float(mass @ np.log((1 - share) * ratio + share)) for share in _PRIOR_SHARES)


def _jackknife_entropies(counts: sparse.csr_array) -> Floats:
    """`[skills]`: n H − (n − 1) × the mean H with one rollout left out (Zahl, 1977)."""
    entries, n = counts.tocoo(), counts.sum(axis=1)
    c = entries.data
    spared = np.bincount(entries.row, c * (xlogy(c, c) - xlogy(c - 1, c - 1)), len(n)) / n
    return np.asarray(xlogy(n, n) - xlogy(n - 1, n - 1) - spared)
