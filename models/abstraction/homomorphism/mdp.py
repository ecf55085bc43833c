"""Dynamics together with the reward or goal that an image must preserve."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ....contracts.arrays import Array, Bools, Floats, Ints, Tree
from ....contracts.errors import InvmdpError
from ...inference.dynamics import States, TabularDynamics
from ...inference.identify.checks import numeric, rounding_error

ROUNDING = 1e-9
"""Double-precision numbers that differ by less than this share of themselves are equal."""
_STOCHASTIC = 1e-5
"""How far from one a row of probabilities may sum: single precision passes."""
_SUM_MARGIN = 4
"""Sums of probabilities are compared, and they err by more than one of their terms."""
_ABSENT_KIND = 3
"""Follows the kinds of non-terminal, terminal and goal states."""


@dataclass(frozen=True)
class FiniteMDP:
    """Make one by `with_reward` or `with_goal`."""

    dynamics: TabularDynamics
    reward: Floats
    """`[d, k]`: R(s, a). A terminal state pays its row for ever."""
    goal: Bools
    """`[d]`: the goal states, which are terminal. There are none where a reward is preserved."""

    @classmethod
    def with_reward(cls, dynamics: TabularDynamics | Array, reward: ArrayLike) -> "FiniteMDP":
        """Nothing is paid after a termination, and an untried action pays the least there is.

        Args:
            dynamics: Inferred dynamics, or an array `[a, s, s']`.
            reward: R(s, a) as `[d, k]`, one for each action, or one for all.
        """
        dynamics = _checked(dynamics)
        table = np.where(dynamics.known, _table("reward", reward, dynamics), 0.0)
        table[~dynamics.known & ~dynamics.terminal[:, None]] = table.min()
        return cls(dynamics, table, np.zeros(dynamics.n_states, bool))

    @classmethod
    def with_goal(
        cls, dynamics: TabularDynamics | Array, goal: States, costs: ArrayLike = 1.0
    ) -> "FiniteMDP":
        """Each step pays minus its cost until the goal is met; other terminations pay for ever."""
        dynamics = _checked(dynamics)
        goals, table = dynamics.mask(goal), _table("costs", costs, dynamics)
        if not goals.any():
            raise InvmdpError("the goal holds no state; name at least one")
        if not (table > 0).all():
            raise InvmdpError(f"costs must be positive, not {table.min():g}")
        stopped = TabularDynamics.given(dynamics.transition, dynamics.terminal | goals)
        reward = -np.where(stopped.known, table, table.max())
        reward[goals] = 0.0
        return cls(stopped, reward, goals)

    @property
    def n_states(self) -> int:
        return self.dynamics.n_states

    @property
    def n_actions(self) -> int:
        return self.dynamics.n_actions

    @cached_property
    def rounding(self) -> float:
        """`ROUNDING`, or more where the probabilities show that they were held less precisely."""
        matrix = self.dynamics.transition
        departure = np.abs(matrix.sum(axis=1) - self.dynamics.known.ravel()).max()
        return max(ROUNDING, _SUM_MARGIN * max(rounding_error(matrix.data), float(departure)))

    @cached_property
    def present(self) -> Bools:
        """`[d]`: false for a state of which nothing is known, not even a way into it."""
        present = self.dynamics.known.any(axis=1) | self.dynamics.terminal
        present[self.dynamics.transition.indices] = True
        return np.asarray(present)

    @cached_property
    def kinds(self) -> Ints:
        """`[d]`: states of different kinds never merge.

        Non-terminal, terminal and goal states are three kinds. A state with an untried action is a
        kind of its own, since that action may do anything.
        """
        alone = self.dynamics.frontier & self.present
        shared = np.where(
            self.present, self.dynamics.terminal.astype(int) + self.goal, _ABSENT_KIND
        )
        return np.where(alone, _ABSENT_KIND + 1 + np.arange(self.n_states), shared)

    @cached_property
    def with_self_loops(self) -> sparse.csr_array:
        """`[d·k, d]`: the transitions, in which terminal states and untried actions stay put."""
        matrix, rows = self.dynamics.transition, np.flatnonzero(~self.dynamics.known.ravel())
        loops = sparse.csr_array((np.ones(len(rows)), (rows, rows // self.n_actions)), matrix.shape)
        return sparse.csr_array(matrix + loops)

    def pairs_of(self, states: Ints) -> Ints:
        """`[n, k]`: the rows s·k + a of these states."""
        return states[:, None] * self.n_actions + np.arange(self.n_actions)

    def into_blocks(self, block: Ints) -> sparse.csr_array:
        """`[d·k, blocks]`: P(f⁻¹(b) | s, a), where `block` is f."""
        matrix = self.dynamics.transition
        parts = (matrix.data.copy(), block[matrix.indices], matrix.indptr.copy())
        merged = sparse.csr_array(parts, shape=(matrix.shape[0], int(block.max()) + 1))
        merged.sum_duplicates()
        return merged

    def to_tree(self) -> Tree:
        return {"dynamics": self.dynamics.to_tree(), "reward": self.reward, "goal": self.goal}

    @classmethod
    def from_tree(cls, tree: Tree) -> "FiniteMDP":
        dynamics = TabularDynamics.from_tree(tree["dynamics"])
        return cls(dynamics, tree["reward"].reshape(dynamics.known.shape), tree["goal"])


def _checked(dynamics: TabularDynamics | Array) -> TabularDynamics:
    if not isinstance(dynamics, TabularDynamics):
        table = numeric("the dynamics", dynamics).astype(float)
        if table.ndim != 3 or table.shape[1] != table.shape[2] or not table.size:
            raise InvmdpError(f"the dynamics have the shape {table.shape}; give them as [a, s, s']")
        dynamics = TabularDynamics.given(table)
    if not dynamics.known.any():
        raise InvmdpError("the dynamics hold no transition; give or learn some")
    totals = dynamics.transition.sum(axis=1)
    wrong = dynamics.known.ravel() & ~(np.abs(totals - 1) <= _STOCHASTIC)
    if wrong.any():
        state, action = divmod(int(wrong.argmax()), dynamics.n_actions)
        raise InvmdpError(
            f"p(· | s={state}, a={action}) sums to {totals[wrong][0]:g}; make it sum to 1, and "
            "order an array's axes [a, s, s']"
        )
    return dynamics


def _table(name: str, values: ArrayLike, dynamics: TabularDynamics) -> Floats:
    given, (d, k) = numeric(f"the {name}", values).astype(float), dynamics.known.shape
    if given.shape not in ((), (k,), (d, k)):
        raise InvmdpError(
            f"the shape of the {name} is {given.shape}; give one number, one for each of the {k} "
            f"actions, or a table of {d} states by {k} actions"
        )
    table = np.broadcast_to(given, (d, k))
    if (wrong := dynamics.known & ~np.isfinite(table)).any():
        raise InvmdpError(f"the {name} must be finite, not {table[wrong][0]}")
    return np.where(np.isfinite(table), table, table[dynamics.known].max())
