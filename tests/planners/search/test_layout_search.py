from copy import deepcopy

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

import invmdp
from invmdp.experiments.oracles.layout_search import shortest_solution
from invmdp.models.inference.dynamics import TabularDynamics
from invmdp.planners.search.astar import Cap, search


def table_of(successors):
    return TabularDynamics.given(np.eye(successors.shape[1])[successors])


@pytest.mark.parametrize("seed", range(5))
def test_search_on_a_table_agrees_with_scipy(seed):
    dynamics = table_of(np.random.default_rng(seed).integers(40, size=(2, 40)))
    distances = shortest_path(dynamics.marginal, unweighted=True, indices=0)
    for goal in range(40):
        found = search(dynamics, 0, lambda state, goal=goal: int(state != goal))
        assert found.exact
        assert (found.route.cost if found.route else np.inf) == distances[goal]


def test_a_capped_or_pruned_search_says_so():
    chain = table_of(np.array([np.minimum(np.arange(30) + step, 29) for step in (1, 2)]))
    capped = search(chain, 0, lambda state: int(state != 28), cap=Cap(states=5))
    pruned = search(chain, 0, lambda state: int(state != 28), keep=lambda state: state != 2)
    assert (capped.route, capped.exact) == (None, False)
    assert (len(pruned.route.actions), pruned.exact) == (15, False)


def brute_force(world):
    """Breadth-first search over whole copies of the env."""
    layer, seen = [world], set()
    for steps in range(1, 30):
        following = []
        for parent in layer:
            for action in range(6):
                child = deepcopy(parent)
                _, reward, terminated, _, _ = child.step(action)
                if reward:
                    return steps
                key = child.hash(), bool(child.carrying)
                if not terminated and key not in seen:
                    seen.add(key)
                    following.append(child)
        layer = following
    raise AssertionError("no solution")


@pytest.mark.parametrize("level", ["DoorKey-5x5-v0", "LavaGapS5-v0"])
def test_the_exact_search_agrees_with_brute_force(level):
    env = invmdp.make(f"MiniGrid-{level}")
    env.reset(seed=3)
    assert shortest_solution(env.unwrapped) == (True, brute_force(env.unwrapped))
