"""Successful episodes as observations alone, and the goal that they show."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ...contracts.arrays import Ints, Tree
from .cells import CellTable
from .census import censuses_from_tree, censuses_to_tree
from .effects import NOTHING, Aftermath
from .learned_goal import LearnedGoal
from .transitions import LocalTransition


class Demonstrations(NamedTuple):
    episodes: Sequence[list[Aftermath]] = ()

    def goal(
        self, cells: CellTable, radius: int, steps: Sequence[LocalTransition]
    ) -> LearnedGoal | None:
        """What holds at the end of each episode, and at no time before.

        Args:
            steps: The agent's own. They show what recordings of success cannot: where episodes end.
        """
        if not self.episodes:
            return None
        ends = [states[-1] for states in self.episodes]
        # A recording may linger on its last frame.
        shown = [(state, state == states[-1]) for states in self.episodes for state in states]
        own = [(step, step.effect.aftermath(step.context, cells, radius)) for step in steps]
        fatal = {state.underfoot for step, state in own if step.terminated}
        fatal -= {state.underfoot for step, state in own if not step.terminated}
        fatal -= {end.underfoot for end in ends}
        for lost in ([(end._replace(underfoot=cell), False) for end in ends for cell in fatal], []):
            (goal := LearnedGoal(cells)).add(shown + lost)
            if goal.conditions:
                break
        goal.include_achievements([states[0] for states in self.episodes])
        if all(states[-2:] == [states[-1]] * 2 for states in self.episodes):
            idle = (state for step, state in own if step.terminated and step.effect == NOTHING)
            goal.declared = any(map(goal.holds, idle))
        return goal

    def to_tree(self) -> Tree:
        states = [state for states in self.episodes for state in states]
        return {
            "lengths": list(map(len, self.episodes)),
            "cells": np.array([state[:-1] for state in states], int),
            "censuses": censuses_to_tree([state.census for state in states]),
        }

    @classmethod
    def from_tree(cls, tree: Tree, ids: Ints) -> Self:
        """`ids` gives each saved cell's id now."""
        rows = zip(
            ids[tree["cells"]].tolist(), censuses_from_tree(tree["censuses"], ids), strict=True
        )
        states = (Aftermath(held, under, ahead, census) for (held, under, ahead), census in rows)
        return cls([[next(states) for _ in range(length)] for length in tree["lengths"]])
