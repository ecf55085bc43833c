"""However a recorder treats the ends of episodes, no reset is read as a move."""

from functools import cache

import gymnasium as gym
import h5py
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorWrapper

import invmdp
from invmdp.envs.single import single_env
from invmdp.models.inverse.two_step import learn_inverse_models

ROOMS = "S...#..\n.##...S\n...#...\nS#...#G"
WORLDS = {
    "lake": lambda: gym.make("FrozenLake-v1", is_slippery=False, max_episode_steps=12),
    "slippery lake": lambda: gym.make("FrozenLake-v1", max_episode_steps=12),
    "corridor": lambda: gym.make("invmdp/TextMap-v0", text="S....G", max_episode_steps=30),
    "three starts": lambda: gym.make("invmdp/TextMap-v0", text=ROOMS, max_episode_steps=25),
    "taxi": lambda: gym.make("Taxi-v4"),
}
ROWS = 4000
FLAGS = ("terminated", "truncated")


@cache
def recorded(world, autoreset):
    """Columns from a plain loop, and the moves (s, a, s′) that the env really made."""
    env, rng, rows, true = WORLDS[world](), np.random.default_rng(0), [], set()
    seen = env.reset(seed=0)[0]
    while len(rows) < ROWS:
        action = rng.integers(env.action_space.n)
        after, reward, *flags, _ = env.step(action)
        true.add((*np.ravel(seen), action, *np.ravel(after)))
        start = env.reset()[0] if any(flags) else after
        rows.append((seen, action, start if autoreset == "same step" else after, reward, *flags))
        if any(flags) and autoreset == "next step":
            rows.append((after, rng.integers(env.action_space.n), start, 0.0, False, False))
        seen = start
    names = ("observations", "actions", "next_observations", "rewards", *FLAGS)
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True)), true


def moves(experience):
    known = experience.with_successors()
    return set(map(tuple, np.c_[known.observations, known.actions, known.next_observations]))


def without(columns, *names):
    return {name: column for name, column in columns.items() if name not in names}


def shuffled(columns):
    order = np.random.default_rng(0).permutation(len(columns["actions"]))
    return {name: column[order] for name, column in columns.items()}


@pytest.mark.parametrize("with_env", [True, False])
@pytest.mark.parametrize("dropped", [(), ("next_observations",)], ids=["paired", "D4RL"])
@pytest.mark.parametrize("autoreset", ["none", "same step", "next step"])
@pytest.mark.parametrize("world", WORLDS)
def test_flagged_ends_are_mended(world, autoreset, dropped, with_env):
    columns, true = recorded(world, autoreset)
    env = WORLDS[world]() if with_env else None
    experience = invmdp.load_transitions(without(columns, *dropped), env)
    assert moves(experience) <= true
    assert len(moves(experience)) > 0.65 * len(true)
    assert experience.terminated.sum() == columns["terminated"].sum()
    assert experience.rewards[experience.terminated].sum() == columns["rewards"] @ columns[FLAGS[0]]


@pytest.mark.parametrize("missing", [FLAGS[:1], FLAGS[1:], FLAGS], ids=" and ".join)
@pytest.mark.parametrize("autoreset", ["none", "same step", "next step"])
@pytest.mark.parametrize("world", WORLDS)
def test_unflagged_resets_are_found_or_refused(world, autoreset, missing):
    columns, true = recorded(world, autoreset)
    for dropped in (missing, (*missing, "next_observations")):
        for env in (None, WORLDS[world]()):
            try:
                found = moves(invmdp.load_transitions(without(columns, *dropped), env))
            except invmdp.InvmdpError as error:
                found, reason = None, str(error)
            if found is not None:
                assert found <= true
                continue
            assert "reset" in reason
            assert autoreset != "none" or "next_observations" in dropped
            assert env is None or "terminated" in missing


@pytest.mark.parametrize("world", WORLDS)
def test_shuffled_rows_need_their_own_final_observations(world):
    clean, true = recorded(world, "none")
    for columns in (clean, without(clean, *FLAGS)):
        assert moves(invmdp.load_transitions(shuffled(columns))) == true
    with pytest.raises(invmdp.InvmdpError, match="seem to hold the next reset"):
        invmdp.load_transitions(shuffled(recorded(world, "same step")[0]))
    with pytest.raises(invmdp.InvmdpError, match="do not follow from each other"):
        invmdp.load_transitions(shuffled(without(clean, "next_observations")))


def test_shuffled_timeouts_that_hold_a_reset_are_refused():
    env = invmdp.make("invmdp/SmallRooms-v0", max_episode_steps=30)
    columns = invmdp.collect_experience(env, steps=ROWS).columns()
    columns["next_observations"] = np.roll(columns["observations"], -1, axis=0)
    with pytest.raises(invmdp.InvmdpError, match="seem to hold the next reset"):
        invmdp.load_transitions(shuffled(columns))


def test_interleaved_lanes_under_autoreset_are_refused():
    columns = recorded("lake", "next step")[0]
    lanes = np.arange(ROWS).reshape(4, -1).T.ravel()
    with pytest.raises(invmdp.InvmdpError, match="shuffled or interleaved"):
        invmdp.load_transitions({name: column[lanes] for name, column in columns.items()})


