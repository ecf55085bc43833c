"""Learning from the steps of an episode in play, of which an agent is told only indirectly."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Observation
from ...models.grid.effects import Effect, effect_between, reach_between
from ...models.grid.frame import Frame, frame_of
from ...models.grid.outcomes import LocalOutcomes

_REPEATS = 3


class _Choice(NamedTuple):
    observation: Observation
    frame: Frame
    origin: tuple[bytes, int]
    mission: str
    action: int
    foreseen: tuple[bytes, int] | None
    searching: bool


class Witness:
    """Pairs each action that was chosen with the next observation, and teaches the model.

    The caller may have taken another action, or none. So a step that contradicts what the model
    has seen for itself in such a context is believed only when it keeps happening.
    """

    def __init__(self, outcomes: LocalOutcomes) -> None:
        self._outcomes, self._model = outcomes, outcomes.model
        self._last: _Choice | None = None
        self._contradictions: Counter[object] = Counter()
        self.surprised = False
        """Whether the last step had an outcome that was not certain."""

    def chose(
        self,
        observation: Observation,
        action: int,
        foreseen: tuple[bytes, int] | None,
        searching: bool,
    ) -> None:
        """Take note of an action.

        Args:
            foreseen: The scene and pose that are certain to follow. If they do, nothing is learned.
            searching: The model is known to lack something, so any step is believed.
        """
        frame = frame_of(observation, self._model.radius)
        origin, mission = frame.encode(observation), observation["mission"]
        self._last = _Choice(observation, frame, origin, mission, action, foreseen, searching)

    def saw(self, observation: Observation, ending: float | None = None) -> None:
        last, self._last = self._last, None
        if last is None:
            return
        now = frame_of(observation, self._model.radius).encode(observation)
        self.surprised = now != last.foreseen or ending is not None
        asked_twice = observation is last.observation and now == last.origin
        if not self.surprised or asked_twice:
            return
        before, action = last.frame.decode(*last.origin, last.mission), last.action
        if not self._could_follow(before, observation):
            self._contradictions.clear()
            return
        context, effect = (
            last.frame.context(*last.origin),
            effect_between(last.frame, last.origin, now),
        )
        if ending is None and self._looks_like_reset(context, action, effect, last.mission):
            self._contradictions.clear()
            return
        if last.searching or self._credible(context, action, effect):
            reward, terminated = ending or 0.0, ending is not None
            self.surprised = self._model.observe(before, action, observation, reward, terminated)

    def _looks_like_reset(self, context: bytes, action: int, effect: Effect, mission: str) -> bool:
        """Whether a step that could end the episode did what none has: a small grid was redrawn."""
        return effect not in self._model.effects and any(
            each.action == action and (each.fulfils or each.fatal)
            for each in self._outcomes.of(context, mission)
        )

    def _credible(self, context: bytes, action: int, effect: Effect) -> bool:
        model = self._model
        expected = [model.effects[index] for index in model.counts(context, action)]
        settled = len(expected) == 1 and all(model.tries(context, action, coloured=True))
        if not settled or effect in expected:
            return True
        contradiction = (action, effect, *(context[slot] for slot in model.slots))
        self._contradictions[contradiction] += 1
        return self._contradictions[contradiction] >= _REPEATS

    def _could_follow(self, before: Observation, after: Observation) -> bool:
        """Whether one local step could join the two, as against a reset that was not announced."""
        if before["mission"] != after["mission"] or np.shape(before["grid"]) != np.shape(
            after["grid"]
        ):
            return False
        return max(reach_between(before, after)) <= self._model.radius
