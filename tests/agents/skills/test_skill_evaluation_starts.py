import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import invmdp
from invmdp.envs.textmap import TextMapEnv


class Lopsided(gym.Env):
    """Nine episodes in ten begin in a trap; from the other start, three ends can be chosen."""

    observation_space, action_space = spaces.Discrete(5), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.random() < 0.1)
        return self.state, {}

    def step(self, action):
        return 2 + int(action) * self.state, 0.0, True, False, {}


def evaluated(env, **settings):
    return invmdp.evaluate_skills(invmdp.discover_skills(env, **settings), env)


def test_equally_likely_starts_give_the_exact_mean():
    scored = evaluated(TextMapEnv("S#S......"), horizon=10)
    assert (scored.effective_skills, scored.estimate) == (pytest.approx(7**0.5), "exact")
    assert scored.reachable_ends == 4


def test_unequal_starts_keep_their_weights():
    assert evaluated(Lopsided(), horizon=1).effective_skills == pytest.approx(3**0.1, rel=0.02)


def test_a_sample_of_starts_is_not_called_exact_for_the_env():
    scored = evaluated(TextMapEnv("S" * 12), horizon=2)
    assert scored.estimate == "exact for a sample of starts"


def test_ends_that_exploration_missed_do_not_lift_coverage_past_one():
    agent = invmdp.discover_skills(TextMapEnv("S......"), horizon=1)
    planned = np.count_nonzero(agent.prior(np.array([0, 0])))
    scored = invmdp.evaluate_skills(agent, TextMapEnv("S......", teleport=0.3))
    assert (planned, scored.reachable_ends, scored.coverage) == (2, 7, 1)
