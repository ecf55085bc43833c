"""The terminal states of a table, and which states are successes."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import TypeAlias

import numpy as np

from ...contracts.arrays import Bools, Floats, Ints, Tree
from ...envs.success import Criterion, UsualReward, reward_levels, successful
from .rewards import RewardSamples, pooled, usual_reward
from .transition_counts import FAILED, SUCCEEDED, UNREPORTED, TransitionCounts

MissionTest: TypeAlias = Callable[[Ints], Bools | None]
"""Whether each of these counted states meets its mission; `None` if that cannot be read."""

_RESOLUTION = 0.1
"""Noisy means are taken as equal once they are known to this share of what a step pays."""
_RELEASED_CRITERION = "a positive reward, as in the release that saved this model"


@dataclass(frozen=True)
class Terminations:
    """Which states end an episode, and which are successes.

    An observation can be seen both in mid-episode and at an end, or at ends of different worth,
    or both with and without the env's success flag. Each further meaning gets a state of its own,
    numbered after the counted ones.
    """

    shows: Ints
    """`[d]`: the counted state that each state looks like; for most, itself."""
    terminal: Bools
    reward: Floats
    """`[d]`: the mean reward for entering a terminal state; NaN elsewhere."""
    success: Bools
    """`[d]`. Only the env's flag can make a success of a state that is not terminal."""
    criterion: str
    """The rule that decided."""
    evident: bool
    """False while the successes pay no more than a usual step: they may be the only holes found."""
    too_noisy: bool = False
    """Whether noise leaves open which terminations pay best."""
    usual: UsualReward | None = None
    """`None` in a model of the first release, which keeps to its goal and knows no penalties."""

    @classmethod
    def of(
        cls, counts: TransitionCounts, mission: MissionTest | None = None
    ) -> tuple["Terminations", Ints]:
        """The terminations, and the state among them in which each row of `counts` ends."""
        n, ends, usual = counts.n_states, counts.select(counts.terminated), usual_reward(counts)
        flagged = _flagged(ends) if (counts.flag != UNREPORTED).any() else None
        kind = termination_kinds(ends, usual, flagged)
        kinds = pooled(kind, RewardSamples.of(ends))
        first = np.unique(kind, return_index=True)[1]
        shown = ends.successor[first]
        won, criterion = successful(
            kinds.mean,
            kinds.count,
            usual,
            None if flagged is None else flagged[first],
            mission(shown) if mission and flagged is None and len(shown) else None,
            kinds.deviation,
        )
        live = counts.starts > 0
        live[counts.state] = live[counts.successor[~counts.terminated]] = True
        duplicated = live[shown] | (np.diff(shown, prepend=-1) == 0)
        state_of_kind = np.where(duplicated, n + np.cumsum(duplicated) - 1, shown)
        successor = counts.successor.copy()
        successor[counts.terminated] = state_of_kind[kind]
        shows = _separate_flagged_steps(counts, successor, np.r_[np.arange(n), shown[duplicated]])

        reward, success = np.full(len(shows), np.nan), np.zeros(len(shows), bool)
        success[successor[counts.flag == SUCCEEDED]] = True
        reward[state_of_kind], success[state_of_kind] = kinds.mean, won
        evident = criterion != Criterion.REWARD or usual.exceeded_by(*kinds[:2])[won].any()
        unresolved = usual.noise / np.sqrt(kinds.count) > _RESOLUTION * abs(usual.level)
        too_noisy = not evident and len(won) > 1 and won.all() and unresolved.any()
        verdict = (str(criterion), bool(evident), bool(too_noisy))
        return cls(shows, ~np.isnan(reward), reward, success, *verdict, usual), successor

    def outgoing(self, counts: TransitionCounts) -> tuple[Ints | slice, Ints]:
        """Rows of `counts`, and the states that they leave: a live duplicate acts as its look."""
        n = counts.n_states
        copies = n + np.flatnonzero(~self.terminal[n:])
        if not len(copies):
            return slice(None), counts.state
        copy_of = np.full(n, -1)
        copy_of[self.shows[copies]] = copies
        copied = np.flatnonzero(copy_of[counts.state] >= 0)
        rows = np.r_[np.arange(len(counts.state)), copied]
        return rows, np.r_[counts.state, copy_of[counts.state[copied]]]

    def per_state(self, table: Floats) -> Floats:
        """A table `[n, k]` over the counted states as one `[d, k]`, with zeros where terminal."""
        return np.where(self.terminal[:, None], 0.0, table[self.shows])

    def is_success(self, shown: int, reward: float, mission_met: bool | None = None) -> bool:
        """Whether a termination that looks like `shown` and pays `reward` is a success."""
        if self.usual is None and reward > 0:
            return True
        if not self._prizes.any():
            return False
        usual, distance = self.usual or UsualReward(), np.abs(self.reward - reward)
        if len(alike := np.flatnonzero(self.terminal & (self.shows == shown))):
            if not self.success[alike[distance[alike].argmin()]]:
                return False
            if self.criterion == Criterion.FLAG:
                return True
        elif mission_met is False:
            return False
        else:
            # It is new, or the data had no final observations: only its reward can tell.
            failures = self.terminal & ~self.success
            margin = usual.margin(self.reward[failures], np.ones(failures.sum()))
            if not mission_met and (distance[failures] <= margin).any():
                return False
        rewards = np.array([reward, self.reward[self._prizes][distance[self._prizes].argmin()]])
        own, prize = reward_levels(rewards, np.ones(2), usual, np.zeros(2, int))
        return bool(own >= prize)

    @property
    def _prizes(self) -> Bools:
        return self.success & self.terminal

    def to_tree(self) -> Tree:
        return asdict(self)

    @classmethod
    def from_tree(cls, tree: Tree) -> "Terminations":
        if "success" in tree:
            parts: Tree = {"usual": tree["usual"] and UsualReward(**tree["usual"])}
            return cls(**(tree | parts))
        reward = np.nan_to_num(tree["reward"], nan=-np.inf)
        evident = bool((reward > 0).any())
        success = reward > 0 if evident else tree["terminal"] & np.isclose(reward, reward.max())
        return cls(**tree, success=success, criterion=_RELEASED_CRITERION, evident=evident)


