"""The minimal image of dynamics whose probabilities were estimated from samples."""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Annotated

import numpy as np

from ....contracts.arrays import Floats, Ints
from ....contracts.settings import Bounds, Settings, Share
from ..labels import renumbered
from .exact import minimal_image
from .intervals import Evidence, Intervals
from .maps import Homomorphism
from .matching import best_of_block, cut_misfits, match
from .mdp import FiniteMDP
from .quotient import quotient
from .refinement import by_offer
from .values import optimal_policy, policy_values

FAR_SIGHTED = 0.999
"""The discount at which the cost of merging is judged."""
_TIGHTENING = (1, 1 / 4, 1 / 16)
_ERRORS = 3


@dataclass(frozen=True, kw_only=True)
class Tolerance(Settings):
    significance: Annotated[float, Bounds(above=0, below=1)] = 0.01
    """The chance that any confidence interval misses its true value."""
    max_difference: Share = 0.2
    """Probabilities further apart than this never count as equal, however few the samples."""
    max_loss: Share = 0.01
    """What the lifted policy may lose beyond sampling noise, as a share of the largest |V*|."""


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
    for share in _TIGHTENING if tolerance.max_difference else ():
        merged = _merge(mdp, evidence, z, share * tolerance.max_difference / 2)
        if _keeps_value(merged, evidence, tolerance.max_loss):
            return merged
    return minimal_image(mdp)


def _merge(mdp: FiniteMDP, evidence: Evidence, z: float, reach: float) -> Homomorphism:
    """A split cannot be undone, so the clear ones all come before any that noise could decide."""
    tries = evidence.weights(mdp)
    block: Ints = np.unique(mdp.kinds, return_inverse=True)[1]
    pair_block: Ints = np.zeros(tries.size, int)
    while True:
        intervals = Intervals(mdp, evidence, block, z, reach)
        pair_block = intervals.split(renumbered(pair_block, np.repeat(block, mdp.n_actions)))
        refined = by_offer(block, pair_block.reshape(tries.shape))
        if refined.max() == block.max():
            leader = best_of_block(block, tries.min(axis=1))
            matching = match(mdp, intervals, leader)
            if matching.fits.all():
                return quotient(mdp, leader, matching.action_map, matching.action_lift, tries)
            refined = cut_misfits(mdp, intervals, block, matching)
        block = refined


def _keeps_value(merged: Homomorphism, evidence: Evidence, max_loss: float) -> bool:
    """Noise alone makes one of two equal actions look better, so a loss must exceed the noise."""
    mdp = merged.original
    lifted = merged.lift_policy(optimal_policy(merged.image, FAR_SIGHTED))
    best, best_noise = _estimated_values(mdp, optimal_policy(mdp, FAR_SIGHTED), evidence)
    kept, kept_noise = _estimated_values(mdp, lifted, evidence)
    allowed = max_loss * np.abs(best[mdp.present]).max()
    return bool((best - kept <= allowed + _ERRORS * np.sqrt(best_noise + kept_noise)).all())


def _estimated_values(mdp: FiniteMDP, policy: Ints, evidence: Evidence) -> tuple[Floats, Floats]:
    """A policy's values and, to first order and for one visit a state, their sampling variance."""
    values = policy_values(mdp, policy, FAR_SIGHTED)
    spread = (mdp.closed @ values**2 - (mdp.closed @ values) ** 2).reshape(mdp.reward.shape)
    variance = spread / evidence.weights(mdp) + np.square(evidence.reward_error)
    total = policy_values(replace(mdp, reward=variance), policy, FAR_SIGHTED**2)
    return values, np.maximum(total, 0)
