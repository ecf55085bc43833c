import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

import invmdp
from invmdp.models.inference.dynamics import TabularDynamics
from invmdp.planners.search.astar import search
from invmdp.planners.search.heuristics import GoalHeuristic

RICH = ("DoorKey-6x6-v0", "LavaGapS5-v0", "KeyCorridorS3R1-v0", "ObstructedMaze-1Dlhb-v0")


def table_of(successors):
    return TabularDynamics.given(np.eye(successors.shape[1])[successors])


class Visiting:
    """A blind heuristic for visiting some states in order."""

    def __init__(self, *states):
        self.states, self.n_stages = np.array(states), len(states)

    def __call__(self, states, progress):
        progress = progress + (states == self.states[progress])
        return progress, (progress < self.n_stages).astype(float)


def never(_):
    return False


@pytest.mark.parametrize("seed", range(5))
def test_search_on_a_table_agrees_with_scipy(seed):
    rng, n = np.random.default_rng(seed), 600
    successors, costs = rng.integers(n, size=(3, n)), 1 + (seed % 2) * rng.random(3) * 4
    weights = np.full((n, n), np.inf)
    np.minimum.at(weights, (np.arange(n), successors), costs[:, None])
    distances, dynamics = shortest_path(weights), table_of(successors)
    for first, second in rng.permutation(n)[:40].reshape(-1, 2):
        for heuristic, truth in [
            (Visiting(first), distances[0, first]),
            (Visiting(first, second), distances[0, first] + distances[first, second]),
        ]:
            found = search(dynamics, 0, heuristic, never, costs=lambda _: costs[None])
            assert found.exact
            route = found.route
            assert (costs[route.actions].sum() if route else np.inf) == pytest.approx(truth)
            if route:
                assert successors[route.actions, route.states[:-1]].tolist() == route.states[1:]


def test_a_capped_or_pruned_search_says_so():
    chain = table_of(np.array([np.minimum(np.arange(30) + step, 29) for step in (1, 2)]))
    capped = search(chain, 0, Visiting(28), lambda n_nodes: n_nodes > 5)
    pruned = search(chain, 0, Visiting(28), never, pruning=lambda states, _: states != 2)
    assert (capped.route, capped.exact) == (None, False)
    assert (len(pruned.route.actions), pruned.exact) == (15, False)


@pytest.mark.parametrize("level", ["DoorKey-5x5-v0", "KeyCorridorS3R1-v0", "UnlockPickup-v0"])
def test_the_relaxed_distance_never_exceeds_the_tabulated_one(learned, level):
    observation, _ = invmdp.make(f"MiniGrid-{level}").reset(seed=1)
    dynamics = learned(*RICH).navigator.dynamics(observation)
    table, states = dynamics.tabulate(depth=18)
    mission = dynamics.mission
    goals = [
        mission.final.holds(dynamics.model.perceive.state(p)) for p in dynamics.percepts(states)
    ]
    true, _ = table.distances_to(np.array(goals))
    _, bounds = GoalHeuristic(dynamics, mission.goal, 0.5)(states, np.zeros(len(states), int))
    assert bounds[0] > 1
    assert np.isfinite(true[0])
    assert ((bounds == 0) == goals).all()
    assert (bounds <= true).all()


def test_each_generated_state_has_one_number(learned):
    observation, _ = invmdp.make("MiniGrid-KeyCorridorS3R1-v0").reset(seed=0)
    dynamics = learned(*RICH).navigator.dynamics(observation)
    table, states = dynamics.tabulate()
    live = dynamics.percepts(states[~table.terminal])
    assert len(set(live)) == len(live) > 100
