"""The multi-step inverse model of true dynamics, by trying every action sequence."""

import numpy as np
from scipy import sparse

from ...contracts.arrays import Bools, Floats
from .tables import Truth


def arrival_by_sequence(
    truth: Truth, start: int, goals: Bools, horizon: int, within: bool = False
) -> Floats:
    """`[k, …, k]`: the probability that each sequence ends at a goal, or `within` it meets one."""
    d = len(truth.terminal)
    k, stopped = truth.transition.shape[0] // d, truth.terminal | (goals & within)
    moving, held = (sparse.diags_array(x.astype(float)) for x in (~stopped, goals & within))
    steps = sparse.hstack([moving @ truth.transition[a::k] + held for a in range(k)], format="csr")
    ends = sparse.csr_array(np.eye(1, d, start))
    for _ in range(horizon):
        ends = sparse.csr_array((ends @ steps).reshape((-1, d)))
    return np.asarray(ends @ goals.astype(float)).reshape((k,) * horizon)
