"""The two forms of a fitted encoder: a table of observations, or nearest centres."""

from dataclasses import dataclass, replace

import numpy as np
from gymnasium import spaces
from scipy.spatial import KDTree

from ....contracts.arrays import Array, Floats, Ints, Tree
from ....envs.spaces import Space
from ..identity import Identity
from ..kmeans import nearest_with_distances
from ..protocol import UNSEEN
from .features import Features, PlainFeatures

_CHUNK = 2048
"""Frames encoded at once, which bounds the memory."""
_MARGIN = 2.0
"""Times the distance of the furthest training frame. New frames lie further than fitted ones."""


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
    reach: float | None = None
    """A frame further than this from every centre is `UNSEEN`. With `None`, no frame is."""

    @property
    def kind(self) -> str:
        return self.features.kind

    def __call__(self, rows: Array) -> Ints:
        centres, distances = self._nearest(rows)
        near = self.reach is None or distances <= self.reach
        return np.where(near, self.states[centres], UNSEEN)

    def bounded_by(self, frames: Array) -> "NearestCentreEncoder":
        """The same encoder, which knows only frames that land about where these do.

        The distance is taken after the map, which leaves out the distractors, so new ones pass.
        """
        reach = _MARGIN * float(self._nearest(frames)[1].max())
        if len(self.centres) > 1:
            # Frames with little noise lie on their centres. A point this near has no rival centre.
            spacing = np.min(KDTree(self.centres).query(self.centres, [2])[0])
            reach = max(reach, float(spacing) / 2)
        return replace(self, reach=reach)

    def _nearest(self, rows: Array) -> tuple[Ints, Floats]:
        centres, squares = np.empty(len(rows), np.int64), np.empty(len(rows))
        for start in range(0, len(rows), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            values = np.take(self.features(rows[chunk]), self.columns, axis=1)
            points = (values.astype(np.float32) - self.origin) @ self.weights
            centres[chunk], squares[chunk] = nearest_with_distances(points, self.centres)
        return centres, np.sqrt(squares)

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
