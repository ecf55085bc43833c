"""The one parser of goals: from what a user names to a `Goal`."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias, cast

import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Array, Observation
from ...contracts.cells import CellPattern
from ...contracts.errors import InvmdpError
from ...contracts.goal import Goal, Matching
from ...contracts.grid import Grid
from ...envs.arrivals import meets
from ...envs.codec import Codec
from ...envs.grid_formats import grid_of
from ...envs.spaces import Space, describe
from .kinds import Satisfying, Showing

GoalLike: TypeAlias = Any
"""A `Goal`, an observation, a collection of them, a predicate on one, a text, or `None` for the
env's own task."""
_ROUNDING = 1e-6
"""Single precision changes a typed number by less than this share."""


class GoalParser:
    def __init__(self, space: Space, grid: Grid | None = None) -> None:
        self.codec, self.grid = Codec(space), grid or grid_of(space)
        self._latest_text: tuple[str | None, Goal | None] = None, None

    def __call__(self, goal: GoalLike) -> Goal | None:
        if goal is None or isinstance(goal, Goal):
            return goal
        if isinstance(goal, str) and not isinstance(self.codec.space, spaces.Text):
            if goal != self._latest_text[0]:
                self._latest_text = goal, self._from_text(goal)
            return self._latest_text[1]
        return Satisfying(goal) if callable(goal) else self._showing(goal)

    def test(self, goal: GoalLike) -> Callable[[Observation], bool] | None:
        """Whether one observation is enough to meet the goal. `None` stays the env's own task."""
        parsed = self(goal)
        return None if parsed is None else partial(meets, parsed, 0, grid=self.grid)

    def rows(self, goal: GoalLike) -> Array:
        """`Codec` rows of one observation, of a collection of them, or of one given as text."""
        codec, space = self.codec, self.codec.space
        if isinstance(goal, str) and (observation := self._observation(_numbers(goal))) is not None:
            goal = [observation]
        elif goal is None or (isinstance(goal, str) and not isinstance(space, spaces.Text)):
            raise codec.misfit(f"the goal {goal!r}")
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
        if whole := self._showing_state([goal]) or self._showing_state(goal):
            return whole
        shown, key = [self.codec.observation(row) for row in self.rows(goal)], self.codec.key
        return self._showing_state(shown) or Showing(shown, frozenset(map(key, shown)), key)

    def _showing_state(self, given: GoalLike) -> Goal | None:
        with suppress(LookupError, TypeError, ValueError):
            if self.grid and (keys := frozenset(map(self._grid_key, given))):
                return Showing(list(given), keys, self._grid_key)
        return None

    def _grid_key(self, observation: Observation) -> bytes:
        if (state := cast(Grid, self.grid).read(observation)).partial:
            raise ValueError("it shows only a part of the state")
        return state.key()

    def _from_text(self, text: str) -> Goal:
        """On a grid it is words or ROW,COLUMN, and anywhere it may be an observation's numbers."""
        numbers = _numbers(text)
        if self.grid and len(numbers) == 2 and all(map(float.is_integer, numbers)):
            position = int(numbers[0]), int(numbers[1])
            return Matching((CellPattern("underfoot", position=position),))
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
            "an observation's numbers with commas between them, such as ROW,COLUMN for a "
            "text map"
        )

    def _observation(self, numbers: list[float]) -> Observation:
        codec = self.codec
        if len(numbers) != codec.size:
            return None
        observation = codec.observation(np.array(numbers))
        unchanged = np.allclose(codec.row(observation).ravel(), numbers, rtol=_ROUNDING, atol=0)
        return observation if unchanged and codec.space.contains(observation) else None


def _numbers(text: str) -> list[float]:
    """The numbers that a text lists, or none if it holds anything else."""
    words = re.split(r"\s*,\s*|\s+", text.strip().rstrip(".").strip("()[] "))
    if not all(re.fullmatch(r"[-+]?(\d{1,9}(\.\d*)?|\.\d+)(e-?\d)?", word) for word in words):
        return []
    return list(map(float, words))
