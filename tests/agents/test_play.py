"""Planners, controllers and skills are played and judged alike."""

import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TransformReward

import invmdp
from invmdp.agents.skills_reaching import reach
from invmdp.envs.success import Criterion
from invmdp.experiments.cli import main

QUICK = {"width": 16, "batch": 16, "warm_up": 50}


class Countdown(gym.Env):
    """Terminates at the third step, whatever is done."""

    observation_space, action_space = spaces.Box(0, 3, (1,)), spaces.Box(-1, 1, (1,))

    def __init__(self, prize=0.0, flag=None):
        self.prize, self.info = prize, {} if flag is None else {"success": flag}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return np.float32([0]), {}

    def step(self, action):
        self.time += 1
        ended = self.time == 3
        return np.float32([self.time]), 1 + ended * self.prize, ended, False, self.info


gym.register("Countdown-v0", Countdown)


@pytest.fixture(scope="module")
def controller():
    return invmdp.train_controller(Countdown(prize=10), steps=30, **QUICK)


@pytest.mark.parametrize(
    ("env", "success", "criterion"),
    [
        (Countdown(10), True, Criterion.REWARD),
        (Countdown(1), False, Criterion.REWARD),
        (Countdown(0), False, Criterion.REWARD),
        (Countdown(10, flag=False), False, Criterion.FLAG),
        (Countdown(0, flag=True), True, Criterion.FLAG),
    ],
)
def test_a_controller_plays_to_the_end_and_is_judged(controller, env, success, criterion):
    episode = invmdp.play(controller, env, 0)
    assert (episode.success, episode.criterion, episode.steps) == (success, criterion, 3)
    assert episode.total_reward == 3 + env.prize


def test_a_controller_takes_no_goal(controller):
    with pytest.raises(invmdp.InvmdpError, match="leave out the `goal`"):
        invmdp.play(controller, Countdown(), goal=1)


@pytest.mark.parametrize(("kwargs", "rate"), [({"flag": False}, 0), ({"prize": 5}, 1), ({}, None)])
def test_control_reports_a_rate_wherever_success_is_defined(kwargs, rate, tmp_path):
    options = ["--steps", "30", "--episodes", "2", "--kwargs", json.dumps(kwargs)]
    assert not main(["control", "Countdown-v0", *options, "--out", str(tmp_path / "run")])
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    assert summary.get("success_rate") == rate
    assert ("success_criterion" in summary) == (rate is not None)


def test_vector_rewards_are_refused_in_one_line(controller):
    env = TransformReward(Countdown(), lambda reward: np.array([reward, 0]))
    with pytest.raises(invmdp.InvmdpError, match="vector of 2"):
        invmdp.play(controller, env)
    with pytest.raises(invmdp.InvmdpError, match="vector of 2"):
        invmdp.train_controller(env, steps=30, **QUICK)


def test_skills_reach_the_goal_and_not_a_hole_that_pays_a_living_bonus():
    env = TransformReward(gym.make("FrozenLake-v1", is_slippery=False), lambda r: r + 0.01)
    agent = invmdp.discover_skills(env, horizon=2, steps=2000)
    attempt = reach(agent, env, env.reset(seed=0)[0])
    assert (attempt.success, attempt.observation, attempt.steps) == (True, 15, 6)
