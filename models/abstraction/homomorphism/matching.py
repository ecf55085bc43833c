"""Matching each state's estimated actions with those of its representative."""

from dataclasses import dataclass

import numpy as np

from ....contracts.arrays import Bools, Floats, Ints
from ..labels import renumbered
from .intervals import Intervals
from .mdp import FiniteMDP

_NO_MATCH = 10.0
"""Added to the distance of pairs whose intervals do not overlap. True distances are at most 2."""


@dataclass(frozen=True)
class ActionMatching:
    action_map: Ints
    action_lift: Ints
    fits: Bools
    """`[d]`: whether each action of the state and of its representative has a match in the other.
    """
    distance: Floats
    """`[d]`: the total distance of those actions from their matches."""


def match(mdp: FiniteMDP, intervals: Intervals, representative: Ints) -> ActionMatching:
    """Map each action to the representative's nearest, and each of those back to the nearest.

    A representative's own actions stay apart, so that a planner takes the one that seems better.
    """
    d, k = mdp.reward.shape
    maps, gaps = np.tile(np.arange(k), (2, d, 1)), np.zeros((2, d, k))
    others = np.flatnonzero((representative != np.arange(d)) & ~mdp.dynamics.terminal & mdp.present)
    gaps[0, others] = np.inf
    for abstract in range(k if len(others) else 0):
        theirs = np.repeat(representative[others] * k + abstract, k)
        alike, apart = intervals.compare(mdp.pairs_of(others).ravel(), theirs)
        apart = (apart + _NO_MATCH * ~alike).reshape(-1, k)
        maps[0, others] = np.where(apart < gaps[0, others], abstract, maps[0, others])
        gaps[0, others] = np.minimum(gaps[0, others], apart)
        maps[1, others, abstract], gaps[1, others, abstract] = (
            apart.argmin(axis=1),
            apart.min(axis=1),
        )
    fits = gaps.max(axis=(0, 2)) < _NO_MATCH
    return ActionMatching(maps[0], maps[1], fits, (gaps % _NO_MATCH).sum(axis=(0, 2)))


def split_mismatches(
    mdp: FiniteMDP, intervals: Intervals, block: Ints, matching: ActionMatching
) -> Ints:
    """Split the blocks that hold a state which does not match their representative.

    A block's states are ordered from the representative to its worst mismatch, and parted at the
    widest gap. Only gaps of over half the widest of all are used, as those splits may settle the
    rest.
    """
    worst = best_of_block(block, matching.distance + _NO_MATCH * mdp.n_actions * 2 * ~matching.fits)
    mismatched = ~matching.fits[worst]
    to_worst = match(mdp, intervals, np.where(mismatched, worst, np.arange(len(block)))).distance
    position = np.where(mismatched, to_worst - matching.distance, 0)
    order = np.lexsort((position, block))
    gap_below = np.zeros(len(block))
    gap_below[order[1:]] = np.diff(position[order]) * (np.diff(block[order]) == 0)
    widest = best_of_block(block, gap_below)
    above = (position >= position[widest]) & (gap_below[widest] > gap_below.max() / 2)
    return renumbered(block, (above if above.any() else matching.fits).astype(int))


def best_of_block(block: Ints, score: Floats) -> Ints:
    """`[d]`: the state with the highest score in each state's block."""
    order = np.argsort(-score, kind="stable")
    return order[np.unique(block[order], return_index=True)[1]][block]
