"""From the ways in which a user can name a goal to the states of a learned world."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from ..contracts.arrays import Array, Ints, Observation
from ..contracts.errors import InvmdpError
from ..contracts.step import Step
from ..envs.arrivals import ObservedArrivals
from ..envs.codec import Codec
from ..envs.grid_formats import grid_of
from ..envs.spaces import describe
from ..envs.success import Criterion
from ..models.abstraction.protocol import UNSEEN
from ..planners.goals.parsing import GoalParser
from ..planners.tabular.task import describe_successes, success_states
from ..planners.tabular.world import World
from .missions import mission_met

Goal: TypeAlias = Any
"""An observation, a collection of them, a predicate on one, a text, or `None` for the task's."""


def goal_predicate(goal: Goal, codec: Codec) -> Callable[[Observation], bool] | None:
    """The goal as a test on raw observations; `None` stays the task's own goal."""
    goal = _read_text(goal, codec)
    if goal is None or callable(goal):
        return goal and _as_test(goal)
    keys = {codec.key(codec.observation(row)) for row in goal_rows(goal, codec)}
    return lambda observation: codec.key(observation) in keys


def goal_rows(goal: Goal, codec: Codec) -> Array:
    """`Codec` rows of one observation or of a collection of them."""
    goals = list(goal) if isinstance(goal, set | frozenset) else goal
    try:
        rows, goals = codec.rows([goals]), [goals]
    except (InvmdpError, AttributeError):
        rows = codec.rows(goals)
    space = codec.space
    if not len(rows):
        raise InvmdpError("the goal is an empty collection; give at least one observation")
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        exact = np.array_equal(rows.ravel(), np.ravel(goals))
        if not (exact and all(space.contains(codec.observation(row)) for row in rows)):
            raise codec.misfit(f"the goal {goal}")
    return rows


def _as_test(predicate: Callable[[Observation], Any]) -> Callable[[Observation], bool]:
    """`lambda o: o == (1, 1)` gives an array, which holds if all of it does."""
    return lambda observation: bool(np.all(predicate(observation)))


def goal_states(goal: Goal, world: World) -> Ints:
    """The states that meet a goal; there are none if it was never seen."""
    codec = world.abstraction.codec
    goal = _read_text(goal, codec)
    if goal is None:
        return task_goal(world)[0]
    shown: Ints
    if callable(goal):
        examples = world.abstraction.examples()
        shown = np.flatnonzero(list(map(_as_test(goal), map(codec.observation, examples))))
    else:
        shown = world.abstraction.encode(goal_rows(goal, codec))
    shown, n = np.unique(shown[shown != UNSEEN]), world.tally.n_states
    return np.append(shown, n + np.flatnonzero(np.isin(world.endings.shows[n:], shown)))


def task_goal(world: World) -> tuple[Ints, str]:
    """The default goal's states, and what they are, in words."""
    return success_states(world), describe_successes(world.endings)


def task_met(world: World, step: Step[Observation]) -> bool:
    """Whether a step in the real env is a success at the env's own task."""
    if step.success is not None:
        return step.success
    terminations, abstraction = world.endings, world.abstraction
    if not step.terminated and terminations.criterion != Criterion.FLAG:
        return False
    shown = abstraction.encode_one(step.observation)
    if step.terminated:
        met = mission_met(step.observation, abstraction.codec.space)
        return terminations.is_success(shown, step.reward, met)
    return shown != UNSEEN and bool(terminations.success[shown] & ~terminations.terminal[shown])


def _read_text(goal: Goal, codec: Codec) -> Goal:
    """A text is a mission's words on a MiniGrid, and elsewhere an observation's numbers."""
    space = codec.space
    if not isinstance(goal, str) or isinstance(space, spaces.Text):
        return goal
    if (grid := grid_of(space)) and (parsed := GoalParser(space)(goal)):
        last = np.array([parsed.n_stages - 1])
        return lambda seen: parsed.advance(last, ObservedArrivals.of(seen, grid)) > last
    words = re.split(r"\s*,\s*|\s+", goal.strip(" ()[]"))
    if len(words) == codec.size and all(re.fullmatch(r"-?\d{1,9}", word) for word in words):
        numbers = np.array(words, int)
        observation = codec.observation(numbers)
        if space.contains(observation) and np.array_equal(codec.row(observation).ravel(), numbers):
            return observation
    raise InvmdpError(
        f"the goal {goal!r} is not in the observation space {describe(space)}; give an "
        "observation's whole numbers with commas between them, such as ROW,COLUMN for a text map"
    )
