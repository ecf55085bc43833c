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
from .matching import best_of_block, match, split_mismatches
from .mdp import FiniteMDP
from .quotient import quotient
from .refinement import split_by_pair_blocks
from .values import optimal_policy, policy_values

LOSS_DISCOUNT = 0.999
"""The discount at which the value lost by merging is measured, so that long routes count."""
_TIGHTENING = (1, 1 / 4, 1 / 16)
"""The shares of `max_difference` that are tried in turn, before the exact reduction."""
_STANDARD_ERRORS = 3
"""A loss within this many standard errors may be sampling noise."""


@dataclass(frozen=True, kw_only=True)
class Tolerance(Settings):
    """How far estimated states may differ and still be merged."""

    significance: Annotated[float, Bounds(above=0, below=1)] = 0.01
    """The probability that any confidence interval misses its true value."""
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


def _merge(mdp: FiniteMDP, evidence: Evidence, z: float, max_half_width: float) -> Homomorphism:
    """Refine the partition until every state matches its block's best-sampled state.

    A split cannot be undone, so those that the confidence intervals prove come first. Only then is
    a block with a mismatched state split, where noise might decide the side.
    """
    tries = evidence.weights(mdp)
    block: Ints = np.unique(mdp.kinds, return_inverse=True)[1]
    pair_block: Ints = np.zeros(tries.size, int)
    while True:
        intervals = Intervals(mdp, evidence, block, z, max_half_width)
        pair_block = intervals.split(renumbered(pair_block, np.repeat(block, mdp.n_actions)))
        refined = split_by_pair_blocks(block, pair_block.reshape(tries.shape))
        if refined.max() == block.max():
            representative = best_of_block(block, tries.min(axis=1))
            matching = match(mdp, intervals, representative)
            if matching.fits.all():
                return quotient(
                    mdp, representative, matching.action_map, matching.action_lift, tries
                )
            refined = split_mismatches(mdp, intervals, block, matching)
        block = refined


def _keeps_value(merged: Homomorphism, evidence: Evidence, max_loss: float) -> bool:
    """Whether the image's optimal policy, lifted, loses at most `max_loss` of the largest |V*|.

    Noise alone makes one of two equal actions look better, so sampling error is allowed on top.
    """
    mdp = merged.original
    lifted = merged.lift_policy(optimal_policy(merged.image, LOSS_DISCOUNT))
    best, best_noise = _estimated_values(mdp, optimal_policy(mdp, LOSS_DISCOUNT), evidence)
    kept, kept_noise = _estimated_values(mdp, lifted, evidence)
    allowed = max_loss * np.abs(best[mdp.present]).max()
    return bool(
        (best - kept <= allowed + _STANDARD_ERRORS * np.sqrt(best_noise + kept_noise)).all()
    )


def _estimated_values(mdp: FiniteMDP, policy: Ints, evidence: Evidence) -> tuple[Floats, Floats]:
    """A policy's values and, to first order and for one visit a state, their sampling variance."""
    values = policy_values(mdp, policy, LOSS_DISCOUNT)
    spread = (mdp.with_self_loops @ values**2 - (mdp.with_self_loops @ values) ** 2).reshape(
        mdp.reward.shape
    )
    variance = spread / evidence.weights(mdp) + np.square(evidence.reward_error)
    total = policy_values(replace(mdp, reward=variance), policy, LOSS_DISCOUNT**2)
    return values, np.maximum(total, 0)
