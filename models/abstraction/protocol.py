"""The contract of an abstraction. Fitting one is outside it."""

from abc import ABC, abstractmethod
from typing import ClassVar

from ...contracts.arrays import Action, Array, Ints, Observation, Tree
from ...envs.codec import Codec
from ...envs.spaces import Space, discrete_actions, space_to_tree

UNSEEN = -1
"""The id of an observation that belongs to no known state."""


class Abstraction(ABC):
    """Observations → state ids 0…n_states−1, and actions ↔ indices 0…n_actions−1."""

    learned: ClassVar[bool] = True
    """Whether its states were fitted to experience, so that they cannot be added to."""

    def __init__(self, observation_space: Space, action_space: Space) -> None:
        self.codec = Codec(observation_space)
        self.action_space = action_space

    @property
    @abstractmethod
    def n_states(self) -> int: ...

    @abstractmethod
    def encode(self, rows: Array) -> Ints:
        """A batch of `Codec` rows → state ids, or `UNSEEN`."""

    @abstractmethod
    def examples(self) -> Array:
        """`[n_states, *shape]`: a `Codec` row of each state, for goal predicates and pictures."""

    def encode_one(self, observation: Observation) -> int:
        return int(self.encode(self.codec.rows([observation]))[0])

    @property
    def n_actions(self) -> int:
        return len(discrete_actions(self.action_space))

    def encode_action(self, rows: Array, actions: Array) -> Ints:
        """Actions as `Transitions` holds them → abstract action indices."""
        return actions

    def lift_action(self, observation: Observation, action: int) -> Action:
        """An abstract action index → what `env.step` accepts at this observation."""
        return discrete_actions(self.action_space)[action]

    def to_tree(self) -> Tree:
        """Subclasses add their own entries."""
        return {
            "observation_space": space_to_tree(self.codec.space),
            "action_space": space_to_tree(self.action_space),
        }
