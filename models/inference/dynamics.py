"""Inferred dynamics: all that planners and inferred skills know of a world."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, TypeAlias

import numpy as np
from scipy import sparse

from ...contracts.arrays import Array, Bools, Floats, Ints, Tree
from ...contracts.compiled import compiled
from ...contracts.errors import InvmdpError
from ..inverse.evidence import Confidence
from .recursion.breadth_first import BreadthFirst

_SUM_TOLERANCE = 1e-4
"""Probabilities held in single precision sum to 1 within this."""

States: TypeAlias = int | list[int] | set[int] | Ints | Bools
"""One state of a table, several, or a mask over all."""


@dataclass(frozen=True)
class Successors:
    """Every outcome of every known action for a batch of states, sorted by origin and action."""

    origin: Ints
    """`[m]`: the position in the batch."""
    action: Ints
    state: Array
    """`[m, ...]`."""
    probability: Floats
    terminal: Bools
    known: Bools
    """`[n, k]`: false for an action that was never tried, which has no outcomes listed."""


class Dynamics(Protocol):
    """States are ids in a table, or whatever rows a generating model uses."""

    @property
    def n_actions(self) -> int: ...

    def successors(self, states: Array) -> Successors: ...


@dataclass(frozen=True)
class TabularDynamics:
    """Dynamics over the states 0…d−1, with k actions."""

    transition: sparse.csr_array
    """`[d·k, d]`: row s·k + a is p(· | s, a), and is empty if s is terminal or a unknown there."""
    terminal: Bools
    unique: Bools
    """`[d]`: whether B and π admit no other p(· | s, ·)."""
    residual: Floats
    """`[d]`: how far the solution is from reproducing π; zero unless B was approximate."""
    behaviour: Floats | None = None
    """`[d, k]`: the π of horizon queries. By default it is uniform over the known actions."""
    confidence: Confidence | None = None
    """How well experience supports the transitions. `None` trusts them fully, as when given."""

    @classmethod
    def given(
        cls, transition: Array | sparse.csr_array, terminal: Bools | None = None
    ) -> "TabularDynamics":
        """From known dynamics: a dense `[a, s, s']` array or a sparse `[s·k + a, s']` one."""
        d = transition.shape[-1]
        if isinstance(transition, np.ndarray):
            transition = sparse.csr_array(np.nan_to_num(transition).swapaxes(0, 1).reshape(-1, d))
        terminal = np.zeros(d, bool) if terminal is None else terminal
        live_rows = np.repeat(~terminal, transition.shape[0] // d)
        matrix = _tidy(sparse.diags_array(live_rows.astype(float)) @ transition)
        _require_distributions("the transitions", matrix.data.min(initial=0), matrix.sum(axis=1))
        return cls(matrix, terminal, np.ones(d, bool), np.zeros(d))

    @property
    def n_states(self) -> int:
        return len(self.terminal)

    @property
    def n_actions(self) -> int:
        return self.transition.shape[0] // max(self.n_states, 1)

    @cached_property
    def known(self) -> Bools:
        """`[d, k]`: whether an action's outcomes are known."""
        return (np.diff(self.transition.indptr) > 0).reshape(self.n_states, self.n_actions)

    @cached_property
    def frontier(self) -> Bools:
        """`[d]`: the states in which something has not been tried."""
        return np.asarray(~self.known.all(axis=1) & ~self.terminal)

    @cached_property
    def unconfirmed(self) -> Bools:
        """`[d]`: the states in which an action may have an outcome that is not listed."""
        if self.confidence is None:
            return self.frontier
        return np.asarray(self.frontier | (self.confidence.doubt.any(axis=1) & ~self.terminal))

    @property
    def obstacle(self) -> str | None:
        """Why more steps would not confirm them, and what would, if that is known."""
        return self.confidence.obstacle if self.confidence else None

    @property
    def histories_tested(self) -> bool:
        return self.confidence is None or self.confidence.histories_tested

    @cached_property
    def discounted(self) -> "TabularDynamics":
        """The dynamics in which each action leads nowhere as often as it is doubted."""
        if self.confidence is None or not self.confidence.doubt[self.known].any():
            return self
        kept = sparse.diags_array(1 - self.confidence.doubt.ravel())
        return replace(self, transition=_tidy(kept @ self.transition), confidence=None)

    @cached_property
    def deterministic(self) -> bool:
        return bool(self.transition.nnz == self.known.sum())

    @cached_property
    def policy(self) -> Floats:
        """`[d, k]`: π(a | s)."""
        if self.behaviour is not None:
            return self.behaviour
        return np.asarray(self.known / np.maximum(self.known.sum(axis=1, keepdims=True), 1))

    @cached_property
    def joint(self) -> sparse.csr_array:
        """`[d·k, d]`: W[s·k + a, s'] = π(a | s) p(s' | s, a)."""
        return _tidy(sparse.diags_array(self.policy.ravel()) @ self.transition)

    @cached_property
    def marginal(self) -> sparse.csr_array:
        """`[d, d]`: J = Σ_a W^a."""
        joint = self.joint.copy()
        parts = (joint.data, joint.indices, joint.indptr[:: self.n_actions].copy())
        return _tidy(sparse.csr_array(parts, shape=(self.n_states, self.n_states)))

    def with_policy(self, policy: Floats | None) -> "TabularDynamics":
        """The same dynamics under another π; `None` is uniform over the known actions."""
        if policy is not None:
            policy = np.asarray(policy, float)
            if policy.shape != self.known.shape:
                raise InvmdpError(f"π must have the shape {self.known.shape}, not {policy.shape}")
            _require_distributions("π", policy.min(), policy.sum(axis=1))
        return replace(self, behaviour=policy)

    def absorbing(self, states: States) -> "TabularDynamics":
        """The dynamics in which these states, and the terminal ones, can never be left."""
        held, k = self.mask(states) | self.terminal, self.n_actions
        rows = np.flatnonzero(np.repeat(held, k))
        loops = sparse.csr_array((np.ones(len(rows)), (rows, rows // k)), self.transition.shape)
        moves = sparse.diags_array(np.repeat(~held, k).astype(float)) @ self.transition
        policy = np.where(
            self.policy.any(axis=1, keepdims=True) | ~held[:, None], self.policy, 1 / k
        )
        never = np.zeros_like(held)
        return replace(self, transition=_tidy(moves + loops), terminal=never, behaviour=policy)

    def ids(self, states: States) -> Ints:
        """The given states as a checked array of ids."""
        if type(states) is int and 0 <= states < self.n_states:
            return np.array(states)
        given = np.asarray(sorted(states) if isinstance(states, set) else states)
        if given.dtype == bool and given.shape == (self.n_states,):
            return np.flatnonzero(given)
        if given.size and (
            given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= self.n_states
        ):
            raise InvmdpError(f"states are integers from 0 to {self.n_states - 1}, not {states}")
        return given.astype(np.int64)

    def one_id(self, state: int) -> int:
        if (ids := self.ids(state)).size != 1:
            raise InvmdpError(f"this takes one state, not {state}")
        return int(ids.item())

    def mask(self, states: States) -> Bools:
        """The given states as a mask `[d]`."""
        mask = np.zeros(self.n_states, bool)
        mask[self.ids(states)] = True
        return mask

    def successors(self, states: Array) -> Successors:
        k, indptr = self.n_actions, self.transition.indptr
        rows = (np.asarray(states)[:, None] * k + np.arange(k)).ravel()
        lengths = indptr[rows + 1] - indptr[rows]
        asked = np.repeat(np.arange(len(rows)), lengths)
        entries = np.arange(len(asked)) + (indptr[rows] - np.cumsum(lengths) + lengths)[asked]
        state, probability = self.transition.indices[entries], self.transition.data[entries]
        known = (lengths > 0).reshape(-1, k)
        return Successors(asked // k, asked % k, state, probability, self.terminal[state], known)

    def sample(self, states: Ints, actions: Ints, rng: np.random.Generator) -> Ints:
        """A successor for each state and action; −1 where there is none or it is unknown."""
        actions = np.asarray(actions)
        if actions.size and (actions.min() < 0 or actions.max() >= self.n_actions):
            raise InvmdpError(f"actions are integers from 0 to {self.n_actions - 1}")
        rows, matrix = self.ids(states) * self.n_actions + actions, self.transition
        entries = draw_entries(matrix.indptr, matrix.data, rows, rng.random(len(rows)))
        return np.where(entries < 0, entries, matrix.indices[entries]) if matrix.nnz else entries

    def distances_from(self, start: States, depth: int | None = None) -> tuple[Floats, Ints]:
        """The fewest steps `[d]` to each state, up to `depth`, and the states that they reach.

        The steps are infinite where no way is known; the states come nearest first.
        """
        return _distances(self.forward_search, self.ids(start), depth)

    def distances_to(self, goal: States) -> tuple[Floats, Ints]:
        """The same for the steps in which each state can meet the goal."""
        return _distances(self._backward_search, self.ids(goal), None)

    @cached_property
    def forward_search(self) -> BreadthFirst:
        return BreadthFirst(self.transition.indptr[:: self.n_actions], self.transition.indices)

    @cached_property
    def _backward_search(self) -> BreadthFirst:
        arrivals = self.transition.tocsc()
        return BreadthFirst(arrivals.indptr, arrivals.indices // self.n_actions)

    def dense(self) -> Floats:
        """`[a, s, s']` = p(s' | s, a), NaN where a is unknown or s terminal."""
        table = self.transition.toarray().reshape(self.n_states, self.n_actions, self.n_states)
        return np.where(self.known[..., None], table, np.nan).swapaxes(0, 1)

    def to_tree(self) -> Tree:
        matrix = self.transition
        return {
            "transition": [matrix.data, matrix.indices, matrix.indptr],
            "terminal": self.terminal,
            "unique": self.unique,
            "residual": self.residual,
            "behaviour": self.behaviour,
            "confidence": self.confidence and vars(self.confidence),
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> "TabularDynamics":
        data, indices, indptr = tree["transition"]
        matrix = sparse.csr_array((data, indices, indptr), (len(indptr) - 1, len(tree["terminal"])))
        # Compiled loops trust these indices, so a damaged file must not get past here.
        matrix.check_format(full_check=True)
        parts = (tree[name] for name in ("terminal", "unique", "residual", "behaviour"))
        confidence = Confidence(**tree["confidence"]) if tree.get("confidence") else None
        return replace(cls(matrix, *parts), confidence=confidence)


def _distances(search: BreadthFirst, sources: Ints, depth: int | None) -> tuple[Floats, Ints]:
    search.search(sources.ravel(), depth=depth)
    return search.distances(), search.visited.astype(np.int64)


def _require_distributions(name: str, least: float, sums: Floats) -> None:
    """A row may also be empty, for what is unknown."""
    wrong = np.flatnonzero(~((sums == 0) | (np.abs(sums - 1) < _SUM_TOLERANCE)))
    if len(wrong) or least < 0:
        fault = f"row {wrong[0]} sums to {sums[wrong[0]]:g}" if len(wrong) else "one is negative"
        raise InvmdpError(f"{name} must be probabilities that sum to 1, but {fault}")


def _tidy(matrix: sparse.csr_array) -> sparse.csr_array:
    """Sorted, without duplicates or zeros, and with the one index type that is compiled for."""
    tidy: sparse.csr_array = matrix.tocsr().astype(float)
    tidy.sum_duplicates()
    tidy.eliminate_zeros()
    tidy.indices, tidy.indptr = sparse.safely_cast_index_arrays(tidy, np.int32)
    return tidy


@compiled
def draw_entries(indptr: Ints, probabilities: Floats, rows: Ints, uniform: Floats) -> Ints:
    """A random entry of each of these sparse rows; −1 if the row is empty."""
    drawn = np.full(len(rows), -1, np.int64)
    for position, row in enumerate(rows):
        left = uniform[position]
        for entry in range(indptr[row], indptr[row + 1]):
            if probabilities[entry] > 0:
                drawn[position] = entry
            left -= probabilities[entry]
            if left < 0:
                break
    return drawn
