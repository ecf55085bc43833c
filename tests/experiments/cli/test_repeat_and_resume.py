"""Whole commands: the same seed, the saved config, Ctrl-C and `--resume`."""

import json
import signal
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import invmdp
from invmdp.envs.data import npz
from invmdp.experiments.cli import main
from invmdp.experiments.cli.interrupts import interrupt_on
from invmdp.experiments.runs.run import Run
from invmdp.storage.trees import load_tree

MAP = "######\n#S.#.#\n#...G#\n######\n"
SUPERVISED = {
    "counts": "plan maze.txt --kwargs.slip=0.2 --steps=4000 --episodes=3",
    "neural": "plan maze.txt --model=neural --kwargs.slip=0.2 --steps=2000 --trainer.max_steps=130",
    "exbmdp": "abstract invmdp/ControlTableMixed-v0 --steps=1500 --exploration=uniform"
    " --abstraction_settings.encoder=neural --trainer.max_steps=110",
}
OFF_POLICY = {
    "control": "control Pendulum-v1 --steps=260 --warm_up=200 --width=16 --batch=16 --episodes=1",
    "diayn": "skills maze.txt --method=diayn --skills=2 --horizon=3 --num_envs=4 --steps=600",
}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Pictures take most of these small runs' time, and other tests look at them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Run, "picture", lambda *_: None)
    monkeypatch.setattr(Run, "film", lambda *_, **__: None)
    Path("maze.txt").write_text(MAP)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def run(command, *more):
    return main([*command.split(), *more])


def interrupt(command, monkeypatch):
    """Ctrl-C when the first learner reports, or in a run without one, at the first report."""
    log, learns = Run.log, "plan" not in command or "neural" in command

    def log_then_interrupt(self, metrics):
        log(self, metrics)
        if not learns or any(name.endswith("/updates") for name in metrics):
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(Run, "log", log_then_interrupt)
        assert run(command, "--out=broken") == 130


def outcome(folder):
    summary = json.loads(Path(folder, "summary.json").read_text())
    files = [Path(folder, name).read_bytes() for name in ("model.safetensors", "metrics.csv")]
    return {name: value for name, value in summary.items() if "seconds" not in name}, *files


@pytest.mark.parametrize("command", SUPERVISED.values(), ids=SUPERVISED)
def test_a_resumed_run_equals_an_unbroken_one(command, monkeypatch, capsys):
    assert run(command, "--out=whole") == 0
    interrupt(command, monkeypatch)
    assert "--resume broken" in capsys.readouterr().err
    assert run("--resume broken") == 0
    said = capsys.readouterr().out
    assert ("from its checkpoints" if "neural" in command else "had not yet saved") in said
    assert outcome("broken") == outcome("whole")


@pytest.mark.parametrize("command", OFF_POLICY.values(), ids=OFF_POLICY)
def test_an_off_policy_run_loads_when_broken_and_goes_on_with_its_replay(command, monkeypatch):
    def memory():
        [file] = set(Path("broken/checkpoints").iterdir()) - {kept}
        return load_tree(file)["learner"]["memory"]

    kept = Path("broken/checkpoints/model.safetensors")
    interrupt(command, monkeypatch)
    assert invmdp.load("broken").kind == command.split()[0]
    before = memory()["replay"]["columns"]["actions"]
    assert run(command, "--resume=broken") == 0
    after = memory()["replay"]["columns"]["actions"]
    assert 0 < len(before) < len(after)
    np.testing.assert_array_equal(after[: len(before)], before)
    ceiling = int(command.partition("--steps=")[2].split()[0])
    assert 0.98 * ceiling <= outcome("broken")[0]["env_steps"] <= ceiling


@pytest.mark.parametrize("command", [SUPERVISED["counts"], *OFF_POLICY.values()])
def test_the_saved_config_alone_repeats_a_run_from_any_folder(command, tmp_path, monkeypatch):
    assert run(command, "--seed=3", "--out=first") == 0
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert run("--config ../first/config.yaml --out=again") == 0
    assert run("--config ../first/config.yaml --out=other --seed=4") == 0
    assert outcome("again") == outcome(tmp_path / "first")
    assert outcome("again")[1] != outcome("other")[1]


def test_resume_leaves_a_finished_run_alone_unless_it_gets_more_steps(capsys):
    assert run(SUPERVISED["counts"], "--out=run") == 0
    before = {path: path.stat().st_mtime_ns for path in Path("run").iterdir()}
    assert run("plan --resume run") == 0
    assert run("plan --resume run --seed 1") == run("skills --resume run") == 1
    assert run(SUPERVISED["counts"], "--out=run") == run("plan --resume nowhere") == 1
    said = capsys.readouterr()
    assert "had already finished" in said.out
    for cause in (
        "ran with seed 0, not 1",
        "`invmdp plan`",
        "already holds a run",
        "not yet saved",
    ):
        assert cause in said.err
    assert before == {path: path.stat().st_mtime_ns for path in Path("run").iterdir()}
    assert run("plan --resume run --steps 5000") == 0
    assert outcome("run")[0]["env_steps"] == 5000


