"""Learning from the steps of an episode in play, of which an agent is told only indirectly."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from ...contracts.step import Step
from ...models.grid.outcomes import Predictor
from ...models.grid.percept import Percept
from ...models.grid.visits import Standard

_REPEATS = 3
"""A caller who overrides the agent seldom does so alike this often in one episode."""


class Choice(NamedTuple):
    observation: object
    percept: Percept
    action: int
    foreseen: Percept | None
    """What is sure to follow. If it does, there is nothing to learn."""
    exploring: bool
    """The model is known to lack something, so any step is believed."""


class OnlineLearner:
    """Pairs each action that was chosen with the next observation, and teaches the model.

    The caller may have taken another action, or none, or have reset the env. So a step that
    contradicts what the model has seen for itself is believed only when it keeps happening.

    Args:
        corrected_in: The episodes so far in which a map had to be corrected. It is added to.
    """

    def __init__(self, predictor: Predictor, corrected_in: set[int]) -> None:
        self._predictor, self._model, self._corrected_in = predictor, predictor.model, corrected_in
        self.choice: Choice | None = None
        """The latest, until its result is seen."""
        self.surprised = False
        """Whether the last step had an outcome that was not certain."""
        self._contradictions: Counter[object] = Counter()

    def saw(self, observation: object, step: Step[Percept]) -> bool:
        """Take the result of the latest choice. Returns whether the model was taught it."""
        choice, self.choice = self.choice, None
        if choice is None:
            return False
        now, ended = step.observation, step.terminated or bool(step.success)
        self.surprised = now != choice.foreseen or ended
        asked_twice = observation is choice.observation and now == choice.percept
        if not self.surprised or asked_twice or not self._believable(choice, now, ended):
            return False
        if now.memory.corrected:
            self._corrected_in.add(self._model.episode)
            memory = replace(now.memory, corrected=len(self._corrected_in) >= _REPEATS)
            step = step._replace(observation=now._replace(memory=memory))
        uncertain = self._model.observe(choice.percept, choice.action, step)
        self.surprised = uncertain or (
            now.scene != choice.percept.scene and (now.egocentric or not self._model.closed)
        )
        return True

    def must_end(self, choice: Choice) -> bool:
        """Whether that action is sure to terminate the episode."""
        before = choice.percept
        predictions = self._predictor.under(before.mission).predict(before.context())
        return predictions[choice.action].termination_probability == 1

    def fits(self, choice: Choice, now: Percept) -> bool:
        """Whether this is a map that the model expects after that action, in the same episode."""
        model, before = self._model, now.since(choice.percept)
        if self.must_end(choice) or not now.follows(choice.percept) or not now.memory.sound:
            return False
        expected = model.actions.expected(before.context(), choice.action)
        near = not now.memory.corrected and max(model.distant.reach(before, now)) <= model.radius
        return near and model.effect_of(before, choice.action, now) in expected

    def _believable(self, choice: Choice, now: Percept, ended: bool) -> bool:
        model, before, action = self._model, choice.percept, choice.action
        moved = changed = model.radius + 1
        if before.mission == now.mission and now.follows(before):
            moved, changed = model.distant.reach(before := now.since(before), now)
        if moved > model.radius:
            self._contradictions.clear()
            return False
        context, outcomes = before.context(), self._predictor.under(before.mission)
        prediction = outcomes.predict(context)[action]
        effect = model.effect_of(before, action, now)
        expected = model.actions.expected(context, action)
        may_end = prediction.termination_probability > 0 and not ended
        if changed > model.radius and (may_end or effect not in expected):
            # A new layout, unannounced. A distant change leaves the agent's own step as expected.
            return False
        if may_end and effect not in model.effects:
            self._contradictions.clear()
            return False
        visits = model.visit_counts[action].of(context, effect, False, outcomes.task)
        settled = len(expected) == 1 and not visits.short_of(Standard(label_episodes=1))
        if choice.exploring or not settled or effect in expected:
            return True
        contradiction = (action, effect, *(context[slot] for slot in model.slots))
        self._contradictions[contradiction] += 1
        return self._contradictions[contradiction] >= _REPEATS
