"""Recorded moves (s, a, s′) as numbers, and the signs in them of resets or of a lost order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...contracts.arrays import Array, Bools, Ints
from ..transitions import Transitions

_CLEAR_MAJORITY = 0.75
"""Above what coincidence gives, and low enough to pass over the seams of joined recordings."""
_SAMPLE_ROWS = 200_000
"""A recorder's habits show in this many rows, so a larger file costs no more to check."""
_SAMPLE_ENDS = 20
"""Likewise for terminations, each of which costs a pass over all rows."""
_MIN_REPEATS = 100
"""Fewer pairs of equal moves cannot tell an order from chance."""
_ORDERED_EXCESS = 1.25
"""Ordered rows repeat their moves at least this much more often than rows paired at random."""
_STANDARD_ERRORS = 3
"""Allowed on top, since few repeats vary much by chance."""
_RARE = 0.1
"""An outcome with a greater share of its (s, a) is taken for the world's own doing."""
_LEAP = 5
"""Times the length of a usual step. Smooth dynamics stay below it, and resets go far beyond."""
_HUB_FACTOR = 2
"""Resets give a start over this many times the one-way entries of the median state."""


def mostly(holds: Bools) -> bool:
    """Whether a clear majority holds. It does not of nothing."""
    return bool(holds.sum() > _CLEAR_MAJORITY * len(holds))


@dataclass(frozen=True)
class Moves:
    rows: Transitions
    state: Ints
    successor: Ints
    pair: Ints
    """`[n]`: a number for each distinct (s, a). Unknown actions count as one more action."""

    @classmethod
    def sample(cls, rows: Transitions) -> "Moves":
        """The first `_SAMPLE_ROWS` rows."""
        rows = rows[:_SAMPLE_ROWS]
        hashes = np.append(_hashes(rows.observations), _hashes(rows.next_observations))
        state, successor = _numbered(hashes).reshape(2, -1)
        action = np.where(rows.labelled, _numbered(_hashes(rows.actions)) + 1, 0)
        return cls(rows, state, successor, _joined(state, action))

    @cached_property
    def move(self) -> Ints:
        """`[n]`: a number for each distinct (s, a, s′)."""
        return _joined(self.pair, self.successor)

    def also_among(self, chosen: Bools, others: Bools) -> Bools:
        """For each chosen row, whether one of the other rows makes the same move."""
        return np.isin(self.move[chosen], self.move[others])

    def look_shuffled(self) -> bool:
        """Whether successors depend on s, or on (s, a), no more than if dealt out at random."""
        dealt = np.random.default_rng(0).permutation(self.successor)
        found, by_chance = (
            np.array([_equal_pairs(_joined(key, successor)) for key in (self.state, self.pair)])
            for successor in (self.successor, dealt)
        )
        varied = self.successor.max() > 1  # With two states, any order looks much like chance.
        most = _ORDERED_EXCESS * by_chance + _STANDARD_ERRORS * np.sqrt(by_chance)
        return bool(varied and by_chance[0] >= _MIN_REPEATS and (found < most).all())

    def timeouts_stray(self) -> bool:
        """Whether timeouts go where their (s, a) goes at no other time, though moves repeat."""
        truncated = self.rows.truncated & ~self.rows.terminated
        going = ~self.rows.terminated & ~truncated
        comparable = truncated & np.isin(self.pair, self.pair[going])
        repeated = np.bincount(self.move[going], minlength=len(going))[self.move[going]] > 1
        return mostly(repeated) and mostly(~self.also_among(comparable, going))

    def scattered(self) -> bool:
        """Whether a few (s, a) have several outcomes, in a world where most have one."""
        going = self.rows.labelled & ~self.rows.terminated
        tries = np.bincount(self.pair[going])
        outcomes = np.bincount(self.pair[going][np.unique(self.move[going], return_index=True)[1]])
        single = outcomes[tries > 1] == 1
        return mostly(single) and not single.all()

    def leap(self) -> bool:
        """Whether a few steps go far further than the rest, among real-valued observations."""
        before, after = self.rows.observations, self.rows.next_observations
        repeat = mostly(np.bincount(self.state)[self.state] > 1)
        if repeat or before.dtype.kind != "f" or before.ndim > 2:
            return False
        spread = before.std(axis=0, dtype=float)
        steps = ((after - before) / np.where(spread > 0, spread, 1)).reshape(len(before), -1)
        # A reset moves most entries. A collision or a wrapped angle moves one.
        lengths = np.quantile(np.abs(steps), 0.5, axis=1, method="lower")
        return bool(lengths.max() > _LEAP * np.quantile(lengths, _CLEAR_MAJORITY))

    def jump_to_a_start(self, rare_only: bool) -> bool:
        """Whether a start is entered one way, from far more states than other states are.

        `rare_only` looks for timeouts alone, which seldom fall on the same (s, a).
        """
        n = int(max(self.state.max(), self.successor.max())) + 1
        share = np.bincount(self.move)[self.move] / np.bincount(self.pair)[self.pair]
        edges, counted = self.state * n + self.successor, share < (_RARE if rare_only else np.inf)
        source, target = np.divmod(np.unique(edges[counted]), n)
        one_way = ~np.isin(target * n + source, edges)
        entries = np.bincount(target[one_way], minlength=n)
        # A way back is known to be missing only from a state in which every action was tried.
        tried = np.bincount(self.state[np.unique(self.pair, return_index=True)[1]], minlength=n)
        starts = self.state[self.rows.episode_starts()]
        starts = starts[tried[starts] == tried.max()]
        return bool((entries[starts] > _HUB_FACTOR * np.median(entries)).any())


def terminations_lead_on(rows: Transitions) -> bool:
    """Whether every final observation is one that some row sets out from, as a start is.

    It is no sign if they all repeat their observation, or make a move that also occurs mid-episode.
    """
    before, after = (x.reshape(len(rows), -1) for x in (rows.observations, rows.next_observations))
    going, novel = ~rows.terminated & ~rows.truncated, False
    for row in np.flatnonzero(rows.terminated & rows.has_successor())[:_SAMPLE_ENDS]:
        if not (before == after[row]).all(1).any():
            return False
        if not novel and (before[row] != after[row]).any():
            novel = not (
                going & (before == before[row]).all(1) & (after == after[row]).all(1)
            ).any()
    return novel


def _hashes(rows: Array) -> Ints:
    """Equal rows get equal numbers. Sorting hashes is far quicker than sorting long rows."""
    flat = np.ascontiguousarray(rows).reshape(len(rows), -1)
    if flat.shape[1] == 1 and flat.dtype.kind in "iu":
        return flat[:, 0].astype(np.int64)
    return np.fromiter((hash(row.tobytes()) for row in flat), np.int64, len(flat))


def _numbered(values: Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _joined(first: Ints, second: Ints) -> Ints:
    return _numbered(first * (second.max() + 1) + second)


def _equal_pairs(numbers: Ints) -> int:
    counts = np.bincount(numbers)
    return int(counts @ (counts - 1)) // 2
