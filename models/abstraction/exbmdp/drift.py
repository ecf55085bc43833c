"""Removing slow distractors from an embedding.

A distractor that barely changes, such as a background drawn once an episode, takes few values in
the data, and states correlate with it by chance. What gives it away is that its *changes* are not
predicted by states and actions, as those of a controlled quantity are.
"""

import numpy as np
from scipy import linalg

from ....contracts.arrays import Floats, Ints
from ..labels import class_means, renumbered
from .frames import FrameTransitions

_SLOW = 0.1
"""A direction is slow if its mean squared change in a step is below this share of its variance."""
_NOISE_MARGIN = 2.0
"""A change counts as predicted if (s, a, s') explains this many times what it would of noise."""
_SURELY_PREDICTED = 0.5
"""So does one of which this share is explained: with little data the margin could exceed 1."""
_RIDGE = 1e-5
"""A share of the largest variance, above single-precision rounding."""


def drift_remover(points: Floats, labels: Ints, steps: FrameTransitions) -> Floats:
    """`[d, d]`: the projection that regresses the points' slow, unpredicted directions out.

    Slow directions solve E[Δx Δxᵀ] v = λ E[x xᵀ] v with a small λ, as in slow feature analysis.
    """
    moves = points[steps.targets] - points[steps.sources]
    spread = _second_moment(points, 1e-12)
    speeds, axes = linalg.eigh(_second_moment(moves), spread)
    slow = axes[:, speeds < _SLOW]
    if slow.shape[1]:
        slow = slow @ _unpredicted(moves @ slow, labels, steps)
    return (
        np.eye(len(spread)) - slow @ np.linalg.pinv(slow.T @ spread @ slow) @ slow.T @ spread
    ).astype(np.float32)


def _unpredicted(moves: Floats, labels: Ints, steps: FrameTransitions) -> Floats:
    """The directions of `moves` whose variance (s, a, s') explains no better than that of noise.

    For noise, c contexts and d directions, the largest share explained is about (√c + √d)² / n.
    """
    contexts = renumbered(labels[steps.sources], steps.actions, labels[steps.targets])
    predicted = class_means(contexts, moves)[contexts]
    explained, axes = linalg.eigh(_second_moment(predicted), _second_moment(moves, 1e-6))
    noise = (np.sqrt(contexts.max() + 1) + np.sqrt(moves.shape[1])) ** 2 / len(steps)
    return np.asarray(axes[:, explained < min(_NOISE_MARGIN * noise, _SURELY_PREDICTED)])


def _second_moment(rows: Floats, floor: float = 0.0) -> Floats:
    """With a slight ridge, so that it is positive definite."""
    moment = (rows.T @ rows).astype(float) / len(rows)
    return np.asarray(moment + (floor + _RIDGE * moment.diagonal().max()) * np.eye(len(moment)))
