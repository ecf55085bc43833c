import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

import invmdp
from invmdp.agents.episodes import play
from invmdp.envs.recorder import collect

QUICK = {"width": 32, "batch": 32, "warm_up": 100, "discount": 0.8}
MAZE = "invmdp/ContinuousMaze-v0"


class Corridor(gym.Env):
    """Ends near the origin. With `pit`, ending there is the worst that can happen."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Box(0, 4, (1,))

    def __init__(self, pit=False):
        self.pit = pit

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.t = self.np_random.choice([-1, 1], 1) * self.np_random.uniform(0.5, 1), 0
        return self.x.astype(np.float32), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.x, self.t = (self.x + 0.1 * (action - 2)).clip(-1, 1), self.t + 1
        ended = bool(abs(self.x[0]) < 0.2)
        reward = -9.0 if ended and self.pit else -abs(float(self.x[0]))
        return self.x.astype(np.float32), reward, ended, self.t == 8, {}


@pytest.fixture(scope="module")
def planner(tmp_path_factory):
    own = QUICK | {"training_share": 0.4, "cells": 12}
    agent = invmdp.train_planner(
        Corridor(), abstraction="dhpg", steps=2500, abstraction_settings=own
    )
    return invmdp.load(agent.save(tmp_path_factory.mktemp("planner")))


def test_the_planner_arrives_without_the_actor(planner):
    planner.world.abstraction.networks.actor = None
    episodes = [play(planner, Corridor(), seed) for seed in range(20)]
    assert all(episode.success for episode in episodes)
    assert np.mean([episode.steps for episode in episodes]) < 4.5  # The best is about 3.3.
    assert planner.summary()["env_steps"] == planner.world.counts.count.sum() == 2500


@pytest.mark.parametrize("side", [-1, 1])
def test_a_plan_keeps_to_its_side_of_the_mirror(planner, side):
    actions = np.ravel(planner.plan(np.float32([0.9 * side])).actions)
    assert len(actions) >= 3
    assert (side * (actions - 2) < -1).all()


def test_another_goal_is_refused(planner):
    with pytest.raises(invmdp.InvmdpError, match="learned for the env's reward"):
        planner.act(np.float32([0.9]), goal=np.float32([0.5]))


def test_a_punished_ending_is_no_goal():
    agent = invmdp.train_planner(
        Corridor(pit=True), abstraction="dhpg", steps=1100, abstraction_settings=QUICK
    )
    assert agent.world.terminations.terminal.any()
    with pytest.raises(invmdp.NotExploredError, match="no episode ended in success"):
        agent.act(np.float32([0.9]))


@pytest.mark.parametrize("pay", [0.0, 1.0])
def test_an_ending_that_pays_like_any_step_is_no_goal(pay):
    env = gym.wrappers.TransformReward(Corridor(), lambda _: pay)
    agent = invmdp.train_planner(env, abstraction="dhpg", steps=1100, abstraction_settings=QUICK)
    assert agent.world.terminations.terminal.any()
    with pytest.raises(invmdp.NotExploredError, match="no episode ended in success"):
        agent.act(np.float32([0.9]))


def test_data_with_no_reward_is_refused():
    walk = collect(gym.wrappers.TransformReward(Corridor(), lambda _: 0.0), 50)
    with pytest.raises(invmdp.InvmdpError, match="no reward"):
        invmdp.train_controller(data=walk)


def test_the_replay_keeps_actions_that_the_env_edits_in_place():
    class Editing(gym.Wrapper):
        def step(self, action):
            outcome = self.env.step(action.copy())
            action -= 100
            return outcome

    edited, plain = (
        invmdp.train_controller(env, steps=30, **QUICK) for env in (Editing(Corridor()), Corridor())
    )
    np.testing.assert_array_equal(edited.experience.actions, plain.experience.actions)


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
def test_the_maze_keeps_out_of_walls_and_pays_by_distance():
    env = invmdp.make(MAZE)
    check_env(env.unwrapped, skip_render_check=True)
    walk = collect(env, 3000)
    along = np.linspace(0, 1, 9)[:, None, None]
    points = np.rint(walk.observations * (1 - along) + walk.next_observations * along)
    cells = set(map(tuple, points.reshape(-1, 2).astype(int).tolist()))
    inside = {(row, column) for row in range(1, 7) for column in range(1, 6)}
    assert cells == inside - {(1, 3), (3, 1), (3, 3), (4, 3), (4, 5), (5, 3)}
    distances = np.linalg.norm(walk.next_observations - [6, 5], axis=1)
    np.testing.assert_allclose(walk.rewards, -distances, atol=1e-5)
    np.testing.assert_array_equal(walk.terminated, distances <= 0.5)


class TwoEnds(Corridor):
    """Both ends terminate. The right one is the goal, by its reward or else by the flag alone."""

    def __init__(self, usual, left, right, flag=False):
        super().__init__()
        self.pay, self.flag = {0: usual, -1: left, 1: right}, flag

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x /= 3
        return self.x.astype(np.float32), {}

    def step(self, action):
        observation, *_ = super().step(action)
        end = int(np.sign(self.x[0]) * (abs(self.x[0]) > 0.5))
        info = {"is_success": end == 1} if self.flag else {}
        return observation, self.pay[end], bool(end), self.t == 20, info


@pytest.mark.parametrize("pay", [(0, 1, 10), (-5, -5, -4), (0, 2, 1, True)])
def test_of_two_ends_the_planner_heads_for_the_success(pay):
    own, env = QUICK | {"training_share": 0.1, "cells": 12, "gradient": "none"}, TwoEnds(*pay)
    agent = invmdp.train_planner(env, abstraction="dhpg", steps=2000, abstraction_settings=own)
    assert all(play(agent, env, seed).success and env.x[0] > 0.5 for seed in range(10))
    assert ("flag" in agent.summary()["success_criterion"]) == env.flag
    assert not agent.arrived(np.float32([-0.6]), ending=pay[1])