def successful_rows(counts: TransitionCounts, mission: MissionTest | None = None) -> Bools:
    """Which rows of `counts` are successes, on the evidence so far.

    Terminations that are merely the least bad of those found do not count, so that exploration
    may stop at what this marks.
    """
    terminations, successor = Terminations.of(counts, mission)
    return terminations.success[successor] & terminations.evident


def termination_kinds(ends: TransitionCounts, usual: UsualReward, flagged: Bools | None) -> Ints:
    """A number for each row, rising with what it shows and shared by rows of like worth.

    One transition's rewards are split at wide gaps. Transitions that look alike are then one kind
    unless their mean rewards differ clearly. Where the env gives a flag, that alone splits them.
    """
    if flagged is not None:
        return np.unique(2 * ends.successor + flagged, return_inverse=True)[1]
    outcome = reward_levels(ends.mean_reward, ends.count, usual, _transition_ids(ends))
    mean, count, deviation = pooled(outcome, RewardSamples.of(ends))
    shown = ends.successor[np.unique(outcome, return_index=True)[1]]
    exact = (count > 1) & usual.explains(mean, deviation)
    return reward_levels(mean, count, usual, shown, exact)[outcome]


def _transition_ids(rows: TransitionCounts) -> Ints:
    keys = (rows.state * rows.n_states + rows.successor) * (rows.n_actions + 1) + rows.action
    return np.unique(keys, return_inverse=True)[1]


def _flagged(ends: TransitionCounts) -> Bools:
    """Each termination's flag. One without gets the commoner flag of those that look alike."""
    votes = ends.count * (1.0 * (ends.flag == SUCCEEDED) - (ends.flag == FAILED))
    commoner = np.bincount(ends.successor, votes, ends.n_states) > 0
    return np.where(ends.flag == UNREPORTED, commoner[ends.successor], ends.flag == SUCCEEDED)


def _separate_flagged_steps(counts: TransitionCounts, successor: Ints, shows: Ints) -> Ints:
    """Lead flagged steps that do not terminate to a duplicate of any state also met unflagged.

    Changes `successor` in place, and returns `shows` with the duplicates.
    """
    steps = ~counts.terminated
    if not (steps & (counts.flag == SUCCEEDED)).any():
        return shows
    transition = _transition_ids(counts)
    # Some envs give the flag only as the time runs out, so once is enough.
    flagged = steps & np.isin(transition, transition[steps & (counts.flag == SUCCEEDED)])
    met_unflagged = counts.starts > 0
    met_unflagged[counts.successor[steps & ~flagged & (counts.flag == FAILED)]] = True
    moved = flagged & met_unflagged[counts.successor]
    shown, copy = np.unique(counts.successor[moved], return_inverse=True)
    successor[moved] = len(shows) + copy
    return np.asarray(np.r_[shows, shown])
