from copy import deepcopy

import pytest

import invmdp
from invmdp.experiments.oracles.layout_search import shortest_solution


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
