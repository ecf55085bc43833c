"""The open list of A*, from which the best nodes are taken in batches.

Few values of f = cost + bound are distinct, so two piles replace a heap. The *near* pile is a stack
of the nodes whose f is the least, which favours depth. When it runs out, the *far* pile is scanned
for the next f.
"""

from typing import TypeAlias

import numpy as np

from ...contracts.arrays import Bools, Floats, Ints
from ...contracts.compiled import compiled, inlined
from ...contracts.hashing import with_room

_F, _SPENT, _NODE, _PROGRESS = range(4)
_N_NEAR, _N_FAR, _LEAST_F, _BEST_F, _GOAL = range(5)
_SHORT_PILE = 512
"""A far pile up to this long is quick to scan, so it tops up a batch that would be short."""
_TOP_UP_SLACK = 4
"""It gives nodes whose f is at most this much above the least."""
Added: TypeAlias = tuple[Ints, Ints, Floats, Floats, Bools]
"""Nodes, their progress and bound, what it costs to stop in each, and whether it is terminal."""


class OpenList:
    def __init__(self, below: float) -> None:
        self._near, self._far = np.zeros((256, 4)), np.zeros((256, 4))
        self._state = np.array([0, 0, 0, below + 1, -1], float)

    @property
    def goal(self) -> int | None:
        """The cheapest goal node so far. It is the cheapest of all once the list is empty."""
        return None if self._state[_GOAL] < 0 else int(self._state[_GOAL])

    def exchange(self, added: Added, spent: Floats, size: int) -> tuple[Ints, Ints]:
        """Add these nodes, then take out up to `size` of the best, with their progress."""
        nodes = added[0]
        n_near, n_far = int(self._state[_N_NEAR]), int(self._state[_N_FAR])
        self._near = with_room(self._near, n_near + n_far + len(nodes))
        self._far = with_room(self._far, n_far + len(nodes))
        return _exchange(self._near, self._far, self._state, added, spent, size)


@compiled
def _exchange(
    near: Floats,
    far: Floats,
    state: Floats,
    added: Added,
    spent: Floats,
    size: int,
) -> tuple[Ints, Ints]:
    nodes, progress, bound, final_cost, terminal = added
    n_near, n_far, least_f, best_f = int(state[0]), int(state[1]), state[2], state[3]
    for each, node in enumerate(nodes):
        f = spent[node] + bound[each]
        if spent[node] + final_cost[each] < best_f:
            best_f, state[_GOAL] = spent[node] + final_cost[each], node
        if f < best_f and not terminal[each]:
            if f <= least_f:
                _put(near, n_near, f, spent[node], node, progress[each])
                n_near += 1
            else:
                _put(far, n_far, f, spent[node], node, progress[each])
                n_far += 1
    batch, reached, n = np.empty(size, np.int64), np.empty(size, np.int64), 0
    while n < size:
        if n_near:
            n_near -= 1
            node = int(near[n_near, _NODE])
            if near[n_near, _F] < best_f and near[n_near, _SPENT] == spent[node]:
                batch[n], reached[n] = node, near[n_near, _PROGRESS]
                n += 1
            continue
        if n and n_far > _SHORT_PILE:
            break
        next_f = np.inf
        for row in range(n_far):
            next_f = min(next_f, far[row, _F])
        if next_f >= best_f or (n and next_f > least_f + _TOP_UP_SLACK):
            break
        # A top-up takes only what fits, so that the near pile keeps to the least f.
        room, least_f, kept = (size - n, least_f, 0) if n else (n_far, next_f, 0)
        for row in range(n_far):
            f, cost, held, stage = far[row, 0], far[row, 1], far[row, 2], far[row, 3]
            if f == next_f and n_near < room:
                _put(near, n_near, f, cost, held, stage)
                n_near += 1
            else:
                _put(far, kept, f, cost, held, stage)
                kept += 1
        n_far = kept
    state[_N_NEAR], state[_N_FAR], state[_LEAST_F], state[_BEST_F] = n_near, n_far, least_f, best_f
    return batch[:n], reached[:n]


@inlined
def _put(pile: Floats, row: int, f: float, spent: float, node: float, progress: float) -> None:
    pile[row, _F], pile[row, _SPENT], pile[row, _NODE], pile[row, _PROGRESS] = (
        f,
        spent,
        node,
        progress,
    )
