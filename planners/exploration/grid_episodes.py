"""The explorers of a single episode on a grid."""

from collections.abc import Iterator
from contextlib import suppress
from typing import cast

from ...contracts.arrays import Action
from ...contracts.errors import NotExploredError
from ...contracts.explorer import RESET, Command, Explorer, Situation
from ...models.grid.model import LocalInverseModel
from ...models.grid.outcomes import Predictor
from ...models.grid.percept import Percept
from ...models.grid.radius import RadiusCheck
from ..search.planning import LayoutQuery, mission_ruled_out
from ..search.stages import Cap
from .blocked_moves import BlockedMoves
from .contexts import DISCOVERY, ONCE_MORE, ContextExplorer, Shortfalls, safe_random_action

_WANDER = 15
"""Random steps that end each episode: they can meet what no view of a context singles out."""
LONG_EPISODE = 1000
"""The most random steps of one episode. Few envs allow more."""


class TaughtEpisode:
    """One episode of another explorer. While `learning`, the model is taught each step."""

    def __init__(
        self,
        model: LocalInverseModel,
        explorer: Explorer[Percept],
        check: RadiusCheck,
        learning: bool,
    ) -> None:
        self._model, self._explorer, self._check = model, explorer, check
        self._learning = learning

    def actions(self, situation: Situation[Percept]) -> Iterator[Action | Command]:
        self._model.begin_episode()
        for action in self._explorer.actions(situation):
            before = situation.current
            yield action
            step = situation.last
            if self._learning:
                self._check(before, step.observation)
                self._model.observe(before, cast(int, action), step)
            if step.terminated or step.truncated:
                return
        yield RESET


class Discovery:
    """Tries what is new, between a few random steps.

    Args:
        thorough: If the model rules the mission out, try everything in every place, and go on
            for long enough to see if time opens a way.
    """

    def __init__(self, shortfalls: Shortfalls, thorough: bool) -> None:
        self._shortfalls, self._predictor = shortfalls, shortfalls.predictor
        self._thorough = thorough
        self.ruled_out = False

    def actions(self, situation: Situation[Percept]) -> Iterator[int]:
        self.ruled_out = mission_ruled_out(self._predictor, situation.current)
        standards = (*DISCOVERY, ONCE_MORE) if self.ruled_out else DISCOVERY
        explorer = ContextExplorer(self._shortfalls, standards, situation.rng)
        if thorough := self.ruled_out and self._thorough:
            yield from BlockedMoves(self._predictor, every_action=True).actions(situation)
        for _ in range(LONG_EPISODE if thorough else _WANDER):
            yield from explorer.actions(situation)
            yield safe_random_action(self._predictor, situation.current, situation.rng)


class Rehearsal:
    """Takes the task's plan open-loop, as a user would."""

    def __init__(self, predictor: Predictor, cap: Cap) -> None:
        self._predictor, self._cap = predictor, cap
        self.predicted = (0.0, 0)
        """The plan's probability under the model, and its length."""
        self._latest: tuple[Situation[Percept], Percept, int]

    def actions(self, situation: Situation[Percept]) -> Iterator[int]:
        with suppress(NotExploredError):
            if course := LayoutQuery(self._predictor, situation.current, None, self._cap).course():
                self.predicted = course.probability, len(course.route.actions)
                for action in course.route.actions:
                    self._latest = situation, situation.current, action
                    yield action

    def succeeded(self) -> bool:
        model, (situation, before, action) = self._predictor.model, self._latest
        last = model.describe(before, action, situation.last)
        return model.terminations.tasks[last.task].is_success(last)
