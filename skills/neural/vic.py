"""VIC: Variational intrinsic control (Gregor et al., 2016, https://arxiv.org/abs/1611.07507)."""

import numpy as np

from .objective import Objective


def objective(horizon: int, published: bool) -> Objective:
    """The reward log q(z | s₀, s_H) − log p(z | s₀) comes at the end, and the prior is learned."""
    at_the_end = (np.arange(horizon) == horizon - 1).astype(float)
    return Objective(at_the_end, given_start=True, learns_prior=True)
