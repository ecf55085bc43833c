"""What the learner needs of a skill-conditioned policy."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ...contracts.arrays import Array
from ...models.networks.encoders import ObservationEncoder
from .spec import SkillSpec

TARGET_RATE = 0.2
"""Polyak's rate. It can be high, as a finite horizon keeps bootstrapping from diverging."""


class PolicyInput(NamedTuple):
    """A batch of what a policy acts on. Observations are `Codec` rows."""

    starts: Tensor
    observations: Tensor
    skills: Tensor
    steps: Tensor


class SkillBatch(NamedTuple):
    before: PolicyInput
    actions: Tensor
    next_observations: Tensor
    terminated: Tensor
    rewards: Tensor
    """`[n, skills]`: what the next observation is worth to each skill, before the step's weight."""


class StateEncoder(nn.Module):
    """Encodes the observation, with the start if the objective depends on it."""

    def __init__(self, spec: SkillSpec) -> None:
        super().__init__()
        self._paired = spec.objective.given_start
        self.encoder = ObservationEncoder(spec.observation_space, spec.width, self._paired)

    def forward(self, starts: Tensor, observations: Tensor) -> Tensor:
        features: Tensor = self.encoder(*(starts, observations)[not self._paired :])
        return features


class Policy(nn.Module, ABC):
    weights: Tensor
    """`[H]`: each step's weight."""
    weights_left: Tensor
    """`[H]`: Σ_{u ≥ t} w_u, the weight of a terminal step, whose state stands for all later ones.
    """

    def __init__(self, spec: SkillSpec) -> None:
        super().__init__()
        self.spec = spec
        weights = torch.tensor(spec.objective.step_weights).float()
        self.register_buffer("weights", weights, persistent=False)
        self.register_buffer("weights_left", weights.flip(0).cumsum(0).flip(0), persistent=False)

    @abstractmethod
    def best(self, now: PolicyInput) -> Array:
        """The likeliest actions: indices 0…k−1, or continuous actions as the env takes them."""

    @abstractmethod
    def explore(self, now: PolicyInput, random_share: float) -> Array:
        """Drawn actions, in the same form."""

    @abstractmethod
    def loss(self, batch: SkillBatch) -> Tensor:
        """What one gradient step descends. It also moves the target networks."""
