"""Vector envs under each autoreset mode, and env objects with bad habits."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorWrapper

import invmdp
from invmdp.agents.episodes import play


def lake():
    return gym.make("FrozenLake-v1", is_slippery=False, max_episode_steps=12)


class Counted(VectorWrapper):
    steps = 0

    def step(self, actions):
        self.steps += self.num_envs
        return super().step(actions)


def assert_true_edges(experience):
    truth = lake().unwrapped.P
    assert experience.terminated.any()
    for row in zip(*experience.columns().values(), strict=True):
        _, successor, reward, terminated = truth[row[0]][row[1]][0]
        assert row[0] not in (5, 7, 11, 12, 15)
        assert row[2:5] == (successor, reward, terminated)


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_no_autoreset_mode_invents_an_edge(mode, wrapped):
    envs = SyncVectorEnv([lake] * 3, autoreset_mode=mode)
    envs = Counted(envs) if wrapped else envs
    assert_true_edges(invmdp.collect_experience(envs, steps=600))
    assert not wrapped or envs.steps == 600
    assert len(invmdp.train_planner(envs, steps=1500).plan(0).actions) == 6


@pytest.mark.parametrize("mode", AutoresetMode)
def test_lanes_that_end_at_other_times(mode):
    lanes = [lake, lambda: gym.wrappers.TimeLimit(lake(), 2)]
    envs = Counted(SyncVectorEnv(lanes, autoreset_mode=mode))
    assert_true_edges(invmdp.collect_experience(envs, steps=600))


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_resets_that_a_plain_loop_recorded_are_no_moves(mode):
    envs, rows = SyncVectorEnv([lake], autoreset_mode=mode), []
    observation = envs.reset(seed=0)[0]
    for action in np.random.default_rng(0).integers(4, size=(3000, 1)):
        successor, *outcome, _ = envs.step(action)
        rows.append((observation, action, successor, *outcome))
        observation = successor
    names = ("observations", "actions", "next_observations", "rewards", "terminated", "truncated")
    columns = dict(zip(names, map(np.concatenate, zip(*rows, strict=True)), strict=True))
    experience = invmdp.load_transitions(columns, lake())
    assert len(experience) > 2500
    assert experience.terminated.sum() == columns["terminated"].sum()
    truth, moves = lake().unwrapped.P, experience[~experience.terminated]
    for state, action, successor, *_ in zip(*moves.columns().values(), strict=True):
        assert truth[state][action][0][1::2] == (successor, False)


@pytest.mark.parametrize("dtype", [np.int64, np.float32])
def test_a_model_of_states_saved_as_a_column_acts_in_the_env(dtype, tmp_path):
    columns = invmdp.collect_experience(lake(), steps=5000).columns()
    for name in ("observations", "next_observations"):
        columns[name] = columns[name].astype(dtype)[:, None]
    invmdp.train_planner(data=columns).save(tmp_path)
    agent = invmdp.train_planner(lake(), start_from=str(tmp_path), steps=0)
    assert play(agent, lake(), 0).steps == 6


def test_rows_whose_timeouts_cannot_be_known_are_refused():
    columns = {"observations": [0, 1, 0, 4], "actions": [2, 2, 1, 1], "terminals": [0, 0, 0, 0]}
    with pytest.raises(invmdp.InvmdpError, match="neither next_observations nor timeouts"):
        invmdp.load_transitions(columns)
    with pytest.raises(invmdp.InvmdpError, match="rows of observations differ in shape"):
        invmdp.load_transitions(columns | {"observations": [[0], [1, 0]]})


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_async_vector_env():
    envs = AsyncVectorEnv([lake] * 2)
    try:
        assert len(invmdp.train_planner(envs, steps=500).plan(0).actions) == 6
    finally:
        envs.close()


class Corridor:
    """No Gymnasium base class, actions from −1, and one observation buffer for every step."""

    observation_space = gym.spaces.Box(0, 4, (1,), np.float32)
    action_space = gym.spaces.Discrete(3, start=-1)

    def __init__(self, reward=1.0):
        self.place, self.reward = np.zeros(1, np.float32), reward

    def reset(self, seed=None):
        self.place[:] = 0
        return self.place, {}

    def step(self, action):
        assert type(action) is int
        self.place[:] = np.clip(self.place + action, 0, 4)
        return self.place, self.reward * (self.place[0] == 4), self.place[0] == 4, False, {}


def test_any_object_with_an_envs_methods():
    assert invmdp.train_planner(Corridor(), steps=300).plan(np.zeros(1)).actions == (1, 1, 1, 1)
    experience = invmdp.collect_experience(Corridor(), steps=100)
    moved = np.clip(experience.observations[:, 0] + experience.actions - 1, 0, 4)
    assert (moved == experience.next_observations[:, 0]).all()


def test_a_nan_from_the_env_and_a_non_env_are_named():
    with pytest.raises(invmdp.InvmdpError, match="the reward nan"):
        invmdp.train_planner(Corridor(np.nan))
    with pytest.raises(invmdp.InvmdpError, match="a function is not an env"):
        invmdp.train_planner(lake)


def test_a_pool_that_is_both_an_env_and_a_vector_env_is_stepped_by_lane():
    class Pool(gym.vector.VectorEnv, gym.Env):
        """Like envpool's, it declares one lane's spaces as its own."""

        num_envs, metadata = 1, {}
        observation_space = single_observation_space = gym.spaces.Discrete(3)
        action_space = single_action_space = gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            self.cell = np.zeros(1, int)
            return self.cell, {}

        def step(self, actions):
            self.cell = self.cell + actions
            return self.cell, 1.0 * (self.cell == 2), self.cell == 2, np.zeros(1, bool), {}

    assert invmdp.train_planner(Pool()).plan(0).actions == (1, 1)
