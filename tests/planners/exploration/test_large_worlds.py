"""Exploration of large worlds, and of worlds whose observations do not repeat."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hidden_rules import open_room, text_map

import invmdp
from invmdp.envs.recorder import Recorder
from invmdp.envs.uniform import Uniform
from invmdp.planners.exploration import tabular
from invmdp.planners.exploration.frontier import Frontier


def serpentine(side):
    rows = [["."] * side if row % 2 == 0 else ["#"] * side for row in range(side)]
    for row in range(1, side, 2):
        rows[row][-(row % 4 == 1)] = "."
    rows[0][0], rows[-1][-1] = "S", "G"
    return text_map("\n".join(map("".join, rows)))


@pytest.mark.parametrize("world", [serpentine, lambda n: open_room(n, max_episode_steps=10 * n)])
def test_steps_and_whole_table_work_keep_in_step_with_the_world(world, monkeypatch):
    monkeypatch.setattr(tabular, "LARGE_WORLD_STEPS", 2000)
    rebuilds, build = [], Frontier.__init__
    monkeypatch.setattr(Frontier, "__init__", lambda *given: rebuilds.append(build(*given)))
    env = world(101)
    experience = invmdp.collect_experience(env, steps=80_000, exploration="planned")
    assert invmdp.train_planner(env, data=experience).summary()["fully_explored"]
    assert len(rebuilds) < 40


def test_a_world_too_large_to_confirm_is_solved_and_says_so():
    env = open_room(100, max_episode_steps=1000)
    agent = invmdp.train_planner(env)
    plan, other = agent.plan((0, 0)), agent.plan((99, 0), (0, 99))
    assert (len(plan), plan.probability, plan.shortest) == (198, 1, False)
    assert (len(other), 0.9 < other.probability < 1) == (198, True)
    assert agent.summary()["env_steps"] < 120_000


class Drift(gym.Env):
    """A point that three actions push about, seen through `show(position, rng)`."""

    action_space = spaces.Discrete(3)
    observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)

    def __init__(self, show, friction):
        self.show, self.friction, self.taken = show, friction, []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.time = 0.0, 0
        return np.zeros(2), {}

    def step(self, action):
        self.taken.append(action)
        self.position, self.time = self.friction * self.position + action - 1, self.time + 1
        shown = np.array([self.position, self.show(self.np_random)])
        return shown, 0.0, False, self.time == 30, {}


@pytest.mark.parametrize("exploration", ["planned", "uniform"])
@pytest.mark.parametrize(
    ("show", "friction"),
    [(lambda rng: rng.random(), 1), (lambda _: 0, 0.9), (lambda rng: rng.integers(20_000), 1)],
    ids=["noise", "continuous", "a large discrete noise"],
)
def test_observations_that_do_not_repeat_get_advice_that_helps(show, friction, exploration):
    env = Drift(show, friction)
    with pytest.raises(invmdp.InvmdpError, match="abstraction=exbmdp") as caught:
        invmdp.train_planner(env, exploration=exploration).plan(np.zeros(2))
    assert "more `steps`" not in str(caught.value)
    assert len(env.taken) <= 210_000
    assert np.bincount(env.taken).max() < 0.4 * len(env.taken)


def test_a_long_record_is_given_back_whole_from_any_step():
    env = gym.make("FrozenLake-v1")
    recorder = Recorder(env, int, 0, 45_000)
    recorder.explore(Uniform(env.action_space, 50_000))
    whole = recorder.transitions()
    assert len(whole) == 45_000
    assert (whole.continues() | whole.terminated | whole.truncated)[:-1].all()
    for since in (1, 19_999, 20_000, 40_000, 44_999):
        np.testing.assert_equal(recorder.transitions(since).columns(), whole[since:].columns())


def test_a_vector_reward_gets_one_line():
    env = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: np.full(2, reward))
    with pytest.raises(invmdp.InvmdpError, match="a vector of 2 numbers"):
        invmdp.train_planner(env)
