"""Which of one task's transitions were successes, by the definition in `envs.success`."""

from collections import deque

import numpy as np

from ...contracts.arrays import Bools
from ...envs.success import Criterion, UsualReward, successful
from .transitions import LocalTransition

_RECENT_REWARDS = 500
"""The usual reward is taken from this many steps, as an exploration bonus fades with time."""


class TaskRecord:
    """The terminations of one task. A better-paid one can show that earlier ones were failures."""

    def __init__(self) -> None:
        self.criterion = Criterion.REWARD
        self.successes: Bools = np.zeros(0, bool)
        """For each termination, as of the last `judge`."""
        self.paid = False
        """Whether some success is better than a usual step, or the env has flagged one."""
        self.needs_mission = True
        """Whether every success met the mission."""
        self._terminations: list[tuple[float, bool, bool]] = []
        self._usual: deque[float] = deque(maxlen=_RECENT_REWARDS)
        self._has_flag = self._has_mission = False

    def add(self, transition: LocalTransition) -> None:
        self._has_flag |= transition.flagged is not None
        self._has_mission |= transition.mission_met is not None
        if transition.flagged:
            self.paid, self.criterion = True, Criterion.FLAG
            self.needs_mission &= bool(transition.mission_met)
        if transition.terminated:
            facts = transition.reward or 0.0, bool(transition.flagged), bool(transition.mission_met)
            self._terminations.append(facts)
        elif transition.reward is not None:
            self._usual.append(transition.reward)

    def judge(self) -> bool:
        """Judge every termination. Returns whether the verdict on an earlier one changed."""
        earlier = self.successes
        if len(earlier) < len(self._terminations):
            self.successes, self.criterion, paid = self._judged(
                self._terminations, self._has_mission
            )
            self.paid |= paid
        return not np.array_equal(earlier, self.successes[: len(earlier)])

    def would_succeed(self, reward: float, mission_met: bool | None) -> bool:
        """The verdict on one more termination, which the env did not flag."""
        terminations = [*self._terminations, (reward, False, bool(mission_met))]
        return bool(self._judged(terminations, mission_met is not None)[0][-1])

    def _judged(
        self, terminations: list[tuple[float, bool, bool]], has_mission: bool
    ) -> tuple[Bools, Criterion, bool]:
        reward, flagged, met = np.array(terminations).T
        usual = UsualReward.of(np.array(self._usual))
        successes, criterion = successful(
            reward,
            np.ones(len(reward)),
            usual,
            flagged > 0 if self._has_flag else None,
            met > 0 if has_mission else None,
        )
        # Where steps cost something, ending at no greater cost is a gain.
        gains = (
            reward[successes] > usual.level
            if usual.level >= 0
            else reward[successes] >= usual.level
        )
        paid = bool(gains.any())
        return successes & (paid or criterion != Criterion.REWARD), criterion, paid