def test_bad_input_leaves_a_users_empty_folder_as_it_was():
    Path("mine").mkdir()
    assert run("plan Nowhere-v0 --out=mine") == run("plan Nowhere-v0 --out=new") == 1
    assert (list(Path("mine").iterdir()), Path("new").exists()) == ([], False)


def test_an_interrupted_collect_keeps_what_it_had(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Run, "log", lambda *_: signal.raise_signal(signal.SIGINT))
        assert run("collect maze.txt --steps=21000 --out=walk") == 130
    before = invmdp.load_transitions("walk")
    assert run("--resume walk") == 0
    after = invmdp.load_transitions("walk")
    assert (len(before), len(after)) == (20_000, 21_000)
    np.testing.assert_equal(after[:20_000].columns(), before.columns())


def test_a_repeated_ctrl_c_does_not_stop_the_saving(monkeypatch):
    def write_interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        write(*arguments)

    write = npz.write
    interrupt_on(signal.SIGINT)
    monkeypatch.setattr(npz, "write", write_interrupted)
    monkeypatch.setattr(Run, "log", lambda *_: signal.raise_signal(signal.SIGINT))
    assert run("collect maze.txt --steps=100 --out=walk") == 130
    assert len(invmdp.load_transitions("walk")) == 100


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_run_that_is_still_going_is_not_resumed(capsys):
    with Run("live", config={"command": "collect", "env": "maze.txt", "steps": 10}):
        Path("live/.model.safetensors.1.partial").touch()
        before = files("live")
        assert run("--resume live") == run("collect maze.txt --out=live") == 1
        assert "still going" in capsys.readouterr().err
        assert files("live") == before
    assert run("--resume live --steps=20") == 0
    assert set(files("live")) == {"config.yaml", "summary.json", "metrics.csv", "experience.npz"}


def test_a_refused_resume_leaves_the_run_as_it_was(capsys):
    assert run("collect maze.txt --steps=500 --out=walk") == 0
    before = files("walk")
    assert run("--resume walk --steps=100") == 1
    assert "has 500 steps already" in capsys.readouterr().err
    Path("maze.txt").write_text("S?G")
    assert run("--steps=900 --resume walk") == 1
    assert files("walk") == before


def test_a_users_own_config_is_not_taken_for_a_run():
    Path("config.yaml").write_text(text := "env: maze.txt  # mine\nsteps: 10\n")
    assert run("collect --resume .") == run("collect maze.txt --out=") == 1
    assert Path("config.yaml").read_text() == text


def test_collect_keeps_what_it_had_when_the_env_breaks(monkeypatch):
    world, steps = type(invmdp.make("maze.txt").unwrapped), [None] * 20_500
    step = world.step
    monkeypatch.setattr(world, "step", lambda *given: steps.pop() or step(*given))
    with pytest.raises(IndexError):
        run("collect maze.txt --steps=30000 --out=walk")
    assert len(invmdp.load_transitions("walk")) == 20_000
    assert "error" in json.loads(Path("walk/summary.json").read_text())


def test_a_late_failure_keeps_its_curves(monkeypatch):
    def diverge():
        with Run("night") as night:
            night.log({"loss": 1.5})
            raise invmdp.InvmdpError("diverged")

    monkeypatch.setattr("invmdp.experiments.runs.run._BAD_INPUT_SECONDS", 0)
    with pytest.raises(invmdp.InvmdpError):
        diverge()
    assert b"0,1.5" in files("night")["metrics.csv"]
    assert json.loads(files("night")["summary.json"])["error"] == "diverged"


def test_the_saved_config_keeps_odd_keywords_and_an_id_that_is_also_a_folder(monkeypatch):
    given = []

    def build(**keywords):
        given.append(keywords)
        return gym.make("FrozenLake-v1").unwrapped

    monkeypatch.setitem(gym.registry, "Odd-v0", gym.envs.registration.EnvSpec("Odd-v0", build))
    Path("Odd-v0").mkdir()
    keywords = "{limit: .inf, rewards: {1: 2}, level: '007', a: None, b: 'None'}"
    assert run("collect Odd-v0 --steps=5 --out=first --kwargs", keywords) == 0
    assert run("--config first") == 0
    assert (
        given == [{"limit": np.inf, "rewards": {1: 2}, "level": "007", "a": None, "b": "None"}] * 2
    )
