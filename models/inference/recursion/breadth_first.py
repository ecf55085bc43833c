"""The recursion's "or" and "and", run over the frontier only: breadth-first search.

A state's distance is the least horizon at which its message is true. A search's cost depends on
what it visits, not on the size of the graph.
"""

import numpy as np

from ....contracts.arrays import Bools, Floats, Ints
from ....contracts.compiled import compiled

_UNLIMITED = 2**31 - 1


class BreadthFirst:
    """Searches a graph in which the edges of s are `edges[first_edge[s] : first_edge[s + 1]]`.

    `edges` is shared if it is int32, so its owner may change it between searches.
    """

    def __init__(self, first_edge: Ints, edges: Ints) -> None:
        n = len(first_edge) - 1
        # Unsigned indices spare the compiled loop its checks for negative ones.
        self._first_edge = first_edge.astype(np.uint32)
        self._edges = edges.astype(np.int32, copy=False).view(np.uint32)
        self._seen, self._nowhere = np.zeros((2, n), bool)
        # Parents and depths go by place in the queue, not by state, which spares the cache.
        self._queue, self._parent, self._depth = np.empty((3, n), np.uint32)
        self._size, self._found = 0, -1

    def search(self, sources: Ints, targets: Bools | None = None, depth: int | None = None) -> bool:
        """Whether a target lies within `depth` steps of the sources. It stops at the nearest."""
        self._found, self._size = _search(
            self._first_edge,
            self._edges,
            sources.astype(np.int64, copy=False),
            self._nowhere if targets is None else targets,
            _UNLIMITED if depth is None else depth,
            self._seen,
            self._queue,
            self._parent,
            self._depth,
        )
        return self._found >= 0

    @property
    def visited(self) -> Ints:
        """The states that the last search reached, nearest first."""
        return self._queue[: self._size]

    def nearer_than(self, depth: int) -> Ints:
        """Those of them that are fewer than `depth` steps away."""
        return self._queue[: np.searchsorted(self._depth[: self._size], np.uint32(max(depth, 0)))]

    def distances(self) -> Floats:
        """The steps to each state; infinite for one that the last search did not reach."""
        distances = np.full(len(self._seen), np.inf)
        distances[self.visited] = self._depth[: self._size]
        return distances

    def path(self) -> Ints:
        """The states from a source to the target that the last search found."""
        return _trace(self._queue, self._parent, self._found, int(self._depth[self._found]))


@compiled
def _search(
    first_edge: Ints,
    edges: Ints,
    sources: Ints,
    targets: Bools,
    most_steps: int,
    seen: Bools,
    queue: Ints,
    parent: Ints,
    depth: Ints,
) -> tuple[int, int]:
    """The target's place in the queue or −1, and the queue's length. Leaves `seen` clear."""
    one = np.uint64(1)
    head, size, found = np.uint64(0), np.uint64(0), -1
    for source in sources:
        if not seen[source]:
            seen[source], queue[size], depth[size] = True, source, 0
            size += one
    while head < size:
        state, further = queue[head], depth[head] + 1
        if targets[state]:
            found = int(np.int64(head))
            break
        if further <= most_steps:
            for edge in range(first_edge[state], first_edge[state + one]):
                successor = edges[edge]
                if not seen[successor]:
                    seen[successor] = True
                    queue[size], parent[size], depth[size] = successor, head, further
                    size += one
        head += one
    if 64 * size > len(seen):
        seen[:] = False
    else:
        for state in queue[:size]:
            seen[state] = False
    return found, int(np.int64(size))


@compiled
def _trace(queue: Ints, parent: Ints, place: int, length: int) -> Ints:
    path = np.empty(length + 1, np.int64)
    for position in range(length, -1, -1):
        path[position] = queue[place]
        place = parent[place]
    return path
