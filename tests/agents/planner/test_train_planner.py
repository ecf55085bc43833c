from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import invmdp
from invmdp.experiments.oracles.tables import true_dynamics
from invmdp.experiments.reproductions.goals.paths import Referee
from invmdp.experiments.reproductions.goals.slippery import exact_success
from invmdp.planners.exploration import tabular


class Ring(gym.Env):
    """Actions −1, 0, 1 on a ring of 9. Staying on cell 6 ends the episode, with a reward."""

    action_space = spaces.Discrete(3, start=-1)

    def __init__(self, observation_space, show):
        self.observation_space, self.show = observation_space, show

    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return self.show(0), {}

    def step(self, action):
        assert type(action) is int
        self.cell = (self.cell + action) % 9
        won = self.cell == 6 and action == 0
        return self.show(self.cell), float(won), won, False, {}


def into_one_buffer(cell, buffer=np.zeros((3, 3), np.float32)):  # noqa: B008
    buffer[:] = np.eye(9)[cell].reshape(3, 3)
    return buffer


RINGS = [
    (spaces.Discrete(9, start=5), lambda cell: cell + 5),
    (spaces.MultiDiscrete([3, 3]), lambda cell: np.array(divmod(cell, 3))),
    (spaces.Tuple([spaces.Discrete(3)] * 2), lambda cell: divmod(cell, 3)),
    (spaces.Box(0, 1, (3, 3)), into_one_buffer),
    (
        spaces.Dict(name=spaces.Text(3), x=spaces.Box(0, 2, (1,))),
        lambda cell: {"name": "abc"[: 1 + cell % 3], "x": np.array([cell // 3], np.float32)},
    ),
]


@pytest.mark.parametrize(("space", "show"), RINGS)
def test_any_repeatable_space_is_learned_saved_and_loaded(tmp_path, space, show):
    env = Ring(space, show)
    invmdp.train_planner(env).save(tmp_path)
    agent = invmdp.load(tmp_path)
    assert agent.plan(show(0)).actions == (-1, -1, -1, 0)
    assert agent.plan(show(6)).actions == (0,)
    goal = deepcopy(show(2))
    assert agent.plan(show(0), goal).actions == (1, 1)
    episode = invmdp.play(agent, env)
    assert (episode.success, episode.steps) == (True, 4)


@pytest.mark.parametrize("name", ["MiniGrid-DoorKey-5x5-v0", "Taxi-v4", "CliffWalking-v1"])
def test_paths_are_shortest_in_the_true_env(name):
    referee = Referee(name, seed=1)
    agent = invmdp.train_planner(referee.env, seed=1)
    assert all(referee.from_every_start(agent))
    assert all(referee.between_random_pairs(agent, seed=0, pairs=100))


def test_a_neural_model_gives_shortest_paths_and_repeats_under_a_seed():
    referee = Referee("invmdp/SparseMaze-v0", seed=0)
    first, second = (invmdp.train_planner(referee.env, model="neural") for _ in range(2))
    assert all(referee.between_random_pairs(first, seed=0, pairs=100))
    np.testing.assert_array_equal(first.dynamics.residual, second.dynamics.residual)


def test_a_neural_model_reads_images():
    env = invmdp.make("invmdp/TextMap-v0", text="S.#\n..G", pixels=2)
    assert invmdp.play(invmdp.train_planner(env, model="neural"), env).steps == 3


def test_the_slippery_lake_is_crossed_nearly_as_often_as_is_possible():
    env = invmdp.make("FrozenLake-v1")
    agent, truth = invmdp.train_planner(env, steps=20_000), true_dynamics(env)
    assert agent.summary()["env_steps"] == 20_000
    assert exact_success(truth, 100, agent) > exact_success(truth, 100, None) - 0.02


def test_rare_slips_are_noticed():
    agent = invmdp.train_planner(invmdp.make("invmdp/SmallRooms-v0", slip=0.005), steps=5000)
    assert not agent.dynamics.deterministic


@pytest.mark.parametrize("exploration", ["planned", "uniform"])
def test_episode_ends_never_become_edges(exploration):
    env = invmdp.make("FrozenLake-v1", is_slippery=False, max_episode_steps=8)
    dynamics = invmdp.train_planner(env, steps=3000, exploration=exploration).dynamics
    truth = true_dynamics(env)
    known = dynamics.known.T
    assert known.sum() > 30
    np.testing.assert_array_equal(dynamics.dense()[known], truth.dense()[known])
    assert not dynamics.known[truth.terminal].any()


def test_a_large_world_is_left_once_no_shorter_way_can_exist(monkeypatch):
    monkeypatch.setattr(tabular, "LARGE_WORLD_STEPS", 500)
    rows = ["S" + "." * 59] + ["." * 60] * 59
    rows[4] = "...G" + "." * 56
    env = invmdp.make("invmdp/TextMap-v0", text="\n".join(rows), max_episode_steps=100)
    agent = invmdp.train_planner(env)
    plan = agent.plan(np.array([0, 0]))
    assert (len(plan), plan.shortest) == (7, True)
    assert not agent.summary()["fully_explored"]


def test_goals_may_be_observations_sets_predicates_or_text():
    agent, start = invmdp.train_planner("invmdp/SmallRooms-v0"), np.array([1, 1])
    goals = [(2, 5), np.array([2, 5]), {(6, 5), (2, 5)}, "2, 5", lambda o: o[1] == 5]
    assert [len(agent.plan(start, goal)) for goal in goals] == [5] * 5
    assert agent.plan(start, start).actions == ()
    with pytest.raises(invmdp.UnreachableError):
        agent.plan(start, (0, 0))
    with pytest.raises(invmdp.InvmdpError, match="name a `goal`"):
        agent.act(start)
    with pytest.raises(invmdp.InvmdpError, match="does not fit"):
        agent.act(np.array([1, 1, 1]), (2, 5))


def test_with_no_positive_reward_the_best_rewarded_ending_is_the_goal():
    env = invmdp.make("FrozenLake-v1", is_slippery=False, reward_schedule=(-1, -50, -1))
    agent = invmdp.train_planner(env)
    assert "best-paid" in agent.navigator.describe_goal(None)
    assert invmdp.play(agent, env).total_reward == -6


def test_a_budget_too_small_is_not_explored_and_a_later_run_can_go_on(tmp_path):
    env, start = invmdp.make("invmdp/SparseMaze-v0"), np.array([1, 1])
    agent = invmdp.train_planner(env, steps=40)
    with pytest.raises(invmdp.NotExploredError, match="goal was not found"):
        agent.act(start)
    with pytest.raises(invmdp.NotExploredError):
        agent.plan(start, (11, 11))
    agent.save(tmp_path)
    assert len(invmdp.train_planner(env, start_from=str(tmp_path)).plan(start)) == 20
    with pytest.raises(invmdp.InvmdpError, match="observation space"):
        invmdp.train_planner("Taxi-v4", start_from=str(tmp_path))
