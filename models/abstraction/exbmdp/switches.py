"""Hidden switches: controlled bits that the known states omit, though those look sound.

If a press leaves the known state alone, (s, s') names the action whatever the switch does. The
switch then shows only at longer lags, or in when it changes.
"""

import numpy as np
from scipy import linalg

from ....contracts.arrays import Floats, Ints
from ..labels import class_means, renumbered
from .directions import dense_seed
from .frames import FrameTransitions
from .scores import JEFFREYS_PRIOR, is_gain, lagged_pairs, log_evidence, refines_control
from .whitening import Whitened

_SLOW_DIRECTIONS = 6
"""For each action. Slow distractors take up some of them."""
_HALVING_ROUNDS = 3
"""Of 2-means, since a switch need not be on half of the time."""
_RIDGE = 1e-2
"""A share of the unit variance of whitened points."""
_MOST_MULTIPLIED = 40
"""So many features have 820 products, which take a few seconds."""
_PRESSED_SHARE = 0.9
"""Of a switch's changes. The others are misread frames."""


def switch_in_frames(
    points: Floats, labels: Ints, steps: FrameTransitions, rng: np.random.Generator
) -> Ints | None:
    """`hidden_switch` in the frames' own whitened numbers, and in their products if they are few.

    Among slow distractors, a network can lose a switch that shows there.
    """
    switch = hidden_switch(points, labels, steps)
    if switch is None and 0 < points.shape[1] <= _MOST_MULTIPLIED:
        first, second = np.triu_indices(points.shape[1])
        products = Whitened(points[:, first] * points[:, second], rng)
        return hidden_switch(products.points, labels, steps)
    return switch


def hidden_switch(points: Floats, labels: Ints, steps: FrameTransitions) -> Ints | None:
    """Each frame's bit of a switch that the points show and the labels omit, if one is found."""
    if not points.shape[1]:
        return None
    bits = _possible_switches(points, labels, steps)
    evidence = np.zeros(len(bits))
    for first, last, actions in lagged_pairs(steps):
        cells = renumbered(labels[first], labels[last])
        for i, bit in enumerate(bits):
            evidence[i] += log_evidence(
                2 * cells + (bit[first] ^ bit[last]), actions, JEFFREYS_PRIOR
            )
    if refines_control(labels, best := bits[evidence.argmax()], steps):
        return np.asarray(best)
    return next((bit for bit in bits if _is_pressed(bit, labels, steps)), None)


def _is_pressed(bit: Ints, labels: Ints, steps: FrameTransitions) -> bool:
    """Whether the bit changes seldom, and then under one action that leaves the state alone.

    A distractor cannot, as it changes whatever the agent does. One that flips at every such step
    is left out: it may be a clock.
    """
    flips = bit[steps.sources] != bit[steps.targets]
    action = np.bincount(steps.actions[flips], minlength=1).argmax()
    pressing = (steps.actions == action) & (labels[steps.sources] == labels[steps.targets])
    hits, expected = (flips & pressing).sum(), flips.sum() * pressing.mean()
    confined = _PRESSED_SHARE * flips.sum() <= hits < _PRESSED_SHARE * pressing.sum()
    return bool(confined and is_gain(hits - expected, np.sqrt(expected + 1)))


def _possible_switches(points: Floats, labels: Ints, steps: FrameTransitions) -> Ints:
    """`[m, frames]`: bits of the frames that may be switches which the labels omit.

    Most actions leave a switch alone. So the bits halve the directions that change least under
    each action, and those of `dense_seed`.
    """
    rest = points - class_means(labels, points)[labels]
    ridge = _RIDGE * np.eye(rest.shape[1])
    spread, projections = rest.T @ rest / len(rest) + ridge, [dense_seed(rest, labels, steps)]
    for action in np.unique(steps.actions):
        sources = steps.sources[steps.actions == action]
        moves = rest[sources + 1] - rest[sources]
        # Directions that the labels explain have no spread: the ridge keeps them from looking slow.
        speed = moves.T @ moves / len(moves) + 2 * ridge
        slowest = (0, min(_SLOW_DIRECTIONS, len(speed)) - 1)
        projections.append(
            rest @ linalg.eigh(speed, spread, subset_by_index=slowest)[1].astype("f4")
        )
    values = np.hstack(projections)
    middle = np.zeros(values.shape[1])
    for _ in range(_HALVING_ROUNDS):
        above = values > middle
        means = [(values * side).sum(axis=0) / side.sum(axis=0).clip(1) for side in (above, ~above)]
        middle = (means[0] + means[1]) / 2
    return np.asarray((values > middle).T, np.int64)
