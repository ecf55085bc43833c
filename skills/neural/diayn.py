"""Diversity is all you need (Eysenbach, Gupta, Ibarz and Levine, 2019)."""

import numpy as np

from .objective import Objective

LATENESS = 10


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
    weights = (np.arange(1, horizon + 1) / horizon) ** LATENESS
    return Objective(weights / weights.sum(), given_start=False, learns_prior=False)
