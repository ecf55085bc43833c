"""A learned (f, g) cut into finitely many states and actions, so that a planner can use it."""

from itertools import product
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from ....contracts.arrays import Action, Array, Floats, Ints, Observation, Tree
from ..kmeans import farthest_first, kmeans
from ..labels import class_means
from ..protocol import Abstraction
from .networks import Networks

_MOST_GRID_AXES = 3
"""A full grid of actions has 3ⁿ codes: 27 at this many axes."""
_FLOOR = 1e-3
"""A direction whose moves vary less than this share of the largest is noise."""
_EXAMPLES = 4
"""Observations kept of each state: enough for both sides of two mirrors."""
_KMEANS_ROUNDS = 4
"""Enough to draw the centres in from the edges. More would crowd them where the visits are."""


class Quantised(Abstraction):
    """A state is the centre nearest to f(s), and an action the code nearest to g_s(a).

    Args:
        metric: `[size, size]`: f's vectors are multiplied by it before distances are taken.
        centres: `[n_states, size]`, in those coordinates.
        examples: `[n_states, m, *shape]`: `Codec` rows of each state, the most typical first.
    """

    def __init__(
        self, networks: Networks, metric: Floats, centres: Floats, examples: Array
    ) -> None:
        super().__init__(networks.codec.space, networks.actions.space)
        self.networks = networks
        self._metric, self._centres, self._examples = metric, centres, examples
        self._tree = KDTree(centres)
        self._codes = action_codes(networks.actions.size)

    @property
    def n_states(self) -> int:
        return len(self._centres)

    @property
    def n_actions(self) -> int:
        return len(self._codes)

    def encode(self, rows: Array) -> Ints:
        states = self.networks.homomorphism(rows)[0].numpy()
        return np.asarray(self._tree.query(states @ self._metric)[1])

    def examples(self) -> Array:
        return self._examples[:, 0]

    def encode_action(self, rows: Array, actions: Array) -> Ints:
        networks = self.networks
        unit = networks.tensor(networks.actions.to_unit(actions))
        abstract = networks.homomorphism(rows)[1].apply(unit).numpy()
        return _nearest(abstract, self._codes)

    def lift_action(self, observation: Observation, action: int) -> Action:
        action_map = self.networks.homomorphism(self.codec.rows([observation]))[1]
        lifted = action_map.lift(self.networks.tensor(self._codes[[action]]))
        return self.networks.actions.to_env(lifted.numpy())[0, ...]

    def lift_plan(self, observation: Observation, states: Ints, actions: Ints) -> list[Action]:
        """Lift each action at the example of its state that lies nearest to the one before.

        One state may hold both sides of a mirror, and the plan must keep to the start's side.
        """
        row, lifted = self.codec.rows([observation]), []
        for step, action in enumerate(actions):
            if step:
                candidates = self._examples[states[step]]
                gaps = (self.networks.featurise(candidates) - self.networks.featurise(row)).norm(
                    dim=1
                )
                row = candidates[[int(gaps.argmin())]]
            lifted.append(self.lift_action(self.codec.observation(row[0]), action))
        return lifted

    def to_tree(self) -> Tree:
        arrays = {"metric": self._metric, "centres": self._centres, "examples": self._examples}
        return {"networks": self.networks.to_tree(), **arrays}

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        return cls(
            Networks.from_tree(tree["networks"]), tree["metric"], tree["centres"], tree["examples"]
        )


def action_codes(size: int) -> Floats:
    """{−1, 0, 1} on every axis; with many axes, on one at a time. Mirroring keeps either set."""
    if size <= _MOST_GRID_AXES:
        return np.array(list(product((-1.0, 0.0, 1.0), repeat=size)))
    return np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])


def quantise(networks: Networks, rows: Array, next_rows: Array, cells: int) -> Quantised:
    """At most `cells` states that cover the given transitions.

    Distances are counted in steps: f is whitened by the covariance of its one-step moves. Its
    own metric would spend nearly all the cells along the direction in which the reward changes.
    """
    states, next_states = (networks.homomorphism(r)[0].double().numpy() for r in (rows, next_rows))
    moves = next_states - states
    variances, axes = np.linalg.eigh(moves.T @ moves / len(moves))
    metric = axes / np.sqrt(variances + _FLOOR * variances[-1] + 1e-30)
    points = states @ metric
    clusters = _nearest(points, points[farthest_first(points, cells)])
    centres = class_means(kmeans(points, clusters, _KMEANS_ROUNDS, _nearest), points)
    features, cell = networks.featurise(rows).numpy(), _nearest(points, centres)
    typical = _nearest(centres, points)
    members = [np.r_[row, np.flatnonzero(cell == state)] for state, row in enumerate(typical)]
    shown = [np.resize(m[farthest_first(features[m], _EXAMPLES)], _EXAMPLES) for m in members]
    return Quantised(networks, metric, centres, rows[np.array(shown)])


def _nearest(points: Floats, centres: Floats) -> Ints:
    return np.asarray(KDTree(centres).query(points)[1])
