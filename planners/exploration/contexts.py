"""Exploration by planning towards contexts in which an action has seldom been tried."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Observation
from ...envs.minigrid.missions import Sought, read_mission
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.frame import frame_of
from ...models.grid.model import NO_EFFECT
from ...models.grid.outcomes import LocalOutcomes, Outcome
from ..search.astar import USUAL, Cap, search
from ..search.novelty import Novelty
from ..search.stages import RARE

_CAP = Cap(states=30_000)
_CHANCE_FACTOR = 3
_NO_CHANGE, _CHANGE, _ENDING = range(3)


class _Standard(NamedTuple):
    """When a context counts as familiar."""

    episodes: float
    """In how many an action must have been tried; more, where its effect is left to chance."""
    coloured: bool


_STANDARDS = (_Standard(4, coloured=False), _Standard(1, coloured=True))
_EVER = _Standard(1 / _CHANCE_FACTOR, coloured=False)
_ONCE_MORE = _Standard(float("inf"), coloured=True)


class Itinerary:
    """Actions to take for as long as each observation is the expected one."""

    def __init__(self, radius: int) -> None:
        self._radius = radius
        self._steps: deque[tuple[tuple[bytes, int], int]] = deque()
        self._certain = False

    def set(
        self, expected: Iterable[tuple[bytes, int]], actions: Iterable[int], certain: bool = False
    ) -> None:
        """Take these actions, each from the scene and pose expected for it."""
        self._steps = deque(zip(expected, actions, strict=False))
        self._certain = certain

    @property
    def foreseen(self) -> tuple[bytes, int] | None:
        """The scene and pose for the next action, if nothing was left to chance."""
        return self._steps[0][0] if self._steps and self._certain else None

    def next(self, observation: Observation) -> int | None:
        """The action for this observation; `None` at the end, or after a surprise."""
        if self._steps:
            expected, action = self._steps.popleft()
            if expected == frame_of(observation, self._radius).encode(observation):
                return action
            self._steps.clear()
        return None


class Explorer:
    """Goes to the nearest unfamiliar context, for one episode: new kinds first, then new colours.

    Args:
        in_play: Avoid every ending that is known under this mission.
    """

    def __init__(
        self, outcomes: LocalOutcomes, rng: np.random.Generator, in_play: bool = False
    ) -> None:
        self._outcomes, self._model, self._rng = outcomes, outcomes.model, rng
        self._in_play = in_play
        self._itinerary = Itinerary(self._model.radius)
        self._met: dict[_Standard, int] = {}
        """The model's count of discoveries when a standard was last met everywhere in reach."""

    def act(self, observation: Observation, insist: bool = False) -> int | None:
        """The next action, or `None` if nothing unfamiliar is within reach.

        Args:
            insist: When all is familiar, try whatever this episode has not.
        """
        if (action := self._itinerary.next(observation)) is not None:
            return action
        dynamics = LocalDynamics(self._outcomes, observation)
        for standard in (*_STANDARDS, _ONCE_MORE) if insist else _STANDARDS:
            if self._met.get(standard) != self._model.discoveries:
                if self.set_out(dynamics, standard):
                    return self._itinerary.next(observation)
                self._met[standard] = self._model.discoveries
        return None

    def start_over(self, observation: Observation) -> int | None:
        """Insist again, as if a new episode had begun."""
        self._model.begin_episode()
        self._met.clear()
        return self.act(observation, insist=True)

    def wander(self, observation: Observation, safely: bool = True) -> int:
        """A random action; if `safely`, not one known to end the episode while there are others."""
        dynamics = LocalDynamics(self._outcomes, observation)
        outcomes = dynamics.outcomes(dynamics.start)
        fatal = {each.action for each in outcomes if each.fatal and each.probability >= USUAL}
        actions = range(self._model.n_actions)
        safe = [action for action in actions if not (safely and action in fatal)]
        return int(self._rng.choice(safe or actions))

    def set_out(self, dynamics: LocalDynamics, standard: _Standard) -> bool:
        """Plan a way to the nearest action that falls short. Returns whether there is one."""
        familiar = dynamics.by_context(lambda state: not self._untried(dynamics, state, standard))

        def estimate(state: int) -> int:
            return 1 if state & dynamics.ended_bit else int(familiar(state))

        keep = Novelty(dynamics)
        route = search(dynamics, dynamics.start, estimate, least=RARE, keep=keep, cap=_CAP).route
        if route:
            # Actions that leave the context as it is go first, so that one visit serves for all.
            untried = self._untried(dynamics, route.states[-1], standard)
            mildest = [action for action in untried if untried[action] == min(untried.values())]
            actions = [*route.actions, int(self._rng.choice(mildest))]
            self._itinerary.set(map(dynamics.parts, route.states), actions)
        return route is not None

    def _untried(self, dynamics: LocalDynamics, state: int, standard: _Standard) -> dict[int, int]:
        """The actions that fall short of the standard, with how much each is likely to upset."""
        model, context = self._model, dynamics.frame.context(*dynamics.parts(state))
        if not self._in_play and self._unclaimed(dynamics, state):
            standard = _ONCE_MORE
        usual = {each.action: each for each in dynamics.outcomes(state) if each.probability > USUAL}
        untried = {}
        for action in range(model.n_actions):
            upset = _upset(outcome := usual.get(action))
            untested = outcome is not None and not model.endings.tested(
                context, model.effects[outcome.effect], dynamics.mission
            )
            if self._in_play and upset == _ENDING:
                # An ending learned under another mission is not the first thing to doubt.
                wanted = untested and standard.coloured
            else:
                wanted = self._falls_short(context, action, standard)
            if wanted or (untested and not self._in_play):
                untried[action] = upset
        return untried

    def _unclaimed(self, dynamics: LocalDynamics, state: int) -> bool:
        """Whether the mission is met here, with no known way to end the episode by saying so."""
        goal = read_mission(dynamics.mission)
        unknown = self._model.endings.closing_action(dynamics.mission) is None
        if not (unknown and isinstance(goal, Sought) and goal.place == "ahead"):
            return False
        return goal(dynamics.observation(state))

    def _falls_short(self, context: bytes, action: int, standard: _Standard) -> bool:
        effects = len(self._model.counts(context, action))
        needed = standard.episodes * (_CHANCE_FACTOR if effects > 1 else 1)
        return not effects or any(
            len(episodes) < needed and self._model.episode not in episodes
            for episodes in self._model.tries(context, action, standard.coloured)
        )


def anything_untried(outcomes: LocalOutcomes, observation: Observation) -> bool:
    """Whether some context within reach has an action that was never tried in one like it."""
    explorer = Explorer(outcomes, np.random.default_rng(0), in_play=True)
    return explorer.set_out(LocalDynamics(outcomes, observation), _EVER)


def _upset(outcome: Outcome | None) -> int:
    if outcome and (outcome.fatal or outcome.fulfils):
        return _ENDING
    return _NO_CHANGE if outcome and outcome.effect == NO_EFFECT else _CHANGE
