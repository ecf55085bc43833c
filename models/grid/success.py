"""Which of one task's transitions were successes, by the definition in `envs.success`."""

from collections import deque
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Bools
from ...envs.success import Criterion, UsualReward, successful
from ..inverse.rewards import best_paid_across_layouts
from .frame import AHEAD, INVENTORY
from .transitions import LocalTransition

_RECENT_REWARDS = 500
"""The usual reward is taken from this many steps, as an exploration bonus fades with time."""


class _Termination(NamedTuple):
    reward: float
    flagged: bool
    mission_met: bool
    look: int
    """Equal for terminations with the same effect on the same objects."""


class TaskRecord:
    """The terminations of one task. A better-paid one can show that earlier ones were failures."""

    def __init__(self, radius: int) -> None:
        self.criterion = Criterion.REWARD
        self.successes: Bools = np.zeros(0, bool)
        """For each termination, as of the last `judge`."""
        self.paid = False
        """Whether some success is better than a usual step, or the env has flagged one."""
        self.needs_mission = True
        """Whether every flagged success met the mission."""
        self._radius, self._looks = radius, dict[Hashable, int]()
        self._terminations: list[_Termination] = []
        self._usual: deque[float] = deque(maxlen=_RECENT_REWARDS)
        self._has_flag = self._has_mission = self._sequential = False

    def add(self, transition: LocalTransition) -> None:
        self._has_flag |= transition.flagged is not None
        self._has_mission |= transition.mission_met is not None
        self._sequential |= transition.sequential
        if transition.flagged:
            self.paid, self.criterion = True, Criterion.FLAG
            self.needs_mission &= bool(transition.mission_met)
        if transition.terminated:
            self._terminations.append(self._termination(transition))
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

    def is_success(self, transition: LocalTransition) -> bool:
        """The verdict on a transition, without learning from it."""
        if transition.flagged is not None or not transition.terminated:
            return bool(transition.flagged)
        return self._verdict(self._termination(transition), transition.mission_met)

    def would_succeed(self, reward: float, mission_met: bool | None) -> bool:
        """The verdict on a termination whose step was not seen, by the one that paid most alike."""
        nearest = min(self._terminations, key=lambda each: abs(each.reward - reward), default=None)
        look = 0 if nearest is None else nearest.look
        return self._verdict(_Termination(reward, False, bool(mission_met), look), mission_met)

    def _verdict(self, termination: _Termination, mission_met: bool | None) -> bool:
        return bool(
            self._judged([*self._terminations, termination], mission_met is not None)[0][-1]
        )

    def _termination(self, transition: LocalTransition) -> _Termination:
        effect, context = transition.effect, transition.context
        involved = [
            context[slot] for slot in (INVENTORY, *(effect.touched(self._radius) or [AHEAD]))
        ]
        look = self._looks.setdefault((effect.writes, *involved), len(self._looks))
        flagged, met = bool(transition.flagged), bool(transition.mission_met)
        return _Termination(transition.reward or 0.0, flagged, met, look)

    def _judged(
        self, terminations: list[_Termination], has_mission: bool
    ) -> tuple[Bools, Criterion, bool]:
        reward, flagged, met, look = np.array(terminations).T
        usual, ones = UsualReward.of(np.array(self._usual)), np.ones(len(reward))
        if self._has_flag or has_mission:
            flags = flagged > 0 if self._has_flag else None
            if self._sequential and not met.all():
                # An env may accept a part sooner than the automaton does, and then pays in full.
                best = best_paid_across_layouts(reward, look.astype(int), usual)
                met = met + (best & usual.exceeded_by(reward, ones))
            successes, criterion = successful(reward, ones, usual, flags, met > 0)
        else:
            successes, criterion = (
                best_paid_across_layouts(reward, look.astype(int), usual),
                Criterion.REWARD,
            )
        # Where steps cost something, ending at no greater cost is a gain.
        gain = reward[successes] - usual.level
        paid = bool((gain >= 0 if usual.level < 0 else gain > 0).any())
        return successes & (paid or criterion != Criterion.REWARD), criterion, paid
