"""Navigating a learned table of states."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from gymnasium.spaces import Discrete

from ...contracts.arrays import Action, Bools, Floats, Observation, Tree
from ...contracts.errors import InvmdpError
from ...contracts.goal import Goal
from ...contracts.step import Step
from ...envs.codec import Codec
from ...envs.spaces import Space
from ...models.abstraction.protocol import UNSEEN
from ...models.inference.labels import Gaps, Labels
from ...planners.exploration.repeats import NeverRepeatsError
from ...planners.goals.parsing import GoalLike, GoalParser
from ...planners.goals.progress import Progress
from ...planners.plan import Plan, as_costs
from ...planners.tabular.goal_policy import GoalPolicy
from ...planners.tabular.goals import TabularGoal
from ...planners.tabular.horizons import TableHorizon
from ...planners.tabular.labels import label_in_table
from ...planners.tabular.open_loop import plan_with_probability
from ...planners.tabular.task import PolicyCosts, describe_successes, task_met, with_penalties
from ...planners.tabular.unknown_successors import doubting_shortest, doubting_unreachable
from ...planners.tabular.world import World
from ..gathering import Request
from ..world import learn_world, restore_world
from .navigator import Costs

_CACHED_GOALS = 8
"""Each keeps arrays as large as the table."""
Key = TypeVar("Key")
Value = TypeVar("Value")


def train(request: Request) -> "TableNavigator":
    """Steps that were spent on looking for an agent in a grid count too."""
    found, settings = request.found, request.settings
    spent = found.steps * request.source.lanes
    if spent and settings.steps is not None:
        request = replace(request, settings=replace(settings, steps=settings.steps - spent))
    if found.steps and found.missing:
        request.monitor.note(f"A table of states is learned, since {found.missing}.")
    try:
        world = learn_world(request)
    except NeverRepeatsError as error:
        raise InvmdpError(f"{found.missing}; and {error}") if found.missing else error from None
    return TableNavigator(replace(world, env_steps=world.env_steps + spent))


def restore(tree: Tree) -> "TableNavigator":
    return TableNavigator(restore_world(tree))


class TableNavigator:
    def __init__(self, world: World) -> None:
        self.world = world
        self._parse = GoalParser(world.abstraction.codec.space)
        self._targets: dict[Goal | None, TabularGoal] = {}
        self._policies: dict[tuple[TabularGoal, bytes], GoalPolicy] = {}
        self._progress = Progress()

    @property
    def spaces(self) -> tuple[Space, Space]:
        return self.world.abstraction.codec.space, self.world.abstraction.action_space

    def at_horizon(
        self, observation: Observation, goal: GoalLike, horizon: int | None, max_states: int | None
    ) -> TableHorizon:
        self._require_own_actions()
        start, ordinary = self.world.state_of(observation), partial(self.plan, observation, goal)
        return TableHorizon(self.world, self.target(goal), start, horizon, ordinary)

    def label(self, observations: Any, gaps: Gaps | int, codec: Codec | None = None) -> Labels:
        self._require_own_actions()
        rows = self.world.abstraction.codec.rows(observations)
        return label_in_table(self.world, rows, Gaps.of(gaps, len(rows)), skipped=codec is not None)

    def paid_as_success(self, observations: Any, rewards: Floats) -> Bools:
        distinct, which = np.unique(rewards, return_inverse=True)
        judge = partial(self.world.terminations.is_success, UNSEEN)
        return np.array(list(map(judge, distinct.tolist())), bool)[which]

    def _require_own_actions(self) -> None:
        if not isinstance(self.spaces[1], Discrete):
            raise InvmdpError(
                "horizons and labels are for discrete actions, and this model's are continuous; "
                "use `plan` or `act`"
            )

    def target(self, goal: GoalLike) -> TabularGoal:
        """The latest are kept, since a predicate must be tested on every state."""
        parsed = self._parse(goal)
        return cached(self._targets, parsed, lambda: TabularGoal(self.world, parsed))

    def plan(
        self,
        observation: Observation,
        goal: GoalLike,
        probability: float | None = None,
        costs: Costs = None,
    ) -> Plan:
        if goal is None or not self.world.unknown_successors:
            return self._plan(observation, self.target(goal), probability, costs)
        start = self.world.state_of(observation)
        with doubting_unreachable(self.world, start):
            plan = self._plan(observation, self.target(goal), probability, costs)
        return doubting_shortest(plan, self.world, start, by_cost=costs is not None)

    def _plan(
        self, observation: Observation, target: TabularGoal, probability: float | None, costs: Costs
    ) -> Plan:
        start, routes, goals = self.world.state_of(observation), target.routes, target.states
        if probability is None:
            plan = routes.plan(start, goals, _for_each_stage(costs, target))
        elif costs is None:
            plan = plan_with_probability(routes, start, goals, probability)
        else:
            raise InvmdpError("a plan takes costs or a probability, not both; `act` weighs both")
        if (most := self.world.most_probability) < 1:
            plan = replace(plan, probability=min(plan.probability, most), shortest=False)
        plan = replace(plan, states=None if plan.states is None else target.in_table(plan.states))
        return replace(plan, actions=self._lifted(plan, observation))

    def _lifted(self, plan: Plan, observation: Observation) -> tuple[Action, ...]:
        """Later observations are not known yet, so the first stands for them."""
        return tuple(self.world.abstraction.lift_action(observation, a) for a in plan.actions)

    def policy_costs(self, costs: Costs) -> PolicyCosts:
        """What `act` minimises."""
        return with_penalties(self.world, costs)

    def policy(self, target: TabularGoal, costs: Costs = None) -> GoalPolicy:
        def build() -> GoalPolicy:
            own, tries = self.policy_costs(costs)
            tries = None if tries is None else target.repeated(tries)
            return GoalPolicy(target.routes, target.states, _for_each_stage(own, target), tries)

        return cached(self._policies, (target, costs_key(costs)), build)

    def act(self, observation: Observation, goal: GoalLike, step: int, costs: Costs) -> Action:
        if step == 0:
            self.reset()
        if goal is None or not self.world.unknown_successors:
            return self._act(observation, self.target(goal), step, costs)
        with doubting_unreachable(self.world, self.world.state_of(observation)):
            return self._act(observation, self.target(goal), step, costs)

    def _act(
        self, observation: Observation, target: TabularGoal, step: int, costs: Costs
    ) -> Action:
        world, state = self.world, self.world.state_of(observation)
        if target.n_stages > 1:
            self._read(target, state)
            state = target.state(state, self._progress.of(target.goal))
        left = None if world.step_limit is None else world.step_limit - step
        action = self.policy(target, costs).action(state, left)
        return world.abstraction.lift_action(observation, action)

    def reset(self) -> None:
        self._progress.reset()

    def arrived(self, step: Step[Observation], goal: GoalLike) -> bool:
        target = self.target(goal)
        if goal is None:
            return task_met(self.world, step)
        state = self.world.abstraction.encode_one(step.observation)
        return state != UNSEEN and self._read(target, state)

    def _read(self, target: TabularGoal, state: int) -> bool:
        progress = self._progress
        return progress.reach(target.goal, target.advanced[progress.of(target.goal), state])

    def describe_goal(self, goal: GoalLike) -> str:
        self.target(goal)
        return describe_successes(self.world.terminations) if goal is None else str(goal)

    def summary(self) -> Tree:
        return {"success_criterion": self.world.terminations.criterion} | self.world.summary()

    def to_tree(self) -> Tree:
        return self.world.to_tree()


def _for_each_stage(costs: Costs, target: TabularGoal) -> Costs:
    return None if costs is None else target.repeated(as_costs(costs))


def costs_key(costs: Costs) -> bytes:
    return b"" if costs is None else as_costs(costs).tobytes()


def cached(cache: dict[Key, Value], key: Key, build: Callable[[], Value]) -> Value:
    """The cache's value, built if need be in place of the oldest."""
    if key not in cache:
        cache[key] = build()
        if len(cache) > _CACHED_GOALS:
            del cache[next(iter(cache))]
    return cache[key]
