"""The contract between `PlannerAgent` and the kinds of model that it can plan in."""

from typing import Any, Protocol, TypeAlias

from ...contracts.arrays import Action, Bools, Floats, Observation, Tree
from ...contracts.registry import Registry
from ...contracts.step import Step
from ...envs.codec import Codec
from ...envs.spaces import Space
from ...models.inference.labels import Gaps, Labels
from ...planners.goals.parsing import GoalLike
from ...planners.horizons import HorizonQuery
from ...planners.plan import Plan
from ...planners.tabular.world import World
from ..gathering import Request

Costs: TypeAlias = Floats | list[float] | None
"""A positive cost for each action, or for each state and action."""


class Navigator(Protocol):
    @property
    def world(self) -> World | None:
        """The table of states, for the kinds that keep one."""

    @property
    def spaces(self) -> tuple[Space, Space]:
        """Of the observations and the actions that it learned from."""

    def at_horizon(
        self, observation: Observation, goal: GoalLike, horizon: int | None, max_states: int | None
    ) -> HorizonQuery:
        """The ways of so many steps to the goal; with `None`, of the fewest.

        Args:
            max_states: The most states to generate, in place of the model's own cap.
        """

    def label(self, observations: Any, gaps: Gaps | int, codec: Codec | None = None) -> Labels:
        """Action indices for the gaps between frames.

        Args:
            gaps: As `Gaps.of` takes them.
            codec: If it is given, the skipped frames are found too, as its rows.
        """

    def paid_as_success(self, observations: Any, rewards: Floats) -> Bools:
        """Whether each reward is a success's, for a termination in that observation's episode."""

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
