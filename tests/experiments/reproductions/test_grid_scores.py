import gymnasium as gym
import numpy as np
import pytest

import invmdp
from invmdp.experiments.oracles.tables import true_dynamics
from invmdp.experiments.reproductions.grids.lakes import shortfall
from invmdp.experiments.reproductions.grids.scoring import Watched, score


def test_the_optimum_of_gymnasiums_large_lake_is_the_known_one():
    truth = true_dynamics(gym.make("FrozenLake8x8-v1"))
    assert truth.success_within(200)[-1, 0].max() == pytest.approx(0.913, abs=5e-4)


@pytest.mark.parametrize("patience", [30, 8])
def test_the_mean_shortfall_is_what_a_policy_loses(patience):
    env = Watched(gym.make("FrozenLake-v1", desc=["SFF", "FHF", "FFG"], max_episode_steps=30))
    truth, policy = true_dynamics(env), np.array([1, 3, 2, 0, 0, 1, 2, 1, 0])
    lost, won = [], []
    for seed in range(600):
        state, ended = env.reset(seed=seed)[0], False
        while not ended and len(env.actions) < patience:
            state, _, ended, *_ = env.step(policy[state])
        lost.append(shortfall(truth, 30, env.observations, env.actions))
        won.append(env.won)
    exact = truth.success_within(patience, policy)[-1, 0, policy[0]]
    assert np.mean(won) == pytest.approx(exact, abs=0.06)
    assert np.mean(lost) == pytest.approx(truth.success_within(30)[-1, 0].max() - exact, abs=0.06)


@pytest.mark.parametrize(("goal", "solved"), [(None, "3/3"), ((0, 1), "0/3")])
def test_a_level_is_solved_when_the_env_says_so_not_the_agent(goal, solved):
    env = invmdp.make("invmdp/TextMap-v0", text="S..G")
    assert score(invmdp.train_planner(env, goal=goal), env, range(3))["solved"] == solved
