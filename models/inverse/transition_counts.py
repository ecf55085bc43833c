"""Experience over state ids, reduced to its distinct transitions and how often each occurred."""

from dataclasses import dataclass, fields, replace

import numpy as np

from ...contracts.arrays import Array, Bools, Floats, Ints, Tree
from ...contracts.compiled import compiled
from ...contracts.errors import InvmdpError
from ...contracts.limits import check_states
from ...envs.transitions import Transitions

UNLABELLED = -1
UNREPORTED, FAILED, SUCCEEDED = -1, 0, 1
"""The env's success flag. Some envs leave it up, so only its first step up counts as success."""


@dataclass(frozen=True)
class TransitionCounts:
    """One row a distinct (state, successor, terminated, flag, action), sorted in that order.

    Terminations that paid different rewards have a row each, since that may tell them apart.
    """

    n_states: int
    n_actions: int
    state: Ints
    action: Ints
    """`UNLABELLED` where it is not known."""
    successor: Ints
    terminated: Bools
    """Truncation says nothing about the world, so it is left out."""
    flag: Ints
    """`UNREPORTED`, `FAILED` or `SUCCEEDED`."""
    count: Floats
    reward: Floats
    """Summed over the occurrences."""
    squared_reward: Floats
    """Likewise."""
    inferred: Floats
    """How many of the occurrences a model supplied. They teach, but confirm nothing."""
    starts: Floats
    """`[n_states]`: how many episodes began in each state."""

    @classmethod
    def of(cls, experience: Transitions, n_states: int, n_actions: int) -> "TransitionCounts":
        """Count transitions whose observations are state ids."""
        check_states(n_states)
        possible_keys = n_states**2 * (n_actions + 1)
        if _OUTCOMES * possible_keys >= 2**63:
            raise InvmdpError(f"{n_states:,} states with {n_actions:,} actions are too many")
        ids = (experience.observations, experience.actions, experience.next_observations)
        state, action, successor = (np.require(column, np.int64, ["C", "W"]) for column in ids)
        marks = (experience.terminated, experience.truncated, experience.labelled)
        terminated, truncated, labelled = (np.require(mark, bool, ["C", "W"]) for mark in marks)
        # Narrow keys sort three times as fast.
        keys: Array = np.empty(len(state), np.uint32 if possible_keys < 2**32 else np.int64)
        starts, flags = np.zeros(n_states), (terminated, truncated, labelled)
        bad_row = _pack((state, action, successor), flags, n_actions, keys, starts)
        if bad_row >= 0:
            raise InvmdpError(
                f"transition {bad_row} goes from state {state[bad_row]} by action "
                f"{action[bad_row]} to state {successor[bad_row]}, but there are only "
                f"{n_states} states and {n_actions} actions"
            )

        def rows(keys: Array, ended: Bools, flag: Ints, *sums: Floats) -> "TransitionCounts":
            pair, label = np.divmod(keys.astype(np.int64), n_actions + 1)
            source, target = np.divmod(pair, max(n_states, 1))
            count, total, squares, guessed = sums
            labels = (source, label - 1, target, ended, flag)
            return cls(n_states, n_actions, *labels, count, total, squares, guessed, starts)

        rewards, success = experience.rewards, experience.success
        inferred = experience.is_inferred()
        notable = terminated if success is None else terminated | success
        single = np.flatnonzero(notable)
        paid = rewards[single].astype(float)
        flag = _flags(experience, single)
        sums = [np.ones(len(paid)), paid, paid**2, 1.0 * inferred[single]]
        singles = rows(keys[single], terminated[single], flag, *sums)
        if len(single):
            keys, rewards, inferred = keys[~notable], rewards[~notable], inferred[~notable]
        keys, *sums = _summed(keys, rewards, inferred)
        flag = np.full(len(keys), UNREPORTED if success is None else FAILED, np.int8)
        counted = rows(keys, np.zeros(len(keys), bool), flag, *sums)
        return _merged([counted, singles], starts) if len(single) else counted

    @classmethod
    def empty(cls, n_states: int, n_actions: int) -> "TransitionCounts":
        nothing = np.zeros(0, np.int64)
        return cls.of(Transitions.of(nothing, nothing, nothing), n_states, n_actions)

    def __add__(self, other: "TransitionCounts") -> "TransitionCounts":
        starts = np.zeros(max(self.n_states, other.n_states))
        for part in (self, other):
            starts[: part.n_states] += part.starts
        return _merged([self, other], starts)

    def select(self, rows: Bools | Ints) -> "TransitionCounts":
        """Only these rows, with the same states and starts."""
        return replace(self, **{name: getattr(self, name)[rows] for name in _COLUMNS})

    def recorded(self) -> "TransitionCounts":
        """Without the occurrences that a model supplied."""
        if not self.inferred.any():
            return self
        share = 1 - self.inferred / self.count
        sums: Tree = {name: getattr(self, name) * share for name in ("reward", "squared_reward")}
        left = replace(self, count=self.count - self.inferred, inferred=0 * share, **sums)
        return left.select(left.count > 0)

    @property
    def seen(self) -> Ints:
        """The states that occur."""
        return np.flatnonzero(np.bincount(np.r_[self.state, self.successor]))

    def compacted(self) -> tuple["TransitionCounts", Ints]:
        """The counts over only the states that occur, and the number that each of those had."""
        seen = self.seen
        state, successor = np.searchsorted(seen, [self.state, self.successor])
        parts: Tree = {"state": state, "successor": successor, "starts": self.starts[seen]}
        return replace(self, n_states=len(seen), **parts), seen

    @property
    def mean_reward(self) -> Floats:
        return self.reward / self.count

    @property
    def deterministic(self) -> bool:
        """Whether no action has led to two different states."""
        labelled = self.action != UNLABELLED
        pairs = (self.state * self.n_actions + self.action)[labelled]
        outcomes, last = self.successor[labelled], np.zeros(pairs.max(initial=0) + 1, np.int64)
        last[pairs] = outcomes
        return bool((outcomes == last[pairs]).all())

    def by_state_and_action(self, column: Floats) -> Floats:
        """`[n_states, n_actions]` sums of a column such as `count`, over the labelled rows."""
        width = self.n_actions + 1
        sums = np.bincount(self.state * width + self.action + 1, column, self.n_states * width)
        return sums.reshape(self.n_states, width)[:, 1:].astype(float)

    def to_tree(self) -> Tree:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_tree(cls, tree: Tree) -> "TransitionCounts":
        if "ending" in tree:
            # The first release saved a code that is zero unless terminated, and no squares.
            tree = dict(tree, squared_reward=tree["reward"] ** 2 / tree["count"])
            tree["terminated"] = tree.pop("ending") != 0
            tree["flag"] = np.full(len(tree["count"]), UNREPORTED, np.int8)
        defaults: Tree = {"inferred": np.zeros(len(tree["count"]))}
        return cls(**defaults | tree)


