"""Following a goal's automaton through one episode."""

import numpy as np

from ...contracts.goal import Arrivals, Goal


class Progress:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._goal: Goal | None = None
        self._stage = 0

    def of(self, goal: Goal) -> int:
        """The stage reached so far. Once a goal is met, its last stage must be met anew."""
        return self._stage if goal == self._goal else 0

    def reach(self, goal: Goal, stage: int) -> bool:
        """Take note of the progress after a transition. Returns whether the goal is met there."""
        self._goal, self._stage = goal, min(int(stage), goal.n_stages - 1)
        return bool(stage == goal.n_stages)

    def read(self, goal: Goal, arrival: Arrivals) -> bool:
        return self.reach(goal, goal.read(np.array([self.of(goal)]), arrival)[0])
