"""Planning in a quantised homomorphism, and acting in the continuous world behind it."""

from dataclasses import replace
from typing import cast

import numpy as np

from ...contracts.arrays import Action, Floats, Ints, Observation, Tree
from ...contracts.errors import InvmdpError, NotExploredError
from ...contracts.step import Step
from ...models.abstraction.dhpg.quantised import Quantised
from ...planners.plan import Plan, step_costs
from ...planners.tabular.world import World
from ..gathering import Request
from ..goals import Goal
from ..world import learn_world, restore_world
from .navigator import Costs
from .table import TableNavigator

_OTHER_GOAL = (
    "the dhpg abstraction is learned for the env's reward and may merge what another goal "
    "needs apart; leave out the goal"
)
_REPEAT_PENALTY = 0.5


def train(request: Request) -> "QuantisedNavigator":
    if request.is_goal is not None:
        raise InvmdpError(_OTHER_GOAL)
    return QuantisedNavigator(learn_world(request))


def restore(tree: Tree) -> "QuantisedNavigator":
    return QuantisedNavigator(restore_world(tree))


class QuantisedNavigator(TableNavigator):
    """Heads for the env's own goal, by the inferred dynamics alone: the actor has no say.

    What looks like chance in a cell is mostly where in the cell the agent stands, so an action
    that failed would fail again. Each repeat in an episode therefore makes it dearer.
    """

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._tries = np.zeros(world.dynamics.known.shape)

    def goal_states(self, goal: Goal) -> Ints:
        if goal is not None:
            raise InvmdpError(_OTHER_GOAL)
        if not (marked := self.world.endings.success & self.world.endings.evident).any():
            raise NotExploredError(
                f"the goal was not found: in {int(self.world.tally.count.sum()):,} steps no "
                "episode ended in success; allow more `steps`, or train the controller"
            )
        return np.flatnonzero(marked)

    def act(self, observation: Observation, goal: Goal, step: int, costs: Costs) -> Action:
        if step == 0:
            self.reset()
        state, policy = self.world.state_of(observation), self.policy(goal, costs)
        policy.action(state)  # Raises where no way to the goal is known.
        dynamics = self.world.dynamics
        own_costs = step_costs(costs, dynamics.n_states, dynamics.n_actions)[state]
        ahead = self._cost_after(state, policy.chance, policy.expected_cost)
        action = int(np.argmin(ahead + own_costs * (1 + _REPEAT_PENALTY * self._tries[state])))
        self._tries[state, action] += 1
        return self.world.abstraction.lift_action(observation, action)

    def _cost_after(self, state: int, chance: Floats, cost: Floats) -> Floats:
        """`[k]`: the cost to go after each action. Not arriving costs more than any way does."""
        dynamics, finite = self.world.dynamics, np.nan_to_num(cost, posinf=0)
        to_go = chance * finite + (1 - chance) * 10 * finite.max()
        rows = dynamics.transition[state * dynamics.n_actions : (state + 1) * dynamics.n_actions]
        return np.where(dynamics.known[state], rows @ to_go, np.inf)

    def plan(
        self, observation: Observation, goal: Goal, probability: float | None, costs: Costs
    ) -> Plan:
        """Cells are coarse, so no plan over them is proven shortest in the world."""
        return replace(super().plan(observation, goal, probability, costs), shortest=False)

    def _lifted(self, plan: Plan, observation: Observation) -> tuple[Action, ...]:
        dynamics, states = self.world.dynamics, [self.world.state_of(observation)]
        for action in plan.actions if plan.states is None else ():
            states.append(
                int(dynamics.transition[[states[-1] * dynamics.n_actions + action]].argmax())
            )
        shown = self.world.endings.shows[states if plan.states is None else plan.states]
        abstraction = cast(Quantised, self.world.abstraction)
        return tuple(abstraction.lift_plan(observation, shown, np.array(plan.actions)))

    def reset(self) -> None:
        self._tries[:] = 0

    def arrived(self, step: Step[Observation], goal: Goal) -> bool:
        self.goal_states(goal)
        if step.success is None and "goal_reward" in self.world.report:
            # The first release counted marks in place of rewards, and saved this bound.
            return step.terminated and step.reward >= float(self.world.report["goal_reward"])
        return super().arrived(step, goal)

    def describe_goal(self, goal: Goal) -> str:
        self.goal_states(goal)
        return f"success, judged by {self.summary()['success_criterion']}"
