import json

import numpy as np
import pytest

import invmdp
from invmdp.experiments.cli import main

ENV = "invmdp/SmallRooms-v0"


@pytest.fixture(autouse=True)
def with_a_model_and_a_walk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    invmdp.train_planner(ENV).save("model")
    env, rng = invmdp.make(ENV).unwrapped, np.random.default_rng(0)
    frames = [env.reset(seed=0)[0], *(env.step(int(a))[0] for a in rng.integers(5, size=6000))]
    np.savez("walk.npz", observations=frames[::3])


def test_labelled_experience_feeds_a_planner_but_confirms_nothing():
    assert main(["label", "walk.npz", "--from", "model", "--gap", "3", "--out", "run"]) == 0
    assert np.load("run/labels.npz")["actions"].shape == (2000, 3)
    assert len(invmdp.load_transitions("run")) == 6000
    assert main(["plan", ENV, "--data", "run", "--goal", "6,5", "--out", "again"]) == 0
    plan = invmdp.load("again").plan((1, 1))
    assert len(plan) == len(invmdp.load("model").plan((1, 1), (6, 5)))
    assert plan.probability < 1
    assert not plan.shortest


def test_a_file_with_actions_shows_how_often_the_labels_agree(tmp_path):
    assert main(["collect", ENV, "--steps", "500", "--out", "data"]) == 0
    assert main(["label", "data", "--from", "model", "--out", "run"]) == 0
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    data = invmdp.load_transitions("data")
    moved = (data.observations != data.next_observations).any(axis=1).mean()
    assert moved <= summary["agreement_with_recorded_actions"] < 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["walk.npz"], "--from RUN"),
        (["walk.npz", "--from", "model", "--gap", "0"], "--gap must be from 1 to 32"),
        (["walk.npz", "--from", "nowhere"], "does not exist"),
        (["missing.npz", "--from", "model"], "no such file"),
        (["wide.npz", "--from", "model"], "does not fit"),
        (["far.npz", "--from", "model"], "explains none"),
        (["one.npz", "--from", "model"], "at least two"),
    ],
)
def test_bad_input_gets_one_line(arguments, message, capsys):
    np.savez("wide.npz", observations=np.ones((5, 3), int))
    np.savez("far.npz", observations=[(1, 1), (6, 5)])
    np.savez("one.npz", observations=[(1, 1)])
    assert main(["label", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
