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
class TransitionCounts:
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
    def of(cls, experience: Transitions, n_states: int, n_actions: int) -> "TransitionCounts":
        """Count transitions whose observations are state ids."""
        check_states(n_states)
        possible_keys = 4 * n_states**2 * (n_actions + 1)
        if possible_keys >= 2**63:
            raise InvmdpError(f"{n_states:,} states with {n_actions:,} actions are too many")
        ids = (experience.observations, experience.actions, experience.next_observations)
        state, action, successor = (np.require(column, np.int64, ["C", "W"]) for column in ids)
        marks = (experience.terminated, experience.truncated, experience.labelled)
        terminated, truncated, labelled = (np.require(mark, bool, ["C", "W"]) for mark in marks)
        rewards = np.require(
            experience.rewards, np.result_type(experience.rewards, "f"), ["C", "W"]
        )
        # Narrow keys sort three times as fast.
        keys: Array = np.empty(len(state), np.uint32 if possible_keys < 2**32 else np.int64)
        starts, flags = np.zeros(n_states), (terminated, truncated, labelled)
        bad_row = _pack((state, action, successor), flags, rewards, n_actions, keys, starts)
        if bad_row >= 0:
            raise InvmdpError(
                f"transition {bad_row} goes from state {state[bad_row]} by action "
                f"{action[bad_row]} to state {successor[bad_row]}, but there are only "
                f"{n_states} states and {n_actions} actions"
            )
        paid = np.flatnonzero(rewards != 0)
        paid_keys = keys[paid]
        keys.sort()
        first = np.flatnonzero(np.r_[len(keys) > 0, keys[1:] != keys[:-1]])
        sums: Array = np.bincount(
            np.searchsorted(keys[first], paid_keys), rewards[paid], len(first)
        )
        counts = np.diff(first, append=len(keys)).astype(float)
        return cls._from_keys(keys[first].astype(np.int64), counts, sums, starts, n_actions)

    @classmethod
    def empty(cls, n_states: int, n_actions: int) -> "TransitionCounts":
        nothing = np.zeros(0)
        return cls._from_keys(np.zeros(0, int), nothing, nothing, np.zeros(n_states), n_actions)

    @classmethod
    def _from_keys(
        cls, keys: Ints, counts: Floats, rewards: Floats, starts: Floats, n_actions: int
    ) -> "TransitionCounts":
        distinct, rows = np.unique(keys, return_inverse=True)
        rest, label = np.divmod(distinct, n_actions + 1)
        state, successor = np.divmod(rest >> 2, max(len(starts), 1))
        count, reward = (np.bincount(rows, column).astype(float) for column in (counts, rewards))
        return cls(
            len(starts), n_actions, state, label - 1, successor, rest & 3, count, reward, starts
        )

    def __add__(self, other: "TransitionCounts") -> "TransitionCounts":
        starts = np.zeros(max(self.n_states, other.n_states))
        keys = []
        for part in (self, other):
            starts[: part.n_states] += part.starts
            outcome = 4 * (part.state * len(starts) + part.successor) + part.ending
            keys.append(outcome * (self.n_actions + 1) + part.action + 1)
        counts, rewards = np.r_[self.count, other.count], np.r_[self.reward, other.reward]
        return self._from_keys(np.concatenate(keys), counts, rewards, starts, self.n_actions)

    @property
    def deterministic(self) -> bool:
        """Whether no action has led to two different states."""
        labelled = self.action != UNLABELLED
        pairs = (self.state * self.n_actions + self.action)[labelled]
        outcomes = pairs * self.n_states + self.successor[labelled]
        return len(np.unique(pairs)) == len(np.unique(outcomes))

    def by_state_and_action(self, column: Floats) -> Floats:
        """`[n_states, n_actions]` sums of a column such as `count`, over the labelled rows."""
        width = self.n_actions + 1
        sums = np.bincount(self.state * width + self.action + 1, column, self.n_states * width)
        return sums.reshape(self.n_states, width)[:, 1:].astype(float)

    def to_tree(self) -> Tree:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_tree(cls, tree: Tree) -> "TransitionCounts":
        return cls(**tree)


@compiled
def _pack(
    ids: tuple[Ints, Ints, Ints],
    flags: tuple[Bools, Bools, Bools],
    reward: Floats,
    n_actions: int,
    keys: Ints,
    starts: Floats,
) -> int:
    """Fill in each row's key and count the starts, in one pass. Gives the first bad row, or −1."""
    (state, action, successor), (terminated, truncated, labelled) = ids, flags
    n_states, width, expected = len(starts), n_actions + 1, -1
    for row in range(len(state)):
        here, there = state[row], successor[row]
        label = action[row] + 1 if labelled[row] else 0
        if not (0 <= here < n_states and 0 <= there < n_states and labelled[row] <= label < width):
            return row
        starts[np.uint64(here)] += here != expected
        expected = -1 if terminated[row] or truncated[row] else there
        ending = UNREWARDED + int(np.sign(reward[row])) if terminated[row] else CONTINUES
        keys[row] = (4 * (here * n_states + there) + ending) * width + label
    return -1
