"""Successful episodes as observations alone, and the goal that they show."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ...contracts.arrays import Ints, Tree
from .cells import CellTable
from .census import censuses_from_tree, censuses_to_tree
from .effects import Aftermath
from .learned_goal import LearnedGoal


class Demonstrations(NamedTuple):
    episodes: Sequence[Sequence[Aftermath]] = ()

    def goal(self, cells: CellTable) -> LearnedGoal | None:
        """What holds at the end of each episode, and at no time before."""
        if not self.episodes:
            return None
        goal = LearnedGoal(cells)
        # A recording may linger on its last frame.
        goal.add((state, state == states[-1]) for states in self.episodes for state in states)
        goal.include_achievements([states[0] for states in self.episodes])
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
