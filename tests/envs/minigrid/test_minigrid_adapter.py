import copy

import gymnasium as gym
import numpy as np
import pytest
from minigrid.wrappers import StochasticActionWrapper

import invmdp
from invmdp.envs.codec import Codec


@pytest.mark.parametrize(
    "name", ["DoorKey-5x5-v0", "Dynamic-Obstacles-6x6-v0", "ObstructedMaze-1Dlhb-v0"]
)
def test_observations_match_a_plain_env_stepped_alongside(name):
    ours, plain = invmdp.make(f"MiniGrid-{name}"), gym.make(f"MiniGrid-{name}").unwrapped
    rng, ended = np.random.default_rng(0), True
    for step in range(1500):
        if ended:
            ours.reset(seed=step), plain.reset(seed=step)
        action = int(rng.integers(ours.action_space.n))
        observation, *outcome, _ = ours.step(action)
        assert outcome == list(plain.step(action)[1:4])
        ended = outcome[1] or outcome[2]
        np.testing.assert_array_equal(observation["grid"], plain.grid.encode().swapaxes(0, 1))
        assert observation["pose"].tolist() == [*plain.agent_pos[::-1], plain.agent_dir]
        load = plain.carrying.encode() if plain.carrying else (1, 0, 0)
        assert tuple(observation["carrying"]) == load
        assert observation["mission"] == plain.mission
    assert ours.observation_space.contains(observation)


def test_a_layout_pins_every_reset_to_that_seed():
    env = invmdp.make("MiniGrid-DoorKey-8x8-v0", layout=3)
    key = Codec(env.observation_space).key
    expected = key(invmdp.make("MiniGrid-DoorKey-8x8-v0").reset(seed=3)[0])
    assert {key(env.reset(seed=seed)[0]) for seed in (None, 0, 1)} == {expected}


def test_a_pinned_layout_does_not_pin_chance():
    env = invmdp.make(StochasticActionWrapper(gym.make("MiniGrid-Empty-8x8-v0"), 0.0), layout=0)
    walks = set()
    for seed in (0, None, None, None):
        env.reset(seed=seed)
        walks.add(tuple(tuple(env.step(0)[0]["pose"]) for _ in range(12)))
    assert len(walks) > 1


def test_the_skipped_view_is_still_there_for_whoever_reads_it():
    ours, plain = invmdp.make("MiniGrid-DoorKey-5x5-v0"), gym.make("MiniGrid-DoorKey-5x5-v0")
    ours.reset(seed=1), plain.reset(seed=1)
    clone = copy.deepcopy(ours)
    clone.step(1)
    np.testing.assert_array_equal(clone.unwrapped.gen_obs()["image"], plain.step(1)[0]["image"])


def test_async_vector_envs_accept_the_mission():
    envs = gym.vector.AsyncVectorEnv([lambda: invmdp.make("MiniGrid-Fetch-5x5-N2-v0")] * 2)
    observations, _ = envs.reset(seed=0)
    envs.close()
    expected = invmdp.make("MiniGrid-Fetch-5x5-N2-v0").reset(seed=1)[0]
    assert observations["mission"][1] == expected["mission"]


def test_observations_can_be_flattened():
    env = gym.wrappers.FlattenObservation(invmdp.make("MiniGrid-Empty-5x5-v0"))
    assert env.observation_space.contains(env.reset(seed=0)[0])


@pytest.mark.parametrize(
    ("name", "kwargs", "message"),
    [
        ("MiniGrid-Nope-v0", {}, "cannot make 'MiniGrid-Nope-v0'"),
        ("nowhere:Env-v0", {}, "cannot make"),
        ("maps/missing.txt", {}, "path of a text map"),
        ("Taxi-v4", {"layout": 1}, "`layout`"),
        ("Taxi-v4", {"colour": 1}, "colour"),
    ],
)
def test_bad_names_and_keywords_are_refused(name, kwargs, message):
    with pytest.raises(invmdp.InvmdpError, match=message):
        invmdp.make(name, **kwargs)
