"""Unrolling dynamics in time, with only the states that may lie between a start and its goal."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from ...contracts.arrays import Bools, Floats, Ints
from ...contracts.limits import check_horizon, check_memory
from .dynamics import Dynamics, States, Successors, TabularDynamics
from .recursion.general import Layer, Trellis

Hopeful: TypeAlias = Callable[[Ints, Successors, int], Bools]
"""From the goal of each outcome, the outcomes and the steps left after them, to those that may
still arrive. With no step left it must be exact."""
_ENTRY_BYTES = 64
"""An entry of a layer, with the temporary arrays that sorting it takes."""


def between(
    table: TabularDynamics, start: int, goal: States, horizon: int, policy: Floats | None = None
) -> Trellis:
    """One query on a table. Layers are made on demand, so that only messages take memory.

    Args:
        policy: `[d, k]`: the π in W. Without it, W is p(s' | s, a).
    """
    check_horizon(horizon)
    remaining, _ = table.distances_to(goal)
    depth, region = table.distances_from(start, horizon)
    region = region[(depth[region] + remaining[region] <= horizon) | (region == start)]
    depth, least = depth[region], remaining[start]
    n_nodes = np.maximum(horizon + 1 - depth - remaining[region], 0).sum()
    check_memory(8 * n_nodes, f"a horizon of {horizon:,}", "ask for a shorter one")
    position, farthest = np.zeros(table.n_states, np.int64), remaining[region].max()

    def nodes(step: float, left: float) -> Ints:
        near = region[depth.searchsorted(least - left) : depth.searchsorted(step, "right")]
        return np.asarray(near[remaining[near] <= left] if step else region[:1])

    @lru_cache(1)
    def layer(step: float, left: float) -> Layer:
        states, later = nodes(step, left), nodes(step + 1, left - 1)
        found, position[later] = table.successors(states), np.arange(len(later))
        weight = found.probability
        if policy is not None:
            weight = weight * policy[states[found.origin], found.action]
        kept = (remaining[found.state] < left) & (weight > 0)
        rows = found.origin[kept] * table.n_actions + found.action[kept]
        return Layer.of(
            rows, position[found.state[kept]], weight[kept], len(states), table.n_actions
        )

    last = nodes(horizon, 0)
    return Trellis(
        horizon,
        np.zeros(1, np.int64),
        np.where(remaining[last] == 0, 0, -np.inf),
        table.terminal[last],
        # Far from both ends, every step has the same layer.
        lambda step: layer(min(step, depth[-1] + 1), min(horizon - step, farthest + 1)),
        lambda step: nodes(step, horizon - step),
    )


def unrolled(
    dynamics: Dynamics, starts: Ints, goals: Ints, horizon: int, hopeful: Hopeful
) -> Trellis:
    """Many queries on any dynamics, with W = p(s' | s, a). Those with one goal share their nodes.

    Args:
        goals: `[q]`: a number for each query's goal, which only `hopeful` reads.
    """
    goal, states, starts = _distinct(goals, starts)
    k, layers, all_states, n_entries = dynamics.n_actions, [], [states], 0
    for left in reversed(range(horizon)):
        found = dynamics.successors(states)
        goal, n = goal[found.origin], len(states)
        kept = np.flatnonzero(hopeful(goal, found, left))
        n_entries += len(kept)
        check_memory(_ENTRY_BYTES * n_entries, f"the ways of {horizon} steps", "ask for fewer")
        goal, states, successor = _distinct(goal[kept], found.state[kept])
        rows = found.origin[kept].astype(np.int64) * k + found.action[kept]
        layers.append(Layer.of(rows, successor, found.probability[kept], n, k))
        all_states.append(states)
    final, terminal = np.zeros(len(states)), np.zeros(len(states), bool)
    if horizon:
        terminal[successor] = found.terminal[kept]
    return Trellis(horizon, starts, final, terminal, layers.__getitem__, all_states.__getitem__)


def following(
    dynamics: Dynamics, starts: Ints, goals: Ints, actions: Ints, hopeful: Hopeful
) -> Trellis:
    """The same, where each query takes only its own `actions` `[q, horizon]`."""

    def taken(query: Ints, found: Successors, left: int) -> Bools:
        chosen = found.action == actions[query, -1 - left]
        return np.asarray(chosen & hopeful(goals[query], found, left))

    return unrolled(dynamics, starts, np.arange(len(starts)), actions.shape[1], taken)


def _distinct(goals: Ints, states: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct pairs of a goal and a state, and which of them each given pair is."""
    keys, node = np.unique(goals.astype(np.int64) << 32 | states, return_inverse=True)
    return keys >> 32, keys & 0xFFFFFFFF, node
