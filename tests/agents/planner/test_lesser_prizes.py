"""Terminations that only look like the best there is, and limits that no spec declares."""

import gymnasium as gym
import pytest

import invmdp


class Exits(gym.Env):
    """A corridor that starts beside the lesser exit, cell 0, and ends at the better one."""

    observation_space, action_space = gym.spaces.Discrete(10), gym.spaces.Discrete(2)

    def __init__(self, pay):
        self.pay = pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.time = 2, 0
        return self.cell, {}

    def step(self, action):
        self.cell, self.time = self.cell + 2 * action - 1, self.time + 1
        ended = self.cell in (0, 9)
        reward = self.pay(self.cell == 9, 1 - 0.9 * self.time / 100, self.np_random) if ended else 0
        return self.cell, reward, ended, self.time == 100, {}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "pay",
    [
        lambda better, decay, rng: (1 if better else 0.5) + rng.normal(0, 0.05),
        lambda better, decay, rng: (1 if better else 0.5) * decay,
        lambda better, decay, rng: decay if better else 0.55,
    ],
)
def test_a_lesser_prize_that_varies_is_no_success(pay, seed):
    env = Exits(pay)
    assert invmdp.play(invmdp.train_planner(env, seed=seed), env, 0).success
    assert env.cell == 9


@pytest.mark.parametrize(("holes", "pay"), [("FFHH", 0), ("FFHH", -1)])
def test_holes_before_a_blocked_goal_are_no_success(holes, pay):
    lake = gym.make("FrozenLake-v1", desc=["SFFF", "FFFF", holes, "FFHG"], is_slippery=False)

    class Paying(gym.Wrapper):
        def step(self, action):
            observation, _, terminated, *rest = self.env.step(action)
            return observation, pay * terminated, terminated, *rest

    with pytest.raises(invmdp.InvmdpError, match="none is known to be a success"):
        invmdp.train_planner(Paying(lake)).plan(0)


def test_a_bare_time_limit_counts(tmp_path):
    def corridor():
        return Exits(lambda better, *_: float(better))

    invmdp.train_planner(corridor()).save(tmp_path)
    agent = invmdp.train_planner(
        gym.wrappers.TimeLimit(corridor(), 5), start_from=tmp_path, steps=0
    )
    assert agent.plan(2).probability == 0
