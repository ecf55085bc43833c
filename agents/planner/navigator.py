"""The contract between `PlannerAgent` and the kinds of model that it can plan in."""

from typing import Protocol, TypeAlias

from ...contracts.arrays import Action, Floats, Observation, Tree
from ...contracts.registry import Registry
from ...contracts.step import Step
from ...planners.goals.parsing import GoalLike
from ...planners.plan import Plan
from ...planners.tabular.world import World
from ..gathering import Request

Costs: TypeAlias = Floats | list[float] | None
"""A positive cost for each action, or for each state and action."""


class Navigator(Protocol):
    @property
    def world(self) -> World | None:
        """The table of states, for the kinds that keep one."""

    def plan(
        self, observation: Observation, goal: GoalLike, probability: float | None, costs: Costs
    ) -> Plan: ...

    def act(self, observation: Observation, goal: GoalLike, step: int, costs: Costs) -> Action:
        """The next action, after `step` steps of this episode."""

    def reset(self) -> None:
        """A new episode begins."""

    def arrived(self, step: Step[Observation], goal: GoalLike) -> bool:
        """Whether this step meets the goal. At the start it is the observation alone."""

    def describe_goal(self, goal: GoalLike) -> str:
        """What the goal is taken to be, in words."""

    def summary(self) -> Tree:
        """JSON values for a run's summary, `env_steps` among them."""

    def to_tree(self) -> Tree: ...


class NavigatorKind(Protocol):
    """A module that trains and restores one kind of navigator."""

    def train(self, request: Request) -> Navigator: ...

    def restore(self, tree: Tree) -> Navigator: ...


MODEL_NAVIGATORS: Registry[NavigatorKind] = Registry("model", __package__, {"local": ".local"})
"""The models that keep no table, and so bring a navigator of their own."""
ABSTRACTION_NAVIGATORS: Registry[NavigatorKind] = Registry(
    "abstraction", __package__, {"homomorphism": ".homomorphism", "dhpg": ".dhpg"}
)
"""The abstractions that need more than the table's navigator."""
TABLE = "table"
_OTHERS: Registry[NavigatorKind] = Registry("kind of planner", __package__, {TABLE: ".table"})


def navigator_kind(name: str) -> NavigatorKind:
    registries = (ABSTRACTION_NAVIGATORS, MODEL_NAVIGATORS)
    return next((each for each in registries if name in each), _OTHERS)[name]
