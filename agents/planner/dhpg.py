"""Planning in a quantised homomorphism, and acting in the continuous world behind it."""

from dataclasses import replace
from typing import cast

import numpy as np

from ...contracts.arrays import Action, Observation, Tree
from ...contracts.errors import InvmdpError, NotExploredError
from ...contracts.step import Step
from ...models.abstraction.dhpg.quantised import Quantised
from ...planners.goals.parsing import GoalLike
from ...planners.plan import Plan
from ...planners.tabular.goals import TabularGoal
from ...planners.tabular.likeliest_states import likeliest_states
from ...planners.tabular.repeat_averse import RepeatAverseChooser
from ...planners.tabular.task import PolicyCosts
from ...planners.tabular.world import World
from ..gathering import Request
from ..world import learn_world, restore_world
from .navigator import Costs
from .table import TableNavigator

_OTHER_GOAL = (
    "the dhpg abstraction is learned for the env's reward and may merge what another goal "
    "needs apart; leave out the goal"
)


def train(request: Request) -> "QuantisedNavigator":
    if request.is_goal is not None:
        raise InvmdpError(_OTHER_GOAL)
    return QuantisedNavigator(learn_world(request))


def restore(tree: Tree) -> "QuantisedNavigator":
    return QuantisedNavigator(restore_world(tree))


class QuantisedNavigator(TableNavigator):
    """Heads for the env's own goal, by the inferred dynamics alone: the actor has no say."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._chooser = RepeatAverseChooser(world.dynamics)

    def policy_costs(self, costs: Costs) -> PolicyCosts:
        """Rewards that shape a continuous task are no penalties."""
        return PolicyCosts(costs)

    def target(self, goal: GoalLike) -> TabularGoal:
        if goal is not None:
            raise InvmdpError(_OTHER_GOAL)
        if not (self.world.terminations.success.any() and self.world.terminations.evident):
            raise NotExploredError(
                f"the goal was not found: in {int(self.world.counts.count.sum()):,} steps no "
                "episode ended in success; allow more `steps`, or train the controller"
            )
        return super().target(goal)

    def act(self, observation: Observation, goal: GoalLike, step: int, costs: Costs) -> Action:
        if step == 0:
            self.reset()
        state, policy = self.world.state_of(observation), self.policy(self.target(goal), costs)
        action = self._chooser.action(policy, state, costs)
        return self.world.abstraction.lift_action(observation, action)

    def plan(
        self,
        observation: Observation,
        goal: GoalLike,
        probability: float | None = None,
        costs: Costs = None,
    ) -> Plan:
        """Cells are coarse, so no plan over them is proven shortest in the world."""
        return replace(super().plan(observation, goal, probability, costs), shortest=False)

    def _lifted(self, plan: Plan, observation: Observation) -> tuple[Action, ...]:
        world = self.world
        states = likeliest_states(world.dynamics, world.state_of(observation), plan.actions)
        shown = world.terminations.shows[states if plan.states is None else plan.states]
        abstraction = cast(Quantised, self.world.abstraction)
        return tuple(abstraction.lift_plan(observation, shown, np.array(plan.actions)))

    def reset(self) -> None:
        self._chooser.reset()

    def arrived(self, step: Step[Observation], goal: GoalLike) -> bool:
        self.target(goal)
        if step.success is None and "goal_reward" in self.world.report:
            # The first release counted marks in place of rewards, and saved this bound.
            return step.terminated and step.reward >= float(self.world.report["goal_reward"])
        return super().arrived(step, goal)

    def describe_goal(self, goal: GoalLike) -> str:
        self.target(goal)
        return f"success, judged by {self.summary()['success_criterion']}"
