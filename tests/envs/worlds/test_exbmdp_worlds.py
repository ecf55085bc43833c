import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import invmdp
from invmdp.contracts.errors import InvmdpError
from invmdp.envs.distractors import Distracted

NAMES = ["ControlTable", "DoubleLoopTable", "NineMazes", "PeriodicTrack", "CombinationLock"]


def rollout(env, actions, seed=0):
    steps = [env.reset(seed=seed), *(env.step(action) for action in actions)]
    return np.array([step[0] for step in steps]), [step[-1]["state"] for step in steps]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*NAMES, "PeriodicTableMixed", "CombinationLockMixed"])
def test_worlds_keep_the_gymnasium_contract(name):
    check_env(invmdp.make(f"invmdp/{name}-v0"), skip_render_check=True)


def test_exactly_one_maze_obeys_and_walls_block():
    actions = np.random.default_rng(0).integers(4, size=4000)
    frames, states = rollout(invmdp.make("invmdp/NineMazes-v0"), actions)
    panels = frames.reshape(-1, 11, 9, 11).transpose(2, 0, 1, 3)
    free = (panels[0, 0] == 0) | (panels[0, 0] == 255)
    assert free.sum() == len(set(states)) == 68
    obeying = 0
    for panel in panels:
        cells = np.argwhere(panel == 255)[:, 1:]
        aimed = cells[:-1] + np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])[actions]
        obeying += (np.where(free[tuple(aimed.T)][:, None], aimed, cells[:-1]) == cells[1:]).all()
    assert obeying == 1


def test_the_track_jumps_only_where_it_should():
    table = invmdp.make("invmdp/PeriodicTrack-v0").unwrapped.table
    jumps = {s: table[1, s] for s in np.flatnonzero(table[0] != table[1])}
    assert jumps == {0: 31, 5: 26, 10: 1, 15: 6, 20: 31, 25: 16, 30: 21, 35: 16}


def test_the_lock_opens_to_its_combination_alone():
    env = invmdp.make("invmdp/CombinationLock-v0", world_seed=3)
    right = env.unwrapped.table.argmax(axis=0)
    frames, states = rollout(env, [*right[:39], *right[:1], 1 - right[0]])
    assert states[:40] == list(range(40))
    assert (frames[:40].sum(axis=0) == 1).sum() >= 40
    assert rollout(env, [*right[:7], 1 - right[7]])[1][-1] == 0


def test_mixing_is_a_noisy_rotation():
    actions = [0, 1, 1, 0] * 10
    plain, states = rollout(invmdp.make("invmdp/CombinationLock-v0"), actions)
    mixed, same_states = rollout(invmdp.make("invmdp/CombinationLockMixed-v0"), actions)
    assert states == same_states
    assert np.abs(mixed @ mixed.T - plain.astype(float) @ plain.T).max() < 4
    assert np.abs(mixed - plain).mean() > 0.3


def test_slip_replaces_actions_at_its_rate():
    env = invmdp.make("invmdp/NineMazes-v0", slip=0.4, copies=1)
    _, states = rollout(env, actions := np.random.default_rng(0).integers(4, size=5000))
    assert 0.25 < (env.unwrapped.table[actions, states[:-1]] != states[1:]).mean() < 0.31


def test_appended_bits_drift_and_ignore_the_actions():
    env = Distracted(gym.make("CliffWalking-v1"), count=16)
    (up, states), (left, _) = rollout(env, [0] * 3000), rollout(env, [3] * 3000)
    assert (up[:, :48].argmax(axis=1) == states).all()
    assert (up[:, :48] != left[:, :48]).any()
    assert (up[:, 48:] == left[:, 48:]).all()
    assert max(abs(np.corrcoef(bit[1:], bit[:-1])[0, 1]) for bit in up[:, 48:].T) > 0.3


def test_squares_move_over_the_frames_of_any_minigrid_wrapper():
    from minigrid.wrappers import RGBImgObsWrapper

    env = Distracted(RGBImgObsWrapper(gym.make("MiniGrid-Empty-8x8-v0")))
    steps = [env.reset(seed=0), env.step(6)]
    covered = [(s[0]["image"] != s[-1]["state"]["image"]).any(axis=2) for s in steps]
    assert env.observation_space["image"].contains(steps[0][0]["image"])
    assert 64 <= covered[0].sum() <= 6 * 64
    assert 0.5 < (covered[0] & covered[1]).sum() / covered[0].sum() < 1


def test_the_distracted_crossing_is_pinned():
    env = invmdp.make("invmdp/DistractedCrossing-v0")
    (first, one), (second, other) = env.reset(seed=1), env.reset(seed=2)
    assert first.shape == (72, 72, 3)
    assert one["state"] == other["state"]
    assert (first != second).any()


@pytest.mark.parametrize(
    ("name", "kwargs", "message"),
    [
        ("NineMazes", {"slip": 2}, "slip must be"),
        ("NineMazes", {"goal": 68}, "goal must be"),
        ("CombinationLock", {"bits": 8}, "bits must be"),
        ("ControlTable", {"table": [[0, 5]]}, "table must"),
        ("DistractedCrossing", {"size": 100}, "do not fit"),
    ],
)
def test_bad_options_are_named(name, kwargs, message):
    with pytest.raises(InvmdpError, match=message):
        invmdp.make(f"invmdp/{name}-v0", **kwargs)