_LABELS = ("state", "action", "successor", "terminated", "flag")
_SUMS = ("count", "reward", "squared_reward", "inferred")
_COLUMNS = _LABELS + _SUMS
_OUTCOMES = 6
"""Terminated or not, times the three values of the flag."""


def _flags(experience: Transitions, rows: Ints) -> Ints:
    """The flag of these rows. One that was up already, or may have been, says nothing."""
    if experience.success is None:
        return np.full(len(rows), UNREPORTED, np.int8)
    was_up = np.r_[~experience.terminated[:1], (experience.success & experience.continues())[:-1]]
    up = experience.success[rows]
    return np.where(up & was_up[rows], UNREPORTED, up).astype(np.int8)


def _summed(keys: Array, rewards: Floats, inferred: Bools) -> tuple[Array, *tuple[Floats, ...]]:
    """The distinct keys, and each of `_SUMS` for them."""
    inferred_keys = keys[inferred]
    paying = np.flatnonzero(rewards != 0)
    paying_keys, paid = keys[paying], rewards[paying].astype(float)
    keys.sort()
    first = np.flatnonzero(np.r_[len(keys) > 0, keys[1:] != keys[:-1]])
    row = np.searchsorted(keys[first], paying_keys)
    total, squares = (np.bincount(row, x, len(first)).astype(float) for x in (paid, paid**2))
    guessed = np.bincount(np.searchsorted(keys[first], inferred_keys), minlength=len(first))
    return (
        keys[first],
        np.diff(first, append=len(keys)).astype(float),
        total,
        squares,
        1.0 * guessed,
    )


def _merged(parts: list[TransitionCounts], starts: Floats) -> TransitionCounts:
    """The rows of all parts, sorted, with equal ones added up."""
    n_states, k = len(starts), parts[0].n_actions
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS}
    rows = TransitionCounts(n_states, k, **columns, starts=starts)
    outcome = _OUTCOMES // 2 * rows.terminated + rows.flag - UNREPORTED
    keys = ((rows.state * n_states + rows.successor) * _OUTCOMES + outcome) * (k + 1) + rows.action
    amount = np.where(rows.terminated, rows.mean_reward, 0).astype(np.float32)
    ends = np.flatnonzero(rows.terminated)
    order = np.r_[np.flatnonzero(~rows.terminated), ends[np.argsort(amount[ends])]]
    order = order[np.argsort(keys[order], kind="stable")]
    changes = (np.diff(keys[order]) != 0) | (np.diff(amount[order]) != 0)
    first = np.flatnonzero(np.r_[len(keys) > 0, changes])
    sums: Tree = {name: np.add.reduceat(columns[name][order], first) for name in _SUMS}
    return replace(rows.select(order[first]), **sums)


@compiled
def _pack(
    ids: tuple[Ints, Ints, Ints],
    flags: tuple[Bools, Bools, Bools],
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
        keys[row] = (here * n_states + there) * width + label
    return -1
