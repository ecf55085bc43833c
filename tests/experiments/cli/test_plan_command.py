import json
import subprocess
import sys

import pytest
from PIL import Image

import invmdp
from invmdp.experiments.cli import main


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_run_folder_holds_everything(tmp_path, capsys):
    assert main(["plan", "MiniGrid-DoorKey-5x5-v0", "--layout", "3"]) == 0
    (folder,) = (tmp_path / "runs").iterdir()
    summary = json.loads((folder / "summary.json").read_text())
    assert summary["success_rate"] == 1
    assert 0 < summary["env_steps"] <= 50_000
    assert "success rate" in capsys.readouterr().out
    assert "episode/success" in (folder / "metrics.csv").read_text()
    assert Image.open(folder / "episode.gif").n_frames == summary["mean_steps_to_goal"] + 1
    assert Image.open(folder / "distance.png").width > 100
    assert Image.open(folder / "posterior.png").width > 100
    env = invmdp.make("MiniGrid-DoorKey-5x5-v0", layout=3)
    assert invmdp.play(invmdp.load(folder), env).success


def test_a_map_with_slip_and_a_named_goal(tmp_path):
    (tmp_path / "map.txt").write_text("S..\n.#.\n...\n")
    options = ["--kwargs", '{"slip": 0.2}', "--goal", "2,2", "--steps", "2000", "--out", "run"]
    assert main(["plan", "map.txt", *options]) == 0
    assert json.loads((tmp_path / "run/summary.json").read_text())["success_rate"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Nope-v0"], "cannot make 'Nope-v0'"),
        (["Pendulum-v1"], "Discrete actions"),
        (["CartPole-v1"], "--abstraction"),
        (["FrozenLake8x8-v1", "--steps", "30"], "goal was not found"),
        (["Taxi-v4", "--model", "magic"], "unknown model 'magic'"),
        (["Taxi-v4", "--steps", "-1"], "steps must be at least 0"),
        (["Taxi-v4", "--goal", "the moon"], "'the moon'"),
        (["Taxi-v4", "--from", "nowhere"], "nowhere does not exist"),
        (["MiniGrid-Empty-5x5-v0", "--train-on", "MiniGrid-Dynamic-Obstacles-5x5-v0"], "action"),
        ([], "no env"),
    ],
)
def test_bad_input_gets_one_line(arguments, message, capsys):
    assert main(["plan", *arguments]) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_an_earlier_run_is_left_whole(tmp_path, capsys):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/config.yaml").write_text("seed: 7\n")
    assert main(["plan", "Taxi-v4", "--out", "run"]) != 0
    assert "already holds a run" in capsys.readouterr().err
    assert [path.read_text() for path in (tmp_path / "run").iterdir()] == ["seed: 7\n"]


def test_a_counts_run_imports_neither_torch_nor_wandb():
    script = (
        "import sys; from invmdp.experiments.cli import main;"
        "assert main(['plan', 'CliffWalking-v1']) == 0;"
        "assert not {'torch', 'lightning', 'wandb'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
