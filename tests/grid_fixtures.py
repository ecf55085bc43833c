import pytest
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Goal, Lava, Wall
from minigrid.minigrid_env import MiniGridEnv

import invmdp
from invmdp.agents.planner.agent import PlannerAgent


@pytest.fixture(scope="session")
def learned():
    """Gives a fresh copy of the agent learned on some levels, which are learned only once."""
    trees = {}

    def agent_for(*levels):
        if levels not in trees:
            # Confirming every colour of several levels would take most of the suite's time.
            steps = 10_000 if len(levels) > 1 else None
            names = [f"MiniGrid-{name}" for name in levels]
            trees[levels] = invmdp.train_planner(names, steps=steps).to_tree()
        return PlannerAgent.from_tree(trees[levels])

    return agent_for


@pytest.fixture
def drawn():
    """Gives an env drawn as text: > agent, # wall, G goal, ~ lava, and the things in a legend."""

    def env_for(picture, mission="get to the goal", **legend):
        return invmdp.make(Drawn(picture.split(), mission, legend))

    return env_for


class Drawn(MiniGridEnv):
    def __init__(self, rows, mission, legend):
        super().__init__(MissionSpace(lambda: mission), width=len(rows[0]), height=len(rows))
        self.rows, self.legend = rows, {"#": Wall, "G": Goal, "~": Lava} | legend

    def _gen_grid(self, width, height):
        self.grid = Grid(width, height)
        for y, row in enumerate(self.rows):
            for x, mark in enumerate(row):
                if mark == ">":
                    self.agent_pos, self.agent_dir = (x, y), 0
                elif mark != ".":
                    self.grid.set(x, y, self.legend[mark]())


class Room(MiniGridEnv):
    """A walled room for `furnish` to fill. `judge` may change a step's reward and termination."""

    def __init__(self, width=8, height=5, mission="get to the green goal square"):
        super().__init__(MissionSpace(lambda: mission), width=width, height=height, max_steps=300)

    def _gen_grid(self, width, height):
        self.grid = Grid(width, height)
        self.grid.wall_rect(0, 0, width, height)
        self.agent_pos, self.agent_dir = (2, self._rand_int(1, height - 1)), self._rand_int(0, 4)
        self.furnish()

    def step(self, action):
        before = tuple(self.agent_pos)
        view, reward, terminated, truncated, info = super().step(action)
        self.moved = before != tuple(self.agent_pos)
        return view, *self.judge(reward, terminated), truncated, info

    def judge(self, reward, terminated):
        return reward, terminated


def arrives(env, plan):
    for action in plan.actions:
        _, reward, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            return reward > 0
    return False
