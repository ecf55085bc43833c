"""Trying what seems blocked in every place, since one wall may look like the rest and not be."""

from collections.abc import Iterator
from functools import partial

from ...contracts.explorer import Situation
from ...models.grid.cells import EMPTY
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.effects import NOTHING
from ...models.grid.frame import AHEAD, Context
from ...models.grid.outcomes import Predictor
from ...models.grid.percept import Percept, Places
from ..search.itinerary import Itinerary
from ..search.stages import Cap, LayoutSearch


class BlockedMoves:
    """For one episode, goes to each pose in reach and takes the moves that should do nothing there.

    Args:
        every_action: Also take, facing any object, the other actions that should do nothing.
    """

    def __init__(self, predictor: Predictor, every_action: bool) -> None:
        self._predictor, self._every_action = predictor, every_action
        model = predictor.model
        self._moving = [
            any(any(model.effects[index][:2]) for index in rule.usual_outcomes())
            for rule in model.rules
        ]

    def actions(self, situation: Situation[Percept]) -> Iterator[int]:
        tried = Places()
        while True:
            percept = situation.current
            dynamics = LocalDynamics(self._predictor, percept)
            search = LayoutSearch(dynamics, Cap.for_exploring(percept.frame))
            route = search.nearest(
                partial(self._has_idle, percept), skip=tried.poses(percept)
            ).route
            if route is None:
                return
            expected = dynamics.percepts(route.states)
            # A place counts as tried even if the way there fails, so that this ends.
            tried.add(percept, expected[-1].pose)
            idle = self._idle(percept, expected[-1].context())
            itinerary = Itinerary([*expected, *expected[-1:] * len(idle)], route.actions + idle)
            while (action := itinerary.next(situation.current)) is not None:
                yield action

    def _has_idle(self, percept: Percept, context: Context) -> bool:
        return bool(self._idle(percept, context))

    def _idle(self, percept: Percept, context: Context) -> list[int]:
        any_action = self._every_action and context[AHEAD] != EMPTY
        return [
            action
            for action, each in enumerate(self._predictor.under(percept.mission).predict(context))
            if (any_action or self._moving[action])
            and each.effect == NOTHING
            and not each.termination_probability
        ]
