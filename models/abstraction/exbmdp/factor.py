"""The controlled factor of a known tabular world, exactly.

If P^a = Ṗ^a ⊗ P̈, then P̈ cancels from every inverse model: p(a₁…aᵢ | u, g) is a function of the
controlled parts of u and g. Two states that can be compared in that way and never differ, at any
horizon, therefore have the same controlled part.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ....contracts.arrays import Bools, Floats, Ints
from ....contracts.errors import InvmdpError
from ..labels import renumbered
from .coarsening import drop_clock

MAX_FACTOR_STATES = 500
"""Every two states are compared from every start, so the work grows at least with the cube."""
_TOLERANCE = 1e-9
"""Probabilities this close differ only by rounding."""
_WEIGHT_SPREAD = 0.5
"""Keeps each action's random weight positive, so that their products have logarithms."""
_UNDERFLOW = 1e-200
"""A path less likely than this counts as absent, as a ratio of such numbers is unreliable."""
_CHUNK = 4096
"""Pairs compared at once, which bounds the memory."""


@dataclass(frozen=True)
class ControlledFactor:
    labels: Ints
    """[u]: the controlled state of each of the world's states."""
    transition: Floats
    """[a, s, s']: the controlled factor's own dynamics."""


def controlled_factor(transition: Floats, seed: int = 0) -> ControlledFactor:
    """Recover Ṗ from `transition[a, u, u']` = p(u' | u, a), whatever the order of the states.

    Either factor may be stochastic or periodic. Every state must lie on a cycle, as in an
    EX-BMDP; a world that is no product comes back unchanged.

    Args:
        seed: Draws the random weights with which all kⁱ action sequences are compared at once.
    """
    transition = _checked(transition)
    comparable, different = _compare(transition, np.random.default_rng(seed))
    _, blocks = connected_components(comparable & ~different, directed=False)
    labels = _lumpable(transition, blocks)
    lumped = _lumped(transition, labels)
    rows = sparse.csr_array(lumped.transpose(1, 0, 2).reshape(-1, lumped.shape[1]))
    labels = drop_clock(rows, exact=True)[labels]
    return ControlledFactor(labels, _lumped(transition, labels))


def _checked(transition: Floats) -> Floats:
    transition = np.asarray(transition, float)
    if transition.ndim != 3 or transition.shape[1] != transition.shape[2] or not transition.size:
        raise InvmdpError(f"transition must have the shape [a, s, s'], not {transition.shape}")
    if transition.shape[1] > MAX_FACTOR_STATES:
        raise InvmdpError(
            f"{transition.shape[1]:,} states are past the limit of {MAX_FACTOR_STATES} for exact "
            "factoring; use `learn_abstraction` on samples"
        )
    if not ((transition >= 0).all() and np.allclose(transition.sum(axis=2), 1)):
        raise InvmdpError("each transition[a, s, :] must be a distribution that sums to 1")
    return transition


def _compare(transition: Floats, rng: np.random.Generator) -> tuple[Bools, Bools]:
    """Which pairs of states are comparable, and which of those have different inverse models.

    Two states are comparable if paths of equal length lead to both from one start. The horizon
    grows until 2n more steps have changed nothing.
    """
    n = transition.shape[1]
    mean = transition.mean(axis=0)
    plain, weighted = np.eye(n), np.eye(n)
    comparable, different = np.eye(n, dtype=bool), np.zeros((n, n), bool)
    quiet = 0
    while quiet < 2 * n:
        weights = 1 + _WEIGHT_SPREAD * _centred(rng.uniform(-1, 1, len(transition)))
        plain, weighted = (
            plain @ mean,
            weighted @ np.tensordot(weights / len(weights), transition, 1),
        )
        # E[Π_t weight_t(a_t) | u, g]: a random projection of the whole sequence's inverse model.
        ratio = np.divide(weighted, plain, out=np.full((n, n), np.nan), where=plain > _UNDERFLOW)
        reached = np.isfinite(ratio).astype(np.float32)
        before = comparable.sum() + different.sum()
        comparable |= reached.T @ reached > 0
        for values in (ratio, ratio.T):
            firsts, seconds = np.nonzero(np.triu(comparable & ~different, 1))
            found = _differ(np.log(values), firsts, seconds)
            different[firsts[found], seconds[found]] = different[seconds[found], firsts[found]] = (
                True
            )
        quiet = quiet + 1 if comparable.sum() + different.sum() == before else 0
    return comparable, different


def _centred(values: Floats) -> Floats:
    return np.asarray(values - values.mean())


def _differ(values: Floats, firsts: Ints, seconds: Ints) -> Bools:
    """For each pair of columns, whether they differ in any row in which both are defined."""
    found = np.zeros(len(firsts), bool)
    for start in range(0, len(firsts), _CHUNK):
        part = slice(start, start + _CHUNK)
        found[part] = (abs(values[:, firsts[part]] - values[:, seconds[part]]) > _TOLERANCE).any(0)
    return found


def _lumpable(transition: Floats, labels: Ints) -> Ints:
    """Refine `labels` until a block's members enter every block with equal probability."""
    while True:
        into = (transition @ np.eye(labels.max() + 1)[labels]).transpose(1, 0, 2)
        alike = [(abs(into - own).max(axis=(1, 2)) < _TOLERANCE).argmax() for own in into]
        finer = renumbered(labels, np.array(alike))
        if finer.max() == labels.max():
            return finer
        labels = finer


def _lumped(transition: Floats, labels: Ints) -> Floats:
    """`[a, block, block']`: the dynamics over the blocks of a lumpable labelling."""
    members = np.unique(labels, return_index=True)[1]
    return np.asarray(transition[:, members] @ np.eye(len(members))[labels])
