"""Acting on a local model: plan, follow the plan, and after a surprise learn and plan again."""

from collections import Counter
from dataclasses import asdict, replace
from typing import Self

import numpy as np

from ...contracts.arrays import Observation, Tree
from ...contracts.errors import InvmdpError, NotExploredError, UnreachableError
from ...contracts.step import Step
from ...models.grid.dynamics import LocalDynamics
from ...models.grid.frame import slot_name
from ...models.grid.model import LocalInverseModel
from ...models.grid.outcomes import LocalOutcomes
from ...models.grid.wording import rules_in_words
from ...planners.exploration.contexts import Explorer, Itinerary
from ...planners.plan import Plan, step_costs
from ...planners.search.astar import Cap
from ...planners.search.online_learning import Witness
from ...planners.search.planning import plan_layout
from ...planners.search.stages import Predicate
from ..goals import Goal
from .local_goals import checked_grid, grid_goal
from .navigator import Costs

_SECOND_LOOK = 6
"""After a search has failed, the episode's later ones get this many times fewer states."""
_ROUNDS = 5
"""A mission is presumably possible, so everything is tried this often before giving it up."""


class LocalNavigator:
    """Plans in any layout of any size. It goes on learning from the episodes that it plays.

    Args:
        env_steps: The steps spent learning, to which it adds those that it explores in play.
        ceiling: It explores in play only while `env_steps` is below this.
    """

    world = None

    def __init__(
        self,
        model: LocalInverseModel,
        actions: range,
        cap: Cap,
        seed: int,
        env_steps: int,
        ceiling: int,
    ) -> None:
        self.model, self.actions, self.cap = model, actions, cap
        self._seed, self._env_steps, self._ceiling = seed, env_steps, ceiling
        self._rng = np.random.default_rng(seed)
        self._outcomes = LocalOutcomes(model)
        self._in_play = Counter(plans=0, plans_proven_shortest=0, steps_exploring_in_play=0)
        self.reset()

    def reset(self) -> None:
        self.model.begin_episode()
        self._witness = Witness(self._outcomes)
        self._aim_at(None)

    def _aim_at(self, aim: object) -> None:
        self._aim, self._rounds = aim, 1
        self._failure: InvmdpError | None = None
        self._itinerary = Itinerary(self.model.radius)
        self._explorer = Explorer(self._outcomes, self._rng, in_play=True)

    def dynamics(self, observation: Observation) -> LocalDynamics:
        """The inferred dynamics of this observation's layout, starting from it."""
        return LocalDynamics(self._outcomes, checked_grid(observation))

    def rules(self) -> str:
        """What the model has learned about each action, in words."""
        return rules_in_words(self.model)

    def plan(
        self, observation: Observation, goal: Goal, probability: float | None, costs: Costs
    ) -> Plan:
        target, prices = grid_goal(goal, observation), self._prices(costs)
        plan = plan_layout(self._outcomes, observation, target, self.cap, prices).plan
        if probability is not None and not plan.probability >= probability:
            raise InvmdpError(
                f"the local model's plan arrives with probability {plan.probability:.3g}, not "
                f"{probability}; use `act`, which plans again after a surprise, or pin a layout"
            )
        closing = self.model.endings.closing_action(observation["mission"])
        if goal is None and closing is not None and plan.states is not None:
            states = np.vstack([plan.states, plan.states[-1]])
            plan = replace(plan, actions=(*plan.actions, closing), states=states)
        return replace(plan, actions=tuple(self.actions[action] for action in plan.actions))

    def act(self, observation: Observation, goal: Goal, step: int, costs: Costs) -> int:
        target, prices = grid_goal(goal, observation), self._prices(costs)
        if step > 0:
            self._witness.saw(observation)
        if step == 0 or (target, prices) != self._aim:
            self._aim_at((target, prices))
        action = self._itinerary.next(observation)
        if action is None and target(observation):
            action = self._at_goal(observation, own_task=goal is None)
        drifting = bool(self.model.drift.kinds)
        if action is None and (self._failure is None or self._witness.surprised or drifting):
            action = self._replan(observation, target, prices)
        if action is None and drifting and self._env_steps >= self._ceiling:
            action = self._stay(observation)
        if action is None:
            action = self._explore(observation, insist=goal is None)
        self._witness.chose(
            observation, action, self._itinerary.foreseen, self._failure is not None
        )
        return self.actions[action]

    def _at_goal(self, observation: Observation, own_task: bool) -> int:
        """Claim a mission that does not end by itself, or else stay."""
        if not own_task:
            return self._stay(observation)
        if (closing := self.model.endings.closing_action(observation["mission"])) is not None:
            return closing
        if self._env_steps >= self._ceiling:
            raise NotExploredError(
                "the mission is met, but no action is known to end it; learn for more `steps`"
            )
        return self._counted(self._explorer.wander(observation, False))

    def _stay(self, observation: Observation) -> int:
        dynamics = self.dynamics(observation)
        staying = np.zeros(self.model.n_actions)
        for outcome in dynamics.outcomes(dynamics.start):
            if dynamics.after(dynamics.start, outcome) == dynamics.start:
                staying[outcome.action] += outcome.probability
        return int(staying.argmax())

    def _replan(
        self, observation: Observation, target: Predicate, prices: list[float] | None
    ) -> int | None:
        cap = self.cap
        if self._failure is not None:
            cap = replace(cap, states=max(cap.states // _SECOND_LOOK, 1))
        try:
            found = plan_layout(self._outcomes, observation, target, cap, prices)
        except (NotExploredError, UnreachableError) as failure:
            self._failure = self._failure or failure
            return None
        self._failure = None
        self._in_play.update(plans=1, plans_proven_shortest=int(found.plan.shortest))
        self._itinerary.set(found.expected, found.plan.actions, found.plan.probability == 1)
        return self._itinerary.next(observation)

    def _explore(self, observation: Observation, insist: bool) -> int:
        """Look for what the model lacks, if any steps are left for learning."""
        allowed = self._env_steps < self._ceiling
        action = self._explorer.act(observation, insist) if allowed else None
        while action is None and insist and allowed and self._rounds < _ROUNDS:
            self._rounds += 1
            action = self._explorer.start_over(observation)
        if action is None and not allowed and self.model.inheritance.overturned:
            raise NotExploredError(
                "this env contradicts the saved model's rules; learn it for more `steps`"
            )
        if action is None:
            raise self._failure or NotExploredError("no way is known; learn for more `steps`")
        return self._counted(action)

    def _counted(self, action: int) -> int:
        """An action taken in order to learn is a learning step, in play as anywhere."""
        self._env_steps += 1
        self._in_play.update(steps_exploring_in_play=1)
        return action

    def _prices(self, costs: Costs) -> list[float] | None:
        if costs is None:
            return None
        prices = step_costs(costs, 1, self.model.n_actions)[0]
        return list(map(float, prices / prices.min()))

    def arrived(self, step: Step[Observation], goal: Goal) -> bool:
        """For the task's own goal, the env is the judge."""
        observation, ending = step.observation, step.reward if step.terminated else None
        self._witness.saw(observation, ending)
        if goal is None:
            return ending is not None and ending > 0
        return grid_goal(goal, observation)(observation)

    def describe_goal(self, goal: Goal) -> str:
        if goal is None:
            return "each episode's mission"
        return goal if isinstance(goal, str) else "the goal given"

    def summary(self) -> Tree:
        model = self.model
        matter = sorted(set().union(*(rule.slots() for rule in model.rules)))
        events = self._in_play + Counter(saved_rules_overturned=model.inheritance.overturned)
        return {
            "model": "local",
            "env_steps": self._env_steps,
            "effects": len(model.effects),
            "what_matters": ", ".join(slot_name(slot, model.radius) for slot in matter),
        } | (dict(self._in_play) | dict(events) if events else {})

    def to_tree(self) -> Tree:
        return {
            "model": self.model.to_tree(),
            "first_action": self.actions.start,
            "cap": asdict(self.cap),
            "seed": self._seed,
            "env_steps": self._env_steps,
            "ceiling": self._ceiling,
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        model, first = LocalInverseModel.from_tree(tree["model"]), tree["first_action"]
        actions = range(first, first + model.n_actions)
        return cls(
            model, actions, Cap(**tree["cap"]), tree["seed"], tree["env_steps"], tree["ceiling"]
        )
