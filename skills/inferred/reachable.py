"""The part of a table that lies within a horizon of some starts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ...contracts.arrays import Bools, Ints
from ...contracts.limits import check_horizon
from ...models.inference.dynamics import States, TabularDynamics


@dataclass(frozen=True)
class Arena:
    """n states, numbered anew with the starts first, in which every action leads somewhere.

    An ending before the horizon is where the skill ends, so terminal states absorb. An action that
    was never tried is replaced by one that was: skills rely on nothing unknown.
    """

    horizon: int
    states: Ints
    """`[n]`: ids in the table, nearest first."""
    depth: Ints
    """`[n]`: steps from the nearest start."""
    moves: sparse.csr_array
    """`[n·k, n]`."""
    actions: Ints
    """`[n, k]`: the action that is really taken for each."""
    unexplored: Bools
    """`[n]`: where nothing was tried. These stay in place for want of anything better."""
    outcomes: Ints
    """`[n]`: what is observed of each state at the end, numbered from 0."""
    covered: bool
    """Whether every action that can be taken before the horizon is known."""

    @classmethod
    def around(
        cls, dynamics: TabularDynamics, starts: States, horizon: int, outcomes: Ints | None = None
    ) -> "Arena":
        """`outcomes[d]` labels the table's states; by default each is its own outcome."""
        check_horizon(horizon)
        states, depth = _nearby(dynamics, dynamics.ids(starts).ravel(), horizon)
        k, known, acting = dynamics.n_actions, dynamics.known[states], depth < horizon
        actions = np.where(known, np.arange(k), known.argmax(axis=1, keepdims=True))
        moving = np.repeat(known.any(axis=1) & acting, k)
        listed = dynamics.transition[(states[:, None] * k + actions).ravel()][:, states]
        held = np.flatnonzero(~moving)
        loops = sparse.csr_array((np.ones(len(held)), (held, held // k)), listed.shape)
        moves = sparse.csr_array(sparse.diags_array(moving.astype(float)) @ listed + loops)
        moves.eliminate_zeros()
        untried = dynamics.frontier[states] & acting
        labels = np.unique(states if outcomes is None else outcomes[states], return_inverse=True)[1]
        unexplored = untried & ~known.any(axis=1)
        return cls(horizon, states, depth, moves, actions, unexplored, labels, not untried.any())

    @property
    def n_states(self) -> int:
        return len(self.states)

    @property
    def n_actions(self) -> int:
        return int(self.actions.shape[1])

    @property
    def deterministic(self) -> bool:
        return bool(self.moves.nnz == self.moves.shape[0])

    @cached_property
    def places(self) -> dict[int, int]:
        """A table id → its number here."""
        return {state: place for place, state in enumerate(self.states.tolist())}

    @cached_property
    def pooling(self) -> sparse.csr_array:
        """`[n, outcomes]`: turns a distribution over states into one over outcomes."""
        return sparse.csr_array((np.ones(self.n_states), (np.arange(self.n_states), self.outcomes)))

    @cached_property
    def graph(self) -> sparse.csr_array:
        """`[n, n]`: positive where some action can lead from one state to the other."""
        moves = self.moves.copy()
        parts = (moves.data, moves.indices, moves.indptr[:: self.n_actions].copy())
        graph = sparse.csr_array(parts, (self.n_states, self.n_states))
        graph.sum_duplicates()
        return graph

    def in_table(self, ends: sparse.csr_array, n_states: int) -> sparse.csr_array:
        """Distributions `[m, n]` as distributions `[m, n_states]` over the table's own ids."""
        parts = (ends.data.copy(), self.states[ends.indices], ends.indptr.copy())
        return sparse.csr_array(parts, (ends.shape[0], n_states))

    def layers(self) -> Iterator[Bools]:
        """`[n]` for each t from 0 to the horizon: where the first state can lead in t steps."""
        reached, backwards = np.arange(self.n_states) == 0, self.graph.T
        yield reached
        for _ in range(self.horizon):
            reached = backwards @ (reached & ~self.unexplored) > 0
            yield reached

    @cached_property
    def targets(self) -> Ints:
        """The nearest state of each outcome at which a skill from the first state can end."""
        for reached in self.layers():
            last = reached
        ends = np.flatnonzero(last)
        return np.sort(ends[np.unique(self.outcomes[ends], return_index=True)[1]])

    def spread_targets(self, count: int) -> Ints:
        """At most `count` targets. If some must go, each kept is farthest from those before it."""
        targets = self.targets
        if count >= len(targets):
            return targets
        links = sparse.csr_array((self.graph + self.graph.T > 0).astype(float))
        gaps, chosen = self.depth[targets] + 0.5, []
        for _ in range(count):
            chosen.append(targets[gaps.argmax()])
            distances = csgraph.dijkstra(links, indices=chosen[-1], limit=gaps.max())
            gaps = np.minimum(gaps, distances[targets])
        return np.array(chosen)


def _nearby(dynamics: TabularDynamics, starts: Ints, horizon: int) -> tuple[Ints, Ints]:
    layers, seen = [starts], dynamics.mask(starts)
    while len(layers) <= horizon and len(layers[-1]):
        reached = dynamics.successors(layers[-1]).state
        layers.append(np.unique(reached[~seen[reached]]))
        seen[layers[-1]] = True
    return np.concatenate(layers), np.repeat(np.arange(len(layers)), list(map(len, layers)))
