"""Finding misread frames, by taking the labels for noisy readings of a hidden Markov model.

A misread frame makes both the step into it and the step out of it look odd. A random move makes
only one look odd, so the two can be told apart in stochastic worlds too.
"""

import numpy as np
from scipy import sparse

from ....contracts.arrays import Floats, Ints
from ....contracts.compiled import compiled
from ..labels import count_pairs
from .frames import FrameTransitions
from .scores import LIKELY, forward_entropy, refines_control

_ROUNDS = 8
"""Of expectation maximisation."""
_FIRST_DOUBT = 0.1
"""The probability of a misreading from which the rounds start."""
_SUSPECTS, _SMALL = 6, 0.7
"""So many states are tried without, if they have under this share of the median one's frames."""
_SPURIOUS_COST = 0.5
"""The nats of uncertainty that each visit to a spurious state adds, at least."""
_FLOOR = 1e-6
"""The least probability of any move or reading, so that no run of frames is impossible."""


def smoothed(labels: Ints, steps: FrameTransitions) -> Ints:
    """Each frame's likeliest state, given all the labels and actions of its episode."""
    if not labels.any() or steps.is_deterministic(labels):
        return labels
    return _fitted(labels, labels, steps)


def without_spurious_states(labels: Ints, steps: FrameTransitions) -> Ints:
    """`smoothed`, less the small states that only gather the misread frames of others.

    A state goes if the moves are more certain without it, and the actions as well explained.
    """
    states = smoothed(labels, steps)
    sizes = np.bincount(states)
    for state in np.argsort(sizes, kind="stable")[:_SUSPECTS]:
        own = states == state
        if steps.is_deterministic(states) or sizes[state] > _SMALL * np.median(sizes):
            break
        if not own.any() or own[steps.targets[steps.terminations > 0]].any():
            continue
        others = _fitted(labels, states, steps, banned=int(state))
        saved = len(steps) * (forward_entropy(states, steps) - forward_entropy(others, steps))
        if saved > _SPURIOUS_COST * own.sum() and not refines_control(
            others, states, steps, z=LIKELY
        ):
            states = others
    return states


def _fitted(labels: Ints, start: Ints, steps: FrameTransitions, banned: int = -1) -> Ints:
    """The likeliest states, by expectation maximisation from the moves among the states `start`."""
    n, actions = int(labels.max()) + 1, steps.frame_actions()
    pairs, ends = start[steps.sources] * steps.n_actions + steps.actions, start[steps.targets]
    kept = (ends != banned) & (start[steps.sources] != banned)
    moves = count_pairs(pairs[kept], ends[kept], (n * steps.n_actions, n)).astype(float)
    readings = (1 - _FIRST_DOUBT) * np.eye(n) + _FIRST_DOUBT / n
    allowed = np.isin(np.arange(n), start) & (np.arange(n) != banned)
    by_label = sparse.csr_array((np.ones(len(labels), "f4"), (labels, np.arange(len(labels)))))
    for _ in range(_ROUNDS):
        moves.data /= np.repeat(moves.sum(axis=1), np.diff(moves.indptr))
        rows = moves.indptr.astype(np.int64), moves.indices.astype(np.int64), moves.data
        posterior, moves.data = _forward_backward(labels, actions, readings * allowed, *rows)
        moves.data[moves.data < _FLOOR] = 0
        moves.eliminate_zeros()
        readings = (by_label @ posterior + _FLOOR).astype(float)
        readings = readings / readings.sum(axis=0) + _FLOOR
    # No later step can show whether an odd termination was real, so it is taken as read.
    ended = np.isin(np.arange(len(labels)), steps.targets[steps.terminations > 0])
    return np.where(ended, labels, posterior.argmax(axis=1))


@compiled
def _forward_backward(
    labels: Ints, actions: Ints, readings: Floats, starts: Ints, targets: Ints, moves: Floats
) -> tuple[Floats, Floats]:
    """p(s_t | everything) as `[frames, n]`, and the expected count of each move.

    Args:
        actions: Negative where no step follows a frame.
        readings: `[label, state]`.
        starts, targets, moves: The CSR arrays of p(s' | s, a), with the rows s·k + a.
    """
    n = len(readings)
    k, counts = (len(starts) - 1) // n, np.zeros(len(moves))
    belief, ahead = np.empty((len(labels), n), np.float32), np.ones(n)
    for t in range(len(labels)):
        ahead *= readings[labels[t]]
        belief[t] = ahead / ahead.sum()
        ahead[:] = _FLOOR
        for state in range(n if actions[t] >= 0 else 0):
            row = state * k + actions[t]
            for i in range(starts[row], starts[row + 1]):
                ahead[targets[i]] += belief[t, state] * moves[i]
    later, behind = np.ones(n), np.ones(n)
    for t in range(len(labels) - 1, -1, -1):
        behind[:] = _FLOOR
        for state in range(n if actions[t] >= 0 else 0):
            row = state * k + actions[t]
            for i in range(starts[row], starts[row + 1]):
                behind[state] += moves[i] * later[targets[i]]
        total = (belief[t] * behind).sum()
        for state in range(n if actions[t] >= 0 else 0):
            row = state * k + actions[t]
            for i in range(starts[row], starts[row + 1]):
                counts[i] += belief[t, state] * moves[i] * later[targets[i]] / total
        belief[t] *= behind / total
        later = behind * readings[labels[t]]
        later /= later.sum()
    return belief, counts
