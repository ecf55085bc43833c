"""Experience over state ids, reduced to its distinct transitions and how often each occurred."""

from dataclasses import dataclass, fields

import numpy as np

from ...contracts.arrays import Array, Bools, Floats, Ints, Tree
from ...contracts.compiled import compiled
from ...contracts.errors import InvmdpError
from ...contracts.limits import check_states
from ...envs.transitions import Transitions

UNLABELLED = -1
CONTINUES, PUNISHED, UNREWARDED, REWARDED = range(4)
"""How a transition left the episode. Truncation says nothing about the world, so it continues."""


@dataclass(frozen=True)
class Tally:
    """One row a distinct (state, successor, ending, action), sorted in that order."""

    n_states: int
    n_actions: int
    state: Ints
    action: Ints
    """`UNLABELLED` where it is not known."""
    successor: Ints
    ending: Ints
    count: Floats
    reward: Floats
    """Summed over the occurrences."""
    starts: Floats
    """`[n_states]`: how many episodes began in each state."""

    @classmethod
    def of(cls, experience: Transitions, n_states: int, n_actions: int) -> "Tally":
        """Count transitions whose observations are state ids."""
        check_states(n_states)
        if 4 * n_states**2 * (n_actions + 1) >= 2**63:
            raise InvmdpError(f"{n_states:,} states with {n_actions:,} actions are too many")
        ids = (experience.observations, experience.actions, experience.next_observations)
        state, action, successor = (np.ascontiguousarray(column, np.int64) for column in ids)
        flags = (experience.terminated, experience.truncated, experience.labelled)
        terminated, truncated, labelled = (np.ascontiguousarray(flag, bool) for flag in flags)
        rewards = np.ascontiguousarray(experience.rewards, np.result_type(experience.rewards, "f"))
        starts = np.zeros(n_states)
        keys, counts, sums, bad_row = _count(
            state, action, successor, rewards, terminated, truncated, labelled, n_actions, starts
        )
        if bad_row >= 0:
            raise InvmdpError(
                f"transition {bad_row} goes from state {state[bad_row]} by action "
                f"{action[bad_row]} to state {successor[bad_row]}, but there are only "
                f"{n_states} states and {n_actions} actions"
            )
        return cls._from_keys(keys, counts, sums, starts, n_actions)

    @classmethod
    def _from_keys(
        cls, keys: Ints, counts: Floats, rewards: Floats, starts: Floats, n_actions: int
    ) -> "Tally":
        distinct, rows = np.unique(keys, return_inverse=True)
        rest, label = np.divmod(distinct, n_actions + 1)
        state, successor = np.divmod(rest >> 2, max(len(starts), 1))
        count, reward = (np.bincount(rows, column).astype(float) for column in (counts, rewards))
        return cls(
            len(starts), n_actions, state, label - 1, successor, rest & 3, count, reward, starts
        )

    def __add__(self, other: "Tally") -> "Tally":
        starts = np.zeros(max(self.n_states, other.n_states))
        keys = []
        for part in (self, other):
            starts[: part.n_states] += part.starts
            outcome = 4 * (part.state * len(starts) + part.successor) + part.ending
            keys.append(outcome * (self.n_actions + 1) + part.action + 1)
        counts, rewards = np.r_[self.count, other.count], np.r_[self.reward, other.reward]
        return self._from_keys(np.concatenate(keys), counts, rewards, starts, self.n_actions)

    def by_state_and_action(self, column: Floats) -> Floats:
        """`[n_states, n_actions]` sums of a column such as `count`, over the labelled rows."""
        width = self.n_actions + 1
        sums = np.bincount(self.state * width + self.action + 1, column, self.n_states * width)
        return sums.reshape(self.n_states, width)[:, 1:].astype(float)

    def to_tree(self) -> Tree:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_tree(cls, tree: Tree) -> "Tally":
        return cls(**tree)


@compiled
def _count(
    state: Ints,
    action: Ints,
    successor: Ints,
    reward: Floats,
    terminated: Bools,
    truncated: Bools,
    labelled: Bools,
    n_actions: int,
    starts: Floats,
) -> tuple[Array, Array, Array, int]:
    """Distinct keys with their counts and summed rewards, and the first bad row or −1.

    One pass through a chained hash table: sorting would be slower, and carry no rewards along.
    """
    n, n_states = len(state), len(starts)
    bits = int(np.log2(n + 16)) - 3
    heads = np.full(1 << bits, -1, np.int32)
    links, sums = np.empty((n, 2), np.int64), np.empty((n, 2))
    used, bad_row, expected = 0, -1, -1
    for row in range(n):
        label = action[row] + 1 if labelled[row] else 0
        inside = 0 <= state[row] < n_states and 0 <= successor[row] < n_states
        if not inside or (labelled[row] and not 0 < label <= n_actions):
            bad_row = row
            break
        starts[state[row]] += state[row] != expected
        expected = -1 if terminated[row] or truncated[row] else successor[row]
        ending = UNREWARDED + int(np.sign(reward[row])) if terminated[row] else CONTINUES
        key = (4 * (state[row] * n_states + successor[row]) + ending) * (n_actions + 1) + label
        bucket = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - bits)
        entry = heads[bucket]
        while entry >= 0 and links[entry, 0] != key:
            entry = links[entry, 1]
        if entry < 0:
            entry, used = used, used + 1
            links[entry, 0], links[entry, 1], heads[bucket] = key, heads[bucket], entry
            sums[entry, 0] = sums[entry, 1] = 0.0
        sums[entry, 0] += 1.0
        sums[entry, 1] += reward[row]
    return links[:used, 0], sums[:used, 0], sums[:used, 1], bad_row
