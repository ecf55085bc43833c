"""Finding a goal by planning to try hypotheses, since random play never wins a game like Sokoban.

After Tsividis et al., "Human-Level Reinforcement Learning through Theory-Based Modeling,
Exploration, and Planning" (2021).
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import islice

import numpy as np

from ...contracts.explorer import Situation
from ...contracts.goal import Matching
from ...models.grid.census import NO_CENSUS
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.frame import CENSUS
from ...models.grid.learned_goal import Condition, Conjunction
from ...models.grid.outcomes import Predictor
from ...models.grid.percept import Percept
from ..search.itinerary import Itinerary
from ..search.relaxation import DeleteRelaxation
from ..search.removal import RemovalBound
from ..search.stages import UNLIKELY, Cap, LayoutSearch

_ENOUGH_SUCCESSES = 5
"""On as many layouts, they leave few coincidences. The plans tried later test the goal further."""
_CONSIDERED, _AN_EPISODE = 200, 3
"""Of the shortest hypotheses, so many are ranked, and so many are searched for in one episode."""
_ATTEMPTS = 10
"""On layouts, before a hypothesis is given up until the model has learned something new."""
_SURPRISES = 100
"""In one attempt. A world that slips gives one at most steps."""


class GoalTrials:
    """The explorer of the first part of an episode. It is kept from one episode to the next."""

    def __init__(self, predictor: Predictor, cap: Cap) -> None:
        self._predictor, self._model, self._cap = predictor, predictor.model, cap
        self._failures: Counter[Hashable] = Counter()
        self._attempts: Counter[Conjunction] = Counter()
        self._interactions = 0
        self.n_tried = 0
        """The hypotheses for which a plan has been found and followed."""

    def actions(self, situation: Situation[Percept]) -> Iterator[int]:
        if self._interactions != self._model.actions.n_interactions:
            self._interactions, self._attempts = self._model.actions.n_interactions, Counter()
            self._failures.clear()
        for hypothesis in self._hypotheses(situation.current)[:_AN_EPISODE]:
            self._attempts[hypothesis] += 1
            goal = Matching(tuple(each.pattern(self._model.cells) for each in hypothesis))
            for surprises in range(_SURPRISES):
                if not (itinerary := self._towards(situation.current, goal)):
                    break
                self.n_tried += not surprises
                while (action := itinerary.next(situation.current)) is not None:
                    yield action

    def _hypotheses(self, percept: Percept) -> list[Conjunction]:
        """Those tried least come first, and of those the ones that seem to take least."""
        terminations, mission = self._model.terminations, percept.mission
        if mission.goal or terminations.demonstrated or percept.context()[CENSUS] == NO_CENSUS:
            return []
        goal = terminations.goals[mission.task]
        if goal.n_successes:
            removes = any(each.place == "nowhere" for each in goal.conditions)
            return [goal.conditions] * (removes and goal.n_successes < _ENOUGH_SUCCESSES)
        costs = self._removal_costs(percept)
        alive = (each for each in goal.untried(sorted(costs)) if self._attempts[each] < _ATTEMPTS)

        def rank(hypothesis: Conjunction) -> tuple[int, int, float]:
            cost = sum(costs[each.sort] for each in hypothesis if each.place == "nowhere")
            return self._attempts[hypothesis], len(hypothesis), cost

        return sorted(islice(alive, _CONSIDERED), key=rank)

    def _removal_costs(self, percept: Percept) -> dict[int, float]:
        """A bound for each sort of which the known effects may rid this layout."""
        dynamics, cells = LocalDynamics(self._predictor, percept), self._model.cells
        scene, costs = dynamics.arrays.first_scene, {}
        relaxed = DeleteRelaxation(self._model, scene, dynamics.frame, UNLIKELY)
        for sort in cells.sorts.distinct():
            pattern = Condition("nowhere", sort).pattern(cells)
            costs[sort] = RemovalBound(dynamics, relaxed, pattern).effects_at_start
        return {sort: cost for sort, cost in costs.items() if np.isfinite(cost)}

    def _towards(self, percept: Percept, goal: Matching) -> Itinerary:
        """A layout that comes again may be the only one, so its second search is a long one."""
        dynamics, failures = LocalDynamics(self._predictor, percept), self._failures[percept, goal]
        cap = self._cap if failures else Cap.for_exploring(percept.frame)
        if failures < 2 and (route := LayoutSearch(dynamics, cap).greedy(goal)):
            return Itinerary(dynamics.percepts(route.states), route.actions)
        self._failures[percept, goal] += 1
        return Itinerary()
