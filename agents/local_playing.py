"""Learning from the steps of an episode in play, of which an agent is told only indirectly."""

from collections import Counter
from copy import deepcopy

import numpy as np

from ..contracts.arrays import Observation
from ..models.inverse.local.effects import effect_between
from ..models.inverse.local.frame import frame_of
from ..models.inverse.local.model import LocalInverseModel

_REPEATS = 3


class Witness:
    """Pairs each action that was chosen with the next observation, and teaches the model.

    The caller may have taken another action, or none. So a step that contradicts what the model
    has seen for itself in such a context is believed only when it keeps happening.
    """

    def __init__(self, model: LocalInverseModel) -> None:
        self._model = model
        self._last: tuple[Observation, int] | None = None
        self._contradictions: Counter[object] = Counter()
        self._searching = False
        self.surprised = False
        """Whether the last step had an outcome that was not certain."""

    def chose(self, observation: Observation, action: int, searching: bool) -> None:
        """With `searching`, the model is known to lack something, so any step is believed."""
        self._last, self._searching = (deepcopy(observation), action), searching

    def saw(self, observation: Observation, ending: float | None = None) -> None:
        last, self._last = self._last, None
        if last is None:
            return
        before, action = last
        self.surprised = True
        if self._could_follow(before, observation) and self._credible(before, action, observation):
            reward, terminated = ending or 0.0, ending is not None
            self.surprised = self._model.observe(before, action, observation, reward, terminated)

    def _credible(self, before: Observation, action: int, after: Observation) -> bool:
        model, frame = self._model, frame_of(before, self._model.radius)
        context = model.context(before)
        effect = effect_between(frame, frame.encode(before), frame.encode(after))
        expected = [model.effects[index] for index in model.counts(context, action)]
        settled = len(expected) == 1 and all(model.tries(context, action, coloured=True))
        if self._searching or not settled or effect in expected:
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
        changed = np.argwhere(np.not_equal(before["grid"], after["grid"]).any(axis=2))
        cells = np.vstack([changed, after["pose"][:2]]).astype(int)
        return bool(np.abs(cells - before["pose"][:2]).max() <= self._model.radius)
