import games
import numpy as np
import pytest

import invmdp
from invmdp.contracts.cells import CellPattern
from invmdp.contracts.goal import Matching
from invmdp.models.grid.termination import SUCCESS
from invmdp.planners.search.heuristics import GoalHeuristic
from invmdp.planners.search.planning import task_goal


@pytest.mark.parametrize("game", [games.Boxes, games.Tolls, games.Gems, games.Lever, games.Pair])
def test_the_bound_is_never_above_the_true_distance(game):
    agent, n_dead = games.trained(game), 0
    for seed in range(4):
        dynamics = agent.navigator.dynamics(game().reset(seed=seed)[0])
        table, states = dynamics.tabulate()
        distances = table.distances_to(dynamics.statuses(states) & SUCCESS > 0)[0]
        goal = task_goal(dynamics.model, dynamics.mission)
        bounds = GoalHeuristic(dynamics, goal, 0.0)(states, 0 * states)[1]
        assert (bounds <= distances).all()
        n_dead += np.isinf(bounds).sum()
    assert (n_dead > 0) == (game is games.Boxes)


def test_a_box_in_a_corner_is_a_dead_end_with_no_search():
    (env := games.Boxes()).reset(seed=0)
    env.cells[1:-1, 1:-1], env.player = games.FLOOR, (3, 3)
    env.cells[1, 1], env.cells[4, 4] = games.BOX, games.TARGET
    dynamics, start = games.trained(games.Boxes).navigator.dynamics(env.observe()), np.zeros(1, int)
    goal = task_goal(dynamics.model, dynamics.mission)
    assert np.isinf(GoalHeuristic(dynamics, goal, 0.0)(start + dynamics.start, start)[1]).all()
    with pytest.raises((invmdp.UnreachableError, invmdp.NotExploredError)):
        games.trained(games.Boxes).plan(env.observe())


def test_a_user_can_ask_that_cells_be_gone():
    goal, env = Matching((CellPattern("nowhere", ((0, games.COIN),)),)), games.Tolls()
    plan = games.trained(games.Tolls).plan(env.reset(seed=0)[0], goal)
    coins = [(env.step(action)[0]["grid"] == games.COIN).any() for action in plan.actions]
    assert coins == [True] * (len(plan) - 1) + [False]
