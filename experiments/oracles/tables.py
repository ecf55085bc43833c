"""The true dynamics of benchmark worlds, read from their internals. For scoring, never learning."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...contracts.arrays import Array, Bools, Floats, Ints
from ...contracts.errors import InvmdpError
from ...envs.spaces import Env, discrete_actions
from ...envs.textmap import MOVES, TextMapEnv


@dataclass(frozen=True)
class Truth:
    transition: sparse.csr_array
    """`[s·k + a, s']`. The rows of terminal states mean nothing."""
    terminal: Bools
    rewarded: Bools
    """`[d]`: the terminal states that pay a positive reward."""
    starts: Floats
    """`[d]`: the distribution of the first state."""
    observations: Array
    """`[d, ...]`: what each state shows."""

    def dense(self) -> Floats:
        """`[a, s, s']`."""
        d = len(self.terminal)
        return np.asarray(self.transition.toarray().reshape(d, -1, d).swapaxes(0, 1))

    def distances(self, sources: Ints) -> Floats:
        """`[sources, d]`: the fewest steps, by scipy's search and none of invmdp's planners."""
        from scipy.sparse.csgraph import shortest_path

        d = len(self.terminal)
        rows, successors = self.transition.nonzero()
        states = rows // (self.transition.shape[0] // d)
        live = ~self.terminal[states]
        graph = sparse.csr_array((np.ones(live.sum()), (states[live], successors[live])), (d, d))
        return shortest_path(graph, "D", unweighted=True, indices=sources)

    def success_within(self, steps: int, policy: Ints | None = None) -> Floats:
        """`[i, s, a]`: the probability of a rewarded termination within i + 1 steps, a the first.

        Args:
            policy: `[d]`: the action in each later state. By default, the best for the time left.
        """
        d, values, table = len(self.terminal), self.rewarded.astype(float), []
        for _ in range(steps):
            table.append(q := (self.transition @ values).reshape(d, -1))
            onward = q.max(axis=1) if policy is None else q[np.arange(d), policy]
            values = np.where(self.terminal, self.rewarded, onward)
        return np.array(table)


def true_dynamics(env: Env) -> Truth:
    """For a text map, whose states are its floor cells in reading order, or a toy-text env."""
    if isinstance(env.unwrapped, TextMapEnv):
        return _of_map(env.unwrapped)
    if env.has_wrapper_attr("P"):
        return _of_toy_text(env)
    raise InvmdpError(f"the true dynamics of {env} are not known")


def _of_map(world: TextMapEnv) -> Truth:
    d, k = len(world.floor), len(discrete_actions(world.action_space))
    ids = np.pad(np.full(world.map.walls.shape, -1), (0, 1), constant_values=-1)
    ids[tuple(world.floor.T)] = np.arange(d)
    beside = world.floor[:, None] + np.array(MOVES[:k])
    moved = ids[beside[..., 0], beside[..., 1]]
    moved = np.where(moved < 0, np.arange(d)[:, None], moved).ravel()
    intended = sparse.csr_array((np.ones(d * k), moved, np.arange(d * k + 1)), shape=(d * k, d))
    slips = sparse.csr_array((1 - world.slip) * np.eye(k) + world.slip / k)
    transition = sparse.csr_array(sparse.kron(sparse.eye_array(d), slips, format="csr") @ intended)
    if jump := world.teleport:
        transition = sparse.csr_array((1 - jump) * transition.toarray() + jump / d)
    goals = world.map.goals[tuple(world.floor.T)]
    starts = np.bincount(ids[tuple(world.map.starts.T)], minlength=d) / len(world.map.starts)
    shown = np.array([world.show(cell) for cell in world.floor]) if world.pixels else world.floor
    return Truth(transition, goals, goals, starts, shown)


def _of_toy_text(env: Env) -> Truth:
    table, k = env.get_wrapper_attr("P"), len(discrete_actions(env.action_space))
    outcomes = [
        (state * k + action, *outcome)
        for state, by_action in table.items()
        for action, possible in by_action.items()
        for outcome in possible
        if outcome[0] > 0
    ]
    rows, chance, successor, reward, ends = map(np.array, zip(*outcomes, strict=True))
    states = np.arange(len(table))
    return Truth(
        sparse.csr_array((chance, (rows, successor)), shape=(len(table) * k, len(table))),
        np.isin(states, successor[ends]),
        np.isin(states, successor[ends & (reward > 0)]),
        env.get_wrapper_attr("initial_state_distrib"),
        states,
    )
