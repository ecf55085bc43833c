"""A finite homomorphism as an abstraction: from observations to the image, and back to actions."""

import numpy as np

from ....contracts.arrays import Action, Array, Ints, Observation
from ....contracts.errors import NotExploredError
from ..protocol import UNSEEN, Abstraction
from .maps import Homomorphism


class ImageEncoder(Abstraction):
    """Applies (f, g_s) after `base`, the abstraction over whose states the dynamics were inferred.

    Args:
        shows: `[d]`: the state of `base` that each of the original's states looks like.
    """

    def __init__(self, base: Abstraction, homomorphism: Homomorphism, shows: Ints) -> None:
        super().__init__(base.codec.space, base.action_space)
        self._base, self._homomorphism, self._shows = base, homomorphism, shows

    @property
    def n_states(self) -> int:
        return self._homomorphism.n_states

    @property
    def n_actions(self) -> int:
        return self._homomorphism.image.n_actions

    def encode(self, rows: Array) -> Ints:
        states = self._base.encode(rows)
        return np.where(states == UNSEEN, UNSEEN, self._homomorphism.state_map[states])

    def examples(self) -> Array:
        return self._base.examples()[self._shows[self._homomorphism.representatives]]

    def encode_action(self, rows: Array, actions: Array) -> Ints:
        """g_s(a), or `UNSEEN` where the state is."""
        states, indices = self._base.encode(rows), self._base.encode_action(rows, actions)
        abstract = self._homomorphism.action_map[states, indices]
        return np.where(self.encode(rows) == UNSEEN, UNSEEN, abstract)

    def lift_action(self, observation: Observation, action: int) -> Action:
        if self.encode_one(observation) == UNSEEN:
            raise NotExploredError("this observation is not yet explored; learn for more `steps`")
        (lifted,) = self._homomorphism.lift_plan(self._base.encode_one(observation), [action])
        return self._base.lift_action(observation, lifted)
