"""DHPG's networks: all that a saved controller holds."""

from dataclasses import fields

import numpy as np
import torch
from torch import Tensor, nn

from ....contracts.arrays import Array, Floats, Tree
from ....envs.codec import Codec
from ....envs.spaces import Space, space_from_tree, space_to_tree
from ....envs.transitions import Transitions
from ...control.actions import ActionScale
from ...control.actors import DeterministicActor
from ...control.critics import Critics
from ...control.features import ObservationFeatures
from ...control.reward_scale import compress
from ...networks.learner import seeded
from ...networks.tensors import load_weights, weights_to_tree
from .action_map import ActionMap
from .image import AbstractImage, TransitionBatch
from .settings import DHPGSettings

_CHUNK = 1024
"""Rows encoded at once, which bounds the memory."""
_SMALL_TASK, _SMALL_WIDTH, _LARGE_WIDTH = 8, 64, 256
"""With at most this many features and actions in all, narrow networks do, and are faster."""
_LEAST_SIZE, _MOST_SIZE = 8, 32
"""f has twice as many entries as the features, within these, to leave room to embed the metric."""
_LEAST_VALUE_BOUND = 100.0
"""Under a short horizon, this leaves room for the penalty of curiosity."""


class Networks(nn.Module):
    """The actor, twin critics and, unless `settings.gradient` is "none", the abstract image."""

    reward_scale: Tensor
    """The largest |reward| but for outlying penalties. Critics and models work in this unit."""

    def __init__(self, observations: Space, actions: Space, settings: DHPGSettings) -> None:
        super().__init__()
        self.settings = settings
        self.codec, self.actions = Codec(observations), ActionScale(actions)
        self.features = ObservationFeatures(observations)
        sizes = (self.features.size, self.actions.size)
        width = settings.width or (_SMALL_WIDTH if sum(sizes) <= _SMALL_TASK else _LARGE_WIDTH)
        self.actor = DeterministicActor(*sizes, width)
        self.critics = Critics(*sizes, width)
        size = settings.abstract_size or min(max(2 * self.features.size, _LEAST_SIZE), _MOST_SIZE)
        self.image = None if settings.gradient == "none" else AbstractImage(*sizes, size, width)
        self.register_buffer("reward_scale", torch.zeros((), dtype=torch.float64))

    @property
    def reward_unit(self) -> float:
        return float(self.reward_scale) or 1.0

    @property
    def value_bound(self) -> float:
        """Ordinary rewards keep |Q| below this. Beyond it, a critic's output is compressed."""
        return max(_LEAST_VALUE_BOUND, 1 / (1 - self.settings.discount))

    def tensor(self, values: Array) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.reward_scale.device)

    @torch.no_grad()
    def policy(self, rows: Array) -> Floats:
        """π(s) in [−1, 1]."""
        actions: Floats = self.actor(self.features(self.tensor(rows))).cpu().numpy()
        return actions

    @torch.no_grad()
    def featurise(self, rows: Array) -> Tensor:
        """Features of any number of rows, in bounded memory."""
        if len(rows) == 0:
            return self.tensor(np.zeros((0, self.features.size)))
        chunks = (rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK))
        return torch.cat([self.features(self.tensor(chunk)) for chunk in chunks])

    @torch.no_grad()
    def homomorphism(self, rows: Array) -> tuple[Tensor, ActionMap]:
        """(f(s), g_s). With no abstraction they are the features and the identity."""
        features = self.featurise(rows)
        if self.image is None:
            zeros = features.new_zeros(len(rows), self.actions.size)
            return features, ActionMap(zeros, zeros)
        mapped: tuple[Tensor, ActionMap] = self.image.slow.net(features)
        return mapped

    def batch_of(self, transitions: Transitions) -> TransitionBatch:
        """Transitions in the networks' units."""
        signals = np.stack([transitions.rewards / self.reward_unit, transitions.terminated], 1)
        return TransitionBatch(
            self.featurise(transitions.observations),
            self.tensor(self.actions.to_unit(transitions.actions)),
            self.featurise(transitions.next_observations),
            compress(self.tensor(signals)),
        )

    def to_tree(self) -> Tree:
        return {
            "observations": space_to_tree(self.codec.space),
            "actions": space_to_tree(self.actions.space),
            "settings": {f.name: getattr(self.settings, f.name) for f in fields(DHPGSettings)},
            "weights": weights_to_tree(self),
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> "Networks":
        spaces = (space_from_tree(tree["observations"]), space_from_tree(tree["actions"]))
        with seeded(0):
            networks = cls(*spaces, DHPGSettings(**tree["settings"]))
        load_weights(networks, tree["weights"])
        return networks
