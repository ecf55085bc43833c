"""Recorded moves (s, a, s′) as numbers, and the signs in them of resets or of a lost order.

Each sign needs observations that repeat. Where none do, no sign shows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...contracts.arrays import Array, Bools, Ints
from ..transitions import Transitions

_CLEAR_MAJORITY = 0.75
"""Above what coincidence gives, and low enough to pass over the seams of joined recordings."""
_SAMPLE_ROWS = 200_000
"""A recorder's habits show in this many rows, so a larger file costs no more to check."""
_MIN_REPEATS = 100
"""Fewer pairs of equal moves cannot tell an order from chance."""
_ORDERED_EXCESS = 1.25
"""Ordered rows repeat their moves at least this much more often than rows paired at random."""
_STANDARD_ERRORS = 3
"""Allowed on top, since few repeats vary much by chance."""
_RARE = 0.1
"""An outcome with a greater share of its (s, a) is taken for the world's own doing."""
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
    def of(cls, rows: Transitions) -> "Moves":
        hashes = np.append(_hashes(rows.observations), _hashes(rows.next_observations))
        state, successor = _numbered(hashes).reshape(2, -1)
        action = np.where(rows.labelled, _numbered(_hashes(rows.actions)) + 1, 0)
        return cls(rows, state, successor, _joined(state, action))

    @classmethod
    def sample(cls, rows: Transitions) -> "Moves":
        return cls.of(rows[:_SAMPLE_ROWS])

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

    def ends_hold_resets(self) -> bool:
        """Whether, in any order, the rows that end an episode seem to lead to the next one.

        Either every final observation is one that some row sets out from, or timeouts go where
        their (s, a) goes at no other time, although other moves repeat.
        """
        terminated, truncated = self.rows.terminated, self.rows.truncated & ~self.rows.terminated
        going = ~terminated & ~truncated
        moved = terminated & (self.state != self.successor) & self.rows.has_successor()
        if (
            np.isin(self.successor[terminated], self.state).all()
            and not self.also_among(moved, going).all()
        ):
            return True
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
