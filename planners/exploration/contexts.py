"""Exploration by planning towards contexts in which an action has been tried too seldom."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from math import inf

import numpy as np

from ...contracts.explorer import Situation
from ...models.grid.cells import UNKNOWN
from ...models.grid.confirmation import short_of, visits_of
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.effects import NOTHING
from ...models.grid.frame import AHEAD, Context
from ...models.grid.outcomes import LocalOutcomes, Predictor
from ...models.grid.percept import Percept, Places
from ...models.grid.predictions import Prediction
from ...models.grid.visits import Standard
from ..search.astar import USUAL
from ..search.itinerary import Itinerary
from ..search.next_view import NextBestView
from ..search.stages import Cap, LayoutSearch

DISCOVERY = (Standard(episodes=4), Standard(label_episodes=1))
"""New shapes first, each in enough episodes to vary its surroundings; then new labels, once."""
ONCE_MORE = Standard(episodes=inf, label_episodes=inf)
"""Never met, so that everything is tried again in this episode."""


class _Upset(IntEnum):
    """How much of the context an action is likely to use up."""

    NONE = 0
    CHANGE = 1
    TERMINATION = 2


@dataclass(slots=True)
class _Open:
    """The actions that may still fall short in one context."""

    predictions: list[Prediction]
    later: Sequence[int]
    """In an episode yet to come."""
    now: Sequence[int] = ()
    episode: int = -1


class Shortfalls:
    """Which actions fall short of a standard, in the contexts of a predictor.

    Counts only grow until the rules change, so an action that was tried enough is not asked again.

    Args:
        in_play: Avoid every termination that is known under this task.
    """

    def __init__(self, predictor: Predictor, in_play: bool = False) -> None:
        self.predictor, self._model, self._in_play = predictor, predictor.model, in_play
        self._open: dict[tuple[Standard, int], _Open] = {}
        self._version = self._model.version

    def of(self, outcomes: LocalOutcomes, context: Context, standard: Standard) -> Sequence[int]:
        """The actions of which a try in this episode would count."""
        if context[AHEAD] == UNKNOWN:
            # Whoever gets there sees what it is.
            return ()
        if self._version != self._model.version:
            self._version, self._open = self._model.version, {}
        predictions, episode = outcomes.predict(context), self._model.episode
        if (left := self._open.get(key := (standard, id(predictions)))) is None:
            left = self._open[key] = _Open(predictions, range(len(predictions)))

        def short(action: int, when: int) -> bool:
            prediction = predictions[action]
            visits = visits_of(outcomes, context, action, prediction)
            new_to_task = not visits.under_task.episodes and _has_usual_effect(prediction)
            if not self._in_play:
                return new_to_task or short_of(outcomes.model, standard, prediction, visits, when)
            if _upset(prediction) == _Upset.TERMINATION:
                # A termination learned under another task is not the first thing to doubt.
                return new_to_task and standard.label_episodes > 0
            return short_of(outcomes.model, standard, prediction, visits, when)

        if left.later and left.episode != episode:
            left.later = left.now = [action for action in left.later if short(action, episode + 1)]
            left.episode = episode
        if left.now:
            left.now = [action for action in left.now if short(action, episode)]
        return left.now


class ContextExplorer:
    """For one episode, goes to the nearest action that falls short of each standard in turn.

    If a map has none, it looks further. After trying everything once more it looks at everything
    again, since an action may have changed something out of sight.

    Args:
        pruned: By novelty, which can miss a context that takes several objects to arrange.
    """

    def __init__(
        self,
        shortfalls: Shortfalls,
        standards: Sequence[Standard],
        rng: np.random.Generator,
        pruned: bool = True,
    ) -> None:
        self._pruned = pruned
        self._predictor, self._model = shortfalls.predictor, shortfalls.predictor.model
        self._untried, self._standards, self._rng = shortfalls.of, standards, rng
        self._itinerary, self._latest = Itinerary(), -1
        self._has_looked = False
        self._trying = self._tried = False
        """Whether the itinerary ends in a try, and whether the last action was that."""
        self._ambiguous = Places()
        """Where a try taught nothing, since the views did not show how the agent moved."""
        self._views, self._will_look_again = NextBestView(self._predictor), ONCE_MORE in standards
        self._met: dict[Standard, tuple[int, int]] = {}
        """How much was known when a standard was last met everywhere in reach."""
        self.n_tries = 0
        """The actions that were taken because they fell short."""

    def actions(self, situation: Situation[Percept]) -> Iterator[int]:
        while (action := self.act(situation.current)) is not None:
            yield action

    def act(self, percept: Percept) -> int | None:
        """The next action, or `None` if nothing within reach falls short."""
        if self._tried and not percept.memory.located:
            self.n_tries -= 1
            self._ambiguous.add(percept, percept.pose)
        if (action := self._itinerary.next(percept)) is None:
            self._itinerary = self._set_out(percept)
            action = self._itinerary.next(percept)
        self._tried = action is not None and self._trying and not self._itinerary
        self.n_tries += self._tried
        return action

    def _set_out(self, percept: Percept) -> Itinerary:
        # Searching in vain is dear, so more of the same cells are no reason to search again.
        known, self._trying = (self._model.discoveries, percept.n_kinds_seen), True
        for standard in self._standards:
            if self._met.get(standard) != known:
                if itinerary := self._towards(percept, standard):
                    return itinerary
                self._met[standard] = known
        if self._will_look_again and self.n_tries:
            self._views.look_again(percept)
            self._will_look_again = False
        self._trying = False
        if itinerary := self._views.itinerary(percept):
            self._has_looked = True
            return itinerary
        if not self._has_looked:
            return Itinerary()
        self._met, self._has_looked = {}, False
        return self._set_out(percept)

    def _towards(self, percept: Percept, standard: Standard) -> Itinerary | None:
        """To the nearest action that falls short, and then that action."""
        outcomes, skipped = self._predictor.under(percept.mission), self._ambiguous.poses(percept)
        expected, actions, context = [percept], [], percept.context()
        if percept.pose in skipped or not self._untried(outcomes, context, standard):
            dynamics = LocalDynamics(self._predictor, percept)
            search = LayoutSearch(dynamics, Cap.for_exploring(percept.frame))
            found = search.nearest(
                lambda c: bool(self._untried(outcomes, c, standard)),
                skip=skipped,
                pruned=self._pruned,
            )
            if found.route is None:
                return None
            expected, actions = dynamics.percepts(found.route.states), found.route.actions
            context = expected[-1].context()
        last = self._mildest(outcomes.predict(context), self._untried(outcomes, context, standard))
        return Itinerary(expected, [*actions, last])

    def _mildest(self, predictions: list[Prediction], untried: Sequence[int]) -> int:
        """Actions that leave the context as it is go first, so that one visit serves for all.

        Such an action is repeated at once, since some things give way only to several in a row.
        """
        upsets = {action: _upset(predictions[action]) for action in untried}
        least = min(upsets.values())
        mildest = [action for action, upset in upsets.items() if upset == least]
        if least != _Upset.NONE or self._latest not in mildest:
            self._latest = mildest[self._rng.integers(len(mildest))]
        return self._latest


def safe_random_action(predictor: Predictor, percept: Percept, rng: np.random.Generator) -> int:
    """Any action, but none that usually terminates the episode while there are others."""
    predictions = predictor.under(percept.mission).predict(percept.context())
    safe = [action for action, each in enumerate(predictions) if _upset(each) != _Upset.TERMINATION]
    return int(rng.choice(safe or len(predictions)))


def _has_usual_effect(prediction: Prediction) -> bool:
    counts = prediction.effect_counts.values()
    return bool(prediction.outcomes) and max(counts) > USUAL * sum(counts)


def _upset(prediction: Prediction) -> _Upset:
    if prediction.termination_probability > USUAL:
        return _Upset.TERMINATION
    return _Upset.NONE if prediction.outcomes and prediction.effect == NOTHING else _Upset.CHANGE
