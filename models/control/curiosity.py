"""Directed exploration, for as long as the env's rewards have told the agent next to nothing."""

import numpy as np
import torch
from torch import Tensor

from ...contracts.arrays import Bools, Floats

_NEIGHBOUR = 3
_ENOUGH_SURPRISES = 300


def flatness(rewards: Floats, terminated: Bools) -> float:
    """1 while every step has been alike, falling to 0 after 300 endings or unusual rewards."""
    surprises = np.count_nonzero((rewards != np.median(rewards)) | terminated)
    return max(0.0, 1 - int(surprises) / _ENOUGH_SURPRISES)


def familiarity(features: Tensor) -> Tensor:
    """`[n]` in [0, 1]: how crowded each state's neighbourhood is, within a random batch.

    Penalising it spreads the visits out: the nearest-neighbour estimate of state entropy
    (Seo et al., 2021), bounded and free of units.
    """
    rank = min(_NEIGHBOUR + 1, len(features))
    gaps = torch.cdist(features, features).topk(rank, largest=False).values[:, -1]
    usual = gaps.mean() + 1e-8
    return usual / (gaps + usual)
