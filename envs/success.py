"""What counts as success. Every command and every kind of model uses this one definition.

1. The env's own `is_success` or `success`, if it gives one.
2. Otherwise a mission that can be read: a termination that meets it.
3. Otherwise the best-paid terminations, and never those that pay clearly less.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from ..contracts.arrays import Bools, Floats

_STANDARD_ERRORS = 4.0
"""Two mean rewards differ clearly if they are this many standard errors apart."""
_MAD_TO_DEVIATION = 1.4826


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

    @classmethod
    def of(cls, rewards: Floats) -> "UsualReward":
        """The median and a robust standard deviation, which rare bonuses do not move."""
        if not len(rewards):
            return cls()
        level = float(np.median(rewards))
        return cls(level, _MAD_TO_DEVIATION * float(np.median(np.abs(rewards - level))))


def successful(
    reward: Floats,
    count: Floats,
    usual: UsualReward,
    flagged: Bools | None = None,
    mission_met: Bools | None = None,
) -> tuple[Bools, Criterion]:
    """Which kinds of termination are successes, and by which rule.

    A termination that meets the mission still fails if it pays no more than a usual step while
    others that meet it pay clearly more: the env then asks for more than its mission says.

    Args:
        reward: `[n]`: each kind's mean reward.
        count: `[n]`: how often each was seen.
        flagged: `[n]`: the env's flag, if it gives one.
        mission_met: `[n]`: whether the mission is met there, if it can be read.
    """
    if flagged is not None:
        return flagged, Criterion.FLAG
    margin = _STANDARD_ERRORS * usual.noise / np.sqrt(count) + 1e-6 * np.abs(reward)
    eligible = np.ones(len(reward), bool) if mission_met is None else mission_met
    outpaid = reward + margin < (reward - margin)[eligible].max(initial=-np.inf)
    if mission_met is None:
        return ~outpaid, Criterion.REWARD
    return mission_met & ~(outpaid & (reward - margin <= usual.level)), Criterion.MISSION
