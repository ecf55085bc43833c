"""What counts as success. Every command and every kind of model uses this one definition.

1. The env's own `is_success` or `success`, if it gives one.
2. Otherwise a mission that can be read: a termination that meets it.
3. Otherwise the best-paid terminations, and never those that pay clearly less.

Rewards are measured from what a usual step pays, so shifting or scaling them changes nothing.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from ..contracts.arrays import Bools, Floats, Ints

STANDARD_ERRORS = 3.5
"""A mean reward differs clearly from another beyond this: by luck, once in 4,000 comparisons."""
_ROUNDING = 1e-6
"""Rewards held in single precision may differ by this share and still be the same."""
_MAD_TO_DEVIATION = 1.4826
_VARYING = 3.0
"""A reward varies of itself if its standard deviation is this many times the noise."""
_WIDE_RATIO = 0.1
"""No reward that tells the time falls to this share of its best. MiniGrid's stops just above."""
_FIXED_RATIO, _FIXED_REPEATS = 0.5, 3
"""Among amounts that each came this often, one of half the next is another prize."""
_STEADY_REPEATS = 5
"""A reward that was the same this often, and lies below the prize's range, is another prize."""
_SPREAD, _LESSER_SHARE = 2.0, 0.8
"""A varying prize is a lesser one if its mean gain plus this many standard deviations is at most
this share of another's mean plus one. The same prize, reached a little later, stays above that."""


class Criterion(StrEnum):
    """Which rule decided, in the words of a run's summary."""

    FLAG = "the env's own success flag"
    MISSION = "the mission"
    REWARD = "the best-paid terminations"


@dataclass(frozen=True)
class UsualReward:
    """What a step pays that does not end the episode: a living bonus or cost, and any noise."""

    level: float = 0.0
    noise: float = 0.0
    """The standard deviation of one step's reward."""

    @classmethod
    def of(cls, rewards: Floats) -> "UsualReward":
        """The median and a robust standard deviation, which rare bonuses do not move."""
        if not len(rewards):
            return cls()
        level = float(np.median(rewards))
        return cls(level, robust_deviation(float(np.median(np.abs(rewards - level)))))

    def margin(self, reward: Floats, count: Floats, deviation: Floats | float = 0.0) -> Floats:
        """How far a mean of `count` rewards may lie from its true value."""
        sampling = STANDARD_ERRORS * np.maximum(self.noise, deviation) / np.sqrt(count)
        return np.asarray(sampling + _ROUNDING * np.maximum(np.abs(reward), abs(self.level)))

    def exceeded_by(self, reward: Floats, count: Floats) -> Bools:
        """Which mean rewards are clearly more than a usual step pays."""
        return reward - self.margin(reward, count) > self.level

    def explains(self, reward: Floats, deviation: Floats) -> Bools:
        """Whether noise accounts for the standard deviation around each mean reward."""
        return deviation <= _VARYING * self.noise + _ROUNDING * np.abs(reward)


def robust_deviation(median_absolute_deviation: float) -> float:
    """The standard deviation of the normal distribution with this median absolute deviation."""
    return _MAD_TO_DEVIATION * median_absolute_deviation


def successful(
    reward: Floats,
    count: Floats,
    usual: UsualReward,
    flagged: Bools | None = None,
    mission_met: Bools | None = None,
    deviation: Floats | None = None,
) -> tuple[Bools, Criterion]:
    """Which kinds of termination are successes, and by which rule.

    A termination that meets the mission still fails if it pays no more than a usual step while
    others that meet it pay clearly more: the env then asks for something other than its
    mission says, and whatever it pays best succeeds too.

    Args:
        reward: `[n]`: each kind's mean reward.
        count: `[n]`: how often each was seen.
        flagged: `[n]`: the env's flag, if it gives one.
        mission_met: `[n]`: whether the mission is met there, if it can be read.
        deviation: `[n]`: the standard deviation of each kind's reward; by default, zero.
    """
    if flagged is not None:
        return flagged, Criterion.FLAG
    deviation = np.zeros(len(reward)) if deviation is None else deviation
    if mission_met is None:
        return _best_paid(reward, count, deviation, usual), Criterion.REWARD
    paid = mission_met & usual.exceeded_by(reward, count)
    if not paid.any():
        return mission_met, Criterion.MISSION
    margin = usual.margin(reward, count)
    prize = np.average((reward - margin)[paid], weights=count[paid])
    success = paid | (mission_met & (reward + margin >= prize))
    if (mission_met & ~success).any():
        success |= _best_paid(reward, count, deviation, usual)
    return success, Criterion.MISSION


