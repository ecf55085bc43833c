"""Navigating a learned table of states."""

from dataclasses import replace

from ...contracts.arrays import Action, Ints, Observation, Tree
from ...contracts.errors import InvmdpError
from ...contracts.step import Step
from ...planners.plan import Plan, as_costs
from ...planners.tabular.goal_policy import GoalPolicy
from ...planners.tabular.open_loop import plan_with_probability
from ...planners.tabular.task import Objective, with_penalties
from ...planners.tabular.unknown_successors import doubting_shortest, doubting_unreachable
from ...planners.tabular.world import World
from ..gathering import Request
from ..goals import Goal, goal_states, task_goal, task_met
from ..world import learn_world, restore_world
from .navigator import Costs

_CACHED_GOALS = 8


def train(request: Request) -> "TableNavigator":
    return TableNavigator(learn_world(request))


def restore(tree: Tree) -> "TableNavigator":
    return TableNavigator(restore_world(tree))


class TableNavigator:
    def __init__(self, world: World) -> None:
        self.world = world
        self._policies: dict[tuple[bytes, bytes], GoalPolicy] = {}
        self._described: tuple[Goal, Ints] | None = None

    def goal_states(self, goal: Goal) -> Ints:
        """The latest text or predicate is kept, since looking one up tests every state."""
        if not (goal is None or isinstance(goal, str) or callable(goal)):
            return goal_states(goal, self.world)
        if self._described is None or self._described[0] != goal:
            self._described = (goal, goal_states(goal, self.world))
        return self._described[1]

    def plan(
        self, observation: Observation, goal: Goal, probability: float | None, costs: Costs
    ) -> Plan:
        if goal is None or not self.world.unknown_successors:
            return self._plan(observation, goal, probability, costs)
        start = self.world.state_of(observation)
        with doubting_unreachable(self.world, start):
            plan = self._plan(observation, goal, probability, costs)
        return doubting_shortest(plan, self.world, start, by_cost=costs is not None)

    def _plan(
        self, observation: Observation, goal: Goal, probability: float | None, costs: Costs
    ) -> Plan:
        world = self.world
        start, goals = world.state_of(observation), self.goal_states(goal)
        if probability is None:
            plan = world.routes.plan(start, goals, costs)
        elif costs is None:
            plan = plan_with_probability(world.routes, start, goals, probability, world.step_limit)
        else:
            raise InvmdpError("a plan takes costs or a probability, not both; `act` weighs both")
        return replace(plan, actions=self._lifted(plan, observation))

    def _lifted(self, plan: Plan, observation: Observation) -> tuple[Action, ...]:
        """Later observations are not known yet, so the first stands for them."""
        return tuple(self.world.abstraction.lift_action(observation, a) for a in plan.actions)

    def objective(self, costs: Costs) -> Objective:
        """What `act` minimises."""
        return with_penalties(self.world, costs)

    def policy(self, goal: Goal, costs: Costs = None) -> GoalPolicy:
        goals = self.goal_states(goal)
        key = (goals.tobytes(), b"" if costs is None else as_costs(costs).tobytes())
        if key not in self._policies:
            if len(self._policies) >= _CACHED_GOALS:
                del self._policies[next(iter(self._policies))]
            self._policies[key] = GoalPolicy(self.world.routes, goals, *self.objective(costs))
        return self._policies[key]

    def act(self, observation: Observation, goal: Goal, step: int, costs: Costs) -> Action:
        if goal is None or not self.world.unknown_successors:
            return self._act(observation, goal, step, costs)
        with doubting_unreachable(self.world, self.world.state_of(observation)):
            return self._act(observation, goal, step, costs)

    def _act(self, observation: Observation, goal: Goal, step: int, costs: Costs) -> Action:
        world = self.world
        left = None if world.step_limit is None else world.step_limit - step
        action = self.policy(goal, costs).action(world.state_of(observation), left)
        return world.abstraction.lift_action(observation, action)

    def reset(self) -> None:
        """A table needs no memory of the episode."""

    def arrived(self, step: Step[Observation], goal: Goal) -> bool:
        goals, world = self.goal_states(goal), self.world
        if goal is not None:
            return world.abstraction.encode_one(step.observation) in world.endings.shows[goals]
        return task_met(world, step)

    def describe_goal(self, goal: Goal) -> str:
        return task_goal(self.world)[1] if goal is None else str(goal)

    def summary(self) -> Tree:
        return {"success_criterion": self.world.endings.criterion} | self.world.summary()

    def to_tree(self) -> Tree:
        return self.world.to_tree()
