"""`learn_abstraction` and the agent that it returns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from ...contracts.arrays import Ints, Tree
from ...contracts.errors import InvmdpError
from ...contracts.monitor import Monitor
from ...envs.source import DataLike, EnvLike, Source
from ...models.abstraction.homomorphism import Homomorphism
from ...models.abstraction.homomorphism.encoder import ImageEncoder
from ...models.abstraction.protocol import Abstraction
from ...models.inference.dynamics import TabularDynamics
from ...planners.exploration.frontier import Aim
from ...planners.goals.parsing import GoalLike
from ...planners.tabular.images import describe
from ...planners.tabular.world import World
from ..base import Agent
from ..gathering import Request
from ..settings import WorldSettings
from ..world import restore_world
from .reduction import REDUCERS, abstraction_names, learn_reduced


class AbstractionAgent(Agent):
    """A learned map from observations to states, with the dynamics inferred over them.

    Args:
        homomorphism: Maps the world's states on to its image, whose states are then the agent's.
        preserves: The one goal or reward for which that image holds, in words.
    """

    kind = "abstraction"

    def __init__(
        self, world: World, homomorphism: Homomorphism | None = None, preserves: str = ""
    ) -> None:
        self._world = world
        self.homomorphism = homomorphism
        self.preserves = preserves

    @property
    def world(self) -> World:
        return self._world

    @property
    def abstraction(self) -> Abstraction:
        if self.homomorphism is None:
            return self.world.abstraction
        return ImageEncoder(
            self.world.abstraction, self.homomorphism, self.world.terminations.shows
        )

    @property
    def dynamics(self) -> TabularDynamics:
        """The dynamics over the states that `encode` gives."""
        return (
            self.world.dynamics if self.homomorphism is None else self.homomorphism.image.dynamics
        )

    @property
    def n_states(self) -> int:
        return self.abstraction.n_states

    def encode(self, observations: Any) -> Ints:
        """A batch of observations → state ids; −1 for one that belongs to no known state."""
        return self.abstraction.encode(self.world.abstraction.codec.rows(observations))

    def summary(self) -> Tree:
        if self.homomorphism is None:
            return self.world.summary()
        return self.world.summary() | {"preserves": self.preserves} | describe(self.homomorphism)

    def to_tree(self) -> Tree:
        return {
            "world": self.world.to_tree(),
            "homomorphism": self.homomorphism and self.homomorphism.to_tree(),
            "preserves": self.preserves,
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        homomorphism = tree["homomorphism"] and Homomorphism.from_tree(tree["homomorphism"])
        return cls(restore_world(tree["world"]), homomorphism, tree["preserves"])


def learn_abstraction(
    env: EnvLike | None = None,
    *,
    method: str | None = None,
    goal: GoalLike = None,
    data: DataLike | Sequence[DataLike] | None = None,
    monitor: Monitor | None = None,
    **settings: Any,
) -> AbstractionAgent:
    """Learn which observations are the same state.

    Args:
        method: `exbmdp`, the default, keeps what the agent controls; `homomorphism` merges what
            behaves alike.
        goal: What a homomorphism preserves, as `PlannerAgent` takes it. By default, the env's task.
        **settings: Those of `WorldSettings`; the method's own go in `abstraction_settings`.
    """
    chosen = WorldSettings.of(settings)
    chosen = replace(chosen, abstraction=method_of(method, chosen))
    request = Request(Source.of(env, data), chosen, monitor or Monitor(), Aim(cover=True))
    if goal is not None and chosen.abstraction not in REDUCERS:
        choices = " or ".join(f"`method={name}`" for name in REDUCERS)
        raise InvmdpError(f"{chosen.abstraction} takes no goal; use {choices}")
    found = learn_reduced(request, goal)
    return AbstractionAgent(found.world, found.homomorphism, found.preserves)


def method_of(method: str | None, settings: WorldSettings) -> str:
    """The setting `abstraction` is another name for the method."""
    name, choices = method or settings.abstraction or "exbmdp", abstraction_names()
    if name not in choices:
        raise InvmdpError(f"unknown method {name!r}; choose from {', '.join(choices)}")
    if settings.abstraction not in (None, name):
        raise InvmdpError(
            f"the method is {name} but the abstraction is {settings.abstraction}; give only one"
        )
    return name
