"""What inverse models are fitted to: the pairs (s, s') that occurred, with their actions."""

from dataclasses import dataclass

import numpy as np

from ...contracts.arrays import Floats, Ints
from ...contracts.limits import check_memory
from .terminations import MissionTest, Terminations
from .transition_counts import TransitionCounts


@dataclass(frozen=True)
class PairCounts:
    """One row a pair that occurred, sorted by source and then by successor."""

    n_sources: int
    source: Ints
    successor: Ints
    labelled: Floats
    """`[m, k]`: occurrences with each action."""
    unlabelled: Floats
    """`[m]`: occurrences with no action known."""

    @classmethod
    def of(
        cls, counts: TransitionCounts, mission: MissionTest | None = None
    ) -> tuple["PairCounts", Terminations]:
        """The counted pairs, with every way of ending an episode as a terminal state."""
        terminations, successor = Terminations.of(counts, mission)
        rows, source = terminations.outgoing(counts)
        d, width = len(terminations.shows), counts.n_actions + 1
        pairs, row = np.unique(source * d + successor[rows], return_inverse=True)
        check_memory(8 * len(pairs) * width, "the table of pairs", "use an `abstraction`")
        cell = row * width + counts.action[rows] + 1
        table = np.bincount(cell, counts.count[rows], len(pairs) * width)
        columns = table.astype(float, copy=False).reshape(-1, width)
        source, successor = np.divmod(pairs, max(d, 1))
        return cls(d, source, successor, columns[:, 1:], columns[:, 0]), terminations

    def per_source(self, values: Floats) -> Floats:
        """Sums of `[m]` or `[m, k]` values over the pairs of each source."""
        if values.ndim == 1:
            return np.bincount(self.source, values, self.n_sources).astype(float, copy=False)
        return np.stack([self.per_source(column) for column in values.T], axis=1)


def normalised(weights: Floats) -> Floats:
    """Rows scaled to sum to one; a row of zeros stays as it is."""
    totals = weights @ np.ones(weights.shape[-1])
    return weights / np.where(totals > 0, totals, 1)[..., None]
