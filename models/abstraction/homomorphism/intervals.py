"""Confidence intervals for estimated rewards and probabilities, and which of them overlap."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ....contracts.arrays import Bools, Floats, Ints
from ....contracts.errors import InvmdpError
from ..labels import renumbered
from .mdp import ROUNDING, FiniteMDP


@dataclass(frozen=True)
class Evidence:
    """The samples behind an estimated MDP."""

    tries: Floats
    """`[d, k]`: how often each action was tried in each state."""
    reward_error: Floats | float = 0.0
    """`[d, k]`: the standard error of each reward."""

    def weights(self, mdp: FiniteMDP) -> Floats:
        """`[d, k]`: the tries, and one where there were none."""
        return np.broadcast_to(np.maximum(self.tries, 1.0), mdp.reward.shape)

    def check(self, mdp: FiniteMDP) -> None:
        for name, values in (("tries", self.tries), ("reward_error", self.reward_error)):
            if np.shape(values) not in ((), mdp.reward.shape):
                raise InvmdpError(
                    f"{name} must have the shape {mdp.reward.shape}, not {np.shape(values)}"
                )
            if not (np.isfinite(values) & (np.asarray(values) >= 0)).all():
                raise InvmdpError(f"{name} must be finite and at least 0 throughout")


class Intervals:
    """For each pair, an interval for its reward and for its probability into each state block.

    Args:
        z: The half-width in standard errors.
        max_half_width: Keeps a pair that was seldom tried from passing for any other.
            For rewards it is a share of their range.
    """

    def __init__(
        self, mdp: FiniteMDP, evidence: Evidence, block: Ints, z: float, max_half_width: float
    ) -> None:
        self._z, self._max_half_width = z, max_half_width
        tries = evidence.weights(mdp).ravel()
        self._reward, self._span = mdp.reward.ravel(), float(np.ptp(mdp.reward)) or 1.0
        noise = np.minimum(z * evidence.reward_error, max_half_width * self._span)
        self._margin = (noise + ROUNDING * np.abs(mdp.reward)).ravel()
        self._probability = mdp.into_blocks(block)
        self._pair = np.repeat(np.arange(len(tries)), np.diff(self._probability.indptr))
        self._low, self._high = self._wilson(self._probability.data, tries[self._pair])
        self._unseen = self._wilson(np.zeros(len(tries)), tries)[1]
        """The upper end for a block that the pair never led to."""

    def _wilson(self, probability: Floats, tries: Floats) -> tuple[Floats, Floats]:
        """Wilson's score interval, (p + z²/2n ± z √(p(1 − p)/n + z²/4n²)) / (1 + z²/n)."""
        prior = self._z**2 / tries
        centre = (probability + prior / 2) / (1 + prior)
        variance = np.maximum(probability * (1 - probability), 0)
        half = np.sqrt(prior * variance + prior**2 / 4) / (1 + prior)
        low, high = np.clip(
            [centre - half, centre + half],
            probability - self._max_half_width,
            probability + self._max_half_width,
        )
        return low - ROUNDING, high + ROUNDING

    def split(self, pair_block: Ints) -> Ints:
        """Split pair blocks at the gaps that no interval spans: equal pairs stay together.

        Each pair is fingerprinted by the runs of overlapping intervals that it falls into.
        """
        margin = self._margin
        pair_block = _overlapping_runs(pair_block, self._reward - margin, self._reward + margin)
        owner = pair_block[self._pair]
        group = renumbered(owner, self._probability.indices.astype(np.int64))
        # One more interval from zero stands for all of a block's pairs that never led there.
        owner_of = owner[np.unique(group, return_index=True)[1]]
        lacking = np.flatnonzero(np.bincount(group) < np.bincount(pair_block)[owner_of])
        widest = np.zeros(len(pair_block))
        np.maximum.at(widest, pair_block, self._unseen)
        low, high = (
            np.r_[self._low, -np.ones(len(lacking))],
            np.r_[self._high, widest[owner_of[lacking]]],
        )
        run, like_zero = np.split(_overlapping_runs(np.r_[group, lacking], low, high), [len(group)])
        tokens = np.random.default_rng(0).integers(2**63, size=len(low))
        tokens[like_zero] = 0
        fingerprint = np.zeros(len(pair_block), np.int64)
        np.add.at(fingerprint, self._pair, tokens[run])
        return renumbered(pair_block, np.unique(fingerprint, return_inverse=True)[1])

    def compare(self, first: Ints, second: Ints) -> tuple[Bools, Floats]:
        """For pairs side by side: whether all their intervals overlap, and their distance."""
        reward_gap = np.abs(self._reward[first] - self._reward[second])
        alike = reward_gap <= self._margin[first] + self._margin[second]
        low, high = (
            self._with_values(ends) for ends in (self._low, self._high - self._unseen[self._pair])
        )
        for one, other in ((first, second), (second, first)):
            alike &= (low[one] - high[other]).max(axis=1).toarray().ravel() <= self._unseen[other]
        variation = abs(self._probability[first] - self._probability[second]).sum(axis=1) / 2
        return alike, variation + reward_gap / self._span

    def _with_values(self, values: Floats) -> sparse.csr_array:
        probability = self._probability
        return sparse.csr_array(
            (values, probability.indices, probability.indptr), probability.shape
        )


def _overlapping_runs(group: Ints, low: Floats, high: Floats) -> Ints:
    """Ids of the runs of overlapping intervals within each group."""
    n = len(group)
    order = np.lexsort((np.r_[low, high], np.r_[group, group]))
    opens = order < n
    begins_a_run = opens & (np.cumsum(np.where(opens, 1, -1)) == 1)
    run = np.empty(n, np.int64)
    run[order[opens]] = np.cumsum(begins_a_run)[opens] - 1
    return run