def test_a_recorder_may_restore_the_final_observation_after_timeouts_only():
    (clean, true), overwritten = recorded("lake", "none"), recorded("lake", "same step")[0]
    after = np.where(clean["terminated"], *(c["next_observations"] for c in (overwritten, clean)))
    assert moves(invmdp.load_transitions(clean | {"next_observations": after})) <= true


@pytest.mark.parametrize("name", ["SmallRooms", "TeleportGrid", "ClassicRooms"])
def test_an_unbroken_walk_needs_no_flags(name):
    env = invmdp.make(f"invmdp/{name}-v0", max_episode_steps=10**6)
    for steps in (300, 5000):
        columns = invmdp.collect_experience(env, steps=steps).columns()
        assert len(invmdp.load_transitions(without(columns, *FLAGS))) == steps


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "MountainCar-v0"])
def test_unflagged_resets_show_among_real_valued_observations(name):
    experience = invmdp.collect_experience(name, steps=2000)
    columns = without(experience.columns(), *FLAGS)
    overwritten = columns | {"next_observations": np.roll(experience.observations, -1, axis=0)}
    with pytest.raises(invmdp.InvmdpError, match="look like resets"):
        invmdp.load_transitions({name: column[:-1] for name, column in overwritten.items()})
    first_episode = np.flatnonzero(experience.episode_starts())[1]
    for rows in (first_episode, 2000):
        assert len(invmdp.load_transitions({k: v[:rows] for k, v in columns.items()})) == rows


@cache
def covering_walk():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    return invmdp.collect_experience(env, steps=5000, seed=0).columns()


@pytest.mark.parametrize("abstraction", [None, "homomorphism"])
@pytest.mark.parametrize("form", ["D4RL", "overwritten"])
def test_an_unknown_successor_supports_no_claim(form, abstraction, tmp_path):
    env, data = WORLDS["lake"](), without(covering_walk(), "next_observations")
    if form == "overwritten":
        data["next_observations"] = np.roll(data["observations"], -1)
    invmdp.train_planner(env, data=data, abstraction=abstraction).save(tmp_path)
    agent = invmdp.load(tmp_path)
    assert (len(agent.plan(0)), invmdp.play(agent, env, 0).success) == (6, True)
    assert len(agent.plan(14, goal=0)) == 5
    assert not agent.plan(0, goal=14).shortest
    for ask in (agent.plan, agent.act):
        with pytest.raises(invmdp.NotExploredError, match="final observations"):
            ask(0, goal=15)
    with pytest.raises(invmdp.InvmdpError, match="final observations"):
        learn_inverse_models(data, env)


def test_steps_in_the_env_find_the_unknown_successors():
    data = without(covering_walk(), "next_observations")
    agent = invmdp.train_planner(WORLDS["lake"](), data=data, steps=3000)
    assert agent.summary()["deterministic"]
    assert [len(agent.plan(0, goal=goal)) for goal in (None, 15, 5)] == [6, 6, 2]


def test_without_final_observations_a_table_learns_a_mission_and_a_local_model_refuses():
    pinned, free = (invmdp.make("MiniGrid-Empty-Random-5x5-v0", layout=n) for n in (0, None))
    data = without(invmdp.collect_experience(pinned, steps=3000).columns(), "next_observations")
    assert invmdp.play(invmdp.train_planner(pinned, data=data), pinned, 0).success
    with pytest.raises(invmdp.InvmdpError, match="final observations"):
        invmdp.train_planner(free, data=data)


def test_unknown_successors_stay_unknown_in_a_saved_file(tmp_path):
    env, columns = WORLDS["lake"](), recorded("lake", "same step")[0]
    experience = invmdp.load_transitions(columns, env)
    np.testing.assert_array_equal(experience.successor_known, ~experience.terminated)
    for given in (env, None):
        invmdp.save_transitions(tmp_path / "lake.npz", experience, given)
        again = invmdp.load_transitions(tmp_path / "lake.npz")
        np.testing.assert_equal(again.columns(), experience.columns())


@pytest.mark.parametrize("key", ["success", "is_success", "infos/success"])
def test_success_flags_are_read_and_written(key, tmp_path):
    columns = recorded("lake", "none")[0]
    won = columns["rewards"] > 0
    with h5py.File(tmp_path / "lake.hdf5", "w") as file:
        file.update(columns | {key: won * 1.0})
    invmdp.save_transitions(tmp_path / "lake.npz", invmdp.load_transitions(tmp_path / "lake.hdf5"))
    for data in (tmp_path / "lake.npz", columns | {"infos": {"success": won}}):
        np.testing.assert_array_equal(invmdp.load_transitions(data).success, won)
    assert invmdp.load_transitions(columns | {key: won[:7]}).success is None
    assert invmdp.load_transitions([tmp_path / "lake.npz", columns]).success is None


class SaysSuccess(gym.Wrapper):
    def step(self, action):
        *outcome, _ = self.env.step(action)
        return *outcome, {"is_success": outcome[1] > 0} if outcome[2] else {}


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_first_lanes_success_flag_is_passed_on(mode):
    lanes = [lambda: SaysSuccess(gym.make("FrozenLake-v1", desc=["SF", "HG"]))] * 3
    env = single_env(VectorWrapper(SyncVectorEnv(lanes, autoreset_mode=mode)))
    experience = invmdp.collect_experience(env, steps=600)
    assert 0 < experience.success.sum() < experience.terminated.sum()
    np.testing.assert_array_equal(experience.success, experience.rewards > 0)