def reward_levels(
    reward: Floats, count: Floats, usual: UsualReward, group: Ints, exact: Bools | None = None
) -> Ints:
    """Number each group's rewards upwards, with a new number after every wide gap.

    A reward that tells the time takes many values and is still one level. With gains g over the
    usual step, a gap is wide if the smaller |g| is at most a tenth of the larger or of the other
    sign, or at most a half where every amount keeps recurring. No gap within the noise is wide.

    Args:
        exact: `[n]`: rewards known not to vary. In a group of such, every gap is wide.
    """
    if not len(reward):
        return np.zeros(0, int)
    order = np.lexsort((reward, group))
    group, reward, count = group[order], reward[order], count[order]
    new_group = np.r_[True, np.diff(group) != 0]
    group, amount = np.cumsum(new_group) - 1, np.cumsum(new_group | np.r_[0, np.diff(reward) > 0])

    def throughout_group(holds: Bools) -> Bools:
        return np.asarray(np.bincount(group, ~holds)[group[1:]] == 0)

    recurring = throughout_group(np.bincount(amount, count)[amount] >= _FIXED_REPEATS)
    gain, margin = reward - usual.level, usual.margin(reward, count)
    lower, upper = gain[:-1] - margin[:-1], gain[1:] + margin[1:]
    ratio = np.where(recurring, _FIXED_RATIO, _WIDE_RATIO)
    wide = (lower <= ratio * upper) & (upper >= 0) | (upper >= ratio * lower) & (lower <= 0)
    if exact is not None:
        wide |= throughout_group(exact[order])
    wide &= np.diff(gain) > np.hypot(margin[:-1], margin[1:])
    levels = np.empty(len(order), int)
    levels[order] = np.cumsum(new_group | np.r_[False, wide]) - 1
    return levels


def _best_paid(reward: Floats, count: Floats, deviation: Floats, usual: UsualReward) -> Bools:
    """The kinds that are not clearly worse than the best, and are clearly better than failure."""
    if not len(reward):
        return np.zeros(0, bool)
    noise_margin, margin = usual.margin(reward, count), usual.margin(reward, count, deviation)
    best = int(np.argmax(reward - noise_margin))
    success: Bools = reward + np.hypot(margin, margin[best]) >= reward[best]
    levels = reward_levels(reward, count, usual, np.zeros(len(reward), int))
    top, steady = levels >= levels[best], usual.explains(reward, deviation)
    if not steady[top].all() or (count[top] == 1).all():
        # The prize may tell the time, so that its mean in a state says only when that was reached.
        within_range = reward + STANDARD_ERRORS * deviation[top].max() >= reward[best]
        success = top & (success | within_range | ~steady | (count < _STEADY_REPEATS))
        # But a kind that at its best pays well below what another often does is a lesser prize.
        gain, known = reward - usual.level, count >= _STEADY_REPEATS
        often = np.where(known & success, gain + deviation, -np.inf)
        if often.max() > 0:
            best = int(often.argmax())
            success &= ~known | (gain + _SPREAD * deviation > _LESSER_SHARE * often[best])
    # Under noise, a rare failure is not yet clearly worse than the best.
    failure = reward[~success & (reward < reward[success].min())].max(initial=-np.inf)
    if usual.exceeded_by(reward, count)[best]:
        failure = max(failure, usual.level)
    success &= reward - noise_margin > failure
    success[best] = True
    return success
