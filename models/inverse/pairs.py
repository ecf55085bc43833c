"""What inverse models are fitted to: the pairs (s, s') that occurred, with their actions."""

from dataclasses import dataclass

import numpy as np

from ...contracts.arrays import Bools, Floats, Ints, Tree
from ...contracts.limits import check_memory
from .transition_counts import CONTINUES, TransitionCounts

_WIDE_GAP = 0.25


@dataclass(frozen=True)
class Terminations:
    """Which states end an episode.

    An observation can be seen both in mid-episode and at an end, or at ends of different worth.
    Each further meaning gets a state of its own, numbered after those of the tally.
    """

    shows: Ints
    """`[d]`: the tally's state that each state looks like; for most, itself."""
    terminal: Bools
    reward: Floats
    """`[d]`: the mean reward for entering a terminal state; NaN elsewhere."""

    def to_tree(self) -> Tree:
        return {"shows": self.shows, "terminal": self.terminal, "reward": self.reward}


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
    def of(cls, tally: TransitionCounts) -> tuple["PairCounts", Terminations]:
        """The tally's pairs, with every way of ending an episode as a terminal state."""
        successor, endings = _separate_endings(tally)
        d, width = len(endings.shows), tally.n_actions + 1
        pairs, row = np.unique(tally.state * d + successor, return_inverse=True)
        check_memory(8 * len(pairs) * width, "the table of pairs", "use an `abstraction`")
        counts = np.bincount(row * width + tally.action + 1, tally.count, len(pairs) * width)
        table = counts.astype(float, copy=False).reshape(-1, width)
        source, successor = np.divmod(pairs, max(d, 1))
        return cls(d, source, successor, table[:, 1:], table[:, 0]), endings

    def per_source(self, values: Floats) -> Floats:
        """Sums of `[m]` or `[m, k]` values over the pairs of each source."""
        if values.ndim == 1:
            return np.bincount(self.source, values, self.n_sources).astype(float, copy=False)
        return np.stack([self.per_source(column) for column in values.T], axis=1)


def normalised(weights: Floats) -> Floats:
    """Rows scaled to sum to one; a row of zeros stays as it is."""
    totals = weights @ np.ones(weights.shape[-1])
    return weights / np.where(totals > 0, totals, 1)[..., None]


def _kinds_of_ending(successor: Ints, reward: Floats) -> tuple[Ints, Ints]:
    """Each ending's kind, and what each kind shows.

    Terminations that look alike are one kind if all pay, since a reward may merely tell the time.
    Others are one kind unless a wide gap lies between their rewards.
    """
    order = np.lexsort((reward, successor))
    worth = np.where(reward > 0, 1, reward)[order]
    new = np.diff(successor[order], prepend=-1) != 0
    new[1:] |= np.diff(worth) > _WIDE_GAP * np.abs(worth[:-1])
    kind = np.empty(len(order), int)
    kind[order] = np.cumsum(new) - 1
    return kind, successor[order][new]


def _separate_endings(tally: TransitionCounts) -> tuple[Ints, Terminations]:
    n, ends = tally.n_states, tally.ending != CONTINUES
    live = tally.starts > 0
    live[tally.state] = live[tally.successor[~ends]] = True
    kind, shown = _kinds_of_ending(tally.successor[ends], (tally.reward / tally.count)[ends])
    needs_twin = live[shown] | (np.diff(shown, prepend=-1) == 0)
    state_of_kind = np.where(needs_twin, n + np.cumsum(needs_twin) - 1, shown)
    shows = np.r_[np.arange(n), shown[needs_twin]]
    reward = np.full(len(shows), np.nan)
    reward[state_of_kind] = np.bincount(kind, tally.reward[ends]) / np.bincount(
        kind, tally.count[ends]
    )
    successor = tally.successor.copy()
    successor[ends] = state_of_kind[kind]
    return successor, Terminations(shows, ~np.isnan(reward), reward)
