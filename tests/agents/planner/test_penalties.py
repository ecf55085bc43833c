"""`act` puts arriving first, and then weighs observed penalties beside the steps."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TransformReward

import invmdp

MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]
BOTH = pytest.mark.parametrize("abstraction", [None, "homomorphism"])


class Field(gym.Env):
    """m is mud. s is a spike that hurts one time in three. x kills one time in `1 / risk`."""

    action_space = spaces.Discrete(4)

    def __init__(self, rows, usual=-1.0, penalty=10.0, risk=0.1):
        self.rows, self.usual, self.penalty, self.risk = rows.split(), usual, penalty, risk
        self.observation_space = spaces.MultiDiscrete([len(self.rows), len(self.rows[0])])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.met = np.zeros(2, int), ""
        return self.cell, {}

    def step(self, action):
        cell, luck = self.cell + MOVES[action], self.np_random.random()
        if self.observation_space.contains(cell) and self.rows[cell[0]][cell[1]] != "#":
            self.cell = cell
        self.met += (mark := self.rows[self.cell[0]][self.cell[1]])
        hurt = mark == "m" or (mark == "s" and luck < 1 / 3)
        reward = self.usual - self.penalty * hurt + 20 * (mark == "G")
        return self.cell, reward, mark == "G" or (mark == "x" and luck < self.risk), False, {}


def crossed(env, steps=4000, **settings):
    invmdp.play(invmdp.train_planner(env, steps=steps, **settings), env, 0)
    return env.unwrapped.met


@BOTH
@pytest.mark.parametrize("mark", "ms")
@pytest.mark.parametrize(("usual", "penalty"), [(-1, 10), (0, 0.01), (0.5, 0.5), (-1e-4, 1e-3)])
def test_a_penalty_is_worth_a_detour(abstraction, mark, usual, penalty):
    env = Field(f".{mark}G ...", usual, penalty)
    assert crossed(env, abstraction=abstraction) == "...G"


@BOTH
@pytest.mark.parametrize(("penalty", "way"), [(1.5, "mG"), (2.5, "...G")])
def test_where_steps_cost_the_return_decides(abstraction, penalty, way):
    assert crossed(Field(".mG ...", penalty=penalty), abstraction=abstraction) == way


def test_dry_ground_is_preferred_where_most_is_mud():
    assert crossed(Field(".mmG .... mmmm mmmm mmmm mmmm")) == "....G"


@BOTH
def test_a_plan_stays_shortest(abstraction):
    agent = invmdp.train_planner(Field(".mG ..."), abstraction=abstraction, steps=2000)
    assert agent.act((0, 0)) == 2
    assert agent.plan((0, 0)).actions == (1, 1)


@BOTH
def test_a_penalty_is_paid_when_time_is_short(abstraction):
    env = gym.wrappers.TimeLimit(Field(".mG ..."), 12)
    agent = invmdp.train_planner(env, abstraction=abstraction, steps=3000)
    assert [agent.act((0, 0), step=step) for step in (0, 8, 9, 10)] == [2, 2, 1, 1]


@BOTH
def test_penalties_add_to_the_users_costs(abstraction):
    agent = invmdp.train_planner(Field(".mG ...", penalty=3), abstraction=abstraction, steps=2000)
    assert agent.act((0, 0), costs=[50, 50, 50, 50]) == 2
    assert agent.act((0, 0), costs=[50, 1, 50, 1]) == 1


@pytest.mark.parametrize("deviation", [0.01, 1.0])
def test_noise_is_no_penalty_and_hides_none(deviation):
    rng = np.random.default_rng(0)
    for rows, way in (("....G .....", "...G"), (".mG ...", "...G")):
        env = TransformReward(Field(rows, 0), lambda reward: reward + deviation * rng.normal())
        assert crossed(env) == way


@BOTH
def test_a_small_risk_of_not_arriving_outweighs_any_penalty(abstraction):
    env = Field(".xG .m.", penalty=1000, risk=0.02)
    assert crossed(env, abstraction=abstraction) == ".m.G"


@pytest.mark.parametrize("seed", range(5))
def test_of_two_equal_risks_the_one_without_mud_is_taken(seed):
    env = Field(".xmm .##. .x.G", risk=0.2)
    assert invmdp.train_planner(env, steps=10_000, seed=seed).act((0, 0)) == 2


@BOTH
@pytest.mark.parametrize("limit", [None, 200])
def test_the_slippery_cliff_is_walked_without_a_fall(abstraction, limit):
    env = invmdp.make("CliffWalking-v1", is_slippery=True, max_episode_steps=limit)
    agent = invmdp.train_planner(env, abstraction=abstraction)
    episodes = [invmdp.play(agent, env, seed) for seed in range(30)]
    assert all(episode.total_reward == -episode.steps for episode in episodes)
    assert np.mean([episode.steps for episode in episodes]) < 80
