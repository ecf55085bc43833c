"""What release f57822f saved and documented still works. Its files are never made again.

`models/answers.json` holds what that release's own code did with the models beside it. The runs'
configs name their files relative to the folder `f57822f`; all else is as the release wrote it.
"""

import csv
import json
import runpy
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from test_manual import PAGES, ROOT, snippets

import invmdp
from invmdp.experiments.cli import main
from invmdp.experiments.cli.options import config_of
from invmdp.experiments.cli.parsing import parse
from invmdp.experiments.runs.config import read_config
from invmdp.storage.trees import load_tree

RELEASED = Path(__file__).parent / "f57822f"
ANSWERS = json.loads((RELEASED / "models/answers.json").read_text())


def plan_lengths(agent, *args, **kwargs):
    env = invmdp.make(*args, **kwargs)
    return [len(agent.plan(env.reset(seed=seed)[0])) for seed in range(5)]


def skill_ends(agent, name):
    env, ends = invmdp.make(name), []
    for skill in range(4):
        observation, _ = env.reset(seed=0)
        for step in range(agent.horizon):
            observation, *_ = env.step(agent.act(observation, skill=skill, step=step))
        ends.append(observation)
    return ends


def starts(name):
    env = invmdp.make(name)
    return [env.reset(seed=seed)[0] for seed in range(8)]


USES = {
    "table": lambda agent: plan_lengths(agent, "Taxi-v4"),
    "pinned": lambda agent: plan_lengths(agent, "MiniGrid-DoorKey-5x5-v0", layout=1),
    "local": lambda agent: plan_lengths(agent, "MiniGrid-DoorKey-16x16-v0"),
    "image": lambda agent: plan_lengths(agent, "FrozenLake-v1", is_slippery=False),
    "inferred": lambda agent: skill_ends(agent, "invmdp/SmallRooms-v0"),
    "diayn": lambda agent: skill_ends(agent, "invmdp/SmallRooms-v0"),
    "vic": lambda agent: skill_ends(agent, "invmdp/PointMass-v0"),
    "exbmdp": lambda agent: agent.encode(starts("invmdp/PeriodicTrack-v0")),
    "control": lambda agent: [agent.act(start) for start in starts("Pendulum-v1")],
}


@pytest.mark.parametrize("name", USES)
def test_a_saved_model_acts_as_it_did(name):
    found = USES[name](invmdp.load(RELEASED / "models" / name))
    np.testing.assert_allclose(found, ANSWERS[name], atol=1e-3)


def test_saved_experience_opens():
    env = invmdp.make("MiniGrid-DoorKey-5x5-v0")
    experience = invmdp.load_transitions(RELEASED / "models/experience.npz", env)
    assert np.bincount(experience.actions).tolist() == ANSWERS["experience"]
    assert experience.success is None


@pytest.fixture
def copied(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("models"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(invmdp.Run, "picture", lambda *_: None)
    monkeypatch.setattr(invmdp.Run, "film", lambda *_, **__: None)


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def replayed_actions(checkpoint):
    return load_tree(checkpoint)["learner"]["memory"]["replay"]["columns"]["actions"]


def test_an_interrupted_supervised_run_goes_on_from_its_checkpoint(copied, capsys):
    def first_loss():
        rows = csv.DictReader(Path("interrupted/neural/metrics.csv").read_text().splitlines())
        return next(row["inverse/log_loss"] for row in rows if row["inverse/log_loss"])

    before = first_loss()
    assert main(["--resume", "interrupted/neural"]) == 0
    assert "anew" not in capsys.readouterr().out
    assert first_loss() == before
    assert summary("interrupted/neural")["success_rate"] == 1


@pytest.mark.parametrize(
    ("folder", "steps"),
    [("interrupted/control", 260), ("interrupted/diayn", 600), ("finished/control", 250)],
)
def test_an_off_policy_run_goes_on_with_its_replay(folder, steps, copied):
    checkpoint = Path(folder, "checkpoints", f"{Path(folder).name}.safetensors")
    before = replayed_actions(checkpoint)
    assert main(["--resume", folder, f"--steps={steps}"]) == 0
    after = replayed_actions(checkpoint)
    assert 0 < len(before) < len(after)
    np.testing.assert_array_equal(after[: len(before)], before)
    assert summary(folder)["env_steps"] == pytest.approx(steps, rel=0.02)


@pytest.mark.parametrize("folder", ["finished/plan", "finished/collect"])
def test_a_finished_run_is_left_alone_or_extended(folder, copied, capsys):
    assert main(["--resume", folder]) == 0
    assert "had already finished" in capsys.readouterr().out
    assert main(["--resume", folder, "--steps=1500"]) == 0
    assert summary(folder)["env_steps"] == 1500


REPEATED = {
    "plan": ["states", "success_rate", "mean_steps_to_goal", "mean_return"],
    "collect": ["transitions", "episodes", "terminations", "total_reward"],
    "skills": ["effective_skills", "open_loop_empowerment_bits", "coverage"],
    "abstract": ["states", "image_states", "image_pairs", "image_exact"],
    "control": ["env_steps", "updates", "mean_return"],
    "infer": ["verdict", "dimension", "method"],
}


@pytest.mark.parametrize("command", REPEATED)
def test_a_saved_config_repeats_its_run(command, copied):
    assert main(["--config", f"finished/{command}/config.yaml", "--out=again"]) == 0
    then, now = summary(f"finished/{command}"), summary("again")
    for name in REPEATED[command]:
        rounded = isinstance(then[name], float)
        assert now[name] == (pytest.approx(then[name], rel=1e-2) if rounded else then[name]), name


@pytest.mark.parametrize("command", [*REPEATED, "bench", "reproduce"])
def test_a_saved_config_keeps_every_option(command):
    path = RELEASED / "finished" / command / "config.yaml"
    options = import_module(f"invmdp.experiments.cli.commands.{command}").Options
    parsed = config_of(command, parse(options, command, "", [f"--config={path}"]))
    assert read_config(path).items() <= parsed.items()


TODAYS = {snippets(page) for page in PAGES} | {p.read_text() for p in ROOT.glob("examples/*.py")}


@pytest.mark.parametrize("program", sorted(RELEASED.glob("*/*.py")), ids=lambda path: path.stem)
def test_a_released_snippet_or_example_runs(program, tmp_path, monkeypatch):
    if program.read_text() in TODAYS:
        pytest.skip("today's manual has the same program, and test_manual.py runs it")
    monkeypatch.chdir(tmp_path)
    assert "invmdp" in runpy.run_path(str(program), run_name="__main__")
