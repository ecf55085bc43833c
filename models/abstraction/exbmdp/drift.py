"""Removing slow distractors from an embedding.

A distractor that barely changes, such as a background drawn once an episode, takes few values in
the data, and states correlate with it by chance. What gives it away is that its *changes* are not
predicted by states and actions, as those of a controlled quantity are.
"""

import numpy as np
from scipy import linalg

from ....contracts.arrays import Floats, Ints
from .steps import Steps, class_means, renumbered

_SLOW = 0.1
"""The mean squared change in a step, as a share of the variance."""
_CHANCE_MARGIN = 2.0


def drift_remover(points: Floats, labels: Ints, steps: Steps) -> Floats:
    """`[d, d]`: the projection that regresses the points' slow, unpredicted directions out."""
    moves = points[steps.targets] - points[steps.sources]
    spread = _second_moment(points, 1e-12)
    speeds, axes = linalg.eigh(_second_moment(moves), spread)
    slow = axes[:, speeds < _SLOW]
    if slow.shape[1]:
        slow = slow @ _unpredicted(moves @ slow, labels, steps)
    return (
        np.eye(len(spread)) - slow @ np.linalg.pinv(slow.T @ spread @ slow) @ slow.T @ spread
    ).astype(np.float32)


def _unpredicted(moves: Floats, labels: Ints, steps: Steps) -> Floats:
    """The directions of `moves` whose variance (s, a, s') explains no better than by chance."""
    contexts = renumbered(labels[steps.sources], steps.actions, labels[steps.targets])
    predicted = class_means(contexts, moves)[contexts]
    explained, axes = linalg.eigh(_second_moment(predicted), _second_moment(moves, 1e-6))
    chance = (np.sqrt(contexts.max() + 1) + np.sqrt(moves.shape[1])) ** 2 / len(steps)
    return np.asarray(axes[:, explained < min(_CHANCE_MARGIN * chance, 0.5)])


def _second_moment(rows: Floats, floor: float = 0.0) -> Floats:
    """With a slight ridge, so that it is positive definite."""
    moment = (rows.T @ rows).astype(float) / len(rows)
    return np.asarray(moment + (floor + 1e-5 * moment.diagonal().max()) * np.eye(len(moment)))
