"""The explorers of a single episode on a grid."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias, cast

from ...contracts.arrays import Action
from ...contracts.errors import NotExploredError
from ...contracts.explorer import RESET, Command, Explorer, Situation
from ...contracts.step import Step
from ...models.grid.outcomes import Predictor
from ...models.grid.percept import Percept
from ..search.next_view import NextBestView
from ..search.planning import LayoutQuery, mission_ruled_out
from ..search.stages import Cap
from .blocked_moves import BlockedMoves
from .contexts import DISCOVERY, ONCE_MORE, ContextExplorer, Shortfalls, safe_random_action
from .goal_trials import GoalTrials

_WANDER = 15
"""Random steps that end each episode: they can meet what no view of a context singles out."""
LONG_EPISODE = 1000
"""The most random steps of one episode. Few envs allow more."""
Notice: TypeAlias = Callable[[Percept, int, Step[Percept]], object]


class OneEpisode:
    """One episode of another explorer. `notice` is told each step: from where, how, and to what."""

    def __init__(self, explorer: Explorer[Percept], notice: Notice) -> None:
        self._explorer, self._notice = explorer, notice

    def actions(self, situation: Situation[Percept]) -> Iterator[Action | Command]:
        for action in self._explorer.actions(situation):
            before = situation.current
            yield action
            self._notice(before, cast(int, action), step := situation.last)
            if step.terminated or step.truncated:
                return
        yield RESET


class Discovery:
    """Tries what is new, between a few random steps.

    Args:
        thorough: If the model rules the mission out, try everything in every place, and go on
            for long enough to see if time opens a way. If no goal is known, search without pruning.
        trials: They come first, before exploration can spoil the layout.
    """

    def __init__(self, shortfalls: Shortfalls, thorough: bool, trials: GoalTrials | None) -> None:
        self._shortfalls, self._predictor = shortfalls, shortfalls.predictor
        self._thorough, self._trials = thorough, trials
        self.ruled_out = False

    def actions(self, situation: Situation[Percept]) -> Iterator[int]:
        if self._trials is not None:
            yield from self._trials.actions(situation)
        if situation.current.egocentric:
            # Nothing is ruled out before all has been seen.
            yield from ContextExplorer(self._shortfalls, DISCOVERY, situation.rng).actions(
                situation
            )
        self.ruled_out = mission_ruled_out(self._predictor, situation.current.start)
        standards = (*DISCOVERY, ONCE_MORE) if self.ruled_out else DISCOVERY
        mission, goals = situation.current.mission, self._predictor.model.terminations.goals
        stuck = self._thorough and not (mission.goal or goals[mission.task].n_successes)
        explorer = ContextExplorer(self._shortfalls, standards, situation.rng, pruned=not stuck)
        if thorough := self.ruled_out and self._thorough:
            yield from BlockedMoves(self._predictor, every_action=True).actions(situation)
        for _ in range(LONG_EPISODE if thorough else _WANDER):
            yield from explorer.actions(situation)
            yield safe_random_action(self._predictor, situation.current, situation.rng)


class Rehearsal:
    """Takes the task's plan open-loop, as a user would, once enough has been seen to have one."""

    def __init__(self, predictor: Predictor, cap: Cap) -> None:
        self._predictor, self._cap = predictor, replace(cap, proves=False)
        self.predicted: tuple[float, int] | None = None
        """The plan's probability under the model, and its length."""
        self._latest: tuple[Situation[Percept], Percept, int]

    def actions(self, situation: Situation[Percept]) -> Iterator[int]:
        with suppress(NotExploredError):
            yield from self._looking_around(situation)
            course = LayoutQuery(self._predictor, situation.current, None, self._cap).course()
            if course and course.route.actions:
                self.predicted = course.probability, len(course.route.actions)
                for action in course.route.actions:
                    self._latest = situation, situation.current, action
                    yield action

    def _looking_around(self, situation: Situation[Percept]) -> Iterator[int]:
        predictor, views, cap = self._predictor, NextBestView(self._predictor), self._cap.glance()
        while situation.current.egocentric:
            if LayoutQuery(predictor, situation.current, None, cap).route:
                return
            if (itinerary := views.itinerary(situation.current)) is None:
                return
            while (action := itinerary.next(situation.current)) is not None:
                yield action

    def succeeded(self) -> bool:
        model, (situation, before, action) = self._predictor.model, self._latest
        last = model.describe(before, action, situation.last)
        return model.terminations.is_success(last)
