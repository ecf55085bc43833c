"""The two forms of a fitted encoder: a table of observations, or nearest centres."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from ....contracts.arrays import Array, Floats, Ints, Tree
from ....envs.spaces import Space
from ..identity import Identity
from ..kmeans import nearest
from ..protocol import UNSEEN
from .features import Features, PlainFeatures

_CHUNK = 2048
"""Frames encoded at once, which bounds the memory."""


@dataclass(frozen=True)
class TableEncoder:
    """A lookup table, for observations that repeat. One that it does not list is `UNSEEN`."""

    observations: Identity
    states: Ints
    kind = "table"

    def __call__(self, rows: Array) -> Ints:
        found = self.observations.encode(rows)
        return np.where(found == UNSEEN, UNSEEN, self.states[found])

    def to_tree(self) -> Tree:
        tree = {"observations": self.observations.to_tree(), "states": self.states}
        if isinstance(self.observations.codec.space, spaces.Discrete):
            # A restored `Identity` numbers categories by value, not in the order of `states`.
            tree["categories"] = self.observations.examples()
        return tree

    @classmethod
    def from_tree(cls, tree: Tree) -> "TableEncoder":
        observations = Identity.from_tree(tree["observations"])
        if "categories" in tree:
            observations = Identity(observations.codec.space, observations.action_space)
            observations.add(tree["categories"])
        return cls(observations, tree["states"])


@dataclass(frozen=True)
class NearestCentreEncoder:
    """The state of the centre nearest to `(features[columns] − origin) @ weights`."""

    features: Features
    columns: Ints
    origin: Floats
    weights: Floats
    centres: Floats
    states: Ints

    @property
    def kind(self) -> str:
        return self.features.kind

    def __call__(self, rows: Array) -> Ints:
        states = np.empty(len(rows), np.int64)
        for start in range(0, len(rows), _CHUNK):
            values = np.take(self.features(rows[start : start + _CHUNK]), self.columns, axis=1)
            points = (values.astype(np.float32) - self.origin) @ self.weights
            states[start : start + _CHUNK] = self.states[nearest(points, self.centres)]
        return states

    def to_tree(self) -> Tree:
        return vars(self) | {"features": self.features.to_tree()}


def encoder_from_tree(tree: Tree, space: Space) -> TableEncoder | NearestCentreEncoder:
    """The encoder whose `to_tree` gave this."""
    if "observations" in tree:
        return TableEncoder.from_tree(tree)
    features: Features
    if tree["features"]["kind"] == "neural":
        from .network import NeuralFeatures

        features = NeuralFeatures.from_tree(tree["features"], space)
    else:
        features = PlainFeatures(**tree["features"])
    parts: Tree = tree | {"features": features}
    return NearestCentreEncoder(**parts)
