"""An exploration bonus, for as long as the env's rewards are too sparse to learn from."""

import numpy as np
import torch
from torch import Tensor

from ...contracts.arrays import Bools, Floats

_NEIGHBOUR = 3
"""The k of the k-nearest-neighbour distance: small, to stay local, but above 1 against repeats."""
_ENOUGH_INFORMATIVE = 300
"""With this many informative steps in replay, the critic has enough to go on."""


def reward_sparsity(rewards: Floats, terminated: Bools) -> float:
    """1 while all rewards are equal, falling to 0 as terminations and other rewards are seen."""
    informative = np.count_nonzero((rewards != np.median(rewards)) | terminated)
    return max(0.0, 1 - int(informative) / _ENOUGH_INFORMATIVE)


def crowding_penalty(features: Tensor) -> Tensor:
    """`[n]` in [0, 1]: d̄ / (d + d̄), where d is the distance to the k-th nearest neighbour.

    Neighbours come from the same random batch, and d̄ is the batch's mean. It is a bounded,
    unit-free form of the state-entropy bonus of Seo et al., 2021, https://arxiv.org/abs/2102.09430.
    """
    rank = min(_NEIGHBOUR + 1, len(features))
    gaps = torch.cdist(features, features).topk(rank, largest=False).values[:, -1]
    usual = gaps.mean() + 1e-8
    return usual / (gaps + usual)
