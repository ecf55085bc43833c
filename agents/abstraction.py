"""`learn_abstraction` and the agent that it returns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from ..contracts.arrays import Ints, Tree
from ..contracts.monitor import Monitor
from ..envs.source import DataLike, EnvLike, Source
from ..models.abstraction.protocol import Abstraction
from ..planners.frontier import Aim
from .base import Agent
from .gathering import Request
from .settings import WorldSettings
from .world import World, learn_world


class AbstractionAgent(Agent):
    """A learned map from observations to states, with the dynamics inferred over them."""

    kind = "abstraction"

    def __init__(self, world: World) -> None:
        self.world = world

    @property
    def abstraction(self) -> Abstraction:
        return self.world.abstraction

    @property
    def n_states(self) -> int:
        return self.abstraction.n_states

    def encode(self, observations: Any) -> Ints:
        """A batch of observations → state ids; −1 for one that belongs to no known state."""
        return self.abstraction.encode(self.abstraction.codec.rows(observations))

    def summary(self) -> Tree:
        return self.world.summary()

    def to_tree(self) -> Tree:
        return {"world": self.world.to_tree()}

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        return cls(World.from_tree(tree["world"]))


def learn_abstraction(
    env: EnvLike | None = None,
    *,
    method: str = "exbmdp",
    data: DataLike | Sequence[DataLike] | None = None,
    monitor: Monitor | None = None,
    **settings: Any,
) -> AbstractionAgent:
    """Learn which observations are the same state.

    Args:
        method: `exbmdp` keeps what the agent controls; `homomorphism` merges what behaves alike.
        **settings: Those of `WorldSettings`; the method's own go in `abstraction_settings`.
    """
    chosen = replace(WorldSettings.of(settings), abstraction=method)
    request = Request(Source.of(env, data), chosen, monitor or Monitor(), Aim(cover=True))
    return AbstractionAgent(learn_world(request))
