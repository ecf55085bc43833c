"""The likeliest action sequences through a trellis, by beam search.

A prefix is ranked by the best that it could do if later actions could react to the state, which is
the max-sum message. That is an upper bound, so the search is exact while no contender is dropped.
"""

from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Floats, Ints
from ...contracts.compiled import compiled
from .recursion.general import MAX_SUM, Trellis, messages

TIE = 1e-9
"""Log-probabilities that differ by less than this are equal."""
_FINGERPRINT_BITS = 40
"""Two distributions that agree to this many bits are the same."""
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class Best(NamedTuple):
    """The sequences found, by query and then likeliest first. A hopeless query has none."""

    query: Ints
    actions: Ints
    """`[n, horizon]`."""
    log_probability: Floats
    log_lost: Floats
    """`[q]`: no sequence that the beam dropped is likelier than this."""


def beam_search(
    trellis: Trellis, count: int, width: int, preference: list[Floats] | None = None
) -> Best:
    """For each query, the `count` sequences with the greatest Σ W^a₁ ⋯ W^aᵢ m₀.

    Args:
        width: The prefixes kept for each query. In a deterministic world, `count` are enough.
        preference: Messages. Of two prefixes that tie, that with the greater mean message wins.
    """
    bounds, horizon = messages(trellis, MAX_SUM), trellis.horizon
    query = np.flatnonzero(bounds[0][trellis.starts] > -np.inf)
    nodes, lost = trellis.starts[query], np.full(len(trellis.starts), -np.inf)
    # A prefix's belief is its distribution over the nodes, weighted by their bounds.
    beliefs: tuple[Ints, Ints, Floats] = np.arange(len(query) + 1), nodes, np.ones(len(query))
    scores, choices = bounds[0][nodes], []
    for step in range(horizon):
        layer, later = trellis.layer(step), bounds[step + 1]
        moves, k = (*layer[:2], layer.relative(bounds[step], later)), layer.n_actions
        features = np.ones((len(later), 3))
        features[:, 1] = (np.arange(len(later)) * _GOLDEN_RATIO) ** 2 % 1
        if preference is not None:
            features[:, 2] = np.where(later > -np.inf, preference[step + 1], 0)
        sums = _product(*beliefs, _product(*moves, features).reshape(-1, 3 * k)).reshape(-1, 3)
        options = np.flatnonzero(sums[:, 0])
        mass, marks, preferred = sums[options].T
        query, scores = query[options // k], scores[options // k] + np.log(mass)
        order = np.lexsort((-preferred / mass, -np.rint(scores / TIE), query))
        room = max(width, count) if step < horizon - 1 else count
        if count == 1 < room:
            order = order[_first_of_each(query[order], (marks / mass)[order])]
        kept = np.arange(len(order)) - query[order].searchsorted(query[order]) < room
        np.maximum.at(lost, query[order[~kept]], scores[order[~kept]])
        order = order[kept]
        query, scores = query[order], scores[order]
        choices.append(np.divmod(options[order], k))
        if step < horizon - 1:
            beliefs = _advanced(*beliefs, *moves, k, *choices[-1], len(later))
    actions, prefix = np.empty((len(query), horizon), np.int64), np.arange(len(query))
    for step in reversed(range(horizon)):
        prefix, actions[:, step] = (part[prefix] for part in choices[step])
    return Best(query, actions, scores, lost)


def _first_of_each(query: Ints, fingerprints: Floats) -> Ints:
    """Prefixes with the same belief have the same future, so only the first is worth keeping."""
    keys = query << _FINGERPRINT_BITS | (fingerprints * 2**_FINGERPRINT_BITS).astype(np.int64)
    return np.sort(np.unique(keys, return_index=True)[1])


@compiled
def _product(indptr: Ints, indices: Ints, data: Floats, dense: Floats) -> Floats:
    """Sparse rows times a dense matrix. scipy's set-up would cost more than a small layer does."""
    product = np.zeros((len(indptr) - 1, dense.shape[1]))
    for row in range(len(product)):
        for entry in range(indptr[row], indptr[row + 1]):
            for column in range(dense.shape[1]):
                product[row, column] += data[entry] * dense[indices[entry], column]
    return product


@compiled
def _advanced(
    first: Ints,
    nodes: Ints,
    shares: Floats,
    indptr: Ints,
    successor: Ints,
    weight: Floats,
    k: int,
    parents: Ints,
    actions: Ints,
    n_later: int,
) -> tuple[Ints, Ints, Floats]:
    """The beliefs of the prefixes `parents`, each after its action, as sparse rows."""
    most = 0
    for prefix, parent in enumerate(parents):
        for held in range(first[parent], first[parent + 1]):
            row = nodes[held] * k + actions[prefix]
            most += indptr[row + 1] - indptr[row]
    new_first, new_nodes = np.zeros(len(parents) + 1, np.int64), np.zeros(most, np.int64)
    new_shares, place, n = np.zeros(most), np.zeros(n_later, np.int64) - 1, 0
    for prefix, parent in enumerate(parents):
        total = 0.0
        for held in range(first[parent], first[parent + 1]):
            row = nodes[held] * k + actions[prefix]
            for entry in range(indptr[row], indptr[row + 1]):
                node, share = successor[entry], shares[held] * weight[entry]
                if share > 0:
                    if place[node] < new_first[prefix]:
                        place[node], new_nodes[n] = n, node
                        n += 1
                    new_shares[place[node]] += share
                    total += share
        for held in range(new_first[prefix], n):
            new_shares[held] /= total
        new_first[prefix + 1] = n
    return new_first, new_nodes[:n], new_shares[:n]
