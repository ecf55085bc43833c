"""Counting, inference and planning on large tables."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from ...contracts.arrays import Floats
from ...contracts.errors import InvmdpError
from ...envs.transitions import Transitions
from ...models.inference.dynamics import TabularDynamics
from ...models.inference.horizon import first_action
from ...models.inference.one_step import infer
from ...models.inverse.counts import fit_counts
from ...models.inverse.pairs import PairCounts
from ...models.inverse.transition_counts import TransitionCounts
from ...planners.tabular.goal_policy import GoalPolicy
from ...planners.tabular.shortest_path import Routes
from ..cases import Row, Seeds
from ..runs.run import Run
from .mazes import random_maze
from .race import race

_SLIP = 0.1
_ACCURACY = 1e-6


def counting(_run: Run, seeds: Seeds) -> Iterator[Row]:
    for seed in seeds(1):
        dynamics = random_maze(10_000, seed, _SLIP)
        for n in (10**6, 10**7):
            given = (uniform_transitions(dynamics, n, seed), dynamics.n_states, dynamics.n_actions)
            ours, theirs = partial(_count_and_infer, *given), partial(_count_forward, *given)
            yield race(f"{n:,} transitions", ours, "np.unique", theirs, 1)


def uniform_transitions(dynamics: TabularDynamics, n: int, seed: int) -> Transitions:
    rng = np.random.default_rng(seed)
    states = rng.choice(np.flatnonzero(~dynamics.terminal), n)
    actions = rng.integers(dynamics.n_actions, size=n)
    return Transitions.of(states, actions, dynamics.sample(states, actions, rng))


def _count_and_infer(data: Transitions, d: int, k: int) -> TabularDynamics:
    pairs, terminations = PairCounts.of(TransitionCounts.of(data, d, k))
    return infer(fit_counts(pairs), terminations.terminal)


def _count_forward(data: Transitions, d: int, k: int) -> Floats:
    keys = (data.observations * k + data.actions) * d + data.next_observations
    distinct, counts = np.unique(keys, return_counts=True)
    return np.asarray(counts / np.bincount(distinct // d, counts)[distinct // d])


def goal_queries(_run: Run, seeds: Seeds) -> Iterator[Row]:
    """From corner to corner, so that stopping at the goal saves nothing."""
    import networkx

    for seed in seeds(1):
        for cells in (10**4, 10**5, 10**6):
            dynamics = random_maze(cells, seed)
            graph, goal, size = dynamics.marginal, dynamics.n_states - 1, f"{cells:,} states"
            ours = partial(Routes(dynamics).plan, 0, goal)
            yield race(size, ours, "scipy", partial(breadth_first_order, graph, 0), 1.5, 15)
            if cells >= 10**5:
                network = networkx.DiGraph(np.transpose(graph.nonzero()).tolist())
                theirs = partial(networkx.shortest_path, network, 0, goal)
                yield race(size, ours, "networkx", theirs, 1 / 20, 3)


def goal_policies(_run: Run, seeds: Seeds) -> Iterator[Row]:
    for seed in seeds(1):
        for cells in (10**4, 10**5):
            dynamics = random_maze(cells, seed, _SLIP)
            ours, theirs = partial(_expected_steps, dynamics), partial(_value_iteration, dynamics)
            if not np.allclose(ours(), theirs(), rtol=_ACCURACY):
                raise InvmdpError("the goal policy and value iteration disagree")
            yield race(f"{cells:,} states", ours, "value iteration", theirs, 1 / 2, 2)


def _expected_steps(dynamics: TabularDynamics) -> Floats:
    return GoalPolicy(Routes(dynamics), dynamics.n_states - 1).expected_cost


def _value_iteration(dynamics: TabularDynamics) -> Floats:
    k = dynamics.n_actions
    by_action = [dynamics.transition[action::k] for action in range(k)]
    steps, change = np.zeros(dynamics.n_states), np.inf
    while change > _ACCURACY:
        updated = np.minimum.reduce([matrix @ steps for matrix in by_action]) + ~dynamics.terminal
        steps, change = updated, np.abs(updated - steps).max()
    return steps


def first_actions(_run: Run, seeds: Seeds) -> Iterator[Row]:
    for seed in seeds(1):
        for cells in (10**4, 10**5):
            dynamics = random_maze(cells, seed, _SLIP)
            ours = partial(first_action, dynamics, 0, dynamics.n_states - 1, 1000)
            theirs = partial(_bare_products, dynamics, 1000)
            yield race(f"{cells:,} states", ours, "1,000 products", theirs, 3, 2)


def _bare_products(dynamics: TabularDynamics, times: int) -> Floats:
    # Starting from ones keeps the peer clear of slow subnormal numbers.
    vector = np.ones(dynamics.n_states)
    for _ in range(times):
        vector = dynamics.marginal @ vector
    return vector
