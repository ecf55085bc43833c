"""Experience as users save it reads the same as clean experience."""

import gymnasium as gym
import h5py
import numpy as np
import pytest
from gymnasium import spaces

import invmdp
from invmdp.agents.episodes import play
from invmdp.envs.codec import Codec
from invmdp.envs.source import Source
from invmdp.experiments.cli import main

MAP = "#######\n#S..#.#\n#.#...#\n#...#G#\n#######\n"


def maze(**kwargs):
    return gym.make("invmdp/TextMap-v0", text=MAP, **{"max_episode_steps": 40} | kwargs)


def recorded(env, steps, seed=0):
    """Episodes recorded by a plain loop: observations, one more than actions, and the rest."""
    env.action_space.seed(seed + 100)
    episodes, observation = [], env.reset(seed=seed)[0]
    while sum(len(episode["actions"]) for episode in episodes) < steps:
        seen, rows = [observation], []
        while not (rows and (rows[-1][2] or rows[-1][3])):
            observation, *outcome, _ = env.step(action := env.action_space.sample())
            seen.append(observation)
            rows.append((action, *outcome))
        names = ("actions", "rewards", "terminated", "truncated")
        columns = dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))
        episodes.append(columns | {"seen": seen})
        observation = env.reset()[0]
    return episodes


def flat(episodes):
    columns = {k: np.concatenate([e[k] for e in episodes]) for k in episodes[0] if k != "seen"}
    return columns | {
        "observations": np.array([o for e in episodes for o in e["seen"][:-1]]),
        "next_observations": np.array([o for e in episodes for o in e["seen"][1:]]),
    }


def assert_same(experience, columns):
    for name, column in columns.items():
        np.testing.assert_array_equal(getattr(experience, name), column, err_msg=name)


@pytest.fixture(scope="module")
def clean():
    return flat(recorded(maze(), 3000))


FORMS = {
    "as it is": lambda c: c,
    "a column of actions": lambda c: c | {"actions": c["actions"][:, None]},
    "float actions": lambda c: c | {"actions": c["actions"].astype(np.float32)[:, None]},
    "flags as numbers": lambda c: (
        c | {"terminated": c["terminated"] * 1.0, "truncated": c["truncated"].astype("u1")[:, None]}
    ),
    "big-endian": lambda c: {k: v.astype(v.dtype.newbyteorder(">")) for k, v in c.items()},
    "Fortran order": lambda c: {k: np.asfortranarray(v) for k, v in c.items()},
    "float observations": lambda c: c | {k: c[k] * 1.0 for k in c if "observations" in k},
    "other arrays too": lambda c: c | {"infos/goal": np.array([{}], object), "seed": np.array(1)},
    "D4RL's names": lambda c: {
        {"terminated": "terminals", "truncated": "timeouts"}.get(k, k): v for k, v in c.items()
    },
}


@pytest.mark.parametrize("with_env", [True, False])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_one(form, with_env, clean, tmp_path):
    np.savez(tmp_path / "data.npz", **FORMS[form](clean))
    experience = invmdp.load_transitions(tmp_path / "data.npz", maze() if with_env else None)
    assert_same(experience, clean)
    assert (experience.actions.dtype, experience.terminated.dtype) == (np.int64, bool)
    assert experience.observations.dtype.isnative


def d4rl(columns):
    names = {"terminated": "terminals", "truncated": "timeouts"}
    return {names.get(k, k): v for k, v in columns.items() if k != "next_observations"}


@pytest.mark.parametrize("marks_timeouts", [True, False])
def test_d4rl_invents_no_edge_and_keeps_the_goal(marks_timeouts, clean, tmp_path):
    with h5py.File(path := tmp_path / "data.hdf5", "w") as file:
        file.update({k: v for k, v in d4rl(clean).items() if marks_timeouts or k != "timeouts"})
    experience = invmdp.load_transitions(path, maze())
    kept = clean["terminated"] | ~clean["truncated"]
    assert 0 < clean["terminated"].sum() < clean["truncated"].sum()
    assert_same(experience, {k: clean[k][kept] for k in ("observations", "actions", "rewards")})
    going = ~experience.terminated
    assert (experience.next_observations == clean["next_observations"][kept])[going].all()
    assert experience.episode_starts().sum() == (clean["terminated"] | clean["truncated"]).sum()
    assert len(invmdp.train_planner(maze(), data=path).plan(np.array([1, 1])).actions) == 6


