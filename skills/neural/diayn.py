"""DIAYN: Diversity is all you need (Eysenbach et al., 2019, https://arxiv.org/abs/1802.06070)."""

import numpy as np

from .objective import Objective

STEP_WEIGHT_POWER = 10
"""The power of t / H in a step's weight. At 10, the last fifth of a skill has 90% of the weight."""


def objective(horizon: int, published: bool) -> Objective:
    """The reward log q(z | s) − log p(z) comes at every step, and the prior is uniform.

    As published, all steps count alike. Then a skill pays for each state of another's that it
    crosses, and skills crowd round the start. So by default step t counts (t / H)¹⁰.
    """
    if published:
        return Objective(
            np.ones(horizon),
            given_start=False,
            learns_prior=False,
            entropy=0.1,
            random_actions=0.0,
            remembered_episodes=1000,
        )
    weights = (np.arange(1, horizon + 1) / horizon) ** STEP_WEIGHT_POWER
    return Objective(weights / weights.sum(), given_start=False, learns_prior=False)
