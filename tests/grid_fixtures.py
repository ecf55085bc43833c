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
            trees[levels] = invmdp.train_planner([f"MiniGrid-{name}" for name in levels]).to_tree()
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