def test_d4rl_data_reaches_a_goal_that_has_no_positive_reward(tmp_path):
    experience = invmdp.collect_experience("CliffWalking-v1", exploration="planned")
    np.savez(path := tmp_path / "cliff.npz", **d4rl(experience.columns()))
    episode = play(invmdp.train_planner(data=path), gym.make("CliffWalking-v1"), seed=0)
    assert (episode.success, episode.steps) == (True, 13)


def test_a_local_model_carries_collected_grids_to_a_larger_one(tmp_path):
    small, large = (invmdp.make(f"MiniGrid-Empty-{size}-v0") for size in ("Random-5x5", "8x8"))
    experience = invmdp.collect_experience(small, steps=3000)
    invmdp.save_transitions(path := tmp_path / "small.npz", experience, small)
    assert play(invmdp.train_planner(large, data=path), large, seed=0).success
    with pytest.raises(invmdp.InvmdpError, match="grid of another size"):
        invmdp.collect_experience(large, data=path, steps=10)


def test_one_walk_may_have_one_more_observation_than_actions():
    walk = {"observations": np.array([3, 4, 5, 4]), "actions": np.array([1, 1, 0])}
    experience = invmdp.load_transitions(walk)
    assert_same(experience, {"observations": [3, 4, 5], "next_observations": [4, 5, 4]})


def test_several_files_combine_and_no_episode_spans_two(clean, tmp_path):
    np.savez(tmp_path / "a.npz", **{k: v[:7] for k, v in clean.items()})
    np.savez(tmp_path / "b.npz", **FORMS["float actions"]({k: v[7:] for k, v in clean.items()}))
    experience = invmdp.load_transitions([tmp_path / "a.npz", tmp_path / "b.npz"])
    assert_same(experience, {k: v for k, v in clean.items() if k != "truncated"})
    assert experience.episode_starts()[7]


def test_either_channel_order_reads_and_acts_the_same():
    columns = flat(recorded(maze(pixels=2), 1500))
    turned = columns | {k: np.moveaxis(columns[k], -1, 1) for k in columns if "observations" in k}
    assert_same(invmdp.load_transitions(turned, maze(pixels=2)), columns)
    agent, start = invmdp.train_planner(data=turned), maze(pixels=2).reset()[0]
    assert len(agent.plan(start).actions) == 6
    assert agent.plan(np.moveaxis(start, -1, 0)).actions == agent.plan(start).actions


def test_unlabelled_rows_may_hold_anything_for_an_action(clean):
    labelled = np.arange(len(clean["actions"])) % 3 > 0
    for filler in (np.nan, -1, 99):
        hidden = clean | {"actions": np.where(labelled, clean["actions"], filler)}
        source = Source.of(None, hidden | {"labelled": labelled.astype(int)})
        assert source.action_space == spaces.Discrete(5)
        assert (source.data.actions == clean["actions"])[labelled].all()


def test_files_hold_the_actions_that_the_env_took(tmp_path):
    def shifted():
        space = spaces.Discrete(5, start=-2)
        return gym.wrappers.TransformAction(maze(), lambda action: action + 2, space)

    experience = invmdp.collect_experience(shifted(), steps=3000)
    invmdp.save_transitions(path := tmp_path / "data.npz", experience, shifted())
    saved = dict(np.load(path))
    assert set(saved["actions"]) == {-2, -1, 0, 1, 2}
    for given in ({"data": path}, {"data": saved}, {"env": shifted(), "data": experience}):
        env, agent = shifted(), invmdp.train_planner(**given)
        assert [env.step(a)[2] for a in agent.plan(env.reset()[0]).actions] == [0] * 5 + [1]


