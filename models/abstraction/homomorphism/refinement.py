"""The coarsest stable partitions of states and of state-action pairs, in O(m log² n).

A state block splits the pair blocks by their probability into it. A pair block that splits divides
the states by which of its parts they have an action in. The smaller part of a split takes a new id,
and each id is used as a splitter once. That is Hopcroft's rule, which holds for probabilities
because the larger part's follow by subtraction.
"""

from typing import NamedTuple

import numpy as np

from ....contracts.arrays import Floats, Ints
from ....contracts.compiled import compiled
from ..labels import renumbered
from .mdp import FiniteMDP

_CANCELLATION = 1e-15
"""A share of the largest reward. It lets an expectation that cancelled to 1e-17 equal zero."""


class _Partition(NamedTuple):
    """Block b holds `members[first[b]:end[b]]`. Every array has room for one block an item."""

    block: Ints
    members: Ints
    place: Ints
    first: Ints
    end: Ints
    marked: Ints
    parent: Ints
    """The block that each was split from."""
    n_blocks: Ints
    """`[1]`, so that it can change."""


def refine(mdp: FiniteMDP) -> tuple[Ints, Ints]:
    """A block for each state `[d]` and each pair `[d, k]`."""
    pair_block = _reward_levels(mdp.reward, mdp.rounding)
    untried = ~mdp.dynamics.known & ~mdp.dynamics.terminal[:, None] & mdp.present[:, None]
    pair_block[untried] = -1 - np.arange(untried.sum())
    pairs = _partition(pair_block.ravel())
    states = _partition(split_by_pair_blocks(mdp.kinds, pairs.block.reshape(pair_block.shape)))
    arrivals = mdp.dynamics.transition.tocsc()
    indptr, sources = arrivals.indptr.astype(np.int64), arrivals.indices.astype(np.int64)
    weight, room = np.zeros(pair_block.size), np.empty((3, pair_block.size), np.int64)
    _stabilise(states, pairs, indptr, sources, arrivals.data, mdp.rounding, weight, *room)
    return states.block, pairs.block.reshape(pair_block.shape)


def split_by_pair_blocks(state_block: Ints, pair_block: Ints) -> Ints:
    """Split state blocks `[d]` by the set of blocks `[d, k]` that each state's pairs are in."""
    pair_sets = np.sort(pair_block, axis=1)
    pair_sets[:, 1:][pair_sets[:, 1:] == pair_sets[:, :-1]] = -1
    for column in np.sort(pair_sets, axis=1).T:
        state_block = renumbered(state_block, column + 1)
    return state_block


def _reward_levels(reward: Floats, rounding: float) -> Ints:
    """An id for each reward, shared by those that differ only by rounding."""
    levels, level = np.unique(reward, return_inverse=True)
    slack = rounding * np.abs(levels[1:]) + _CANCELLATION * np.abs(levels).max()
    return np.asarray(np.cumsum(np.r_[False, np.diff(levels) > slack])[level])


def _partition(labels: Ints) -> _Partition:
    _, block, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    members = np.argsort(block, kind="stable")
    place, first, end, marked, parent = np.zeros((5, len(block)), np.int64)
    place[members] = np.arange(len(block))
    end[: len(sizes)] = np.cumsum(sizes)
    first[: len(sizes)] = end[: len(sizes)] - sizes
    return _Partition(block, members, place, first, end, marked, parent, np.array([len(sizes)]))


@compiled
def _stabilise(
    states: _Partition,
    pairs: _Partition,
    indptr: Ints,
    sources: Ints,
    probabilities: Floats,
    rounding: float,
    weight: Floats,
    touched: Ints,
    owners: Ints,
    in_parent: Ints,
) -> None:
    """Use each state block in turn, new ones included, to split pairs and then their states.

    The last four arrays are scratch space; `weight` is zero between splitters.
    """
    splitter = 0
    while splitter < states.n_blocks[0]:
        n = 0
        for place in range(states.first[splitter], states.end[splitter]):
            state = states.members[place]
            for entry in range(indptr[state], indptr[state + 1]):
                if weight[sources[entry]] == 0 and probabilities[entry] > 0:
                    touched[n], n = sources[entry], n + 1
                weight[sources[entry]] += probabilities[entry]
        _sort(touched[:n], weight)
        begin = 0
        for place in range(n):
            level, weight[touched[place]] = weight[touched[place]], 0.0
            if place + 1 == n or weight[touched[place + 1]] > level * (1 + rounding):
                before = pairs.n_blocks[0]
                _separate(pairs, touched[begin : place + 1])
                for part in range(before, pairs.n_blocks[0]):
                    _split_owners(states, pairs, part, owners, in_parent)
                begin = place + 1
        splitter += 1


@compiled
def _split_owners(
    states: _Partition, pairs: _Partition, part: int, owners: Ints, in_parent: Ints
) -> None:
    """Split states by whether they have a pair in the new block, in its parent, or in both."""
    k, n_owners, n_in_parent = len(pairs.block) // len(states.block), 0, 0
    for place in range(pairs.first[part], pairs.end[part]):
        state = pairs.members[place] // k
        owners[n_owners], n_owners = state, n_owners + 1
        for pair in range(state * k, state * k + k):
            if pairs.block[pair] == pairs.parent[part]:
                in_parent[n_in_parent], n_in_parent = state, n_in_parent + 1
                break
    _separate(states, owners[:n_owners])
    _separate(states, in_parent[:n_in_parent])


@compiled
def _separate(partition: _Partition, items: Ints) -> None:
    """Split every block into what is among the items, which may repeat, and what is not."""
    block, members, place, first, end, marked, parent, n_blocks = partition
    for item in items:
        front = first[block[item]] + marked[block[item]]
        if place[item] >= front:
            other = members[front]
            members[place[item]], place[other] = other, place[item]
            members[front], place[item] = item, front
            marked[block[item]] += 1
    for item in items:
        old, new = block[item], n_blocks[0]
        cut, marked[old] = first[old] + marked[old], 0
        if first[old] < cut < end[old]:
            if cut - first[old] <= end[old] - cut:
                first[new], end[new], first[old] = first[old], cut, cut
            else:
                first[new], end[new], end[old] = cut, end[old], cut
            for position in range(first[new], end[new]):
                block[members[position]] = new
            parent[new], n_blocks[0] = old, new + 1


@compiled
def _sort(items: Ints, weight: Floats) -> None:
    """Shell sort in place. `np.argsort` would allocate for each splitter, and compiles slowly."""
    gap = len(items)
    while gap > 1:
        gap = (gap * 5 - 1) // 11 if gap > 4 else 1
        for place in range(gap, len(items)):
            item = items[place]
            while place >= gap and weight[items[place - gap]] > weight[item]:
                items[place], place = items[place - gap], place - gap
            items[place] = item
