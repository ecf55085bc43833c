"""A closed-loop policy on a local model, which plans again after each surprise."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import nan

import numpy as np

from ...contracts.arrays import Floats, Observation
from ...contracts.errors import InvmdpError, NotExploredError
from ...contracts.goal import Goal
from ...contracts.step import Step
from ...models.grid.model import LocalInverseModel
from ...models.grid.outcomes import Predictor
from ...models.grid.penalties import LocalPenalties
from ...models.grid.percept import Percept
from ...models.grid.success import TaskRecord
from ...models.grid.termination import CONTINUES, SUCCESS
from ..exploration.contexts import DISCOVERY, ONCE_MORE, ContextExplorer, Shortfalls
from ..goals.progress import Progress
from ..search.itinerary import Itinerary
from ..search.next_view import NextBestView
from ..search.planning import Course, LayoutQuery
from ..search.stages import Cap
from .layout_policy import LayoutPolicy
from .online_learning import Choice, OnlineLearner

_SECOND_LOOK = 10
"""After a search has failed, the episode's later ones get this many times fewer states."""
_ROUNDS = 5
"""A mission is presumably possible, so everything is tried this often before giving it up."""


class ReplanningPolicy:
    """Goes on learning from the episodes that it plays. A goal of `None` is the env's own task.

    Args:
        spare_steps: With no plan it explores, for this many steps in all.
    """

    def __init__(self, model: LocalInverseModel, cap: Cap, seed: int, spare_steps: int) -> None:
        self.model, self.predictor, self.cap = model, Predictor(model), cap
        self.spare_steps, self._rng = spare_steps, np.random.default_rng(seed)
        self.events = Counter(plans=0, steps_exploring_in_play=0)
        self._corrected_in: set[int] = set()
        self.reset()

    @cached_property
    def _penalties(self) -> LocalPenalties | None:
        """Play adds nothing to them, as `act` is not told of rewards."""
        return LocalPenalties(self.model) or None

    def reset(self) -> None:
        self.model.begin_episode()
        self._learner, self._progress = (
            OnlineLearner(self.predictor, self._corrected_in),
            Progress(),
        )
        self._percept: Percept | None = None
        self._step = 0
        self._aim_at(None, None)

    def _aim_at(self, goal: Goal | None, costs: list[float] | None) -> None:
        self._goal, self._costs, self._rounds = goal, costs, 0
        self._failure: InvmdpError | None = None
        self._itinerary: Itinerary | LayoutPolicy = Itinerary()
        self._fits_in_table = True
        self._explorer: ContextExplorer | None = None
        self._views, self._looked_again = NextBestView(self.predictor, self._penalties), False

    def act(
        self, observation: Observation, goal: Goal | None, step: int, costs: Floats | None
    ) -> int:
        if (last := self._learner.choice) and last.percept.remembers:
            # The caller may reset the env alone. The old map must not be carried over.
            step *= observation is last.observation or not self._learner.must_end(last)
        self._step = step
        if step == 0:
            self._learner.choice = self._percept = None
        percept, listed = self.see(observation), None if costs is None else costs.tolist()
        if step > 0:
            self._learner.saw(observation, Step(percept, nan))
        else:
            self._progress.reset()
        if step == 0 or goal != self._goal or listed != self._costs:
            self._aim_at(goal, listed)
        stage = 0
        if goal is not None and goal.n_stages > 1:
            self._progress.read(goal, self.model.perceive.arrival(percept))
            stage = self._progress.of(goal)
        action = self._itinerary.next(percept)
        if action is None:
            action = self._choose(percept, stage, costs)
        exploring = self._failure is not None
        self._learner.choice = Choice(
            observation, percept, action, self._itinerary.foreseen, exploring
        )
        return action

    def arrived(self, step: Step[Observation], goal: Goal | None) -> bool:
        percept = self.see(step.observation)
        told = step.reward if step.terminated else nan
        learned = self._learner.saw(
            step.observation, step._replace(observation=percept, reward=told)
        )
        success, terminations = bool(step.success), self.model.terminations
        if terminations.demonstrated:
            success = terminations.demonstrated.succeeds(
                self.model.state_of(percept), step.terminated
            )
        elif learned:
            success = bool(terminations.statuses[-1] & SUCCESS)
        elif step.terminated and step.success is None:
            record = terminations.tasks.get(percept.mission.task) or TaskRecord(self.model.radius)
            success = record.would_succeed(told, self.model.perceive.mission_met(percept))
        if goal is None:
            return success
        return self._progress.read(goal, self.model.perceive.arrival(percept, success))

    def see(self, observation: Observation) -> Percept:
        """The percept of the episode's latest observation, with all that is remembered."""
        perceive, choice = self.model.perceive, self._learner.choice
        if choice is None:
            self._percept = self._recalled(observation)
        # The same object may be the same observation, or a buffer that the env has filled anew.
        elif observation is choice.observation and perceive.is_of(choice.percept, observation):
            self._percept = choice.percept
        else:
            self._percept = perceive.after(choice.percept, choice.action, observation)
        return self._percept

    def for_planning(self, observation: Observation) -> Percept:
        """With the episode's map, if this is its latest observation or may well be its next."""
        choice = self._learner.choice
        if choice and choice.percept.remembers and observation is not choice.observation:
            now = self.model.perceive.after(choice.percept, choice.action, observation)
            return now if self._learner.fits(choice, now) else self.model.perceive(observation)
        return self._recalled(observation)

    def _recalled(self, observation: Observation) -> Percept:
        """The episode's latest percept if it is of this observation, and otherwise a new one."""
        perceive, latest = self.model.perceive, self._percept
        return latest if latest and perceive.is_of(latest, observation) else perceive(observation)

    def _choose(self, percept: Percept, stage: int, costs: Floats | None) -> int:
        drifting = bool(self.model.drift.kinds)
        if self._failure is None or self._learner.surprised or drifting:
            self._replan(percept, stage, costs)
        if self._failure is None:
            action = self._itinerary.next(percept)
            return self._stay(percept) if action is None else action
        if (action := self._explore(percept)) is not None:
            return action
        if drifting:
            # What blocks the way may move on.
            self._looked_again = False
            return self._stay(percept)
        if self.spare_steps <= 0 and self.model.saved.overturned:
            raise NotExploredError(
                "this env contradicts the saved model's rules; learn it for more `steps`"
            )
        failure = self._failure
        self._aim_at(self._goal, self._costs)
        raise failure

    def _replan(self, percept: Percept, stage: int, costs: Floats | None) -> None:
        """On a map, an easy way comes first, then looking further, then any way at all."""

        def query(cap: Cap) -> LayoutQuery:
            given = self._goal, cap, costs, stage, self._penalties
            return LayoutQuery(self.predictor, percept, *given)

        cap = self.cap
        itinerary: Itinerary | LayoutPolicy | None = None
        if self._failure is not None:
            cap = replace(cap, states=max(cap.states // _SECOND_LOOK, 1))
        if percept.egocentric:
            itinerary = _along(query(cap.glance()).leg())
            if itinerary is None:
                itinerary = self._views.itinerary(percept, cap, costs)
        if itinerary is None and (itinerary := self._way(last := query(cap))) is None:
            if percept.egocentric and not self._looked_again:
                # Something may have moved while it was out of view.
                self._views.look_again(percept)
                self._looked_again, itinerary = True, self._views.itinerary(percept, cap, costs)
            if itinerary is None:
                self._failure = self._failure or last.failure()
                return
        self._failure, self._itinerary = None, itinerary
        self.events.update(plans=1)

    def _way(self, query: LayoutQuery) -> Itinerary | LayoutPolicy | None:
        """A route, or a policy if the route needs luck and the model foresees every outcome."""
        course, percept = query.course(), query.dynamics.percept
        # On a map, what looks random may only be hidden.
        foreseeable = percept.memory.view is None and not self.model.drift.kinds
        if course and course.probability < 1 and foreseeable and self._fits_in_table:
            limit = self.model.step_limits.get(percept.size)
            with suppress(InvmdpError):
                return LayoutPolicy(query, limit and limit - self._step)
            self._fits_in_table = False
        return _along(course)

    def _stay(self, percept: Percept) -> int:
        predictions = self.predictor.under(percept.mission).predict(percept.context())
        staying = [
            sum(
                outcome.probability
                * (1 + (not any(outcome.motion[:2])) + (not any(outcome.motion)))
                for outcome in prediction.outcomes
                if outcome.status == CONTINUES and not outcome.writes
            )
            for prediction in predictions
        ]
        return int(np.argmax(staying))

    def _explore(self, percept: Percept) -> int | None:
        """Look for what the model lacks. Such a step is a learning step, in play as anywhere."""
        own_task = self._goal is None
        while self.spare_steps > 0:
            if self._explorer and (action := self._explorer.act(percept)) is not None:
                self.spare_steps -= 1
                self.events.update(steps_exploring_in_play=1)
                return action
            if self._rounds == (_ROUNDS if own_task else 1):
                break
            if self._rounds:
                self.model.begin_episode()
            standards = (*DISCOVERY, ONCE_MORE) if own_task else DISCOVERY
            self._explorer = ContextExplorer(
                Shortfalls(self.predictor, in_play=True), standards, self._rng
            )
            self._rounds += 1
        return None


def _along(course: Course | None) -> Itinerary | None:
    if course is None:
        return None
    return Itinerary(course.percepts, course.route.actions, course.probability == 1)
