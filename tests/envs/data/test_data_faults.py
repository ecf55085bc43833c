"""Bad files get a message that names the cause, and no file runs code."""

import io
import json
import os
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import invmdp
from invmdp import InvmdpError
from invmdp.envs.data import npz
from invmdp.storage import trees
from invmdp.storage.trees import load_tree, save_tree


@pytest.fixture
def lake():
    return invmdp.make("FrozenLake-v1", is_slippery=False)


@pytest.fixture
def columns(lake):
    return invmdp.collect_experience(lake, steps=200).columns()


def with_value(columns, name, value):
    column = columns[name].astype(np.result_type(columns[name], value))
    column[17] = value
    return columns | {name: column}


def renamed(columns, old, new):
    return {new if name == old else name: column for name, column in columns.items()}


FAULTS = {
    "observations holds NaN in row 17": lambda c: with_value(c, "observations", np.nan),
    "rewards holds an infinite value in row 17": lambda c: with_value(c, "rewards", np.inf),
    "actions holds NaN in row 17": lambda c: with_value(c, "actions", np.nan),
    "actions holds 4 in row 17, out of range": lambda c: with_value(c, "actions", 4),
    "actions holds -1 in row 17, out of range": lambda c: with_value(c, "actions", -1),
    "actions holds 1.5 in row 17": lambda c: with_value(c, "actions", 1.5),
    "next_observations holds 16 in row 17": lambda c: with_value(c, "next_observations", 16),
    "terminated holds 2 in row 17": lambda c: with_value(c, "terminated", 2),
    "rewards has 199 rows, but actions has 200": lambda c: c | {"rewards": c["rewards"][1:]},
    "lengths do not match: observations": lambda c: c | {"observations": c["observations"][2:]},
    "no transitions": lambda c: {name: column[:0] for name, column in c.items()},
    "no 'actions'": lambda c: renamed(c, "actions", "moves"),
    "'terminate' but no 'terminated'": lambda c: renamed(c, "terminated", "terminate"),
    "'dones' does not say": lambda c: renamed(c, "terminated", "dones"),
    "a second time": lambda c: c | {"terminals": c["terminated"]},
    "save real numbers": lambda c: c | {"actions": c["actions"].astype(str)},
    r"actions \(200, 4\) does not fit": lambda c: c | {"actions": np.eye(4)[c["actions"]]},
    "is a single value": lambda c: c | {"rewards": np.array(0.0)},
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named_with_its_file(cause, columns, lake, tmp_path):
    np.savez(path := tmp_path / "mine.npz", **FAULTS[cause](columns))
    with pytest.raises(InvmdpError, match=rf"mine\.npz.*{cause}"):
        invmdp.load_transitions(path, lake)


@pytest.mark.parametrize("cause", [cause for cause in FAULTS if "NaN" in cause or "real" in cause])
def test_faults_are_named_without_an_env_too(cause, columns):
    with pytest.raises(InvmdpError, match=cause):
        invmdp.load_transitions(FAULTS[cause](columns))


def test_continuous_actions_and_scales_are_checked():
    env = gym.make("Pendulum-v1")
    columns = invmdp.collect_experience(env, steps=30).columns()
    assert invmdp.load_transitions(with_value(columns, "actions", 2.00001), env).actions[17] == 2
    with pytest.raises(InvmdpError, match=r"actions holds 2\.5 in row 17, out of range"):
        invmdp.load_transitions(with_value(columns, "actions", 2.5), env)
    with pytest.raises(InvmdpError, match=r"observations holds 255\.0 in row 17"):
        invmdp.load_transitions(with_value(columns, "observations", 255.0), env)


def test_data_of_a_smaller_world_is_refused(lake, tmp_path):
    invmdp.save_transitions(tmp_path / "d.npz", invmdp.collect_experience(lake, steps=9), lake)
    with pytest.raises(InvmdpError, match=r"collected in the space Discrete\(16\)"):
        invmdp.train_planner("FrozenLake8x8-v1", data=tmp_path / "d.npz")


class Marks:
    """Leaves a folder behind if it is ever unpickled."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_pickles_are_never_loaded(columns, tmp_path):
    objects = np.array([Marks(tmp_path / "ran")] * 200)
    np.savez(tmp_path / "d.npz", **columns | {"observations": objects})
    with pytest.raises(InvmdpError, match="Python objects"):
        invmdp.load_transitions(tmp_path / "d.npz")
    with (tmp_path / "model.safetensors").open("wb") as file:
        np.save(file, objects)
    with pytest.raises(InvmdpError, match="not an invmdp model"):
        invmdp.load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_minari_dataset_cannot_name_code_to_call(tmp_path):
    spec = {"id": "X-v0", "entry_point": "os:mkdir", "kwargs": {"path": str(tmp_path / "ran")}}
    metadata = {"env_spec": json.dumps(spec | {"additional_wrappers": []}), "data_format": "hdf5"}
    (tmp_path / "metadata.json").write_text(json.dumps(metadata))
    with pytest.raises(InvmdpError, match="does not declare its spaces"):
        invmdp.load_transitions(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_file_past_the_limit_is_refused_from_its_header(tmp_path):
    header = io.BytesIO()
    claim = {"descr": "<i8", "fortran_order": False, "shape": (10**10,)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(path := tmp_path / "huge.npz", "w") as archive:
        for name in ("observations", "actions"):
            archive.writestr(f"{name}.npy", header.getvalue())
    with pytest.raises(InvmdpError, match="past the limit of 8 GiB"):
        invmdp.load_transitions(path)


def test_other_limits(columns, lake):
    with pytest.raises(InvmdpError, match="past the limit of 65,536 discrete actions"):
        invmdp.load_transitions(with_value(columns, "actions", 10**9))
    with pytest.raises(InvmdpError, match="past the limit of 8 GiB"):
        invmdp.collect_experience(lake, steps=10**10)


def damaged_copies(path, rng):
    content = path.read_bytes()
    for cut in [0, *rng.integers(len(content) - 1, size=20)]:
        yield content[:cut]
    for place in rng.integers(len(content), size=80):
        yield content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :]


def test_damaged_data_is_refused_or_reads_as_it_was(columns, lake, tmp_path):
    invmdp.save_transitions(path := tmp_path / "d.npz", invmdp.Transitions(**columns), lake)
    refused = 0
    for content in damaged_copies(path, np.random.default_rng(0)):
        path.write_bytes(content)
        try:
            np.testing.assert_equal(invmdp.load_transitions(path).columns(), columns)
        except InvmdpError:
            refused += 1
    assert refused > 60


def test_a_damaged_model_is_refused(lake, tmp_path):
    path = invmdp.train_planner(lake).save(tmp_path)
    for content in damaged_copies(path, np.random.default_rng(0)):
        path.write_bytes(content)
        with pytest.raises(InvmdpError, match=r"truncated, damaged|newer"):
            invmdp.load(tmp_path)


def test_newer_formats_ask_for_an_upgrade(columns, tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(trees, "FORMAT_VERSION", 2)
        later.setattr(npz, "FORMAT_VERSION", 2)
        save_tree(tmp_path / "model.safetensors", {})
        invmdp.save_transitions(tmp_path / "d.npz", invmdp.Transitions(**columns))
    with pytest.raises(InvmdpError, match=r"format 2, newer.*upgrade"):
        invmdp.load(tmp_path)
    with pytest.raises(InvmdpError, match=r"format 2, newer.*upgrade"):
        invmdp.load_transitions(tmp_path / "d.npz")


def test_a_model_for_another_space_is_refused(lake, tmp_path):
    invmdp.train_planner(lake).save(tmp_path)
    with pytest.raises(InvmdpError, match=r"observation space Discrete\(16\).*Discrete\(64\)"):
        invmdp.train_planner("FrozenLake8x8-v1", start_from=str(tmp_path))


def test_a_write_that_finds_no_room_leaves_the_last_good_file(tmp_path):
    resource = pytest.importorskip("resource")
    save_tree(path := tmp_path / "model.safetensors", {"weights": np.arange(3)})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(InvmdpError, match=r"cannot write.*make room"):
            save_tree(path, {"weights": np.arange(10**6)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert load_tree(path)["weights"].tolist() == [0, 1, 2]
    assert list(Path(tmp_path).iterdir()) == [path]
