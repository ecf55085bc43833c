"""A goal in which order and history count is followed by every kind of planner."""

from dataclasses import dataclass

import numpy as np
import pytest

import invmdp
from invmdp.contracts.cells import CellPattern
from invmdp.contracts.goal import Goal, InOrder, Matching
from invmdp.planners.goals.kinds import Satisfying

SIDE = 5


@dataclass(frozen=True)
class Tour(Goal):
    """Visit two cells in either order. Progress 1 and 2 say which came first."""

    first: tuple
    second: tuple
    n_stages = 3

    def advance(self, progress, arrivals):
        one, two = (
            arrivals.satisfying(lambda seen, cell=cell: tuple(seen) == cell)
            for cell in (self.first, self.second)
        )
        return progress | one | 2 * two


def manhattan(*cells):
    return int(np.abs(np.diff(cells, axis=0)).sum())


@pytest.mark.parametrize("abstraction", [None, "homomorphism"])
def test_history_counts_on_a_table(abstraction):
    env = invmdp.make("invmdp/TextMap-v0", text="S....\n" + ".....\n" * 4, max_episode_steps=50)
    agent, rng = invmdp.train_planner(env, abstraction=abstraction), np.random.default_rng(0)
    for cells in rng.integers(SIDE, size=(8, 2, 2)).tolist():
        one, two = map(tuple, cells)
        in_order = InOrder(tuple(Satisfying(lambda o, c=c: tuple(o) == c) for c in (one, two)))
        forwards, backwards = manhattan((0, 0), one, two), manhattan((0, 0), two, one)
        for goal, steps in [(in_order, forwards), (Tour(one, two), min(forwards, backwards))]:
            plan, episode = agent.plan((0, 0), goal), invmdp.play(agent, env, 0, goal)
            assert (len(plan), plan.shortest) == (steps, True)
            assert (episode.success, episode.steps) == (True, steps)


def test_a_grid_and_its_table_agree_on_a_round_trip(learned):
    there, back = (
        Matching((CellPattern("underfoot", position=cell),)) for cell in [(1, 3), (1, 1)]
    )
    goal, env = InOrder((there, back)), invmdp.make("MiniGrid-Empty-5x5-v0", layout=0)
    for agent in (learned("DoorKey-6x6-v0"), invmdp.train_planner(env)):
        assert len(agent.plan(env.reset()[0], goal)) == 2 + 2 + 2
        episode = invmdp.play(agent, env, 0, goal)
        assert (episode.success, episode.steps) == (True, 6)


@dataclass(frozen=True)
class InColumn(Goal):
    column: int

    def advance(self, progress, arrivals):
        return arrivals.satisfying(lambda seen: seen["pose"][1] == self.column)


def test_a_goal_of_one_stage_may_just_say_where_it_holds(learned):
    observation, _ = invmdp.make("MiniGrid-Empty-5x5-v0").reset()
    assert len(learned("DoorKey-6x6-v0").plan(observation, InColumn(3))) == 2


def test_skills_refuse_a_goal_in_which_history_counts():
    agent = invmdp.discover_skills("invmdp/SmallRooms-v0", horizon=4)
    with pytest.raises(invmdp.InvmdpError, match="depends on what came before"):
        agent.chain((1, 1), Tour((1, 2), (2, 2)))


@pytest.mark.parametrize("given", [("here",), ("ahead", (("kind", "mat"),))])
def test_a_malformed_pattern_is_refused(given):
    with pytest.raises(invmdp.InvmdpError, match=r"unknown place|pairs of"):
        CellPattern(*given)