def test_a_dicts_parts_may_be_arrays_of_their_own():
    env = invmdp.make("MiniGrid-Empty-5x5-v0", layout=0)
    experience, codec = invmdp.collect_experience(env, steps=50), Codec(env.observation_space)
    parts = {
        f"{name}/{key}": np.array([codec.observation(r)[key] for r in getattr(experience, name)])
        for name in ("observations", "next_observations")
        for key in sorted(env.observation_space)
    }
    loaded = invmdp.load_transitions(parts | {"actions": experience.actions}, env)
    assert_same(loaded, {name: getattr(experience, name) for name in ("observations", "actions")})


def minari_dataset(name, env, episodes, **options):
    import minari
    from minari.data_collector import EpisodeBuffer

    buffers = [
        EpisodeBuffer(
            observations=np.array(e["seen"]),
            **{k: e[k] for k in ("actions", "rewards")},
            terminations=e["terminated"],
            truncations=e["truncated"],
            infos={"success": np.append(False, e["rewards"] > 0)},
        )
        for e in episodes
    ]
    both = {"observation_space": env.observation_space, "action_space": env.action_space}
    return minari.create_dataset_from_buffers(name, buffers, **both, **options)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_minari_by_id_by_folder_and_as_an_object(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    dataset = minari_dataset("maze/random-v0", maze(), episodes := recorded(maze(), 300))
    for given in ("maze/random-v0", tmp_path / "maze/random-v0", dataset):
        source = Source.of(None, given)
        assert_same(source.data, flat(episodes) | {"success": flat(episodes)["rewards"] > 0})
        assert source.observation_space == maze().observation_space


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_minari_images_are_exact_or_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    episodes = recorded(env := maze(pixels=8), 30)
    minari_dataset("exact-v0", env, episodes, jpeg_encoding=False)
    assert_same(invmdp.load_transitions("exact-v0"), flat(episodes))
    minari_dataset("lossy-v0", env, episodes)
    with pytest.raises(invmdp.InvmdpError, match="jpeg_encoding=False"):
        invmdp.load_transitions("lossy-v0")


def test_a_model_from_data_alone_later_acts_in_its_env(clean):
    for data in (clean, FORMS["float observations"](clean)):
        agent = invmdp.train_planner(data=data)
        assert agent.summary()["env_steps"] == 0
        assert len(agent.plan(np.array([1, 1])).actions) == 6
        assert len(agent.plan(np.array([1, 1]), goal="2,3").actions) == 3


def test_collect_then_plan_offline_then_act(clean, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "maze.txt").write_text(MAP)
    np.savez("own.npz", **clean)
    assert main(["collect", "maze.txt", "--steps", "500", "--out", "walk"]) == 0
    assert len(np.load("walk/experience.npz")["actions"]) == 500
    assert main(["collect", "--data", "walk", "--data", "own.npz", "--out", "both"]) == 0
    assert len(np.load("both/experience.npz")["actions"]) == 500 + len(clean["actions"])
    assert main(["plan", "--data", "own.npz", "--out", "offline"]) == 0
    agent = invmdp.train_planner("maze.txt", start_from="offline", steps=0)
    assert len(agent.plan(np.array([1, 1])).actions) == 6
    with pytest.raises(invmdp.InvmdpError, match="observation space"):
        invmdp.train_planner("FrozenLake-v1", start_from="offline", steps=0)


def test_collected_rows_follow_each_other_across_stretches():
    experience = invmdp.collect_experience(maze(), steps=20_050, seed=3)
    ended = experience.terminated | experience.truncated
    assert len(experience) == 20_050
    assert (experience.continues() == ~ended)[:-1].all()
    assert np.abs(experience.next_observations - experience.observations).sum(axis=1).max() == 1


def test_planned_collection_covers_a_level_that_random_steps_do_not():
    def states(exploration):
        env = invmdp.make("MiniGrid-DoorKey-5x5-v0", layout=1)
        experience = invmdp.collect_experience(env, steps=2500, exploration=exploration)
        return len(np.unique(experience.observations, axis=0))

    assert states("planned") > 1.5 * states("uniform")
