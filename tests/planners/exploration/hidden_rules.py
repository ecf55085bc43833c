"""Rooms with one rule that a single try of each action does not reveal."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

import invmdp
from invmdp.contracts.monitor import Monitor

MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1), (0, 0)]


class Vault(gym.Env):
    """Two rooms with a door between them. The fifth action stays, and may pull a lever.

    `door(env)` says whether the door lets the agent in: True, False or "dies". It may read `luck`,
    `visited`, `pulled`, `pushes` (in a row), `time` and `coin` (drawn at each reset).
    """

    action_space = spaces.Discrete(5)

    def __init__(self, door, side=9, detour=False, pays=True):
        self.door, self.side, self.pays = door, side, pays
        self.gaps = (1, side - 1) if detour else (1,)
        self.observation_space = spaces.MultiDiscrete([side, side])
        self.goal = (1, side - 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.visited, self.pulled = (1, 0), set(), set()
        self.time, self.pushes, self.coin = 0, 0, self.np_random.random()
        return np.array(self.cell), {}

    def step(self, action):
        wall, (down, right) = self.side // 2, MOVES[action]
        row, column = cell = (self.cell[0] + down, self.cell[1] + right)
        free = 0 <= row < self.side and 0 <= column < self.side
        free = free and (column != wall or row in self.gaps)
        entering = cell == (1, wall) != self.cell
        self.time, self.pushes = self.time + 1, self.pushes + 1 if entering else 0
        if entering:
            self.luck = self.np_random.random()
            if (free := self.door(self)) == "dies":
                return np.array(cell), 0.0, True, False, {}
        self.cell = cell if free else self.cell
        self.visited.add(self.cell)
        if action == 4:
            self.pulled.add(self.cell)
        won = self.pays and self.cell == self.goal
        return np.array(self.cell), float(won), won, False, {}


def vault(door, limit=200, **kwargs):
    env = Vault(door, **kwargs)
    return gym.wrappers.TimeLimit(env, limit) if limit else env


def text_map(text, **kwargs):
    return invmdp.make("invmdp/TextMap-v0", text=text, **kwargs)


def open_room(side, **kwargs):
    rows = ["S" + "." * (side - 1), *["." * side] * (side - 2), "." * (side - 1) + "G"]
    return text_map("\n".join(rows), **kwargs)


def arrival_rate(env, plan, goal, episodes=400):
    """How often the plan's actions reach the goal in the real env."""
    arrivals = 0
    for seed in range(episodes):
        env.reset(seed=seed)
        for action in plan.actions:
            observation, _, terminated, truncated, _ = env.step(action)
            if (arrived := tuple(observation) == goal) or terminated or truncated:
                break
        arrivals += arrived
    return arrivals / episodes


class Notes(Monitor):
    def __init__(self):
        self.text = ""

    def note(self, text):
        self.text += text
