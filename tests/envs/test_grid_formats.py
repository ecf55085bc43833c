"""Cells may have any attributes and values, and grids any size."""

import gymnasium as gym
import numpy as np
import pytest
from grid_fixtures import Room, arrives
from gymnasium import spaces
from minigrid.core import constants
from minigrid.core.world_object import Door, Goal, Key, WorldObj
from minigrid.wrappers import StochasticActionWrapper
from scipy.sparse.csgraph import shortest_path

import invmdp

MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
HOLE, GOAL = 700, 31


class Lake(gym.Env):
    """A new map at each reset, with no walls. Further layers hold scenery."""

    action_space = spaces.Discrete(4)

    def __init__(self, side=5, layers=()):
        self.side, self.layers = side, layers
        grid = spaces.Box(0, 999, (side, side, *layers), np.int64)
        position = spaces.MultiDiscrete([side, side])
        self.observation_space = spaces.Dict(grid=grid, position=position)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = np.zeros(2, int)
        while True:
            self.map = HOLE * (self.np_random.random((self.side, self.side)) < 0.2)
            self.map[0, 0], self.map[-1, -1] = 0, GOAL
            if np.isfinite(self.distance()):
                return self.observe(), {}

    def distance(self):
        cells = np.argwhere(self.map != HOLE)
        return shortest_path(np.abs(cells[:, None] - cells).sum(-1) == 1, indices=0)[-1]

    def observe(self):
        scenery = np.full((*self.map.shape, *self.layers), 9)
        np.atleast_3d(scenery)[..., 0] = self.map
        return {"grid": scenery, "position": self.cell.copy()}

    def step(self, action):
        self.cell = (self.cell + MOVES[action]).clip(0, self.side - 1)
        code = self.map[tuple(self.cell)]
        return self.observe(), float(code == GOAL), code != 0, False, {}


@pytest.mark.parametrize("layers", [(), (5,)])
def test_a_coded_grid_is_solved_at_another_size(layers, tmp_path):
    invmdp.train_planner(Lake(5, layers), model="local").save(tmp_path)
    agent, env = invmdp.load(tmp_path), Lake(9, layers)
    for seed in range(10):
        plan = agent.plan(observation := env.reset(seed=seed)[0])
        assert (len(plan), plan.shortest) == (env.distance(), True)
        assert len(agent.plan(observation, "8,8")) == len(plan)
        assert arrives(env, plan)


class Gem(WorldObj):
    def __init__(self, colour):
        super().__init__("gem", colour)

    def can_pickup(self):
        return True


class Vault(Room):
    def furnish(self):
        self.grid.vert_wall(5, 0)
        self.put_obj(Door("orange", is_locked=True), 5, 2)
        self.put_obj(Gem("orange"), 7, 1)
        self.place_obj(Key("orange"), (1, 1), (3, 3))

    def judge(self, reward, terminated):
        return (1.0, True) if isinstance(self.carrying, Gem) else (reward, terminated)


def test_a_seventh_colour_and_a_twentieth_kind(monkeypatch):
    monkeypatch.setitem(constants.COLOR_TO_IDX, "orange", 6)
    monkeypatch.setitem(constants.OBJECT_TO_IDX, "gem", 19)
    env = invmdp.make(Vault(width=9, mission="pick up the orange gem"))
    agent = invmdp.train_planner(env)
    observation, _ = env.reset(seed=0)
    assert env.observation_space.contains(observation)
    assert arrives(env, agent.plan(observation))
    assert "1 ahead is gem" in agent.navigator.rules()


class Hall(Room):
    def furnish(self):
        self.put_obj(Goal(), self.width - 2, 1)


@pytest.mark.parametrize("width", [256, 290])
def test_a_minigrid_may_be_wider_than_a_byte(learned, width):
    env = invmdp.make(Hall(width=width, height=4))
    assert arrives(env, learned("DoorKey-6x6-v0").plan(env.reset(seed=0)[0]))
    assert env.observation_space.contains(env.reset(seed=0)[0])


def test_an_id_whose_entry_point_wraps_a_minigrid(monkeypatch):
    def build():
        return StochasticActionWrapper(gym.make("MiniGrid-Empty-5x5-v0"), 1.0)

    monkeypatch.setitem(
        gym.registry, "Wrapped-v0", gym.envs.registration.EnvSpec("Wrapped-v0", build)
    )
    env = invmdp.make("Wrapped-v0")
    assert invmdp.play(invmdp.train_planner(env), env, 0).success
