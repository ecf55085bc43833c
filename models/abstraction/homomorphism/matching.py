"""Matching a state's estimated actions with its leader's, and cutting where that fails."""

from dataclasses import dataclass

import numpy as np

from ....contracts.arrays import Bools, Floats, Ints
from ..labels import renumbered
from .intervals import Intervals
from .mdp import FiniteMDP

_NO_MATCH = 10.0
"""More than any two pairs can be apart."""


@dataclass(frozen=True)
class Matching:
    action_map: Ints
    action_lift: Ints
    fits: Bools
    """`[d]`: whether every action of the state and of its leader has a like in the other."""
    distance: Floats
    """`[d]`: how far those actions are from their nearest, in all."""


def match(mdp: FiniteMDP, intervals: Intervals, leader: Ints) -> Matching:
    """A leader's own actions stay apart, so that a planner takes the one that seems better."""
    d, k = mdp.reward.shape
    maps, gaps = np.tile(np.arange(k), (2, d, 1)), np.zeros((2, d, k))
    led = np.flatnonzero((leader != np.arange(d)) & ~mdp.dynamics.terminal & mdp.present)
    gaps[0, led] = np.inf
    for abstract in range(k if len(led) else 0):
        theirs = np.repeat(leader[led] * k + abstract, k)
        alike, apart = intervals.compare(mdp.pairs_of(led).ravel(), theirs)
        apart = (apart + _NO_MATCH * ~alike).reshape(-1, k)
        maps[0, led] = np.where(apart < gaps[0, led], abstract, maps[0, led])
        gaps[0, led] = np.minimum(gaps[0, led], apart)
        maps[1, led, abstract], gaps[1, led, abstract] = apart.argmin(axis=1), apart.min(axis=1)
    fits = gaps.max(axis=(0, 2)) < _NO_MATCH
    return Matching(maps[0], maps[1], fits, (gaps % _NO_MATCH).sum(axis=(0, 2)))


def cut_misfits(mdp: FiniteMDP, intervals: Intervals, block: Ints, matching: Matching) -> Ints:
    """Line a block's states up between its leader and its worst misfit; cut at the widest gap.

    Only the clearest cuts are made, as they may settle the others.
    """
    rival = best_of_block(block, matching.distance + _NO_MATCH * mdp.n_actions * 2 * ~matching.fits)
    torn = ~matching.fits[rival]
    to_rival = match(mdp, intervals, np.where(torn, rival, np.arange(len(block)))).distance
    place = np.where(torn, to_rival - matching.distance, 0)
    order = np.lexsort((place, block))
    gap_below = np.zeros(len(block))
    gap_below[order[1:]] = np.diff(place[order]) * (np.diff(block[order]) == 0)
    widest = best_of_block(block, gap_below)
    above = (place >= place[widest]) & (gap_below[widest] > gap_below.max() / 2)
    return renumbered(block, (above if above.any() else matching.fits).astype(int))


def best_of_block(block: Ints, score: Floats) -> Ints:
    """`[d]`: the state with the highest score in each state's block."""
    order = np.argsort(-score, kind="stable")
    return order[np.unique(block[order], return_index=True)[1]][block]
