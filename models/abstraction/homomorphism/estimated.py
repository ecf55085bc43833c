"""The minimal image of dynamics whose probabilities were estimated from samples."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ....contracts.arrays import Bools, Floats, Ints
from ....contracts.errors import InvmdpError
from .checks import value_loss
from .exact import minimal_image
from .intervals import Evidence, Intervals
from .maps import Homomorphism
from .mdp import FiniteMDP
from .quotient import quotient
from .refinement import by_offer, combined
from .values import optimal_values

FAR_SIGHTED = 0.999
"""The discount at which the cost of merging is judged."""
_TIGHTENING = (1, 1 / 4, 1 / 16)
_NO_MATCH = 10.0
"""Further apart than any two pairs can be."""


@dataclass(frozen=True, kw_only=True)
class Tolerance:
    significance: float = 0.01
    """The chance that any confidence interval misses its true value."""
    max_difference: float = 0.2
    """Probabilities further apart than this never count as equal, however few the samples."""
    max_loss: float = 0.02
    """What the lifted policy may lose in the estimated model, as a share of the largest |V*|."""

    def __post_init__(self) -> None:
        if not isinstance(self.significance, float) or not 0 < self.significance < 1:
            raise InvmdpError(f"significance must lie between 0 and 1, not {self.significance!r}")
        for name in ("max_difference", "max_loss"):
            if not isinstance(value := getattr(self, name), int | float) or not 0 <= value <= 1:
                raise InvmdpError(f"{name} must be a number from 0 to 1, not {value!r}")


def estimated_image(
    mdp: FiniteMDP, evidence: Evidence, tolerance: Tolerance | None = None
) -> Homomorphism:
    """Merge the states that the samples do not tell apart, and pool their samples.

    Differences too small to show at one state can add up along a route. So an image whose policy
    loses more than `max_loss` is made again more strictly, and in the end exactly.
    """
    evidence.check(mdp)
    tolerance = tolerance or Tolerance()
    if mdp.dynamics.deterministic and not np.any(evidence.reward_error):
        return minimal_image(mdp)
    n_intervals = mdp.dynamics.transition.nnz + mdp.reward.size
    z = -NormalDist().inv_cdf(tolerance.significance / n_intervals / 2)
    allowed = tolerance.max_loss * np.abs(optimal_values(mdp, FAR_SIGHTED)[mdp.present]).max()
    for share in _TIGHTENING if tolerance.max_difference else ():
        merged = _merge(mdp, evidence, z, share * tolerance.max_difference / 2)
        if value_loss(merged, FAR_SIGHTED) <= allowed:
            return merged
    return minimal_image(mdp)


def _merge(mdp: FiniteMDP, evidence: Evidence, z: float, reach: float) -> Homomorphism:
    """A split cannot be undone, so the clear ones all come before any that noise could decide."""
    shape = mdp.reward.shape
    block, pair_block = np.unique(mdp.kinds, return_inverse=True)[1], np.zeros(mdp.reward.size, int)
    while True:
        intervals = Intervals(mdp, evidence, block, z, reach)
        pair_block = intervals.split(combined(pair_block, np.repeat(block, mdp.n_actions)))
        refined = by_offer(block, pair_block.reshape(shape))
        if refined.max() == block.max():
            tries = intervals.tries.reshape(shape).astype(float)
            leader = _best_sampled(block, tries)
            fits, action_map, action_lift = _match(mdp, intervals, leader)
            if fits.all():
                return quotient(mdp, leader, action_map, action_lift, tries)
            refined = combined(block, fits.astype(int))
        block = refined


def _best_sampled(block: Ints, tries: Floats) -> Ints:
    """`[d]`: the state of each state's block whose least tried action was tried most."""
    order = np.argsort(-tries.min(axis=1), kind="stable")
    return order[np.unique(block[order], return_index=True)[1]][block]


def _match(mdp: FiniteMDP, intervals: Intervals, leader: Ints) -> tuple[Bools, Ints, Ints]:
    """Whether each state's actions and its leader's all have a like, and the nearest each way.

    A leader's own actions stay apart: the planner should still choose the one that seems better.
    """
    d, k = mdp.reward.shape
    fits, action_map = np.ones(d, bool), np.tile(np.arange(k), (d, 1))
    action_lift = action_map.copy()
    led = np.flatnonzero((leader != np.arange(d)) & ~mdp.dynamics.terminal & mdp.present)
    if not len(led):
        return fits, action_map, action_lift
    own, nearest = mdp.pairs_of(led).ravel(), np.full((len(led), k), np.inf)
    for abstract in range(k):
        alike, apart = intervals.compare(own, np.repeat(leader[led] * k + abstract, k))
        apart = np.where(alike, apart, _NO_MATCH).reshape(-1, k)
        action_lift[led, abstract] = apart.argmin(axis=1)
        fits[led] &= apart.min(axis=1) < _NO_MATCH
        action_map[led] = np.where(apart < nearest, abstract, action_map[led])
        nearest = np.minimum(nearest, apart)
    fits[led] &= nearest.max(axis=1) < _NO_MATCH
    return fits, action_map, action_lift
