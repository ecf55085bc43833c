"""From clusters of observations to controlled states, by merging and splitting on counts.

Two clusters p and q are siblings if both follow the same parent cluster u. They differ only in
their distractors if the action says nothing on which of them comes: p(a | u, p) = p(a | u, q).
Merging such siblings into blocks removes the exogenous factor. Blocks are then split until their
members have the same future. Clusters that never share a parent are never merged, so periodic
worlds keep their phases.

Each decision is a Bayes factor, in nats. Evidence is always evidence against a merge.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln, xlogy

from ....contracts.arrays import Bools, Floats, Ints
from ....contracts.compiled import compiled
from ..labels import count_pairs, renumbered
from .frames import TERMINATION_KINDS, FrameTransitions
from .scores import JEFFREYS_PRIOR

_AGREEMENT = 0.1
"""The weight of an action under which two clusters agree, against 1 where they differ."""
_NEGLIGIBLE_CONTROL = 0.05
"""Siblings merge if the action explains less than this share of the choice between them."""
_SPLIT_EVIDENCE = 4.0
"""The evidence that a split needs: odds of about 50 to 1."""
_NEGLIGIBLE_DIFFERENCE = 0.05
"""A split also needs this share of the evidence that perfect separation would give."""
_ROUNDING = 1e-9
"""Evidence this near to zero favours nothing."""
_NEARLY_BEST = 0.6
"""A pair merges in this round only if it has this share of the best evidence of either member."""
_MAX_SPARSITY = 50
"""Keys are renumbered if their range exceeds their count by this factor, to save memory."""


class _MergeThresholds(NamedTuple):
    """What a merge of two siblings needs."""

    least_overlap: float
    """Overlap, in nats a frame of the smaller sibling. Less may come from a few misplaced frames.
    """
    conflict: float
    """The evidence that keeps overlapping siblings apart."""


_OBSERVED, _ESTIMATED = _MergeThresholds(0.0, 4.0), _MergeThresholds(0.6, 10.0)
"""For exact observations, and for estimated clusters, whose tests are repeated in every round."""


def reduce_clusters(clusters: Ints, steps: FrameTransitions, earlier: Ints | None = None) -> Ints:
    """The controlled state of each cluster, given each frame's cluster (numbered without gaps).

    Args:
        earlier: Each frame's state in the round before. It marks the clusters as estimates.
    """
    blocks = renumbered(
        merge_siblings(clusters, steps, earlier), _usual_termination(clusters, steps)
    )
    return split_by_future(clusters, blocks, steps)


def merge_siblings(clusters: Ints, steps: FrameTransitions, earlier: Ints | None = None) -> Ints:
    """Each cluster's block, after merging all siblings that actions cannot choose between.

    Parents are first single clusters, then the states of the round before, then the blocks so far.
    """
    parents, children = clusters[steps.sources], clusters[steps.targets]
    thresholds = _OBSERVED if earlier is None else _ESTIMATED

    def against(given: Ints, blocks: Ints) -> sparse.csr_array:
        return _against_siblings(
            given, blocks[children], steps, np.bincount(blocks[clusters]), thresholds
        )

    def against_pooled(given: Ints, blocks: Ints) -> sparse.csr_array:
        # Pooled parents reveal more siblings, but must not drown a conflict under one parent.
        pooled, vetoed = against(given, blocks), against(parents, blocks) > _SPLIT_EVIDENCE / 2
        return sparse.csr_array(pooled - pooled.multiply(vetoed))

    blocks = _agglomerate(np.arange(clusters.max() + 1), partial(against, parents))
    if earlier is not None:
        blocks = _agglomerate(blocks, partial(against_pooled, earlier[steps.sources]))
    return _agglomerate(blocks, lambda blocks: against_pooled(blocks[parents], blocks))


def _against_siblings(
    parents: Ints,
    children: Ints,
    steps: FrameTransitions,
    sizes: Ints,
    thresholds: _MergeThresholds,
) -> sparse.csr_array:
    """`[n, n]`: the evidence against merging each two children.

    It is negative only where both follow the same (parent, action) and the actions show no
    conflict.
    """
    test = _PairwiseTest(parents, children, steps.actions, len(sizes))
    overlap = test.overlap().tocoo()
    smaller = np.minimum(sizes[overlap.coords[0]], sizes[overlap.coords[1]])
    overlap.data[overlap.data < thresholds.least_overlap * smaller] = 0
    evidence = test.evidence(JEFFREYS_PRIOR, steps.n_actions, _NEGLIGIBLE_CONTROL)
    evidence = sparse.csr_array(evidence - (overlap / 2).minimum(thresholds.conflict))
    return sparse.csr_array(evidence.maximum(0) + evidence.minimum(0).multiply(overlap > 0))


def split_by_future(clusters: Ints, blocks: Ints, steps: FrameTransitions) -> Ints:
    """Refine `blocks` until p(next block | cluster, action) is the same within each."""
    while True:
        finer = _split_once(clusters, blocks, steps)
        if finer.max() == blocks.max():
            return blocks
        blocks = finer


def _split_once(clusters: Ints, blocks: Ints, steps: FrameTransitions) -> Ints:
    """Take every block apart, and merge those of its clusters whose next blocks agree."""
    shared = np.bincount(blocks)[blocks] > 1
    rows = shared[clusters[steps.sources]]
    members, outcomes = clusters[steps.sources[rows]], blocks[clusters[steps.targets[rows]]]
    k, actions, n_blocks = steps.n_actions, steps.actions[rows], int(blocks.max()) + 1
    given = blocks[members] * k + actions

    def against(parts: Ints) -> sparse.csr_array:
        n_parts = int(parts.max()) + 1
        test = _PairwiseTest(given, parts[members] * k + actions, outcomes, n_parts * k)
        by_action = test.evidence(1 / n_blocks, n_blocks, _NEGLIGIBLE_DIFFERENCE).tocoo()
        # Agreement under most actions must not outweigh a difference under one.
        weighed = np.where(by_action.data > 0, by_action.data, _AGREEMENT * by_action.data)
        pairs = by_action.coords[0] // k, by_action.coords[1] // k
        evidence = sparse.csr_array((weighed, pairs), (n_parts, n_parts))
        inside = (count_pairs(blocks, parts, (n_blocks, n_parts)) > 0).astype(float)
        together = sparse.triu(inside.T @ inside, 1)
        return sparse.csr_array(evidence - _SPLIT_EVIDENCE * together)

    return _agglomerate(np.arange(len(blocks)), against)


def _usual_termination(clusters: Ints, steps: FrameTransitions) -> Ints:
    """The commonest kind of termination on entering each cluster. Different kinds never merge."""
    shape = (int(clusters.max()) + 1, TERMINATION_KINDS)
    return np.asarray(
        count_pairs(clusters[steps.targets], steps.terminations, shape).argmax(axis=1)
    )


class _PairwiseTest:
    """Compares every two items' outcomes, in each condition under which both occur."""

    def __init__(self, conditions: Ints, items: Ints, outcomes: Ints, n_items: int) -> None:
        cells = conditions * (outcomes.max(initial=0) + 1) + outcomes
        if cells.max(initial=0) > _MAX_SPARSITY * len(cells):
            cells = renumbered(cells)
        self._totals = count_pairs(conditions, items, (conditions.max(initial=0) + 1, n_items))
        self._cells = count_pairs(cells, items, (cells.max(initial=0) + 1, n_items))

    def evidence(self, prior: float, n_outcomes: int, negligible: float) -> sparse.csr_array:
        """log p(counts | they differ) / p(counts | they agree) for items p < q.

        Outcomes have a symmetric Dirichlet prior. `negligible` times the entropy of "p or q"
        is taken off, so that a slight difference does not count however much data shows it.
        """
        n = np.arange(2 * self._totals.data.max(initial=0) + 1)
        mass = prior * n_outcomes
        per_total = gammaln(mass) - gammaln(mass + n) + negligible * xlogy(n, n)
        per_cell = gammaln(prior + n) - gammaln(prior)
        return sparse.csr_array(
            _pair_sums(self._totals, per_total) + _pair_sums(self._cells, per_cell)
        )

    def overlap(self) -> sparse.csr_array:
        """The entropy of "p or q" given the condition and outcome, in nats over all samples."""
        n = np.arange(2 * self._cells.data.max(initial=0) + 1)
        return _pair_sums(self._cells, -xlogy(n, n))


