"""Breadth-first search whose cost depends on what it visits, not on the size of the graph."""

import numpy as np

from ..contracts.arrays import Bools, Ints
from ..contracts.compiled import compiled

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
        self._queue = np.empty(n, np.uint32)
        self._parent = np.empty(n, np.uint32)
        self._nowhere = np.zeros(n, bool)
        self._size = 0
        self.distance = np.full(n, -1, np.int32)
        """From the last search's sources; −1 for a state that it did not reach."""

    def search(self, sources: Ints, targets: Bools | None = None, depth: int | None = None) -> int:
        """The nearest target within `depth` steps of the sources, or −1."""
        found, self._size = _search(
            self._first_edge,
            self._edges,
            sources.astype(np.int64, copy=False),
            self._nowhere if targets is None else targets,
            _UNLIMITED if depth is None else depth,
            self.distance,
            self._parent,
            self._queue,
            self._size,
        )
        return found

    @property
    def visited(self) -> Ints:
        """The states that the last search reached, nearest first."""
        return self._queue[: self._size]

    def path_to(self, state: int) -> Ints:
        """The states from a source to one that the last search reached."""
        return _trace(self._parent, state, int(self.distance[state]))


@compiled
def _search(
    first_edge: Ints,
    edges: Ints,
    sources: Ints,
    targets: Bools,
    depth: int,
    distance: Ints,
    parent: Ints,
    queue: Ints,
    size: int,
) -> tuple[int, int]:
    for position in range(size):
        distance[queue[position]] = -1
    head = size = 0
    for source in sources:
        if distance[source] < 0:
            distance[source], queue[size] = 0, source
            size += 1
    while head < size:
        state = queue[head]
        head += 1
        if targets[state]:
            return int(state), size
        further = distance[state] + 1
        if further > depth:
            continue
        for edge in range(first_edge[state], first_edge[state + 1]):
            successor = edges[edge]
            if distance[successor] < 0:
                distance[successor], parent[successor], queue[size] = further, state, successor
                size += 1
    return -1, size


@compiled
def _trace(parent: Ints, state: int, length: int) -> Ints:
    path = np.empty(length + 1, np.int64)
    for position in range(length, -1, -1):
        path[position] = state
        state = parent[state]
    return path
