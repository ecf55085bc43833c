"""Seeded properties: random spaces survive every round trip, and plans from data are optimal."""

import itertools

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
from gymnasium import spaces

import invmdp
from invmdp.envs.codec import Codec
from invmdp.envs.source import Source
from invmdp.envs.spaces import require_same_space, space_from_tree, space_to_tree
from invmdp.storage.trees import load_tree, save_tree


def random_space(rng, depth=0):
    shape = tuple(rng.integers(1, 4, rng.integers(1, 4)).tolist())
    kind = rng.integers(8 if depth < 2 else 6)
    if kind >= 6:
        parts = [random_space(rng, depth + 1) for _ in range(rng.integers(1, 4))]
        named = spaces.Dict(list(zip(rng.permutation(list("xyz")).tolist(), parts, strict=False)))
        return spaces.Tuple(parts) if kind == 6 else named
    return [
        spaces.Discrete(rng.integers(1, 300), start=rng.integers(-5, 5)),
        spaces.MultiDiscrete(rng.integers(1, 9, shape), start=rng.integers(-2, 3, shape)),
        spaces.MultiBinary(shape),
        spaces.Box(-np.inf, np.inf, shape, rng.choice([np.float32, np.float64])),
        spaces.Box(0, 100, shape, rng.choice([np.uint8, np.int32])),
        spaces.Text(6) if depth else spaces.Box(-1, 1, ()),
    ][kind]


class Noise(gym.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space
        self.shown, self.taken = [], []

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        self.shown.append(self.observation_space.sample())
        self.taken.append(action)
        return self.shown[-1], 0.0, False, False, {}


@pytest.mark.parametrize("seed", range(60))
def test_spaces_and_experience_survive_files(seed, tmp_path):
    rng = np.random.default_rng(seed)
    actions = [spaces.Discrete(3, start=rng.integers(-2, 3)), spaces.Box(-2, 2, (2,))][seed % 2]
    env = Noise(space := random_space(rng), actions)
    save_tree(tmp_path / "space", space_to_tree(space))
    assert space_from_tree(load_tree(tmp_path / "space")) == space
    invmdp.save_transitions(tmp_path / "d.npz", invmdp.collect_experience(env, steps=20), env)
    np.testing.assert_array_equal(np.load(tmp_path / "d.npz")["actions"], env.taken)
    for given in (None, env):
        source = Source.of(given, tmp_path / "d.npz")
        assert (source.observation_space, source.action_space) == (space, actions)
        rows = source.data.next_observations
        np.testing.assert_equal([Codec(space).observation(row) for row in rows], env.shown)
    guessed = Source.of(None, dict(np.load(tmp_path / "d.npz")))
    np.testing.assert_array_equal(guessed.data.next_observations, rows)
    if space.shape is not None:
        require_same_space(guessed.observation_space, space, "observation")


@pytest.mark.parametrize("seed", range(12))
def test_plans_from_a_saved_model_of_shuffled_data_are_shortest(seed, tmp_path):
    rng = np.random.default_rng(seed)
    n, k = rng.integers(3, 14), rng.integers(2, 4)
    successor, names = rng.integers(n, size=(n, k)), rng.normal(size=(n, 3))
    state, action = np.divmod(rng.permutation(np.tile(np.arange(n * k), 30)), k)
    data = {"observations": names[state], "next_observations": names[successor[state, action]]}
    invmdp.train_planner(data=data | {"actions": action}).save(tmp_path)
    agent = invmdp.load(tmp_path)
    graph = nx.DiGraph(list(zip(state, successor[state, action], strict=True)))
    for start, goal in itertools.product(range(n), repeat=2):
        if not nx.has_path(graph, start, goal):
            with pytest.raises(invmdp.UnreachableError):
                agent.plan(names[start], goal=names[goal])
            continue
        plan, at = agent.plan(names[start], goal=names[goal]).actions, start
        for step in plan:
            at = successor[at, step]
        assert (at, len(plan)) == (goal, nx.shortest_path_length(graph, start, goal))