def _pair_sums(counts: sparse.csr_array, g: Floats) -> sparse.csr_array:
    """Σ over rows of g(c_p) + g(c_q) − g(c_p + c_q), for columns p < q."""
    columns = counts.tocsc()
    n = counts.shape[1]
    indptr, indices, data = _sum_over_rows(*_parts(counts), *_parts(columns), g)
    return sparse.csr_array((data, indices, indptr), shape=(n, n))


def _parts(matrix: sparse.csr_array | sparse.csc_array) -> tuple[Ints, Ints, Ints]:
    """A compressed matrix's three arrays, with the one integer type that is compiled for."""
    return matrix.indptr.astype("i8"), matrix.indices.astype("i8"), matrix.data.astype("i8")


@compiled
def _sum_over_rows(
    row_starts: Ints, items: Ints, counts: Ints, starts: Ints, rows: Ints, own: Ints, g: Floats
) -> tuple[Ints, Ints, Floats]:
    """The loop of `_pair_sums`, from the CSR and the CSC arrays of the counts to CSR arrays."""
    n = len(starts) - 1
    room = min(n * n // 2, int(((row_starts[1:] - row_starts[:-1]) ** 2).sum()) // 2)
    indptr, indices, data = np.zeros(n + 1, np.int64), np.empty(room, np.int64), np.zeros(room)
    slots, used = np.full(n, -1), 0
    for p in range(n):
        for i in range(starts[p], starts[p + 1]):
            for j in range(row_starts[rows[i]], row_starts[rows[i] + 1]):
                q = items[j]
                if q > p:
                    if slots[q] < indptr[p]:
                        slots[q], indices[used] = used, q
                        used += 1
                    data[slots[q]] += g[own[i]] + g[counts[j]] - g[own[i] + counts[j]]
        indptr[p + 1] = used
    return indptr, indices[:used], data[:used]


def _agglomerate(blocks: Ints, against: Callable[[Ints], sparse.csr_array]) -> Ints:
    """Merge disjoint pairs with negative evidence against, the surest first, until none is left."""
    while True:
        pairs = against(blocks).tocoo()
        wanted: Bools = pairs.data < -_ROUNDING
        if not wanted.any():
            return blocks
        order = np.flatnonzero(wanted)[np.argsort(pairs.data[wanted], kind="stable")]
        firsts, seconds = (axis[order].astype(np.int64) for axis in pairs.coords)
        blocks = renumbered(_match(firsts, seconds, pairs.data[order], pairs.shape[0]))[blocks]


@compiled
def _match(firsts: Ints, seconds: Ints, evidence: Floats, n: int) -> Ints:
    """A greedy matching of the pairs, which come sorted by evidence. Gives each block's new id.

    A block whose much better partner is taken waits for the next round.
    """
    merged, best, taken = np.arange(n), np.zeros(n), np.zeros(n, np.bool_)
    for i in range(len(firsts)):
        p, q = firsts[i], seconds[i]
        best[p], best[q] = min(best[p], evidence[i]), min(best[q], evidence[i])
        if not (taken[p] or taken[q]) and evidence[i] <= _NEARLY_BEST * min(best[p], best[q]):
            merged[q] = p
            taken[p] = taken[q] = True
    return merged
