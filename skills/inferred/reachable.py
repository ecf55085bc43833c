"""The reachable sub-MDP: the part of some dynamics that lies within a horizon of the starts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ...contracts.arrays import Bools, Ints
from ...contracts.limits import check_horizon
from ...models.inference.dynamics import Dynamics, TabularDynamics
from ...models.inference.tabulation import tabulate


@dataclass(frozen=True)
class ReachableMDP:
    """n states, numbered anew with the starts first, in which every action leads somewhere.

    A skill that terminates before the horizon ends there, so terminal states absorb. An action that
    was never tried is replaced by one that was, so that skills rely on nothing unknown.
    """

    horizon: int
    states: Ints
    """`[n]`: ids in the original dynamics, nearest first."""
    depth: Ints
    """`[n]`: steps from the nearest start."""
    transition: sparse.csr_array
    """`[n·k, n]`: row s·k + a is p(· | s, a)."""
    actions: Ints
    """`[n, k]`: the action that is really taken for each."""
    unexplored: Bools
    """`[n]`: where no action was tried. These states absorb, and no skill is planned through them.
    """
    outcomes: Ints
    """`[n]`: what is observed of each state at the end, numbered from 0."""
    untried: Bools
    """`[n]`: where some action that could be taken before the horizon was never tried."""

    @classmethod
    def around(
        cls,
        dynamics: Dynamics,
        starts: int | Ints,
        horizon: int,
        outcomes: Ints | None = None,
        terminal: bool | Bools = False,
    ) -> "ReachableMDP":
        """The sub-MDP within `horizon` steps of one start, or of several different ones.

        Args:
            outcomes: A label for each state of `dynamics`. By default each is its own outcome.
            terminal: Which starts are terminal.
        """
        check_horizon(horizon)
        table, states = tabulate(dynamics, starts, horizon, terminal=terminal)
        k, known, depth = table.n_actions, table.known, _depths(table, np.size(starts))
        actions = np.where(known, np.arange(k), known.argmax(axis=1, keepdims=True))
        listed = table.transition[(np.arange(len(states))[:, None] * k + actions).ravel()]
        moving = np.repeat(known.any(axis=1), k)
        held = np.flatnonzero(~moving)
        loops = sparse.csr_array((np.ones(len(held)), (held, held // k)), listed.shape)
        transition = sparse.csr_array(sparse.diags_array(moving.astype(float)) @ listed + loops)
        untried = table.frontier & (depth < horizon)
        labels = np.unique(states if outcomes is None else outcomes[states], return_inverse=True)[1]
        unexplored = untried & ~known.any(axis=1)
        return cls(horizon, states, depth, transition, actions, unexplored, labels, untried)

    @property
    def covered(self) -> bool:
        """Whether every action that can be taken before the horizon is known."""
        return not self.untried.any()

    @property
    def n_states(self) -> int:
        return len(self.states)

    @property
    def n_actions(self) -> int:
        return int(self.actions.shape[1])

    @property
    def deterministic(self) -> bool:
        return bool(self.transition.nnz == self.transition.shape[0])

    @cached_property
    def indices(self) -> dict[int, int]:
        """An original id → its number here."""
        return {state: index for index, state in enumerate(self.states.tolist())}

    @cached_property
    def pooling(self) -> sparse.csr_array:
        """`[n, outcomes]`: turns a distribution over states into one over outcomes."""
        return sparse.csr_array((np.ones(self.n_states), (np.arange(self.n_states), self.outcomes)))

    @cached_property
    def graph(self) -> sparse.csr_array:
        """`[n, n]`: positive where some action can lead from one state to the other."""
        transition = self.transition.copy()
        parts = (transition.data, transition.indices, transition.indptr[:: self.n_actions].copy())
        graph = sparse.csr_array(parts, (self.n_states, self.n_states))
        graph.sum_duplicates()
        return graph

    def in_table(self, ends: sparse.csr_array, n_states: int) -> sparse.csr_array:
        """Distributions `[m, n]` as distributions `[m, n_states]` over the original ids."""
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
        # The half keeps a start, at depth 0, ahead of the targets already chosen.
        gaps, chosen = self.depth[targets] + 0.5, []
        for _ in range(count):
            chosen.append(targets[gaps.argmax()])
            distances = csgraph.dijkstra(links, indices=chosen[-1], limit=gaps.max())
            gaps = np.minimum(gaps, distances[targets])
        return np.array(chosen)


def _depths(table: TabularDynamics, n_starts: int) -> Ints:
    """Steps from the nearest start. States come nearest first, so each depth is a range of ids."""
    matrix, ends = table.transition, [0, n_starts]
    while ends[-1] < table.n_states:
        first, last = (matrix.indptr[end * table.n_actions] for end in ends[-2:])
        ends.append(int(matrix.indices[first:last].max()) + 1)
    return np.repeat(np.arange(len(ends) - 1), np.diff(ends))
