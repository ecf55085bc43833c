"""From searches on a layout to a plan, with no claim that the evidence does not support."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from ...contracts.arrays import Floats
from ...contracts.errors import InvmdpError, NotExploredError
from ...contracts.goal import Goal, InOrder, Matching
from ...contracts.grid import Mission
from ...models.grid.confirmation import confirmed, obstacle, repeat_probability, visits_of
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.frame import Context
from ...models.grid.model import LocalInverseModel
from ...models.grid.outcomes import Predictor
from ...models.grid.penalties import LocalPenalties
from ...models.grid.percept import Percept
from ..goals.kinds import TASK
from ..plan import Plan, no_way
from .astar import USUAL, Found, Route
from .costs import LayoutCosts
from .heuristics import GoalHeuristic
from .next_view import NextBestView
from .stages import UNLIKELY, Cap, LayoutSearch

_UNPAID_MISSION = 0.5
"""The env may pay nothing at all, or only for more than the mission says."""


def task_goal(model: LocalInverseModel, mission: Mission) -> Goal:
    """The env's own task: the mission, if it can be read, and a step that is a success.

    No context shows which step ends a sequential mission, so that is the whole task. Without a
    mission it is the learned goal, or else any step that the termination rules call a success.
    """
    record = model.terminations.tasks.get(mission.task)
    learned = model.terminations.goal_of(mission.task)
    if learned is not None:
        state = Matching(learned.patterns)
        return InOrder((state, TASK)) if learned.declared else state
    if mission.goal is not None and mission.sequential:
        return mission.goal
    if mission.goal is not None and (record is None or record.needs_mission):
        return InOrder((mission.goal, TASK))
    advice = f"give `goal` as {model.perceive.grid.goal_examples}"
    if mission.text and not model.terminations.explains_success(mission.task):
        raise NotExploredError(
            f"cannot read a goal from {mission.text!r}, nor tell from the cells near the agent "
            f"what the env rewards; {advice}"
        )
    if record is None or not record.paid:
        raise NotExploredError(
            f"the goal was not found: no episode was a success; allow more `steps`, or {advice}"
        )
    return TASK


def mission_ruled_out(predictor: Predictor, percept: Percept) -> bool:
    """Whether the mission can be read, and even the relaxed world has no way to fulfil it."""
    if (goal := percept.mission.goal) is None:
        return False
    dynamics, zero = LocalDynamics(predictor, percept, goal), np.zeros(1, int)
    return bool(
        np.isinf(GoalHeuristic(dynamics, goal, UNLIKELY)(zero + dynamics.start, zero)[1][0])
    )


class LayoutQuery:
    """One goal on one layout. The route, and what it may claim, are found when asked for.

    Args:
        goal: `None` is the env's own task, whose progress the percept keeps.
    """

    def __init__(
        self,
        predictor: Predictor,
        percept: Percept,
        goal: Goal | None,
        cap: Cap,
        costs: Floats | None = None,
        progress: int = 0,
        penalties: LocalPenalties | None = None,
    ) -> None:
        self._model, self._cap, self._own_task = predictor.model, cap, goal is None
        self._predictor = predictor
        self.goal = task_goal(self._model, percept.mission) if goal is None else goal
        self._ending = percept.mission.goal if percept.mission.sequential else None
        """A goal at which the episode ends, although no state of the dynamics is terminal there."""
        followed = self.goal if self._ending is None else InOrder((self.goal, self._ending))
        self.dynamics = LocalDynamics(predictor, percept, followed)
        if goal is None and (stated := percept.mission.goal) is not None:
            progress = min(percept.history.progress, stated.n_stages - 1)
        self.progress = min(progress, self.goal.n_stages - 1)
        self.costs = LayoutCosts(self.dynamics, costs, penalties)

    @cached_property
    def _search(self) -> LayoutSearch:
        return LayoutSearch(self.dynamics, self._cap, self.costs)

    @cached_property
    def _found(self) -> Found:
        return self._search.route(self.goal, self.progress)

    @property
    def route(self) -> Route | None:
        return self._found.route

    @property
    def ends_at_goal(self) -> bool:
        """Whether the episode ends where the goal is met, in states that are not terminal."""
        return self.goal == self._ending

    def plan(self) -> Plan:
        """The route as a plan, whose `states` are poses.

        Raises:
            UnreachableError: There is no route, and nothing within reach is in doubt.
            NotExploredError: None was found, but the model or the search is incomplete.
        """
        if (route := self.route) is None:
            raise self.failure()
        if self._search.by_legs:
            bound = GoalHeuristic(self.dynamics, self.goal, USUAL)
            self._found = self._search.bettered(route, bound, self.progress)
            route = self._found.route or route
        probability, dynamics = self.probability(route), self.dynamics
        # A cheaper plan would have to take a doubtful action before the last step.
        certain = self._found.exact and probability == 1
        shortest = certain and not self._doubt_below(route.cost - 1, deterministic=True)
        return Plan(tuple(route.actions), probability, shortest, dynamics.places(route.states))

    def probability(self, route: Route) -> float:
        """That a route goes as planned, allowing for the evidence and for the episode's end."""
        course, model = Course(self.dynamics, route), self._model
        n_steps = len(route.actions)
        percept = self.dynamics.percept
        if n_steps + percept.elapsed > model.step_limits.get(percept.size, np.inf):
            return 0.0
        if self._ending is not None:
            progress = self.dynamics.percept.history.progress
            reached = self.dynamics.progress_along(route.states[:-1], self._ending, progress)
            if n_steps and reached == self._ending.n_stages:
                return 0.0
        probability = model.calibration.probability(course.probability, n_steps, model.closed)
        if self._own_task and self._never_paid:
            return probability * _UNPAID_MISSION
        return probability * course.support if model.closed else probability

    def doubtful_within(self, horizon: int) -> bool:
        """Whether so many steps might lead somewhere that the model does not foresee."""
        return not self._model.closed or self._doubt_below(horizon, deterministic=True)

    def course(self) -> "Course | None":
        return None if self.route is None else Course(self.dynamics, self.route)

    def leg(self) -> "Course | None":
        """For acting: the way to the goal's next stage, whether or not later ones are in reach."""
        route = self._search.leg(
            self.goal, self.progress, self.dynamics.start, self._cap.min_probability
        )
        return None if route is None else Course(self.dynamics, route)

    def failure(self) -> InvmdpError:
        """The error that says why there is no route."""
        if self.dynamics.percept.egocentric and self._more_to_see():
            return NotExploredError(
                "no way to the goal is known on the part of the layout seen so far; use `act`, "
                "which explores the rest"
            )
        if not self._found.exact:
            return NotExploredError(
                f"no way to the goal was found within the search's cap of {self._cap.states:,} "
                f"states and {self._cap.seconds:g} s; raise search_states and search_seconds in "
                "`model_settings`"
            )
        if (reading := self.dynamics.percept.memory.reading) and not reading.sure:
            return NotExploredError(
                "no way to the goal is known if the agent's hands are empty, which one frame does "
                "not show; use `act`, which follows the episode"
            )
        if not self._model.closed:
            return NotExploredError(
                "no way to the goal is known from here, but things in this world slide, or change "
                "far from the agent or by themselves; use `act`, which plans again"
            )
        return no_way(self._doubt_below(np.inf, deterministic=False), obstacle(self._model))

    def _more_to_see(self) -> bool:
        return NextBestView(self._predictor).itinerary(self.dynamics.percept) is not None

    @property
    def _never_paid(self) -> bool:
        """Whether the mission has been met only in ways that the env did not reward."""
        record = self._model.terminations.tasks.get(self.dynamics.mission.task)
        return record is not None and bool(record.successes.any()) and not record.paid

    def _doubt_below(self, cost: float, deterministic: bool) -> bool:
        """Whether some action is unconfirmed, or else stochastic, in a context nearer than this."""
        outcomes = self.dynamics.outcomes

        def doubtful(context: Context) -> bool:
            return any(
                (deterministic and len(prediction.outcomes) > 1)
                or not confirmed(outcomes, context, action)
                for action, prediction in enumerate(outcomes.predict(context))
            )

        return (
            self._search.nearest(doubtful, cost, min_probability=0).route is not None
            or self._search.gave_up
        )


@dataclass(frozen=True)
class Course:
    """What the model expects along a route."""

    dynamics: LocalDynamics
    route: Route

    @cached_property
    def percepts(self) -> list[Percept]:
        """Before each action, and after the last."""
        return self.dynamics.percepts(self.route.states)

    @cached_property
    def probability(self) -> float:
        """That every step goes as planned, by the counted frequencies."""
        states, actions = np.array(self.route.states), np.array(self.route.actions, int)
        found = self.dynamics.successors(states[:-1])
        taken = (found.action == actions[found.origin]) & (found.state == states[found.origin + 1])
        return float(found.probability[taken].prod())

    @property
    def support(self) -> float:
        """That no unconfirmed step has an outcome that was never seen. Like steps count once."""
        outcomes, tries = self.dynamics.outcomes, {}
        for percept, action in zip(self.percepts, self.route.actions, strict=False):
            if not confirmed(outcomes, context := percept.context(), action):
                prediction = outcomes.predict(context)[action]
                visits = visits_of(outcomes, context, action, prediction)
                seen = [count.tries for count in visits.jointly + visits.cells]
                tries[id(visits), id(prediction.status_counts)] = min(*seen, prediction.n_samples)
        return prod(map(repeat_probability, tries.values()), start=1.0)
