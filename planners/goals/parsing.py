"""The one parser of goals: from what a user names to a `Goal`."""

import re
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Array, Observation
from ...contracts.cells import CellPattern
from ...contracts.errors import InvmdpError
from ...contracts.goal import Goal, Matching
from ...envs.codec import Codec
from ...envs.grid_formats import grid_of
from ...envs.spaces import Space, describe
from .kinds import Satisfying, Showing

GoalLike: TypeAlias = Any
"""A `Goal`, an observation, a collection of them, a predicate on one, a text, or `None` for the
env's own task."""


class GoalParser:
    def __init__(self, space: Space) -> None:
        self.codec, self.grid = Codec(space), grid_of(space)

    def __call__(self, goal: GoalLike) -> Goal | None:
        if goal is None or isinstance(goal, Goal):
            return goal
        if isinstance(goal, str) and not isinstance(self.codec.space, spaces.Text):
            return self._from_text(goal)
        return Satisfying(goal) if callable(goal) else self._showing(goal)

    def rows(self, goal: GoalLike) -> Array:
        """`Codec` rows of one observation or of a collection of them."""
        codec, space = self.codec, self.codec.space
        goals = list(goal) if isinstance(goal, set | frozenset) else goal
        try:
            rows, goals = codec.rows([goals]), [goals]
        except (InvmdpError, AttributeError):
            rows = codec.rows(goals)
        if not len(rows):
            raise InvmdpError("the goal is an empty collection; give at least one observation")
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            exact = np.array_equal(rows.ravel(), np.ravel(goals))
            if not (exact and all(space.contains(codec.observation(row)) for row in rows)):
                raise codec.misfit(f"the goal {goal}")
        return rows

    def _showing(self, goal: GoalLike) -> Goal:
        # A grid may be of another size than the one that was learned on.
        for given in ([goal], goal) if self.grid else ():
            with suppress(LookupError, TypeError, ValueError):
                if self.grid and len(given):
                    return Showing(given, frozenset(self.grid.read(each).key() for each in given))
        rows = self.rows(goal)
        observations = [self.codec.observation(row) for row in rows]
        return Showing(observations, frozenset(row.tobytes() for row in rows))

    def _from_text(self, text: str) -> Goal:
        """On a grid it is words or ROW,COLUMN, and anywhere it may be an observation's numbers."""
        words = re.split(r"\s*,\s*|\s+", text.strip().strip("()[] ."))
        whole = all(re.fullmatch(r"-?\d{1,9}", word) for word in words)
        numbers = [int(word) for word in words] if whole else []
        if self.grid and len(numbers) == 2:
            return Matching((CellPattern("underfoot", position=(numbers[0], numbers[1])),))
        if self.grid and (goal := self.grid.goal(text)):
            return goal
        if (observation := self._observation(numbers)) is not None:
            return self._showing([observation])
        if self.grid:
            raise InvmdpError(
                f"cannot read a goal from {text!r}; give `goal` as {self.grid.goal_examples}"
            )
        raise InvmdpError(
            f"the goal {text!r} is not in the observation space {describe(self.codec.space)}; give "
            "an observation's whole numbers with commas between them, such as ROW,COLUMN for a "
            "text map"
        )

    def _observation(self, numbers: list[int]) -> Observation:
        codec = self.codec
        if len(numbers) != codec.size:
            return None
        observation = codec.observation(np.array(numbers))
        unchanged = codec.row(observation).ravel().tolist() == numbers
        return observation if unchanged and codec.space.contains(observation) else None
